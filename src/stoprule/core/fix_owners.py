"""A blocker that units declare gets one owner among them. The plan's table says whose turn it is."""

from __future__ import annotations

from stoprule.core import blockers, events, questions, units
from stoprule.core.backlog import Backlog
from stoprule.core.change import Change
from stoprule.core.records import Blocker, Run
from stoprule.detect.findings import Problem, Report
from stoprule.record import replace


def declared(backlog: Backlog, run: Run, report: Report, lately_fixed: list[Blocker], others: list[Run]) -> Change:
    """Act on the status lines that ended a unit's session. A `blocked` line cancels a claim to be done.

    `lately_fixed` were resolved during the session, so the unit has yet to try with the fix.
    """
    ours, blocker = [problem for problem in report.problems if problem.verdict != "true_hold"], None
    for owned in _owned_by(backlog, run):
        if any(blockers.same(owned, problem) or blockers.still_stuck_on(owned, problem) for problem in ours):
            backlog, blocker = blockers.lapse(backlog, owned, "reported blocked again"), owned
        elif owned.label in report.fixed:
            backlog = blockers.close(backlog, owned, "resolved", report.fixed[owned.label] or "fixed", None)
    if not ours:
        return backlog.change
    unsettled = [each for each in backlog.blockers.values() if each.state in blockers.UNSETTLED]
    known = [each for each in (*unsettled, *lately_fixed) if each.project == run.project]
    blocker = blocker or next((each for each in known for problem in ours if blockers.same(each, problem)), None)
    if not blocker:
        blocker = _opened(backlog, run, ours[0])
        backlog = backlog.put(blocker, events.BlockerOpened(run=run, blocker=blocker))
    blocker = backlog.blockers.get(blocker.id, blocker)
    blocker = replace(blocker, reports=blocker.reports + 1, runs=list(dict.fromkeys([*blocker.runs, run.id])))
    backlog = backlog.put(blocker)
    for waiting in [run, *others] if blocker.state == "raised" and blocker.hold else []:
        if waiting == run or units.work_of(waiting).blocker == blocker.id:
            backlog = backlog.put(*questions.joined(backlog.questions[blocker.hold or 0], None, waiting, backlog.now))
    return Change(backlog.change, units.at_stage(run, "waiting", blocker.id))


def assign(backlog: Backlog, run: Run, blocker: Blocker, why: str) -> Change:
    work = units.work_of(run)
    backlog = blockers.assign(backlog, blocker, f"unit {work.number} of {run.name}", None, _as_owner(run), "assign")
    run = replace(run, unit=replace(work, tried_to_fix=[*work.tried_to_fix, blocker.id]))
    return Change(backlog.change, units.send_back(run, "blocked", why, [], None))


def owner_left(backlog: Backlog, run: Run, has_landed: bool) -> Change:
    """A unit that lands has got past its blocker. One that is parked or dropped hands it on."""
    for blocker in _owned_by(backlog, run):
        if has_landed:
            backlog = blockers.close(backlog, blocker, "resolved", f"fixed by {blocker.owner}", None)
        else:
            backlog = blockers.lapse(backlog, blocker, "stopped without a fix", counts=False)
    return backlog.change


def cancelled(backlog: Backlog, run: Run, unfinished: list[Run]) -> Change:
    for blocker in backlog.blockers.values():
        is_left = run.id in blocker.runs and not (
            blocker.sessions or any(each.id in blocker.runs for each in unfinished)
        )
        if is_left and blocker.state in blockers.UNSETTLED:
            backlog = blockers.close(backlog, blocker, "dismissed", "no unit that met it will go on", None)
    return backlog.change


def is_landing_a_fix(blocker: Blocker | None, busy: list[Run]) -> bool:
    """A fix may be a commit, so the other units wait until its owner has landed."""
    return bool(blocker and blocker.owner_agent in [*map(_as_owner, busy)])


def _opened(backlog: Backlog, run: Run, problem: Problem) -> Blocker:
    found = Blocker(id=backlog.last_blocker + 1, project=run.project, kind=problem.kind, verdict=problem.verdict)
    return replace(found, subject=problem.subject, evidence=problem.evidence, started=backlog.now, declared=True)


def _owned_by(backlog: Backlog, run: Run) -> list[Blocker]:
    return [each for each in backlog.blockers.values() if each.state == "owned" and each.owner_agent == _as_owner(run)]


def _as_owner(run: Run) -> str:
    return f"run {run.id}"
