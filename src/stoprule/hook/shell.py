"""A shell command is about to run. Note what it shows of the run, and refuse one that is not a helper's to run."""

from __future__ import annotations

from stoprule.core import commands
from stoprule.core.host_events import HostEvent, Reply
from stoprule.hook.scene import Scene
from stoprule.messages import run as words
from stoprule.runs import lanes, life
from stoprule.text import tagged


def on_command(scene: Scene, event: HostEvent) -> Reply | None:
    """A helper's shell carries the coordinator's session id, so only this event can tell who is calling."""
    _note_activity(scene, event)
    if not event.agent or not (verb := commands.coordinators_only(event.text)):
        return None
    with scene.store:
        scene.log("refused", "helper", text=f"a helper ran `stoprule {verb}`")
    return Reply(refuse=tagged([words.not_a_helpers_command(verb)]))


def _note_activity(scene: Scene, event: HostEvent) -> None:
    makes_worktree = "worktree add" in event.text
    if (run := scene.run()) and (run.nudge or makes_worktree):
        with scene.store as store:
            run = store.runs[run.id]
            if run.nudge:
                life.wake(run)
            if makes_worktree:
                lanes.note_command(run, event.text)
