import json
import sys
import time
from collections.abc import Iterable
from typing import Any

import click

from stoprule.cli.common import Duration, all_flag, here, json_flag, moment, open_store
from stoprule.store import history
from stoprule.system.screen import say
from stoprule.text import short

_SHOWN = 50
_GLANCE = 0.5  # seconds between looks for new events


@click.command("log")
@click.option("--run", "name", metavar="NAME", help="Only this run's events.")
@click.option("--since", type=Duration(), help="Only the last 2h, 7d and so on.")
@click.option("-n", "--limit", type=click.IntRange(1), help=f"The last N events. [default: {_SHOWN}; all with --json]")
@click.option("-f", "--follow", is_flag=True, help="Go on printing new events. With --json, one object to a line.")
@all_flag
@json_flag
def log(
    name: str | None, since: float | None, limit: int | None, follow: bool, everywhere: bool, as_json: bool
) -> None:
    """Show what happened, and which rule decided it.

    The output of --json, from any number of machines, is input for `stoprule retro`.
    """
    store = open_store()
    project, start = None if everywhere else here().project, store.now - since if since else 0
    if as_json and not follow:
        reading = history.events if limit else history.stream
        return _say_list(reading(store, project, start, name, limit or -1))
    seen = history.last_id(store)
    events = history.events(store, project, start, name, limit or _SHOWN)
    if not events and not as_json:
        say("Nothing has happened here yet. Stops of a run and helpers' blockers are logged as they come.")
    widths = [8, 10, 10]
    while True:
        for event in events:
            widths = [max(width, len(cell)) for width, cell in zip(widths, _cells(event), strict=True)]
        for event in events:
            project_mark = f"  [{event['project']}]" if everywhere else ""
            say(json.dumps(event) if as_json else _line(event, widths) + project_mark)
            seen = max(seen, event["id"])
        if not follow:
            return
        time.sleep(_GLANCE)
        events = history.events(store, project, name=name, after=seen)


def _say_list(events: Iterable[dict[str, Any]]) -> None:
    """One event at a time, since the history can hold a million."""
    before = "["
    for event in events:
        sys.stdout.write(before + json.dumps([event], indent=2)[1:-2])
        before = ","
    say("[]" if before == "[" else "\n]")


def _cells(event: dict[str, Any]) -> tuple[str, str, str]:
    """The event's session, run and kind."""
    what = event["kind"]
    if what == "stop":
        what = "let go" if not event["held"] else "would hold" if event["observed"] else "held"
    return (event["session"] or "-")[:8], event.get("name", "-"), what


def _line(event: dict[str, Any], widths: list[int]) -> str:
    results = ", ".join(f"{name} {state}" for name, state in event.get("results", {}).items())
    parts = [
        event.get("blocker"),
        event.get("hold"),
        event["rule"] and f"[{event['rule']}]",
        event.get("cause") and f"cause {event['cause']}:",
        event.get("text") or results or event.get("goal"),
    ]
    detail = short(" ".join(filter(None, parts)), 400)
    return "  ".join([moment(event["at"]), *map(str.ljust, _cells(event), widths), detail])
