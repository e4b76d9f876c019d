"""With two registrations, such as the user's and the project's, every event arrives twice. It counts once."""

from __future__ import annotations

from stoprule.store.db import Store

_REMEMBERED = 12  # payloads


class Twin(Exception):
    """Another registration has already brought this event."""


def check(store: Store, session: str, via: str, digest: str) -> None:
    """Call at the start of the event's first transaction.

    Two real stops can have identical payloads, so this counts: the nth copy from one registration is new unless
    another has brought n copies too.
    """
    deliveries = store.session(session).deliveries
    counts = deliveries[digest] = deliveries.pop(digest, {})
    handled = max(counts.values(), default=0)
    counts[via] = max(counts.get(via, 0) + 1, handled)
    for old in list(deliveries)[:-_REMEMBERED]:
        del deliveries[old]
    if counts[via] == handled:
        store.sessions.save()
        store.db.commit()
        raise Twin
