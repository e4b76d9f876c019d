"""The use cases. Each gathers facts, asks the core, and applies what comes back.

git, checks and the detector run outside a transaction, because other sessions wait while one is open. The records are
then read afresh inside it, so a `run cancel` that lands in between wins.
"""

from __future__ import annotations

from stoprule.config.settings import Settings
from stoprule.core.change import Change, Event
from stoprule.core.progress import Checkout
from stoprule.core.records import Helper, Run, Stored
from stoprule.core.stop import StopJudged
from stoprule.record import Record
from stoprule.store.db import Store


def apply(store: Store, *parts: Stored | Event | Change | None) -> None:
    """Save the records, then log each event and do what follows from it. Call inside a transaction."""
    change = Change(*parts)
    for record in change.records.values():
        store.save(record)
    for event in change.events:
        # a judged stop has no effects, so a held stop need not import most of the core
        if isinstance(event, StopJudged):
            store.log(event)
        else:
            from stoprule.service import effects

            effects.follow(store, event)


class Caller(Record):
    """The session in which a host's event happened, and where it is working."""

    store: Store
    settings: Settings
    checkout: Checkout
    session: str

    def run(self) -> Run | None:
        return self.store.runs.owned_by(self.session)

    def helper(self, key: str) -> Helper:
        """The session's helper with this id or name, or a new one."""
        return self.store.helpers.called(key, self.session) or Helper(session=self.session, agent=key)

    def has_news(self) -> bool:
        return self.store.has_news(self.checkout.project, self.session)
