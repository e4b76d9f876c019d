"""Which runs have a live runner. A runner's lock is the kernel's, so it is released however the process ends."""

import os

from stoprule.core import budget, runners, runs
from stoprule.core.records import Run
from stoprule.service import apply
from stoprule.store.db import Store
from stoprule.system import locks, paths
from stoprule.text import digest

KILLED = "was killed"


def lock_path(project: str, name: str, kind: str) -> str:
    """Try this lock only inside a transaction: testing it takes it briefly, which could pass for a live runner."""
    os.makedirs(paths.state("runners"), exist_ok=True)
    return paths.state("runners", f"{digest(os.fsencode(f'{project} {name}'))}.{kind}")


def pause_abandoned(store: Store) -> None:
    """Pause the runs whose runner was killed. Call inside a transaction."""
    for key in [run.id for run in store.runs.unfinished() if run.runner]:
        if not locks.is_taken(lock_path((run := store.runs[key]).project, run.name, "runner")):
            apply(store, budget.forgive_killed_runner(store.budgets[run.family], store.runs.family(run)))
            leave(store, run, run.runner, KILLED)


def leave(store: Store, run: Run, session: str | None, how: str | None) -> None:
    """`how` says how the runner was ended; None if it exited by itself or at Ctrl-C."""
    its_units = store.runs.open_units(run)
    for unit in its_units:
        from stoprule.core import units

        end_session(store, unit, unit.runner)
        apply(store, units.runner_left(store.runs[unit.id], run, how == KILLED))
    end_session(store, run, session)
    apply(store, budget.without_promises(store.budgets[run.family], [run, *its_units]))
    apply(store, runners.left(store.runs[run.id], how))


def end_session(store: Store, run: Run, session: str | None) -> None:
    """Release the child run that the runner's session owned, in case its host has no hook to do so."""
    if (child := store.runs.owned_by(session)) and child.id != run.id:
        apply(store, runs.release(child, "its session ended"))
