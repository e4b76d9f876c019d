"""The one background process. It sleeps until a job's next deadline or message, and exits when no job has either.

It runs in the home folder, without an agent's or git's variables. On Linux the hook replaces a notifier from another
network namespace, which could reach nobody.
"""

import json
import os
import time
from contextlib import closing, suppress

from stoprule.config import settings
from stoprule.errors import BadInput
from stoprule.notify import NotifierJob, Wait
from stoprule.notify.ledger_job import LedgerJob
from stoprule.notify.replies import Replies
from stoprule.notify.sender import Sender
from stoprule.notify.spool_job import SpoolJob
from stoprule.notify.watch import Watch
from stoprule.service import outbox
from stoprule.service.outbox import NotifierProcess
from stoprule.store import faults
from stoprule.store.db import Store
from stoprule.system import paths, platform
from stoprule.system.wake_up import WakeUp

_AFTER_A_FAULT = 30  # seconds
_MOST_FAULTS = 20  # in a row; the next event then starts another notifier
_HANDOVER = 300  # seconds that an exiting notifier may take for its last step


class Notifier:
    def __init__(self) -> None:
        self.process = NotifierProcess.this()
        # Sender comes last, since it sends what the other jobs queue.
        self.jobs: list[NotifierJob] = [SpoolJob(), Watch(), Replies(), LedgerJob(), Sender()]
        self.faults = 0

    def run(self) -> None:
        while wake_up := self._listen():
            with wake_up:
                paths.write_whole(paths.state(outbox.PID_FILE), json.dumps(vars(self.process)))
                with open(platform.watch_for_removal(paths.state(outbox.PID_FILE)), "rb", buffering=0) as removed:
                    if not self._serve(wake_up, removed.fileno()):
                        return
            if not self._step():  # a process that sent a wake-up while the pipe closed has started no notifier
                return

    def _listen(self) -> WakeUp | None:
        """None if another notifier is running. One that has the wake-up pipe but no pid file is about to exit."""
        deadline = time.monotonic() + _HANDOVER
        while os.path.isdir(paths.state()) and time.monotonic() < deadline:
            if (wake_up := WakeUp.listen(outbox.NOTIFIER)) or NotifierProcess.running():
                return wake_up
            time.sleep(0.05)
        return None

    def _serve(self, wake_up: WakeUp, removed: int) -> bool:
        """True when there is nothing left to wait for, and False when this process is no longer wanted."""
        while NotifierProcess.running() == self.process:
            if NotifierProcess.this() != self.process:  # the code has been upgraded in place
                outbox.dismiss_notifier()
                outbox.start_notifier()
                break
            if not (waits := self._step()):
                outbox.dismiss_notifier()
                return True
            until = min((wait.until for wait in waits if wait.until is not None), default=None)
            readable = [descriptor for wait in waits for descriptor in wait.readable]
            if removed in wake_up.wait(None if until is None else until - time.time(), removed, *readable):
                break
        return False

    def _step(self) -> list[Wait]:
        """A failing job does not stop the others. Each reopens the store, since a damaged one gets replaced."""
        try:
            if not settings.load().needs_notifier:
                return []
        except BadInput:
            return [Wait(until=time.time() + _AFTER_A_FAULT)] if self._may_try_again() else []
        waits, has_failed = [], False
        for job in self.jobs:
            try:
                if os.path.isdir(paths.state()):
                    with closing(Store()) as store:
                        waits.append(job.step(store))
            except Exception as error:
                has_failed = True
                if not self.faults and os.path.isdir(paths.state()):
                    with suppress(OSError):
                        faults.record(f"In the notifier, {type(error).__name__}: {error}")
        if not has_failed:
            self.faults = 0
        elif self._may_try_again():
            waits.append(Wait(until=time.time() + _AFTER_A_FAULT))
        return [wait for wait in waits if wait is not None]

    def _may_try_again(self) -> bool:
        self.faults += 1
        return self.faults <= _MOST_FAULTS


if __name__ == "__main__":
    Notifier().run()
