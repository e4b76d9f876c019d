"""A blocker gets one owner, who fixes it or loses it."""

from __future__ import annotations

from stoprule.core import blockers as rules
from stoprule.core.model import Blocker, Reading
from stoprule.messages import trap as words
from stoprule.store.db import Store
from stoprule.trap import fires, holds, mail


def of_session(store: Store, session: str) -> list[Blocker]:
    return store.blockers.where("state = 'owned' AND owner_session = ?", session)


def named_in(store: Store, project: str, text: str) -> list[Blocker]:
    """The blockers without an owner that a brief or a message hands to its reader."""
    blockers = store.blockers.where("state = 'open' AND project = ?", project)
    return [blocker for blocker in blockers if rules.can_be_owned(blocker) and rules.hands_over(text, blocker)]


def reserve(store: Store, blocker: Blocker, session: str, call: str | None) -> None:
    """A foreground helper's call returns only when it has ended, and until then nobody else should start on the fix."""
    _set_owner(blocker, "a fix helper that is starting", session, None)
    blocker.owner_call, blocker.owner_heard = call, store.now


def assign(store: Store, blocker: Blocker, owner: str, session: str | None, agent: str | None, how: str) -> None:
    _set_owner(blocker, owner, session, agent)
    blocker.owner_heard, blocker.first_owned = store.now, blocker.first_owned or store.now
    store.log("owned", blocker.project, session, None, how, blocker=blocker.label, text=owner)
    fires.answer_all(store, blocker, how, session)


def settle(store: Store, blocker: Blocker, reading: Reading, fix: str | None, failed: bool) -> bool:
    """Act on its owner's last report. Returns whether that report is about this blocker again."""
    fired = reading.verdict != "none"
    again = fired and (rules.same(blocker, reading) if fix else rules.still_stuck_on(blocker, reading))
    if fix and not again and not failed:
        close(store, blocker, "resolved", fix, blocker.owner_session)
    else:
        lapse(store, blocker, "failed" if failed else "reported blocked again" if fired else "ended without a fix")
    return again


def close(store: Store, blocker: Blocker, state: str, note: str, session: str | None) -> None:
    blocker.state, blocker.note, blocker.ended = state, note, store.now
    store.log(state, blocker.project, session, blocker=blocker.label, text=note)
    fires.answer_all(store, blocker, state, session)
    if blocker.hold and (blocker.verdict == "true_hold" or rules.needs_a_person(blocker)):
        holds.withdraw(store, store.holds[blocker.hold], f"{blocker.label} was {state}")
    for other in blocker.sessions:
        if other != session:
            mail.post(store, other, words.closed(blocker))


def lapse(store: Store, blocker: Blocker, why: str, counts: bool = True) -> None:
    owner, session = blocker.owner, blocker.owner_session
    _set_owner(blocker, None, None, None)
    blocker.failed_owners += counts
    store.log("lapsed", blocker.project, session, blocker=blocker.label, text=f"{owner} {why}")
    if rules.needs_a_person(blocker):
        holds.raise_hold(store, blocker.project, session, "fix_failed", words.unfixed_question(blocker), [blocker])
        line = words.with_a_person(blocker)
    else:
        fires.reopen_bystanders(store, blocker, besides=session if counts else None)
        line = words.lapsed(blocker, owner, why)
    for listener in {*blocker.sessions, session} - {None}:
        mail.post(store, str(listener), line)


def lapse_silent(store: Store) -> None:
    for blocker in store.blockers.where("state = 'owned'"):
        if rules.is_silent(blocker, store.now):
            lapse(store, blocker, "has been silent for two hours")


def _set_owner(blocker: Blocker, owner: str | None, session: str | None, agent: str | None) -> None:
    blocker.state = "owned" if owner else "open"
    blocker.owner, blocker.owner_session, blocker.owner_agent, blocker.owner_call = owner, session, agent, None
