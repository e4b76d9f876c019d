"""Every change of a unit. A unit is a child run of its plan's run, and schedule.py says which change comes next."""

from __future__ import annotations

import re

from stoprule.core import gates, plans, runs, undelivered
from stoprule.core.change import Change
from stoprule.core.plans import plan_of
from stoprule.core.records import CheckResult, Flag, Gates, Progress, Question, Run, UnitStage, UnitWork, Workplace
from stoprule.core.runs import unfinished
from stoprule.core.stop import Diagnosis
from stoprule.errors import BadInput, Refusal
from stoprule.record import Record, replace
from stoprule.text import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.plan import Checklist, Unit

AFTER_THE_LAST = "(after the last unit)"  # the key of work that is in no plan, such as mending a red check


class Landed(Record):
    commit: str
    results: dict[str, CheckResult]
    flags: list[Flag]


def work_of(run: Run) -> UnitWork:
    assert run.unit
    return run.unit


def name_in_git(run: Run) -> str:
    return re.sub(r"[./]", "-", run.name)


def share_a_branch(run: Run, other: Run) -> bool:
    """Names are compared without case, as some file systems do."""
    return run.project == other.project and name_in_git(run).casefold() == name_in_git(other).casefold()


def refs_of(run: Run) -> str:
    return f"refs/stoprule/parked/{name_in_git(run)}/"


def kept_ref(ref: str, commit: str) -> str:
    """A ref that no run takes over or deletes."""
    return f"{ref.replace('/parked/', '/kept/', 1)}-{commit[:6]}"


def branch_of(run: Run) -> str:
    return f"stoprule-unit/{name_in_git(run)}/{run.id}" if run.unit else f"stoprule-run/{name_in_git(run)}"


def label_of(run: Run) -> str:
    """A name for the folder of a plan's worktrees."""
    return f"{name_in_git(run)}-{run.parent if run.unit else run.id}"


def is_mending(run: Run) -> bool:
    return work_of(run).key == AFTER_THE_LAST


def new(parent: Run, key: int, work: UnitWork, now: float) -> Run:
    """A unit has its plan's name, so that people see one run."""
    name = digest(f"{parent.name} {work.title} {parent.started} {key}".encode(errors="replace") * 9)[-6:]
    ours, progress = parent.gates, Progress(fresh=False, ignored=parent.progress.ignored, base=parent.progress.base)
    its_gates = Gates(phase=ours.phase, folder=ours.folder, check_seconds=ours.check_seconds, tests=ours.tests)
    return Run(
        id=key,
        project=parent.project,
        name=parent.name,
        goal=work.title,
        parent=parent.id,
        family=parent.family,
        started=now,
        restart=parent.restart,
        place=Workplace(checkout=""),
        progress=progress,
        gates=replace(its_gates, checks={check: ours.checks[check] for check in gates.local(ours)}),
        unit=replace(work, ref=work.ref or f"{refs_of(parent)}{work.number}-{name}"),
    )


def find(work: UnitWork, plan: Checklist) -> Unit | None:
    if work.key:
        return plan.by_key.get(work.key)
    return next(iter([unit for unit in plan.units if unit.title == work.title][work.occurrence :]), None)


def is_over(run: Run, plan: Checklist) -> bool:
    """Whether the unit has been ticked in the plan, or removed from it."""
    return not is_mending(run) and (not (unit := find(work_of(run), plan)) or unit.done)


def placed(run: Run, plan: Checklist) -> Run:
    """The unit with its key and number in this plan."""
    unit = find(work := work_of(run), plan)
    return replace(run, unit=replace(work, key=unit.key, number=unit.number)) if unit else run


def rekeyed(run: Run, keys: dict[str, str]) -> Run:
    return replace(run, unit=replace(work := work_of(run), key=keys.get(work.key, work.key)))


def named(units: list[Run], name: str, run_name: str) -> Run:
    """The unit with this number, title or ref."""
    for run in units:
        work = work_of(run)
        if name.strip().casefold() in (str(work.number), work.title.casefold(), work.ref.casefold()):
            return run
    numbers = ", ".join(str(work_of(run).number) for run in units)
    advice = f"give one of the numbers {numbers}" if numbers else "in a fresh clone, fetch `refs/stoprule/*` first"
    raise BadInput(f"Run {run_name} has no parked unit {name!r}; {advice}.")


