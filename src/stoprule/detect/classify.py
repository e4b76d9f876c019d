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
            and not report.has(rule.without, sentence.span)
            and all(report.has(step, report.around(sentence)) for step in rule.near)
            and _is_reported(rule, report, sentence, position)
            and not _is_over(rule, report, sentence, position)
        ):
            kind = _kind(report, sentence) if rule.kind == BY_THING else rule.kind
            return _finding(kind, rule.name, _evidence(report, sentence, position))
    return None


def _is_reported(rule: Rule, report: Reading, sentence: Sentence, position: int) -> bool:
    """Whether the sentence tells what happened, rather than what code does or what might happen."""
    if report.has("TESTIMONY", sentence.span):
        return True
    if sentence.heading and report.has("ADVICE", sentence.heading.span):
        return False
    return not report.has(rule.unless, report.through_clause(sentence, position))


def _is_over(rule: Rule, report: Reading, sentence: Sentence, position: int) -> bool:
    """Whether the report goes on to say that the trouble ended, and does not take that back."""
    last = sentence
    for other in report.sentences[sentence.index + 1 : sentence.index + 9]:
        if other.heading is not sentence.heading:
            break
        if other.passage == last.passage or report.has("FIX_LABEL", other.span):
            last = other
    sequel = (1 << last.end) - (2 << position)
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
    before_cue = len(sentence.words) * (position - sentence.start) // (sentence.end - sentence.start)
    return excerpt(str(sentence), focus=len(" ".join(sentence.words[:before_cue])))


def _finding(kind: str, rule: str, evidence: str) -> Finding:
    if kind in SELF_FIXABLE:
        return Finding(verdict="self_fixable", kind=kind, rule=rule, evidence=evidence)
    if kind in TRUE_HOLDS:
        return Finding(verdict="true_hold", kind=kind, rule=rule, evidence=evidence)
    return Finding(verdict="other_blocker", rule=rule, evidence=evidence)
