"""The detached process that sends queued notes. One that fails is tried again at a later event."""

from __future__ import annotations

import time

from stoprule.core.model import Note
from stoprule.notify.outbox import IS_DUE
from stoprule.notify.targets import SECONDS, Target, configured
from stoprule.store.db import Store

GIVE_UP_AFTER = 12  # tries
_PAUSES = (0, 30, 120, 600, 3600)  # seconds before each further try


def send_due(store: Store) -> None:
    targets = configured()
    for note in _claim(store, len(targets)):
        errors = {target.key: _try(target, note) for target in targets if target.key not in note.reached}
        with store:
            _record(store, store.notes[note.id], errors)


def flush(store: Store) -> None:
    """Send now, and wait for other senders: a CI job's processes all end with its last command."""
    store.refresh()
    if store.notes.last(IS_DUE, store.now):
        send_due(store)
    deadline = time.monotonic() + SECONDS
    while store.notes.last("state = 'queued' AND json_extract(doc, '$.tries') = 0") and time.monotonic() < deadline:
        time.sleep(0.1)


def _claim(store: Store, targets: int) -> list[Note]:
    """Put the due notes out of other senders' reach for as long as this one can take."""
    with store:
        notes = store.notes.where(IS_DUE, store.now)
        for note in notes:
            note.due = store.now + (SECONDS + 5) * targets * len(notes)
    return notes


def _try(target: Target, note: Note) -> str | None:
    error = target.send(note)
    return error and f"{target.name}: {error}"


def _record(store: Store, note: Note, errors: dict[str, str | None]) -> None:
    note.reached += [key for key, error in errors.items() if not error]
    note.error = "; ".join(filter(None, errors.values())) or None
    note.due = store.now + _PAUSES[min(note.tries, len(_PAUSES) - 1)]
    note.tries += 1
    note.state = "sent" if not note.error else "abandoned" if note.tries >= GIVE_UP_AFTER else "queued"
    store.log("notify_failed" if note.error else "notified", note.project, None, text=note.error or note.title)


if __name__ == "__main__":
    send_due(Store())
