"""What follows from each event: its line in the history, a notification, mail to sessions, and further changes."""

from __future__ import annotations

from stoprule.core import budget, events, holds, runs, sessions
from stoprule.core.change import Event
from stoprule.core.records import UNFINISHED, Blocker, Run
from stoprule.messages import blockers as words
from stoprule.messages import notes
from stoprule.messages.run import told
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
    if isinstance(event, events.BlockerEvent):
        _ring(store, event.blocker.sessions)
    match event:
        case events.RunMoved(run=run):
            _run_moved(store, run)
        case events.RunTold(run=run):
            store.ring(f"run {run.id}")
            listeners = {run.owner or run.former_owner} - {event.session}
            _post(store, listeners, told(run, event.text, event.author), is_answer=runs.takes_news(run))
        case events.RunTaken(run=run):
            sync_clock(store, run)
            apply(store, *holds.brought_along(store.holds.open(), run))
            if run.owner and not run.runner and outbox.has_targets():
                apply(store, sessions.took_a_run(store.sessions.or_new(run.owner)))
        case events.RunReleased(run=run) | events.RunnerLeft(run=run):
            sync_clock(store, run)
        case events.CiRerun(run=run):
            apply(store, budget.charge(store.budgets[run.family], "reruns"))
        case events.Fired(fire=fire) if store.shared_projects.get(fire.project):
            from stoprule.service.team import reconcile

            reconcile(store, store.blockers[fire.blocker])
        case events.BlockerOwnedElsewhere(blocker=blocker, before=before):
            _post(store, {before.owner_session}, words.stand_down(before, blocker))
        case events.BlockerLapsed(blocker=blocker):
            now = store.blockers[blocker.id]
            line = words.with_a_person(now) if now.state == "raised" else words.lapsed(blocker, event.text)
            _post_about(store, blocker, {*blocker.sessions, event.session}, line)
        case events.BlockerClosed(blocker=blocker) if blocker.note:
            _post_about(store, blocker, {*blocker.sessions} - {event.session}, words.closed(blocker))
        case events.BlockerMerged(blocker=blocker, into=into):
            _post_about(
                store, blocker, {*into.sessions, blocker.owner_session} - {event.session}, words.merged(blocker, into)
            )
        case events.HoldClosed():
            _hold_closed(store, event)


def sync_clock(store: Store, run: Run) -> None:
    apply(store, budget.sync_clock(store.budgets[run.family], store.runs.family(run), store.now))


def _run_moved(store: Store, run: Run) -> None:
    sync_clock(store, run)
    store.ring(f"run {run.id}")
    _ring(store, [run.owner])
    outbox.cancel(store, lambda note: (note.about, note.event, note.tries) == (f"run {run.id}", "api_failure", 0))
    if run.state == "escalated" and run.owner:
        apply(store, sessions.handed_back(store.sessions.or_new(run.owner), store.now))
    if run.state not in UNFINISHED and run.parent and runs.returns_to(parent := store.runs[run.parent], run):
        apply(store, runs.take_back(parent, store.budgets[run.family], run.owner or ""))


def _hold_closed(store: Store, event: events.HoldClosed) -> None:
    hold = event.hold
    outbox.cancel(store, lambda note: note.about == hold.label)
    stopped = [run.id for run in store.runs.unfinished() if runs.is_stopped_by(run, hold)]
    for key in stopped:
        apply(store, runs.hold_closed(store.runs[key], hold, event.kind))
    waiting = {run.owner or run.former_owner: run for key in hold.runs if (run := store.runs.get(key))}
    for key in hold.runs:
        store.ring(f"run {key}")
    for listener in {*hold.sessions, *waiting} - {hold.author.session if hold.author else None}:
        run = waiting.get(listener)
        if run and run.runner and runs.is_of_a_parked_unit(run, hold):
            continue  # its session is on another unit, and the runner briefs the parked one
        if event.kind == "hold_answered" or (run and run.id in stopped):
            is_paused = run is not None and run.state == "paused" and not runs.takes_news(run)
            _post(store, {listener}, words.answered(hold), is_answer=not is_paused)
    _ring(store, hold.sessions)


def _post_about(store: Store, blocker: Blocker, listeners: Iterable[str | None], line: str) -> None:
    """It wakes a session whose run has been waiting for someone else to fix the blocker."""
    for listener in listeners:
        run = store.runs.owned_by(listener)
        is_awaited = run is not None and run.state == "waiting" and (run.reason or "").startswith(f"{blocker.label} ")
        _post(store, {listener}, line, wakes=is_awaited)


def _post(
    store: Store, listeners: Iterable[str | None], line: str, is_answer: bool = False, wakes: bool = False
) -> None:
    apply(store, *(sessions.post(store.sessions.or_new(key), line, is_answer, wakes) for key in listeners if key))
    _ring(store, listeners)


def _ring(store: Store, listeners: Iterable[str | None]) -> None:
    """Their waiters look again, and wake them, go on waiting or leave."""
    for key in filter(None, listeners):
        store.ring(f"session {key}")
