"""Runs a run's checks. Never call this inside a transaction: a check takes as long as it likes."""

from __future__ import annotations

import math
import os
import time
from typing import TYPE_CHECKING

from stoprule.core import phases
from stoprule.core.model import Run
from stoprule.runs import github, reruns
from stoprule.store.db import Store
from stoprule.system import git, process

if TYPE_CHECKING:
    from stoprule.core.model import Result


def tree_of(run: Run) -> str | None:
    """The tree that a result would belong to. Uncommitted edits belong to none."""
    return None if git.uncommitted(run.checkout) else git.head(run.checkout).tree or None


def stale(run: Run) -> list[str]:
    """The due checks whose result may have changed. What GitHub says can change without a commit."""
    tree = tree_of(run)
    current = [name for name, result in run.results.items() if tree and result["tree"] == tree]
    return [name for name in phases.due(run) if name not in current or github.handles(run.checks[name])]


def measure(store: Store, run: Run, names: list[str], seconds: float = math.inf) -> dict[str, Result]:
    """Run these checks, in `seconds` all told, and record the results."""
    deadline, tree = time.monotonic() + seconds, tree_of(run) if names else None
    results: dict[str, Result] = {}
    for name in names:
        limit = min(run.check_seconds, deadline - time.monotonic())
        state, output = _run(store, run, run.checks[name], limit)
        results[name] = {"state": state, "tree": tree, "at": store.clock(), "output": output}
    if results:
        with store:
            run = store.runs[run.id]
            # A check that could not be measured this time does not erase what is known about it.
            run.results |= {name: new for name, new in results.items() if _says_more(new, run.results.get(name))}
            states = {name: result["state"] for name, result in results.items()}
            store.log("checks", run.project, run.owner, run, results=states)
    return results


def _says_more(new: Result, old: Result | None) -> bool:
    return new["state"] != "not_measured" or not old or old["state"] != "red"


def _run(store: Store, run: Run, command: str, seconds: float) -> tuple[str, str]:
    if not os.path.isdir(run.checkout):
        return "not_measured", f"The checkout {run.checkout} no longer exists."
    if seconds <= 0:
        return "not_measured", "There was no time left to run it."
    if github.handles(command):
        seen = github.look(run, command, seconds)
        with store:
            run = store.runs[run.id]
            run.pull_request = seen.number or run.pull_request
            reruns.notice(store, run, seen.attempts)
        return seen.state, seen.output
    ended = process.run(["sh", "-c", command], run.checkout, seconds)
    if ended.code is None:
        return "not_measured", f"{ended.output}\nStopped at its time limit of {seconds:.0f} seconds.".strip()
    return "red" if ended.code else "green", ended.output
