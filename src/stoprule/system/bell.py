"""Lets one process wake another without polling. A bell is a named pipe in the state folder, and carries no text."""

from __future__ import annotations

import os

from stoprule.system import locks, paths, platform
from stoprule.text import digest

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
    def __init__(self, name: str, lock: locks.Lock) -> None:
        self._path, self._lock = _path(name), lock
        if not os.path.exists(self._path):
            os.mkfifo(self._path, 0o600)
        self._pipe = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)  # as a writer too, so that it never reads an end

    @classmethod
    def listen(cls, name: str) -> Bell | None:
        """None if another process is listening. A ring after this returns is never missed."""
        return cls(name, lock) if (lock := locks.if_free(_lock_path(name))) else None

    def wait(self, seconds: float | None, *readable: int, hang_up: int | None = None) -> list[int]:
        """Block until it rings, one of `readable` is, or the far end of `hang_up` closes. Returns which of those."""
        ready = platform.wait(seconds, (self._pipe, *readable), hang_up)
        if self._pipe in ready:
            os.read(self._pipe, 65536)
        return [each for each in ready if each != self._pipe]

    def close(self) -> None:
        if self._pipe >= 0:
            os.close(self._pipe)
            self._lock.close()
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


def present(name: str) -> locks.Lock:
    """Say that something is going on, until the result is closed or this process ends. Several may at once."""
    return locks.Lock(_lock_path(name), shared=True)


def is_present(name: str) -> bool:
    return locks.is_taken(_lock_path(name))


def remove_unused(made_before: float) -> None:
    for entry in os.scandir(folder) if os.path.isdir(folder := paths.state(FOLDER)) else ():
        if entry.name.endswith(".lock") and entry.stat().st_mtime < made_before and (lock := locks.if_free(entry.path)):
            with lock:
                try:
                    os.unlink(entry.path)
                    os.unlink(entry.path.removesuffix(".lock"))
                except FileNotFoundError:
                    pass  # it is a presence, and has no pipe


def _lock_path(name: str) -> str:
    os.makedirs(paths.state(FOLDER), mode=0o700, exist_ok=True)
    return _path(name) + ".lock"


def _path(name: str) -> str:
    return paths.state(FOLDER, digest(name.encode(errors="replace")))
