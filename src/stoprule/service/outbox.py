"""Queues notifications, and starts the process that sends them."""

import sys
from collections.abc import Callable

from stoprule.config import settings
from stoprule.core import notes
from stoprule.core.records import Note
from stoprule.errors import BadInput
from stoprule.service import apply
from stoprule.store.db import Store


def queue(store: Store, note: Note) -> None:
    try:
        wanted = settings.load().notifies
    except BadInput:
        wanted = True  # keep the note until the config is mended
    if wanted and not store.observing:
        store.save(note)


def due(store: Store) -> list[Note]:
    return [note for note in store.notes.queued() if note.due <= store.now]


def send_in_background(store: Store) -> None:
    """Call outside a transaction. The sender gets none of our streams, so no host waits for it."""
    if due(store):
        from subprocess import DEVNULL, Popen  # conda's Python lacks the `setsid` of `os.posix_spawn`

        command = [sys.executable, "-P", "-m", "stoprule.notify.sender"]
        Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def cancel(store: Store, is_needless: Callable[[Note], bool]) -> None:
    apply(store, *map(notes.cancelled, filter(is_needless, store.notes.queued())))
