"""A session's own events: its start and end, a person's messages, and what leaves it idle."""

from __future__ import annotations

from stoprule.core import commands
from stoprule.core.host_events import HostEvent, Reply
from stoprule.core.model import LIVE, Run
from stoprule.detect.redact import safe
from stoprule.hook.scene import Scene
from stoprule.messages import notes
from stoprule.messages import run as words
from stoprule.notify import outbox
from stoprule.runs import family, life
from stoprule.text import short, tagged
from stoprule.trap import fires, owners

_QUIET = 600  # seconds before a person is told of the same kind of idleness again


def on_start(scene: Scene, event: HostEvent) -> Reply | None:
    with scene.store:
        if event.text == "compact" and (run := scene.run()):
            return Reply(context=tagged([words.after_compaction(run)]))
        if _own_or_take_back(scene):
            return None
        if any(run.former_owner for run in scene.unowned_runs()):
            line = tagged([scene.tell_how_to_resume()])
            return Reply(context=line, notice=line)
    return None


def on_prompt(scene: Scene, event: HostEvent) -> Reply | None:
    with scene.store as store:
        if event.agent or not (run := _own_or_take_back(scene)) or run.runner:  # a runner's brief is no person's
            return None
        switch, line = commands.switch(event.text), None
        if run.state in LIVE:
            run.stalls = 0
            life.wake(run)
            scene.log("prompt")
        if switch == "pause" and run.state in LIVE:
            life.change(store, run, "paused", "person", "a person asked for it")
            line = words.paused_by_person(run)
        elif switch == "resume" and run.state == "paused":
            life.activate(store, run, "person")
            line = words.resumed_by_person(run)
        elif switch == "resume" and run.state == "escalated":
            line = words.still_escalated(run)
        return Reply(context=tagged([line])) if line else None


def on_end(scene: Scene, event: HostEvent) -> None:
    with scene.store as store:
        for blocker in owners.of_session(store, scene.session):
            owners.lapse(store, blocker, "went with its session")
        for fire in fires.open_in(store, scene.session):
            fire.stage = "closed"
        for helper in store.helpers.where("session = ? AND (running OR owes_report)", scene.session):
            helper.running = helper.owes_report = False
        if (run := scene.run()) and not _is_a_runners(scene):
            just_told = run.nudge and store.now - run.nudged.get("api_failure", 0) < _QUIET
            if run.state in LIVE and not just_told:
                outbox.tell(store, notes.lost_owner(run))
            nudge = run.nudge
            life.release(store, run, "its session ended" + (f" after {nudge}" if nudge else ""))
            run.former_owner = scene.session


def on_failure(scene: Scene, event: HostEvent) -> None:
    if not event.agent:
        _needs_a_nudge(scene, "api_failure", f"an API failure ({short(safe(event.text))})")


def on_permission(scene: Scene, event: HostEvent) -> None:
    _needs_a_nudge(scene, "permission_prompt", f"a permission prompt ({short(safe(event.text))})")


def on_bad_config(scene: Scene, error: Exception) -> None:
    """Nothing is held until the config is mended, so a run's person has to know."""
    _needs_a_nudge(scene, "bad_config", f"a config error, so that its stops are not held ({short(safe(str(error)))})")


def _own_or_take_back(scene: Scene) -> Run | None:
    """A session that ended and was resumed has its old id, and gets back the run that nobody has taken since."""
    if run := scene.run():
        family.forgive_silence(scene.store, run)
        return run
    for run in reversed(scene.store.unfinished_runs()):
        if not run.owner and run.former_owner == scene.session:
            life.give(scene.store, run, scene.session)
            life.wake(run)
            return run
    return None


def _is_a_runners(scene: Scene) -> bool:
    """A runner sees for itself how its session ends, and starts the next."""
    return any(run.runner == scene.session for run in scene.store.unfinished_runs())


def _needs_a_nudge(scene: Scene, kind: str, why: str) -> None:
    with scene.store as store:
        run = scene.run()
        if not run or run.state not in LIVE:
            return
        scene.log(kind, text=why)
        if _is_a_runners(scene):
            return
        if store.now - run.nudged.get(kind, 0) > _QUIET:
            run.nudged[kind] = store.now
            outbox.tell(store, notes.needs_a_nudge(run, kind, why))
        life.needs_a_nudge(run, why)
