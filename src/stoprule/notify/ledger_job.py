"""Keeps the notifier running while there is something to push to or pull from a team's ledger."""

from stoprule import team
from stoprule.errors import Refusal
from stoprule.notify import Wait
from stoprule.service import outbox
from stoprule.store import sharing
from stoprule.store.db import Store
from stoprule.system import wake_up
from stoprule.team.link import Link


class LedgerJob:
    """The syncing is in a thread, so that a slow server delays no notification."""

    def __init__(self) -> None:
        self.link: Link | None = None

    def step(self, store: Store) -> Wait | None:
        config = team.configured()
        if self.link and self.link.config != config:
            self.link.end()
            self.link = None
        if not (config and sharing.awaits_news(store)):
            return None
        if not self.link:
            try:
                self.link = Link(after_sync=lambda: wake_up.wake(outbox.NOTIFIER))
            except Refusal:
                return None  # `doctor` says what is missing
            self.link.start()
        return Wait()
