"""What follows from each event: a line in the history, a notification, pending messages, and further changes."""

from __future__ import annotations

from stoprule.core import budget, events, listeners, questions, runs, sessions, undelivered
from stoprule.core.change import Event
from stoprule.core.listeners import Listener
from stoprule.core.records import UNFINISHED, Run
from stoprule.messages import blockers as words
from stoprule.messages import notes
from stoprule.messages.run import back_on, told
from stoprule.record import replace
from stoprule.service import apply, outbox
from stoprule.store.db import Store
from stoprule.system import wake_up


def follow(store: Store, event: Event) -> None:
    if isinstance(event, events.QuestionClosed) and event.hold.runs:  # the backlog lacks a run that has no owner
        event = replace(event, run=store.runs.get(event.hold.runs[0]))
    shared = store.budgets[event.run.family] if event.run else None
    if event.kind:
        used = {"used": budget.used(shared, store.now)} if shared and isinstance(event, events.RunMoved) else {}
        store.log(event, **used)
    # a notification that the blocker has no owner is outdated
    if isinstance(event, events.BlockerEvent) and event.kind != "lapsed":
        outbox.cancel(store, lambda note: note.about == event.blocker.label)
    if isinstance(event, events.QuestionUnwatched):  # the delayed notification is replaced by one that is sent at once
        outbox.cancel(store, lambda note: note.about == event.hold.label and not note.tries)
    note = notes.about(event, shared, store.now)
    if note and not (note.event in ("hold", "unowned_blocker") and store.notes.about(note.about)):
        outbox.queue(store, note)
    match event:
        case events.RunMoved():
            _run_moved(store, event)
        case events.RunTold(run=run):
            from stoprule.core import units  # it loads `re`, which a helper's report does without

            store.wake(wake_up.of_run(run.id))
            apply(store, *map(units.plan_was_told, store.runs.open_units(run)))
            for each in store.runs.open_units(run) if run.plan and run.runner else [run]:
                if (owner := each.owner or each.former_owner) and owner != event.session:
                    to = [Listener(session=owner, wakes=listeners.is_moved(each))]
                    _post(store, to, told(run, event.text, event.author), from_a_person=True)
        case events.RunTaken(run=run):
            sync_clock(store, run)
            store.wake(wake_up.of_session(event.former))  # the former owner's waiter can exit
            apply(store, questions.changed_hands(store.questions.open(), run, event.former, store.now))
            apply(store, sessions.resumed(store.sessions.or_new(run.owner)) if run.owner else None)
            if run.owner and not run.runner and outbox.has_targets():
                apply(store, sessions.took_a_run(store.sessions.or_new(run.owner)))
        case events.RunReleased(run=run) | events.RunnerLeft(run=run):
            sync_clock(store, run)
        case events.CiRerun(run=run):
            apply(store, budget.charge(store.budgets[run.family], "reruns"))
        case events.Detected(fire=fire) if store.shared_projects.get(fire.project):
            from stoprule.service.team import reconcile

            reconcile(store, store.blockers[fire.blocker])
        case events.BlockerEvent():
            _blocker_changed(store, event)
        case events.QuestionClosed():
            _question_closed(store, event)


def sync_clock(store: Store, run: Run) -> None:
    apply(store, budget.sync_clock(store.budgets[run.family], store.runs.family(run), store.now))


