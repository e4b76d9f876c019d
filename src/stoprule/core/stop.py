"""The Stop table, by which the hook, the runner and `scan` all decide. The first row that applies wins.

Every verdict to keep going uses up something finite: a report, an answer, a helper's one warning, a mark of progress
or a stall.
"""

from __future__ import annotations

from stoprule.core import progress
from stoprule.core.change import Change, Event
from stoprule.core.host_events import HostEvent
from stoprule.core.progress import GitState
from stoprule.core.records import LIVE, BackOff, Blocker, Cause, EscalationRule, Helper, Question, Resource, Run
from stoprule.light import re
from stoprule.record import Literal, Record, replace

StopRule = (
    Literal["exempt", "unanswered_blocker", "person_answered", "unowned_run", "no_live_run", "host_failed"]
    | Literal["checkpoint", "budget_spent", "would_lose_helper", "waiting", "progress", "left_to_runner"]
    | Literal["permission_denied", "true_hold", "first_stop", "first_stall", "no_progress"]
)

SOON = 3600  # seconds; the longest delay that a host lets an agent schedule for itself
CHAINED_WAIT = "`stoprule run wait` is running, with another command after it"
_RUN_WAIT = r"\bstoprule['\"]?\s+run\s+wait\b"
QUEUED = "a helper's report is on its way"


class Diagnosis(Record):
    """Why a run cannot go on."""

    cause: Cause
    rule: EscalationRule
    reason: str = ""
    evidence: str = ""


class Facts(Record):
    exempt: str | None = None  # plan mode, or a helper's stop
    unanswered_report: bool = False
    undelivered_answer: bool = False
    run: Run | None = None  # the one that this session owns
    unowned_run: bool = False  # the checkout has a run without an owner, and this session has not been told
    checkpoint: bool = False  # the plan's table says what comes next
    spent: Resource | None = None
    would_lose_helper: bool = False
    waiting: str | None = None
    progress: bool = False
    awaited_fix: Blocker | None = None  # another session owns its blocker, and a waiter will bring the outcome
    true_hold: Question | None = None

    # the runner is asking, after its host has exited; only the runner knows the next two facts
    session_over: bool = False
    failure: Diagnosis | None = None  # how the host failed
    denied: Diagnosis | None = None  # the host denied a command without which the run cannot be finished


class Verdict(Record):
    rule: StopRule
    keep_going: bool = False
    stalls: int | None = None  # the run's new count of stalls, if this stop sets it
    escalate: bool = False


def decide(facts: Facts) -> Verdict:
    run = facts.run
    if facts.exempt:
        return Verdict(rule="exempt")
    if facts.unanswered_report:
        return Verdict(rule="unanswered_blocker", keep_going=True)
    if facts.undelivered_answer:
        return Verdict(rule="person_answered", keep_going=True, stalls=0)
    if not run and facts.unowned_run:
        return Verdict(rule="unowned_run")
    if not run or run.state not in LIVE:
        return Verdict(rule="no_live_run")
    if facts.failure and (facts.failure.cause == "environment" or not facts.progress):
        return Verdict(rule="host_failed", escalate=True)
    if facts.checkpoint:
        return Verdict(rule="checkpoint", stalls=0)
    if facts.spent:
        return Verdict(rule="budget_spent", escalate=True)
    if facts.would_lose_helper:
        return Verdict(rule="would_lose_helper", keep_going=True)
    if facts.waiting:
        return Verdict(rule="waiting")
    if facts.progress:
        return Verdict(rule="progress", keep_going=True, stalls=0)
    if run.progress.fresh and not facts.session_over:
        return Verdict(rule="first_stop", keep_going=True, stalls=0)
    if run.runner and not facts.session_over:  # a fresh session is its second chance
        return Verdict(rule="left_to_runner")
    if facts.awaited_fix:
        return Verdict(rule="waiting")
    if facts.denied:
        return Verdict(rule="permission_denied", escalate=True)
    if facts.true_hold:
        return Verdict(rule="true_hold", escalate=True)
    if run.progress.stalls == 0:
        return Verdict(rule="first_stall", keep_going=True, stalls=1)
    return Verdict(rule="no_progress", stalls=run.progress.stalls + 1, escalate=True)


