from __future__ import annotations

import signal
from typing import Any

import click

from stoprule import hosts
from stoprule.cli import views
from stoprule.cli.common import Duration, Words, here, json_flag, open_store
from stoprule.cli.terms import budget_flags, request_from, start_flags
from stoprule.config import settings
from stoprule.core import phases
from stoprule.core.model import CAUSES, UNFINISHED, Run
from stoprule.errors import BadInput, Refusal
from stoprule.messages.run import resume_command, take_over_command
from stoprule.messages.start import opening, what_follows
from stoprule.messages.trap import answered
from stoprule.runs import checks, control, gates, reruns
from stoprule.runs.find import find
from stoprule.runs.survey import follow, survey
from stoprule.store.db import Store
from stoprule.system import process
from stoprule.system.screen import say, say_json
from stoprule.text import listed, short

LONGEST_WAIT = 6 * 3600

run_flag = click.option("--run", "name", metavar="NAME", help="The run, if it is not this session's or the only one.")
run_argument = click.argument("positional", metavar="[NAME]", required=False)


@click.group("run")
def command() -> None:
    """Start, steer and finish a piece of unattended work."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a check's process group is ended with us


@command.command()
@click.argument("name")
@start_flags
@json_flag
def start(name: str, as_json: bool, **terms: Any) -> None:
    """Start a run that this session owns, or resume the unfinished one of that name."""
    config, store = settings.load(here().root), open_store()
    request = request_from(store, **terms)
    outcome = control.start(store, name, request, config)
    if outcome.what == "started":
        checks.measure(store, outcome.run, phases.due(outcome.run))
    _report_start(store, outcome, request, config.mode, as_json)


@command.command()
@run_argument
@run_flag
@budget_flags
@json_flag
def resume(positional: str | None, name: str | None, as_json: bool, **limits: Any) -> None:
    """Take over an unfinished run, or go on with a paused or escalated one."""
    mode = settings.load(here().root).mode
    store, run = _find(positional or name)
    request = request_from(store, **limits)
    _report_start(store, control.resume(store, run, request), request, mode, as_json)


@command.command()
@click.argument("phase", metavar="NAME", type=Words(60))
@run_flag
@json_flag
def phase(phase: str, name: str | None, as_json: bool) -> None:
    """Move the run to another phase. Going forward is refused unless the checks on the way are green."""
    store, run = _find(name, to_steer=True)
    run = gates.enter_phase(store, run, short(phase))
    _report(store, run, as_json, f"Run {run.name} is in phase {run.phase}.")


@command.command()
@run_argument
@run_flag
@click.option("--all", "everything", is_flag=True, help="Also the checks of later phases.")
@json_flag
def check(positional: str | None, name: str | None, everything: bool, as_json: bool) -> int:
    """Run the checks. Exits 1 unless all are green."""
    store, run = _find(positional or name)
    results = checks.measure(store, run, list(run.checks) if everything else phases.due(run))
    if as_json:
        say_json({"run": run.name, "checks": [{"name": name, **result} for name, result in results.items()]})
    else:
        for name, result in results.items():
            say(f"{result['state'].replace('_', ' ')}: {name}", fg=views.COLOURS[result["state"]])
            if result["state"] != "green" and result["output"]:
                say(result["output"])
        if not results:
            say(f"Run {run.name} has no checks.")
    return int(any(result["state"] != "green" for result in results.values()))


@command.command()
@run_argument
@run_flag
@json_flag
def rerun(positional: str | None, name: str | None, as_json: bool) -> None:
    """Start the pull request's failed CI jobs again. It counts against the budget."""
    store, run = _find(positional or name, to_steer=True)
    started = reruns.rerun(store, run)
    _report(store, store.runs[run.id], as_json, f"Started the failed jobs of workflow run {listed(started)} again.")


