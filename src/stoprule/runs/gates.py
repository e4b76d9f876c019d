"""Gates: finishing a run, and leaving a phase."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stoprule.core import phases, plan, rounds
from stoprule.core.model import LIVE, Run
from stoprule.errors import BadInput, Refusal
from stoprule.messages import gates as words
from stoprule.messages import notes
from stoprule.notify import outbox
from stoprule.runs import checks, control, family, life, units
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import listed

if TYPE_CHECKING:
    from stoprule.core.model import Result


def done(store: Store, run: Run) -> Run:
    if run.state == "done":
        return run
    run = control.unfinished(store, run)
    _require_finished_children(store, run)
    _require_ticks(run)
    doubt = _doubt(run)
    passed = [name for phase in phases.ahead(run) for name in _pass(store, run, phase, run.phases.get(phase, []))]
    _pass(store, run, phases.DONE, [name for name in run.checks if name not in passed])
    with store:
        run = control.unfinished(store, run)
        _require_finished_children(store, run)
        run.verified, run.phase, run.ticked = not doubt, phases.ahead(run)[-1], run.plan_size
        life.finish(store, run, "done", "gate", doubt and f"unverified: {doubt}")
        outbox.tell(store, notes.done(run, doubt))
    return run


def enter_phase(store: Store, run: Run, phase: str) -> Run:
    run = control.unfinished(store, run)
    if run.phases and phase not in run.phases:
        raise BadInput(f"Run {run.name} has no phase {phase!r}; use one of {', '.join(run.phases)}.")
    for gate in phases.crossed(run, phase):
        _pass(store, run, gate, run.phases[gate])
    with store:
        run = control.unfinished(store, run)
        if phase != run.phase:
            left, run.phase, run.phase_changed = run.phase, phase, True
            store.log("phase", run.project, run.owner, run, text=f"{left} -> {phase}")
    return run


def _doubt(run: Run) -> str | None:
    """Why green checks would not vouch for what the run committed."""
    if not run.checks:
        return "it has no checks"
    if files := git.uncommitted(run.checkout):
        return f"its checks passed with uncommitted files ({listed(files)})"
    branch, own = git.head(run.checkout).branch, f"refs/heads/{run.branch}"
    if branch in run.foreign_branches and "+" in git.output(run.checkout, "cherry", "HEAD", own):
        return f"its checks passed on {branch}, which lacks commits of {run.branch}"
    return None


def _require_finished_children(store: Store, run: Run) -> None:
    if children := [child.name for child in family.unfinished_children(store, run)]:
        raise Refusal(f"Run {run.name} cannot be done before its child runs; finish or cancel {listed(children)}.")


def _require_ticks(run: Run) -> None:
    items = units.of(run)
    if len(items) < run.plan_size:
        raise Refusal(f"Run {run.name} is not done: {words.plan_shrank(run, len(items))}; put the others back.")
    if left := plan.unticked(items):
        raise Refusal(words.unticked(run, left))


def _pass(store: Store, run: Run, gate: str, names: list[str]) -> list[str]:
    """Run a gate's checks, and refuse unless all are green."""
    if not names:
        return names
    results = checks.measure(store, run, names)
    failed = {name: result for name, result in results.items() if result["state"] != "green"}
    tree = git.head(run.checkout).tree
    with store:
        run = control.unfinished(store, run)
        if not failed:
            run.rounds.pop(gate, None)
            return names
        verdict = _refuse(store, run, gate, tree, failed)
    raise Refusal("\n".join([*(words.result(name, result) for name, result in failed.items()), verdict]))


def _refuse(store: Store, run: Run, gate: str, tree: str, failed: dict[str, Result]) -> str:
    """Only red makes a round: a check that is pending or not measured says nothing about the code."""
    red = {name: result["output"] for name, result in failed.items() if result["state"] == "red"}
    rule = rounds.count(run, gate, tree, red) if red and run.state in LIVE else None
    states = {name: result["state"] for name, result in failed.items()}
    number = len(run.rounds.get(gate, ())) if red else 0
    store.log("gate", run.project, run.owner, run, gate, results=states, round=number)
    if rule:
        return life.escalate(store, run, "code", rule, words.out_of_rounds(rule, gate, red), listed(list(red)))
    return words.refused(run, gate, set(states.values()), number)
