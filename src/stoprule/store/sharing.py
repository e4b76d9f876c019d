"""What has yet to be pushed to a team's ledger, and whether this machine needs to keep syncing."""

from __future__ import annotations

import json

from stoprule.core.records import Stored
from stoprule.record import Any
from stoprule.store.db import Store
from stoprule.store.tables import EVENT_COLUMNS, IS_UNFINISHED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_LATELY = 2 * 3600  # seconds; a blocker or helper that has not changed for longer counts as idle
_AT_WORK = f"""
    SELECT project FROM runs WHERE {IS_UNFINISHED}
    UNION SELECT project FROM holds WHERE state = 'open'
    UNION SELECT project FROM blockers WHERE state = 'owned' OR state = 'open' AND updated > :lately"""


def identity(store: Store) -> str:
    return str(store.db.execute("SELECT id FROM identity").fetchone()[0])


def events_after(store: Store, last: int, most: int) -> list[dict[str, Any]]:
    """The store has one writer at a time, so no event can appear behind `last`."""
    query = f"SELECT {', '.join(EVENT_COLUMNS)}, data FROM events WHERE id > ? ORDER BY id LIMIT ?"
    found = store.db.execute(query, [last, most])
    return [dict(zip(EVENT_COLUMNS, row, strict=True), data=json.loads(data)) for *row, data in found]


def first_event(store: Store, project: str) -> int:
    return int(store.db.execute("SELECT coalesce(min(id), 0) FROM events WHERE project = ?", [project]).fetchone()[0])


def unpushed(store: Store) -> dict[str, int]:
    """How much the ledger does not have yet."""
    (events,) = store.db.execute(
        "SELECT count(*) FROM events WHERE id > ?", [store.memberships.own().pushed]
    ).fetchone()
    return {"events": events, "messages": len(store.team_messages.at("queued"))}


def note_pushes(store: Store, records: Mapping[Any, Sequence[Stored]]) -> None:
    rows = [(table, record.id, record.version) for table, each in records.items() for record in each]
    store.db.executemany("REPLACE INTO pushed VALUES (?, ?, ?)", rows)


def forget_pushes(store: Store) -> None:
    store.db.execute("DELETE FROM pushed")


def forget_unfinished_runs(store: Store) -> None:
    store.db.execute(f"DELETE FROM pushed WHERE kind = 'runs' AND id IN (SELECT id FROM runs WHERE {IS_UNFINISHED})")


def projects_at_work(store: Store) -> list[str]:
    query = f"{_AT_WORK} UNION SELECT id FROM shared_projects WHERE visited > :lately"
    return [project for (project,) in store.db.execute(query, {"lately": store.now - _LATELY})]


def awaits_news(store: Store) -> bool:
    """Whether a sync is due, something here may be answered or claimed elsewhere, or a helper may soon report."""
    member = store.memberships.own()
    query = f"""SELECT 1 FROM shared_projects WHERE origin != '' AND (id IN ({_AT_WORK})
            OR visited > :lately AND EXISTS (SELECT 1 FROM helpers WHERE running AND updated > :lately))
        UNION ALL SELECT 1 FROM team_messages WHERE state = 'queued' OR state = 'sent' AND updated > :lately
        UNION ALL SELECT 1 FROM shared_projects WHERE visited > :synced AND visited <= :now
        UNION ALL SELECT 1 FROM events WHERE id > :pushed LIMIT 1"""
    values = {"now": store.now, "lately": store.now - _LATELY, "synced": member.synced or 0, "pushed": member.pushed}
    return bool(store.db.execute(query, values).fetchall())
