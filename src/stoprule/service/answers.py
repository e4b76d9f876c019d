"""A person's word reaches a run: an answer to a hold, or a message."""

from __future__ import annotations

from stoprule.core import budget, holds, runs, sessions
from stoprule.core.records import Author, Hold, Run
from stoprule.detect.redact import safe_known
from stoprule.record import Record
from stoprule.service import apply
from stoprule.service.blockers import backlog
from stoprule.store.db import Store


class Delivery(Record):
    heard: bool  # a waiter or a runner is listening, and takes it from here
    runs: list[Run]  # the unfinished ones that it concerns, as they stand now


def answer(store: Store, hold: Hold, text: str, by: Author, correct: bool = False) -> Delivery:
    """With `correct`, it replaces an earlier answer."""
    with store:
        hold = store.holds[hold.id]
        require_a_person(store, by, since=hold.answered or hold.started)
        apply(store, holds.answer(backlog(store, hold.project, by.session), hold, safe_known(text), by, correct).change)
    return _delivery(store, hold.runs)


def tell(store: Store, run: Run, text: str, by: Author) -> Delivery:
    with store:
        require_a_person(store, by)
        is_spent = bool(budget.spent(store.budgets[run.family], store.now))
        apply(store, runs.tell(store.runs[run.id], safe_known(text), by, is_spent))
    return _delivery(store, [run.id])


def require_a_person(store: Store, by: Author, since: float | None = None) -> None:
    """Refuse an agent that would be approving itself or another. `since` is when the question arose."""
    if session := by.session:
        unfinished = store.runs.unfinished()
        has_stake = any(run.owner == session for run in unfinished)
        has_stake |= any(session in hold.sessions for hold in store.holds.recent(None, since or store.now))
        is_runners = any(run.runner == session for run in unfinished)
        sessions.require_a_person(store.sessions.or_new(session), by.unattended or is_runners, has_stake, since)


def _delivery(store: Store, keys: list[int]) -> Delivery:
    concerned = [run for run in store.runs.unfinished() if run.id in keys]
    is_wanted = not concerned or any(runs.takes_news(run) for run in concerned)
    return Delivery(heard=is_wanted and bool(store.heard - {"notifier"}), runs=concerned)