def in_worktree(run: Run, root: str) -> Run:
    """A `root` of "" means that the unit has no worktree."""
    place = Workplace(checkout=root, home=root, branch=branch_of(run))
    return replace(run, place=place, unit=replace(work_of(run), copy="", users_files=None) if root else run.unit)


def based_on(run: Run, commit: str, file: str, blob: str) -> Run:
    return replace(run, unit=replace(work_of(run), base=commit, plan_file=file, plan_blob=blob))


def being_landed(run: Run, commit: str, flags: list[Flag] | None = None) -> Run:
    """A `commit` of "" gives the worktree back to the agent."""
    return replace(run, unit=replace(work_of(run), claimed=commit), flags=run.flags + (flags or []))


def with_copy(run: Run, commit: str) -> Run:
    return replace(run, unit=replace(work_of(run), copy=commit, users_files=None))


def takes_over(run: Run, parent: Run, most_turns: int) -> Run:
    """Before a session, give the unit its plan's settings and undelivered messages.

    An answer that no open unit has asked for is left to the work after the last unit.
    """
    results = {name: found for name, found in parent.gates.results.items() if name in run.gates.checks}
    told = {label: False for label in parent.unheard if label == undelivered.MESSAGE or is_mending(run)}
    run = replace(run, restart=parent.restart, unheard=run.unheard | told)
    run = replace(run, gates=replace(run.gates, results=results, check_seconds=parent.gates.check_seconds))
    return replace(run, unit=replace(work_of(run), most_turns=most_turns))


def claim(run: Run, changed_tests: str = "") -> Run:
    reason = changed_tests or unfinished(run).gates.changed_tests
    return at_stage(replace(run, gates=replace(run.gates, changed_tests=reason)), "claimed")


def at_stage(run: Run, stage: UnitStage, blocker: int | None = None) -> Run:
    return replace(unfinished(run), unit=replace(work_of(run), stage=stage, blocker=blocker))


def go_on(run: Run, why: str) -> Run:
    """The unit's blocker is out of the way."""
    return at_stage(replace(run, unit=replace(work_of(run), sent_back=why)), "working")


def was_told(run: Run) -> Run:
    """A session has acted on the reason why the unit was sent back."""
    return replace(run, unit=replace(work_of(run), sent_back=""))


def session_over(run: Run) -> Run:
    return replace(runs.wake(run), runner=None, owner=None, left_by=None)


def undelivered_answers(run: Run) -> list[str]:
    """A late message to the plan goes to the next unit, but an answer is for this one."""
    return [label for label in run.unheard if label != undelivered.MESSAGE]


def give_up(run: Run, reason: str, others: list[Run]) -> Change:
    """`run park`: the unit waits for one of the others to land, except those that wait for it."""
    if not run.unit:
        raise Refusal(
            f"Run {run.name} is not at a unit of a plan under `stoprule headless`, so there is nothing to park; "
            "to hand the run to a person, run `stoprule run escalate --cause decision TEXT`."
        )
    after = [other.id for other in others if other.id != run.id and run.id not in work_of(other).after]
    run = replace(run, unit=replace(run.unit, after=after))
    return runs.escalate(run, Diagnosis(cause="decision", rule="run_park", reason=reason))


def send_back(run: Run, rule: str, why: str, conflicts: list[str], failure: str | None) -> Run:
    """With a `failure`, this is a fix round."""
    work = work_of(run)
    work = replace(work, sent_back=why, times_sent_back=work.times_sent_back + 1)
    work = replace(work, conflicts=sorted({*work.conflicts, *conflicts}))
    work = replace(work, was_asked_to_commit=work.was_asked_to_commit or rule == "uncommitted")
    rounds = run.gates.rounds.get(gates.DONE, {})
    rounds = rounds if failure is None else rounds | {str(len(rounds)): failure}
    return at_stage(replace(run, unit=work, gates=replace(run.gates, rounds={gates.DONE: rounds})), "working")


