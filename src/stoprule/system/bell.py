"""Lets one process wake another without polling. A bell is a named pipe in the state folder, and carries no text."""

from __future__ import annotations

import fcntl
import os
import select

from stoprule.system import paths
from stoprule.text import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

FOLDER = "bells"


def of_session(session: str | None) -> str:
    """Its waiter listens to this."""
    return f"session {session}"


def of_run(run: int) -> str:
    """Its runner listens to this, while it waits for an answer."""
    return f"run {run}"


def of_wait(session: str) -> str:
    """This is present while the session has a `stoprule run wait` going."""
    return f"wait {session}"


class Bell:
    def __init__(self, name: str, lock: int) -> None:
        self._path, self._lock = _path(name), lock
        if not os.path.exists(self._path):
            os.mkfifo(self._path, 0o600)
        self._pipe = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)  # as a writer too, so that it never reads an end

    @classmethod
    def listen(cls, name: str) -> Bell | None:
        """None if another process is listening. A ring after this returns is never missed."""
        try:
            return cls(name, _lock(name, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            return None

    def wait(self, seconds: float | None, *readable: int, hang_up: int | None = None) -> list[int]:
        """Block until it rings, one of `readable` is, or the far end of `hang_up` closes. Returns which of those."""
        poll = select.poll()
        for descriptor in (self._pipe, *readable):
            poll.register(descriptor, select.POLLIN)
        if hang_up is not None:
            poll.register(hang_up, 0)
        ready = [each for each, _ in poll.poll(None if seconds is None else min(max(seconds, 0), 86400) * 1000)]
        if self._pipe in ready:
            os.read(self._pipe, 65536)
        return [each for each in ready if each != self._pipe]

    def close(self) -> None:
        if self._pipe >= 0:
            os.close(self._pipe)
            os.close(self._lock)
            self._pipe = -1

    def __enter__(self) -> Bell:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def ring(name: str) -> bool:
    """Returns whether anyone is listening."""
    try:
        pipe = os.open(_path(name), os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        os.write(pipe, b"!")
    except BlockingIOError:
        pass  # it has thousands of rings to hear already
    except BrokenPipeError:
        return False
    finally:
        os.close(pipe)
    return True


def present(name: str) -> BinaryIO:
    """Say that something is going on, until the result is closed or this process ends. Several may at once."""
    return open(_lock(name, fcntl.LOCK_SH), "rb")


def is_present(name: str) -> bool:
    try:
        os.close(_lock(name, fcntl.LOCK_EX | fcntl.LOCK_NB))
    except BlockingIOError:
        return True
    return False


def remove_unused(made_before: float) -> None:
    for entry in os.scandir(folder) if os.path.isdir(folder := paths.state(FOLDER)) else ():
        if entry.name.endswith(".lock") and entry.stat().st_mtime < made_before:
            with open(entry.path, "rb") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.unlink(entry.path)
                    os.unlink(entry.path.removesuffix(".lock"))
                except (BlockingIOError, FileNotFoundError):
                    pass  # it is in use, or it is a presence and has no pipe


def _lock(name: str, how: int) -> int:
    os.makedirs(paths.state(FOLDER), mode=0o700, exist_ok=True)
    lock = os.open(_path(name) + ".lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, how)
    except BlockingIOError:
        os.close(lock)
        raise
    return lock


def _path(name: str) -> str:
    return paths.state(FOLDER, digest(name.encode(errors="replace")))
