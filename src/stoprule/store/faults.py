"""The hook's own failures, and damage to the database.

Failures go to a plain file, since the database may be what failed. A damaged database is set aside, never deleted, and
the next command starts a new one.
"""

import json
import os
import sqlite3
import time

from stoprule.detect.redact import safe
from stoprule.store import db
from stoprule.system import locks, paths

FILE = "faults.log"
LAUNCH_FILE = "launch-fault"  # written by the shell guard when Python does not start
_ROTATED = "faults.log.1"
_ASIDE = "damaged-"
_ROTATE_AT = 128 * 1024


def record(text: str) -> None:
    path = paths.state(FILE)
    os.makedirs(paths.state(), mode=0o700, exist_ok=True)
    if os.path.exists(path) and os.path.getsize(path) > _ROTATE_AT:
        os.replace(path, paths.state(_ROTATED))
    with open(path, "a", encoding="utf-8") as file:
        file.write(json.dumps([time.time(), safe(text)[:600]]) + "\n")


def since(moment: float) -> list[tuple[float, str]]:
    found = []
    for path in filter(os.path.exists, map(paths.state, (_ROTATED, FILE))):
        with open(path, encoding="utf-8", errors="replace") as file:
            for line in file:
                try:
                    at, text = json.loads(line)
                except ValueError:
                    continue  # cut short by a full disk
                found.append((at, text))
    if os.path.exists(path := paths.state(LAUNCH_FILE)):
        with open(path, encoding="utf-8", errors="replace") as file:
            found.append((os.path.getmtime(path), file.read().strip()))
    return sorted(fault for fault in found if fault[0] >= moment)


def archive() -> None:
    for name in (_ROTATED, FILE, LAUNCH_FILE):
        if os.path.exists(path := paths.state(name)):
            os.replace(path, path.removesuffix(".1") + ".old")


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def damage() -> str | None:
    """What SQLite finds wrong with the database."""
    connection = sqlite3.connect(paths.state(db.FILE))
    try:
        finding = str(connection.execute("PRAGMA quick_check(1)").fetchone()[0])
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        finding = str(error)
    finally:
        connection.close()
    return None if finding == "ok" else finding


def set_aside() -> str | None:
    """Returns the folder with the damaged files, or None if another process has dealt with them."""
    with locks.Lock(paths.state()):
        if not os.path.exists(paths.state(db.FILE)) or not damage():
            return None
        folder = paths.state(f"{_ASIDE}{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        os.mkdir(folder, 0o700)
        for name in (db.FILE + "-wal", db.FILE + "-shm", db.FILE):
            if os.path.exists(paths.state(name)):
                os.rename(paths.state(name), os.path.join(folder, name))
        return folder


def set_aside_so_far() -> list[str]:
    return [paths.state(name) for name in sorted(os.listdir(paths.state())) if name.startswith(_ASIDE)]
