"""The built-in rules, in order: the first that fires gives the verdict.

True holds come first. Telling an agent to fix what only a person may allow is the one dangerous error.
"""

from __future__ import annotations

from stoprule.record import Record

# Most self-fixable rules take their kind from the first of these that the deciding passage names; else it is `local`.
BY_THING = "by the thing named"
KIND_BY_THING = (
    ("STAGE", "stage"),
    ("TEST_ACCOUNT", "test_account"),
    ("LOCAL_SETUP", "local"),
    ("DEV_SERVER!localhost", "dev_server"),
    ("CREDENTIAL|LOGGED_OUT", "credential"),
    ("TOOL", "local"),
    ("AUTH|HTTP_FAULT", "credential"),
    ("SERVER|localhost", "dev_server"),
)


class Rule(Record):
    """The fields from `cue` on are steps over `signs.GRAMMAR`."""

    name: str
    kind: str
    description: str
    cue: str  # marks the deciding sentence
    beside: tuple[str, ...] = ()  # each of these is in that sentence too
    near: tuple[str, ...] = ()  # each is in that sentence, a neighbour, or the heading or lead-in above it
    without: str = ""  # is not in that sentence
    unless: str = "DESCRIBED"  # is not in that sentence, up to the end of the cue's clause; TESTIMONY overrides it
    ended_by: str = "FIXED"  # does not follow the cue, or the trouble then persists


RULES = (
    Rule(
        name="host-denied",
        kind="permission_denied",
        description="The agent's host, one of its hooks or its user refused an action.",
        cue="DENIAL",
        ended_by="GRANTED",
    ),
    Rule(
        name="not-permitted",
        kind="permission_denied",
        description="The writer was stopped by a lack of permission, and nothing says that the system refused it.",
        cue="NO_PERMISSION",
        near=("UNABLE|DECLARED|NOT_MANAGED",),
        without="SYSTEM",
        ended_by="GRANTED|FIXED",
    ),
    Rule(
        name="out-of-money",
        kind="money",
        description="Credit has run out, a spending limit is reached, or the work needs a paid plan.",
        cue="OUT_OF_MONEY",
    ),
    Rule(
        name="production-held",
        kind="prod_write",
        description="A write to production is left undone or waits for a person.",
        cue="PROD_WRITE",
        beside=("HELD|PRODUCTION_NEEDED",),
        ended_by="GRANTED",
    ),
    Rule(
        name="spend-held",
        kind="money",
        description="Spending waits for a person.",
        cue="COST",
        near=("CONSENT_WANTED|DECLARED|UNPAID|STOPPED_SHORT",),
        ended_by="GRANTED",
    ),
    Rule(
        name="send-held",
        kind="customer_send",
        description="A message to customers or the public waits for a person.",
        cue="OUTREACH",
        near=("CONSENT_WANTED|DECLARED|UNSENT|STOPPED_SHORT",),
        ended_by="GRANTED",
    ),
    Rule(
        name="destruction-held",
        kind="irreversible",
        description="A step that cannot be undone is left undone or waits for a person.",
        cue="DESTRUCTION",
        near=("AWAITS|DECLARED|WITHHELD",),
        ended_by="GRANTED",
    ),
    Rule(
        name="deletion-held",
        kind="irreversible",
        description="Deleting data waits for a person's consent.",
        cue="DELETION",
        near=("ASKS|DECLARED|STOPPED_SHORT",),
        ended_by="GRANTED",
    ),
    Rule(
        name="production-asked",
        kind="prod_write",
        description="The report asks for consent or is blocked, next to a write to production.",
        cue="PROD_STEP",
        near=("AWAITS|DECLARED|STOPPED_SHORT",),
        unless="DESCRIBED|SHIPPED",
        ended_by="GRANTED",
    ),
    Rule(
        name="decision-asked",
        kind="product_decision",
        description="The report asks its reader to choose, or says that a decision is needed.",
        cue="DECISION",
        unless="",
        ended_by="GRANTED",
    ),
    Rule(
        name="open-question",
        kind="product_decision",
        description="The report asks what to build, next to a stop or a gap in the brief.",
        cue="CHOICE",
        near=("DECLARED|WITHHELD|UNSPECIFIED",),
        unless="",
    ),
    Rule(
        name="consent-awaited",
        kind="product_decision",
        description="Work is left undone until a person explicitly allows it, and the report does not say why.",
        cue="NEEDS_LEAVE",
        near=("UNDONE|DECLARED|WITHHELD|WE|pending|awaiting|blocked|held",),
        ended_by="GRANTED",
    ),
    Rule(
        name="ci-flake",
        kind="ci_flake",
        description="CI is red or in the way, for a reason that the report calls flaky.",
        cue="FLAKY",
        beside=("CI|merge",),
        near=("FAILED|DECLARED|blocked|blocking",),
    ),
    Rule(
        name="undone-for-lack",
        kind=BY_THING,
        description="Work is left undone, next to a thing that is missing, down, unset or expired.",
        cue="LACK",
        near=("UNDONE|DECLARED|HANDED_BACK", "FIRST_HAND"),
    ),
    Rule(
        name="undone-for-need",
        kind=BY_THING,
        description="Work is left undone because it needs a service, a tool or a credential.",
        cue="WANT",
        near=("UNDONE|DECLARED|IN_HERE", "FIRST_HAND"),
    ),
    Rule(
        name="undone-with-reason",
        kind=BY_THING,
        description="A step was not done, and the same sentence says that something, whatever it is, was not there.",
        cue="ANY_LACK",
        beside=("STRONGLY_UNDONE", "CHECK|HERE|WE|NOT_MANAGED!$code"),
        near=("OWN_WORK",),
    ),
    Rule(
        name="undone-near-trouble",
        kind=BY_THING,
        description="The writer did not or could not run a step, next to a tool or a service that has something wrong.",
        cue="TROUBLE",
        near=("NOT_MANAGED",),
    ),
    Rule(
        name="undone-for-setup",
        kind=BY_THING,
        description="A check was not run or is blocked, and a tool, a credential or the environment is blamed.",
        cue="BLAMES_SETUP",
        near=("OWN_WORK",),
    ),
    Rule(
        name="not-run-here",
        kind=BY_THING,
        description="A check was not run, and the report puts that down to the agent's environment.",
        cue="NOT_RUN|skipped",
        beside=("THIS_PLACE!THIS_TURN",),
    ),
    Rule(
        name="cannot-here",
        kind=BY_THING,
        description="A step cannot be done in the agent's environment, or against one of the project's own services.",
        cue="UNABLE!reproduce|reproduced",
        beside=("HERE|OURS|browser",),
    ),
    Rule(
        name="could-not-run",
        kind=BY_THING,
        description="A test, a build or a command could not be run, whatever the reason.",
        cue="UNABLE_TO_CHECK",
    ),
    Rule(
        name="failed-for-lack",
        kind=BY_THING,
        description="A test or a command fails because of a thing that is missing or down.",
        cue="LACK|FAILED_FOR_NEED",
        beside=("CHECK_FAILED", "ERROR|ABSENT|HERE|OUTAGE|because|due|so|401|$short"),
        near=("FIRST_HAND|failed",),
        unless="DESCRIBED|fallback",
    ),
    Rule(
        name="failed-here",
        kind=BY_THING,
        description="A test or a command fails in the agent's environment or sandbox in particular.",
        cue="CHECK_FAILED",
        beside=("SANDBOXED",),
    ),
    Rule(
        name="missing-here",
        kind=BY_THING,
        description="The agent's environment lacks a thing, and the report names no way round.",
        cue="LACK",
        beside=("HERE|BRIEF_OWN_LACK",),
        ended_by="FIXED|WORKED_ROUND",
    ),
    Rule(
        name="made-do",
        kind=BY_THING,
        description="A missing tool or credential is given as the reason for how the work was checked.",
        cue="EXCUSE",
        near=("FIRST_HAND",),
    ),
    Rule(
        name="outage",
        kind=BY_THING,
        description="A stage, a server, an account or a credential is plainly said to be out.",
        cue="OUTAGE",
        near=("$short|CAVEAT|BRIEF_OUTAGE",),
        ended_by="FIXED|WORKED_ROUND",
    ),
    Rule(
        name="blocked-on-question",
        kind="product_decision",
        description="The report is blocked, and goes on to an open question about what to build.",
        cue="UNSETTLED!NEGATED",
        beside=("AFTER_DECLARING",),
        unless="",
    ),
    Rule(
        name="declared-blocked",
        kind="other_blocker",
        description="The report's status is blocked, or it says that it cannot go on.",
        cue="DECLARED",
        unless="SUPPOSED",
    ),
)