@command.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--timeout", type=Duration(bare_seconds=True), default="30m", show_default=True, help="90s, 20m, 2h; at most 6h."
)
@click.argument("argv", metavar="-- CMD...", nargs=-1, required=True)
def wait(timeout: float, argv: tuple[str, ...]) -> None:
    """Run a slow command with a time limit.

    While this runs in a background shell, the session's stops are waits and not stalls.
    """
    if timeout > LONGEST_WAIT:
        raise BadInput("`--timeout` is over the limit of 6h; give a shorter one.")
    words = ["sh", "-c", argv[0]] if len(argv) == 1 else list(argv)
    ended = process.run(words, ".", timeout, echo=lambda chunk: click.echo(chunk, nl=False))
    if ended.code is None:
        raise Refusal(f"The wait timed out after {timeout:g} seconds, and the command was ended.")
    if ended.code:
        raise Refusal(f"The command exited with {ended.code}.")


@command.command()
@run_argument
@run_flag
@json_flag
def done(positional: str | None, name: str | None, as_json: bool) -> None:
    """Finish the run. Refused unless every check is green."""
    store, run = _find(positional or name, to_steer=True)
    run = gates.done(store, run)
    verdict = ": every check is green" if run.verified else f", but {run.reason}"
    _report(store, run, as_json, f"Run {run.name} is done{verdict}.")


@command.command()
@run_argument
@run_flag
@click.option("--reason", type=Words(), help="Shown in `status` and in the notification.")
@json_flag
def pause(positional: str | None, name: str | None, reason: str | None, as_json: bool) -> None:
    """Stop holding the owner, and stop the clock."""
    store, run = _find(positional or name)
    run = control.pause(store, run, reason or "", by_agent=bool(hosts.calling_session()))
    _report(store, run, as_json, f"Run {run.name} is {run.state}. To go on, run `{resume_command(run)}`.")


@command.command()
@run_argument
@run_flag
@json_flag
def cancel(positional: str | None, name: str | None, as_json: bool) -> None:
    """End the run for good, unfinished."""
    store, run = _find(positional or name)
    _report(store, control.cancel(store, run, bool(hosts.calling_session())), as_json, f"Run {run.name} is cancelled.")


@command.command()
@click.option("--cause", type=click.Choice(CAUSES), required=True, help="What stands in the way.")
@click.argument("text", type=Words())
@run_flag
@json_flag
def escalate(cause: str, text: str, name: str | None, as_json: bool) -> None:
    """Hand the run to a person."""
    store, run = _find(name, to_steer=True)
    run = control.escalate(store, run, cause, text)
    _report(store, run, as_json, f"Run {run.name} has gone to a person ({cause}). You may stop.")


def _find(name: str | None, to_steer: bool = False) -> tuple[Store, Run]:
    store, session, checkout = open_store(), hosts.calling_session(), here()
    run = find(store, checkout, session, name)
    if run.state in UNFINISHED and session and run.owner == session:
        seen = survey(store, run, checkout)  # its checks run where its owner now works
        if not to_steer:  # the caller may be a helper, in a worktree that is about to go
            follow(run, seen)
            return store, run
    elif to_steer and run.state in UNFINISHED and session and run.owner:
        raise Refusal(f"Run {run.name} belongs to another session; to take it over, run `{take_over_command(run)}`.")
    elif run.plan:
        seen = survey(store, run)  # its plan is read from its last tree
    else:
        return store, run
    with store:
        follow(run := store.runs[run.id], seen)
    return store, run


def _report_start(store: Store, outcome: control.Outcome, request: control.Request, mode: str, as_json: bool) -> None:
    run = store.runs[outcome.run.id]
    lines = opening(run, outcome.what, outcome.gave_up, request.asks_for_other_checks(run))
    lines += [answered(hold) for hold in store.holds.where("state = 'answered'") if run.id in hold.runs][-5:]
    lines += what_follows(run, mode, by_agent=bool(request.session))
    _report(store, run, as_json, *lines)


def _report(store: Store, run: Run, as_json: bool, *lines: str) -> None:
    if as_json:
        say_json(views.run_json(store, run))
    else:
        say("\n".join(lines))
