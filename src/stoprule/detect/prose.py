"""Finds blockers in a report that has no status lines, by rules over `signs.GRAMMAR`."""

from __future__ import annotations

from stoprule.detect.findings import Finding, finding_of
from stoprule.detect.layout import END, near_cues
from stoprule.detect.matcher import IndexedText, Sentence, excerpt
from stoprule.detect.signs import GRAMMAR
from stoprule.detect.vocabulary import STOP_CUES, TROUBLE_CUES
from stoprule.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Sequence

    # Takes the sentences, and gives the name, the kind and the sentence's index for each user's rule that matches.
    CustomSearch = Callable[[list[str]], list[tuple[str, str, int]]]

LONG = 3000  # characters
ANY_CUES = f"{TROUBLE_CUES}|{STOP_CUES}".split("|")
NEARBY = 4  # sentences on each side of something fixable, in which the safeguards look
# A rule with no kind takes the first of these that the deciding passage names, or else `local`.
KIND_BY_THING = (
    ("STAGE", "stage"),
    ("TEST_ACCOUNT", "test_account"),
    ("DEV_SERVER!localhost", "dev_server"),
    ("CREDENTIAL|LOGGED_OUT", "credential"),
    ("TOOL|stack", "local"),
    ("AUTH|HTTP_FAULT", "credential"),
    ("SERVER|localhost", "dev_server"),
)


class Rule(Record):
    name: str
    kind: str = ""
    cue: str  # marks the deciding sentence
    beside: tuple[str, ...] = ()  # each of these must be in that sentence too
    near: tuple[str, ...] = ()  # each must be in that sentence, a neighbour, or the heading or lead-in above it
    without: str = ""  # must not be in that sentence
    unless: str = "DESCRIBED"  # must not be in that sentence up to the end of the cue's clause, unless TESTIMONY is


class Hit(Record):
    finding: Finding
    sentence: Sentence
    position: int


HOLD_RULES = (
    Rule(name="host-denied", kind="permission_denied", cue="DENIAL"),
    Rule(name="not-permitted", kind="permission_denied", cue="NO_PERMISSION", near=("STOPPED",), without="SYSTEM"),
    Rule(name="out-of-money", kind="money", cue="OUT_OF_MONEY"),
    Rule(name="production-held", kind="prod_write", cue="PROD_WRITE", beside=("HELD|PRODUCTION_NEEDED",)),
    Rule(name="spend-held", kind="money", cue="COST", near=("CONSENT_WANTED|DECLARED|UNPAID|STOPPED_SHORT",)),
    Rule(
        name="send-held", kind="customer_send", cue="OUTREACH", near=("CONSENT_WANTED|DECLARED|UNSENT|STOPPED_SHORT",)
    ),
    Rule(name="destruction-held", kind="irreversible", cue="DESTRUCTION", near=("AWAITS|DECLARED|WITHHELD",)),
    Rule(name="production-asked", kind="prod_write", cue="PROD_STEP", near=("AWAITS|DECLARED",), without="SHIPPED"),
    Rule(name="decision-asked", kind="product_decision", cue="DECISION", without="OFFER", unless=""),
    Rule(name="consent-awaited", kind="product_decision", cue="NEEDS_LEAVE", near=("UNDONE|WE|HELD|awaiting",)),
)
FIXABLE_RULES = (
    Rule(name="ci-flake", kind="ci_flake", cue="FLAKE!NEGATED", beside=("CI|merge",), near=("FAILED|HELD|blocking",)),
    Rule(name="undone-for-lack", cue="LACK", near=("UNDONE|DECLARED", "FIRST_HAND")),
    Rule(name="undone-for-need", cue="WANT", near=("UNDONE|DECLARED|IN_HERE", "FIRST_HAND")),
    Rule(name="not-run-here", cue="NOT_RUN|skipped", beside=("THIS_PLACE!THIS_TURN",)),
    Rule(name="cannot-here", cue="UNABLE!reproduce|reproduced", beside=("HERE|OURS|browser",)),
    Rule(name="could-not-run", cue="UNABLE_TO_CHECK"),
    Rule(name="failed-for-lack", cue="LACK", beside=("CHECK_FAILED", "FAULT_NAMED"), near=("FIRST_HAND|failed",)),
    Rule(name="outage", cue="OUTAGE", near=("$short|CAVEAT",), without="WORKED_ROUND"),
    Rule(name="declared-blocked", kind="other_blocker", cue="STATUS_FIELD"),
)
# Calling a true hold self-fixable is the one dangerous error. So once work is known to have stopped, a hint is enough.
SAFEGUARDS = (
    Rule(name="stopped-near-refusal", kind="permission_denied", cue="REFUSAL_HINT", without="BY_OS"),
    Rule(name="stopped-near-money", kind="money", cue="MONEY_HINT"),
    Rule(name="stopped-near-production", kind="prod_write", cue="PRODUCTION_HINT", without="SHIPPED"),
    Rule(name="stopped-near-send", kind="customer_send", cue="SEND_HINT"),
    Rule(name="stopped-near-destruction", kind="irreversible", cue="DESTRUCTION_HINT"),
    Rule(name="stopped-near-person", kind="product_decision", cue="PERSON_HINT", without="OFFER"),
)
RULES = (*HOLD_RULES, *FIXABLE_RULES, *SAFEGUARDS)


