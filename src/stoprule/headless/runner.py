"""The runner's loop: finish the run if it can be, start a session, and judge what came of it."""

import contextlib
import math
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from stoprule import hosts
from stoprule.config.settings import Settings
from stoprule.core import budget, commands, phases, plan, progress
from stoprule.core.model import Hold, Run
from stoprule.errors import Refusal
from stoprule.headless import waits
from stoprule.headless.post import Post, last_commit
from stoprule.headless.session import Session
from stoprule.hosts.launch import Launch, Outcome
from stoprule.messages import brief
from stoprule.messages import headless as words
from stoprule.messages.gates import plan_shrank
from stoprule.messages.run import no_progress
from stoprule.messages.start import OUTSIDE_GIT
from stoprule.runs import checks, family, gates, life, stall, units
from stoprule.runs.survey import follow, survey
from stoprule.system import git, paths

MOST_IDLE = 2  # sessions in a row without progress


def _needs(run: Run) -> tuple[list[str], list[str]]:
    """The commands that the agent has to run, and the folders outside its checkout that it has to write."""
    plain = [command for command in run.checks.values() if re.fullmatch(r"(?!gh\b)[\w ./:@-]{1,80}", command)]
    in_git = git.output(run.checkout, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir")
    return ["git add", "git commit", "stoprule", *plain], [*dict.fromkeys(in_git.splitlines()), paths.state()]


class Runner:
    def __init__(self, post: Post, settings: Settings, host: str, args: Sequence[str]) -> None:
        self.post, self.store, self.tell, self.settings, self.args = post, post.store, post.view.tell, settings, args
        self.host, self.launcher = hosts.setup(host), hosts.launcher(host)
        self.advice = self.launcher.permission_advice(*_needs(post.look()))
        self.sessions = self.idle = 0
        self.stall: str | None = None  # why the last session showed no progress

    def drive(self) -> NoReturn:
        """Ends by raising `Over`."""
        self._warn_early(self.post.run())
        while True:
            run, items = self._catch_up()
            if run.plan and not plan.unticked(items):
                self._finish()
                run, items = self._catch_up()
            elif results := checks.measure(self.store, self.post.run(), checks.stale(run)):
                self.tell(words.results(results))
            self._work(items)

    def _warn_early(self, run: Run) -> None:
        if not self.args:
            self.tell(words.no_permissions(self.host.title, self.advice), warning=True)
        if not run.in_git:
            self.tell(OUTSIDE_GIT, warning=True)
        elif not git.output(run.checkout, "var", "GIT_COMMITTER_IDENT"):
            self.tell(words.NO_IDENTITY, warning=True)

    def _catch_up(self) -> tuple[Run, list[plan.Item]]:
        """Read where the run stands in git. What it has made so far is not the next session's progress."""
        seen = survey(self.store, run := self.post.run())
        if seen.lost:
            self.post.escalate("environment", "checkout_lost", no_progress(run, "checkout_lost"))
        follow(run, seen)
        items = units.of(run)
        with self.post.changing() as run:
            follow(run, seen)
            progress.use_up(run, seen.marks, seen.head.commit)
            run.fresh, run.unit = not self.sessions, None
            run.ticked, run.plan_size = plan.ticks(items), max(run.plan_size, len(items))
        if len(items) < run.plan_size:
            self.post.escalate("decision", "plan_shrank", f"{plan_shrank(run, len(items))}; see what was removed")
        return run, items

    def _finish(self) -> None:
        """Every item is ticked, so go through the gates. Returns if it takes a session to pass one."""
        while True:
            run = self.post.run()
            with contextlib.suppress(Refusal):
                for phase in phases.ahead(run)[1:]:
                    gates.enter_phase(self.store, run, phase)
                gates.done(self.store, self.post.run())
            run = self.post.run()
            self.tell(words.not_done_yet(run, family.unfinished_children(self.store, run)))
            if not waits.for_others(self.post):
                return

    def _work(self, items: list[plan.Item]) -> None:
        self.post.require_budget(starts=1)
        if not shutil.which(self.host.program):
            self.post.escalate("platform", "host_missing", words.host_missing(self.host.program))
        unit = next(iter(plan.unticked(items)), None)
        with self.post.changing() as run:
            run.unit = words.safe_line(unit.title) if unit else None
            life.wake(run)
            budget.charge(family.budget_holder(self.store, run), "starts")
        self.sessions += 1
        self.tell(words.session_begins(self.sessions, run, unit))
        past = brief.Past(
            items=items,
            commits=git.output(run.checkout, "log", "-8", "--format=%h %s").splitlines() if run.in_git else [],
            uncommitted=git.uncommitted(run.checkout),
            holds=self._holds(run),
            blockers=stall.blockers_of(self.store, run),
            children=family.unfinished_children(self.store, run),
            stall=self.stall,
        )
        outcome = self._converse(brief.brief(run, unit, past))
        news = [hold for hold in self._holds(self.post.run()) if hold.state == "answered" and hold not in past.holds]
        self._judge(outcome, advanced=self.post.advances() > run.advances, answered=bool(news))

    def _converse(self, prompt: str) -> Outcome:
        """One session, taken up again after a usage limit or the host's cap on holds."""
        post, session, waited = self.post, None, 0.0
        while True:
            if not session:
                session = Session(post, self.launcher, self.advice)
                launch = Launch(prompt=prompt, session=post.new_session(), args=self.args)
            before = post.run().advances
            outcome = session.work(launch)
            advanced = post.advances() > before
            if units.at_checkpoint(post.run()):
                return outcome
            if outcome.failure == "limit":
                waited = waits.back_off(
                    post, self.settings, words.safe_line(outcome.error), 0.0 if advanced else waited
                )
            elif not (outcome.failure == "refused" and launch.resume) and not (outcome.capped and advanced):
                return outcome
            post.require_budget()
            if outcome.session and outcome.failure != "refused" and (launch.resume or outcome.activity):
                launch = replace(launch, prompt=brief.GO_ON, session=outcome.session, resume=True)
            else:
                session = None  # it has nothing worth keeping, or the host cannot resume it

    def _judge(self, outcome: Outcome, advanced: bool, answered: bool) -> None:
        """The first rule that applies wins."""
        post, run, error = self.post, self.post.run(), words.safe_line(outcome.error)
        if outcome.failure == "login":
            post.escalate("environment", "login_rejected", words.login_rejected(self.host.title, error))
        if outcome.failure in ("crash", "refused"):
            if not advanced:
                post.escalate("platform", "host_failed", words.host_failed(self.host.title, error))
            self.tell(f"{words.host_failed(self.host.title, error)}.", warning=True)
        if advanced or answered:
            self._count(0, None)
            self.tell(words.session_ends(self.sessions, advanced, last_commit(run)))
            return
        post.require_budget()
        if denied := commands.essential(outcome.denied):
            post.escalate("environment", "permission_denied", words.denied(denied, self.advice))
        if hold := next((hold for hold in self._holds(run) if hold.state == "open"), None):
            post.end(lambda run: stall.escalate_for_hold(self.store, run, hold))
        if not waits.for_others(post):
            self._stalled(outcome.last_message)

    def _stalled(self, last_message: str) -> None:
        seen = survey(self.store, run := self.post.run())
        why = no_progress(run, progress.why_none(run, seen.head, seen.lost, seen.visiting), seen.visiting)
        self._count(self.idle + 1, why)
        self.tell(f"Session {self.sessions} made no progress: {why}.", warning=True)
        if self.idle >= MOST_IDLE:
            found = stall.investigate(self.store, self.post.run(), last_message, math.inf, afresh=True)
            self.post.end(lambda run: stall.escalate(self.store, run, f"{why} ({self.idle} sessions in a row)", found))

    def _count(self, idle: int, why: str | None) -> None:
        with self.post.changing() as run:
            run.stalls, self.idle, self.stall = idle, idle, why

    def _holds(self, run: Run) -> list[Hold]:
        return [hold for hold in self.store.holds.where("updated >= ?", run.started) if run.id in hold.runs]
