"""A damaged database is set aside, never deleted, and the next command starts a new one."""

from __future__ import annotations

import fcntl
import os
import sqlite3
import time

from stoprule.store.db import FILE
from stoprule.system import paths

_ASIDE = "damaged-"


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def problem() -> str | None:
    """What SQLite finds wrong with the database."""
    db = sqlite3.connect(paths.state(FILE))
    try:
        finding = str(db.execute("PRAGMA quick_check(1)").fetchone()[0])
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        finding = str(error)
    finally:
        db.close()
    return None if finding == "ok" else finding


def set_aside() -> str | None:
    """Returns the folder that now holds the damaged files, or None if another process has dealt with them."""
    lock = os.open(paths.state(), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(paths.state(FILE)) or not problem():
            return None
        folder = paths.state(f"{_ASIDE}{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        os.mkdir(folder, 0o700)
        for name in (FILE + "-wal", FILE + "-shm", FILE):
            if os.path.exists(paths.state(name)):
                os.rename(paths.state(name), os.path.join(folder, name))
        return folder
    finally:
        os.close(lock)


def set_aside_so_far() -> list[str]:
    return [paths.state(name) for name in sorted(os.listdir(paths.state())) if name.startswith(_ASIDE)]
