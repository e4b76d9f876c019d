"""Which runs a live runner holds. Its lock is the kernel's, so it goes with the process, however that ends."""

from __future__ import annotations

import fcntl
import os
from typing import IO

from stoprule.core.model import LIVE, Run
from stoprule.messages import notes
from stoprule.notify import outbox
from stoprule.runs import family, life
from stoprule.store.db import Store
from stoprule.system import paths
from stoprule.text import digest


def lock_file(project: str, name: str, kind: str) -> IO[bytes]:
    os.makedirs(paths.state("runners"), exist_ok=True)
    return open(paths.state("runners", f"{digest(os.fsencode(f'{project} {name}'))}.{kind}"), "ab")


def try_lock(file: IO[bytes]) -> bool:
    """Call inside a transaction, so that one who only looks never makes a runner seem to be there."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def pause_abandoned(store: Store) -> None:
    """Pause the runs whose runner was killed. Call inside a transaction."""
    for run in store.unfinished_runs():
        if run.runner and not _is_held(run):
            holder = family.budget_holder(store, run)
            if not any(other.owner for other in family.members(store, run) if not other.runner):
                holder.clock_since = None  # the runner booked its time as it went, and nobody has worked since
            if run.state in LIVE or run.retry_at:
                outbox.tell(store, notes.lost_runner(run))
            leave(store, run, "its runner was killed")


def leave(store: Store, run: Run, why: str) -> None:
    """The runner is going. A run that was still under way is paused."""
    if run.state in LIVE or run.retry_at:
        life.change(store, run, "paused", "runner", why)
    end_session(store, run)
    run.runner = run.unit = None
    if run.state != "done":
        run.owner = None
    family.sync_clock(store, run)


def end_session(store: Store, run: Run) -> None:
    """Free the child run that the runner's session was on, as its hook would, if it had one."""
    if (child := store.run_of(run.runner)) and child is not run:
        life.release(store, child, "its session ended")


def _is_held(run: Run) -> bool:
    with lock_file(run.project, run.name, "runner") as file:
        return not try_lock(file)
