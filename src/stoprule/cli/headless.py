from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import Any

import click

from stoprule.cli.common import Amount, Duration, Words, author, here, json_flag, open_store, request_from, start_flags
from stoprule.cli.plan_options import PlanOptions
from stoprule.cli.progress import watching
from stoprule.cli.summary import exit_code, say_summary, say_summary_as_json
from stoprule.config import settings
from stoprule.core import runs
from stoprule.core.permissions import is_grantable
from stoprule.core.records import Run, UnitKind
from stoprule.detect.redact import redact
from stoprule.errors import BadInput, Refusal
from stoprule.headless.plan import start
from stoprule.headless.plan.scheduler import Scheduler
from stoprule.headless.runner import Runner
from stoprule.headless.supervisor import View, supervise
from stoprule.headless.terms import Terms, hosts_named
from stoprule.messages import headless as words
from stoprule.messages.commands import CHECKS_FIXED, OUTSIDE_GIT
from stoprule.messages.notes import NOBODY
from stoprule.messages.plan_runs import needs_a_clean_checkout
from stoprule.notify import sender
from stoprule.record import replace
from stoprule.service.runs import RunRequest
from stoprule.store.db import Store
from stoprule.system import git, paths
from stoprule.team import link
from stoprule.text import listed

# Each of these is a flag and a setting.
_FOR_A_PLAN = ("keep_going", "jobs", "in_place", "merge", "max_unit_sessions", "max_unit_dollars")
_SETTINGS = (*_FOR_A_PLAN, "wait_for_answers", "idle_timeout")
_HELP = {
    "What to do": "plan goal check dry-run",
    "The agent": "allow-edits allow host jobs",
    "When a unit needs you": "keep-going wait-for-answers answer",
    "Limits": "max-dollars max-minutes max-starts max-reruns max-unit-dollars max-unit-sessions idle-timeout",
    "Where the work goes": "merge in-place no-commit",
    "Reading the plan": "unit tag",
}


class Time(click.ParamType[str, str]):
    """A duration, kept as text like one in the config."""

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

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        rows = {option.opts[-1]: row for option in options if (row := option.get_help_record(ctx))}
        groups = {title: [rows.pop(f"--{flag}") for flag in flags.split()] for title, flags in _HELP.items()}
        for title, group in (groups | {"Other": list(rows.values())}).items():
            with formatter.section(title):
                formatter.write_dl(group)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- HOST ARGS]"]


@click.command("headless", cls=HostArgs)
@click.argument("name")
@click.option("--plan", "file", metavar="FILE", help="A Markdown checklist, prd.json or tasks.json.")
@click.option("--unit", type=click.Choice(["item", "heading"]), help="heading: one session takes all boxes under one.")
@click.option("--tag", metavar="NAME", help="Which of Task Master's tags to read. [default: master]")
@click.option("--dry-run", is_flag=True, help="List the plan's units in order. Start and store nothing.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Keep N units at work at once. [default: 1]")
@click.option("--keep-going/--no-keep-going", default=None, help="Go on with other units when one is parked.")
@click.option("--merge/--no-merge", default=None, help="Fast-forward your branch to what lands. [default: merge]")
@click.option("--in-place/--no-in-place", default=None, help="Have units work in the checkout, and not in worktrees.")
@click.option("--wait-for-answers", type=Time(), help="Wait this long when only questions are left.")
@click.option("--idle-timeout", type=Time(), help="End a host that is silent this long. [default: 20m]")
@click.option("--max-unit-sessions", type=click.IntRange(1), metavar="N", help="Park a unit after N. [default: 10]")
@click.option("--max-unit-dollars", type=Amount(), help="Park a unit at this cost. [default: a quarter of the budget]")
@click.option(
    "--answer",
    "answers",
    type=(str, Words(redacted=False)),
    metavar="UNIT TEXT",
    multiple=True,
    help="Answer the parked unit with this number or title. Repeatable.",
)
@start_flags
@click.option(
    "--host", metavar="NAME,...", default="claude", show_default=True, help="The agent CLI, and any to take over."
)
@click.option("--allow-edits", is_flag=True, help="Let the agent edit, use git locally, and run the checks.")
@click.option(
    "--allow", metavar="COMMAND", multiple=True, help="Also let it run this. Repeatable; implies --allow-edits."
)
@json_flag
def headless(
    name: str,
    file: str | None,
    unit: UnitKind | None,
    tag: str | None,
    dry_run: bool,
    answers: tuple[tuple[str, str], ...],
    host: str,
    allow_edits: bool,
    allow: tuple[str, ...],
    as_json: bool,
    **flags: Any,
) -> int:
    """Start agent sessions until the run is done or needs a person.

    An unfinished run of that name goes on from where it was. Arguments after `--` go to the first host. Exits 0 when
    the run is done, and 1 while anything needs a person.
    """
    checkout, args = here(), click.get_current_context().meta["host_args"]
    options = PlanOptions(checkout, file, unit, tag)
    if dry_run:
        return options.dry_run(name, flags["starts"], as_json)
    last = (store := open_store()).runs.named(checkout.project, name)
    earlier = store.runs.unfinished_named(checkout.project, name)
    # a run keeps its package, wherever it is restarted from
    package = earlier.gates.folder if earlier else checkout.package
    given = {key: flags[key] for key in _SETTINGS if flags[key] is not None}
    config = replace(settings.load(replace(checkout, package=package).config_folder), **given)
    terms, request = Terms(config, checkout.root, hosts_named(host, args)), request_from(store, **flags)
    again = {**given, "host": None if host == "claude" else host, "allow_edits": allow_edits or None}
    again_flags = [*_as_flags(again), *(word for each in allow for word in ("--allow", each))]
    request.restart = redact(shlex.join([*again_flags, *(["--", *args] * bool(args))]))
    if plan := options.accepted(config, earlier):
        _require_a_fit_for_a_plan(store, terms, request, earlier)
    elif not (earlier or request.goal or request.checks):
        raise BadInput(f"Run {name} would have nothing to do; give it `--goal TEXT` or `--plan FILE`.")
    elif about_a_plan := [
        *_as_flags({key: given[key] or None for key in _FOR_A_PLAN if key in given}),
        *["--answer"] * bool(answers),
    ]:
        raise BadInput(f"`{about_a_plan[0]}` is about a plan; give one with `--plan FILE`.")
    if refused := [command for command in allow if not is_grantable(command)]:
        raise BadInput(
            f"No host's rules can name {refused[0]!r}; give `--allow` one plain command, with no pipe or `*`."
        )
    with (
        watching(as_json) as view,
        link.of_runner(store, lambda text: view.tell(text, warning=True)) as sync_with_team,
        supervise(store, view, name, request, config) as supervisor,
    ):
        terms.grant(list((run := supervisor.run()).gates.checks.values()), allow, allow_edits)
        view.tell(f"Run {name} {'resumed' if earlier else 'started'} with {terms.hosts[0].launcher.title}.")
        shared = start.settle(supervisor, terms, plan, None if earlier else last) if plan else None
        _warn(view, terms, run, request)
        start.answer(supervisor, answers, author())
        sync_with_team()
        (Scheduler(supervisor, shared) if shared else Runner(supervisor, terms)).drive()
    (say_summary_as_json if as_json else say_summary)(store, run := supervisor.look())
    sender.flush(store)
    return exit_code(store, run)


