"""Printing for a person or a script."""

from __future__ import annotations

import contextlib
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from stoprule.detect.redact import inert


def say(text: str = "", **style: Any) -> None:
    click.echo(styled(text, **style))


def styled(text: str, **style: Any) -> str:
    """Text that cannot act on the terminal, whoever wrote it."""
    return click.style(inert(text), **style) if style and not os.environ.get("NO_COLOR") else inert(text)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def width() -> int:
    """Output for a program is not cut, unless COLUMNS asks for it."""
    asked = os.environ.get("COLUMNS", "")  # `shutil` would do this, but loads three compression libraries
    return (asked.isdecimal() and int(asked)) or (os.isatty(1) and os.get_terminal_size(1).columns) or 10_000


def table(rows: list[dict[str, str]], least: dict[str, int], keep_end: tuple[str, ...] = ()) -> list[str]:
    """A heading and one line to a row. The columns in `least` are cut to fit, down to that width, widest first."""
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    cells = [names, *([" ".join(inert(row[name]).split()) for name in names] for row in rows)]
    sizes = {name: min(200, max(_cells(row[at]) for row in cells)) for at, name in enumerate(names)}
    for _ in range(sum(sizes.values()) + 2 * (len(names) - 1) - width()):
        name = max(names, key=lambda name: sizes[name] - least.get(name, sizes[name]))
        sizes[name] -= sizes[name] > least.get(name, sizes[name])

    def fit(text: str, name: str) -> str:
        if _cells(text) <= sizes[name]:
            return _sized(text, sizes[name])
        way = -1 if name in keep_end else 1
        return (_sized(text[::way], sizes[name] - 1) + "…")[::way]

    return ["  ".join(map(fit, row, names)).rstrip() for row in cells]


def _cells(text: str) -> int:
    """Its width on the screen. rich takes long to load, and ASCII needs none of its tables."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _sized(text: str, cells: int) -> str:
    if text.isascii():
        return text[:cells].ljust(cells)
    from rich.cells import set_cell_size

    return set_cell_size(text, cells)


@contextlib.contextmanager
def live_screen() -> Iterator[Callable[[], contextlib.AbstractContextManager[None]]]:
    """Yields `frame`, whose output replaces the screen. A pipe gets each frame that differs from the last."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console, shown = Console(file=sys.stdout), ""

    @contextlib.contextmanager
    def frame() -> Iterator[None]:
        nonlocal shown
        click.get_current_context().color = console.is_terminal
        with contextlib.redirect_stdout(io.StringIO()) as said:
            yield
        if console.is_terminal:
            live.update(Text.from_ansi(said.getvalue().rstrip()), refresh=True)
        elif said.getvalue() != shown:
            click.echo(shown := said.getvalue())

    with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
        yield frame
