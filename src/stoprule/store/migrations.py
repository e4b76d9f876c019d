"""The schema, as numbered steps. A released step never changes: add another, and raise `db.FORMAT`."""

from __future__ import annotations

import json

from stoprule.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from typing import Any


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


def _units_become_runs(db: sqlite3.Connection) -> None:
    """Each unit that a plan had begun becomes a child run, and "paused" becomes three states."""
    _execute(
        db,
        """
        ALTER TABLE runs ADD COLUMN is_unit DEFAULT 0;
        ALTER TABLE sessions ADD COLUMN finished;
        CREATE INDEX sessions_that_finished ON sessions (finished) WHERE finished IS NOT NULL;
        DROP INDEX runs_by_project;
        DROP INDEX runs_by_parent;
        DROP INDEX runs_by_family;
        CREATE INDEX runs_by_project ON runs (project, is_unit);
        CREATE INDEX runs_by_parent ON runs (parent, is_unit, state);
        CREATE INDEX runs_by_family ON runs (family, is_unit);
        CREATE INDEX runs_by_kind ON runs (is_unit, state)
        """,
    )
    for key, updated, doc in db.execute("SELECT id, updated, doc FROM runs ORDER BY id").fetchall():
        run = json.loads(doc)
        units, keys = run.pop("units", {}), dict[str, int]()
        if run.pop("awaits_owner", False) or run.get("retry_at"):
            run["state"] = "limited" if run.get("retry_at") else "ready"
        if run["escalation"]:
            rule = run["escalation"].setdefault("rule", "")
            run["escalation"]["for_units"] = bool(run["plan"] and (rule == "parked" or run["escalation"].get("hold")))
        if run["state"] not in ("done", "cancelled"):
            for unit in [*units.get("parked", []), *filter(None, [units.get("current")])]:
                keys[unit["ref"]] = _add_unit(db, key, updated, run, unit, keys)
        db.execute("UPDATE runs SET doc = ?, state = ? WHERE id = ?", [json.dumps(run), run["state"], key])


def _add_unit(
    db: sqlite3.Connection, parent: int, updated: float, run: dict[str, Any], unit: dict[str, Any], keys: dict[str, int]
) -> int:
    """The unit's work is in its commit or, without one, still in the checkout. Its questions move to the new run."""
    rows = db.execute("SELECT holds.id, doc FROM holds, json_each(doc, '$.runs') WHERE value = ?", [parent])
    questions = {key: json.loads(doc) for key, doc in rows.fetchall()}
    is_parked = unit["stage"] in ("parked", "leaving")
    own = [
        key
        for key in questions
        if key in unit["holds"] or (not is_parked and questions[key]["started"] >= unit["started"])
    ]
    asked = next((key for key in own if questions[key]["state"] == "open"), None)
    if not is_parked and run["escalation"] and run["escalation"].get("hold") in own:  # the whole run stopped for it
        is_parked, unit = True, unit | run["escalation"] | {"reason": run["reason"]}
    work = {name: unit[name] for name in ("title", "number", "ref", "advice", "files")} | {
        "key": "",
        "occurrence": sum(number < unit["number"] for number in unit["namesakes"]),
        "stage": "parked" if is_parked else "working",
        "is_due": unit["is_due"] or bool(own and not asked),
        "was_parked": unit["reason"],
        "after": [keys[ref] for ref in unit["after"] if ref in keys],
        "copy": unit["commit"],
        "users_files": None if unit["commit"] else unit["dirty"],
    }
    state = "escalated" if is_parked else "active"
    child = {name: run[name] for name in ("project", "name", "family", "started", "restart")} | {
        "goal": unit["title"],
        "parent": parent,
        "state": state,
        "reason": unit["reason"] if is_parked else None,
        "escalation": {"cause": unit["cause"], "rule": unit["rule"], "hold": asked} if is_parked else None,
        "unheard": {f"H{key}": False for key in own if run.get("unheard", {}).pop(f"H{key}", None) is not None},
        "place": {"checkout": ""},
        "gates": {name: value for name, value in run["gates"].items() if name in ("checks", "folder", "check_seconds")},
        "unit": work,
    }
    row = [updated, json.dumps(child), run["project"], run["name"], state, parent, run["family"]]
    names = "updated, doc, project, name, state, parent, family, is_unit"
    child_key = db.execute(f"INSERT INTO runs ({names}) VALUES (?, ?, ?, ?, ?, ?, ?, 1)", row).lastrowid or 0
    for key in own:
        runs = [child_key if each == parent else each for each in questions[key]["runs"]]
        db.execute("UPDATE holds SET doc = ? WHERE id = ?", [json.dumps(questions[key] | {"runs": runs}), key])
    return child_key


STEPS = [_create, _split_runs, _units_become_runs]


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
