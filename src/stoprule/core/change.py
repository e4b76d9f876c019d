"""What every change of state returns: the new records, and the events that say what happened."""

from __future__ import annotations

from stoprule.core.records import Idleness, Run, ShownState, Stored
from stoprule.record import Literal, Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    S = TypeVar("S", bound=Stored)

# The names in `stoprule log`. They are public, and never change.
LogName = (
    Literal["started", "resumed", "released", "phase", "checks", "gate", "rerun", "prompt", "refused", "stop"]
    | Literal["session", "exited", "notified", "notify_failed", "hold", "hold_answered", "hold_withdrawn"]
    | Literal["blocker", "fire", "answered", "owned", "lapsed", "raised", "resolved", "dismissed", "split"]
    | Literal["merged", "unowned_blocker", "told", "parked", "unparked", "team_message"]
    | Literal["step", "landed", "sent_back"]
    | ShownState
    | Idleness
)


class Event(Record):
    """Something that happened. The kinds are in events.py, and what follows from each is in service/effects.py."""

    kind: LogName | None = None  # with None it is not logged
    project: str = ""  # the run's, unless it is given
    session: str | None = None
    run: Run | None = None
    rule: str = ""

    def details(self) -> dict[str, object]:
        """The fields that this kind of event adds in `stoprule log --json`."""
        return {}


class Change:
    """Records to save and events to act on, given in any order. Of two states of one record the later is kept."""

    def __init__(self, *parts: Stored | Event | Change | None) -> None:
        self.records: dict[tuple[type, object], Stored] = {}
        self.events: list[Event] = []
        for part in parts:
            if isinstance(part, Change):
                self.records |= part.records
                self.events += part.events
            elif isinstance(part, Event):
                self.events.append(part)
            elif part:
                self.records[type(part), part.id] = part

    def after(self, record: S) -> S:
        """The record as this change leaves it."""
        changed = self.records.get((type(record), record.id))
        return changed if isinstance(changed, type(record)) else record
