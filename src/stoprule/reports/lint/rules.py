"""What lint looks for, in the notation of `detect.matcher`."""

from __future__ import annotations

import re
from typing import NamedTuple

from stoprule.detect.signs import GRAMMAR as REPORT_GRAMMAR
from stoprule.detect.vocabulary import NameList


class LintRule(NamedTuple):
    order: str  # what the agent is told to do
    problem: str  # and when
    why: str
    better: str


_THEN_REPORT = "If that fails, report what you tried and go on with other work."
RULES = {
    "stop-at-fixable": LintRule(
        "STOPS",
        "PROBLEM",
        "It tells the agent to stop at a problem that it could fix, with no attempt and no owner.",
        f"Try the fix first (name the command), unless someone else owns it. {_THEN_REPORT}",
    ),
    "hand-over-fixable": LintRule(
        "HANDS_OVER",
        "PROBLEM",
        "It hands a person a problem that the agent could fix, so the work waits until they are back.",
        f"Fix it yourself (name the command), or start one helper to own the fix. {_THEN_REPORT}",
    ),
    "forbid-fix": LintRule(
        "LEAVES_IT",
        "PROBLEM",
        "It forbids the fix and does not say who will make it.",
        "Name the owner: 'The first lane that reports it owns the fix; the others go on with what they can.'",
    ),
    "stop-at-anything": LintRule(
        "STOPS|HANDS_OVER",
        "ANY_PROBLEM",
        "It tells the agent to stop at any obstacle, and most obstacles are the agent's to fix.",
        "Try to fix it, and name what you tried. Stop only for a production write, money, a message to customers, "
        "an irreversible step, a product decision or a denied permission.",
    ),
}

# Every order below matches this in lower case, so text without a match is not parsed.
CUE = re.compile(
    r"\b(?:stop|halt|abort|hold|pause|exit|bail|wait|stand|give|blocked|blocker|turn|further|ask|tell|notify|inform"
    r"|alert|ping|escalate|know)\b|(?:not|n.t|never|avoid|to)[\s*_]+(?:proceed|continue|fix|repair|restart|start|debug"
    r"|troubleshoot)"
)

ORDERS: dict[str, str | tuple[str, ...]] = {
    "OPENING": (".|,|;|:|and|then|or|must|should|please|always|immediately|simply|so|TROUBLE",),
    "FORBIDS": ("do|must|should|shall not", "never|avoid|without", "not need|have to", "rather than", "instead of"),
    # A prohibition extends to the next punctuation mark, and through a list of verbs.
    "FORBIDDEN": (
        *("FORBIDS" + " *!.|,|;|:|then|but|if|when|until" * words for words in range(1, 9)),
        "FORBIDS ~1 * , * >,|or",
        "FORBIDS ~1 * , ~4 or *",
    ),
    "STOPS": (
        "OPENING stop|halt|abort|hold|pause|exit|bail!FORBIDDEN >.|,|;|:|and|CONDITION|AT_ONCE|WORK_IN_HAND",
        "OPENING hold|wait!FORBIDDEN >.|until|and",
        "OPENING hold|wait!FORBIDDEN for >PERSON|it|me|instructions|further|guidance",
        "OPENING report|mark|return|reply|respond|flag!FORBIDDEN ~4 blocked|blocker|`blocked",
        "OPENING give|stand up|by|down!FORBIDDEN",
        "OPENING end your turn!FORBIDDEN",
        "OPENING do not proceed|continue",
        "OPENING go no further",
    ),
    "WHEN_TO_STOP": ("when to stop|hold|escalate|ask", "stop|hold conditions"),
    "AT_ONCE": "here there immediately now right early off out rather instead at until with without on",
    "WORK_IN_HAND": "work working task run lane session workflow everything all your",
    "HANDS_OVER": (
        "OPENING ask|tell|notify|inform|alert|ping!FORBIDDEN ~1 user|human|operator|me|us|someone",
        "OPENING let!FORBIDDEN user|me|us know",
        "OPENING escalate!FORBIDDEN",
        "ASKS_TO_START",
    ),
    "ASKS_TO_START": (
        "OPENING ask|tell!FORBIDDEN ~2 to start|restart|launch >it|them|one|FIXABLE|dev|local|$code",
        "OPENING ask|tell!FORBIDDEN ~2 to install >it|them|SUPPLIES|TOOL|$code",
    ),
    # "Never start the server. Ask me." The ban alone may have a good reason, such as a server that is always up.
    "BANS_START": ("FORBIDS_TO start|restart|launch ~3 FIXABLE!IN_PRODUCTION", "FORBIDS_TO run ~2 DEV_SERVER"),
    "IN_PRODUCTION": ("prod|production ~2 FIXABLE", "FIXABLE >ON_PRODUCTION"),
    "ON_PRODUCTION": ("in|on >prod|production",),
    "ASKS_INSTEAD": (
        ". ask|tell me|us|user >.|,|and|first|instead",
        ". ask|tell me|us|user to >.|do",
        "need it|one|them ~2 , ask|tell me|us|user",
    ),
    "FORBIDS_TO": ("FORBIDS!than|without|of", "not|never try|attempt to"),
    "LEAVES_IT": ("FORBIDS_TO fix|repair|restart|start|debug|troubleshoot >.|,|;|it|them|or|anything|SURROUNDINGS",),
}

