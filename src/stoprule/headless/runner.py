"""The loop for a run that works in the checkout: one without a plan, or a plan's later phases."""

import contextlib
from dataclasses import dataclass, field
from typing import NoReturn

from stoprule.core import gates, runners, units
from stoprule.core.records import Run
from stoprule.core.stop import Diagnosis
from stoprule.errors import Refusal
from stoprule.headless.supervisor import RunOver, Supervisor
from stoprule.headless.terms import Terms
from stoprule.headless.worker import Worker
from stoprule.messages import brief
from stoprule.messages import headless as words
from stoprule.messages.run import no_progress
from stoprule.record import replace
from stoprule.service import apply, checks
from stoprule.service.gates import done, enter_phase
from stoprule.service.git_state import git_state, last_commit
from stoprule.service.runs import check_at_start
from stoprule.system import git
from stoprule.text import duration
from stoprule.worktrees import branches, copies

CI_POLL = 30  # seconds


@dataclass
class Runner:
    supervisor: Supervisor
    terms: Terms
    environment: dict[str, str] = field(default_factory=dict)
    sessions: int = 0
    branch: str | None = None  # where the last session left the checkout

    def __post_init__(self) -> None:
        self.store, self.tell = self.supervisor.store, self.supervisor.view.tell
        self.worker = Worker(self.supervisor, self.terms, self.environment)

    def drive(self) -> NoReturn:
        """Ends by raising `RunOver`."""
        self._copy_users_files()
        try:
            while True:
                try:
                    self._step()
                except RunOver:
                    if not self.supervisor.wait_for_answer(duration(self.terms.settings.wait_for_answers) or 0):
                        raise
        finally:
            self.store.roll_back()
            with contextlib.suppress(git.GitFailed):
                files = git.uncommitted(self.store.runs[self.supervisor.key].place.checkout, "all")
                with self.store:
                    apply(self.store, runners.with_agents_files(self.store.runs[self.supervisor.key], files))

    def _copy_users_files(self) -> None:
        files = git.uncommitted(root := self.supervisor.run().place.checkout, "all")
        run = self.supervisor.change(lambda run: runners.with_users_files(run, files))
        if files:  # the user may also have edited what the last runner's agent left
            copy = copies.make(root, f"Your uncommitted work, as run {run.name} found it")
            branches.point(root, ref := f"refs/stoprule-local/{units.name_in_git(run)}/{copy[:8]}", copy)
            if (run := self.supervisor.change(lambda run: runners.with_users_copy(run, ref))).place.users_files:
                self.tell(words.users_files(run))

    def _step(self) -> None:
        if (run := self._catch_up()).plan:
            self._finish()
        else:
            is_first = not (run.gates.start or run.sessions or run.progress.advances)
            results = (
                check_at_start(self.store, run) if is_first else checks.measure(self.store, run, checks.stale(run))
            )
            if results:
                self.tell(words.results(results))
            if not self.sessions and (slow := gates.out_of_time(results)):
                self.supervisor.escalate(words.check_timed_out(run, slow))
        run = self._catch_up()  # what a check has written is not the session's progress
        if missing := self.terms.missing_host():
            self.supervisor.escalate(missing)
        self.supervisor.require_budget(starts=1)
        self.sessions += 1
        self.tell(f"Session {self.sessions}, phase {run.gates.phase}")
        try:
            facts = self.worker.work(brief.for_a_run)
        finally:
            with contextlib.suppress(git.GitFailed):
                self.branch = git.head(run.place.checkout).branch
        has_moved = facts.progress or facts.undelivered_answer
        facts = replace(
            facts, checkpoint=facts.progress and bool(run.plan), waiting=None if has_moved else self._awaited()
        )
        if (verdict := self.worker.judge(facts)) and verdict.rule == "waiting" and facts.waiting:
            self._wait_for(facts.waiting)
        elif verdict and not verdict.stalls:
            self.tell(words.session_ends(self.sessions, facts.progress, last_commit(run)))

    def _catch_up(self) -> Run:
        """Read the run's git state."""
        seen = git_state(self.store, run := self.supervisor.run())
        if seen.lost:
            self.supervisor.escalate(
                Diagnosis(cause="environment", rule="checkout_lost", reason=no_progress(run, seen))
            )
        if seen.visiting or (self.branch and seen.head.branch != self.branch):
            self.supervisor.escalate(words.other_branch(run, seen.visiting or seen.head.branch))
        return self.supervisor.change(lambda run: runners.before_session(run, seen, not self.sessions))

    def _finish(self) -> None:
        """Every unit has landed, so go through the gates. Returns if it takes a session to pass one."""
        while not (run := self.supervisor.run()).unheard:
            self._stop_for_a_question(run)
            with contextlib.suppress(Refusal):
                for phase in gates.ahead(run.gates)[1:]:
                    enter_phase(self.store, run, phase)
                done(self.store, self.supervisor.run())
            if (run := self.supervisor.run()).unheard:
                return
            self.tell(words.not_done_yet(run, self.store.runs.unfinished_children(run)))
            if not (awaited := self._awaited()):
                return
            self._wait_for(awaited)

    def _stop_for_a_question(self, run: Run) -> None:
        """No phase ends while a question is open. The run stops for it, unless a red check gives it work."""
        if self.store.questions.open_for(run):
            checks.measure(self.store, run, checks.stale(run))
            self.supervisor.change(lambda run: gates.stop_for_a_question(run, self.store.questions.open_for(run)))
            self.supervisor.run()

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
        children = self._busy_children(self.supervisor.change(lambda run: runners.waits(run, awaited)))
        self.supervisor.wait(CI_POLL, f"waiting for {awaited}", until=lambda run: self._busy_children(run) != children)

    def _awaited(self) -> str | None:
        run = self.supervisor.run()
        if children := self._busy_children(run):
            return f"child run {children[0]}"
        of_ci = [name for name in gates.due(run.gates) if gates.asks_for_ci(run.gates.checks[name])]
        results = checks.measure(self.store, run, of_ci)
        return "CI" if any(result["state"] == "pending" for result in results.values()) else None

    def _busy_children(self, run: Run) -> list[str]:
        return [child.name for child in self.store.runs.unfinished_children(run) if child.runner]
