"""The plan's table: what the runner does next. The first row that applies wins.

The runner takes one step, and asks again. A step that takes time becomes a job, and the table leaves a unit alone while
it has one. Every loop uses up something finite: a unit's turns, a person's message, or a commit of the user's.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from stoprule.core import fix_owners, gates, runs, units
from stoprule.core.change import Change
from stoprule.core.plans import plan_of
from stoprule.core.records import Blocker, EscalationRule, Question, Resource, Run, UnitWork
from stoprule.core.stop import Diagnosis
from stoprule.plan import Checklist, Unit, ready

Action = (
    Literal["prepare", "take_in", "check_all", "mend", "finish", "escalate", "wait"]  # for the plan
    | Literal["start", "work", "check", "check_again", "decide", "fix", "go_on", "park", "unpark", "drop"]  # for a unit
    | Literal["land", "send_back", "ask"]  # from landing.py
)
PlanRule = (
    Literal["first_check", "users_commits", "last_check", "last_check_red", "last_message", "all_landed", "at_work"]
    | Literal["next_unit", "unfinished", "claimed", "first_in_line", "outdated", "left_the_plan", "answered"]
    | Literal["another_try", "other_unit_landed", "fix_owner", "fixed", "stops_every_unit", "left_out"]
    | Literal["green", "conflict", "conflict_marks", "hook_refused", "changed_recipe"]
    | EscalationRule
)

MOST_IN_A_ROW = 3  # units that stall, or hosts that crash
# The next unit would fare no better.
_STOPS_EVERY_UNIT = (
    *("login_rejected", "host_setup", "host_missing", "permission_denied", "usage_limit", "budget_spent"),
    *("worktree_failed", "git_failed", "runner_failed"),
)


@dataclass(frozen=True)
class UnitState:
    run: Run
    job: Action | None = None
    question: Question | None = None  # the unit's own open question
    blocker: Blocker | None = None

    @property
    def work(self) -> UnitWork:
        return units.work_of(self.run)


@dataclass(frozen=True)
class Candidate:
    """A claimed unit in the line for landing. It is put on top of the unit before it, and checked ahead of its turn."""

    unit: int
    onto: str
    commit: str | None = None  # None until the commit is made; equal to `onto` if none can be made


@dataclass(frozen=True)
class PlanState:
    run: Run
    plan: Checklist
    units: list[UnitState] = field(default_factory=list)  # those that have begun and not landed
    line: list[Candidate] = field(default_factory=list)
    job: Action | None = None  # the job of the plan itself

    jobs: int = 1
    keep_going: bool = False
    in_place: bool = False
    most_turns: int = 10
    unit_dollars: float = float("inf")

    is_prepared: bool = True
    has_incoming: bool = False  # the user has commits that the run has not looked at
    all_checked: bool = False  # every check has its result at the tip
    fault: Diagnosis | None = None  # of a job, or of the host
    spent: Resource | None = None  # what one more session would exceed
    question: Question | None = None  # an open question that belongs to no unit


@dataclass(frozen=True)
class Step:
    action: Action
    rule: PlanRule
    unit: UnitState | None = None
    new: Unit | None = None  # the unit to start
    onto: str = ""  # the commit to check the unit on
    why: Diagnosis | None = None  # why to park or escalate; None if the rule says it all


def next_step(state: PlanState) -> Step:
    return next(_steps(state))


def _steps(state: PlanState) -> Iterator[Step]:
    wait = Step("wait", "at_work")
    if state.job:
        yield wait
    if not (state.is_prepared or state.fault):
        yield Step("prepare", "first_check")
    if not state.fault:
        yield from _landing(state)
        yield from _taking_in(state)
        in_line = [each.unit for each in state.line]
        for unit in state.units:
            if not unit.job and unit.run.id not in in_line:
                yield from _for_unit(state, unit)
    session = next(_sessions(state), None)
    stop = next(_stops(state, has_work=bool(session)), None)
    if session and not stop and _has_a_free_slot(state):
        yield session
    if any(unit.job for unit in state.units) or state.run.state == "limited":
        yield wait
    if stop:
        yield stop
    if any(unit.work.stage == "waiting" for unit in state.units):  # someone outside the run is fixing its blocker
        yield wait
    if state.units or not all(unit.done for unit in state.plan.units):
        yield Step("escalate", "parked")
    if not state.all_checked:
        yield Step("check_all", "last_check")
    if state.question:
        yield Step("escalate", "true_hold", why=gates.diagnose_question(state.question))
    yield Step("finish", "all_landed")


def _landing(state: PlanState) -> Iterator[Step]:
    by_id, onto = {unit.run.id: unit for unit in state.units}, plan_of(state.run).tip
    if state.line and by_id[state.line[0].unit].job == "decide":  # the tip may be moving
        onto = state.line[0].onto
    for candidate in state.line:
        if candidate.onto != onto:  # a unit before it did not land
            yield Step("check_again", "outdated", by_id[candidate.unit])
        onto = candidate.commit or ""
    if state.line and not (first := by_id[state.line[0].unit]).job:
        yield Step("decide", "first_in_line", first)


def _taking_in(state: PlanState) -> Iterator[Step]:
    is_checkout_taken = state.in_place and any(unit.run.place.checkout for unit in state.units)
    if state.has_incoming and not state.line and not is_checkout_taken:
        yield Step("take_in", "users_commits")


def _for_unit(state: PlanState, unit: UnitState) -> Iterator[Step]:
    """What an idle unit needs before it can have a session."""
    run, work = unit.run, unit.work
    if units.is_over(run, state.plan):
        yield Step("drop", "left_the_plan", unit)
    if work.stage in ("parked", "waiting") and fix_owners.is_landing_a_fix(unit.blocker, _busy(state)):
        return
    if run.state == "ready":
        yield Step("unpark", "answered", unit)
    if work.stage == "parked":
        if work.is_due:
            yield Step("unpark", "another_try", unit)
        if not {each.run.id for each in state.units}.issuperset(work.after):
            yield Step("unpark", "other_unit_landed", unit)
        return
    if _stops_every_unit(run):
        return
    if unit.question:
        yield Step("park", "true_hold", unit, why=gates.diagnose_question(unit.question, of_a_unit=True))
    if why := diagnosis_of(run):
        yield Step("park", why.rule, unit, why=why)
    if work.stage == "claimed" and not units.undelivered_answers(run):
        onto = state.line[-1].commit if state.line else plan_of(state.run).tip
        if onto and not (state.has_incoming and state.line):
            yield Step("check", "claimed", unit, onto=onto)
        return
    if work.turns >= state.most_turns:
        yield Step("park", "unit_sessions", unit)
    if (run.dollars or 0) - work.dollars_before >= state.unit_dollars:
        yield Step("park", "unit_dollars", unit)
    if work.stage == "waiting":
        yield from _for_blocked(state, unit)


def _for_blocked(state: PlanState, unit: UnitState) -> Iterator[Step]:
    """One unit at a time owns a blocker, and each gets one try."""
    if not (blocker := unit.blocker) or blocker.state in ("resolved", "dismissed"):
        yield Step("go_on", "fixed", unit)
    elif blocker.state == "open" and blocker.id not in unit.work.tried_to_fix:
        yield Step("fix", "fix_owner", unit)
    elif blocker.state != "owned" and not any(_may_try(other, blocker) for other in state.units):
        yield Step("park", "blocked", unit)


def _may_try(unit: UnitState, blocker: Blocker) -> bool:
    """Whether the unit awaits its turn at the blocker, or its first session predates the blocker and may yet hit it."""
    if unit.job == "work":
        return unit.work.turns <= 1 and unit.run.started <= blocker.started
    is_waiting = unit.work.stage == "waiting" and unit.work.blocker == blocker.id
    return is_waiting and blocker.state == "open" and blocker.id not in unit.work.tried_to_fix


def _sessions(state: PlanState) -> Iterator[Step]:
    """The work that could have a session now. Units already begun come first."""
    idle = [unit for unit in state.units if not unit.job and unit.run.state == "active"]
    for unit in sorted(idle, key=lambda unit: (not unit.work.turns, not unit.run.place.checkout, unit.work.number)):
        if unit.work.stage == "working" or (unit.work.stage == "claimed" and units.undelivered_answers(unit.run)):
            yield Step("work", "unfinished", unit)
    for new in ready(state.plan, {unit.work.key for unit in state.units}, named_only=state.jobs == 1):
        yield Step("start", "next_unit", new=new)
    if state.all_checked and not state.units and all(unit.done for unit in state.plan.units):
        results = state.run.gates.results
        if any(results[name]["state"] != "green" for name in gates.local(state.run.gates)):
            yield Step("mend", "last_check_red")
        if state.run.unheard:
            yield Step("mend", "last_message")


def _stops(state: PlanState, has_work: bool) -> Iterator[Step]:
    """Why no more sessions start. Running sessions go on, and the units that they claim still land."""
    plan = plan_of(state.run)
    if state.fault:
        yield Step("escalate", state.fault.rule, why=state.fault)
    for unit in state.units:
        if _stops_every_unit(unit.run):
            yield Step("escalate", "stops_every_unit", unit, why=diagnosis_of(unit.run))
    parked = [unit for unit in state.units if unit.work.stage == "parked" and unit.run.escalation]
    for unit in parked:
        if not state.keep_going or (state.in_place and unit.run.place.checkout):
            yield Step("escalate", "parked", unit)
    if has_work and state.spent:
        yield Step("escalate", "budget_spent")
    if has_work and parked and max(plan.crashes, plan.stalls) >= MOST_IN_A_ROW:
        last = max(parked, key=lambda unit: unit.run.updated)
        yield Step("escalate", "units_crashed" if plan.crashes else "units_stalled", last)


def diagnosis_of(run: Run) -> Diagnosis | None:
    if not run.escalation:
        return None
    return Diagnosis(cause=run.escalation.cause, rule=run.escalation.rule, reason=run.reason or "")


def _stops_every_unit(run: Run) -> bool:
    return bool(run.escalation and run.escalation.rule in _STOPS_EVERY_UNIT and units.work_of(run).stage != "parked")


def _busy(state: PlanState) -> list[Run]:
    return [unit.run for unit in state.units if unit.job or unit.work.stage == "claimed"]


def _has_a_free_slot(state: PlanState) -> bool:
    """A unit keeps its slot until it has landed, and the user's commits come in before the next one begins."""
    taken = sum(bool(unit.job) or (unit.work.stage == "claimed" and not units.undelivered_answers(unit.run))
                for unit in state.units)  # fmt: skip
    return taken < state.jobs and state.run.state != "limited" and not (state.has_incoming and state.line)


def stopped(run: Run, step: Step, state: PlanState, why: Diagnosis) -> Change:
    """Escalate the plan. A unit that hit a problem common to all units is not at fault, and resumes with the plan."""
    not_at_fault = [runs.activate(unit.run, "runner") for unit in state.units if _stops_every_unit(unit.run)]
    its = step.unit.run.escalation if step.unit else None
    asked = [each.question.id for each in state.units if each.question] + (
        [state.question.id] if state.question else []
    )
    for_units = step.rule in ("parked", "units_stalled", "units_crashed")
    question = its.hold if its else next(iter(asked), None) if step.rule in ("parked", "true_hold") else None
    lacks = state.spent if step.rule == "budget_spent" else its.lacks if its else None
    return Change(*not_at_fault, runs.escalate(run, why, question, lacks, for_units))
