"""A stop: gather the facts, ask the Stop rule, and act on its verdict."""

from __future__ import annotations

from stoprule.core import budget, progress, waiting
from stoprule.core.host_events import HostEvent, Reply
from stoprule.core.model import LIVE, Helper, Run
from stoprule.core.stop import Facts, Verdict, decide
from stoprule.hook.scene import Scene
from stoprule.messages import run as words
from stoprule.runs import family
from stoprule.runs.survey import Survey, follow, survey
from stoprule.text import tagged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.runs.stall import Findings

CHECK_SECONDS = 120  # for all stale checks together; the registered time-out is longer


def on_stop(scene: Scene, event: HostEvent) -> Reply:
    """git and checks run between transactions, and the verdict is always taken afresh inside one."""
    run = scene.run()
    stop = _Stop(scene, event, run, survey(scene.store, run, scene.checkout) if run and run.state in LIVE else None)
    with scene.store:
        verdict = stop.judge()
        if verdict.rule != "no_progress":
            return stop.act(verdict)
    from stoprule.runs.stall import investigate

    assert stop.run
    may_check = scene.settings.checks_in_hook and not event.sandboxed()
    stop.findings = investigate(scene.store, stop.run, event.text, CHECK_SECONDS if may_check else 0)
    with scene.store:
        return stop.act(stop.judge())


def _red(run: Run) -> list[str]:
    """Without phases every check is due, which spares a held stop an import."""
    if not run.phases:
        return [name for name, result in run.results.items() if result["state"] == "red"]
    from stoprule.core.phases import due_in

    return due_in(run, "red")


def _at_checkpoint(run: Run, seen: Survey) -> bool:
    from stoprule.runs import units

    follow(run, seen)
    return units.at_checkpoint(run)


class _Stop:
    def __init__(self, scene: Scene, event: HostEvent, run: Run | None, seen: Survey | None) -> None:
        self.scene, self.store, self.event, self.run, self.seen = scene, scene.store, event, run, seen
        self.checkpoint = bool(run and seen and run.unit and _at_checkpoint(run, seen))
        self.findings: Findings | None = None
        self.facts, self.has_news = Facts(), False
        self.helpers: list[Helper] = []
        self.named_hold = None
        if scene.has_news():
            from stoprule.hook.delegation import hold_named_in

            self.named_hold = hold_named_in(scene, event)

    def judge(self) -> Verdict:
        event, store = self.event, self.store
        if event.agent or event.planning:
            self.facts = Facts(exempt="a helper's stop" if event.agent else "plan mode")
            return decide(self.facts)
        unanswered = self._owes_an_answer()
        surveyed, self.run = self.run, self.scene.run()
        self.facts = Facts(
            unanswered_report=unanswered,
            undelivered_answer=self.has_news and store.session(event.session).has_answer,
            run=self.run,
            unowned_run=not self.run and bool(self.scene.unowned_runs()),
        )
        if self.run and self.seen and surveyed and surveyed.id == self.run.id:
            self._add_run_facts(self.run, self.seen)
        elif self.run and self.run.state in LIVE:
            self.facts.exempt = "the run changed hands during this stop"
        return decide(self.facts)

    def _owes_an_answer(self) -> bool:
        self.has_news = self.scene.has_news()
        if not self.has_news:
            return False
        from stoprule.hook.delegation import owes_an_answer

        return owes_an_answer(self.scene, self.named_hold)

    def _add_run_facts(self, run: Run, seen: Survey) -> None:
        store, facts = self.store, self.facts
        follow(run, seen)
        self.helpers = store.helpers.where("session = ? AND (running OR owes_report)", self.event.session)
        facts.checkpoint = self.checkpoint
        facts.spent = budget.spent(family.budget_holder(store, run), store.now)
        if self.event.loses_helpers:
            facts.would_lose_helper = any(helper.running and helper.owes_report for helper in self.helpers)
        else:
            facts.waiting = waiting.waiting_for(self.event, self.helpers, store.now)
        facts.progress = progress.is_progress(run, seen.marks)
        facts.true_hold = next((hold for hold in store.holds.where("state = 'open'") if run.id in hold.runs), None)

    def act(self, verdict: Verdict) -> Reply:
        run, seen, facts = self.run, self.seen, self.facts
        if verdict.rule == "no_live_run" or (facts.exempt and not run):
            return Reply()
        stall = self._stall() if verdict.stalls else None
        if run and seen and verdict.stalls is not None:
            run.state, run.reason, run.nudge, run.stalls = "active", None, None, verdict.stalls
            run.advances += facts.progress
            progress.use_up(run, seen.marks, seen.head.commit)
        if verdict.rule == "would_lose_helper" or (verdict.rule == "waiting" and facts.waiting == waiting.QUEUED):
            for helper in self.helpers:
                helper.owes_report = False  # each excuses one stop
        if run and verdict.rule in ("checkpoint", "left_to_runner"):
            run.state, run.reason = "active", None
        if run and verdict.rule == "waiting":
            run.state, run.reason, run.nudge = "waiting", facts.waiting, None
        text = stall or facts.exempt or (facts.waiting if verdict.rule == "waiting" else None)
        counts = {"held": verdict.hold, "stalls": run.stalls if run else None, "observed": self.store.silent}
        self.scene.log("stop", verdict.rule, text=text, **counts)
        if verdict.hold:
            return Reply(keep_going=tagged(self._hold(verdict, stall)))
        if verdict.escalate and run:
            return Reply(notice=tagged([self._escalate(run, stall)]))
        if verdict.rule == "unowned_run":
            return Reply(notice=tagged([self.scene.tell_how_to_resume()]))
        return Reply()

    def _stall(self) -> str:
        assert self.run and self.seen
        why = progress.why_none(self.run, self.seen.head, self.seen.lost, self.seen.visiting)
        return words.no_progress(self.run, why, self.seen.visiting)

    def _hold(self, verdict: Verdict, stall: str | None) -> list[str]:
        lines = []
        if self.has_news:
            from stoprule.hook.news import with_a_hold

            lines = with_a_hold(self.scene)
        if verdict.rule == "unanswered_blocker":
            return [words.HELD_ONCE, *lines]
        if verdict.rule == "would_lose_helper":
            return [words.WAIT_FOR_HELPER, *lines]
        if self.run and verdict.stalls is not None:
            return lines + words.keep_going(self.run, _red(self.run), stall, bool(self.event.shells))
        return lines

    def _escalate(self, run: Run, stall: str | None) -> str:
        from stoprule.runs import life
        from stoprule.runs.stall import escalate, escalate_for_hold

        if self.facts.spent:
            return life.escalate_budget(self.store, run, self.facts.spent)
        if self.facts.true_hold:
            return escalate_for_hold(self.store, run, self.facts.true_hold)
        assert stall and self.findings
        return escalate(self.store, run, stall, self.findings)
