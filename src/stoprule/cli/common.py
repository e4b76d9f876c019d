"""What the verbs share: the store, the place, flag types and the terms of a run."""

from __future__ import annotations

import json
import math
import os
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import click

from stoprule import hosts
from stoprule.core.progress import Checkout
from stoprule.core.records import RESOURCES, Author
from stoprule.detect.redact import inert, safe, safe_known
from stoprule.errors import BadInput, Refusal
from stoprule.install import guard
from stoprule.messages.run import next_command
from stoprule.service import outbox
from stoprule.service.status import catch_up
from stoprule.store import markers
from stoprule.store.db import Store
from stoprule.system import git, paths
from stoprule.system.screen import say, styled
from stoprule.text import duration

if TYPE_CHECKING:
    from stoprule.service.answers import Delivery
    from stoprule.service.runs import RunRequest

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
team_flag = click.option("--team", "of_team", is_flag=True, help="Cover every machine of the team's ledger.")
all_flag = click.option("--all", "everywhere", is_flag=True, help="Cover every project.")


def open_store() -> Store:
    """The store. When the command ends, the notifications that are due go out."""
    store = Store()
    guard.write_if_missing()
    if markers.spooled():
        from stoprule.hook.dispatch import take_in_kept_events

        take_in_kept_events(store)
        store.observing = False
    catch_up(store)
    context = click.get_current_context()
    context.call_on_close(store.close)
    context.call_on_close(lambda: outbox.wake_notifier(store))
    return store


def here() -> Checkout:
    try:
        return git.locate(os.getcwd())
    except FileNotFoundError:
        raise Refusal("The current folder no longer exists; change to one that does.") from None


def require_allowed(command: str | list[str]) -> None:
    """Under narrow permissions, stoprule runs for an agent only what its host was told to allow."""
    if allowed := os.environ.get(paths.ALLOWED):
        from stoprule.core.permissions import may_run

        if not may_run(command, json.loads(allowed)):
            shown = command if isinstance(command, str) else " ".join(command)
            raise Refusal(
                f"This session may run only the run's checks and what `--allow` names, so {shown!r} is denied."
            )


def author() -> Author:
    """Who is running this command."""
    host, session = hosts.calling_host(), hosts.calling_session()
    name = os.environ.get("USER") or os.environ.get("LOGNAME") or "the user"
    route: Literal["chat", "terminal"] = "chat" if session else "terminal"
    return Author(name=name, route=route, session=session, unattended=bool(host and host.is_unattended()))


def say_delivery(store: Store, first: str, text: str, delivery: Delivery) -> None:
    from stoprule.messages.commands import delivered

    commands = [next_command(run, store.budgets[run.family], store.now) for run in delivery.runs]
    is_own = (session := hosts.calling_session()) and all(run.owner == session for run in delivery.runs)
    lines = [delivery.advice] if delivery.advice else delivered(delivery.heard, delivery.runs, commands)
    say("\n".join([first, *([] if is_own else lines)]))
    say_if_redacted(text)


def say_if_redacted(text: str, err: bool = False) -> None:
    if safe_known(text) != inert(text):
        warning = "Part of it looks like a secret and was replaced by [redacted]. Pass secrets by another way."
        click.echo(styled(warning, fg="yellow"), err=err)


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


class Words(click.ParamType[str, str]):
    """Free text. An agent's is redacted here, and a person's answer by its use case."""

    name = "text"

    def __init__(self, longest: int = 4000, redacted: bool = True) -> None:
        self.longest, self.redacted = longest, redacted

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        text = (safe(value) if self.redacted else inert(value)).strip()
        if not text or len(text) > self.longest:
            self.fail(f"give between 1 and {self.longest} characters.", param, ctx)
        return text


class Amount(click.ParamType[float, str]):
    name = "number"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not re.fullmatch(r"\d*\.?\d+", str(value).strip()) or not 0 < float(value) < math.inf:
            self.fail(f"{value!r} is not a number above 0; write one such as 90 or 2.5.", param, ctx)
        return float(value)


class Page(click.ParamType[str, str]):
    """Where to write a page. `--html *.jsonl` must not overwrite the first transcript."""

    name = "file"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        has_content = os.path.isfile(value) and os.path.getsize(value)
        if value == "-" or (has_content and not value.lower().endswith((".html", ".htm"))):
            self.fail(f"{value!r} is not a page to write; give a name that ends in .html.", param, ctx)
        return value


class Duration(click.ParamType[float, str]):
    """In seconds."""

    name = "duration"

    def __init__(self, bare_seconds: bool = False) -> None:
        self.bare_seconds = bare_seconds  # in `--since 7` nobody means seconds

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not (seconds := duration(str(value)) or (self.bare_seconds and duration(f"{value}s"))):
            self.fail(f"{value!r} is not a length of time; write one such as 90s, 20m, 2h or 7d.", param, ctx)
        return seconds


_COUNT = click.IntRange(1, 10**9)
_BUDGET = (
    click.option("--max-minutes", "minutes", type=Amount(), help="Working time."),
    click.option("--max-starts", "starts", type=_COUNT, help="Sessions and helpers."),
    click.option("--max-dollars", "dollars", type=Amount(), help="Cost under `headless`."),
    click.option("--max-reruns", "reruns", type=_COUNT, help="Reruns of CI."),
)
_START = (
    click.option("--goal", type=Words(redacted=False), help="What done looks like."),
    *_BUDGET,
    click.option(
        "--check",
        "commands",
        metavar="CMD",
        multiple=True,
        help="A command that must exit 0 to finish. Repeatable; replaces the config checks that no phase names.",
    ),
    click.option("--no-commit", is_flag=True, help="Count changes to the working tree, and never ask for a commit."),
    click.option("--parent", metavar="RUN", help="Share this run's budget; NAME or FOLDER:NAME."),
)


def budget_flags(function: Callable[..., Any]) -> Callable[..., Any]:
    for flag in reversed(_BUDGET):
        function = flag(function)
    return function


def start_flags(function: Callable[..., Any]) -> Callable[..., Any]:
    for flag in reversed(_START):
        function = flag(function)
    return function


def request_from(
    store: Store,
    goal: str | None = None,
    commands: tuple[str, ...] = (),
    parent: str | None = None,
    no_commit: bool = False,
    **limits: Any,
) -> RunRequest:
    """Takes the keyword arguments of `start_flags`."""
    from stoprule.service.runs import RunRequest, find

    if not all(command.strip() for command in commands):
        raise BadInput("`--check` is empty, and would always pass; give it a command.")
    if goal and not hosts.calling_session():
        say_if_redacted(goal, err=True)
    return RunRequest(
        checkout=here(),
        session=hosts.calling_session(),
        author=author(),
        no_commit=no_commit,
        # a person's goal may contain an id that is needed
        goal=(safe if hosts.calling_session() else safe_known)(goal or ""),
        checks=_named(commands),
        limits={name: limits[name] for name in RESOURCES if limits.get(name) is not None},
        parent=find(store, here(), hosts.calling_session(), parent) if parent else None,
    )


def _named(commands: tuple[str, ...]) -> dict[str, str]:
    """A check is named by its command, redacted. Two that then read alike are numbered."""
    checks: dict[str, str] = {}
    for command in dict.fromkeys(commands):
        name = Words(100_000).convert(command, None, None)
        checks[f"{name} ({len(checks) + 1})" if name in checks else name] = command
    return checks
