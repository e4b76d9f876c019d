"""Gates: finishing a run, and leaving a phase."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stoprule.errors import Refusal
from stoprule.people import outbox
from stoprule.rules.model import UNFINISHED, Run
from stoprule.runs import checks, control, family, life
from stoprule.store.db import Store
from stoprule.words import listed

if TYPE_CHECKING:
    from stoprule.rules.model import Result


def done(store: Store, run: Run) -> Run:
    if run.state == "done":
        return run
    run = control.unfinished(store, run)
    _require_finished_children(store, run)
    _require_green(run, checks.measure(store, run, list(run.checks)))
    with store:
        run = control.unfinished(store, run)
        run.verified = bool(run.checks)
        life.finish(store, run, "done", "gate", None if run.verified else "unverified: it has no checks")
        body = f"Green: {listed(list(run.checks))}." if run.verified else "Unverified: it has no checks."
        outbox.tell(store, "done", run.project, run, f"run {run.name} is done", body, "stoprule status")
    return run


def enter_phase(store: Store, run: Run, phase: str) -> Run:
    with store:
        run = control.unfinished(store, run)
        if phase != run.phase:
            left, run.phase, run.phase_changed = run.phase, phase, True
            store.log("phase", run.project, run.owner, run, text=f"{left} -> {phase}")
    return run


def _require_finished_children(store: Store, run: Run) -> None:
    if children := [child.name for child in family.descendants(store, run) if child.state in UNFINISHED]:
        raise Refusal(f"Run {run.name} cannot be done before its child runs; finish or cancel {listed(children)}.")


def _require_green(run: Run, results: dict[str, Result]) -> None:
    failures = [
        f"Check {name} is {result['state'].replace('_', ' ')}:\n{result['output']}".strip()
        for name, result in results.items()
        if result["state"] != "green"
    ]
    if failures:
        raise Refusal("\n".join([*failures, f"Run {run.name} is not done; fix that, commit, and run this again."]))