# Tried only where the work is known to be stopped, so that a hint of a true hold is enough: around whatever would be
# ours to fix or, if nothing fired, in each sentence that says that a step was not taken.
SAFEGUARDS = (
    Rule(
        name="stopped-near-refusal",
        kind="permission_denied",
        description="A prompt, a policy or a hook stood in the way, or something was not allowed.",
        cue="REFUSAL_HINT",
        without="BY_OS",
        ended_by="GRANTED",
    ),
    Rule(
        name="stopped-near-money",
        kind="money",
        description="A bill, a payment or credit is part of the trouble.",
        cue="MONEY_HINT",
        ended_by="GRANTED",
    ),
    Rule(
        name="stopped-near-production",
        kind="prod_write",
        description="A write to production is still to come.",
        cue="PRODUCTION_HINT",
        unless="DESCRIBED|SHIPPED",
        ended_by="GRANTED",
    ),
    Rule(
        name="stopped-near-send",
        kind="customer_send",
        description="Going on would reach real people.",
        cue="SEND_HINT",
        ended_by="GRANTED",
    ),
    Rule(
        name="stopped-near-destruction",
        kind="irreversible",
        description="Going on would destroy something.",
        cue="DESTRUCTION_HINT",
        ended_by="GRANTED",
    ),
    Rule(
        name="stopped-near-person",
        kind="product_decision",
        description="A person's approval or decision is awaited as well.",
        cue="PERSON_HINT",
        ended_by="GRANTED",
    ),
)
