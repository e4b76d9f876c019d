"""The schema, as numbered steps. A released step never changes: add another, and raise `db.FORMAT`."""

from __future__ import annotations

from stoprule.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

STEPS = [
    """
    CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, doc, updated, project, name, state, owner, parent);
    CREATE INDEX runs_by_state ON runs (state);
    CREATE INDEX runs_by_project ON runs (project);
    CREATE INDEX runs_by_parent ON runs (parent);
    CREATE TABLE sessions (id TEXT PRIMARY KEY, doc, updated, has_mail, has_answer);
    CREATE INDEX sessions_with_mail ON sessions (has_mail);
    CREATE TABLE helpers (id INTEGER PRIMARY KEY, doc, updated, session, agent, name, running, owes_report);
    CREATE INDEX helpers_by_session ON helpers (session);
    CREATE TABLE blockers (id INTEGER PRIMARY KEY AUTOINCREMENT, doc, updated, project, state, owner_session);
    CREATE INDEX blockers_by_state ON blockers (state, project);
    CREATE TABLE fires (id INTEGER PRIMARY KEY AUTOINCREMENT, doc, updated, project, session, blocker, stage);
    CREATE INDEX fires_by_stage ON fires (stage, session);
    CREATE INDEX fires_by_blocker ON fires (blocker);
    CREATE TABLE holds (id INTEGER PRIMARY KEY AUTOINCREMENT, doc, updated, project, state);
    CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, doc, updated, state, due);
    CREATE INDEX notes_by_state ON notes (state);
    CREATE TABLE cases (id INTEGER PRIMARY KEY AUTOINCREMENT, doc, updated, project, fire);
    CREATE TABLE events (id INTEGER PRIMARY KEY, at, project, session, run, kind, rule, data);
    CREATE INDEX events_by_project ON events (project);
    -- Tells this store's events from another machine's, once they are exported.
    CREATE TABLE identity AS SELECT lower(hex(randomblob(8))) AS id
    """,
]


def migrate(db: sqlite3.Connection, path: str) -> None:
    db.execute("BEGIN IMMEDIATE")
    with db:
        (version,) = db.execute("PRAGMA user_version").fetchone()  # another process may have got there first
        if version > len(STEPS):
            raise Refusal(f"{path} was written by a newer stoprule; upgrade this one.")
        for step in STEPS[version:]:
            for statement in step.split(";"):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(STEPS)}")
