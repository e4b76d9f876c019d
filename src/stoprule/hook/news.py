"""What the coordinator has yet to hear, at an event whose answer reaches it."""

from __future__ import annotations

from stoprule.hook.scene import Scene

_ANY = """
    SELECT 1 FROM sessions WHERE id = :session AND has_mail
    UNION ALL SELECT 1 FROM fires WHERE stage IN ('due', 'held') AND session = :session
    UNION ALL SELECT 1 FROM blockers WHERE state = 'owned'
"""


def news(scene: Scene) -> str:
    if not scene.store.db.execute(_ANY, {"session": scene.session}).fetchall():
        return ""
    from stoprule.trap import fires, mail
    from stoprule.words import tagged

    with scene.store as store:
        scene.lapse_silent_owners()
        fresh = [fire for fire in fires.open_in(store, scene.session) if not fire.reminded]
        lines = mail.collect(store, scene.session) + mail.reminders(store, fresh, scene.settings)
        if fresh:
            lines += mail.unowned(store, scene.checkout.project, scene.session, besides=fresh)
        return tagged(lines)
