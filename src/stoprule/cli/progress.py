"""What a person sees of a runner: plain lines, and on a terminal a live footer under them."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stoprule.core import budget
from stoprule.core.records import Run
from stoprule.detect.redact import inert
from stoprule.headless.supervisor import HEARTBEAT, View
from stoprule.messages.headless import cost
from stoprule.service.survey import last_commit
from stoprule.store.db import Store
from stoprule.text import span

_GIT_GLANCE = 2


class Plain:
    def __init__(self, stream: TextIO) -> None:
        self.stream, self.told = stream, time.monotonic()

    def tell(self, text: str, warning: bool = False) -> None:
        self.told = time.monotonic()
        with contextlib.suppress(OSError):  # the work goes on if the reader has gone
            print(time.strftime("%H:%M:%S"), inert(text).strip(), file=self.stream, flush=True)

    def show(self, store: Store, run: Run, doing: str) -> None:
        if time.monotonic() - self.told >= HEARTBEAT:
            self.tell(f"{', '.join(standing(store, run))}: {doing}")


class Footer:
    def __init__(self, live: Live) -> None:
        self.live, self.commit, self.glanced = live, "", 0.0

    def tell(self, text: str, warning: bool = False) -> None:
        line = Text.assemble((time.strftime("%H:%M:%S "), "dim"), (inert(text).strip(), "yellow" if warning else ""))
        self.live.console.print(line, soft_wrap=True)

    def show(self, store: Store, run: Run, doing: str) -> None:
        if store.now - self.glanced > _GIT_GLANCE:
            self.commit, self.glanced = last_commit(run), store.now
        rows = Table.grid(padding=(0, 2))
        rows.add_column(style="dim", no_wrap=True, width=11)
        rows.add_column(ratio=1)
        rows.expand = True
        if run.plan:
            rows.add_row("plan", ProgressBar(total=run.plan.size, completed=run.plan.ticked, width=40))
        for label, text in {"unit": run.plan and run.plan.unit, "now": doing, "last commit": self.commit}.items():
            if text:
                rows.add_row(label, _line(text))
        self.live.update(Group("", _line(" · ".join([run.name, *standing(store, run)]), "bold"), rows), refresh=True)


@contextlib.contextmanager
def watching(as_json: bool) -> Iterator[View]:
    """With --json, stdout is kept for the result."""
    stream = sys.stderr if as_json else sys.stdout
    console = Console(file=stream)
    if not stream.isatty() or console.is_dumb_terminal or os.environ.get("CI"):
        yield Plain(stream)
        return
    # No refresh thread: the runner forks.
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield Footer(live)


def standing(store: Store, run: Run) -> list[str]:
    shared = store.budgets[run.family]
    used = budget.used(shared, store.now)
    current, parked = run.units.current, len(run.units.parked)
    where = (
        run.plan and f"unit {current.number if current else min(run.plan.ticked + 1, run.plan.size)} of {run.plan.size}"
    )
    parts = [where, parked and f"{parked} parked", f"phase {run.gates.phase}", span(used["minutes"] * 60), cost(shared)]
    return [part for part in parts if part]


def _line(text: str, style: str = "") -> Text:
    return Text(inert(text), style=style, no_wrap=True, overflow="ellipsis")
