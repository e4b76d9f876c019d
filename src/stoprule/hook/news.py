"""What the coordinator has yet to hear."""

from __future__ import annotations

from stoprule.hook.scene import Scene
from stoprule.text import tagged
from stoprule.trap import fires, mail, owners


def news(scene: Scene) -> str:
    """At an event whose answer reaches the coordinator."""
    with scene.store as store:
        owners.lapse_silent(store)
        fresh = [fire for fire in fires.open_in(store, scene.session) if not fire.reminded]
        lines = mail.collect(store, scene.session) + mail.reminders(store, fresh, scene.settings)
        if fresh:
            lines += mail.unowned(store, scene.checkout.project, scene.session, besides=fresh)
        return tagged(lines)


def with_a_hold(scene: Scene) -> list[str]:
    """Call inside the transaction of a stop that is held. It uses up the one hold of each unanswered report."""
    store, session = scene.store, scene.session
    due = [fire for fire in fires.open_in(store, session) if fire.stage == "due" or not fire.reminded]
    lines = mail.collect(store, session) + mail.reminders(store, due, scene.settings)
    for fire in due:
        if fire.stage == "due" and not fire.answer:
            fire.stage, fire.was_held = "held", True
    return lines + mail.unowned(store, scene.checkout.project, session, besides=due)