def park(parent: Run, run: Run, why: Diagnosis, question: Question | None, files: int) -> Change:
    """A unit that was parked before does not count as a stall again, or three such would stop the whole plan."""
    plan, work = plan_of(parent), work_of(run)
    is_crash, waits = why.rule == "host_failed", why.rule == "run_park"
    is_stall = not (question or work.was_parked or waits or is_crash)
    plan = replace(plan, stalls=(plan.stalls + 1) * is_stall, crashes=(plan.crashes + 1) * is_crash)
    work = replace(work, stage="parked", was_parked=why.reason, files=files, after=work.after if waits else [])
    run = replace(run, unit=replace(work, is_due=waits and work.base != plan.tip))
    return Change(replace(parent, plan=plan), run, runs.escalate(run, why, question=question.id if question else None))


def taken_up(run: Run, after: list[int]) -> Run:
    """Another clone parked the unit. If it waits for nothing, it gets another try."""
    is_due = not (after or (run.escalation and run.escalation.hold))
    work = replace(work_of(run), stage="parked", was_parked=run.reason or "", after=after, is_due=is_due)
    return replace(run, unit=work)


def unpark(run: Run, answer: Question | None = None) -> Change:
    """`answer` is the unit's question about a changed recipe. If the change was accepted, no session is needed."""
    work = replace(work_of(run), turns=0, dollars_before=run.dollars or 0, is_due=False, after=[], tried_to_fix=[])
    run = at_stage(replace(run, unit=replace(work, was_asked_to_commit=False)), "working")
    if answer and gates.accepts(answer):
        run = claim(undelivered.removed(run, [answer.label]))
    return runs.activate(run, "unparked")


def advise(run: Run, text: str) -> Run:
    """A person has said what to do about this unit."""
    work = work_of(unfinished(run))
    return replace(run, unit=replace(work, advice=list(dict.fromkeys([*work.advice, text]))))


def plan_was_told(run: Run) -> Change:
    """A person has written to the plan, which gives every parked unit another try."""
    run = undelivered.added(run, undelivered.MESSAGE)
    return runs.can_go_on(run, "told", "a person has written to it", None) if run.escalation else Change(run)


def needs_a_permission(run: Run, why: Diagnosis, has_runner: bool) -> Change:
    """An answer cannot grant a permission, so no session starts until the runner is restarted."""
    work = run.unit and replace(run.unit, is_due=run.unit.stage == "parked" and not has_runner)
    return runs.escalate(replace(run, unit=work), why)


def runner_left(run: Run, parent: Run, was_killed: bool) -> Run:
    """A person who restarts a stopped plan wants its stalled units tried again."""
    work, has_stopped = work_of(run), bool(parent.escalation and not (was_killed or parent.escalation.lacks))
    is_stalled = work.stage == "parked" and run.escalation and not (run.escalation.hold or work.after)
    return session_over(replace(run, unit=replace(work, is_due=True)) if has_stopped and is_stalled else run)


def land(parent: Run, run: Run, landed: Landed, plan: Checklist, added: list[Unit]) -> Change:
    was = plan_of(parent)
    parent = replace(parent, plan=replace(was, stalls=0, crashes=0, added=was.added + [unit.key for unit in added]))
    work = replace(
        work_of(run), commit=landed.commit * (landed.commit != was.tip), claimed="", passed_before=was.passed
    )
    run = replace(in_worktree(run, ""), unit=work, gates=replace(run.gates, results=landed.results))
    run = replace(run, flags=run.flags + landed.flags)
    now = plan_of(parent := plans.at_tip(parent, landed.commit, plan, landed.results))
    # A red check keeps its highest count, so that a test removed meanwhile is noticed when the check turns green.
    red = [name for name, found in landed.results.items() if found["state"] != "green"]
    passed = now.passed | {name: max(was.passed.get(name) or 0, now.passed[name] or 0) for name in red}
    return Change(replace(parent, plan=replace(now, passed=passed)), runs.finish(run, None))
