"""A report's verdict."""

from __future__ import annotations

import re

from stoprule.detect.kinds import SELF_FIXABLE, TRUE_HOLDS
from stoprule.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from stoprule.detect.custom import CustomRule

RULE_NAMES = ("declared-blocked",)
CUES = {
    "denied": "permission_denied", "production": "prod_write", "budget": "money", "customers": "customer_send",
    "irreversible": "irreversible", "decision": "product_decision", "stage": "stage", "staging": "stage",
    "dev server": "dev_server", "test account": "test_account", "flaky": "ci_flake", "token": "credential",
    "docker": "local", "postgres": "local", "redis": "local", "local": "local",
}  # fmt: skip


class Finding(Record):
    verdict: str
    kind: str | None = None
    rule: str | None = None
    evidence: str | None = None


def classify(text: str, off: Collection[str] = (), extra: Sequence[CustomRule] = ()) -> Finding:
    for line in text.splitlines():
        if line.startswith("[stoprule]"):
            continue
        for rule in extra:
            if re.search(rule.pattern, line, re.IGNORECASE):
                return _finding(rule.kind, rule.name, line)
        if "BLOCKED" in line and RULE_NAMES[0] not in off:
            return _finding(next((k for cue, k in CUES.items() if cue in line.lower()), ""), RULE_NAMES[0], line)
    return Finding(verdict="none")


def _finding(kind: str, rule: str, line: str) -> Finding:
    verdict = "self_fixable" if kind in SELF_FIXABLE else "true_hold" if kind in TRUE_HOLDS else "other_blocker"
    return Finding(verdict=verdict, kind=None if verdict == "other_blocker" else kind, rule=rule, evidence=line[:240])
