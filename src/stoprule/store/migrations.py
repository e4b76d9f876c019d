"""The schema, as numbered steps. A released step never changes: add another, and raise `db.FORMAT`."""

from __future__ import annotations

import json

from stoprule.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3


_FIRST = """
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
"""

# For format 2: the parts into which a run's fields were sorted.
_PARTS = {
    "place": "checkout home in_git branch lanes worktree_words foreign_checkouts foreign_branches",
    "progress": "stalls fresh seen earned last_commit last_tree phase_changed advances",
    "gates": "phase phases checks check_seconds results rounds pull_request attempts verified",
    "budget": "limits used clock_since unpriced",
    "plan": "plan plan_size unit ticked",
    "escalation": "cause stopped_by lacks",
}
_RENAMED = {"plan": "file", "plan_size": "size", "stopped_by": "hold"}


def _create(db: sqlite3.Connection) -> None:
    _execute(db, _FIRST)


def _split_runs(db: sqlite3.Connection) -> None:
    """Rows get versions, a run's fields are sorted into parts, and budgets and reports move to tables of their own."""
    for table in ("runs", "sessions", "helpers", "blockers", "fires", "holds", "notes", "cases"):
        db.execute(f"ALTER TABLE {table} ADD COLUMN version DEFAULT 1")
    _execute(
        db,
        """
        ALTER TABLE runs ADD COLUMN family;
        CREATE INDEX runs_by_family ON runs (family);
        CREATE INDEX holds_by_state ON holds (state);
        CREATE TABLE budgets (id INTEGER PRIMARY KEY, version, updated, doc);
        CREATE TABLE fire_texts (id INTEGER PRIMARY KEY, version, updated, doc);
        CREATE TABLE memberships (id INTEGER PRIMARY KEY, version, updated, doc);
        CREATE TABLE shared_projects (id TEXT PRIMARY KEY, version, updated, doc, origin, visited);
        CREATE TABLE team_messages (id TEXT PRIMARY KEY, version, updated, doc, state);
        CREATE TABLE pushed (kind, id INTEGER, version, PRIMARY KEY (kind, id));
        INSERT INTO fire_texts SELECT id, 1, updated, json_object('text', json_extract(doc, '$.text')) FROM fires;
        UPDATE fires SET doc = json_remove(doc, '$.text');
        UPDATE notes SET doc = json_set(doc, '$.about',
            substr(json_extract(doc, '$.title'), 1, instr(json_extract(doc, '$.title'), ' ') - 1))
            WHERE json_extract(doc, '$.event') = 'hold';
        UPDATE sessions SET doc = json_remove(doc, '$.has_mail');
        UPDATE helpers SET doc = json_set(doc, '$.long_report', json_object(
            'digest', json_extract(doc, '$.long_report.digest'),
            'text', json_extract(doc, '$.long_report.text'),
            'problems', json(CASE json_extract(doc, '$.long_report.verdict') WHEN 'none' THEN '[]'
                ELSE json_array(json_remove(json_extract(doc, '$.long_report'), '$.digest', '$.text')) END)
        )) WHERE json_type(doc, '$.long_report') = 'object'
        """,
    )
    families: dict[int, int] = {}
    for key, updated, doc in db.execute("SELECT id, updated, doc FROM runs ORDER BY id").fetchall():
        run = json.loads(doc)
        run |= {part: {_RENAMED.get(name, name): run.pop(name) for name in _PARTS[part].split()} for part in _PARTS}
        run["plan"] = run["plan"] if run["plan"]["file"] else None
        run["escalation"] = run["escalation"] if run["escalation"]["cause"] else None
        run["family"] = families[key] = families.get(run["parent"], key)
        if (run["reason"] or "").startswith("its owner is on the child run") and run["told"]:
            run["left_by"] = run["told"][0]
        budget = json.dumps(run.pop("budget"))
        db.execute("UPDATE runs SET doc = ?, family = ? WHERE id = ?", [json.dumps(run), run["family"], key])
        if run["family"] == key:
            db.execute("INSERT INTO budgets VALUES (?, 1, ?, ?)", [key, updated, budget])


STEPS = [_create, _split_runs]


def migrate(db: sqlite3.Connection, path: str) -> None:
    db.execute("BEGIN IMMEDIATE")
    with db:
        (version,) = db.execute("PRAGMA user_version").fetchone()  # another process may have got there first
        if version > len(STEPS):
            raise Refusal(f"{path} was written by a newer stoprule; upgrade this one.")
        for step in STEPS[version:]:
            step(db)
        db.execute(f"PRAGMA user_version = {len(STEPS)}")


def _execute(db: sqlite3.Connection, script: str) -> None:
    """`executescript` would commit the transaction."""
    for statement in script.split(";"):
        db.execute(statement)