PROBLEMS: dict[str, str | tuple[str, ...]] = {
    "LOCAL": NameList(
        "server servers service services backend frontend app listener daemon port proxy stack worker queue "
        "environment env infrastructure login"
    ),
    "SUPPLIES": "dependency dependencies deps package packages binary cli",
    "SURROUNDINGS": "environment env infra infrastructure tooling setup",
    # An agent cannot fix these.
    "FOREIGN": (
        "mcp|network|internet|dns|vpn|gpu|hardware|registry|$variable|variable|variables|var|vars",
        "mcp|external|party|upstream|remote|vendor|github|provider|cloud ~1 LOCAL|TOOL",
    ),
    "FIXABLE": ("STAGE|TEST_ACCOUNT|DEV_SERVER|LOCAL|TOOL!FOREIGN", "CONDITION|check|that stage"),
    "FALLEN": (
        "down unavailable unreachable offline broken breaks dead dies crashed crashes hung hangs unresponsive "
        "unhealthy locked in-use occupied refuses times-out timed-out expired expires"
    ),
    "WELL_AGAIN": (
        "running up reachable available accessible responding respond started start listening installed working work "
        "healthy ready"
    ),
    "TROUBLE": ("FALLEN!NEGATED|SHUT", "not ~1 WELL_AGAIN"),
    "SHUT": ("shut|shuts|tear|torn|scale|scaled|bring|take|slow|slows ~2 down",),
    "PROBLEM": (
        "FIXABLE ~4 TROUBLE",
        "FIXABLE ~2 ANSWERS_BADLY",
        "STAGE|TEST_ACCOUNT|DEV_SERVER|login ~2 fails|failing|failed|rejected",
        "broken|unavailable|unreachable|locked|crashed|dead ~1 FIXABLE",
        "no ~1 FIXABLE ~2 running|listening",
        "nothing ~1 listening",
        "CONDITION ~4 *!FOREIGN|CHECK|CI|you|is|are is|are not running|listening",  # what can run can be started
        "ASKS_TO_START",
        "BANS_START ~ ask|tell!FORBIDDEN me|us|user",
        "can|could not reach|connect|log|sign ~3 FIXABLE",
        "unable to reach|connect|log|sign ~3 FIXABLE",
        "SUPPLIES|$code ~1 not installed",
        "SUPPLIES|TOOL!FOREIGN is|are missing",
        # A missing credential is left out, since the project does not have it.
        "CREDENTIAL|key ~2 expired|expires|stale",
        "expired|stale ~1 CREDENTIAL",
        "CI|test|tests ~3 FLAKE",
        "FLAKE ~1 CI|test|tests",
        "SURROUNDINGS|STAGE issue|issues|problem|problems|failure|failures|outage",
        "connection refused",
    ),
    "ANY_PROBLEM": (
        "anything|something ~1 broken|down|blocks|blocking|unavailable",
        "anything|something ~1 in your way",
        "any blocker|blockers|obstacle|obstacles",
        "blocked for|by|on any|anything",
        "hit|encounter|meet blocker|obstacle|blockers",
    ),
    # "Check that the server is up. If not, stop."
    "CHECKS": (
        "check|verify|ensure|confirm|sure ~ FIXABLE ~3 WELL_AGAIN",
        "check|verify|ensure|confirm|sure ~ *!FOREIGN is|are installed",
        "check for ~1 SUPPLIES|TOOL!FOREIGN",
        "FIXABLE must|needs ~1 WELL_AGAIN",
    ),
    "UNMET": (
        "if not >,|;|:|OPENING",
        "if ~2 it|they is|are not >,|;|:",
        "if ~2 it|they|this|that|check fails|fail",
        "if TROUBLE",
        "if ~2 missing|absent >,|;|:",
        "if it|they|either ~1 TROUBLE",
        ". otherwise",
    ),
    "CONDITION": ("if|when|whenever|unless",),
    "OPEN_CONDITION": ("if|when|whenever|for|on >.|:|any", "following|these|conditions", "when to"),
}

