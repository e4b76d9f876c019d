"""Changes of a run's state and owner. Call these inside a transaction."""

from __future__ import annotations

from stoprule.core import budget
from stoprule.core.model import LIVE, Run
from stoprule.messages import notes
from stoprule.messages import run as words
from stoprule.notify import outbox
from stoprule.runs import family
from stoprule.store.db import Store


def change(store: Store, run: Run, state: str, rule: str, reason: str | None = None, **data: object) -> None:
    run.state, run.reason, run.nudge, run.retry_at = state, reason, None, None
    if state != "escalated":
        run.cause = run.stopped_by = run.lacks = None
    family.sync_clock(store, run)
    used = budget.used(family.budget_holder(store, run), store.now)
    kind = "resumed" if state == "active" else state
    data["parent"] = run.parent  # if there is one, `used` is the whole family's
    store.log(kind, run.project, run.owner, run, rule, goal=run.goal, cause=run.cause, text=reason, used=used, **data)


def give(store: Store, run: Run, session: str | None) -> Run | None:
    """Make a session the owner. A session owns one run at a time, so this returns the run that it gave up."""
    other = store.run_of(session)
    if other is run:
        return None
    if other:
        release(store, other, f"its owner took up run {run.name}")
        other.told = [session or ""]
        if run.parent == other.id and other.state in LIVE:
            other.reason = f"its owner is on the child run {run.name}"
    if session and session != run.runner:  # a runner counts its own starts, and leaves when it loses the run
        run.runner = run.restart = run.unit = None
        if session != run.former_owner:
            budget.charge(family.budget_holder(store, run), "starts")
    run.owner, run.former_owner, run.told, run.nudge = session, None, [], None
    family.sync_clock(store, run)
    return other


def release(store: Store, run: Run, why: str) -> None:
    store.log("released", run.project, run.owner, run, text=why)
    run.owner, run.nudge = None, None
    if run.state in LIVE and not run.runner:
        run.state, run.reason = "active", f"unfinished, owner gone: {why}"
    family.sync_clock(store, run)


def activate(store: Store, run: Run, rule: str) -> None:
    run.stalls, run.fresh, run.rounds = 0, True, {}
    change(store, run, "active", rule)


def wake(run: Run) -> None:
    """Its owner is at work again."""
    if run.state in LIVE:
        run.state, run.reason, run.nudge = "active", None, None


def needs_a_nudge(run: Run, why: str) -> None:
    run.nudge, run.reason = why, f"needs a nudge after {why}"


def finish(store: Store, run: Run, state: str, rule: str, reason: str | None = None) -> None:
    """End a run as done or cancelled. A session that left the parent for this run gets the parent back."""
    change(store, run, state, rule, reason, verified=run.verified)
    parent = store.runs[run.parent] if run.parent else None
    if parent and parent.state in LIVE and not parent.owner and run.owner in parent.told:
        parent.former_owner = run.owner
        give(store, parent, run.owner)
        wake(parent)


def escalate(
    store: Store, run: Run, cause: str, rule: str, reason: str, evidence: str = "", command: str | None = None
) -> str:
    """Hand the run to a person, and return what they are told."""
    run.cause, command = cause, command or words.resume_command(run)
    change(store, run, "escalated", rule, reason, evidence=evidence, stalls=run.stalls)
    outbox.tell(store, notes.escalated(run, reason, command))
    return words.escalated(run, command)


def escalate_budget(store: Store, run: Run, unit: str) -> str:
    holder, run.lacks = family.budget_holder(store, run), unit
    command = words.raise_budget_command(run, holder, unit)
    return escalate(store, run, "decision", "budget_spent", words.budget_spent(holder, unit), command=command)
