"""What follows from each event: its line in the history, a notification, mail to sessions, and further changes."""

from __future__ import annotations

from stoprule.core import budget, events, holds, runs, sessions
from stoprule.core.change import Event
from stoprule.core.records import UNFINISHED, Run
from stoprule.messages import blockers as words
from stoprule.messages import notes
from stoprule.messages.run import resume_command
from stoprule.service import apply, outbox
from stoprule.store.db import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def follow(store: Store, event: Event) -> None:
    shared = store.budgets[event.run.family] if event.run else None
    if event.kind:
        is_move = shared and isinstance(event, events.RunMoved)
        store.log(event, **({"used": budget.used(shared, store.now)} if shared and is_move else {}))
    if isinstance(event, events.BlockerEvent) and event.kind != "lapsed":  # a note that it has no owner is outdated
        outbox.cancel(store, lambda note: note.about == event.blocker.label)
    note = notes.about(event, shared, store.now)
    if note and not (note.event == "unowned_blocker" and store.notes.about(note.about)):
        outbox.queue(store, note)
    match event:
        case events.RunMoved(run=run):
            sync_clock(store, run)
            if run.state not in UNFINISHED and run.parent and runs.returns_to(parent := store.runs[run.parent], run):
                apply(store, runs.take_back(parent, store.budgets[run.family], run.owner or ""))
        case events.RunTaken(run=run):
            sync_clock(store, run)
            apply(store, *holds.brought_along(store.holds.open(), run))
        case events.RunReleased(run=run) | events.RunnerLeft(run=run):
            sync_clock(store, run)
        case events.CiRerun(run=run):
            apply(store, budget.charge(store.budgets[run.family], "reruns"))
        case events.BlockerLapsed(blocker=blocker):
            now = store.blockers[blocker.id]
            line = words.with_a_person(now) if now.state == "raised" else words.lapsed(blocker, event.text)
            _post(store, {*blocker.sessions, event.session}, line)
        case events.BlockerClosed(blocker=blocker) if blocker.note:
            _post(store, set(blocker.sessions) - {event.session}, words.closed(blocker))
        case events.BlockerMerged(blocker=blocker, into=into):
            _post(store, {*into.sessions, blocker.owner_session} - {event.session}, words.merged(blocker, into))
        case events.HoldClosed(hold=hold):
            outbox.cancel(store, lambda note: note.about == hold.label)
            _hold_closed(store, event)


def sync_clock(store: Store, run: Run) -> None:
    apply(store, budget.sync_clock(store.budgets[run.family], store.runs.family(run), store.now))


def _hold_closed(store: Store, event: events.HoldClosed) -> None:
    hold = event.hold
    waiting = {run.owner or run.former_owner: run for key in hold.runs if (run := store.runs.get(key))}
    for listener in {*hold.sessions, *waiting} - {event.by_session} if event.kind == "hold_answered" else ():
        run = waiting.get(listener)
        resume = f" To go on, run `{resume_command(run)}`." if run and runs.is_stopped_by(run, hold) else ""
        _post(store, {listener}, words.answered(hold) + resume, is_answer=not run or run.state != "paused")
    for run in store.runs.unfinished():
        apply(store, runs.hold_closed(run, hold, event.kind))


def _post(store: Store, listeners: Iterable[str | None], line: str, is_answer: bool = False) -> None:
    apply(store, *(sessions.post(store.sessions.or_new(key), line, is_answer) for key in listeners if key))
