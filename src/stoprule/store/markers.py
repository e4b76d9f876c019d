"""Marker files let the shell guard skip Python. They are derived from the database and say only "look here".

    open/SESSION     this session's stops matter
    watch/SESSION    its prompts, failures and end matter
    mail/SESSION     something is waiting to be said to it, its run is thought to be idle, or its transcript is sought
    open/.unowned    a line for each run without an owner: ",TOLD,SESSIONS, CHECKOUT" (also in watch/)
    watch/.team      this store has lately synced with a team's ledger, so the start of any session matters
    FOLDER/.all      a session's id cannot be a file name, so every session matters
    watch/.all       also while a person has a run paused: any session's agent may resume it once they type there

A folder exists only while it has a marker. A marker is made before the commit that needs it and removed after the
commit that ends the need, both under the write lock. So a crash can leave one too many, which costs an interpreter
start, and never one too few, which would silence a session.
"""

from __future__ import annotations

import os

from stoprule.core.records import LIVE, UNFINISHED
from stoprule.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3


FOLDERS = ("open", "watch", "mail")
SPOOL = "spool"
TEAM = "watch/.team"
_IN_A_TEAM = "SELECT 1 FROM memberships WHERE updated > strftime('%s', 'now', '-30 days') + 0"
_PAUSED = "SELECT 1 FROM runs WHERE state = 'paused' AND json_extract(doc, '$.paused_by_a_person')"
_UNOWNED = ".unowned"
_SESSIONS = f"""
    SELECT owner, state IN {LIVE}, json_extract(doc, '$.nudge') IS NOT NULL
        OR (SELECT json_extract(doc, '$.seeks_transcript') FROM sessions WHERE sessions.id = owner)
    FROM runs WHERE state IN {UNFINISHED} AND owner IS NOT NULL
    UNION SELECT session, 1, NOT json_extract(doc, '$.reminded') FROM fires WHERE stage IN ('due', 'held')
    UNION SELECT session, stage = 'put_off', 0 FROM fires WHERE stage IN ('put_off', 'noticed')
    UNION SELECT asker.value, 1, 0 FROM holds, json_each(holds.doc, '$.sessions') AS asker WHERE state = 'open'
    UNION SELECT id, has_answer, 1 FROM sessions WHERE has_mail = 1
    UNION SELECT id, 1, 0 FROM sessions WHERE finished IS NOT NULL
    UNION SELECT reporter.value, 0, 0 FROM blockers, json_each(blockers.doc, '$.sessions') AS reporter
        WHERE state = 'owned'
    UNION SELECT owner_session, 0, 0 FROM blockers WHERE state = 'owned' AND owner_session IS NOT NULL
"""
# An ended session is watched only for being resumed, so that it does not slow other sessions' stops.
_WITH_ENDINGS = f"""
    WITH marked(session, stops, mail) AS ({_SESSIONS})
    SELECT marked.*, json_extract(doc, '$.ended') FROM marked LEFT JOIN sessions ON sessions.id = marked.session
"""
_OWNERLESS = f"""
    SELECT json_extract(doc, '$.place.checkout'), json_extract(doc, '$.told'), json_extract(doc, '$.former_owner')
    FROM runs WHERE state IN {UNFINISHED} AND NOT is_unit AND owner IS NULL AND json_extract(doc, '$.runner') IS NULL
"""


def wanted(db: sqlite3.Connection) -> dict[str, str]:
    """The path and content of every marker that should exist."""
    found = {}
    for session, stops_matter, has_mail, has_ended in db.execute(_WITH_ENDINGS):
        for folder, needed in zip(FOLDERS, (stops_matter, True, has_mail), strict=True):
            if needed and (folder == "watch" or not has_ended):
                found[f"{folder}/{file_name(session)}"] = ""
    found |= {f"{folder}/{name.split()[2]}": "" for name in spooled() for folder in FOLDERS}
    lines = ""
    for checkout, told, former_owner in db.execute(_OWNERLESS):
        lines += "," + "".join(filter(_fits_a_list, told)) + f", {checkout}\n"
        if former_owner:
            found[f"watch/{file_name(former_owner)}"] = ""
    if lines:
        found[f"open/{_UNOWNED}"] = found[f"watch/{_UNOWNED}"] = lines
    if db.execute(_PAUSED).fetchall():
        found["watch/.all"] = ""
    if db.execute(_IN_A_TEAM).fetchall():
        found[TEAM] = ""
    return found


def spooled() -> list[str]:
    """The files of events that have not been processed yet, oldest first."""
    names = os.listdir(folder) if os.path.isdir(folder := paths.state(SPOOL)) else ()
    return sorted(name for name in names if name.endswith(" kept"))


def present() -> dict[str, str]:
    found = {}
    for folder in FOLDERS:
        for name in os.listdir(path) if os.path.isdir(path := paths.state(folder)) else ():
            found[f"{folder}/{name}"] = _read(f"{path}/{name}") if name == _UNOWNED else ""
    return found


def stops_matter(session: str) -> bool:
    return os.path.exists(paths.state("open", file_name(session)))


def add_missing(db: sqlite3.Connection) -> bool:
    """Call before the commit. Returns whether `remove_leftovers` has work to do after it."""
    should, does = wanted(db), present()
    for name, text in should.items():
        if name not in does or not set(text.splitlines()).issubset(does[name].splitlines()):
            os.makedirs(paths.state(os.path.dirname(name)), exist_ok=True)
            does[name] = does.get(name, "") + text
            paths.write_whole(paths.state(name), does[name])
    return should != does or bool(_empty_folders(should))


def remove_leftovers(db: sqlite3.Connection) -> None:
    """Call in a transaction of its own, after the commit."""
    does, should = present(), wanted(db)  # in this order, because the spool makes its markers without the lock
    for name, text in does.items():
        if name not in should:
            os.unlink(paths.state(name))
        elif text != should[name]:
            paths.write_whole(paths.state(name), should[name])
    for folder in _empty_folders(should):
        try:
            os.rmdir(folder)
        except OSError:
            pass  # the spool has just put a marker there


def _empty_folders(markers: dict[str, str]) -> list[str]:
    needed = {name.partition("/")[0] for name in markers}
    return [path for folder in FOLDERS if folder not in needed and os.path.isdir(path := paths.state(folder))]


def file_name(session: str) -> str:
    plain = session.isascii() and session.replace("-", "").replace("_", "").isalnum() and len(session) < 200
    return session if plain else ".all"


def _fits_a_list(character: str) -> bool:
    return character.isalnum() or character in ",-_"


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())
