"""Keeps the store bounded. Unfinished runs, their parents, open questions and users' cases are never dropped."""

from __future__ import annotations

import os
import shutil

from stoprule.store.tables import IS_OPEN_DETECTION, IS_UNFINISHED
from stoprule.system import paths, wake_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3


DAY = 86400
HISTORY_DAYS = 180
SESSION_DAYS = 14
MAX_EVENTS = 1_000_000
_BATCH = 5000  # events at a time, so that no transaction is long

_OLD = {
    "sessions": (SESSION_DAYS, f"id NOT IN (SELECT owner FROM runs WHERE {IS_UNFINISHED} AND owner IS NOT NULL)"),
    "helpers": (SESSION_DAYS, "1"),
    "notes": (SESSION_DAYS, "state != 'queued'"),
    "runs": (
        HISTORY_DAYS,
        f"""NOT {IS_UNFINISHED} AND id NOT IN (SELECT parent FROM runs WHERE parent IS NOT NULL)
        AND NOT (is_unit AND parent IN (SELECT id FROM runs WHERE {IS_UNFINISHED}))""",
    ),
    "budgets": (HISTORY_DAYS, "id NOT IN (SELECT family FROM runs)"),
    "holds": (HISTORY_DAYS, "state != 'open'"),
    "shared_projects": (HISTORY_DAYS, "1"),
    "team_messages": (HISTORY_DAYS, "1"),
    "fires": (HISTORY_DAYS, "1"),
    "fire_texts": (HISTORY_DAYS, "id NOT IN (SELECT id FROM fires)"),
    "blockers": (HISTORY_DAYS, "state != 'raised' AND id NOT IN (SELECT blocker FROM fires WHERE blocker IS NOT NULL)"),
}


def logs_of(run: int) -> str:
    """The folder with the session logs of a run and its units."""
    return paths.state("logs", str(run))


def prune(db: sqlite3.Connection, now: float) -> None:
    db.execute(  # the sessions of these detections were killed, and each would keep a marker for ever
        f"""UPDATE fires SET stage = 'closed', doc = json_set(doc, '$.stage', 'closed'), version = version + 1
        WHERE {IS_OPEN_DETECTION} AND updated < ?""",
        [now - SESSION_DAYS * DAY],
    )
    wake_up.remove_unused(made_before=now - SESSION_DAYS * DAY)
    for table, (days, condition) in _OLD.items():
        db.execute(f"DELETE FROM {table} WHERE updated < ? AND {condition}", [now - days * DAY])
    kept = {str(key) for (key,) in db.execute("SELECT id FROM runs WHERE NOT is_unit")}
    for name in set(os.listdir(logs) if os.path.isdir(logs := paths.state("logs")) else ()) - kept:
        shutil.rmtree(os.path.join(logs, name), ignore_errors=True)
    for table in ("runs", "blockers", "holds"):
        db.execute(f"DELETE FROM pushed WHERE kind = '{table}' AND id NOT IN (SELECT id FROM {table})")
    db.execute(
        f"""DELETE FROM events WHERE id IN (
                SELECT id FROM events WHERE run IS NULL OR run NOT IN (SELECT id FROM runs WHERE {IS_UNFINISHED})
                ORDER BY id LIMIT {_BATCH}
            ) AND (at < ? OR id <= (SELECT max(id) FROM events) - ?)""",
        [now - HISTORY_DAYS * DAY, MAX_EVENTS],
    )
