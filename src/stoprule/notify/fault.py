"""The process that tells a person that the hook has failed. The store may be what failed, so it does without."""

import sys
from contextlib import closing

from stoprule.config import settings
from stoprule.core import notes
from stoprule.messages.notes import hook_fault
from stoprule.notify import targets
from stoprule.service import apply, outbox
from stoprule.store.db import Store
from stoprule.system import git


def tell(session: str, folder: str, fault: str) -> None:
    checkout = git.locate(folder)
    if settings.load(checkout.config_folder, read_only=True).mode != "enforce":
        return
    note = hook_fault(checkout.project, session, fault)
    errors = {target.key: target.send(note) for target in targets.configured().targets}
    if any(errors.values()):  # the notifier tries again, if the store is back
        with closing(Store(patience=30)) as store:
            with store:
                apply(store, notes.tried(note, errors, store.now))
            outbox.wake_notifier(store)


if __name__ == "__main__":
    tell(*sys.argv[1:])
