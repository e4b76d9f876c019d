"""A small process that outlives a killed runner just long enough to end its hosts, checks and services.

The reaper reads process group ids from a pipe to which only the runner writes. It also keeps a lock for which the next
runner waits, so two hosts never work on one unit.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

from stoprule.system import locks

GRACE = 3  # seconds from SIGTERM to SIGKILL
_MOMENT = 0.1  # seconds in which git finishes a step that it has begun


class Reaper:
    def __init__(self, lock_path: str) -> None:
        self.reading, self.writing = os.pipe()  # we keep both ends, so a write never fails, even if the reaper is gone
        with locks.Lock(lock_path) as lock:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=self.reading,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    def watch(self, group: int, alive: bool = True) -> None:
        os.write(self.writing, b"%d\n" % (group if alive else -group))

    def forget(self, group: int) -> None:
        self.watch(group, alive=False)

    def close(self) -> None:
        os.write(self.writing, b"0\n")
        os.close(self.reading)
        os.close(self.writing)
        self.process.wait()


def _signal(groups: set[int], number: int) -> set[int]:
    """Returns the groups that still exist."""
    alive = set()
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            alive.add(group)
    return alive


def _reap() -> None:
    groups: set[int] = set()
    group = -1
    for group in map(int, sys.stdin):
        groups = groups | {group} if group > 0 else groups - {-group}
    time.sleep(_MOMENT if groups else 0)
    groups, deadline = _signal(groups, signal.SIGTERM), time.monotonic() + GRACE
    while (groups := _signal(groups, 0)) and time.monotonic() < deadline:
        time.sleep(_MOMENT / 10)
    _signal(groups, signal.SIGKILL)
    os.closerange(3, 256)  # releases the lock
    if not group:  # the runner exited normally
        return

    from stoprule.service import outbox
    from stoprule.service.runners import pause_abandoned
    from stoprule.store.db import Store

    with Store(patience=15) as store:
        pause_abandoned(store)
    outbox.wake_notifier(store)


if __name__ == "__main__":
    _reap()
