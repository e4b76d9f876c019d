"""A run, its parents and its children share one budget and one clock."""

from __future__ import annotations

from stoprule.core import budget
from stoprule.core.model import LIVE, UNFINISHED, Run
from stoprule.store.db import Store

SILENCE = 1800  # seconds without an event that are charged as work


def budget_holder(store: Store, run: Run) -> Run:
    while run.parent:
        run = store.runs[run.parent]
    return run


def descendants(store: Store, run: Run) -> list[Run]:
    children = store.runs.where("parent = ?", run.id)
    return children + [grandchild for child in children for grandchild in descendants(store, child)]


def members(store: Store, run: Run) -> list[Run]:
    """Every run that shares this one's budget, itself included."""
    holder = budget_holder(store, run)
    return [holder, *descendants(store, holder)]


def unfinished_children(store: Store, run: Run) -> list[Run]:
    return [child for child in descendants(store, run) if child.state in UNFINISHED]


def sync_clock(store: Store, run: Run) -> None:
    """Time counts only while some run of the family is live and has an owner or a runner."""
    working = any(each.state in LIVE and (each.owner or each.runner) for each in members(store, run))
    budget.set_clock(budget_holder(store, run), working, store.now)


def forgive_silence(store: Store, run: Run) -> None:
    """A person has come back. If the session was killed or sat idle, no event stopped the clock."""
    holder = budget_holder(store, run)
    heard = max(each.updated for each in members(store, run))
    if holder.clock_since is not None and run.state == "active":
        holder.clock_since += max(0.0, store.now - heard - SILENCE)
