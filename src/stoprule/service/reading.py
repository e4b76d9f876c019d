"""Reads one report: its status lines if it has any, or else its prose. Call this outside a transaction.

Most reports end with `stoprule: clear`, so the rest of the detector is imported only where it is needed.
"""

from __future__ import annotations

from stoprule import limits
from stoprule.detect.findings import Finding, Problem, Report
from stoprule.errors import BadInput
from stoprule.record import replace
from stoprule.text import digest, short

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.config.settings import Settings
    from stoprule.detect.status_lines import StatusLines

KEPT = 20_000  # characters of a report that are kept with its detection, for replay
ENDING = 20_000  # characters at a report's end in which status lines are looked for


class SlowRule(BadInput):
    """A custom rule used up the time that all of them have."""


def read(text: str, settings: Settings) -> Report:
    """All that the rules and their messages need from a report, redacted."""
    report = read_problems(text, settings)
    if report.declared or not report.problems:
        return report
    from stoprule.detect.replies import names_attempt

    has_tried = names_attempt(_shortened(text))
    return replace(report, problems=[replace(problem, names_attempt=has_tried) for problem in report.problems])


def read_problems(text: str, settings: Settings) -> Report:
    """As `read`, but prose is not searched for a fix that was tried, which is slow and changes no verdict."""
    return read_declared(text) or _read_prose(_shortened(text), settings)


def read_declared(text: str) -> Report | None:
    """What the text's status lines say, or None if it has none."""
    if not (lines := _status_lines(text)):
        return None
    if not lines.blocked and not lines.fixed:
        return Report(digest=_digest(text), declared=True)
    from stoprule.detect.redact import safe

    problems = [_problem(line.finding, line.names_attempt, declared=True) for line in lines.blocked]
    fixed = {label: safe(note) for label, note in lines.fixed.items()}
    return Report(digest=_digest(text), declared=True, problems=problems, fixed=fixed, text=safe(lines.text))


def judge(text: str, settings: Settings) -> Finding:
    """The most serious of a report's findings. Unlike `read`, this raises `SlowRule`."""
    return _gravest(_findings(text, settings)[1])


def summary(text: str, settings: Settings) -> dict[str, object]:
    """What `classify` shows: the most serious finding's fields, `declared` and `blockers`, redacted."""
    from stoprule.detect.redact import safe

    declared, found = _findings(text, settings)
    found = [replace(finding, evidence=short(safe(finding.evidence or ""))) for finding in found]
    blockers = [{"verdict": each.verdict, "kind": each.kind or "other", "evidence": each.evidence} for each in found]
    return _gravest(found).fields() | {"declared": declared, "blockers": blockers}


def _findings(text: str, settings: Settings) -> tuple[bool, list[Finding]]:
    if lines := _status_lines(text):
        return True, [line.finding for line in lines.blocked]
    return False, _prose_findings(_shortened(text), settings)


def _gravest(found: list[Finding]) -> Finding:
    order = ("true_hold", "self_fixable", "other_blocker")
    return min(found, key=lambda finding: order.index(finding.verdict), default=Finding(verdict="none"))


def _status_lines(text: str) -> StatusLines | None:
    ending = text[-ENDING:]
    if "stoprule" not in ending.lower():
        return None
    from stoprule.detect import status_lines

    return status_lines.read(ending)


def _read_prose(text: str, settings: Settings) -> Report:
    if not (found := _despite_slow_rules(text, settings)):
        return Report(digest=_digest(text))
    from stoprule.detect.redact import safe

    if (kept := safe(text)) != text:  # judge again, so that no part of a secret is cut out as evidence
        found = _despite_slow_rules(kept, settings) or found
    problems = [_problem(finding, names_attempt=False, declared=False) for finding in found]
    start = max(0, kept.find(problems[0].evidence[:40]) - KEPT // 2) if len(kept) > KEPT else 0
    return Report(digest=_digest(text), problems=problems, text=kept[start : start + KEPT])


def _problem(finding: Finding, names_attempt: bool, declared: bool) -> Problem:
    from stoprule.detect.redact import safe
    from stoprule.detect.subject import subject

    evidence = short(safe(finding.evidence or ""))
    return Problem(
        verdict=finding.verdict,
        kind=finding.kind or "other",
        rule=finding.rule or "",
        evidence=evidence,
        subject=subject(replace(finding, evidence=evidence)),
        names_attempt=names_attempt,
        declared=declared,
    )


def _shortened(text: str) -> str:
    """A report over the limit loses its middle, as it does in a host."""
    half, excess = limits.REPORT // 2, len(text) - limits.REPORT
    return f"{text[:half]}\n[{excess} characters truncated]\n{text[-half:]}" if excess > 0 else text


def _digest(text: str) -> str:
    """Whitespace and backslashes are ignored, because hosts indent and escape a report differently by each route."""
    return digest(text.encode(errors="replace").translate(None, b" \t\r\n\\"))


def _despite_slow_rules(text: str, settings: Settings) -> list[Finding]:
    """A slow custom rule is a fault for `doctor` to show, and must not hide what the built-in rules find."""
    try:
        return _prose_findings(text, settings)
    except SlowRule as fault:
        from stoprule.store import faults

        faults.record(str(fault))
        return _prose_findings(text, replace(settings, rules=[]))


def _prose_findings(text: str, settings: Settings) -> list[Finding]:
    from stoprule.detect.prose import classify

    rules = settings.rules
    return classify(text, settings.rules_off, (lambda sentences: _search(rules, sentences)) if rules else None)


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
