"""A helper starts, stops and reports. Nothing is said at its stop: its reply would replace its report."""

from __future__ import annotations

from stoprule.core import budget
from stoprule.core.host_events import HostEvent, Reply
from stoprule.core.model import LIVE, Blocker, Helper, Reading
from stoprule.hook.scene import Scene
from stoprule.system import git
from stoprule.text import tagged
from stoprule.trap.reading import read

_LONG = 40_000  # characters; hosts deliver longer reports cut short


def on_helper_start(scene: Scene, event: HostEvent) -> Reply:
    from stoprule.messages.trap import WORKER_RULE
    from stoprule.runs import family

    _count_worktree(scene, event.cwd, is_new=True)
    with scene.store as store:
        helper = scene.helper(event.helper)
        helper.started = helper.started or store.now
        helper.running, helper.reports, helper.long_report = True, [], None
        _heard_from(scene, helper)
        if run := scene.run():
            budget.charge(family.budget_holder(store, run), "starts")
    return Reply(context=tagged([WORKER_RULE]))


def on_helper_stop(scene: Scene, event: HostEvent) -> None:
    _count_worktree(scene, event.cwd, is_new=False)
    reading = read(event.text, scene.settings) if len(event.text) > _LONG else None
    with scene.store:
        helper = scene.helper(event.helper)
        helper.running, helper.long_report = False, reading.fields() if reading else None
        _heard_from(scene, helper)


def on_report(scene: Scene, event: HostEvent) -> None:
    if event.worktree:
        _count_worktree(scene, event.worktree, is_new=False)
    reading = read(event.text, scene.settings)
    if reading.verdict != "none":
        __import__("stoprule.trap.reports")  # before the transaction: others wait while it is open
    with scene.store as store:
        helper = scene.helper(event.helper)
        if event.final:
            helper.running = helper.owes_report = False
            reading = Reading(**helper.long_report) if helper.long_report else reading
        if (run := scene.run()) and run.state == "waiting" and event.audible:
            run.state, run.reason = "active", None
        is_repeat = reading.digest in helper.reports
        helper.reports = [*helper.reports, reading.digest][-20:]
        owned = _heard_from(scene, helper)
        fired = reading.verdict != "none" and not is_repeat
        about = _settle(scene, event, reading, owned) if owned and (fired or event.final) else None
        if fired:
            from stoprule.trap import reports

            reports.file(store, scene.checkout.project, scene.session, helper.name or helper.agent, reading, about)


def _heard_from(scene: Scene, helper: Helper) -> list[Blocker]:
    """The blockers that this helper owns. Its claim on them is renewed."""
    owned = scene.store.blockers.where("state = 'owned' AND owner_session = ?", scene.session)
    owned = [blocker for blocker in owned if blocker.owner_agent == helper.agent]
    for blocker in owned:
        blocker.owner_heard = scene.store.now
    return owned


def _settle(scene: Scene, event: HostEvent, reading: Reading, owned: list[Blocker]) -> Blocker | None:
    from stoprule.core.blockers import fixes
    from stoprule.detect.redact import safe
    from stoprule.detect.replies import claimed_fix
    from stoprule.trap.owners import settle

    claim = claimed_fix(text := safe(event.text))
    again = [each for each in owned if settle(scene.store, each, reading, fixes(claim, text, each), event.failed)]
    return again[0] if again else None


def _count_worktree(scene: Scene, folder: str, is_new: bool) -> None:
    """Commits in a helper's own worktree are the run's progress, even if the worktree is gone by the next stop."""
    run = scene.run()
    if not run or run.state not in LIVE:
        return
    from stoprule.runs.survey import add_lane, is_its_own

    worktree = git.locate(folder)
    if worktree.root not in (run.checkout, run.home) and is_its_own(scene.store, run, worktree):
        tree = git.head(worktree.root).tree
        with scene.store as store:
            add_lane(store.runs[run.id], worktree.root, tree, is_new)
