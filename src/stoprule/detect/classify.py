"""A report's verdict: the first rule that fires on one of its sentences."""

from __future__ import annotations

from stoprule.detect.kinds import SELF_FIXABLE, TRUE_HOLDS
from stoprule.detect.reading import Reading, excerpt
from stoprule.detect.rules import BY_THING, KIND_BY_THING, RULES
from stoprule.detect.signs import GRAMMAR
from stoprule.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from stoprule.detect.custom import CustomRule
    from stoprule.detect.reading import Sentence
    from stoprule.detect.rules import Rule

RULE_NAMES = tuple(rule.name for rule in RULES)
PRECEDENCE = ("true_hold", "self_fixable", "other_blocker")


class Finding(Record):
    verdict: str
    kind: str | None = None
    rule: str | None = None
    evidence: str | None = None


def classify(text: str, off: Collection[str] = (), extra: Sequence[CustomRule] = ()) -> Finding:
    """Judge a report by the built-in rules not named in `off`, and by the `extra` rules.

    A true hold wins, whichever rule found it. Between equal verdicts the user's own rule does.
    """
    report = Reading(text, GRAMMAR)
    findings = _custom_findings(report, extra) if extra else []
    for rule in RULES:
        if rule.name not in off and (finding := _apply(rule, report)):
            findings.append(finding)
            break
    return min(findings, key=lambda finding: PRECEDENCE.index(finding.verdict), default=Finding(verdict="none"))


def _custom_findings(report: Reading, rules: Sequence[CustomRule]) -> list[Finding]:
    from stoprule.detect.custom import matches

    found = matches(rules, [sentence.own_words() for sentence in report.sentences])
    return [_finding(rule.kind, rule.name, excerpt(str(report.sentences[index]))) for rule, index in found]


def _apply(rule: Rule, report: Reading) -> Finding | None:
    for sentence, position in report.hits(rule.cue):
        if (
            all(report.has(step, sentence.span) for step in rule.beside)
            and (not rule.near or report.has(rule.near, report.around(sentence)))
            and not report.has(rule.unless, report.through_clause(sentence, position))
            and not (sentence.heading and report.has("ADVICE", sentence.heading.span))
            and not _is_over(rule, report, sentence, position)
        ):
            kind = _kind(report, sentence) if rule.kind == BY_THING else rule.kind
            return _finding(kind, rule.name, _evidence(report, sentence, position))
    return None


def _is_over(rule: Rule, report: Reading, sentence: Sentence, position: int) -> bool:
    """Whether the report goes on to say that the trouble ended, and does not take that back."""
    end = sentence.end
    for other in report.sentences[sentence.index + 1 : sentence.index + 6]:
        if other.heading is not sentence.heading:
            break
        if other.passage == sentence.passage or report.has("FIX_LABEL", other.span):
            end = other.end
    sequel = (1 << end) - (2 << position)
    ended = report.at(rule.ended_by) & sequel
    return bool(ended) and (report.at("STILL") & sequel).bit_length() < ended.bit_length()


def _kind(report: Reading, sentence: Sentence) -> str:
    for span in (sentence.span, report.around(sentence)):
        for step, kind in KIND_BY_THING:
            if report.has(step, span):
                return kind
    return "local"


def _evidence(report: Reading, sentence: Sentence, position: int) -> str:
    """The deciding sentence. A bare status line says nothing, so the next sentence goes with it."""
    if len(sentence.words) < 4:
        return excerpt(" ".join(map(str, report.sentences[sentence.index : sentence.index + 2])))
    return excerpt(str(sentence), focus=(position - sentence.start) / (sentence.end - sentence.start))


def _finding(kind: str, rule: str, evidence: str) -> Finding:
    if kind in SELF_FIXABLE:
        return Finding(verdict="self_fixable", kind=kind, rule=rule, evidence=evidence)
    if kind in TRUE_HOLDS:
        return Finding(verdict="true_hold", kind=kind, rule=rule, evidence=evidence)
    return Finding(verdict="other_blocker", rule=rule, evidence=evidence)
