"""What a session is told about blockers and questions, and what the `blocked` commands do to them."""

from stoprule.core import blockers, coordinator, runs, sessions, undelivered
from stoprule.core.backlog import Backlog
from stoprule.core.host_events import HostEvent
from stoprule.core.progress import Checkout
from stoprule.core.records import Blocker, Question, Run
from stoprule.core.stop import has_helper_at_work
from stoprule.detect.findings import TrueHoldKind
from stoprule.detect.redact import safe
from stoprule.errors import Refusal
from stoprule.messages import blockers as words
from stoprule.record import Literal
from stoprule.service import Caller, apply
from stoprule.service.reading import read_declared
from stoprule.store.db import Store
from stoprule.system import wake_up
from stoprule.text import short

_MENTIONED = 5  # blockers without an owner, in one message


def backlog(store: Store, project: str, session: str | None, blocker: int | None = None) -> Backlog:
    """All that an event of this project and session can change, and this blocker whatever its state."""
    found = store.blockers.in_backlog(project, session, blocker)
    raised_as = [store.questions.get(each.hold) for each in found if each.hold]
    return Backlog(
        now=store.now,
        blockers={each.id: each for each in found},
        detections={detection.id: detection for detection in store.detections.in_backlog(project, session, blocker)},
        questions={question.id: question for question in (*store.questions.open(), *raised_as) if question},
        runs={run.owner: run for run in store.runs.unfinished_with_units() if run.owner},
        last_blocker=store.blockers.last_id(),
        last_detection=store.detections.last_id(),
        last_question=store.questions.last_id(),
    )


def backlog_of(caller: Caller) -> Backlog:
    return backlog(caller.store, caller.checkout.project, caller.session)


def before_stop(caller: Caller, stop: HostEvent) -> list[str]:
    """Settle what the stop itself settles. Returns the notices for a person who is sitting there."""
    named = None
    if backlog_of(caller).unanswered(caller.session):
        from stoprule.detect.replies import named_hold

        named = named_hold(stop.text[-100_000:])
    with caller.store as store:
        said, project = named and (named[0], short(safe(named[1]), 600)), caller.checkout.project
        has_helpers = has_helper_at_work(stop, store.helpers.busy(caller.session))
        change = coordinator.stopping(
            backlog_of(caller), project, caller.session, said, has_helpers, stop.attended
        ).change
        apply(store, change)
        store.wake(wake_up.of_session(caller.session))  # the session's waiter may have nothing left to wait for
    return list(filter(None, map(words.notice, change.events)))


def take_owners_lines(store: Store, run: Run, session: str, last_message: str) -> list[str]:
    """Act on the status lines with which a run's owner ended its turn. Returns what to tell the owner."""
    if not (report := read_declared(last_message)):
        return []
    with store:
        if (run := store.runs[run.id]).state != "cancelled":
            now, asked = backlog(store, run.project, session), store.questions.of_run(run)
            apply(store, coordinator.owner_declared(now, run, session, report, asked).change)
    return words.own_blockers(report.problems)


def take_lines_after_the_end(store: Store, session: str, last_message: str) -> None:
    """An owner may declare a true hold in the turn in which it ran `run done`."""
    if run := store.runs.get(store.sessions.or_new(session).finished):
        take_owners_lines(store, run, session, last_message)


def owes_an_answer(caller: Caller) -> bool:
    return coordinator.owes_an_answer(backlog_of(caller), caller.session)


def deliver_news(caller: Caller, at_a_stop: bool) -> list[str]:
    """What the coordinator has yet to be told. Call inside the transaction of an event whose reply reaches it."""
    store = caller.store
    apply(store, blockers.lapse_silent(backlog_of(caller)).change)
    now, detections = coordinator.remind(backlog_of(caller), caller.session, at_a_stop)
    session = store.sessions.or_new(caller.session)
    apply(store, now.change, sessions.messages_delivered(session))
    if session.wakes and (run := caller.run()):
        run = undelivered.given(run) if session.has_answer and run.unheard else run
        apply(store, run, runs.owner_heard(run, session.has_answer))
    mentioned = [detection.blocker for detection in detections]
    others = [each for each in now.unowned(caller.checkout.project, caller.session) if each.id not in mentioned]
    lines = [*session.mail, *words.reminder(detections, now.blockers, caller.settings.fixes)]
    return [*lines, *map(words.still_unowned, others[-_MENTIONED:] if detections or at_a_stop else [])]


def lapse_silent(store: Store) -> None:
    if any(blockers.is_silent(blocker, store.now) for blocker in store.blockers.owned()):
        with store:
            apply(store, blockers.lapse_silent(backlog(store, "", None)).change)


def assign(store: Store, blocker: Blocker, owner: str, session: str | None) -> Blocker:
    with store:
        helper, now = store.helpers.called(owner, session), _around(store, blocker)
        session, agent = (helper.session, helper.agent) if helper else (session, owner)
        apply(store, blockers.assign(now, now.blockers[blocker.id], owner, session, agent, "assign").change)
    return store.blockers[blocker.id]


def close(
    store: Store, blocker: Blocker, state: Literal["resolved", "dismissed"], note: str, session: str | None
) -> Blocker:
    with store:
        now = _around(store, blocker)
        apply(store, blockers.close(now, now.blockers[blocker.id], state, note, session).change)
    return store.blockers[blocker.id]


def save_fix(blocker: Blocker, note: str, checkout: Checkout) -> str:
    """Add the note to the project's known fixes, and return the path of their file."""
    from stoprule.config.fixes import add

    if blockers.require(blocker, *blockers.UNSETTLED, "resolved").verdict == "true_hold":
        raise Refusal(f"{blocker.label} is a true hold, and what a person allows is for once; leave out `--save`.")
    if blocker.project != checkout.project:
        raise Refusal(f"{blocker.label} belongs to {blocker.project}; run this there, so that `--save` finds its file.")
    return add(checkout.config_folder, " ".join(blocker.subject[:6]) or blocker.evidence, note)


def split(store: Store, blocker: Blocker, session: str | None) -> Blocker:
    """Returns the new blocker."""
    with store:
        now = _around(store, blocker)
        now = blockers.split(now, now.blockers[blocker.id], session, store.blockers.resolved(blocker.project))
        apply(store, now.change)
    return store.blockers[now.last_blocker]


def merge(store: Store, kept: Blocker, gone: Blocker, session: str | None) -> Blocker:
    with store:
        now, kept, gone = _around(store, kept), store.blockers[kept.id], store.blockers[gone.id]
        apply(store, blockers.merge(now, kept, gone, session).change)
    return store.blockers[kept.id]


def raise_question(
    store: Store,
    checkout: Checkout,
    session: str | None,
    category: TrueHoldKind,
    text: str,
    about: Blocker | None = None,
    options: list[str] | None = None,
) -> Question:
    """From a plain terminal, the question goes to the checkout's run, if it has only one."""
    with store:
        now = backlog(store, checkout.project, session, about.id if about else None)
        local = [run for run in store.runs.unfinished() if run.place.checkout == checkout.root]
        run, about = local[0] if not session and len(local) == 1 else None, about and now.blockers[about.id]
        now, question = coordinator.asked(now, checkout.project, session, category, text, about, run, options)
        apply(store, now.change)
    return store.questions[question.id]


def _around(store: Store, blocker: Blocker) -> Backlog:
    return backlog(store, blocker.project, None, blocker.id)
