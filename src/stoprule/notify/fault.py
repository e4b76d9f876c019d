"""Notifies a person without the store, which may be what failed. Run as a program, it reports a hook fault."""

import sqlite3
import sys
from contextlib import closing, suppress

from stoprule.config import settings
from stoprule.core import notes
from stoprule.core.records import Note
from stoprule.messages.notes import hook_fault
from stoprule.notify import targets
from stoprule.service import apply, outbox
from stoprule.store.db import Store
from stoprule.system import git


def send_without_store(note: Note) -> None:
    """Send it to every target now. If one fails and the store is back, the notifier tries that one again."""
    errors = {target.key: target.send(note) for target in targets.configured().targets}
    if any(errors.values()):
        with suppress(sqlite3.Error, OSError), closing(Store(patience=30)) as store:
            with store:
                apply(store, notes.tried(note, errors, store.now))
            outbox.wake_notifier(store)


def _tell_of_the_hook(session: str, folder: str, fault: str) -> None:
    checkout = git.locate(folder)
    if settings.load(checkout.config_folder, read_only=True).mode == "enforce":
        send_without_store(hook_fault(checkout.project, session, fault))


if __name__ == "__main__":
    _tell_of_the_hook(*sys.argv[1:])
