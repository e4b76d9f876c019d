from __future__ import annotations

import contextlib
from typing import Any

import click

from stoprule import hosts
from stoprule.cli.common import (
    Duration,
    Words,
    author,
    budget_flags,
    here,
    json_flag,
    open_store,
    request_from,
    require_allowed,
    say_delivery,
    start_flags,
)
from stoprule.cli.elsewhere import own_id, sent_elsewhere
from stoprule.cli.status_text import COLOURS
from stoprule.config import settings
from stoprule.core.gates import due
from stoprule.core.records import CAUSES, Cause, Run
from stoprule.errors import BadInput, Refusal
from stoprule.messages.blockers import answered
from stoprule.messages.commands import children_go_on, claimed, opening, unit_gives_up, what_follows
from stoprule.messages.notes import NOBODY
from stoprule.messages.run import resume_command
from stoprule.service import answers, checks, gates, github, outbox, runs, wake
from stoprule.service.status import run_json
from stoprule.store.db import Store
from stoprule.system import git, paths, process, wake_up
from stoprule.system.screen import say, say_json
from stoprule.text import listed, short

LONGEST_WAIT = 6 * 3600

run_flag = click.option("--run", "name", metavar="NAME", help="The run, if it is not this session's or the only one.")
run_argument = click.argument("positional", metavar="[NAME]", required=False)


@click.group("run")
def group() -> None:
    """Start, steer and finish a piece of unattended work."""


@group.command()
@click.argument("name")
@start_flags
@json_flag
def start(name: str, as_json: bool, **terms: Any) -> None:
    """Start a run that this session owns, or resume the unfinished one of that name."""
    config, store = settings.load(here().config_folder), open_store()
    request = request_from(store, **terms)
    for command in [*request.checks.values(), *config.checks.values(), *filter(None, [config.setup])]:
        require_allowed(command)
    _report_start(store, runs.start_and_check(store, name, request, config), request, config.mode, as_json)


@group.command()
@run_argument
@run_flag
@budget_flags
@json_flag
def resume(positional: str | None, name: str | None, as_json: bool, **limits: Any) -> None:
    """Take over an unfinished run, or go on with a paused or escalated one."""
    mode = settings.load(here().config_folder).mode
    store, run = _find(positional or name)
    request = request_from(store, **limits)
    _report_start(store, runs.resume(store, run, request), request, mode, as_json)


@group.command()
@click.argument("phase", metavar="NAME", type=Words(60))
@run_flag
@json_flag
def phase(phase: str, name: str | None, as_json: bool) -> None:
    """Move the run to another phase. Going forward is refused unless the checks on the way are green."""
    store, run = _find(name, to_steer=True)
    run = gates.enter_phase(store, run, short(phase))
    _report(store, run, as_json, f"Run {run.name} is in phase {run.gates.phase}.")


@group.command()
@run_argument
@run_flag
@click.option("--all", "everything", is_flag=True, help="Also the checks of later phases.")
@json_flag
def check(positional: str | None, name: str | None, everything: bool, as_json: bool) -> int:
    """Run the checks. Exits 1 unless all are green."""
    store, run = _find(positional or name)
    results = checks.measure(store, run, list(run.gates.checks) if everything else due(run.gates))
    if as_json:
        say_json({"run": run.name, "checks": [{"name": name, **result} for name, result in results.items()]})
    else:
        for name, result in results.items():
            say(f"{result['state'].replace('_', ' ')}: {name}", fg=COLOURS[result["state"]])
            if result["state"] != "green" and result["output"]:
                say(result["output"])
        if not results:
            say(f"Run {run.name} has no checks.")
    return int(any(result["state"] != "green" for result in results.values()))


@group.command()
@run_argument
@run_flag
@json_flag
def rerun(positional: str | None, name: str | None, as_json: bool) -> None:
    """Start the pull request's failed CI jobs again. It counts against the budget."""
    store, run = _find(positional or name, to_steer=True)
    started = gates.rerun(store, run)
    _report(store, store.runs[run.id], as_json, f"Started the failed jobs of workflow run {listed(started)} again.")


@group.command(context_settings={"allow_interspersed_args": False})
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
    require_allowed(argv[0] if len(argv) == 1 else list(argv))
    session = hosts.calling_session()
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # a sandboxed shell may not write to the state folder, and can still wait
            if session:
                presence = wake_up.present(wake_up.of_wait(session))
                stack.callback(lambda: wake.run_wait_ended(open_store(), session))
                stack.enter_context(presence)
        _wait(timeout, argv)


