"""Sends an event to its handler. Handlers are imported on demand, so an ordinary stop does not load the detector."""

from __future__ import annotations

from stoprule.config import settings
from stoprule.core.host_events import HostEvent, Reply
from stoprule.errors import BadInput
from stoprule.hook import gaps, twins
from stoprule.hook.scene import Scene
from stoprule.store.db import Store
from stoprule.system import git

_HANDLERS = {
    "stop": "stop",
    "listening": "gaps",
    **dict.fromkeys(("prompt", "start", "end", "failure", "permission"), "session"),
    "command": "shell",
    **dict.fromkeys(("delegating", "delegated", "delegation_failed", "messaged"), "delegation"),
    **dict.fromkeys(("helper_start", "helper_stop", "report"), "helpers"),
}


def handle(store: Store, events: list[HostEvent], via: str = "", digest: str = "") -> Reply:
    """Handle the events of one payload. `via` names the registration that brought it."""
    first = events[0]
    checkout = git.locate(first.cwd)
    scene = Scene(store=store, settings=settings.Settings(), checkout=checkout, session=first.session)
    try:
        scene.settings = settings.load(checkout.root)
    except BadInput as error:
        from stoprule.hook.session import on_bad_config

        on_bad_config(scene, error)
        raise
    if scene.settings.off or not first.session.strip():
        return Reply()
    store.silent = scene.settings.mode == "observe"
    if via:
        store.on_next_transaction = lambda: twins.check(store, first.session, via, digest)
    try:
        answer = _answer(scene, events)
    except twins.Twin:
        return Reply()
    return Reply() if store.silent else answer


def _answer(scene: Scene, events: list[HostEvent]) -> Reply:
    answer = Reply()
    for event in events:
        if not gaps.fill(scene, event):
            continue
        module = __import__(f"stoprule.hook.{_HANDLERS[event.kind]}", fromlist=["_"])
        answer = getattr(module, f"on_{event.kind}")(scene, event) or answer
    if events[0].audible and not answer.refuse and scene.has_news():
        from stoprule.hook.news import news

        answer.context = "\n".join(filter(None, [answer.context, news(scene)])) or None
    return answer
