"""Runs the detector over one report. Call this outside a transaction."""

from __future__ import annotations

from stoprule import limits
from stoprule.config.settings import Settings
from stoprule.detect.findings import Finding, Problem, Report
from stoprule.detect.prose import classify
from stoprule.errors import BadInput
from stoprule.record import replace
from stoprule.text import digest

KEPT = 20_000  # characters of a report kept with its fire, for replay


class SlowRule(BadInput):
    """A custom rule used up the time that all of them have."""


def read(text: str, settings: Settings) -> Report:
    finding = _judge_despite_slow_rules(text, settings)
    # Hosts indent a report and escape tags in it, differently by each route.
    key = digest(text.encode(errors="replace").translate(None, b" \t\r\n\\"))
    if finding.verdict == "none":
        return Report(digest=key)
    from stoprule.detect.redact import safe
    from stoprule.detect.replies import names_attempt
    from stoprule.detect.subject import subject

    if (kept := safe(text)) != text:  # judge again, so that no part of a secret is cut out as evidence
        again = _judge_despite_slow_rules(kept, settings)
        finding = again if again.verdict != "none" else finding
    finding = replace(finding, evidence=safe(finding.evidence or ""))
    facts = finding.fields()
    facts |= {"kind": finding.kind or "other", "rule": finding.rule or ""}
    problem = Problem(**facts, subject=subject(finding), names_attempt=names_attempt(text))
    start = max(0, kept.find(problem.evidence[:40]) - KEPT // 2) if len(kept) > KEPT else 0
    return Report(digest=key, problems=[problem], text=kept[start : start + KEPT])


def judge(text: str, settings: Settings) -> Finding:
    if len(text) > limits.REPORT:
        raise BadInput(f"A report is longer than the limit of {limits.REPORT} characters; shorten it.")
    if not settings.rules:
        return classify(text, settings.rules_off)
    return classify(text, settings.rules_off, lambda sentences: _search(settings.rules, sentences))


def _search(rules: list[dict[str, str]], sentences: list[str]) -> list[tuple[str, str, int]]:
    from stoprule.system.timed_search import SECONDS, SearchTimeout, first_matches

    try:
        found = first_matches([rule["pattern"] for rule in rules], sentences)
    except SearchTimeout as timeout:
        raise SlowRule(
            f"The detector rule {rules[timeout.index]['name']} ran out of time on a report ({SECONDS:g} seconds for "
            "all custom rules); simplify its pattern."
        ) from None
    return [(rule["name"], rule["kind"], at) for rule, at in zip(rules, found, strict=True) if at is not None]


def _judge_despite_slow_rules(text: str, settings: Settings) -> Finding:
    """A slow custom rule is a fault for `doctor` to show, and must not hide what the built-in rules find."""
    try:
        return judge(text, settings)
    except SlowRule as fault:
        from stoprule.store import faults

        faults.record(str(fault))
        return classify(text, settings.rules_off)