def _wait(timeout: float, argv: tuple[str, ...]) -> None:
    if github.is_watch(argv):
        return github.watch(here().root, argv, timeout, say)
    words = ["sh", "-c", argv[0]] if len(argv) == 1 else list(argv)
    ended = process.run(words, ".", timeout, echo=lambda chunk: click.echo(chunk, nl=False))
    if ended.code is None:
        raise Refusal(f"The wait timed out after {timeout:g} seconds, and the command was ended.")
    if ended.code:
        raise Refusal(f"The command exited with {ended.code}.")


@group.command()
@run_argument
@run_flag
@click.option("--changed-tests", metavar="WHY", type=Words(), help="Why the work had to change or remove tests.")
@json_flag
def done(positional: str | None, name: str | None, changed_tests: str | None, as_json: bool) -> None:
    """Finish the run, or claim a plan's unit. Refused unless every check is green, also as it was."""
    store, run = _find(positional or name, to_steer=True)
    left = store.runs.open_units(run)
    run = gates.done(store, run, not hosts.calling_session(), changed_tests or "")
    if run.unit:
        return _report(store, run, as_json, claimed(git.uncommitted(run.place.checkout)))
    verdict = ": every check is green" if run.gates.verified else f", but {run.reason}"
    _report(store, run, as_json, f"Run {run.name} is done{verdict}.", *runs.keep_work(run, left))


@group.command()
@run_argument
@run_flag
@click.option("--reason", type=Words(), help="Shown in `status` and in the notification.")
@json_flag
def pause(positional: str | None, name: str | None, reason: str | None, as_json: bool) -> None:
    """Stop holding the owner's stops, and stop the clock."""
    store, run = _find(positional or name)
    run = runs.pause(store, run, reason, hosts.calling_session())
    paused = f"Run {run.name} is {run.shown_state}. To go on, run `{resume_command(run)}`."
    _report(store, run, as_json, paused, *children_go_on("pause", store.runs.unfinished_children(run)))


@group.command()
@run_argument
@run_flag
@json_flag
def cancel(positional: str | None, name: str | None, as_json: bool) -> None:
    """End the run for good, unfinished."""
    store, run = _find(positional or name)
    children = store.runs.unfinished_children(run)
    run, kept = runs.cancel(store, run, hosts.calling_session())
    _report(store, run, as_json, f"Run {run.name} is cancelled.", *kept, *children_go_on("cancel", children))


@group.command()
@click.option("--cause", type=click.Choice(CAUSES), required=True, help="What stands in the way.")
@click.argument("text", type=Words())
@run_flag
@json_flag
def escalate(cause: Cause, text: str, name: str | None, as_json: bool) -> None:
    """Hand the run to a person."""
    store, run = _find(name, to_steer=True)
    run = runs.escalate(store, run, cause, text)
    gone = f"Run {run.name} has gone to a person ({cause}). You may stop."
    _report(store, run, as_json, unit_gives_up() if run.unit else gone)


@group.command()
@click.argument("reason", type=Words())
@run_flag
@json_flag
def park(reason: str, name: str | None, as_json: bool) -> None:
    """Set the plan's current unit aside, under `headless`, because it cannot be done yet."""
    store, run = _find(name, to_steer=True)
    run = runs.park(store, run, reason)
    _report(store, run, as_json, unit_gives_up())


@group.command()
@click.argument("name")
@click.argument("text", type=Words(redacted=False))
@json_flag
def tell(name: str, text: str, as_json: bool) -> None:
    """Send a run a message. An escalated run goes on with it, and a working one gets it at its next event."""
    store = open_store()
    if ":" not in name and sent_elsewhere(store, name, "tell", text, as_json):
        return
    delivery = answers.tell(store, run := runs.named(store, here(), own_id(store, name)), text, author())
    if as_json:
        return say_json({**run_json(store, store.runs[run.id]), "heard": delivery.heard})
    say_delivery(store, f"The message is with run {run.name}.", text, delivery)


def _find(name: str | None, to_steer: bool = False) -> tuple[Store, Run]:
    store = open_store()
    return store, runs.find(store, here(), hosts.calling_session(), name, to_steer)


def _report_start(store: Store, outcome: runs.Opening, request: runs.RunRequest, mode: str, as_json: bool) -> None:
    run = outcome.run
    lines = opening(run, outcome.what, outcome.gave_up, request.asks_for_other_checks(run))
    lines += [answered(question) for question in store.questions.of_run(run) if question.state == "answered"][-5:]
    heard = not request.session and wake_up.of_session(run.owner) in store.heard
    lines += what_follows(run, mode, by_agent=bool(request.session), heard=heard)
    if not outbox.has_targets():
        lines.append(NOBODY.format(paths.user_config()))
    _report(store, run, as_json, *lines)


def _report(store: Store, run: Run, as_json: bool, *lines: str) -> None:
    if as_json:
        say_json(run_json(store, store.runs.shown(run)))
    else:
        say("\n".join(lines))
