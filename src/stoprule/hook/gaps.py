"""What a host leaves unsaid about an event, made up from our own record of the session's helpers."""

from __future__ import annotations

from stoprule.core.host_events import HostEvent
from stoprule.core.model import Helper
from stoprule.hook.scene import Scene


def fill(scene: Scene, event: HostEvent) -> bool:
    """Returns whether the event still stands."""
    if event.unsigned_at:
        event.agent = _caller(scene, event.unsigned_at)
    elif event.kind == "report" and event.mode:
        return any(helper.agent == event.helper for helper in _helpers(scene, event.mode))
    elif event.kind == "end" and not event.final:
        return not any(helper.running for helper in _helpers(scene, "background"))
    elif event.kind == "stop" and event.running is None and any(h.running for h in _helpers(scene, "foreground")):
        with scene.store:  # no call is running at a stop, so the host denied or cancelled these
            for helper in _helpers(scene, "foreground"):
                helper.running = False
    return True


def on_listening(scene: Scene, event: HostEvent) -> None:
    """Nothing has happened. It is only a chance to tell the coordinator its news."""


def _caller(scene: Scene, asked: float) -> str | None:
    """While a foreground helper works the coordinator asks for nothing. Only a run is worth a refusal on a guess."""
    run = scene.run()
    at_work = (h for h in _helpers(scene, "foreground") if run and h.running and run.started < h.started < asked)
    return next((helper.agent for helper in at_work), None)


def _helpers(scene: Scene, mode: str) -> list[Helper]:
    return [helper for helper in scene.store.helpers.where("session = ?", scene.session) if helper.mode == mode]
