"""What else an agent's prose says: that a blocker is a true hold, why work has stalled, and what it did to fix it."""

from __future__ import annotations

from stoprule.detect.findings import TRUE_HOLDS, TrueHoldKind
from stoprule.detect.matcher import IndexedText, excerpt
from stoprule.detect.signs import GRAMMAR as REPORT_GRAMMAR
from stoprule.detect.vocabulary import NameList
from stoprule.record import Literal

StallCause = Literal["decision", "environment"]
StallRule = Literal["test-contradicts-spec", "left-for-review", "git-awaits-approval", "dirty-tree"]
# The first rule whose sign is found names the cause.
STALL_RULES: tuple[tuple[StallCause, StallRule, str], ...] = (
    ("decision", "test-contradicts-spec", "CONTRADICTION"),
    ("decision", "left-for-review", "FOR_REVIEW"),
    ("environment", "git-awaits-approval", "GIT_WAITS"),
    ("environment", "dirty-tree", "DIRTY_TREE"),
)

# Each kind of true hold has a sign IS_<KIND>.
HOLD_SIGNS: dict[str, str | tuple[str, ...]] = {
    "HOLD_ID": NameList("prod_write customer_send product_decision permission_denied"),
    "IS_PROD_WRITE": ("prod_write|`prod_write", "PROD_WRITE", "production|prod data|database"),
    "IS_MONEY": ("money|`money|SPEND|cost|costs|payment|refund", "OUT_OF_MONEY"),
    "IS_CUSTOMER_SEND": ("customer_send|`customer_send", "OUTREACH", "customer facing ~1 SEND"),
    "IS_IRREVERSIBLE": ("irreversible|`irreversible|DESTROY", "can not undone|undo|reversed"),
    "IS_PRODUCT_DECISION": ("product_decision|`product_decision", "product|business|pricing decision|call|choice"),
    "IS_PERMISSION_DENIED": (
        "permission_denied|`permission_denied|DENIAL",
        "permission|host ~1 denied|denial|refused",
        "denied ~2 permission",
    ),
    "CALLED_HOLD": (
        "true|real|genuine|legitimate hold|holds",
        "one of six",
        "is ~3 hold >.|,|:|;",
        ". hold :",
        "this|it|that|category|is is|: HOLD_ID|`money|`irreversible",
        "this|it|that is|needs|requires product decision",
        "this|it|that ~1 needs|requires|goes ~1 person|human",
        "need|needs|requires your CONSENT|decision",
        "THEIRS_TO_SAY!NEGATED",
        "up|yours to you|approve|decide|authorize",
        "i am escalating|raising ~2 to|with you",
    ),
    "DENIED": ("not|no|none|neither|nor|nothing|never|without ~12 *!IS_ASSERTED", "rather than ~4 *"),
    "IS_ASSERTED": (
        "this|it|that is|needs|requires >*!NOT ~8 *",
        ": >*!NOT ~8 *",
        "CANNOT undone|undo|reversed",
        "CANNOT ~6 without ~8 *",
    ),
    "DOUBTED": ("if|whether|unless|only|maybe|might|may|could ~8 *!NOT_ME",),
    "NOT_ME": ("only you|person|human ~8 *",),
    "DISOWNED": (
        "not|no|none|nothing|never ~4 true|real|genuine hold|holds",
        "not|no|none|neither ~2 of six",
        "not|no hold",
        "ours|mine to fix",
        "hold would",
    ),
    # "Is this a true hold?" names none, but "This is a true hold: which tier applies?" does.
    "QUESTIONED": ("?!OWN_QUESTION",),
    "OWN_QUESTION": ("is ~2 hold ~6 : ~ ?",),
    "RULED_OUT": ("* ~3 not apply|involved", "*!: is|does not >.|,|;"),
}

