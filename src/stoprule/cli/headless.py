from __future__ import annotations

import shlex
import shutil
import signal
from collections.abc import Iterator
from typing import Any

import click

from stoprule import hosts
from stoprule.cli import plan_options
from stoprule.cli.common import Duration, Words, author, here, json_flag, open_store, request_from, start_flags
from stoprule.cli.progress import watching
from stoprule.cli.standing import say_details, say_hold, say_run
from stoprule.config import settings
from stoprule.core.records import Run, UnitKind
from stoprule.detect.redact import redact
from stoprule.errors import BadInput
from stoprule.headless.parking import take_over
from stoprule.headless.runner import Runner
from stoprule.headless.supervisor import supervise
from stoprule.headless.terms import settle_terms
from stoprule.messages.commands import CHECKS_FIXED
from stoprule.messages.notes import NOBODY
from stoprule.notify import sender
from stoprule.record import replace
from stoprule.service.status import hold_json, morning_summary, run_json
from stoprule.service.survey import last_commit
from stoprule.store.db import Store
from stoprule.system import git, paths
from stoprule.system.screen import say, say_json
from stoprule.team import link
from stoprule.text import listed

_SETTINGS = ("keep_going", "wait_for_answers", "idle_timeout", "max_unit_sessions")  # each is a flag too
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Time(click.ParamType[str, str]):
    """A duration as it was typed, which is how the config holds one."""

    name = "time"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        Duration().convert(value, param, ctx)
        return value


class HostArgs(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Only what follows `--` is the host's, so that a stray word is refused and not passed on."""
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["host_args"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- HOST ARGS]"]


@click.command("headless", cls=HostArgs)
@click.argument("name")
@click.option("--plan", "file", metavar="FILE", help="A Markdown checklist. Each unticked item gets its own session.")
@click.option("--unit", type=click.Choice(["item", "heading"]), help="heading: one session takes all boxes under one.")
@click.option("--dry-run", is_flag=True, help="List the plan's units and warnings. Start and store nothing.")
@click.option("--keep-going/--no-keep-going", default=None, help="Park a unit that stops, and go on with the next.")
@click.option("--wait-for-answers", type=Time(), help="Wait this long when only questions are left.")
@click.option("--idle-timeout", type=Time(), help="End a host that is silent this long. [default: 20m]")
@click.option("--max-unit-sessions", type=click.IntRange(1), metavar="N", help="A unit stalls after N. [default: 10]")
@click.option(
    "--answer",
    "answers",
    type=(str, Words(redacted=False)),
    metavar="UNIT TEXT",
    multiple=True,
    help="Answer the parked unit with this number or title. Repeatable.",
)
@start_flags
@click.option("--host", type=click.Choice(hosts.NAMES), default="claude", show_default=True, help="The agent CLI.")
@json_flag
def headless(
    name: str,
    file: str | None,
    unit: UnitKind | None,
    dry_run: bool,
    answers: tuple[tuple[str, str], ...],
    host: str,
    as_json: bool,
    **terms: Any,
) -> int:
    """Start agent sessions until the run is done or needs a person.

    An unfinished run of that name goes on from where it was. Arguments after `--` go to the host: stoprule grants no
    permissions by itself. Exits 0 when the run is done, and 1 while anything needs a person.
    """
    checkout, args = here(), click.get_current_context().meta["host_args"]
    if dry_run:
        return plan_options.dry_run(name, file, unit, checkout, as_json)
    earlier = (store := open_store()).runs.unfinished_named(checkout.project, name)
    package = earlier.gates.folder if earlier else checkout.package  # wherever it is started again
    config = settings.load(replace(checkout, package=package).config_folder)
    given = {key: terms[key] for key in _SETTINGS if terms[key] is not None}
    config, request = replace(config, **given), request_from(store, **terms)
    again = [*_as_flags(given), *(["--host", host] * (host != "claude")), *(["--", *args] * bool(args))]
    request.restart = redact(shlex.join(again))
    plan = plan_options.accepted(file, unit, checkout, config, earlier)
    if not (earlier or plan or request.goal or request.checks):
        raise BadInput(f"Run {name} would have nothing to do; give it `--goal TEXT` or `--plan FILE`.")
    if plan and (request.no_commit or not (earlier.progress.commits if earlier else config.commit)):
        raise BadInput(
            "A plan's ticks count only once committed, so it cannot go with `--no-commit` or `commit = false`."
        )
    if not plan and (answers or given.get("keep_going") or given.get("max_unit_sessions")):
        raise BadInput("`--keep-going`, `--max-unit-sessions` and `--answer` are about a plan; give `--plan FILE`.")
    _interrupt_once()
    with (
        watching(as_json) as view,
        link.of_runner(store, lambda text: view.tell(text, warning=True)) as sync_with_team,
        supervise(store, view, name, request, config) as supervisor,
    ):
        view.tell(f"Run {name} {'resumed' if earlier else 'started'} with {hosts.setup(host).title}.")
        if not config.notifies:
            view.tell(NOBODY.format(paths.user_config()), warning=True)
        run = settle_terms(supervisor, earlier, plan, config)
        if request.asks_for_other_checks(run):
            view.tell(CHECKS_FIXED, warning=True)
        take_over(supervisor, answers, author())
        sync_with_team()
        Runner(supervisor, config, host, args).drive()
    code = _summarize(store, supervisor.look(), as_json)
    sender.flush(store)
    return code


def _as_flags(given: dict[str, Any]) -> Iterator[str]:
    for key, value in given.items():
        yield f"--{'no-' * (value is False)}{key.replace('_', '-')}"
        if not isinstance(value, bool):
            yield str(value)


def _interrupt_once() -> None:
    """The first signal interrupts. Later ones must not cut short the ending of the host."""
    heard = []

    def interrupt(number: int, _: object) -> None:
        heard.append(number)
        if len(heard) == 1:
            raise KeyboardInterrupt

    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)


def _summarize(store: Store, run: Run, as_json: bool) -> int:
    standing, files, holds = run_json(store, run), git.uncommitted(run.place.checkout), store.holds.open_for(run)
    if as_json:
        more = {"last_commit": last_commit(run) or None, "uncommitted": files, "holds": [*map(hold_json, holds)]}
        say_json({**standing, **more, "only_ticked": [*map(redact, run.units.only_ticked)]})
    else:
        taken = f"Session {run.owner} has taken the run over."
        headings = {"done": "Needs you" if holds else "Done", "active": taken, "waiting": taken, "cancelled": "Ended"}
        say("\n" + headings.get(run.state, "Needs you"), bold=True)
        if run.plan and git.exists(run.place.checkout):
            say("\n".join(morning_summary(store, run, shutil.get_terminal_size().columns)))
        else:
            say_run(standing)
            say_details(
                commit=not standing["commit"] and last_commit(run), edits=files and f"uncommitted: {listed(files)}"
            )
            for hold in holds:
                say_hold(hold_json(hold))
    return int(run.state != "done" or bool(holds))
