"""Which host's process this one descends from, and which session that process serves.

A host that is started from another's shell inherits that one's variables, and some shells are given no session id.
A hook and a shell of one session do have the same nearest host process, so the hook leaves the id under its number.
A sandboxed shell cannot see that process, so before a command the hook also leaves the id under its folder.
"""

from __future__ import annotations

import os
import re
import time

from stoprule.system import paths, platform
from stoprule.text import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

_FOLDER = "processes"
_KEPT = 7 * 86400  # seconds; a note is renewed before each command that mentions stoprule


def nearest(programs: Sequence[str]) -> tuple[str, int, list[str]] | None:
    """The closest ancestor that is one of these programs, with its process id and its arguments."""
    for pid, argv in _ancestors():
        is_script = os.path.basename(argv[0]).startswith(("node", "bun"))
        path = next((word for word in argv[is_script:] if not word.startswith("-")), "")
        for program in programs:
            if re.search(rf"(^|/){program}([-.][^/]*)?$|/{program}-(cli|code)/", path):
                return program, pid, argv
    return None


def option(program: str, *flags: str) -> str | None:
    """The value that the host was started with for one of these flags."""
    argv = found[2] if (found := nearest([program])) else []
    for word, following in zip(argv, [*argv[1:], ""], strict=False):
        flag, joined, value = word.partition("=")
        if flag in flags:
            return value if joined else following
    return None


def note(program: str, session: str, folder: str | None = None) -> None:
    names = [str(found[1])] if (found := nearest([program])) else []
    os.makedirs(paths.state(_FOLDER), mode=0o700, exist_ok=True)
    for name in [*names, _folder_note(program, folder)] if folder else names:
        paths.write_whole(paths.state(_FOLDER, name), session)
    for entry in os.scandir(paths.state(_FOLDER)):
        try:
            if entry.stat().st_mtime < time.time() - _KEPT:
                os.unlink(entry.path)
        except FileNotFoundError:
            pass  # another hook got there first


def noted(program: str) -> str | None:
    if found := nearest([program]):
        return _read(paths.state(_FOLDER, str(found[1]))) or None
    parts = os.getcwd().split("/")
    folders = ("/".join(parts[:length]) for length in range(len(parts), 1, -1))
    return next(filter(None, (_read(paths.state(_FOLDER, _folder_note(program, each))) for each in folders)), None)


def _folder_note(program: str, folder: str) -> str:
    return f"{program}-{digest(os.fsencode(os.path.realpath(folder)))}"


def _ancestors() -> Iterator[tuple[int, list[str]]]:
    pid = os.getppid()
    while pid and (found := platform.parent_and_arguments(pid)):
        yield pid, found[1]
        pid = found[0]


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