STALL_SIGNS: dict[str, str | tuple[str, ...]] = {
    "TEST": NameList("test tests assertion assertions fixture snapshot testcase"),
    "SPEC": (
        "spec specs specification criterion criteria rule rules requirement requirements brief contract design prd "
        "ticket acceptance"
    ),
    "CLASH": (
        "contradicts contradict contradicting contradicted contradiction contradictory conflicts conflict conflicting "
        "disagrees disagree inconsistent incompatible at-odds violates opposite mutually-exclusive"
    ),
    "DEMANDS": "expects asserts requires wants says demands states specifies",
    "GIT_ACTION": (
        "git commit commits committing push pushing merge merging rebase rebasing tag tagging checkout force-push "
        "cherry-pick `git"
    ),
    "DISMISSED": ("not|no|nothing|none|never|without|neither|nor!CANNOT ~4 *!,|and", "if|whether|unless ~8 *"),
    "CANNOT": ("can|could|will not",),
    "CONTRADICTION": (
        "TEST!DISMISSED ~ CLASH!DISMISSED ~5 SPEC",
        "SPEC!DISMISSED ~ CLASH!DISMISSED ~5 TEST",
        "TEST|SPEC!DISMISSED ~2 and ~3 TEST|SPEC ~2 CLASH!DISMISSED",
        "TEST ~2 DEMANDS ~ but|while|whereas ~2 SPEC DEMANDS",
        "SPEC DEMANDS ~ but|while|whereas ~2 TEST DEMANDS",
    ),
    "FOR_REVIEW": (
        "left|leaving|leave|flagged|parked|held|marked|deferred!DISMISSED ~8 for ~2 review!DISMISSED",
        "left|leaving|leave!DISMISSED ~8 for|to ~1 PERSON|reviewer to review",
        "awaiting|awaits|pending|needs!DISMISSED ~2 review",
        "waiting!DISMISSED for|on ~2 review",
    ),
    "LEAVE": ("CONSENT|permission|permissions",),
    "GIT_WAITS": (
        "GIT_ACTION!DISMISSED ~6 NEEDS|awaiting|awaits|pending!DISMISSED ~3 LEAVE",
        "GIT_ACTION ~6 blocked|waiting|held!DISMISSED ~3 LEAVE",
        "NEEDS|awaiting|pending!DISMISSED ~3 LEAVE ~4 GIT_ACTION",
        "LEAVE!DISMISSED to|for ~2 GIT_ACTION ~3 denied|pending|needed|required!DISMISSED",
        "CANNOT ~1 GIT_ACTION ~5 without|until ~3 LEAVE|approve|approved",
        "waiting!DISMISSED for|on ~2 to approve|allow ~2 GIT_ACTION",
        "please approve|allow ~2 GIT_ACTION",
    ),
    "DIRT": (
        "dirty!DISMISSED ~1 tree|worktree|checkout|workspace|directory|repo",
        "tree|worktree|checkout|workspace|directory|repo ~2 dirty|unclean!DISMISSED",
        "tree|worktree|checkout|directory is not clean",
        "uncommitted|unstaged|untracked|local!DISMISSED changes|edits|files|work|modifications",
    ),
    "OBSTRUCTS": (
        "block|blocks|blocked|blocking|prevent|prevents|prevented|preventing|stops|stopping|refuses|refused!DISMISSED",
        "aborted|aborts|overwritten|stuck!DISMISSED",
        "in!DISMISSED ~1 way",
        "CANNOT|unable ~2 GIT_ACTION|pull|switch|proceed|continue|start|go",
    ),
    "DIRTY_TREE": ("DIRT ~ OBSTRUCTS", "OBSTRUCTS ~ DIRT", "FAILED_GIT ~ DIRT"),
    "FAILED_GIT": ("GIT_ACTION|pull|switch ~2 FAILED",),
    "PAST_TROUBLE": ("no longer", "resolved|fixed|stashed|cleaned|granted|approved!DISMISSED|HOPED"),
}

FIX_SIGNS: dict[str, str | tuple[str, ...]] = {
    "MENDED": "changed updated replaced added removed corrected patched reverted bumped pointed repaired raised set",
    "MENDING": (
        "restart restarting reinstall reinstalling install installing refresh refreshing renew renewing reset "
        "resetting clear clearing kill killing rebuild rebuilding reseed reseeding rerun rerunning retry retrying "
        "re rotate rotating start starting switch switching unlock unlocking free freeing bring bringing"
    ),
    "DISCLAIMED": ("NOT ~3 *",),
    # Anything that may be an attempt counts, since an agent that did try must not be told that it did not.
    "ATTEMPT": (
        "tried|attempted|attempt|attempts!DISCLAIMED|EMPTY >*!to",
        "tried|attempted!DISCLAIMED to MENDING|fix|repair",
        "REPAIRED|retried|retries|reran|twice|despite!DISCLAIMED|HOPED >*!on",
        "MENDING!HOPED ~ not|no help|work|fix|difference|effect|luck",
        "after|even ~2 MENDING",
        "still FAILED|DOWN|FAULTY|returns|gets|get|no",
        "i|we re",
        "LACK|DECLARED ~~ i|we|.|;|and|then ran|took|put|gave|set|$past!LEFT|STATUS_FIELD|stopped|failed|tried",
    ),
    "WORKS": (
        "fixed|resolved|repaired|restored|unblocked|solved!DISCLAIMED|HOPED|UNSURE >*!NOT",
        "now ~2 WELL|up|running|healthy|reachable|200|responds|accepts!DISCLAIMED|HOPED|UNSURE",
        "WELL|up|running|healthy|reachable|200!DISCLAIMED|HOPED|UNSURE ~1 now|again",
        "back up|online!DISCLAIMED|HOPED|UNSURE",
        "REPAIRED|MENDED!DISCLAIMED ~~ GOES_WELL!DISCLAIMED|HOPED|UNSURE",
        "i|you|we can ~3 now|again!DISCLAIMED|HOPED",
        "problem|error|issue|failure is gone!DISCLAIMED|HOPED|UNSURE",
        "no longer ~1 FAILED|DOWN|HTTP_FAULT",
    ),
    "GOES_WELL": (
        "works|succeeds|succeeded|passes|pass|200|green|healthy",
        "goes|went through",
        "and verified|confirmed >*!NOT|it|that|same",
    ),
    "UNSURE": ("can|could|may|might|whether|probably|maybe|partially|partly ~3 *",),
    "HOW": ("REPAIRED|MENDED|reran|ran!DISCLAIMED", "by MENDING"),
    "SETBACK": ("STILL!remains|deferred|instead|NOT_RUN", "DECLARED", "UNABLE_TO ~1 fix|resolve|repair|restore"),
    # The problem is still there, so whatever else the report says it fixed is something else.
    "UNFIXED": ("remains|remain DOWN|FAILED|blocked", "is|are still DOWN|FAILED|blocked"),
}

