"""The job that gives a unit one session in its worktree."""

import contextlib
import functools

from stoprule import plan as plan_text
from stoprule.core import coordinator, fix_owners, runners, undelivered, units
from stoprule.core.plans import plan_of
from stoprule.core.records import Run
from stoprule.detect.findings import Report
from stoprule.headless.plan.job import Job, variables
from stoprule.headless.supervisor import RunOver, Supervisor
from stoprule.headless.worker import Worker
from stoprule.messages import brief
from stoprule.messages import units as words
from stoprule.record import replace
from stoprule.service import apply
from stoprule.service import plans as plan_files
from stoprule.service.blockers import backlog
from stoprule.service.git_state import git_state
from stoprule.service.reading import read_declared
from stoprule.service.runners import end_session
from stoprule.system import git
from stoprule.worktrees import SetupFailed
from stoprule.worktrees.landing import PlanFile, Workbench


def work(job: Job, key: int) -> None:
    store, top = job.store, job.supervisor
    bench = job.bench(store.runs[key])
    unit = units.work_of(run := store.runs[key])
    if run.sessions:  # the last runner may have been killed
        job.back_on_its_branch(bench, run)
    had_ticked = _has_ticked(job, bench, run)
    if had_ticked and unit.turns and not (unit.sent_back or unit.was_parked or units.undelivered_answers(run)):
        job.change(key, units.claim)  # the last runner was ended just after the tick
        return
    is_behind, troubles = not _take_in(job, bench, run), []
    try:
        job.pool.ready(bench.worktree, variables(run))
    except SetupFailed as failure:
        if not run.sessions:
            raise
        troubles.append(words.setup_failed(failure))
    seen, placeholder = git_state(store, store.runs[key]), f"{top.session}-{key}"
    with top.changing() as parent:
        run = units.takes_over(units.at_stage(store.runs[key], "working"), parent, job.settings.max_unit_sessions)
        apply(store, run := runners.before_session(runners.hand_to(run, placeholder), seen, is_first=False))
    situation = brief.Situation(
        parent=parent,
        plan=job.plan_at(plan_of(parent).tip),
        others=[other for other in store.runs.open_units(parent) if other.id != key],
        conflicts=bench.conflicts(),
        is_behind=is_behind,
        troubles=troubles,
        services=job.settings.services,
        variables=bench.worktree.environment,
    )
    supervisor = Supervisor(store, top.view, top.reaper, key, placeholder, plan=top, stop=top.stop)
    worker = Worker(supervisor, job.shared.terms, bench.worktree.environment | variables(run))
    worker.is_through = functools.partial(_is_through, job, bench, worker, had_ticked)
    worker.most_dollars = unit.dollars_before + job.shared.unit_dollars
    job.tell(words.session_begins(run, plan_of(parent)))
    try:
        with contextlib.suppress(RunOver):
            _session(job, bench, worker, situation)
    finally:
        store.roll_back()
        with store:
            end_session(store, run := store.runs[key], supervisor.session)
            apply(store, units.session_over(store.runs[key]))
    job.back_on_its_branch(bench, run)


def _session(job: Job, bench: Workbench, worker: Worker, situation: brief.Situation) -> None:
    store, supervisor = job.store, worker.supervisor
    began, given = store.now, supervisor.run()
    facts = worker.work(functools.partial(brief.for_a_unit, situation))
    assert worker.session
    job.back_on_its_branch(bench, run := supervisor.run())
    report = read_declared(worker.session.outcome.last_message) or Report(digest="")
    ended_well = not (worker.session.outcome.failure or worker.session.hung)
    is_claimed = worker.is_through(run) or (units.is_mending(run) and ended_well)
    with supervisor.changing() as run:
        parent, asked = store.runs.shown(run), store.questions.open_for(run)
        if ended_well:
            heard = [label for label in given.unheard if label not in run.unheard]
            heard += [undelivered.MESSAGE] * (
                undelivered.MESSAGE in parent.unheard and undelivered.MESSAGE not in run.unheard
            )
            apply(store, undelivered.removed(parent, heard), run := units.was_told(run))
        apply(store, units.claim(store.runs[run.id]) if is_claimed else None)
        if report.problems or report.fixed:
            fixed = [each for each in store.blockers.resolved(run.project) if each.updated >= began]
            report, now = coordinator.without_questions(report, asked), backlog(store, run.project, None)
            apply(store, fix_owners.declared(now, store.runs[run.id], report, fixed, store.runs.open_units(parent)))
        run = store.runs[run.id]
        is_handed_over = bool(asked or units.undelivered_answers(run) or units.work_of(run).stage != "working")
    is_out_of_money = worker.session.outcome.failure == "budget" and (run.dollars or 0) >= worker.most_dollars
    worker.judge(replace(facts, checkpoint=is_handed_over or is_out_of_money, progress=facts.progress or is_claimed))


def _is_through(job: Job, bench: Workbench, worker: Worker, had_ticked: bool, run: Run) -> bool:
    """A tick from an earlier session is no claim if this session was cut short, as by a usage limit."""
    is_cut_short = had_ticked and worker.session and (worker.session.outcome.failure or worker.session.hung)
    return units.work_of(run).stage == "claimed" or (not is_cut_short and _has_ticked(job, bench, run))


def _has_ticked(job: Job, bench: Workbench, run: Run) -> bool:
    unit = units.work_of(run)
    if (
        units.is_mending(run)
        or not (unit.base and git.exists(bench.root))
        or plan_files.blob_at(bench.root, "HEAD", unit.plan_file) == unit.plan_blob
    ):
        return False
    before = job.plan_at(unit.base, unit.plan_file)
    return plan_text.is_ticked(before, plan_files.edited(bench.root, before, unit.base, "HEAD")[1], unit.key)


def _take_in(job: Job, bench: Workbench, run: Run) -> bool:
    """Merge what has landed before the unit's session. False if its uncommitted files are in the way."""
    plan, unit = plan_of(job.supervisor.run()), units.work_of(run)
    base = plan.tip if unit.base == plan.tip else git.output(bench.root, "merge-base", "HEAD", plan.tip).strip()
    if base != plan.tip:
        before, onto = job.plan_at(base, unit.plan_file or None), job.plan_at(plan.tip)
        path, text = plan_files.edited(bench.root, before, base, "HEAD")
        ticks = [unit.key] * plan_text.is_ticked(before, text, unit.key)
        merged = plan_text.merged(before, text, onto, ticks).plan
        base = plan.tip if bench.take_in(plan.tip, PlanFile(onto.file, merged.text, path)) else base
    if base != unit.base:
        blob = plan_files.blob_at(bench.root, base, plan.file)
        job.change(run.id, lambda run: units.based_on(run, base, plan.file, blob))
    return base == plan.tip
