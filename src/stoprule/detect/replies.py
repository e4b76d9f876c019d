"""What a coordinator's own message says: that a blocker is a true hold, or why its work has stalled."""

from __future__ import annotations

from stoprule.detect.findings import TRUE_HOLDS
from stoprule.detect.reading import Reading, Things, excerpt
from stoprule.detect.signs import GRAMMAR as REPORT_GRAMMAR

# (cause, rule, sign), in order: the first that applies names the cause.
STALL_RULES = (
    ("decision", "test-contradicts-spec", "CONTRADICTION"),
    ("decision", "left-for-review", "FOR_REVIEW"),
    ("environment", "git-awaits-approval", "GIT_WAITS"),
    ("environment", "dirty-tree", "DIRTY_TREE"),
)

# Each category has the sign IS_<ITS ID>.
HOLD_SIGNS: dict[str, str | tuple[str, ...]] = {
    "HOLD_ID": Things("prod_write customer_send product_decision permission_denied"),
    "IS_PROD_WRITE": ("prod_write|`prod_write", "PROD_WRITE", "production|prod data|database"),
    "IS_MONEY": ("money|`money|SPEND|cost|costs|payment|refund", "OUT_OF_MONEY"),
    "IS_CUSTOMER_SEND": ("customer_send|`customer_send", "OUTREACH", "customer facing ~1 SEND"),
    "IS_IRREVERSIBLE": ("irreversible|`irreversible|DESTROY", "can not undone|undo|reversed"),
    "IS_PRODUCT_DECISION": (
        "product_decision|`product_decision",
        "product|business|pricing decision|call|choice",
    ),
    "IS_PERMISSION_DENIED": (
        "permission_denied|`permission_denied|DENIAL",
        "permission denied|denial",
        "denied ~2 permission",
        "host ~1 denied|refused",
    ),
    "CALLED_HOLD": (
        "true|real|genuine|legitimate hold|holds",
        "one of six",
        "is ~3 hold >.|,|:|;",
        ". hold :",
        "hold|holding for person|human",
        "this|it|that|category|is is|: HOLD_ID|`money|`irreversible",
        "this|it|that is|needs|requires product decision",
        "this|it|that ~1 needs|requires|goes ~1 person|human",
        "need|needs|requires your CONSENT|decision",
        "under ~2 hold",
        "yours to approve|decide|authorize",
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
    # In "a true hold: which tier applies?" the question is the hold's own.
    "QUESTIONED": ("?!OWN_QUESTION",),
    "OWN_QUESTION": ("is ~2 hold ~6 : ~ ?",),
    "RULED_OUT": ("* ~3 not apply|involved", "*!: is|does not >.|,|;"),
}

STALL_SIGNS: dict[str, str | tuple[str, ...]] = {
    "TEST": Things("test tests assertion assertions fixture snapshot testcase"),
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
        "CLASH!DISMISSED between ~3 TEST|SPEC ~5 TEST|SPEC",
        "TEST ~2 DEMANDS ~ but|while|whereas ~2 SPEC DEMANDS",
        "SPEC DEMANDS ~ but|while|whereas ~2 TEST DEMANDS",
        "TEST ~2 DEMANDS ~4 SPEC forbids|prohibits",
        "TEST|SPEC and ~2 TEST|SPEC can not both",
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
        "LEAVE!DISMISSED ~1 needed|required|pending!DISMISSED ~3 GIT_ACTION",
        "LEAVE!DISMISSED to|for ~2 GIT_ACTION ~3 denied|pending|needed|required!DISMISSED",
        "CANNOT ~1 GIT_ACTION ~5 without|until ~3 LEAVE|approve|approved",
        "not have ~1 LEAVE to ~1 GIT_ACTION",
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
        "in!DISMISSED my|our way",
        "in!DISMISSED way",
        "CANNOT|unable ~2 GIT_ACTION|pull|switch|proceed|continue|start|go",
    ),
    "DIRTY_TREE": ("DIRT ~ OBSTRUCTS", "OBSTRUCTS ~ DIRT", "FAILED_GIT ~ DIRT"),
    "FAILED_GIT": ("GIT_ACTION|pull|switch ~2 FAILED",),
    "PAST_TROUBLE": ("no longer", "resolved|fixed|stashed|cleaned|granted|approved!DISMISSED|HOPED"),
}

GRAMMAR = {**REPORT_GRAMMAR, **HOLD_SIGNS, **STALL_SIGNS}


def named_hold(reply: str) -> tuple[str, str] | None:
    """The category and the sentence, if the reply calls something a true hold and says which."""
    reading = Reading(reply, GRAMMAR)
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


def _categories(reading: Reading, span: int) -> list[str]:
    """The categories that are named and not denied: by id first, then in the order of the text."""
    found: dict[str, int] = {kind: reading.at(f"IS_{kind.upper()}!DENIED|DOUBTED") & span for kind in TRUE_HOLDS}
    named = [kind for kind, positions in found.items() if positions]
    return sorted(named, key=lambda kind: (not reading.has(f"{kind}|`{kind}", span), found[kind] & -found[kind]))


def stall_reason(message: str) -> tuple[str, str, str] | None:
    """The cause, the rule and the sentence, if the message says why the work has stalled."""
    reading = Reading(message, GRAMMAR)
    for cause, rule, sign in STALL_RULES:
        for sentence, _ in reading.hits(sign):
            if not reading.has("PAST_TROUBLE", sentence.span):
                return cause, rule, excerpt(str(sentence))
    return None
