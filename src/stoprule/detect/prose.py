"""A report's verdict: the first rule that fires on one of its sentences."""

from __future__ import annotations

from stoprule.detect.findings import SELF_FIXABLE, TRUE_HOLDS, Finding
from stoprule.detect.matcher import IndexedText, excerpt
from stoprule.detect.rules import BY_THING, KIND_BY_THING, RULES, SAFEGUARDS
from stoprule.detect.signs import GRAMMAR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence

    from stoprule.detect.matcher import Sentence
    from stoprule.detect.rules import Rule

    Hit = tuple[Finding, Sentence]
    # Takes the sentences, and gives the name, the kind and the sentence's index for each user's rule that matches.
    CustomSearch = Callable[[list[str]], list[tuple[str, str, int]]]

RULE_NAMES = tuple(rule.name for rule in (*RULES, *SAFEGUARDS))
NEARBY = 4  # sentences on each side of something fixable, in which a safeguard looks
PRECEDENCE = ("true_hold", "self_fixable", "other_blocker")


def classify(text: str, off: Collection[str] = (), extra: CustomSearch | None = None) -> Finding:
    """Judge a report by the built-in rules not named in `off`, and by the `extra` rules.

    A true hold wins, whichever rule found it. Between equal verdicts the user's own rule does. Any other verdict must
    then get past the safeguards.
    """
    report = IndexedText(text, GRAMMAR)
    hits = _custom_hits(report, extra) if extra else []
    if hit := _first_hit(RULES, off, report, report.everywhere):
        hits.append(hit)
    best = min(hits, key=lambda hit: PRECEDENCE.index(hit[0].verdict), default=None)
    if scope := _stopped_part(report, best):
        best = _first_hit(SAFEGUARDS, off, report, scope) or best
    return best[0] if best else Finding(verdict="none")


def _stopped_part(report: IndexedText, hit: Hit | None) -> int:
    """Where the safeguards look. A report that is blocked on nothing in particular may give its reason anywhere."""
    if not hit:
        return sum(sentence.span for sentence, _ in report.hits("NOT_TAKEN"))
    finding, sentence = hit
    if finding.verdict == "true_hold":
        return 0
    return report.within(NEARBY, sentence) if finding.verdict == "self_fixable" else report.everywhere


def _custom_hits(report: IndexedText, search: CustomSearch) -> list[Hit]:
    found = search([sentence.own_words() for sentence in report.sentences])
    return [
        (_finding(kind, name, excerpt(str(report.sentences[at]))), report.sentences[at]) for name, kind, at in found
    ]


def _first_hit(rules: Sequence[Rule], off: Collection[str], report: IndexedText, scope: int) -> Hit | None:
    for rule in rules:
        if rule.name not in off and (hit := _apply(rule, report, scope)):
            return hit
    return None


def _apply(rule: Rule, report: IndexedText, scope: int) -> Hit | None:
    for sentence, position in report.hits(rule.cue, scope):
        if (
            all(report.has(step, sentence.span) for step in rule.beside)
            and not report.has(rule.without, sentence.span)
            and all(report.has(step, report.around(sentence)) for step in rule.near)
            and _is_reported(rule, report, sentence, position)
            and not _is_over(rule, report, sentence, position)
        ):
            kind = _kind(report, sentence) if rule.kind == BY_THING else rule.kind
            return _finding(kind, rule.name, _evidence(report, sentence, position)), sentence
    return None


def _is_reported(rule: Rule, report: IndexedText, sentence: Sentence, position: int) -> bool:
    """Whether the sentence tells what happened, rather than what code does or what might happen."""
    if report.has("TESTIMONY", sentence.span):
        return True
    if sentence.heading and report.has("ADVICE", sentence.heading.span):
        return False
    return not report.has(rule.unless, report.through_clause(sentence, position))


def _is_over(rule: Rule, report: IndexedText, sentence: Sentence, position: int) -> bool:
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


def _kind(report: IndexedText, sentence: Sentence) -> str:
    for span in (sentence.span, report.around(sentence)):
        for step, kind in KIND_BY_THING:
            if report.has(step, span):
                return kind
    return "local"


def _evidence(report: IndexedText, sentence: Sentence, position: int) -> str:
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
