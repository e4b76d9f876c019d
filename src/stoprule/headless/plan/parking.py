"""The jobs that set a unit aside: for a person, or for good. The unit's worktree stays exactly as it is."""

import math

from stoprule.core import fix_owners, runs, units
from stoprule.core.records import Run
from stoprule.core.schedule import PlanRule
from stoprule.core.stop import Diagnosis
from stoprule.headless.plan.job import Job, taken, variables
from stoprule.messages import units as words
from stoprule.record import replace
from stoprule.service import apply, escalate, parking
from stoprule.service.blockers import backlog
from stoprule.worktrees import branches, copies
from stoprule.worktrees.landing import Workbench


def park(job: Job, key: int, rule: PlanRule, why: Diagnosis | None) -> None:
    store = job.store
    bench = job.open_bench(store.runs[key])
    why = why or _diagnose(job, bench, store.runs[key], rule)
    files = copy_work(job, bench, store.runs[key], why)
    is_free = bool(bench and bench.in_place and not bench.uncommitted())  # the unit's branch has all of its work
    with job.supervisor.changing() as parent:
        if (run := store.runs[key]).state == "ready" or (why.rule == "true_hold" and not store.questions.open_for(run)):
            return  # a person has answered meanwhile
        asked = store.questions.open_for(run)
        apply(store, fix_owners.owner_left(backlog(store, run.project, None), run, has_landed=False))
        apply(
            store,
            units.park(parent, units.in_worktree(run, "") if is_free else run, why, next(iter(asked), None), files),
        )
        is_news = job.settings.keep_going and not (asked or units.work_of(run := store.runs[key]).after)
        event = taken(run := store.runs[key], "park", why.rule, why.reason)
        apply(store, replace(event, holds=[question.id for question in asked], is_news=is_news))
    if is_free:
        job.give_back(run)
    elif bench:
        job.pool.rest(bench.worktree)
    job.tell(words.parked(run), warning=True)


def drop(job: Job, key: int) -> None:
    """Drop a unit that is ticked or gone from the plan. Any work is kept, and the user is told where."""
    store = job.store
    bench = job.open_bench(run := store.runs[key])
    has_work = bool(copy_work(job, bench, run, None))
    if bench and bench.in_place and bench.uncommitted():
        job.supervisor.escalate(Diagnosis(cause="decision", rule="uncommitted", reason=words.left_in_the_checkout(run)))
    is_kept = has_work and not (bench and bench.in_place)
    with job.supervisor.changing():
        apply(store, fix_owners.owner_left(backlog(store, run.project, None), run, has_landed=False))
        apply(
            store, runs.cancel(store.runs[key] if is_kept else units.in_worktree(store.runs[key], ""), by_agent=False)
        )
    if bench and is_kept:
        job.pool.rest(bench.worktree)
    else:
        job.give_back(run)
    if has_work:
        told = f"The plan no longer has {words.label(run)} open. {parking.retire(job.checkout, store.runs[key])}"
        job.tell(told, warning=True)
    else:
        branches.delete(job.checkout, [units.work_of(run).ref, f"refs/heads/{units.branch_of(run)}"])


def copy_work(job: Job, bench: Workbench | None, run: Run, why: Diagnosis | None) -> int:
    """Point the unit's ref at a copy of its work, so that it can resume elsewhere. Returns how many files changed."""
    unit, message = units.work_of(run), parking.message(job.store, run, why)
    if bench:
        copy = copies.make(bench.root, message, bench.worktree.came_ignored, unit.base)
    elif old := unit.copy or branches.commit_at(job.checkout, unit.ref):
        copy = copies.reworded(job.checkout, old, message)
    else:
        return 0
    files = copies.changed(job.checkout, unit.base or f"{copy}^", copy)
    if files or why:
        branches.point(job.checkout, unit.ref, copy)
    return len(files)


def _diagnose(job: Job, bench: Workbench | None, run: Run, rule: PlanRule) -> Diagnosis:
    if rule == "unit_dollars":
        return Diagnosis(cause="decision", rule=rule, reason=words.too_costly(job.shared.unit_dollars))
    if rule == "blocked":
        reason = words.still_blocked(job.store.blockers[units.work_of(run).blocker])
        return Diagnosis(cause="environment", rule=rule, reason=reason)
    stall = words.many_sessions(run, job.settings.max_unit_sessions)
    if not bench or units.work_of(run).sent_back:
        return Diagnosis(cause="code", rule="unit_sessions", reason=stall)
    environment = bench.worktree.environment | variables(run)
    return escalate.diagnose(job.store, run, stall, run.last_words, math.inf, True, environment)
