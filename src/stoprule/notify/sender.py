"""Sends the queued notes. One that fails is tried again, with growing pauses."""

from stoprule.core import notes
from stoprule.core.records import Note
from stoprule.notify import Wait, replies, targets
from stoprule.service import apply, outbox
from stoprule.store.db import Store
from stoprule.system import locks, paths


class Sender:
    is_new = True

    def step(self, store: Store) -> Wait | None:
        if self.is_new:  # this notifier may have a network that the last one lacked
            _make_due(store, [note for note in store.notes.queued() if note.error])
            self.is_new = False
        if flush(store):
            return Wait(until=store.now)  # a code may have gone out, so the other jobs must run again to listen for it
        return Wait(until=min(note.due for note in queued)) if (queued := store.notes.queued()) else None


def flush(store: Store) -> bool:
    """Send what is due, once any other sender has finished. Returns whether there was anything."""
    store.refresh()
    if not outbox.due(store):
        return False
    with locks.Lock(paths.state("sending.lock")):
        config = targets.configured()
        for key in [note.id for note in outbox.due(store)]:
            if (note := store.notes[key]).state == "queued":
                _send(store, note, config)
    return True


def retry(store: Store) -> list[Note]:
    """Resend the notes that failed, and return their new state."""
    _make_due(store, failed := store.notes.failed())
    flush(store)
    return [store.notes[note.id] for note in failed]


def _make_due(store: Store, failed: list[Note]) -> None:
    if failed:
        with store:
            apply(store, *(notes.due_at(store.notes[note.id], 0) for note in failed))


def _send(store: Store, note: Note, config: targets.NotifyConfig) -> None:
    waiting = [each for each in config.targets if each.key not in note.reached and each.takes(note)]
    offer = replies.offer(store, note, config) if any(each.is_ntfy for each in waiting) else None
    errors = {each.key: (error := each.send(note, offer)) and f"{each.name}: {error}" for each in waiting}
    with store:
        apply(store, notes.tried(store.notes[note.id], errors, store.now))
