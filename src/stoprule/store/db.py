"""The store. `with store:` is one short write transaction, and only inside one can a change be saved."""

from __future__ import annotations

import os
import time
from _sqlite3 import (  # `sqlite3` is this plus date adapters, whose imports cost a tenth of a held stop
    OperationalError,
    connect,
)

from stoprule.core.records import Stored
from stoprule.light import json
from stoprule.record import Any
from stoprule.store import markers, tables
from stoprule.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable

    from stoprule.core.change import Event


FILE = "stoprule.db"
FORMAT = 3  # the number of steps in migrations.py
PRUNE_EVERY = 1000  # rows of any one table
_LONGEST_WAIT = 90  # seconds for the write lock, in steps of the store's patience
TEAM_WAKE_UP = "team"
WEB = "web"  # a folder with the wake-up name of each running `stoprule web`
_LONG_JOURNAL = 768 * 1024  # every hook reads the journal, but starting a new one syncs the disk five times


class Store:
    def __init__(self, clock: Callable[[], float] = time.time, patience: float = 5.0) -> None:
        self.path, self.clock, self.now = paths.state(FILE), clock, clock()
        self.deadline: float | None = None  # by the monotonic clock, when to stop waiting for the write lock
        self.observing = False  # in observe mode the hook tells nobody anything
        self.heard: set[str] = set()  # the last transaction's wake-ups that had a listener
        self._wake_ups: set[str] = set()
        self.has_team_news = False  # this transaction has something for a team's ledger
        self._changes = 0
        self._with_next: Stored | None = None
        self.db = db = _connect(self.path, patience)
        self.runs = tables.RunTable(db)
        self.budgets = tables.BudgetTable(db)
        self.sessions = tables.SessionTable(db)
        self.helpers = tables.HelperTable(db)
        self.blockers = tables.BlockerTable(db)
        self.detections = tables.DetectionTable(db)
        self.detection_texts = tables.DetectionTextTable(db)
        self.questions = tables.QuestionTable(db)
        self.notes = tables.NoteTable(db)
        self.cases = tables.CaseTable(db)
        self.memberships = tables.MembershipTable(db)
        self.shared_projects = tables.SharedProjectTable(db)
        self.team_messages = tables.TeamMessageTable(db)
        self._tables: dict[type, tables.Table[Any]] = {
            table.kind: table for table in vars(self).values() if isinstance(table, tables.Table)
        }

    def __enter__(self) -> Store:
        self._lock()
        self.refresh()
        self._wake_ups, self.has_team_news, self._changes = set(), False, self.db.total_changes
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self.db:
            if failure:
                self.db.rollback()
                return
            if self._with_next:
                self.save(self._with_next)
            has_leftovers = markers.add_missing(self.db)
        self._with_next = None
        if self.has_team_news and os.path.exists(paths.state(markers.TEAM)):
            self.wake(TEAM_WAKE_UP)
        has_changed = self.db.total_changes > self._changes
        pages = os.listdir(folder) if has_changed and os.path.isdir(folder := paths.state(WEB)) else []
        self._wake_ups.update(pages)
        self.heard = set()
        if self._wake_ups:
            from stoprule.system.wake_up import wake

            self.heard = set(filter(wake, self._wake_ups)) - {TEAM_WAKE_UP, *pages}
        if has_leftovers:
            try:
                self._lock()
            except OperationalError:
                return  # the work is committed, and the next transaction removes the leftover markers
            with self.db:
                markers.remove_leftovers(self.db)

    def _lock(self) -> None:
        """Keep waiting for the write lock while other writers commit, and give up once none does."""
        version, deadline = None, self.deadline or time.monotonic() + _LONGEST_WAIT
        while True:
            try:
                self.db.execute("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                earlier, version = version, self.db.execute("PRAGMA data_version").fetchone()
                if not is_locked(error) or version == earlier or time.monotonic() > deadline:
                    raise

    def table(self, name: str) -> tables.Table[Any]:
        """By its stored name."""
        return next(table for table in self._tables.values() if table.name == name)

    def refresh(self) -> None:
        """Read the clock again."""
        self.now = self.clock()

    def roll_back(self) -> None:
        """End any transaction that a signal has cut short."""
        self.db.rollback()

    def close(self) -> None:
        self.db.close()

    def abandon(self) -> None:
        """Prepare to exit without closing. Closing syncs the journal to disk, so only a long journal is worth it."""
        if os.path.getsize(self.path + "-wal") > _LONG_JOURNAL:
            self.close()

    def save(self, record: Stored) -> None:
        """Use cases go through `service.apply`, which also acts on a change's events."""
        assert self.db.in_transaction
        self._prune_at(self._tables[type(record)].save(record, self.now))

    def save_with_next(self, record: Stored | None) -> None:
        """Save this record with the next commit, as proof that a use case's transaction took effect."""
        self._with_next = record

    def log(self, event: Event, **more: object) -> None:
        """Append to the history."""
        self.has_team_news = True
        run, data = event.run, event.details() | more
        if run:
            data = {"name": run.name, "phase": run.gates.phase, **data}
        if run and run.unit:  # the log shows a plan as one run
            data = {**data, "unit": run.unit.number, "unit_run": run.id}
        project, key = event.project or (run and run.project), run and (run.parent if run.unit else run.id)
        row = (self.now, project, event.session, key, event.kind, event.rule, json.dumps(data))
        self._prune_at(self.db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid)

    def wake(self, wake_up: str) -> None:
        """Send this wake-up once the transaction is committed."""
        self._wake_ups.add(wake_up)

    def has_news(self, project: str, session: str) -> bool:
        return tables.has_news(self.db, project, session)

    def markers_in_step(self) -> bool:
        self._lock()
        with self.db:
            return markers.wanted(self.db) == markers.present()

    def _prune_at(self, new_row: int | None) -> None:
        if new_row and new_row % PRUNE_EVERY == 0:
            from stoprule.store.prune import prune

            prune(self.db, self.now)


def is_locked(error: BaseException) -> bool:
    return str(getattr(error, "sqlite_errorname", "")).startswith("SQLITE_BUSY")


def _connect(path: str, patience: float) -> sqlite3.Connection:
    if not os.path.exists(path):
        _create(path)
    db = connect(path, timeout=patience, isolation_level=None)
    db.execute("PRAGMA synchronous = NORMAL")
    if db.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
        _migrate(db, path)
    return db


def _migrate(db: sqlite3.Connection, path: str) -> None:
    from stoprule.store.migrations import migrate

    migrate(db, path)


def _create(path: str) -> None:
    """Build the database under another name, because SQLite does not wait for locks while it switches to WAL."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    draft = f"{path}.{os.getpid()}.{os.urandom(4).hex()}.tmp"  # threads of one program may be here at once
    os.close(os.open(draft, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600))
    try:
        db = connect(draft, isolation_level=None)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA journal_mode = WAL")
        _migrate(db, path)
        db.close()
        os.link(draft, path)
    except FileExistsError:
        pass  # another process got there first
    finally:
        os.unlink(draft)
