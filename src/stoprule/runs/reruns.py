"""Reruns of CI, which count against the budget."""

from __future__ import annotations

from stoprule.core import budget
from stoprule.core.model import Run
from stoprule.errors import Refusal
from stoprule.runs import control, family, github, life
from stoprule.store.db import Store
from stoprule.system import process

_SECONDS = 60  # for each call of gh


def rerun(store: Store, run: Run) -> list[str]:
    """Start the failed jobs of the run's pull request again, and return the ids of their workflow runs."""
    run = control.unfinished(store, run)
    if not (failed := github.failed_workflow_runs(run, _SECONDS)):
        raise Refusal("No GitHub Actions job of this pull request has failed; `stoprule run check` shows what is red.")
    with store:
        run = control.unfinished(store, run)
        spent = budget.left(family.budget_holder(store, run), "reruns", store.now) < 1
        told = life.escalate_budget(store, run, "reruns") if spent else None
    if told:
        raise Refusal(told)
    for key in failed:
        ended = process.run(["gh", "run", "rerun", key, "--failed"], run.checkout, _SECONDS)
        if ended.code != 0:
            raise Refusal(f"`gh run rerun {key} --failed` did not work: {ended.output}")
    with store:
        run = store.runs[run.id]
        run.attempts = {}  # so that `notice` does not count this one again
        _charge(store, run, "command")
    return failed


def notice(store: Store, run: Run, attempts: dict[str, str]) -> None:
    """A job that has a new link on the same commit was started again, by whatever means."""
    if any(run.attempts.get(job, link) != link for job, link in attempts.items()):
        _charge(store, run, "noticed")
    run.attempts = attempts or run.attempts


def _charge(store: Store, run: Run, rule: str) -> None:
    budget.charge(family.budget_holder(store, run), "reruns")
    store.log("rerun", run.project, run.owner, run, rule)
