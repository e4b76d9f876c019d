"""The terms of a run, as flags that `run start`, `run resume` and `headless` share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from stoprule import hosts
from stoprule.cli.common import Amount, Words, here
from stoprule.core.records import RESOURCES
from stoprule.errors import BadInput
from stoprule.service.runs import RunRequest, named
from stoprule.store.db import Store

_COUNT = click.IntRange(1, 10**9)
_BUDGET = (
    click.option("--max-minutes", "minutes", type=Amount(), help="Working time."),
    click.option("--max-starts", "starts", type=_COUNT, help="Sessions and helpers."),
    click.option("--max-dollars", "dollars", type=Amount(), help="Cost under `headless`."),
    click.option("--max-reruns", "reruns", type=_COUNT, help="Reruns of CI."),
)
_START = (
    click.option("--goal", type=Words(), help="What done looks like."),
    *_BUDGET,
    click.option(
        "--check",
        "commands",
        metavar="CMD",
        multiple=True,
        help="A command that must exit 0 to finish. Repeatable; replaces the config checks that no phase names.",
    ),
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
    store: Store, goal: str | None = None, commands: tuple[str, ...] = (), parent: str | None = None, **limits: Any
) -> RunRequest:
    """It takes the keywords with which those flags reach a command."""
    if not all(command.strip() for command in commands):
        raise BadInput("`--check` is empty, and would always pass; give it a command.")
    return RunRequest(
        checkout=here(),
        session=hosts.calling_session(),
        goal=goal or "",
        checks={Words(100_000).convert(command, None, None): command for command in commands},
        limits={name: limits[name] for name in RESOURCES if limits.get(name) is not None},
        parent=named(store, here(), parent) if parent else None,
    )
