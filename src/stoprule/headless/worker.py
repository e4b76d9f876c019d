"""Gives a run, or a unit, one session, and asks the Stop table what came of it."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from stoprule.core import budget, commands, runners, runs, stop, undelivered
from stoprule.core.records import LIVE, Run
from stoprule.core.stop import Diagnosis, Facts, StopJudged, Verdict
from stoprule.headless.session import HostSession
from stoprule.headless.supervisor import RunOver, Supervisor
from stoprule.headless.terms import Host, Terms
from stoprule.hosts.launch import Launch
from stoprule.messages import brief
from stoprule.messages import headless as words
from stoprule.messages.run import no_progress, stall_reason
from stoprule.record import replace
from stoprule.service import apply, escalate
from stoprule.service.blockers import take_owners_lines
from stoprule.service.git_state import git_state
from stoprule.service.stop import run_facts
from stoprule.service.wake import back_off
from stoprule.system import git
from stoprule.text import duration


@dataclass
class Worker:
    supervisor: Supervisor
    terms: Terms
    environment: dict[str, str] = field(default_factory=dict)
    is_through: Callable[[Run], bool] = lambda run: False  # whether the agent has nothing more to do
    most_dollars: float = math.inf
    own_blockers: list[str] = field(default_factory=list)  # what the agent's status lines said is in the way
    session: HostSession | None = None

    def work(self, write_brief: Callable[[Run, brief.Past], str]) -> Facts:
        """Returns what the Stop table needs to know of the session."""
        supervisor, store = self.supervisor, self.supervisor.store
        with supervisor.changing() as run:  # one transaction, or two units could both take the budget's last start
            if lacks := budget.spent(shared := store.budgets[run.family], store.now, more_starts=1):
                escalate.for_budget(store, run, lacks)
            else:
                apply(store, runners.begin_session(run, shared))
        run = supervisor.run()
        session = self._converse(write_brief)
        advanced, failure = supervisor.advances() > run.progress.advances, self._failure(session)
        now = supervisor.change(undelivered.acted_on) if not failure and not session.hung else supervisor.run()
        return Facts(
            session_over=True,
            undelivered_answer=not run.unit and bool(now.unheard) and not failure and not session.hung,
            failure=failure,
            progress=advanced and not session.hung,
            denied=self._denial(commands.essential(session.outcome.denied), session.host),
        )

    def judge(self, known: Facts) -> Verdict | None:
        """None if the run has changed while it was judged, and then it gets another session."""
        store, diagnosis, session = self.supervisor.store, None, self.session
        assert session
        seen = git_state(store, run := self.supervisor.run())
        stall = self._hung(session) if session.hung else no_progress(run, seen)
        if session.outcome.failure == "needs_fresh_session":
            stall += f", and the session could not go on ({words.safe_line(session.outcome.error)})"
        if stop.decide(run_facts(store, run, known)).rule == "no_progress":
            diagnosis = self._diagnose(run, f"{stall} (2 sessions in a row)", session)
        with self.supervisor.changing() as run:
            verdict = stop.decide(facts := run_facts(store, run, known))
            if verdict.rule == "no_progress" and not diagnosis:
                return None
            apply(store, stop.count(facts, verdict, seen, []))
            run = runners.stalled(store.runs[run.id], stall * (verdict.rule == "first_stall"))
            text = stall if verdict.stalls else None
            judged = StopJudged(run=run, session=run.owner, rule=verdict.rule, verdict=verdict, text=text)
            apply(store, run, replace(judged, session_over=True))
            if verdict.escalate:
                escalate.by_verdict(store, facts, verdict, diagnosis)
        if verdict.stalls:
            self.supervisor.view.tell(words.no_progress(run, stall), warning=True)
        if verdict.escalate:
            raise RunOver
        if facts.failure:
            self.supervisor.view.tell(f"{facts.failure.reason}.", warning=True)
        return verdict

    def _past(self, run: Run) -> brief.Past:
        store = self.supervisor.store
        return brief.Past(
            commits=git.optional(run.place.checkout, "log", "-8", "--no-show-signature", "--format=%h %s").splitlines(),
            uncommitted=git.uncommitted(run.place.checkout),
            holds=store.questions.for_a_brief(run),
            blockers=[each for each in store.blockers.unfixed(run) if each.first_fire],
            children=store.runs.unfinished_children(run),
            own_blockers=self.own_blockers,
        )

    def _converse(self, write_brief: Callable[[Run, brief.Past], str]) -> HostSession:
        """One session, which is resumed after a usage limit, its share of the money, or the cap on held stops."""
        supervisor, session = self.supervisor, None
        while True:
            host = self._free_host()
            if not session or session.host is not host:
                self.session = session = HostSession(supervisor, self.terms, host, self.is_through, self.most_dollars)
                session.begin()
                # includes the work that another host has left
                prompt = write_brief(run := supervisor.run(), self._past(run))
                launch = Launch(prompt, session.id, args=host.args, checkout=self.terms.checkout, grant=host.grant)
                launch = dataclasses.replace(launch, environment=self.environment | host.environment)
            run, dollars = supervisor.run(), session.dollars
            outcome = session.work(launch)
            self.own_blockers = take_owners_lines(supervisor.store, run, supervisor.session, outcome.last_message)
            if supervisor.plan and outcome.failure != "limit" and supervisor.plan.run().back_off.waited:
                supervisor.plan.change(runners.limit_is_over)
            if self.is_through(now := supervisor.run()):
                return session
            has_money = session.dollars > dollars and (now.dollars or 0) < self.most_dollars
            if not (
                self._makes_way(session)
                or (outcome.failure == "budget" and has_money)
                or (outcome.failure == "refused" and launch.resume)
                or (outcome.capped and supervisor.advances() > run.progress.advances)
            ):
                return session
            supervisor.require_budget()
            if outcome.session and outcome.failure != "refused" and (launch.resume or outcome.activity):
                launch = dataclasses.replace(launch, prompt=brief.GO_ON, session=outcome.session, resume=True)
            else:
                session = None  # the session has nothing worth keeping, or the host cannot resume it

    def _makes_way(self, session: HostSession) -> bool:
        """Whether the host is limited, or is spent and has a successor. With no host free, the whole run is paused."""
        store, host, outcome = self.supervisor.store, session.host, session.outcome
        others = [each for each in self.terms.hosts if each is not host and not each.is_spent]
        if outcome.failure == "limit":
            host.limited_until = max(outcome.resets_at or store.now + runners.LONGEST_BACK_OFF, store.now + 60)
        elif outcome.failure in ("environment", "login") and others:
            host.is_spent = True
        else:
            return False
        if successor := self.terms.free_host(store.now):
            self.supervisor.view.tell(
                words.hands_over(host.launcher.title, outcome.error, successor.launcher.title), True
            )
            return True
        with self.supervisor.top.changing() as run:
            if is_news := run.state in LIVE:
                back_off(store, run, self.terms.settings, outcome.error, outcome.resets_at)
        if is_news:
            self.supervisor.view.tell(f"Paused: {self.supervisor.top.run().reason}", warning=True)
        return True

    def _free_host(self) -> Host:
        """While every host is limited, all units wait together. Then each host gets another try."""
        top, store = self.supervisor.top, self.supervisor.store
        if (run := top.run()).state == "limited":
            seconds = (run.retry_at or 0) - store.now
            self.supervisor.wait(seconds, "waiting out a usage limit", lambda _: top.run().retry_at != run.retry_at)
            top.change(lambda now: runs.end_back_off(now, "runner") if now.retry_at == run.retry_at else now)
            return self._free_host()
        if not (host := self.terms.free_host(store.now)):
            for each in self.terms.hosts:
                each.limited_until = 0
        return host or self.terms.free_host(store.now) or self.terms.hosts[0]

    def _diagnose(self, run: Run, stall: str, session: HostSession) -> Diagnosis:
        """What the runner saw for itself comes before what the checks and the agent say."""
        store, outcome = self.supervisor.store, session.outcome
        if session.hung:
            return Diagnosis(cause="platform", rule="host_hung", reason=stall_reason(stall, "", []), evidence=stall)
        if denial := self._denial(commands.testing(outcome.denied, list(run.gates.checks.values())), session.host):
            return replace(denial, rule="tests_denied", reason=stall_reason(stall, denial.reason, []))
        return escalate.diagnose(store, run, stall, outcome.last_message, math.inf, True, self.environment)

    def _hung(self, session: HostSession) -> str:
        return words.hung(session.host.launcher.title, duration(self.terms.settings.idle_timeout) or 0)

    def _failure(self, session: HostSession) -> Diagnosis | None:
        title, outcome = session.host.launcher.title, session.outcome
        error = words.safe_line(outcome.error)
        if outcome.failure == "login":
            return Diagnosis(cause="environment", rule="login_rejected", reason=words.login_rejected(title, error))
        if outcome.failure == "environment":
            return Diagnosis(cause="environment", rule="host_setup", reason=words.host_failed(title, error))
        if outcome.failure in ("crash", "refused"):
            return Diagnosis(cause="platform", rule="host_failed", reason=words.host_failed(title, error))
        return None

    def _denial(self, command: str | None, host: Host) -> Diagnosis | None:
        if not command:
            return None
        reason = words.denied(self.supervisor.top.look(), command, host.grant)
        return Diagnosis(
            cause="environment", rule="permission_denied", reason=reason, evidence=words.safe_line(command)
        )
