"""Sends a host's event to its use case. Those are imported on demand, so an ordinary stop loads little."""

import time

from stoprule.config import settings
from stoprule.core import sessions
from stoprule.core.host_events import HostEvent, Reply
from stoprule.errors import BadInput
from stoprule.record import replace
from stoprule.service import Caller, apply
from stoprule.store import markers
from stoprule.store.db import Store, is_locked
from stoprule.system import git
from stoprule.text import tagged

# These events can be handled late. So could a prompt, but prompts are never stored.
_KEEPS = ("report", "helper_start", "helper_stop", "delegating", "delegated", "delegation_failed", "messaged", "end")
_LONGEST_WAIT = 8  # seconds for the store, well within the time that hosts allow such a hook


def handle(store: Store, events: list[HostEvent], via: str = "", digest: str = "") -> Reply:
    """Handle the events of one payload. `via` names the registration that brought it."""
    store.deadline = time.monotonic() + _LONGEST_WAIT if can_wait(events) else None
    if not take_in_kept_events(store, patient=not can_wait(events)):
        return keep(events)  # queue behind the spooled events, to keep the order
    return _handle(store, events, via, digest)


def can_wait(events: list[HostEvent]) -> bool:
    return all(event.kind in _KEEPS for event in events)


def keep(events: list[HostEvent]) -> Reply:
    """Spool events that cannot be stored yet. A starting helper still gets its briefing."""
    from stoprule.service.helpers import briefing
    from stoprule.store import spool

    mode = settings.load(git.locate(events[0].cwd).config_folder).mode
    if mode != "off":
        spool.keep(events)
    return briefing() if events[-1].kind == "helper_start" and mode == "enforce" else Reply()


def take_in_kept_events(store: Store, patient: bool = True) -> bool:
    """Handle the spooled events. False if another process is doing so and `patient` is false."""

    def take_in(events: list[HostEvent]) -> None:
        try:
            _handle(store, events)
        except Exception as error:
            if is_locked(error):
                raise
            faults.record(f"A kept event was dropped: {error}")  # dropped, so that it cannot block the others

    if not markers.spooled():
        return True
    from stoprule.store import faults, spool

    return spool.take_in(take_in, patient)


def _handle(store: Store, events: list[HostEvent], via: str = "", digest: str = "") -> Reply:
    first = events[0]
    caller = Caller(store=store, settings=settings.Settings(), checkout=git.locate(first.cwd), session=first.session)
    try:
        caller = replace(caller, settings=settings.load(caller.checkout.config_folder))
    except BadInput as error:  # no stop is held until the config is fixed, so the run's user must be told
        from stoprule.service.sessions import on_idle

        on_idle(caller, "bad_config", str(error))
        _wake_notifier(store)
        raise
    store.observing, reply = caller.settings.mode == "observe", Reply()
    if caller.settings.off or not first.session.strip() or not _is_new(caller, first, via, digest):
        return reply
    for event in events:
        is_whole = not (event.unsigned_at or event.mode or not event.final)
        known = event if is_whole else sessions.completed(event, store.helpers.of_session(event.session), caller.run())
        reply = (known and _use_case(caller, known, is_alone=len(events) == 1)) or reply
    if caller.settings.shares and first.kind in ("start", "helper_start"):
        from stoprule.service.team import visit

        visit(store, caller.checkout.project)
    has_had_news = first.kind == "report" and reply.context
    if first.audible and not (reply.refuse or has_had_news) and caller.has_news():
        from stoprule.service.blockers import deliver_news

        with store:
            news = tagged(deliver_news(caller, at_a_stop=False))
        reply = replace(reply, context="\n".join(filter(None, [reply.context, news])) or None)
    if caller.settings.needs_notifier:
        _wake_notifier(store)
    return Reply() if store.observing else reply


def _is_new(caller: Caller, event: HostEvent, via: str, digest: str) -> bool:
    if not (via or caller.settings.notifies):
        return True
    with caller.store as store:
        session = store.sessions.or_new(caller.session)
        session, is_new = sessions.payload_arrived(session, via, digest) if via else (session, True)
        apply(store, sessions.heard_from(session, event.transcript, store.now) if caller.settings.notifies else session)
    return is_new


def _wake_notifier(store: Store) -> None:
    from stoprule.service import outbox

    try:
        outbox.wake_notifier(store, from_the_hook=True)
    except OSError:
        pass  # the verdict stands, and the next event tries again


def _use_case(caller: Caller, event: HostEvent, is_alone: bool) -> Reply | None:
    match event.kind:
        case "stop":
            from stoprule.service import stop

            return stop.on_stop(caller, event)
        case "prompt" | "start" | "end" | "command" | "failure" | "limit_over" | "permission":
            from stoprule.service import sessions

            return sessions.HANDLERS[event.kind](caller, event)
        case "report":
            from stoprule.service import helpers

            return helpers.on_report(caller, event, with_news=is_alone and event.audible)
        case "helper_start" | "helper_stop":
            from stoprule.service import helpers

            return helpers.HANDLERS[event.kind](caller, event)
        case "delegating" | "delegated" | "delegation_failed" | "messaged":
            from stoprule.service import delegation

            return delegation.HANDLERS[event.kind](caller, event)
        case "listening":  # nothing has happened, but pending messages can be delivered
            return None
