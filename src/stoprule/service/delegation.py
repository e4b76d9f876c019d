"""The coordinator starts a helper or sends one a message, which may answer a report or give a blocker its owner."""

from stoprule.core import coordinator, sessions
from stoprule.core.host_events import HostEvent
from stoprule.service import Caller, apply
from stoprule.service.blockers import backlog_of


def on_delegating(caller: Caller, event: HostEvent) -> None:
    handed = coordinator.handed_over(backlog_of(caller), caller.checkout.project, event.text)
    with caller.store as store:
        apply(store, sessions.call_began(store.sessions.or_new(caller.session), event.call, store.detections.last_id()))
        if event.helper:  # this host has no event for a helper's start
            apply(store, sessions.helper_called(caller.helper(event.helper), event.mode, store.now))
        if handed:
            apply(store, coordinator.delegating(backlog_of(caller), caller.session, event.call, handed).change)


def on_delegated(caller: Caller, event: HostEvent) -> None:
    handed = coordinator.handed_over(backlog_of(caller), caller.checkout.project, event.text)
    with caller.store as store:
        helper, backlog = caller.helper(event.helper), backlog_of(caller)
        after_fire = sessions.last_detection_before(
            store.sessions.or_new(caller.session), helper, event, backlog.last_detection
        )
        helper = sessions.helper_delegated(helper, event, store.now)
        apply(store, helper, coordinator.delegated(backlog, helper, event.call, handed, after_fire).change)


def on_delegation_failed(caller: Caller, event: HostEvent) -> None:
    with caller.store as store:
        apply(store, coordinator.delegation_failed(backlog_of(caller), caller.session, event.call, event.failed).change)


def on_messaged(caller: Caller, event: HostEvent) -> None:
    backlog = backlog_of(caller)
    handed = coordinator.handed_over(backlog, caller.checkout.project, event.text)
    named = coordinator.named_by(backlog, caller.session, event.text)
    with caller.store as store:
        helper = caller.helper(event.helper)
        helper = sessions.helper_resumed(helper) if event.resumed else helper
        apply(store, helper, coordinator.messaged(backlog_of(caller), helper, handed, named).change)


HANDLERS = {
    "delegating": on_delegating,
    "delegated": on_delegated,
    "delegation_failed": on_delegation_failed,
    "messaged": on_messaged,
}
