"""Going through a gate: finishing a run, leaving a phase, and asking CI to try again."""

from __future__ import annotations

from stoprule.core import budget, gates, plan, runs
from stoprule.core.records import CheckResult, Run
from stoprule.core.stop import Diagnosis
from stoprule.errors import Refusal
from stoprule.messages import commands as words
from stoprule.messages.plans import unclear
from stoprule.service import apply, checks, escalate, github, parking, plans
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import listed


def done(store: Store, run: Run, by_a_person: bool = False) -> Run:
    if run.state == "done":
        return run
    _require_finished_children(store, runs.unfinished(run))
    _require_ticks(run)
    doubt, results = _doubt_before(run), dict[str, "CheckResult"]()
    edits = "" if run.progress.commits else git.edits(run.place.checkout)
    for phase in gates.ahead(run.gates):
        results |= _pass(store, run, phase, run.gates.phases.get(phase, []))
    results |= _pass(store, run, gates.DONE, [name for name in run.gates.checks if name not in results])
    doubt = doubt or (_doubt_after(run, results) if run.progress.commits else _doubt_of_edits(run, edits))
    if run.plan:
        parking.follow_plan(store, run, plans.of(run).items)
    with store:
        _require_finished_children(store, run)
        apply(store, gates.finish(store.runs[run.id], doubt, store.holds.open_for(run), by_a_person))
    if (run := store.runs[run.id]).state != "done":
        raise Refusal(words.waits_for_a_person(run))
    return run


def enter_phase(store: Store, run: Run, phase: str) -> Run:
    for gate in gates.crossed(runs.unfinished(run), phase):
        _pass(store, run, gate, run.gates.phases[gate])
    with store:
        apply(store, gates.enter_phase(store.runs[run.id], phase))
    return store.runs[run.id]


def rerun(store: Store, run: Run) -> list[str]:
    """Start the failed jobs of the run's pull request again, and return the ids of their workflow runs."""
    if not (failed := github.failed_workflow_runs(runs.unfinished(run))):
        raise Refusal("No GitHub Actions job of this pull request has failed; `stoprule run check` shows what is red.")
    with store:
        spent = budget.left(store.budgets[run.family], "reruns", store.now) < 1
        told = escalate.for_budget(store, store.runs[run.id], "reruns") if spent else None
    if told:
        raise Refusal(told)
    refused = {key: why for key in failed if (why := github.rerun(run, key))}
    if started := [key for key in failed if key not in refused]:
        with store:
            apply(store, gates.rerun_started(store.runs[run.id]))
    if refused:
        counted = [f"Workflow run {listed(started)} did start again, which counts as a rerun."] if started else []
        raise Refusal("\n".join([*refused.values(), *counted]))
    return started


def _doubt_before(run: Run) -> str | None:
    """Why green checks would not vouch for what the run committed."""
    if not run.gates.checks:
        return "it has no checks"
    root, own = run.place.checkout, run.place.branch
    try:
        if run.progress.commits and (files := git.uncommitted(root)):
            return f"its checks passed with uncommitted files ({listed(files)})"
        branch = git.head(root).branch
        if branch in run.place.foreign_branches and "+" in git.output(root, "cherry", "HEAD", f"refs/heads/{own}"):
            return f"its checks passed on {branch}, which lacks commits of {own}"
    except git.GitFailed:
        return "git could not say whether everything is committed"
    return None


def _doubt_after(run: Run, results: dict[str, CheckResult]) -> str | None:
    tree = git.head(run.place.checkout).tree or None
    changed = next((name for name, result in results.items() if result["tree"] != tree), None)
    return changed and f"tracked files changed while its checks ran (first seen after {changed})"


def _doubt_of_edits(run: Run, before: str) -> str | None:
    return "tracked files changed while its checks ran" if git.edits(run.place.checkout) != before else None


def _require_finished_children(store: Store, run: Run) -> None:
    if children := [child.name for child in store.runs.unfinished_children(run)]:
        raise Refusal(f"Run {run.name} cannot be done before its child runs; finish or cancel {listed(children)}.")


def _require_ticks(run: Run) -> None:
    if not run.plan:
        return
    if plan.has_shrunk(run.plan, read := plans.of(run)):
        raise Refusal(f"Run {run.name} is not done: {words.plan_shrank(run.plan, read)}; put the others back.")
    if left := plan.unticked(read.items):
        raise Refusal(words.unticked(run, run.plan, left))
    if read.unclear:
        raise Refusal(f"Run {run.name} is not done: {unclear(read)}")


def _pass(store: Store, run: Run, gate: str, names: list[str]) -> dict[str, CheckResult]:
    """Run a gate's checks, and refuse unless all are green."""
    if not (results := checks.measure(store, run, names)):
        return results
    if not (failed := {name: result for name, result in results.items() if result["state"] != "green"}):
        with store:
            apply(store, gates.passed(store.runs[run.id], gate))
        return results
    tree, red = git.head(run.place.checkout).tree, gates.red_output(failed)
    with store:
        change, rule = gates.refused(store.runs[run.id], gate, tree, failed)
        apply(store, change)
        run = store.runs[run.id]
        if rule:
            why = Diagnosis(
                cause="code", rule=rule, reason=words.out_of_rounds(rule, gate, red), evidence=listed([*red])
            )
        advice = escalate.escalate(store, run, why) if rule else words.refused(run, gate, failed)
    raise Refusal("\n".join([*(words.result(name, result) for name, result in failed.items()), advice]))
