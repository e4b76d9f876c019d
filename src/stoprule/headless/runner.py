"""The runner's loop: finish the run if it can be, start a session, and ask the Stop table what came of it."""

import contextlib
import math
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from stoprule import hosts
from stoprule.config.settings import Settings
from stoprule.core import commands, gates, plan, progress, runs, stop, unheard, units
from stoprule.core.records import LIVE, Hold, Run
from stoprule.core.stop import Diagnosis, Facts
from stoprule.errors import Refusal
from stoprule.headless import parking
from stoprule.headless.session import HostSession
from stoprule.headless.supervisor import RunOver, Supervisor
from stoprule.hosts.launch import Launch, Outcome
from stoprule.messages import brief
from stoprule.messages import headless as words
from stoprule.messages.commands import OUTSIDE_GIT, plan_shrank
from stoprule.messages.run import no_progress, stall_reason
from stoprule.service import apply, checks, escalate, github, plans
from stoprule.service.blockers import take_owners_lines
from stoprule.service.gates import done, enter_phase
from stoprule.service.stop import run_facts
from stoprule.service.survey import last_commit, survey
from stoprule.service.wake import back_off
from stoprule.system import git, paths
from stoprule.text import duration

CI_POLL = 30  # seconds


def _needs(run: Run, *more: str) -> tuple[list[str], list[str]]:
    """The commands that the agent has to run, and the folders outside its checkout that it has to write."""
    wanted = dict.fromkeys([*run.gates.checks.values(), *map(words.safe_line, more)])
    plain = [command for command in wanted if re.fullmatch(r"(?!gh\b)[\w ./:@-]{1,80}", command)]
    in_git = git.optional(run.place.checkout, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir")
    return ["git add", "git commit", "stoprule", *plain], [*dict.fromkeys(in_git.splitlines()), paths.state()]


class Runner:
    def __init__(self, supervisor: Supervisor, settings: Settings, host: str, args: Sequence[str]) -> None:
        self.supervisor, self.store, self.tell = supervisor, supervisor.store, supervisor.view.tell
        self.settings, self.args, self.host, self.launcher = settings, args, hosts.setup(host), hosts.launcher(host)
        self.advice = self.launcher.permission_advice(*_needs(run := supervisor.look()), run.place.in_git)
        self.idle_seconds = duration(settings.idle_timeout) or math.inf
        self.sessions = 0
        self.hung = False  # the last session's host was ended for its silence
        self.own_blockers: list[str] = []  # what the last session's status lines said is in its way
        self.stall: str | None = None  # why the last session showed no progress

    def drive(self) -> NoReturn:
        """Ends by raising `RunOver`."""
        self._warn_early(self.supervisor.run())
        while True:
            try:
                self._step()
            except RunOver:
                self._wait_for_answer()
                if not self.supervisor.goes_on():
                    raise

    def _step(self) -> None:
        run, items = self._catch_up()
        if run.plan and not plan.unticked(items):
            self._finish()
            run, items = self._catch_up()
        elif results := checks.measure(self.store, run, checks.stale(run)):
            self.tell(words.results(results))
            run, items = self._catch_up()  # what a check has written is not the session's progress
        self._work(items)

    def _wait_for_answer(self) -> None:
        run, seconds = self.supervisor.look(), duration(self.settings.wait_for_answers)
        if seconds and runs.awaits_an_answer(run):
            self.tell(f"Stopped: {run.reason}", warning=True)
            self.tell(words.waits_for_answers(run, seconds, self.store.holds.open_for(run)))
            self.supervisor.wait_for_answer(seconds)

    def _warn_early(self, run: Run) -> None:
        if not self.args:
            self.tell(words.no_permissions(self.host.title, self.advice), warning=True)
        if not run.place.in_git:
            self.tell(OUTSIDE_GIT, warning=True)
        elif not git.optional(run.place.checkout, "var", "GIT_COMMITTER_IDENT"):
            self.tell(words.NO_IDENTITY, warning=True)

    def _catch_up(self) -> tuple[Run, list[plan.Item]]:
        """Read where the run stands in git."""
        seen = survey(self.store, run := self.supervisor.run())
        if seen.lost:
            self.supervisor.escalate(
                Diagnosis(cause="environment", rule="checkout_lost", reason=no_progress(run, seen))
            )
        read = plans.of(progress.follow(run, seen))
        run = self.supervisor.change(lambda run: runs.before_session(run, seen, read, not self.sessions))
        if run.plan and plan.has_shrunk(run.plan, read):
            reason = f"{plan_shrank(run.plan, read)}; see what was removed"
            self.supervisor.escalate(Diagnosis(cause="decision", rule="plan_shrank", reason=reason))
        parking.settle(self.supervisor, read.items)
        return self.supervisor.run(), read.items

    def _finish(self) -> None:
        """Every item is ticked, so go through the gates. Returns if it takes a session to pass one."""
        while True:
            run = self.supervisor.run()
            if run.unheard:
                return
            self._stop_for_a_question(run)
            with contextlib.suppress(Refusal):
                for phase in gates.ahead(run.gates)[1:]:
                    enter_phase(self.store, run, phase)
                done(self.store, self.supervisor.run())
            if (run := self.supervisor.run()).unheard:
                return
            self.tell(words.not_done_yet(run, self.store.runs.unfinished_children(run), plans.of(run)))
            if not (awaited := self._awaited()):
                return
            self._wait_for(awaited)

    def _stop_for_a_question(self, run: Run) -> None:
        """No phase is left while a question is open. The run stops for it, unless a red check gives it work."""
        if self.store.holds.open_for(run):
            checks.measure(self.store, run, checks.stale(run))
            self.supervisor.change(lambda run: gates.stop_for_a_question(run, self.store.holds.open_for(run)))
            self.supervisor.run()

    def _work(self, items: list[plan.Item]) -> None:
        store = self.store
        unit = parking.take_next(self.supervisor, items) if plan.unticked(items) else None
        self.supervisor.require_budget(starts=1)
        if not shutil.which(self.host.program):
            reason = words.host_missing(self.host.program)
            self.supervisor.escalate(Diagnosis(cause="platform", rule="host_missing", reason=reason))
        title = words.safe_line(unit.title) if unit else None
        run = self.supervisor.change(
            lambda run: runs.begin_session(
                unheard.given(units.session_begins(run), store.holds.of_run(run)), store.budgets[run.family], title
            )
        )
        self.sessions += 1
        self.tell(words.session_begins(self.sessions, run, unit))
        past = brief.Past(
            items=items,
            commits=git.optional(run.place.checkout, "log", "-8", "--format=%h %s").splitlines(),
            uncommitted=git.uncommitted(run.place.checkout),
            holds=self._holds(run),
            blockers=store.blockers.unfixed(run),
            children=store.runs.unfinished_children(run),
            stall=self.stall,
            plan=None if unit else plans.of(run),
            own_blockers=self.own_blockers,
        )
        outcome = self._converse(brief.brief(run, unit, past))
        advanced, now = self.supervisor.advances() > run.progress.advances, self.supervisor.run()
        facts = Facts(
            session_over=True,
            undelivered_answer=now.told_by_people != run.told_by_people
            or any(hold.state == "answered" and hold not in past.holds for hold in self._holds(now)),
            failure=self._failure(outcome),
            checkpoint=advanced and bool(now.plan) and (not unit or plans.at_checkpoint(now)),
            waiting=None if advanced else self._awaited(),
            progress=advanced and not self.hung,
            denied=self._denial(outcome),
        )
        if not facts.failure and not self.hung:
            self.supervisor.change(unheard.acted_on)
        self._judge(facts, outcome)

    def _holds(self, run: Run) -> list[Hold]:
        """Those that concern the next session, with its unit's own last. A parked unit's wait for its return."""
        own = run.units.current.holds if run.units.current else []
        holds = [
            hold for hold in self.store.holds.of_run(run) if hold.id in own or not runs.is_of_a_parked_unit(run, hold)
        ]
        return sorted(holds, key=lambda hold: hold.id in own or run.unheard.get(hold.label, False))

    def _converse(self, prompt: str) -> Outcome:
        """One session, taken up again after a usage limit or the host's cap on held stops."""
        supervisor, session = self.supervisor, None
        while True:
            if not session:
                session = HostSession(supervisor, self.launcher, self.advice, self.idle_seconds)
                launch = Launch(prompt=prompt, session=supervisor.new_session(), args=self.args)
            run = supervisor.run()
            outcome = session.work(launch)
            self.hung = session.hung
            self.own_blockers = take_owners_lines(self.store, run, supervisor.session, outcome.last_message)
            advanced = supervisor.advances() > run.progress.advances
            if plans.at_checkpoint(supervisor.run()):
                return outcome
            if outcome.failure == "limit":
                self._back_off(outcome)
            elif not (outcome.failure == "refused" and launch.resume) and not (outcome.capped and advanced):
                return outcome
            supervisor.require_budget()
            if outcome.session and outcome.failure != "refused" and (launch.resume or outcome.activity):
                launch = replace(launch, prompt=brief.GO_ON, session=outcome.session, resume=True)
            else:
                session = None  # it has nothing worth keeping, or the host cannot resume it

    def _judge(self, known: Facts, outcome: Outcome) -> None:
        store, diagnosis = self.store, None
        seen = survey(store, run := self.supervisor.run())
        stall = words.hung(self.host.title, self.idle_seconds) if self.hung else no_progress(run, seen)
        if outcome.failure == "needs_fresh_session":
            stall += f", and the session could not go on ({words.safe_line(outcome.error)})"
        if (rule := stop.decide(run_facts(store, run, known)).rule) == "no_progress":
            diagnosis = self._diagnose(run, f"{stall} (2 sessions in a row)", outcome)
        elif rule == "unit_sessions":
            diagnosis = self._diagnose(run, words.many_sessions(run.units.most_sessions), outcome)
        with self.supervisor.changing() as run:
            verdict = stop.decide(facts := run_facts(store, run, known))
            if verdict.rule in ("no_progress", "unit_sessions") and not diagnosis:
                return  # the run has changed since it was first judged, so it gets another session
            apply(store, stop.count(facts, verdict, seen, []))
            if verdict.escalate:
                escalate.by_verdict(store, facts, verdict, diagnosis)
            elif verdict.park:
                why = escalate.reason_for(facts, verdict, diagnosis)
                apply(store, units.leave(store.runs[run.id], why, store.holds.open_for(run)))
        self.stall = stall if verdict.rule == "first_stall" else None
        if verdict.stalls:
            self.tell(f"Session {self.sessions} made no progress: {stall}.", warning=True)
        if verdict.escalate:
            raise RunOver
        if facts.failure:
            self.tell(f"{facts.failure.reason}.", warning=True)
        if verdict.rule == "waiting" and facts.waiting:
            self._wait_for(facts.waiting)
        elif not (self.stall or verdict.park):
            self.tell(words.session_ends(self.sessions, facts.progress or facts.checkpoint, last_commit(run)))

    def _diagnose(self, run: Run, stall: str, outcome: Outcome) -> Diagnosis:
        """What the runner saw for itself comes before what the checks and the agent say."""
        if self.hung:
            return Diagnosis(cause="platform", rule="host_hung", reason=stall_reason(stall, "", []), evidence=stall)
        if command := commands.testing(outcome.denied, list(run.gates.checks.values())):
            advice = self.launcher.permission_advice(*_needs(run, command), run.place.in_git)
            reason = stall_reason(stall, words.denied(command, advice), [])
            return Diagnosis(cause="environment", rule="tests_denied", reason=reason, evidence=words.safe_line(command))
        return escalate.diagnose(self.store, run, stall, outcome.last_message, math.inf, True)

    def _failure(self, outcome: Outcome) -> Diagnosis | None:
        title, error = self.host.title, words.safe_line(outcome.error)
        if outcome.failure == "login":
            return Diagnosis(cause="environment", rule="login_rejected", reason=words.login_rejected(title, error))
        if outcome.failure == "environment":
            return Diagnosis(cause="environment", rule="host_setup", reason=words.host_failed(title, error))
        if outcome.failure in ("crash", "refused"):
            return Diagnosis(cause="platform", rule="host_failed", reason=words.host_failed(title, error))
        return None

    def _denial(self, outcome: Outcome) -> Diagnosis | None:
        if not (command := commands.essential(outcome.denied)):
            return None
        reason, evidence = words.denied(command, self.advice), words.safe_line(command)
        return Diagnosis(cause="environment", rule="permission_denied", reason=reason, evidence=evidence)

    def _back_off(self, outcome: Outcome) -> None:
        with self.supervisor.changing() as run:
            back_off(self.store, run, self.settings, outcome.error, outcome.resets_at)
        run = self.supervisor.run()
        self.tell(f"Paused: {run.reason}", warning=True)
        seconds = (run.retry_at or 0) - self.store.now
        self.supervisor.wait(seconds, "waiting out a usage limit", until=lambda run: run.state in LIVE)
        self.supervisor.change(lambda run: runs.end_back_off(run, "runner"))

    def _wait_for(self, first: str) -> None:
        """Wait without a session while CI or a child run's own runner is at work."""
        awaited: str | None = first
        told = None
        while awaited:
            self.supervisor.require_budget()
            if awaited != told:
                self.tell(f"Waiting for {(told := awaited)}.")
            self._wait_once(awaited)
            awaited = self._awaited()

    def _wait_once(self, awaited: str) -> None:
        children = self._busy_children(self.supervisor.change(lambda run: runs.runner_waits(run, awaited)))
        self.supervisor.wait(CI_POLL, f"waiting for {awaited}", until=lambda run: self._busy_children(run) != children)

    def _awaited(self) -> str | None:
        run = self.supervisor.run()
        if children := self._busy_children(run):
            return f"child run {children[0]}"
        of_ci = [name for name in gates.due(run.gates) if github.asks_for_ci(run.gates.checks[name])]
        results = checks.measure(self.store, run, of_ci)
        return "CI" if any(result["state"] == "pending" for result in results.values()) else None

    def _busy_children(self, run: Run) -> list[str]:
        return [child.name for child in self.store.runs.unfinished_children(run) if child.runner]
