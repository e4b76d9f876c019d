"""What is said about a run."""

from __future__ import annotations

from stoprule.core.model import Run
from stoprule.text import amount, listed, quoted, short

NO_PROGRESS = {
    "checkout_lost": "its checkout {run.checkout} no longer exists",
    "other_branch": "the checkout is on {visiting}, and only commits on {run.branch} or a new branch count",
    "empty_commit": "the last commit changed nothing, or only restored an earlier tree",
    "phase_swing": "the phase only swung back to one that it has been in with this tree",
    "no_commit": "nothing new was committed",
    "no_phase": "the phase has not changed, and outside git only phases count",
}
_ASK_A_PERSON = "If only a person can unblock it, run `stoprule blocked raise CATEGORY TEXT`."
WAYS_OUT = "When the goal is met, run `stoprule run done`. " + _ASK_A_PERSON
UNIT = "Finish your item, {unit}, tick it in {plan}, and commit both. Then you may stop. " + _ASK_A_PERSON
RUN_WAIT = "A background shell is not a wait. To wait for one, run `stoprule run wait -- COMMAND` in the background."
HELD_ONCE = "This stop is held once, because a helper's report has no answer yet."
WAIT_FOR_HELPER = "A helper is still at work, and this host would exit and lose it. Wait for its report, then go on."


def standing(run: Run) -> str:
    goal = f"goal: {quoted(run.goal, 400)}; " if run.goal else ""
    return f"Run {run.name} is not finished ({goal}phase: {run.phase}; stops without progress: {run.stalls} of 2)."


def no_progress(run: Run, why: str, visiting: str | None = None) -> str:
    return NO_PROGRESS[why].format(run=run, visiting=visiting)


def keep_going(run: Run, red: list[str], stall: str | None, has_shell: bool) -> list[str]:
    lines = [standing(run)]
    if red:
        lines.append(f"Red when last run: {listed(red)}. `stoprule run check` runs the checks again.")
    if later := list(run.phases)[list(run.phases).index(run.phase) + 1 :] if run.phases else []:
        lines.append(f"When this phase is finished, run `stoprule run phase {later[0]}`.")
    if stall:
        commit = " Uncommitted edits do not count: commit them." if run.in_git else ""
        lines.append(f"No progress since the last stop: {stall}.{commit} The next stop without progress escalates.")
    if has_shell:
        lines.append(RUN_WAIT)
    if run.unit:
        return [*lines, _ways_out(run)]
    step = "commit it" if run.in_git else "mark it with `stoprule run phase NAME`"
    return [*lines, f"Do the next step and {step}. {WAYS_OUT}"]


def after_compaction(run: Run) -> str:
    return f"{standing(run)} This session owns it, and it is {run.state}. {_ways_out(run)}"


def _ways_out(run: Run) -> str:
    return UNIT.format(unit=quoted(run.unit), plan=run.plan) if run.unit else WAYS_OUT


def resume_command(run: Run, flags: str = "") -> str:
    """How a person goes on with a run: in the way in which it last ran."""
    if run.restart is None:
        return take_over_command(run) + flags
    return f"stoprule headless {run.name}{flags} {run.restart}".rstrip()


def take_over_command(run: Run) -> str:
    return f"stoprule run resume {run.name}"


def how_to_resume(runs: list[Run]) -> str:
    others = f" (so are {listed([run.name for run in runs[:-1]])})" if runs[1:] else ""
    return (
        f"Run {runs[-1].name} in this checkout is unfinished and has no owner{others}. "
        f"If this session is meant to carry it on, run `{take_over_command(runs[-1])}`."
    )


def budget_spent(holder: Run, unit: str) -> str:
    return f"budget spent: {amount(holder.limits[unit])} {unit}"


def raise_budget_command(run: Run, holder: Run, unit: str) -> str:
    return resume_command(run, f" --max-{unit} {amount(max(holder.limits[unit] * 2, holder.used.get(unit, 0) + 1))}")


def stall_reason(stall: str, evidence: str, uncommitted: list[str]) -> str:
    files = f"; uncommitted, and left alone: {listed(uncommitted)}" if uncommitted else ""
    return f"no progress: {stall}" + (f"; {evidence}" if evidence else "") + files


def red_checks(names: list[str], stale_minutes: float | None) -> str:
    age = "" if stale_minutes is None else f" (as last recorded, {stale_minutes:.0f} min ago)"
    return f"red: {listed(names)}{age}" if names else f"no check is red{age}"


def escalated(run: Run, command: str) -> str:
    return f"Run {run.name} needs a person ({run.cause}): {short(run.reason or '', 900)}. Next: `{command}`"


def paused_by_person(run: Run) -> str:
    return f'Run {run.name} is paused, so stops are not held. Typing "resume" goes on with it.'


def resumed_by_person(run: Run) -> str:
    return f"{standing(run)} It is active again."


def still_escalated(run: Run) -> str:
    return f"Run {run.name} has escalated, so stops are not held. To go on with it, run `{resume_command(run)}`."


def not_a_helpers_command(verb: str) -> str:
    return f"`stoprule {verb}` is not a helper's to run, and nothing was changed. Tell the coordinator in your report."
