"""Delivers a person's answer to a question, or their message, to a run."""

from __future__ import annotations

from stoprule.core import budget, listeners, questions, runs, sessions, units
from stoprule.core.records import UNFINISHED, Author, Blocker, Question, Run
from stoprule.detect.redact import safe_known
from stoprule.record import Literal, Record, replace
from stoprule.service import apply
from stoprule.service.blockers import backlog, close
from stoprule.store.db import Store


class Delivery(Record):
    heard: bool  # a waiter or a runner is listening, and will act on it
    runs: list[Run]  # the unfinished runs concerned, in their new state
    advice: str | None = None  # what else the person has to do


def answer(store: Store, question: Question, text: str, by: Author, correct: bool = False) -> Delivery:
    """With `correct`, the answer replaces an earlier one."""
    with store:
        question = store.questions[question.id]
        require_a_person(store, by, question)
        apply(
            store,
            questions.answer(
                backlog(store, question.project, by.session), question, safe_known(text), by, correct
            ).change,
        )
        advice = (
            _cannot_grant(store, question)
            if question.category == "permission_denied" and questions.says_yes(text)
            else None
        )
    return replace(_delivery(store, question.runs), advice=advice)


def withdraw(store: Store, question: Question, why: str, by: Author) -> Delivery:
    with store:
        require_a_person(store, by, question := store.questions[question.id])
        apply(store, questions.dismiss(backlog(store, question.project, by.session), question, why).change)
    return _delivery(store, question.runs)


def _cannot_grant(store: Store, question: Question) -> str | None:
    """A runner's host would deny the command again, so the run waits for the command line that allows it."""
    from stoprule.core.stop import Diagnosis
    from stoprule.messages.headless import cannot_grant

    advice = None
    for run in filter(None, map(store.runs.get, question.runs)):
        if run.restart is not None and run.state in UNFINISHED:
            advice = cannot_grant(shown := store.runs.shown(run), run.denied, question.question)
            why = Diagnosis(cause="environment", rule="permission_denied", reason=advice)
            apply(store, units.needs_a_permission(run, why, has_runner=bool(shown.runner)))
    return advice


def tell(store: Store, run: Run, text: str, by: Author) -> Delivery:
    with store:
        require_a_person(store, by)
        is_spent = bool(budget.spent(store.budgets[run.family], store.now))
        run, text = store.runs[run.id], safe_known(text)
        apply(store, runs.tell(units.advise(run, text) if run.unit else run, text, by, is_spent))
    return _delivery(store, [run.id])


def close_blocker(
    store: Store, blocker: Blocker, state: Literal["resolved", "dismissed"], note: str, by: Author
) -> Blocker:
    """Closing a raised true hold withdraws a person's question, so an agent may not do that alone."""
    if blocker.state == "raised" and blocker.verdict == "true_hold":
        require_a_person(store, by, store.questions[blocker.hold])
    return close(store, blocker, state, note, by.session)


def require_a_person(store: Store, by: Author, question: Question | None = None, since: float | None = None) -> None:
    """Refuse an agent that would be approving itself or another. `since` dates another machine's question."""
    if by.session:
        session, since = store.sessions.or_new(by.session), questions.arose(question, by.session) if question else since
        asked = store.questions.open() + ([question] if question else [])
        sessions.require_a_person(session, by.unattended, store.runs.unfinished_with_units(), asked, since)


def _delivery(store: Store, keys: list[int]) -> Delivery:
    concerned = list(
        {each.id: each for key in keys if (run := store.runs.get(key)) for each in [store.runs.shown(run)]}.values()
    )
    is_wanted = not concerned or any(map(listeners.is_moved, concerned))
    heard = is_wanted and bool(store.heard or any(run.runner for run in concerned))
    return Delivery(heard=heard, runs=[run for run in concerned if run.state in UNFINISHED])
