"""Which runs a live runner holds. Its lock is the kernel's, so it goes with the process, however that ends."""

import fcntl
import os
from typing import IO

from stoprule.core import budget, runs
from stoprule.core.records import Run
from stoprule.service import apply
from stoprule.store.db import Store
from stoprule.system import paths
from stoprule.text import digest


def lock_file(project: str, name: str, kind: str) -> IO[bytes]:
    os.makedirs(paths.state("runners"), exist_ok=True)
    return open(paths.state("runners", f"{digest(os.fsencode(f'{project} {name}'))}.{kind}"), "ab")


def try_lock(file: IO[bytes]) -> bool:
    """Call inside a transaction. A test for a runner takes the lock too, and must not be mistaken for a runner."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def pause_abandoned(store: Store) -> None:
    """Pause the runs whose runner was killed. Call inside a transaction."""
    for key in [run.id for run in store.runs.unfinished() if run.runner and not _is_driven(run)]:
        run = store.runs[key]
        apply(store, budget.forgive_killed_runner(store.budgets[run.family], store.runs.family(run)))
        leave(store, run, run.runner, "its runner was killed", killed=True)


def leave(store: Store, run: Run, session: str | None, why: str, killed: bool = False) -> None:
    end_session(store, run, session)
    apply(store, runs.runner_left(store.runs[run.id], why, killed))


def end_session(store: Store, run: Run, session: str | None) -> None:
    """Free the child run that the runner's session was on, as its hook would, if it had one."""
    if (child := store.runs.owned_by(session)) and child.id != run.id:
        apply(store, runs.release(child, "its session ended"))


def _is_driven(run: Run) -> bool:
    with lock_file(run.project, run.name, "runner") as file:
        return not try_lock(file)
