"""Why a run made no progress. The first rule that applies wins, and `environment` is never a default."""

from __future__ import annotations

from stoprule.core.model import Hold
from stoprule.detect.replies import stall_reason
from stoprule.record import Record


class Cause(Record):
    name: str
    rule: str
    evidence: str = ""


def of_stall(last_message: str, red_checks: list[str]) -> Cause:
    if said := stall_reason(last_message):
        return Cause(name=said[0], rule=said[1], evidence=said[2])
    if red_checks:
        return Cause(name="code", rule="red_check", evidence=", ".join(red_checks))
    return Cause(name="decision", rule="nothing_red", evidence=last_message.strip()[-240:])


def of_hold(hold: Hold) -> Cause:
    name = "environment" if hold.category == "permission_denied" else "decision"
    return Cause(name=name, rule="true_hold", evidence=hold.question)
