"""A helper starts, stops and reports. Nothing is said at its stop, since its reply would replace its report."""

from stoprule.core import budget, progress, sessions
from stoprule.core.host_events import HostEvent, Reply
from stoprule.core.records import LIVE, DetectionText, Helper
from stoprule.detect.findings import Report
from stoprule.light import json
from stoprule.service import Caller, apply
from stoprule.service.reading import read
from stoprule.system import git
from stoprule.text import tagged

_LONG = 40_000  # characters; hosts deliver longer reports cut short


def briefing() -> Reply:
    from stoprule.detect.status_lines import INSTRUCTION

    return Reply(context=tagged([INSTRUCTION]))


def on_helper_start(caller: Caller, event: HostEvent) -> Reply:
    _count_worktree(caller, event.cwd, is_new=True)
    with caller.store as store:
        _heard_from(caller, sessions.helper_started(caller.helper(event.helper), store.detections.last_id(), store.now))
        if run := caller.run():
            apply(store, budget.charge(store.budgets[run.family], "starts"))
    return briefing()


def on_helper_stop(caller: Caller, event: HostEvent) -> None:
    _count_worktree(caller, event.cwd, is_new=False)
    kept = json.loads(json.dumps(read(event.text, caller.settings))) if len(event.text) > _LONG else None
    with caller.store:
        _heard_from(caller, sessions.helper_stopped(caller.helper(event.helper), kept))


def on_report(caller: Caller, event: HostEvent, with_news: bool = False) -> Reply | None:
    """`with_news` delivers the reminder in the same transaction, so that no marker is made only to be removed."""
    store, helper = caller.store, caller.helper(event.helper)
    if event.worktree:
        _count_worktree(caller, event.worktree, is_new=False)
    is_cut = event.final and helper.long_report
    report = Report.from_json(helper.long_report or {}) if is_cut else read(event.text, caller.settings)
    owned = store.blockers.owned_by(helper)
    if report.problems or report.fixed or owned:
        from stoprule.core import blockers
        from stoprule.service.blockers import backlog_of, deliver_news

        fixes, project = blockers.claimed_fixes(owned, report, event.text), caller.checkout.project
        resolved = store.blockers.resolved(project) if report.problems else []
    with store:
        helper = caller.helper(event.helper)
        apply(store, sessions.helper_reported(helper, report.digest, event.final))
        if (run := caller.run()) and event.audible:
            apply(store, sessions.report_arrived(run))
        if report.problems or report.fixed or owned:
            before = backlog_of(caller)
            after = blockers.take_report(before, project, helper, report, event, fixes, resolved)
            texts = [
                DetectionText(id=key + 1, text=report.text)
                for key in range(before.last_detection, after.last_detection)
            ]
            apply(store, after.change, *texts)
            if with_news and report.problems:
                return Reply(context=tagged(deliver_news(caller, at_a_stop=False)) or None)
    return None


def _heard_from(caller: Caller, helper: Helper) -> None:
    apply(caller.store, helper, *sessions.claims_renewed(caller.store.blockers.owned_by(helper), caller.store.now))


def _count_worktree(caller: Caller, folder: str, is_new: bool) -> None:
    """Commits in a helper's own worktree are the run's progress, even if the worktree is gone by the next stop."""
    if not (run := caller.run()) or run.state not in LIVE:
        return
    store, worktree = caller.store, git.locate(folder)
    is_its_own = progress.is_its_own(run, worktree, store.runs.unfinished())
    if is_its_own and worktree.root not in (run.place.checkout, run.place.home):
        from stoprule.service.git_state import content_of

        tree = content_of(run, worktree.root)
        with store:
            apply(store, progress.add_lane(store.runs[run.id], worktree.root, tree, is_new))


HANDLERS = {"helper_start": on_helper_start, "helper_stop": on_helper_stop}
