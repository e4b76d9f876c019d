"""The store. `with store:` is one short write transaction; records read before it are stale inside it."""

from __future__ import annotations

import json
import os
import time
from _sqlite3 import (  # `sqlite3` is this plus date adapters, whose imports cost a tenth of a held stop
    OperationalError,
    connect,
)

from stoprule.core.model import UNFINISHED, Blocker, Case, Fire, Helper, Hold, Note, Run, Session
from stoprule.store import markers
from stoprule.store.table import Table
from stoprule.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable

FILE = "stoprule.db"
FORMAT = 1  # the number of steps in migrations.py
IS_UNFINISHED = f"state IN {UNFINISHED}"
PRUNE_EVERY = 1000  # events, or helpers
_TRIES = 6  # waits for the write lock, each as long as the store's patience
_LONG_JOURNAL = 256 * 1024


class Store:
    def __init__(self, clock: Callable[[], float] = time.time, patience: float = 5.0) -> None:
        self.path, self.clock, self.now = paths.state(FILE), clock, clock()
        self.silent = False  # in observe mode the hook tells nobody anything
        self.on_next_transaction: Callable[[], None] | None = None  # spares the hook a transaction of its own
        self.db = db = _connect(self.path, patience)
        self.runs = Table(db, "runs", Run, "project", "name", "state", "owner", "parent")
        self.sessions = Table(db, "sessions", Session, "has_mail", "has_answer")
        self.helpers = Table(db, "helpers", Helper, "session", "agent", "name", "running", "owes_report")
        self.blockers = Table(db, "blockers", Blocker, "project", "state", "owner_session")
        self.fires = Table(db, "fires", Fire, "project", "session", "blocker", "stage")
        self.holds = Table(db, "holds", Hold, "project", "state")
        self.notes = Table(db, "notes", Note, "state", "due")
        self.cases = Table(db, "cases", Case, "project", "fire")
        self._tables = [table for table in vars(self).values() if isinstance(table, Table)]

    def __enter__(self) -> Store:
        self._lock()
        self.refresh()
        if first := self.on_next_transaction:
            self.on_next_transaction = None
            first()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self.db:
            if failure:
                self.db.rollback()
                return
            for table in self._tables:
                table.save()
            has_leftovers = markers.add_missing(self.db)
        if has_leftovers:
            try:
                self._lock()
            except OperationalError:
                return  # the work is committed, and the next transaction removes them
            with self.db:
                markers.remove_leftovers(self.db)

    def _lock(self) -> None:
        """Wait in a queue that moves, and give up on one that stands still."""
        version = None
        for tries_left in reversed(range(_TRIES)):
            try:
                self.db.execute("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                earlier, version = version, self.db.execute("PRAGMA data_version").fetchone()
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or version == earlier or not tries_left:
                    raise

    def refresh(self) -> None:
        """Read the clock again, and forget the records read so far."""
        self.now = self.clock()
        for table in self._tables:
            table.reset(self.now)

    def close(self) -> None:
        self.db.close()

    def abandon(self) -> None:
        """Get ready to exit without closing. Closing syncs the journal to disk, so it waits until that is long."""
        if os.path.getsize(self.path + "-wal") > _LONG_JOURNAL:
            self.close()

    def session(self, key: str) -> Session:
        return self.sessions.get(key) or self.sessions.track(Session(id=key))

    def run_of(self, session: str | None) -> Run | None:
        """The unfinished run that this session owns. A blank id owns nothing."""
        return self.runs.last(f"{IS_UNFINISHED} AND owner = ?", session) if session else None

    def unfinished_run(self, project: str, name: str) -> Run | None:
        return self.runs.last(f"{IS_UNFINISHED} AND project = ? AND name = ?", project, name)

    def unfinished_runs(self) -> list[Run]:
        return self.runs.where(IS_UNFINISHED)

    def log(
        self, kind: str, project: str, session: str | None, run: Run | None = None, rule: str = "", /, **data: object
    ) -> None:
        """Append to the history."""
        if run:
            data = {"name": run.name, "phase": run.phase, **data}
        row = (self.now, project, session, run.id if run else None, kind, rule, json.dumps(data))
        self._prune_at(self.db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0)

    def add_helper(self, helper: Helper) -> Helper:
        self._prune_at(self.helpers.add(helper).id)  # helpers that report no blocker leave no event
        return helper

    def _prune_at(self, number: int) -> None:
        if number % PRUNE_EVERY == 0:
            from stoprule.store.prune import prune

            prune(self)


def _connect(path: str, patience: float) -> sqlite3.Connection:
    if not os.path.exists(path):
        _create(path)
    db = connect(path, timeout=patience, isolation_level=None)
    db.execute("PRAGMA synchronous = NORMAL")
    if db.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
        from stoprule.store.migrations import migrate

        migrate(db, path)
    return db


def _create(path: str) -> None:
    """Build the database aside, because SQLite does not wait for a lock while it switches to a write-ahead log."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    draft = f"{path}.{os.getpid()}.tmp"
    os.close(os.open(draft, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600))
    try:
        db = connect(draft, isolation_level=None)
        db.execute("PRAGMA journal_mode = WAL")
        db.close()
        os.link(draft, path)
    except FileExistsError:
        pass  # another process got there first
    finally:
        os.unlink(draft)
