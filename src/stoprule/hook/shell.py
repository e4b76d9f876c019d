"""A shell command is about to run. Note what it shows of the run, and refuse one that is not a helper's to run."""

from __future__ import annotations

from stoprule.hook.scene import Scene
from stoprule.rules import commands
from stoprule.rules.events import Answer, Event
from stoprule.runs import lanes, life
from stoprule.words import run as words
from stoprule.words import tagged


def on_command(scene: Scene, event: Event) -> Answer | None:
    """A helper's shell carries the coordinator's session id, so only this event can tell who is calling."""
    _note_activity(scene, event)
    if not event.agent or not (verb := commands.coordinators_only(event.text)):
        return None
    with scene.store:
        scene.log("refused", "helper", text=f"a helper ran `stoprule {verb}`")
    return Answer(refuse=tagged([words.not_a_helpers_command(verb)]))


def _note_activity(scene: Scene, event: Event) -> None:
    makes_worktree = "worktree add" in event.text
    if (run := scene.run()) and (run.nudge or makes_worktree):
        with scene.store as store:
            run = store.runs[run.id]
            if run.nudge:
                life.wake(run)
            if makes_worktree:
                lanes.note_command(run, event.text)
