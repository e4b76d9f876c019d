"""Locks between processes. The kernel keeps them, so a lock ends with its process, however that ends.

A lock belongs to one opening of a file: two in one process exclude each other, and a child that inherits it shares it.
"""

from __future__ import annotations

import fcntl
import os


class Lock:
    """Waits for the lock on a folder, or on a file, which it makes. It lasts until `close`, or the end of `with`."""

    def __init__(self, path: str, *, shared: bool = False, wait: bool = True) -> None:
        self._file = os.open(path, os.O_RDONLY if os.path.isdir(path) else os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BaseException:
            self.close()
            raise

    def fileno(self) -> int:
        return self._file

    def close(self) -> None:
        if self._file >= 0:
            os.close(self._file)
            self._file = -1

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def if_free(path: str) -> Lock | None:
    """The lock, or None at once if another has it."""
    try:
        return Lock(path, wait=False)
    except BlockingIOError:
        return None


def is_taken(path: str) -> bool:
    """It takes the lock for a moment to find out."""
    if lock := if_free(path):
        lock.close()
    return not lock