def _run_moved(store: Store, event: events.RunMoved) -> None:
    run = store.runs[event.run.id]
    sync_clock(store, run)
    store.wake(wake_up.of_run(run.id))
    outbox.cancel(store, lambda note: (note.about, note.event, note.tries) == (f"run {run.id}", "api_failure", 0))
    if run.owner:
        apply(store, sessions.run_moved(store.sessions.or_new(run.owner), run, store.now))
        store.wake(wake_up.of_session(run.owner))
    if run.state not in UNFINISHED:
        for unit in store.runs.open_units(run):
            apply(store, runs.cancel(unit, by_agent=False))
    if run.unit and run.state == "cancelled":
        _withdraw_what_it_raised(store, run)
    if run.unit and run.state == "ready" and runs.stopped_for_its_units(plan := store.runs.shown(run)):
        apply(store, runs.can_go_on(plan, event.rule, f"unit {run.unit.number} can go on", None))
    if run.state not in UNFINISHED and run.parent and runs.returns_to(parent := store.runs[run.parent], run):
        apply(store, runs.take_back(parent, store.budgets[run.family], run.owner or ""))
        if run.state == "cancelled" and not event.by_agent:
            _post(store, [Listener(session=run.owner or "", wakes=True)], back_on(parent, run))


def _withdraw_what_it_raised(store: Store, unit: Run) -> None:
    """No session would act on an answer to a cancelled unit's questions, or fix a blocker that only it has met."""
    from stoprule.core import fix_owners
    from stoprule.service.blockers import backlog

    for question in store.questions.open_for(unit):
        if not any(run.id in question.runs for run in store.runs.unfinished_with_units()):
            apply(
                store,
                questions.dismiss(backlog(store, question.project, None), question, "its unit will not go on").change,
            )
    apply(store, fix_owners.cancelled(backlog(store, unit.project, None), unit, store.runs.unfinished_with_units()))


def _question_closed(store: Store, event: events.QuestionClosed) -> None:
    question = event.hold
    outbox.cancel(store, lambda note: note.about == question.label)
    if event.kind == "hold_answered":
        for run in filter(
            None, map(store.runs.get, question.runs)
        ):  # an answer to a unit that has landed goes to its plan
            apply(store, undelivered.added(store.runs.shown(run) if run.state == "done" else run, question.label))
    stopped = [run for run in store.runs.unfinished_with_units() if runs.is_stopped_by(run, question)]
    for run in stopped:
        apply(store, runs.question_closed(store.runs[run.id], question, event.kind))
    if event.kind == "hold_answered" or stopped:
        its_runs = list(filter(None, map(store.runs.get, question.runs)))
        _post(store, listeners.of_question(question, its_runs), words.answered(question), from_a_person=True)
    for name in (*map(wake_up.of_run, question.runs), *map(wake_up.of_session, question.sessions)):
        store.wake(name)


def _blocker_changed(store: Store, event: events.BlockerEvent) -> None:
    blocker = event.blocker
    everyone = listeners.of_blocker(blocker, unfinished := store.runs.unfinished_with_units())
    others = [each for each in everyone if each.session != event.session]
    for listener in everyone:
        # the waiter looks again, and then wakes its session, waits on or exits
        store.wake(wake_up.of_session(listener.session))
    for run in unfinished if isinstance(event, events.BlockerClosed) else []:
        if run.unit and run.escalation and run.unit.blocker == blocker.id:
            apply(store, runs.can_go_on(run, "fixed", f"{blocker.label} is {blocker.state}", None))
    match event:
        case events.BlockerLapsed():
            now = store.blockers[blocker.id]
            line = words.with_a_person(now) if now.state == "raised" else words.lapsed(blocker, event.text)
            _post(store, [*others, Listener(session=event.session or "")], line)
        case events.BlockerOwnedElsewhere(before=before):
            _post(store, [Listener(session=before.owner_session or "")], words.stand_down(before, blocker))
        case events.BlockerClosed() if blocker.note:
            _post(store, others, words.closed(blocker))
        case events.BlockerMerged(into=into):
            _post(store, others, words.merged(blocker, into))


def _post(store: Store, to: list[Listener], line: str, from_a_person: bool = False) -> None:
    for listener in to:
        if key := listener.session:
            apply(
                store, sessions.post(store.sessions.or_new(key), line, from_a_person and listener.wakes, listener.wakes)
            )
            store.wake(wake_up.of_session(key))
