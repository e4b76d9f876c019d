"""A small process that outlives a killed runner just long enough to end its host, or the check that it was running.

It reads process group ids from a pipe to which only the runner writes. It also holds a lock for which the next runner
waits, so two hosts never work on one run.
"""

import fcntl
import os
import subprocess
import sys
from typing import IO

from stoprule.system import process

GRACE = 3  # seconds from SIGTERM to SIGKILL


class Reaper:
    def __init__(self, lock: IO[bytes]) -> None:
        self.reading, self.writing = os.pipe()  # we keep both ends, so a write never fails, even if the reaper is gone
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=self.reading,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    def watch(self, group: int) -> None:
        """From now on this is the group to end; 0 is none."""
        os.write(self.writing, b"%d\n" % group)

    def close(self) -> None:
        os.close(self.reading)
        os.close(self.writing)
        self.process.wait()


def _reap() -> None:
    group = 0
    for line in sys.stdin:
        group = int(line)
    if group:
        process.end_group(group, GRACE)
    os.closerange(3, 256)  # the lock

    from stoprule.service import outbox
    from stoprule.service.runners import pause_abandoned
    from stoprule.store.db import Store

    with Store(patience=15) as store:
        pause_abandoned(store)
    outbox.wake_notifier(store)


if __name__ == "__main__":
    _reap()
