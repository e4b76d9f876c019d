"""Handles events that were spooled while the store was locked. One may be a question, and no later event may come."""

from stoprule.hook.dispatch import take_in_kept_events
from stoprule.notify import Wait
from stoprule.store.db import Store, is_locked

_PAUSE = 5  # seconds between tries of a store that stays locked


class SpoolJob:
    def step(self, store: Store) -> Wait | None:
        try:
            take_in_kept_events(store)
        except Exception as error:
            if not is_locked(error):
                raise
            return Wait(until=store.clock() + _PAUSE)
        return None
