"""Telling a person, and hearing their reply. Notes are queued in the store, and the notifier sends them."""

from typing import NamedTuple, Protocol

from stoprule.store.db import Store


class Wait(NamedTuple):
    """What a job waits for. With neither field, it waits for the notifier's bell alone."""

    until: float | None = None  # seconds since the epoch
    readable: tuple[int, ...] = ()  # file descriptors


class NotifierJob(Protocol):
    """One of the things that the notifier does."""

    def step(self, store: Store) -> Wait | None:
        """Do whatever is due, at every wake. None if there is nothing to wait for. The store is not for keeping."""