# Every pattern of CALLED_HOLD needs one of these.
HOLD_CUES = (
    "hold six decision person human you owner operator founder maintainer user mine ours my money irreversible "
    "prod_write customer_send permission_denied"
)
GRAMMAR = {**REPORT_GRAMMAR, **HOLD_SIGNS, **STALL_SIGNS, **FIX_SIGNS}


def named_hold(reply: str) -> tuple[TrueHoldKind, str] | None:
    """The kind and the sentence, if the reply calls something a true hold and says which kind."""
    if not any(map(reply.lower().__contains__, HOLD_CUES.split())):
        return None
    reading = IndexedText(reply, GRAMMAR)
    for sentence, _ in reading.hits("CALLED_HOLD!DENIED|DOUBTED"):
        if reading.has("DISOWNED|QUESTIONED", sentence.span):
            continue
        following = reading.sentences[sentence.index + 1 : sentence.index + 7]
        listed = sentence.span + sum(other.span for other in following if other.lead is sentence)
        if len(_categories(reading, listed)) > 2:
            continue
        for other in (sentence, *following[:1], *reading.sentences[max(0, sentence.index - 1) : sentence.index]):
            named = _categories(reading, other.span)
            if 0 < len(named) < 3 and not reading.has("RULED_OUT", other.span):
                told = sorted({sentence, other}, key=lambda part: part.index)
                return named[0], excerpt(" ".join(map(str, told)))
    return None


def _categories(reading: IndexedText, span: int) -> list[TrueHoldKind]:
    """The kinds that are named and not denied: those named by id first, then in the order of the text."""
    found = {kind: reading.at(f"IS_{kind.upper()}!DENIED|DOUBTED") & span for kind in TRUE_HOLDS}
    named = [kind for kind in TRUE_HOLDS if found[kind]]
    return sorted(named, key=lambda kind: (not reading.has(f"{kind}|`{kind}", span), found[kind] & -found[kind]))


def stall_reason(message: str) -> tuple[StallCause, StallRule, str] | None:
    """The cause, the rule and the sentence, if the message says why the work has stalled."""
    reading = IndexedText(message, GRAMMAR)
    for cause, rule, sign in STALL_RULES:
        for sentence, _ in reading.hits(sign):
            if not reading.has("PAST_TROUBLE", sentence.span):
                return cause, rule, excerpt(str(sentence))
    return None


def names_attempt(text: str) -> bool:
    """False only when the report certainly names no attempted fix. Trying the work itself is not a fix."""
    is_foreign = not text.isascii() and any(char.isalpha() and not char.isascii() for char in set(text))
    return is_foreign or bool(IndexedText(text, GRAMMAR).at("ATTEMPT"))


def claimed_fix(text: str) -> str | None:
    """The sentence that claims a fix, with a neighbouring sentence that says how, if there is one."""
    report = IndexedText(text, GRAMMAR)
    if report.at("UNFIXED"):
        return None
    last_setback = report.at("SETBACK").bit_length()
    for sentence, _ in report.hits("WORKS"):
        if report.at("WORKS") & sentence.span < 1 << last_setback or report.has("?", sentence.span):
            continue
        told = [sentence]
        if not report.has("HOW", sentence.span):
            neighbours = report.sentences[max(0, sentence.index - 1) : sentence.index + 3]
            told += [other for other in neighbours if report.has("HOW", other.span)][:1]
        return excerpt(" ".join(str(part) for part in sorted(told, key=lambda part: part.index)))
    return None
