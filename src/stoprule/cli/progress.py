"""What a person sees of a runner: plain lines, and on a terminal a live footer under them."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stoprule.cli.summary import say_summary
from stoprule.core import budget
from stoprule.core.records import Run
from stoprule.detect.redact import inert
from stoprule.headless.supervisor import HEARTBEAT, View
from stoprule.messages.headless import cost, safe_line
from stoprule.service.git_state import last_commit
from stoprule.store.db import Store
from stoprule.text import span

_GIT_GLANCE = 2  # seconds
_FRAME = 0.1


class Plain:
    """Any job's thread may print a line, or say what its unit is doing. Only the main thread draws."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.told = stream, time.monotonic()
        self.doing: dict[int, str] = {}  # by run

    def tell(self, text: str, warning: bool = False) -> None:
        self.told = time.monotonic()
        with contextlib.suppress(OSError):  # the work goes on if the reader has gone
            print(f"{time.strftime('%H:%M:%S')} {inert(text).strip()}\n", end="", file=self.stream, flush=True)

    def show(self, store: Store, run: Run, doing: str) -> None:
        self.doing[run.id] = doing or self.doing.get(run.id, "")
        if threading.current_thread() is threading.main_thread():
            self.draw(store, run)

    def draw(self, store: Store, run: Run) -> None:
        if time.monotonic() - self.told >= HEARTBEAT:
            doing = "; ".join(f"{label}: {text}" if run.plan else text for label, text in self.rows(store, run))
            self.tell(f"{', '.join(status_of(store, run))}: {doing}")

    def summarize(self, store: Store, run: Run) -> None:
        with contextlib.suppress(OSError), contextlib.redirect_stdout(self.stream):
            say_summary(store, run)

    def rows(self, store: Store, run: Run) -> list[tuple[str, str]]:
        doing = {"claimed": "being checked", "waiting": "waiting for a fix"}
        rows = [
            (f"unit {work.number or ''}", f"{safe_line(work.title, 40)} · {now}")
            for unit in store.runs.open_units(run)
            if (work := unit.unit) and not unit.escalation
            for now in [self.doing.get(unit.id, "starting") if unit.runner else doing.get(work.stage, "next")]
        ]
        return rows or [("now", self.doing.get(run.id) or "getting ready")]


class Footer(Plain):
    def __init__(self, stream: TextIO, live: Live) -> None:
        super().__init__(stream)
        self.live, self.commit, self.glanced, self.drawn = live, "", 0.0, 0.0

    def tell(self, text: str, warning: bool = False) -> None:
        line = Text.assemble((time.strftime("%H:%M:%S "), "dim"), (inert(text).strip(), "yellow" if warning else ""))
        with contextlib.suppress(OSError):  # the terminal may be gone
            self.live.console.print(line, soft_wrap=True)

    def summarize(self, store: Store, run: Run) -> None:
        self.live.stop()
        super().summarize(store, run)
        self.live.start()

    def draw(self, store: Store, run: Run) -> None:
        if 0 <= store.now - self.drawn < _FRAME:
            return
        self.drawn = store.now
        if store.now - self.glanced > _GIT_GLANCE:
            self.commit, self.glanced = last_commit(run), store.now
        rows = Table.grid(padding=(0, 2), expand=True)
        rows.add_column(style="dim", no_wrap=True, width=11)
        rows.add_column(ratio=1)
        if run.plan:
            rows.add_row("plan", ProgressBar(total=run.plan.size, completed=run.plan.ticked, width=40))
        for label, text in [*self.rows(store, run), *[("last commit", self.commit)] * bool(self.commit)]:
            rows.add_row(label, _line(text))
        with contextlib.suppress(OSError):
            self.live.update(
                Group("", _line(" · ".join([run.name, *status_of(store, run)]), "bold"), rows), refresh=True
            )


@contextlib.contextmanager
def watching(as_json: bool) -> Iterator[View]:
    """With --json, stdout is kept for the result."""
    stream = sys.stderr if as_json else sys.stdout
    console = Console(file=stream)
    if not stream.isatty() or console.is_dumb_terminal or os.environ.get("CI"):
        yield Plain(stream)
        return
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield Footer(stream, live)


def status_of(store: Store, run: Run) -> list[str]:
    shared = store.budgets[run.family]
    used = budget.used(shared, store.now)
    parked = sum(bool(unit.escalation) for unit in store.runs.open_units(run))
    where = run.plan and f"{run.plan.ticked} of {run.plan.size} done"
    parts = [where, parked and f"{parked} parked", f"phase {run.gates.phase}", span(used["minutes"] * 60), cost(shared)]
    return [part for part in parts if part]


def _line(text: str, style: str = "") -> Text:
    return Text(inert(text), style=style, no_wrap=True, overflow="ellipsis")
