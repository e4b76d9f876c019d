"""Every change of a plan's run: where its branch is, and how it relates to the user's branch."""

from __future__ import annotations

from stoprule.core import passing_tests
from stoprule.core.records import CheckResult, Flag, Plan, Run
from stoprule.core.runs import unfinished
from stoprule.record import replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.plan import Checklist


def plan_of(run: Run) -> Plan:
    assert run.plan
    return run.plan


def begin(run: Run, plan: Checklist, branch: str, commit: str, users_branch: str, users_commit: str) -> Run:
    """The run's branch starts at `commit`, which is the user's unless an earlier run left work there."""
    new = Plan(file=plan.file, unit_kind=plan.kind, tag=plan.tag, branch=branch, start=commit)
    new = replace(new, users_branch=users_branch, seen=users_commit * (commit == users_commit), merged=users_commit)
    return at_tip(replace(unfinished(run), plan=new, gates=replace(run.gates, results={})), commit, plan, {})


def read_as(run: Run, plan: Checklist) -> Run:
    """A person has restarted the run with this file, `--unit` and `--tag`."""
    return replace(run, plan=replace(plan_of(run), file=plan.file, unit_kind=plan.kind, tag=plan.tag))


def at_tip(run: Run, commit: str, plan: Checklist, results: dict[str, CheckResult]) -> Run:
    """The run's branch moves to this commit, on which the checks had these results."""
    was, green = plan_of(run), [name for name, found in results.items() if found["state"] == "green"]
    now = replace(was, tip=commit, file=plan.file, size=len(plan.units), ticked=sum(unit.done for unit in plan.units))
    passed = was.passed | {name: passing_tests.to_pass(found) for name, found in results.items()}
    now = replace(now, green=was.green | dict.fromkeys(green, commit), passed=passed)
    return replace(run, plan=now, gates=replace(run.gates, results=run.gates.results | results))


def took_over(run: Run) -> Run:
    return replace(run, taken_over=True)


def was_tried(run: Run, flags: list[Flag]) -> Run:
    return replace(flagged(run, flags), plan=replace(plan_of(run), was_tried=True))


def flagged(run: Run, flags: list[Flag]) -> Run:
    return replace(run, flags=run.flags + [flag for flag in flags if flag not in run.flags])


def incoming(run: Run, users_commit: str) -> str:
    """A person's commit that the run has yet to look at."""
    plan = plan_of(run)
    return plan.edit or (users_commit if users_commit not in (plan.seen, plan.tip) else "")


def new_keys(before: Checklist, after: Checklist) -> dict[str, str]:
    """A unit's key changes when the user rewords a heading above it. Such units are matched by title, in order."""
    gone, new = dict[str, list[str]](), dict[str, list[str]]()
    for by_title, plan, other in ((gone, before, after), (new, after, before)):
        for unit in plan.units:
            if unit.key not in other.by_key:
                by_title.setdefault(unit.title, []).append(unit.key)
    pairs = (zip(keys, new[title], strict=True) for title, keys in gone.items() if len(keys) == len(new.get(title, [])))
    return {old: key for pair in pairs for old, key in pair}


def with_edit(run: Run, commit: str) -> Run:
    return replace(run, plan=replace(plan_of(run), edit=commit))


def looked_at(run: Run, commit: str, left_out: str | None, is_merged: bool = False) -> Run:
    """Record that a person's commit was dealt with. `is_merged` means that both branches have it."""
    plan = replace(plan_of(run), left_out=left_out)
    plan = replace(plan, merged=commit, unmerged=None) if is_merged else plan
    return replace(run, plan=replace(plan, edit="") if commit == plan.edit else replace(plan, seen=commit))


def look_again(run: Run) -> Run:
    """Commits that were left out are retried at each start, since a check may have been red for an outside reason."""
    plan = plan_of(run)
    return replace(run, plan=replace(plan, seen="")) if plan.left_out else run


def merged_up_to(run: Run, commit: str, was_rewritten: bool = False) -> Run:
    return replace(run, plan=replace(plan_of(run), merged=commit, was_rewritten=was_rewritten))


def reached_the_user(run: Run, commit: str, why_not: str | None) -> Run:
    plan = plan_of(run)
    plan = replace(plan, unmerged=why_not) if why_not else replace(plan, unmerged=None, merged=commit, seen=commit)
    return replace(run, plan=plan)
