"""The events that a retro reads, from the store or from exports of `log --json`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import PurePath
from typing import Annotated, Any

import msgspec

from stoprule.errors import BadInput
from stoprule.store import history
from stoprule.store.db import Store

# Events of any other kind are skipped unread, so an export from a newer stoprule does no harm.
STATE_AFTER = {
    **dict.fromkeys(("started", "resumed"), "active"),
    **{state: state for state in ("paused", "escalated", "done", "cancelled")},
}
OF_RUNS = {
    *STATE_AFTER,
    *(
        "stop",
        "phase",
        "gate",
        "rerun",
        "prompt",
        "released",
        "api_failure",
        "permission_prompt",
        "bad_config",
        "fire",
        "hold",
    ),
    *("session", "exited"),
}
OF_BLOCKERS = {"blocker", "fire", "split", "owned", "lapsed", "raised", "resolved", "dismissed"}
OF_HOLDS = {"hold", "hold_answered", "hold_withdrawn"}
_KNOWN = OF_RUNS | OF_BLOCKERS | OF_HOLDS
_REMEDY = "export it again with `stoprule log --json`"

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e10)]  # as a time, this reaches the year 2286


class Used(msgspec.Struct, frozen=True):
    minutes: Amount | None = None
    dollars: Amount | None = None


class Event(msgspec.Struct, gc=False):
    store: str  # the ids of events, runs, blockers and holds mean something only within one store
    id: int
    at: Amount
    repo: str
    kind: str
    rule: str = ""
    session: str | None = None
    text: str | None = None
    source: str = ""  # the name of the export that it came in

    run: int | None = None
    name: str = ""
    goal: str = ""
    parent: int | None = None
    held: bool = False
    observed: bool = False
    cause: str | None = None
    evidence: str = ""
    used: Used = Used()
    dollars: Amount | None = None
    stalls: int | None = None
    verified: bool = False

    blocker: str | None = None
    blocker_kind: str | None = None
    verdict: str | None = None
    subject: tuple[str, ...] = ()
    hold: str | None = None


def of_store(store: Store, project: str | None) -> list[Event]:
    rows = history.newest_first(store, project)
    return [msgspec.convert(row, Event) for row in rows if row["kind"] in _KNOWN][::-1]


def of_exports(exports: Iterable[tuple[str, bytes]]) -> list[Event]:
    """Each event once, in its store's order, however the exports overlap."""
    found: dict[tuple[str, int], Event] = {}
    sources: dict[str, str] = {}
    for path, data in exports:
        for event in _decode(path, data):
            if event.store not in sources:
                name = PurePath(path).stem
                sources[event.store] = f"{name} {event.store[:4]}" if name in sources.values() else name
            event.source = sources[event.store]
            found[event.store, event.id] = event
    return [found[key] for key in sorted(found)]


def _decode(path: str, data: bytes) -> list[Event]:
    try:
        rows = msgspec.convert(json.loads(data), list[dict[str, Any]])
    except msgspec.ValidationError:
        raise BadInput(f"{path} is not a list of events; {_REMEDY}.") from None
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON at line {error.lineno}" if error.doc.strip() else "is empty"
        raise BadInput(f"{path} {problem}; {_REMEDY}.") from None
    except (ValueError, RecursionError):
        raise BadInput(f"{path} is not JSON in UTF-8; {_REMEDY}.") from None
    events = []
    for number, row in enumerate(rows, 1):
        if isinstance(kind := row.get("kind"), str) and kind not in _KNOWN:
            continue
        try:
            events.append(msgspec.convert(row, Event))
        except msgspec.ValidationError as error:
            raise BadInput(f"Event {number} of {path} is not one of stoprule's ({error}); {_REMEDY}.") from None
    return events