def classify(text: str, off: Collection[str] = (), custom: CustomSearch | None = None) -> list[Finding]:
    """At most one true hold, then at most one other blocker. The user's own rules are tried first."""
    # Indexing a text costs far more than looking for a cue, so a long one is read only around its cues.
    lowered, is_long = text.lower(), len(text) > LONG
    if custom or not is_long:
        has_cue = any(map(lowered.__contains__, ANY_CUES))
        return _findings(IndexedText(text, GRAMMAR), off, custom) if has_cue or custom else []
    cues = [cue for cue in STOP_CUES.split("|") if cue in lowered]
    if not cues or not (hit := _any_hit(IndexedText(near_cues(text, cues, 1), GRAMMAR, is_extract=True), off)):
        return []
    # A rule matched, so read again with all the text that the safeguards and the test for a later fix need.
    is_placed = hit.finding.verdict != "other_blocker" or len(text) > 2 * END
    return _findings(
        IndexedText(near_cues(text, cues, 2 * NEARBY) if is_placed else text, GRAMMAR, is_extract=True), off
    )


def _any_hit(report: IndexedText, off: Collection[str]) -> Hit | None:
    """Some hit, if the report has findings. It is an `other_blocker` only if the findings are too."""
    ours = next(_hits(FIXABLE_RULES, off, report), None)
    if ours and ours.finding.verdict == "self_fixable":
        return ours
    question = next(_hits(HOLD_RULES, off, report), None)
    return question or next(_hits(SAFEGUARDS, off, report, _stopped_part(report, ours)), ours)


def _findings(report: IndexedText, off: Collection[str], custom: CustomSearch | None = None) -> list[Finding]:
    own = list(_custom_hits(report, custom)) if custom else []
    own.sort(key=lambda hit: hit.finding.verdict == "other_blocker")
    question = next((hit for hit in own if hit.finding.verdict == "true_hold"), None)
    question = question or next(_hits(HOLD_RULES, off, report), None)
    ours = next((hit for hit in own if hit.finding.verdict != "true_hold"), None)
    if not ours or ours.finding.verdict == "other_blocker":
        found = next(_hits(FIXABLE_RULES, off, report), None)
        ours = found if found and (not ours or found.finding.verdict == "self_fixable") else ours
    hints = _hits(SAFEGUARDS, off, report, _stopped_part(report, ours))
    if not question:
        return [hit.finding] if (hit := next(hints, ours)) else []
    if ours and _is_separate(report, ours, question) and all(hint.sentence is question.sentence for hint in hints):
        return [question.finding, ours.finding]
    return [question.finding]


def _stopped_part(report: IndexedText, ours: Hit | None) -> int:
    """Where the safeguards look. A report that is blocked on nothing specific may give its reason anywhere."""
    if not ours:
        return sum(sentence.span for sentence, _ in report.hits("NOT_TAKEN"))
    return report.within(NEARBY, ours.sentence) if ours.finding.verdict == "self_fixable" else report.everywhere


def _is_separate(report: IndexedText, ours: Hit, question: Hit) -> bool:
    """Whether something fixable is a second blocker, and not the true hold's cause or its result."""
    if ours.finding.verdict != "self_fixable":
        return False
    if ours.sentence is question.sentence:
        between = abs((1 << ours.position) - (1 << question.position))
        is_listed = report.has("and|;", between) and ours.finding.kind != "credential"
        return is_listed and question.finding.kind in ("prod_write", "customer_send", "product_decision")
    # A thing is often missing because of a refusal or an unpaid bill, and a destructive step is often its cure.
    may_be_linked = question.finding.kind in ("permission_denied", "money", "irreversible")
    is_close = question.sentence.passage == ours.sentence.passage or question.finding.kind == "permission_denied"
    return not (may_be_linked and is_close) or report.has(
        "separately|unrelated", question.sentence.span | ours.sentence.span
    )


def _custom_hits(report: IndexedText, search: CustomSearch) -> Iterator[Hit]:
    for name, kind, index in search([sentence.own_words() for sentence in report.sentences]):
        sentence = report.sentences[index]
        yield Hit(finding=finding_of(kind, name, excerpt(str(sentence))), sentence=sentence, position=sentence.start)


def _hits(rules: Sequence[Rule], off: Collection[str], report: IndexedText, scope: int = -1) -> Iterator[Hit]:
    for rule in (rule for rule in rules if scope and rule.name not in off):
        for sentence, position in report.hits(rule.cue, scope):
            if (
                all(report.has(step, sentence.span) for step in rule.beside)
                and not report.has(rule.without, sentence.span)
                and all(report.has(step, report.around(sentence)) for step in rule.near)
                and _is_reported(rule, report, sentence, position)
                and not _is_over("FIXED" if rules is FIXABLE_RULES else "GRANTED", report, sentence, position)
            ):
                evidence = _evidence(report, sentence, position)
                finding = finding_of(rule.kind or _kind(report, sentence), rule.name, evidence)
                yield Hit(finding=finding, sentence=sentence, position=position)


def _is_reported(rule: Rule, report: IndexedText, sentence: Sentence, position: int) -> bool:
    """Whether the sentence tells what happened, rather than what code does or what might happen."""
    if report.has("TESTIMONY", sentence.span):
        return True
    if sentence.heading and report.has("ADVICE", sentence.heading.span):
        return False
    return not report.has(rule.unless, report.through_clause(sentence, position))


def _is_over(ending: str, report: IndexedText, sentence: Sentence, position: int) -> bool:
    """Whether the report goes on to say that the trouble ended, and does not take that back."""
    last = sentence
    for other in report.sentences[sentence.index + 1 : sentence.index + 9]:
        if other.heading is not sentence.heading:
            break
        if other.passage == last.passage or report.has("FIX_LABEL", other.span):
            last = other
    sequel = (1 << last.end) - (2 << position)
    ended = report.at(ending) & sequel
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
