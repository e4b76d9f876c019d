"""Lets one process wake another without polling, through a named pipe in the state folder that carries no text."""

from __future__ import annotations

import os

from stoprule.system import locks, paths, platform
from stoprule.text import digest

FOLDER = "bells"


def of_session(session: str | None) -> str:
    """The wake-up that the session's waiter listens for."""
    return f"session {session}"


def of_run(run: int) -> str:
    """The wake-up that the run's runner listens for while it waits for an answer."""
    return f"run {run}"


def of_wait(session: str) -> str:
    """The name that is `present` while the session runs `stoprule run wait`."""
    return f"wait {session}"


class WakeUp:
    def __init__(self, name: str, lock: locks.Lock) -> None:
        self._path, self._lock = _path(name), lock
        if not os.path.exists(self._path):
            os.mkfifo(self._path, 0o600)
        self._pipe = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)  # also a writer, so that it never reads end-of-file

    @classmethod
    def listen(cls, name: str) -> WakeUp | None:
        """None if another process is listening. No wake-up that is sent after this returns is missed."""
        return cls(name, lock) if (lock := locks.if_free(_lock_path(name))) else None

    def wait(self, seconds: float | None, *readable: int, hang_up: int | None = None) -> list[int]:
        """Block until a wake-up, one of `readable` is ready, or `hang_up` is closed. Returns the ready descriptors."""
        ready = platform.wait(seconds, (self._pipe, *readable), hang_up)
        if self._pipe in ready:
            os.read(self._pipe, 65536)
        return [each for each in ready if each != self._pipe]

    def close(self) -> None:
        if self._pipe >= 0:
            os.close(self._pipe)
            self._lock.close()
            self._pipe = -1

    def __enter__(self) -> WakeUp:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def wake(name: str) -> bool:
    """Returns whether anyone is listening."""
    try:
        pipe = os.open(_path(name), os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        os.write(pipe, b"!")
    except BlockingIOError:
        pass  # the pipe is full of unread wake-ups
    except BrokenPipeError:
        return False
    finally:
        os.close(pipe)
    return True


def present(name: str) -> locks.Lock:
    """Mark `name` as in progress until the result is closed or this process ends. Several may do so at once."""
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
                    pass  # a lock made by `present` has no pipe


def _lock_path(name: str) -> str:
    os.makedirs(paths.state(FOLDER), mode=0o700, exist_ok=True)
    return _path(name) + ".lock"


def _path(name: str) -> str:
    return paths.state(FOLDER, digest(name.encode(errors="replace")))
