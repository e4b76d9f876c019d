"""Sends a host's event to its use case. Those are imported on demand, so an ordinary stop loads little."""

from stoprule.config import settings
from stoprule.core import sessions
from stoprule.core.host_events import HostEvent, Reply
from stoprule.errors import BadInput
from stoprule.record import replace
from stoprule.service import Caller, apply
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import tagged


def handle(store: Store, events: list[HostEvent], via: str = "", digest: str = "") -> Reply:
    """Handle the events of one payload. `via` names the registration that brought it."""
    first = events[0]
    caller = Caller(store=store, settings=settings.Settings(), checkout=git.locate(first.cwd), session=first.session)
    try:
        caller = replace(caller, settings=settings.load(caller.checkout.config_folder))
    except BadInput as error:  # nothing is held until the config is mended, so a run's person has to know
        from stoprule.service.sessions import on_idle

        on_idle(caller, "bad_config", str(error))
        raise
    if caller.settings.off or not first.session.strip() or (via and not _is_new(caller, via, digest)):
        return Reply()
    store.observing, reply = caller.settings.mode == "observe", Reply()
    for event in events:
        is_whole = not (event.unsigned_at or event.mode or not event.final)
        known = event if is_whole else sessions.completed(event, store.helpers.of_session(event.session), caller.run())
        reply = (known and _use_case(caller, known)) or reply
    if first.audible and not reply.refuse and caller.has_news():
        from stoprule.service.blockers import deliver_news

        with store:
            news = tagged(deliver_news(caller, at_a_stop=False))
        reply = replace(reply, context="\n".join(filter(None, [reply.context, news])) or None)
    return Reply() if store.observing else reply


def _is_new(caller: Caller, via: str, digest: str) -> bool:
    with caller.store as store:
        session, is_new = sessions.payload_arrived(store.sessions.or_new(caller.session), via, digest)
        apply(store, session)
    return is_new


def _use_case(caller: Caller, event: HostEvent) -> Reply | None:
    match event.kind:
        case "stop":
            from stoprule.service import stop

            return stop.on_stop(caller, event)
        case "prompt" | "start" | "end" | "command" | "failure" | "permission":
            from stoprule.service import sessions

            return sessions.HANDLERS[event.kind](caller, event)
        case "helper_start" | "helper_stop" | "report":
            from stoprule.service import helpers

            return helpers.HANDLERS[event.kind](caller, event)
        case "delegating" | "delegated" | "delegation_failed" | "messaged":
            from stoprule.service import delegation

            return delegation.HANDLERS[event.kind](caller, event)
        case "listening":  # nothing has happened, but the coordinator can be told its news
            return None
