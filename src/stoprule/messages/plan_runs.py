"""What a person is told about a plan's run as a whole."""

from __future__ import annotations

import shlex
import traceback

from stoprule.core import gates, units
from stoprule.core.records import Budget, Cause, CheckResult, Plan, Run, UnitWork
from stoprule.core.schedule import MOST_IN_A_ROW, PlanState, Step, diagnosis_of
from stoprule.core.stop import Diagnosis
from stoprule.detect.redact import safe
from stoprule.errors import Refusal
from stoprule.messages.run import budget_spent
from stoprule.messages.units import label
from stoprule.plan import Checklist
from stoprule.record import replace
from stoprule.text import ending, listed, quoted, short

CANNOT_FAIL = (
    "The checks stay green with the source files emptied, so they do not test a unit's worktree. "
    "If the project runs only in this folder, use --in-place."
)
REWRITTEN = "you have dropped or changed commits that the run's branch still has"


def branches(plan: Plan, merges: bool) -> str:
    users = plan.users_branch or "your detached HEAD"
    after = f"{users} is fast-forwarded to it" if merges else f"{users} stays as it is"
    return f"Units land on {plan.branch}, and {after}."


def unseen(files: list[str]) -> list[str]:
    return [f"Units will not see your uncommitted {listed([*map(safe, files)])}."] if files else []


def needs_a_clean_checkout(files: list[str]) -> str:
    return f"`--in-place` needs a clean checkout; commit or stash {listed([*map(safe, files)], 5)}"


def update_submodules(paths: list[str]) -> str:
    command = shlex.join(["git", "submodule", "update", "--init", "--", *map(safe, paths)])
    return f"What has landed moves a submodule, and git leaves your copy of it as it was; run `{command}`."


def too_many_units(left: int, starts: float) -> list[str]:
    said = f"The plan has {left} open units, and the budget has {starts:.0f} starts; raise it with --max-starts."
    return [said] if left > starts else []


def copied_from_the_checkout(run: Run, files: list[str]) -> str:
    return (
        f"An earlier release left the work of {label(run)} in the checkout: {listed([*map(safe, files)])}. "
        "It goes on from a copy, so you can discard those."
    )


def left_out(commit: str, why: str) -> str:
    return f"Your commits up to {commit[:7]} are left out of the run's branch: {why}."


def red_already(name: str, found: CheckResult) -> str:
    end = f" It ends {quoted(ending(found['output'], 160))}" if found["output"] else ""
    return f"The check {name} is red already, so it stops no unit until it has been green.{end}"


def red_in_a_worktree(name: str, found: CheckResult, uncommitted: list[str]) -> Diagnosis:
    commit = f"commit what it needs of {listed([*map(safe, uncommitted)], 5)}, " if uncommitted else ""
    reason = (
        f"the check {name} is green in the checkout and red in a worktree, "
        f"where it ends {quoted(ending(found['output']))}; "
        f"{commit}give the project a `setup` command, or use --in-place"
    )
    return Diagnosis(cause="environment", rule="worktree_failed", reason=reason)


def job_failed(error: Exception, fault: Diagnosis) -> str:
    is_a_bug = not isinstance(error, Refusal) and (fault.cause, fault.rule) == ("platform", "runner_failed")
    return "".join(traceback.format_exception(error)) if is_a_bug else f"Stopping: {fault.reason}"


def mending(run: Run) -> UnitWork:
    red = [name for name in gates.local(run.gates) if run.gates.results[name]["state"] != "green"]
    title = f"Make {listed(red)} green" if red else "Act on what a person has said"
    return UnitWork(key=units.AFTER_THE_LAST, title=title)


def why_stopped(step: Step, state: PlanState, shared: Budget) -> Diagnosis:
    if step.rule == "budget_spent" and state.spent:
        return Diagnosis(cause="decision", rule=step.rule, reason=budget_spent(shared, state.spent))
    if step.unit and (its := diagnosis_of(step.unit.run)):
        if step.rule == "units_stalled" or step.rule == "units_crashed":
            what = "units in a row have stalled" if step.rule == "units_stalled" else "sessions in a row have crashed"
            return replace(its, rule=step.rule, reason=f"{MOST_IN_A_ROW} {what}, the last with: {its.reason}")
        return replace(its, reason=f"{label(step.unit.run)}: {its.reason}")
    parked = [unit.run for unit in state.units]
    cause: Cause = next((run.escalation.cause for run in parked if run.escalation), "decision")
    return Diagnosis(cause=cause, rule="parked", reason="only parked work is left: " + listed([*map(label, parked)], 5))


def listing(plan: Checklist) -> list[str]:
    """The units in the order in which they start, each under its headings."""
    lines, above = [], list[str]()
    for unit in (plan.units[number - 1] for number in plan.order):
        if unit.headings != above:
            above = unit.headings
            lines.append(" > ".join(short(heading, 60) for heading in above))
        after = f"  (after {listed([*map(str, unit.after)], 5)})" if unit.after and not unit.done else ""
        lines.append(f"{unit.number:>5}  {'done' if unit.done else 'open'}  {short(unit.title, 100)}{after}")
    left = sum(not unit.done for unit in plan.units)
    return [*map(safe, lines), "", f"Units: {left} open, {len(plan.units) - left} done. Each open one gets a session."]
