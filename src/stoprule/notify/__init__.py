"""Notifies a person and receives their reply. Notes are queued in the store, and the notifier sends them."""

from typing import NamedTuple, Protocol

from stoprule.store.db import Store


class Wait(NamedTuple):
    """What a job waits for. With neither field, it waits only for the notifier's wake-up."""

    until: float | None = None  # seconds since the epoch
    readable: tuple[int, ...] = ()  # file descriptors


class NotifierJob(Protocol):
    """One of the things that the notifier does."""

    def step(self, store: Store) -> Wait | None:
        """Do whatever is due, at every wake-up. None if there is nothing to wait for. Do not keep `store`."""
