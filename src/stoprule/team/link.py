"""Syncs in a thread whenever the store or the ledger changes. The notifier and each runner have a link."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from stoprule import team
from stoprule.errors import Refusal
from stoprule.store import faults, sharing
from stoprule.store.db import TEAM_WAKE_UP, Store
from stoprule.system import locks, paths, wake_up

if TYPE_CHECKING:
    from stoprule.team.sync import Sync

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30  # seconds between tries of a ledger that is down


def sync_once(store: Store) -> Sync:
    config = team.required()
    from stoprule.team.ledger import Ledger
    from stoprule.team.sync import Sync

    with contextlib.closing(Ledger(config)) as ledger:
        return Sync(store, ledger).run()


class Link(threading.Thread):
    """Only one link of a store is active. The others wait for its process to end."""

    def __init__(self, after_sync: Callable[[], object] = lambda: None) -> None:
        super().__init__(daemon=True)
        self.config, self._after_sync, self._ended = team.required(), after_sync, threading.Event()
        self._has_faulted = False

    def end(self) -> None:
        self._ended.set()
        wake_up.wake(TEAM_WAKE_UP)

    def run(self) -> None:
        with contextlib.suppress(FileNotFoundError), locks.Lock(paths.state("team-link.lock")):
            if not self._ended.is_set() and (local := wake_up.WakeUp.listen(TEAM_WAKE_UP)):
                with local:
                    pause = 0.0
                    while not self._ended.wait(pause):
                        pause = _FIRST_PAUSE if self._follow(local) else min(2 * pause + _FIRST_PAUSE, _LONGEST_PAUSE)

    def _follow(self, local: wake_up.WakeUp) -> bool:
        """Sync at each change, until a fault. Returns whether any sync succeeded."""
        from stoprule.team.ledger import Ledger
        from stoprule.team.sync import HEARTBEAT, Sync

        has_synced = False
        try:
            with contextlib.closing(Ledger(self.config)) as ledger:
                while not self._ended.is_set() and os.path.isdir(paths.state()):
                    with contextlib.closing(Store()) as store:  # reopened, since a damaged one gets replaced
                        subjects = Sync(store, ledger).run(listen=True).subjects
                    has_synced, deadline = True, time.monotonic() + HEARTBEAT
                    self._after_sync()
                    while not ledger.news() & subjects and local.wait(deadline - time.monotonic(), ledger.fileno()):
                        pass
        except Refusal:
            pass  # `team status` and `doctor` say what is wrong
        except Exception as error:
            if os.path.isdir(paths.state()) and not self._has_faulted:
                self._has_faulted = True
                with contextlib.suppress(OSError):
                    faults.record(f"In the sync with the team's ledger, {type(error).__name__}: {error}")
        return has_synced


@contextlib.contextmanager
def of_runner(store: Store, warn: Callable[[str], object]) -> Iterator[Callable[[], None]]:
    """A runner's own link, which flushes at the end. Gives a function that syncs now. A fault is only a warning."""
    link, warned = None, set()

    def attempt(action: Callable[[], object], consequence: str) -> None:
        try:
            action()
        except Refusal as fault:
            if consequence not in warned:
                warned.add(consequence)
                warn(f"{fault} {consequence}")

    def begin() -> None:
        nonlocal link
        if team.configured():
            link = Link()
            link.start()

    alone = "This run works alone meanwhile."
    attempt(begin, alone)
    try:
        yield lambda: attempt(lambda: link and sync_once(store), alone)
    finally:
        if link:
            link.end()
            store.roll_back()
            attempt(
                lambda: sync_once(store),
                f"It lacks the last {sharing.unpushed(store)['events']} events of this machine.",
            )