def _as_flags(given: dict[str, Any]) -> Iterator[str]:
    for key, value in given.items():
        if value is not None:
            yield f"--{'no-' * (value is False)}{key.replace('_', '-')}"
            yield from [] if isinstance(value, bool) else [str(value)]


def _require_a_fit_for_a_plan(store: Store, terms: Terms, request: RunRequest, earlier: Run | None) -> None:
    config, root = terms.settings, terms.checkout
    if request.no_commit or not (earlier.progress.commits if earlier else config.commit):
        raise BadInput("A plan's units land as commits, so it cannot go with `--no-commit` or `commit = false`.")
    checks = earlier.gates.checks if earlier else config.checks | request.checks
    if unknown := [name for name in config.landing_checks if name not in checks]:
        raise BadInput(f"`landing_checks` lists `{unknown[0]}`, which is no check; use one of {listed(list(checks))}.")
    its_units = store.runs.open_units(earlier) if earlier else []
    is_its_own = any(unit.place.checkout == root and start.has_its_worktree(unit, root) for unit in its_units)
    if is_its_own and not config.in_place:
        raise BadInput("A unit of this run has its files in the checkout; go on with `--in-place`.")
    if not config.in_place:
        return
    if config.jobs > 1:
        raise BadInput("`--in-place` has one folder to work in, so it takes one job; leave out `--jobs`.")
    if not is_its_own and (files := git.uncommitted(root)):
        raise Refusal(f"{needs_a_clean_checkout(files)}.")
    others = [run for run in store.runs.unfinished() if run.place.checkout == root and run != earlier]
    if busy := [run.name for run in others if runs.is_under_way(run) and (run.owner or run.runner)]:
        raise Refusal(
            f"`--in-place` needs the checkout to itself, and run {busy[0]} is at work there; pause that first."
        )


def _warn(view: View, terms: Terms, run: Run, request: RunRequest) -> None:
    first = terms.hosts[0]
    has_no_identity = run.place.in_git and not git.optional(run.place.checkout, "var", "GIT_COMMITTER_IDENT")
    warnings = {
        NOBODY.format(paths.user_config()): not terms.settings.notifies,
        CHECKS_FIXED: request.asks_for_other_checks(run),
        words.no_permissions(first.launcher.title): first.launcher.takes_grants and not (first.args or first.grant),
        OUTSIDE_GIT: not run.place.in_git,
        words.NO_IDENTITY: has_no_identity,
    }
    for warning, applies in warnings.items():
        if applies:
            view.tell(warning, warning=True)
