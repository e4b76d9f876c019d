"""The Stop rule. The first row that applies wins.

Every hold uses up something finite: a report, an answer, a helper's one warning, a mark of progress or a stall.
"""

from __future__ import annotations

from stoprule.core.model import LIVE, Hold, Run
from stoprule.record import Record


class Facts(Record):
    exempt: str | None = None  # switched off, plan mode, or a helper's stop
    unanswered_report: bool = False
    undelivered_answer: bool = False
    run: Run | None = None  # the one that this session owns
    unowned_run: bool = False  # in this checkout, and this session has not heard of it
    checkpoint: bool = False  # the runner's session has committed its unit
    spent: str | None = None
    waiting: str | None = None
    would_lose_helper: bool = False
    progress: bool = False
    true_hold: Hold | None = None


class Verdict(Record):
    rule: str
    hold: bool = False
    stalls: int | None = None  # the run's new count, if this stop counts
    escalate: bool = False


def decide(facts: Facts) -> Verdict:
    run = facts.run
    if facts.exempt:
        return Verdict(rule="exempt")
    if facts.unanswered_report:
        return Verdict(rule="unanswered_blocker", hold=True)
    if facts.undelivered_answer:
        return Verdict(rule="person_answered", hold=True)
    if not run and facts.unowned_run:
        return Verdict(rule="unowned_run")
    if not run or run.state not in LIVE:
        return Verdict(rule="no_live_run")
    if facts.checkpoint:
        return Verdict(rule="checkpoint")
    if facts.spent:
        return Verdict(rule="budget_spent", escalate=True)
    if facts.would_lose_helper:
        return Verdict(rule="would_lose_helper", hold=True)
    if facts.waiting:
        return Verdict(rule="waiting")
    if facts.progress or run.fresh:
        return Verdict(rule="progress", hold=True, stalls=0)
    if run.runner:  # a fresh session is its second chance, and the runner alone counts and escalates
        return Verdict(rule="left_to_runner")
    if facts.true_hold:
        return Verdict(rule="true_hold", escalate=True)
    if run.stalls == 0:
        return Verdict(rule="first_stall", hold=True, stalls=1)
    return Verdict(rule="no_progress", stalls=run.stalls + 1, escalate=True)
