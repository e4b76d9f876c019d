"""The detached process that sends queued notes. One that fails is tried again at a later event."""

import time

from stoprule.core import notes
from stoprule.core.records import Note
from stoprule.notify.targets import SECONDS, Target, configured
from stoprule.service import apply, outbox
from stoprule.store.db import Store


def send_due(store: Store) -> None:
    targets = configured()
    for note in _claim(store, len(targets)):
        errors = {target.key: _try(target, note) for target in targets if target.key not in note.reached}
        with store:
            apply(store, notes.tried(store.notes[note.id], errors, store.now))


def retry(store: Store) -> list[Note]:
    """Send the notes that failed, and return them as they stand then."""
    with store:
        failed = store.notes.failed()
        apply(store, *(notes.due_at(note, 0) for note in failed))
    send_due(store)
    return [store.notes[note.id] for note in failed]


def flush(store: Store) -> None:
    """Send now, and wait for other senders: a CI job's processes all end with its last command."""
    store.refresh()
    if outbox.due(store):
        send_due(store)
    deadline = time.monotonic() + SECONDS
    while any(not note.tries for note in store.notes.queued()) and time.monotonic() < deadline:
        time.sleep(0.1)


def _claim(store: Store, targets: int) -> list[Note]:
    """Put the due notes out of other senders' reach for as long as this one can take."""
    with store:
        due = outbox.due(store)
        apply(store, *(notes.due_at(note, store.now + (SECONDS + 5) * targets * len(due)) for note in due))
    return due


def _try(target: Target, note: Note) -> str | None:
    error = target.send(note)
    return error and f"{target.name}: {error}"


if __name__ == "__main__":
    send_due(Store())
