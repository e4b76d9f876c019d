"""Runs a run's checks. Never call this inside a transaction, because a check can take minutes."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Mapping
from typing import Literal

from stoprule.core import gates, passing_tests
from stoprule.core.records import CheckResult, CheckState, Gates, Run
from stoprule.service import apply, github
from stoprule.store.db import Store
from stoprule.system import git, process


def stale(run: Run) -> list[str]:
    """The due checks whose result may have changed. What GitHub says can change without a commit."""
    tree = _clean_tree(run)
    current = [name for name, result in run.gates.results.items() if tree and result["tree"] == tree]
    return [name for name in gates.due(run.gates) if name not in current or gates.asks_github(run.gates.checks[name])]


def measure(
    store: Store, run: Run, names: list[str], seconds: float = math.inf, environment: Mapping[str, str] | None = None
) -> dict[str, CheckResult]:
    """Run these checks in the run's checkout, in `seconds` all told, and record the results."""
    deadline, tree = time.monotonic() + seconds, _clean_tree(run) if names else None
    results: dict[str, CheckResult] = {}
    for name in names:
        limit = min(run.gates.check_seconds, deadline - time.monotonic())
        if not os.path.isdir(run.place.checkout):
            found = result("not_measured", f"The checkout {run.place.checkout} no longer exists.")
        elif limit <= 0:
            found = result("not_measured", "There was no time left to run it.")
        elif gates.asks_github(run.gates.checks[name]):
            found = result(*github.measure(store, run, run.gates.checks[name], limit))
        else:
            found = run_in(run.place.checkout, run.gates, name, limit, environment)
        if tree and tree != _clean_tree(run, untracked="no"):  # the check has changed what it was checking
            tree = None
        results[name] = {**found, "tree": tree, "at": store.clock()}
    if results:
        with store:
            apply(store, gates.record_results(store.runs[run.id], results))
    return results


def run_in(
    root: str, its_gates: Gates, name: str, seconds: float, environment: Mapping[str, str] | None
) -> CheckResult:
    if not os.path.isdir(folder := os.path.join(root, its_gates.folder)):
        return result("not_measured", f"The folder {folder}, in which the checks run, no longer exists.")
    counter = passing_tests.Counter()
    ended = process.run(["sh", "-c", its_gates.checks[name]], folder, seconds, echo=counter.feed, env=environment or {})
    if ended.code is None:
        return result("not_measured", f"{ended.output}\n{gates.OUT_OF_TIME} {seconds:.0f} seconds.".strip())
    return {**result("red" if ended.code else "green", ended.output), "passed": counter.total}


def result(state: CheckState, output: str) -> CheckResult:
    return {"state": state, "tree": None, "at": time.time(), "output": output, "passed": None}


def _clean_tree(run: Run, untracked: Literal["no", "normal"] = "normal") -> str | None:
    """The tree that a result would belong to. Uncommitted edits belong to none."""
    try:
        return None if git.uncommitted(run.place.checkout, untracked) else git.head(run.place.checkout).tree or None
    except git.GitFailed:
        return None