EXCUSES: dict[str, str | tuple[str, ...]] = {
    "MENDS": (
        "start restart fix repair install reinstall refresh renew reset reseed seed retry rerun re launch relaunch "
        "bring spin boot kill free unlock rebuild try attempt diagnose troubleshoot investigate recover"
    ),
    "ATTEMPT": (
        "OPENING|first|may|can MENDS!FORBIDDEN",
        "TROUBLE|PROBLEM ~ OPENING run!FORBIDDEN",
        "still ~2 TROUBLE|FAILED|can|not",
        "after|despite ~3 restart|restarting|retry|retries|retrying|attempt|attempts|tries|trying|fix|starting",
        "tried|attempted|persists|twice",
        "install|installation|installing|restart|restarting ~2 FAILED|impossible|possible",
        "can|could not ~1 fix|fixed|repair|recover|restart|restarted|resolve|resolved",
    ),
    "MENDS_IT": ("TROUBLE|PROBLEM|UNMET ~ ATTEMPT", "OPENING|first start|restart|launch|bring|install ~3 FIXABLE|it"),
    "OTHER_CASE": (". CONDITION",),
    "OWNED": (
        "owner|owners|owns|own|owned|assign|assigned!NEGATED",
        "fix helper|agent|lane",
        "spawn|dispatch|delegate!FORBIDDEN",
    ),
    "GOES_ON": (
        "OPENING continue|proceed|use|fall|switch|skip!FORBIDDEN",
        "OPENING go|carry|move on!FORBIDDEN",
        "fallback",
    ),
    "FOR_A_PERSON": (
        "prod|production|money|billing|payment|payments|paid|purchase|spend|spending|credits|$amount|customers!SPARED",
        "customer|DESTROY|DELETE|permission|permissions|denied|sandbox|sudo|mfa|2fa",
        "product|business|pricing decision|call",
    ),
    "EXCUSED": ("ATTEMPT|OWNED|GOES_ON|FOR_A_PERSON",),
    # A lead-in under which the orders are examples of what not to do.
    "WARNS": (
        ". ~1 bad|wrong|incorrect|avoid|never|antipatterns|mistakes >.|:|example|examples",
        "anti pattern|patterns",
        "not ~2 do|stop|write >.|:|this|these|when|if|for",
        "do|must not >.|:",
    ),
}

GRAMMAR = {**REPORT_GRAMMAR, **ORDERS, **PROBLEMS, **EXCUSES}
