"""What is said to whoever starts or resumes a run."""

from __future__ import annotations

from stoprule.core.model import Run
from stoprule.messages.run import resume_command, take_over_command

OUTSIDE_GIT = "This folder is not in git, so only a change of phase counts as progress."
CHECKS_FIXED = "Its checks were fixed at its start, so `--check` changed nothing."


def opening(run: Run, what: str, gave_up: Run | None, asked_for_other_checks: bool) -> list[str]:
    """`what` is started, resumed or unchanged. `gave_up` is the run that its new owner had before."""
    what = "is already active" if what == "unchanged" else what
    lines = [f"Run {run.name} {what}, in phase {run.phase}." + (f" Goal: {run.goal}" if run.goal else "")]
    lines += [f"Check {name}: {result['state'].replace('_', ' ')}." for name, result in run.results.items()]
    if not run.checks:
        lines.append("It has no checks, so `run done` will record it as unverified.")
    if run.phases:
        lines.append(f"Its phases are {', '.join(run.phases)}. Move on with `stoprule run phase NAME`.")
    if asked_for_other_checks:
        lines.append(CHECKS_FIXED)
    if gave_up:
        lines.append(f"A session owns one run at a time, so run {gave_up.name} now has no owner.")
    if not run.in_git:
        lines.append(OUTSIDE_GIT)
    return lines


def what_follows(run: Run, mode: str, by_agent: bool) -> list[str]:
    if mode != "enforce":
        return [f'The mode is "{mode}", so nobody is held.']
    if run.owner and not by_agent:
        return [f'stoprule cannot wake its session, {run.owner}: go there and type "continue".']
    if run.owner:
        return [
            "With the hooks installed, its owner's stops are held while it makes progress.",
            "Finish with `stoprule run done`.",
        ]
    if run.restart is not None:
        return [f"Nobody is working on it. To start its runner again, run `{resume_command(run)}`."]
    return [f"It has no owner, so nobody is held. Have an agent run `{take_over_command(run)}`."]
