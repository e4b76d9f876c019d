"""Keeps the store bounded. Unfinished runs, their parents and open holds are never dropped, nor are users' cases."""

from __future__ import annotations

from stoprule.store.db import IS_UNFINISHED, Store

DAY = 86400
HISTORY_DAYS = 180
SESSION_DAYS = 14
MAX_EVENTS = 1_000_000
_BATCH = 5000  # events at a time, so that no transaction is long

_OLD = {
    "sessions": (SESSION_DAYS, f"id NOT IN (SELECT owner FROM runs WHERE {IS_UNFINISHED} AND owner IS NOT NULL)"),
    "helpers": (SESSION_DAYS, "1"),
    "notes": (SESSION_DAYS, "state != 'queued'"),
    "runs": (HISTORY_DAYS, f"NOT {IS_UNFINISHED} AND id NOT IN (SELECT parent FROM runs WHERE parent IS NOT NULL)"),
    "holds": (HISTORY_DAYS, "state != 'open'"),
    "fires": (HISTORY_DAYS, "1"),
    "blockers": (HISTORY_DAYS, "state != 'raised' AND id NOT IN (SELECT blocker FROM fires WHERE blocker IS NOT NULL)"),
}


def prune(store: Store) -> None:
    for fire in store.fires.where("stage IN ('due', 'held') AND updated < ?", store.now - SESSION_DAYS * DAY):
        fire.stage = "closed"  # its session was killed
    for table, (days, condition) in _OLD.items():
        store.db.execute(f"DELETE FROM {table} WHERE updated < ? AND {condition}", [store.now - days * DAY])
    store.db.execute(
        f"""DELETE FROM events WHERE id IN (
                SELECT id FROM events WHERE run IS NULL OR run NOT IN (SELECT id FROM runs WHERE {IS_UNFINISHED})
                ORDER BY id LIMIT {_BATCH}
            ) AND (at < ? OR id <= (SELECT max(id) FROM events) - ?)""",
        [store.now - HISTORY_DAYS * DAY, MAX_EVENTS],
    )
