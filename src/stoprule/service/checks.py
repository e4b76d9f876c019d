"""Runs a run's checks. Never call this inside a transaction: a check takes as long as it likes."""

from __future__ import annotations

import math
import os
import time
from typing import Literal

from stoprule.core import gates
from stoprule.core.records import CheckResult, CheckState, Run
from stoprule.service import apply, github
from stoprule.store.db import Store
from stoprule.system import git, process


def stale(run: Run) -> list[str]:
    """The due checks whose result may have changed. What GitHub says can change without a commit."""
    tree = _clean_tree(run)
    current = [name for name, result in run.gates.results.items() if tree and result["tree"] == tree]
    return [name for name in gates.due(run.gates) if name not in current or github.handles(run.gates.checks[name])]


def measure(store: Store, run: Run, names: list[str], seconds: float = math.inf) -> dict[str, CheckResult]:
    """Run these checks, in `seconds` all told, and record the results."""
    deadline, tree = time.monotonic() + seconds, _clean_tree(run) if names else None
    results: dict[str, CheckResult] = {}
    for name in names:
        limit = min(run.gates.check_seconds, deadline - time.monotonic())
        state, output = _run(store, run, run.gates.checks[name], limit)
        if tree and tree != _clean_tree(run, untracked="no"):  # the check has changed what it was checking
            tree = None
        results[name] = {"state": state, "tree": tree, "at": store.clock(), "output": output}
    if results:
        with store:
            apply(store, gates.record_results(store.runs[run.id], results))
    return results


def _clean_tree(run: Run, untracked: Literal["no", "normal"] = "normal") -> str | None:
    """The tree that a result would belong to. Uncommitted edits belong to none."""
    try:
        return None if git.uncommitted(run.place.checkout, untracked) else git.head(run.place.checkout).tree or None
    except git.GitFailed:
        return None


def _run(store: Store, run: Run, command: str, seconds: float) -> tuple[CheckState, str]:
    if not os.path.isdir(run.place.checkout):
        return "not_measured", f"The checkout {run.place.checkout} no longer exists."
    if seconds <= 0:
        return "not_measured", "There was no time left to run it."
    if github.handles(command):
        return github.measure(store, run, command, seconds)
    if not os.path.isdir(folder := os.path.join(run.place.checkout, run.gates.folder)):
        return "not_measured", f"The folder {folder}, in which the checks run, no longer exists."
    ended = process.run(["sh", "-c", command], folder, seconds)
    if ended.code is None:
        return "not_measured", f"{ended.output}\nStopped at its time limit of {seconds:.0f} seconds.".strip()
    return "red" if ended.code else "green", ended.output
