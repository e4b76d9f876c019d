from __future__ import annotations

import shlex
import signal
from typing import Any

import click

from stoprule import hosts
from stoprule.cli import plan_options, status
from stoprule.cli.common import here, json_flag, open_store, request_from, start_flags
from stoprule.cli.progress import watching
from stoprule.config import settings
from stoprule.core.records import Run, UnitKind
from stoprule.core.runs import with_plan
from stoprule.detect.redact import redact
from stoprule.errors import BadInput
from stoprule.headless.runner import Runner
from stoprule.headless.supervisor import supervise
from stoprule.messages.commands import CHECKS_FIXED
from stoprule.messages.plans import warnings
from stoprule.notify import sender
from stoprule.service.status import hold_json, run_json
from stoprule.service.survey import last_commit
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.system.screen import say, say_json
from stoprule.text import listed

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
@start_flags
@click.option("--host", type=click.Choice(hosts.NAMES), default="claude", show_default=True, help="The agent CLI.")
@json_flag
def headless(
    name: str, file: str | None, unit: UnitKind | None, dry_run: bool, host: str, as_json: bool, **terms: Any
) -> int:
    """Start agent sessions until the run is done or needs a person.

    An unfinished run of that name goes on from where it was. Arguments after `--` go to the host: stoprule grants no
    permissions by itself. Exits 0 when the run is done, and 1 when it needs a person.
    """
    checkout, args = here(), click.get_current_context().meta["host_args"]
    if dry_run:
        return plan_options.dry_run(name, file, unit, checkout, as_json)
    config, store = settings.load(checkout.config_folder), open_store()
    request = request_from(store, **terms)
    request.restart = redact(shlex.join([*(["--host", host] * (host != "claude")), *(["--", *args] * bool(args))]))
    earlier = store.runs.unfinished_named(checkout.project, name)
    plan = plan_options.accepted(file, unit, checkout, config, earlier)
    if not (earlier or plan or request.goal or request.checks):
        raise BadInput(f"Run {name} would have nothing to do; give it `--goal TEXT` or `--plan FILE`.")
    if plan and (request.no_commit or not (earlier.progress.commits if earlier else config.commit)):
        raise BadInput(
            "A plan's ticks count only once committed, so it cannot go with `--no-commit` or `commit = false`."
        )
    _interrupt_once()
    with watching(as_json) as view, supervise(store, view, name, request, config) as supervisor:
        run = supervisor.change(lambda run: with_plan(run, plan))
        view.tell(f"Run {name} {'resumed' if earlier else 'started'} with {hosts.setup(host).title}.")
        if request.asks_for_other_checks(run):
            view.tell(CHECKS_FIXED, warning=True)
        for warning in warnings(plan) if plan else []:
            view.tell(warning, warning=True)
        Runner(supervisor, config, host, args).drive()
    code = _summarize(store, supervisor.look(), as_json)
    sender.flush(store)
    return code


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
    summary, files = run_json(store, run), git.uncommitted(run.place.checkout)
    holds = [hold_json(hold) for hold in store.holds.open_for(run)]
    if as_json:
        say_json({**summary, "last_commit": last_commit(run) or None, "uncommitted": files, "holds": holds})
    else:
        taken = f"Session {run.owner} has taken the run over."
        headings = {"done": "Done", "active": taken, "waiting": taken, "cancelled": "Ended"}
        say("\n" + headings.get(run.state, "Needs you"), bold=True)
        status.say_run(summary)
        status.say_details(commit=last_commit(run), edits=files and f"uncommitted: {listed(files)}")
        for hold in holds:
            status.say_hold(hold)
    return int(run.state != "done")
