"""The ways in which a coordinator answers a report: it starts a helper, sends a message, or names a true hold."""

from __future__ import annotations

from stoprule.core import blockers as rules
from stoprule.core.host_events import HostEvent
from stoprule.core.model import Blocker
from stoprule.detect.redact import safe
from stoprule.hook.scene import Scene
from stoprule.messages import trap as words
from stoprule.text import short
from stoprule.trap import fires, holds, owners


def on_delegating(scene: Scene, event: HostEvent) -> None:
    with scene.store as store:
        if event.helper:  # its call will not say how long it took
            helper = scene.helper(event.helper)
            helper.started, helper.mode, helper.reports = store.now, event.mode, []
        for blocker in owners.named_in(store, scene.checkout.project, event.text):
            owners.reserve(store, blocker, scene.session, event.call)


def on_delegated(scene: Scene, event: HostEvent) -> None:
    with scene.store as store:
        helper = scene.helper(event.helper)
        helper.name, helper.mode = event.name, event.mode
        if not helper.started:  # the host's own start event has not come
            helper.started, helper.running = store.now - event.seconds, event.mode != "foreground"
        helper.owes_report = event.mode == "background" and not helper.reports
        named = owners.named_in(store, scene.checkout.project, event.text)
        for blocker in _reserved(scene, event.call) + [each for each in named if each.started <= helper.started]:
            owners.assign(store, blocker, helper.name or helper.agent, scene.session, helper.agent, "helper")
        for fire in fires.unanswered_in(store, scene.session):
            if rules.helper_answers(fire, helper.started):
                fires.answer(store, fire, "helper")


def on_delegation_failed(scene: Scene, event: HostEvent) -> None:
    with scene.store as store:
        for blocker in _reserved(scene, event.call):
            owners.lapse(store, blocker, "failed", counts=event.failed)


def on_messaged(scene: Scene, event: HostEvent) -> None:
    with scene.store as store:
        helper = scene.helper(event.helper)
        if event.resumed:
            helper.running, helper.reports, helper.long_report = True, [], None
            helper.mode = "teammate" if helper.mode == "teammate" else "background"
            helper.owes_report = helper.mode == "background"
        for blocker in owners.named_in(store, scene.checkout.project, event.text):
            owners.assign(store, blocker, helper.name or helper.agent, scene.session, helper.agent, "message")
        for fire in fires.unanswered_in(store, scene.session):
            recipients = [helper.agent, helper.name or ""]
            if rules.message_answers(fire, store.blockers[fire.blocker], recipients, event.text):
                fires.answer(store, fire, "message")


def hold_named_in(scene: Scene, stop: HostEvent) -> tuple[str, str] | None:
    """Call before the stop's transaction: other sessions wait while that is open."""
    if not fires.unanswered_in(scene.store, scene.session):
        return None
    from stoprule.detect.replies import named_hold

    named = named_hold(stop.text[-100_000:])
    return (named[0], short(safe(named[1]), 600)) if named else None


def owes_an_answer(scene: Scene, named: tuple[str, str] | None) -> bool:
    """Call inside the stop's transaction, before the verdict. `named` is the true hold that the reply names."""
    store = scene.store
    owners.lapse_silent(store)
    for blocker in owners.of_session(store, scene.session):
        if blocker.owner_call:  # no call is running at a stop, so the host denied this one
            owners.lapse(store, blocker, "never started", counts=False)
    pending = fires.unanswered_in(store, scene.session)
    if pending and named:
        category, said = named
        meant = holds.meant_by(store, pending, category, said)
        for fire in pending:
            if not meant or store.blockers[fire.blocker] in meant:
                fires.answer(store, fire, "named_hold")
        holds.raise_hold(
            store, scene.checkout.project, scene.session, category, words.named_question(said, meant), meant
        )
    for fire in pending:
        if fire.stage == "held" and fire.reminded:
            fire.stage = "closed"
    return any(fire.stage == "due" and not fire.answer for fire in pending)


def _reserved(scene: Scene, call: str | None) -> list[Blocker]:
    return [blocker for blocker in owners.of_session(scene.store, scene.session) if call and blocker.owner_call == call]
