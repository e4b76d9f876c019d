"""What the `run` commands say when a run starts and when a gate refuses."""

from __future__ import annotations

import shlex

from stoprule.core import gates
from stoprule.core.records import LIVE, CheckResult, Plan, Question, Run
from stoprule.core.runs import is_under_way
from stoprule.detect.redact import safe
from stoprule.messages.run import answer_command, resume_command, take_over_command
from stoprule.text import ending, listed, quoted

_MAY_ASK = "If it cannot pass honestly, ask: `stoprule blocked raise product_decision TEXT`."
_WAIT = "To wait for CI, run `stoprule run wait -- gh pr checks --required --watch` in the background."
OUTSIDE_GIT = "This folder is not in git, so only a change of phase counts as progress."
ACCEPTED = "a person has accepted this"
CHECKS_FIXED = "Its checks were fixed at its start, so `--check` changed nothing."


def opening(run: Run, what: str, gave_up: Run | None, asked_for_other_checks: bool) -> list[str]:
    """`what` is started, resumed or unchanged. `gave_up` is the run that its new owner had before."""
    what = "is already active" if what == "unchanged" else what
    lines = [f"Run {run.name} {what}, in phase {run.gates.phase}." + (f" Goal: {run.goal}" if run.goal else "")]
    lines += [f"Check {name}: {result['state'].replace('_', ' ')}." for name, result in run.gates.results.items()]
    if not run.gates.checks:
        lines.append("It has no checks, so `run done` will record it as unverified.")
    if run.gates.phases:
        lines.append(f"Its phases are {', '.join(run.gates.phases)}. Move on with `stoprule run phase NAME`.")
    if asked_for_other_checks:
        lines.append(CHECKS_FIXED)
    if gave_up:
        lines.append(f"A session owns one run at a time, so run {gave_up.name} now has no owner.")
    if not run.place.in_git:
        lines.append(OUTSIDE_GIT)
    return lines


def delivered(heard: bool, runs: list[Run], next_commands: list[str]) -> list[str]:
    """Whether a person's message has reached anyone, and if not, what to type."""
    if heard:
        return ["A live session has received it, and goes on."]
    lines = []
    for run, command in zip(runs, next_commands, strict=True):
        if run.state in LIVE and (run.owner or run.runner):
            lines.append(f'Run {run.name} gets it at its next event. If its session is idle, type "continue" there.')
        elif run.state == "ready" and run.owner:
            lines.append(f'No live session received it. To go on, type "continue" in its session, or run `{command}`.')
        else:
            lines.append(
                f"No live session received it, and run {run.name} is {run.shown_state}. To go on, run `{command}`."
            )
    return lines or [
        'No live session received it. The agent gets it at its next event, such as "continue" typed there.'
    ]


def what_follows(run: Run, mode: str, by_agent: bool, heard: bool = False) -> list[str]:
    if mode != "enforce":
        return [f'The mode is "{mode}", so nobody is held.']
    if heard:
        return ["Its session has been woken."]
    if run.owner and not by_agent:
        return [f'No waiter can wake its session, {run.owner}: go there and type "continue".']
    if run.owner:
        return [
            "With the hooks installed, its owner's stops are held while it makes progress.",
            "Finish with `stoprule run done`.",
        ]
    if run.restart is not None:
        return [f"Nobody is working on it. To start its runner again, run `{resume_command(run)}`."]
    return [f"It has no owner, so nobody is held. Have an agent run `{take_over_command(run)}`."]


def children_go_on(verb: str, children: list[Run]) -> list[str]:
    return [
        f"Its child run {child.name} goes on; to {verb} that too, run "
        f"`stoprule run {verb} {shlex.quote(f'{child.project}:{child.name}')}`."
        for child in children
        if is_under_way(child)
    ]


def result(name: str, found: CheckResult) -> str:
    return f"Check {name} is {found['state'].replace('_', ' ')}" + (f":\n{found['output']}" if found["output"] else ".")


def refused(run: Run, gate: str, failed: dict[str, CheckResult]) -> str:
    states, number = {result["state"] for result in failed.values()}, len(run.gates.rounds.get(gate, ()))
    what = f"Run {run.name} is not done" if gate == gates.DONE else f"Run {run.name} cannot get past phase {gate}"
    if "red" in states:
        count = (
            f" This is fix round {number} of {gates.MOST_ROUNDS}; `stoprule run check` is not one." if number else ""
        )
        return f"{what}; fix that{', commit,' * run.progress.commits} and run this again.{count} {_MAY_ASK}"
    if "not_measured" in states:
        return f"{what} until that can be measured; see to it, and run this again."
    return f"{what} while that is pending. {_WAIT}"


def waits_for_a_person(run: Run) -> str:
    if run.escalation and run.escalation.hold:
        return f"Run {run.name} is not done until H{run.escalation.hold} is answered and acted on. You may stop."
    return f"Run {run.name} is not done: a person has written to it, and its next session is told what. You may stop."


def out_of_rounds(rule: str, gate: str, red: dict[str, str]) -> str:
    how = (
        "failed in the same way twice in a row"
        if rule == "same_failure"
        else f"was refused in {gates.MOST_ROUNDS} rounds"
    )
    end = ending(" ".join(red.values()))
    return f"the gate `{gate}` {how}; red: {listed(list(red))}" + (f"; it ends {quoted(end)}" if end else "")


def unticked(run: Run, plan: Plan, left: list[str]) -> str:
    why = (
        f"has open units ({listed([quoted(safe(title), 60) for title in left], 3)})"
        if left
        else f"no longer has its {plan.size} units"
    )
    return f"Run {run.name} is not done: the committed {plan.file} {why}; do, tick and commit them."


def claimed(uncommitted: list[str]) -> str:
    left = f" Only commits land, so first commit or remove these: {listed(uncommitted)}." if uncommitted else ""
    return f"Your unit is claimed. The runner checks and lands it when you stop.{left}"


def raised(question: Question, run: Run | None) -> str:
    """`run` is the asker's. An agent under a runner is not shown the command that answers, which it may not run."""
    if not (run and run.runner):
        return f"{question.label} is waiting for a person, who answers with `{answer_command(question.id)}`."
    then = "Commit what is worth keeping, and stop" if run.unit else "Go on with other work, or stop"
    return f"{question.label} is waiting for a person. {then}; you go on with the answer."


def unit_gives_up() -> str:
    return "Your unit will be parked. Leave its files as they are, and stop."


def asked_about_recipe(question: Question) -> str:
    return (
        f"The run is not done. A person decides what counts as done, so {question.label} asks: {question.question} "
        "Put the check back and mend the code, or stop and wait for the answer."
    )
