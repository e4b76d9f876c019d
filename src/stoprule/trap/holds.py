"""True holds: questions that only a person can answer."""

from __future__ import annotations

from stoprule.core.model import Blocker, Fire, Hold, Run
from stoprule.detect.subject import mentions, mentions_id
from stoprule.messages import notes
from stoprule.messages import run as run_words
from stoprule.messages import trap as words
from stoprule.notify import outbox
from stoprule.runs import life
from stoprule.store.db import Store
from stoprule.trap import fires, mail


def raise_hold(
    store: Store,
    project: str,
    session: str | None,
    category: str,
    question: str,
    blockers: list[Blocker],
    run: Run | None = None,
) -> Hold:
    """The same question raised again joins the open hold, and tells nobody twice."""
    run = run or store.run_of(session)
    current = store.holds.where("state = 'open' AND project = ?", project)
    hold = next((h for h in current if (h.category, h.question) == (category, question)), None)
    if not hold:
        hold = store.holds.add(Hold(project=project, category=category, question=question, started=store.now))
        store.log("hold", project, session, run, category, hold=hold.label, text=question)
        outbox.tell(store, notes.hold_raised(hold, run))
    join(hold, session, run)
    for blocker in blockers:
        blocker.state, blocker.hold = "raised", hold.id
        store.log("raised", project, session, blocker=blocker.label, hold=hold.label)
        fires.answer_all(store, blocker, "raised", session)
        for reporter in blocker.sessions:
            join(hold, reporter, store.run_of(reporter))
    return hold


def join(hold: Hold, session: str | None, run: Run | None) -> None:
    if session and session not in hold.sessions:
        hold.sessions.append(session)
    if run and run.id not in hold.runs:
        hold.runs.append(run.id)


def meant_by(store: Store, pending: list[Fire], category: str, question: str) -> list[Blocker]:
    """Which of a session's unanswered blockers a reply is about."""
    blockers = {fire.blocker: store.blockers[fire.blocker] for fire in pending}
    return meant_among(list(blockers.values()), category, question)


def meant_among(blockers: list[Blocker], category: str, question: str) -> list[Blocker]:
    """A reply that says "this is a true hold" of a single report needs to name nothing."""
    return named_among(blockers, category, question) or (blockers if len(blockers) == 1 else [])


def named_among(blockers: list[Blocker], category: str, question: str) -> list[Blocker]:
    by_id = [blocker for blocker in blockers if mentions_id(question, blocker.label)]
    by_words = [blocker for blocker in blockers if blocker.kind == category or mentions(question, blocker.subject)]
    return by_id or by_words


def answer(store: Store, hold: Hold, text: str, session: str | None) -> list[Run]:
    """Close a hold and pass the answer on. Returns the runs that it had stopped, which can now be resumed."""
    hold.relayed = bool(session)
    stopped = _close(store, hold, text, "hold_answered")
    for blocker in store.blockers.where("state = 'raised' AND project = ?", hold.project):
        if blocker.hold == hold.id:
            # It gets no note: an answer is for this once, and must not come back later as a remembered fix.
            blocker.state, blocker.ended = "resolved", store.now
            store.log("resolved", hold.project, session, blocker=blocker.label, text=f"{hold.label} was answered")
    runs = [run for key in hold.runs if (run := store.runs.get(key))]
    owners = {run.owner or run.former_owner: run for run in runs}
    for listener in {*hold.sessions, *owners} - {None, session}:
        run = owners.get(listener)
        resume = f" To go on, run `{run_words.resume_command(run)}`." if run and run in stopped else ""
        paused = run is not None and run.state == "paused" and run not in stopped
        mail.post(store, str(listener), words.answered(hold) + resume, is_answer=not paused)
    return stopped


def withdraw(store: Store, hold: Hold, why: str) -> None:
    """Close a hold whose blockers have all gone away."""
    waiting = store.blockers.where("state = 'raised' AND project = ?", hold.project)
    if hold.state == "open" and not any(blocker.hold == hold.id for blocker in waiting):
        hold.relayed = True
        _close(store, hold, f"withdrawn, not decided: {why}", "hold_withdrawn")


def _close(store: Store, hold: Hold, text: str, kind: str) -> list[Run]:
    hold.state, hold.answer, hold.answered = "answered", text, store.now
    store.log(kind, hold.project, None, None, hold.category, hold=hold.label, text=text)
    stopped = [run for run in store.unfinished_runs() if run.stopped_by == hold.id]
    for run in stopped:
        life.change(store, run, "paused", kind, f"{hold.label} is closed, so it can be resumed")
    return stopped