class StopJudged(Event):
    """Defined here so that a held stop, which needs no other event, does not import events.py."""

    kind: Literal["stop"] = "stop"
    verdict: Verdict
    text: str | None = None
    observed: bool = False
    session_over: bool = False

    def details(self) -> dict[str, object]:
        stalls = self.run.progress.stalls if self.run else None
        held = self.verdict.keep_going and not self.session_over
        return {"text": self.text, "held": held, "stalls": stalls, "observed": self.observed}


def count(facts: Facts, verdict: Verdict, seen: GitState | None, helpers: list[Helper]) -> Change:
    """What a verdict does to the run and its helpers, short of escalating."""
    if not (run := facts.run) or not seen or run.state not in LIVE or facts.exempt:
        return Change()
    run = replace(progress.follow(run, seen), back_off=BackOff())
    if verdict.stalls is not None:
        run = progress.with_stalls(run, verdict.stalls)
    if verdict.rule in ("progress", "first_stop", "first_stall", "no_progress"):
        run = progress.use_up(run, seen)
    if verdict.keep_going and not facts.session_over and run.unit:
        run = replace(run, unit=replace(run.unit, turns=run.unit.turns + 1))
    if verdict.rule == "waiting":
        fix = None if facts.waiting else facts.awaited_fix
        waits_for = fix.label if fix else "run wait" if facts.waiting == CHAINED_WAIT else None
        reason = f"{fix.label} is being fixed by {fix.owner}" if fix else facts.waiting
        run = replace(run, state="waiting", reason=reason, waits_for=waits_for, nudge=None)
    elif verdict.stalls is not None or verdict.rule == "left_to_runner":
        run = replace(run, state="active", reason=None, nudge=None)
    excuses_once = verdict.rule == "would_lose_helper" or (verdict.rule == "waiting" and facts.waiting == QUEUED)
    return Change(run, *(replace(helper, owes_report=False) for helper in helpers if excuses_once))


def would_lose_helper(stop: HostEvent, helpers: list[Helper]) -> bool:
    return stop.loses_helpers and any(helper.running and helper.owes_report for helper in helpers)


def waiting_for(stop: HostEvent, helpers: list[Helper], now: float, wait_lives: bool = False) -> str | None:
    """What will wake the session. To keep a waiting session going would only burn model calls."""
    if stop.loses_helpers:
        return None
    if has_helper_at_work(stop, helpers):
        return "a helper is running"
    if any(due - now <= SOON for due in stop.wakeups):
        return "a wake-up is due"
    if any(map(ends_with_a_wait, stop.shells)):
        return "`stoprule run wait` is running"
    if wait_lives and any(map(is_a_wait, stop.shells)):
        return CHAINED_WAIT
    return QUEUED if any(helper.owes_report for helper in helpers) else None


def is_a_wait(command: str) -> bool:
    return bool(re.search(_RUN_WAIT, command))


def ends_with_a_wait(command: str) -> bool:
    """Whether the shell ends when its `run wait` does, which wakes the session. `... && npm run dev` never would."""
    *before, last = re.split(_RUN_WAIT, command.strip())
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\\\n|[<>]&|&>""", "", last)
    return bool(before) and not re.search(r"[;&\n]|\|\|", unquoted.rstrip("; "))


def awaited_fix(session: str, run: Run, owned: list[Blocker]) -> Blocker | None:
    return next((blocker for blocker in owned if run.id in blocker.runs and blocker.owner_session != session), None)


def has_helper_at_work(stop: HostEvent, helpers: list[Helper]) -> bool:
    if stop.running is None:
        return any(helper.running and helper.mode == "background" for helper in helpers)
    # A host lists an idle teammate as running, so for teammates only our own record tells.
    return bool(stop.running) or (stop.teammates and any(h.running and h.mode == "teammate" for h in helpers))
