"""The loop of a plan's runner: gather the facts, ask the plan's table, and take its step."""

from __future__ import annotations

import contextlib
import dataclasses
import queue
import threading
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from stoprule.core import budget, fix_owners, gates, plans, progress, runs, schedule, units
from stoprule.core.plans import plan_of
from stoprule.core.records import Blocker, Plan, Run, UnitWork
from stoprule.core.schedule import Action, Candidate, PlanState, Step, UnitState
from stoprule.core.stop import Diagnosis
from stoprule.headless.plan import parking, start, whole, working
from stoprule.headless.plan.job import Job, Shared, taken
from stoprule.headless.plan.landing import Landing
from stoprule.headless.runner import Runner
from stoprule.headless.supervisor import TICK, RunOver, Supervisor, diagnosis_of_a_fault
from stoprule.messages import plan_runs as words
from stoprule.messages import units as unit_words
from stoprule.service import apply
from stoprule.service.blockers import backlog, lapse_silent
from stoprule.service.gates import finish
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import duration
from stoprule.worktrees import branches


class Running(NamedTuple):
    action: Action
    thread: threading.Thread
    stop: threading.Event


class Scheduler:
    def __init__(self, supervisor: Supervisor, shared: Shared) -> None:
        self.supervisor, self.shared, self.store = supervisor, shared, supervisor.store
        self.here = Job(supervisor, shared)
        self.running: dict[int, Running] = {}  # by the id of the run that each job is about
        self.ended: queue.SimpleQueue[tuple[int, threading.Thread, Exception | None] | None] = queue.SimpleQueue()
        self.line: list[Landing] = []
        self.tip, self.plan = "", self.here.plan_at(plan_of(supervisor.run()).tip)
        self.users_commit: str | None = None  # None when it has to be looked up again
        self.all_checked_at = ""
        self.fault: Diagnosis | None = None
        self.last: Step | None = None

    def drive(self) -> NoReturn:
        """Ends by raising `RunOver`."""
        left: list[str] = []
        while True:
            try:
                self.fault, self.users_commit = start.wake(self.here, left) or self.shared.terms.missing_host(), None
                while (step := schedule.next_step(state := self._state())).action != "finish":
                    self._take(step, state)
            except RunOver:
                step = None
            finally:
                self._stop(list(self.running))
                self.line.clear()
                left = start.rest(self.here)
            with contextlib.suppress(RunOver):
                if step:
                    self._finish()
            if not self.supervisor.wait_for_answer(duration(self.here.settings.wait_for_answers) or 0):
                raise RunOver

    def _state(self) -> PlanState:
        store, settings = self.store, self.here.settings
        plan = plan_of(run := self.supervisor.run(""))
        if plan.tip != self.tip:
            self.tip, self.plan, self.users_commit = plan.tip, self.here.plan_at(plan.tip), None
            with self.supervisor.changing():  # the units' numbers may have changed
                apply(store, *(units.placed(unit, self.plan) for unit in store.runs.open_units(run)))
        if self.users_commit is None:
            self.users_commit = self._users_commit(plan)
        its_units = {unit.id: unit for unit in store.runs.open_units(run)}
        its_units |= {key: store.runs[key] for key in self.running if key != run.id}
        asked = {key: question for question in reversed(store.questions.open()) for key in question.runs}
        action = {key: each.action for key, each in self.running.items()}

        def blocker(unit: Run) -> Blocker | None:
            return store.blockers.get(key) if (key := units.work_of(unit).blocker) else None

        return PlanState(
            run=run,
            plan=self.plan,
            units=[
                UnitState(units.placed(unit, self.plan), action.get(key), asked.get(key), blocker(unit))
                for key, unit in its_units.items()
            ],
            line=[Candidate(each.key, each.onto, each.commit) for each in self.line],
            job=action.get(run.id),
            jobs=settings.jobs,
            keep_going=settings.keep_going,
            in_place=settings.in_place,
            most_turns=settings.max_unit_sessions,
            unit_dollars=self.shared.unit_dollars,
            is_prepared=plan.was_tried,
            has_incoming=bool(plans.incoming(run, self.users_commit)),
            all_checked=self.all_checked_at == plan.tip,
            fault=self.fault,
            spent=budget.spent(store.budgets[run.family], store.now, 1),
            question=asked.get(run.id),
        )

    def _users_commit(self, plan: Plan) -> str:
        is_ours = self.here.settings.in_place and not plan.users_branch  # in place, a detached HEAD is the runner's
        return "" if is_ours else branches.users_commit(self.here.checkout, plan.users_branch)

    def _take(self, step: Step, state: PlanState) -> None:
        store, key = self.store, step.unit.run.id if step.unit else state.run.id
        if step.action == "wait":
            if not (self.running or (self.last and self.last.action == "wait")):  # a job is logged as it starts
                self._log(step, key)
            self.last = step
            return self._wait()
        self.last = step
        match step.action:
            case "start" | "mend":
                unit = step.new
                work = (
                    UnitWork(key=unit.key, title=unit.title, number=unit.number) if unit else words.mending(state.run)
                )
                with self.supervisor.changing() as run:
                    apply(store, new := units.new(run, store.runs.last_id() + 1, work, store.now))
                    apply(store, taken(new, step.action, step.rule))
                self._spawn("work", new.id, lambda job: working.work(job, new.id))
            case "work":
                self._spawn("work", self._log(step, key), lambda job: working.work(job, key))
            case "check":
                self.line.append(landing := Landing(self._log(step, key), step.onto))
                self._spawn("check", key, lambda job: landing.check(job, when_made=lambda: self.ended.put(None)))
            case "check_again":
                place = [each.key for each in self.line].index(self._log(step, key))
                self._stop([each.key for each in self.line[place:]])
                del self.line[place:]
            case "decide":
                self._spawn("decide", key, self.line[0].decide)
            case "park":
                self._spawn("park", key, lambda job: parking.park(job, key, step.rule, step.why))
            case "drop":
                self._spawn("drop", self._log(step, key), lambda job: parking.drop(job, key))
            case "prepare":
                self._spawn("prepare", self._log(step, key), whole.prepare)
            case "check_all":
                self._spawn("check_all", self._log(step, key), whole.check_all)
            case "take_in":
                commit = plans.incoming(state.run, self.users_commit or "")
                self._spawn("take_in", self._log(step, key), lambda job: whole.take_in(job, commit))
            case "escalate":
                self._escalate(step, state)
            case _:
                self._let_go_on(step, key)

    def _log(self, step: Step, key: int) -> int:
        with self.supervisor.changing():
            run = units.placed(run, self.plan) if (run := self.store.runs[key]).unit else run
            apply(self.store, run, taken(run, step.action, step.rule))
        return key

    def _let_go_on(self, step: Step, key: int) -> None:
        store, blocker = self.store, step.unit.blocker if step.unit else None
        with self.supervisor.changing():
            run = units.placed(store.runs[key], self.plan)
            if step.action == "unpark":
                apply(store, units.unpark(run, store.questions.get(run.gates.recipe_question)))
            elif step.action == "fix" and blocker and (blocker := store.blockers[blocker.id]).state == "open":
                now = backlog(store, run.project, None, blocker.id)
                apply(store, fix_owners.assign(now, run, blocker, unit_words.yours_to_fix(blocker)))
            elif step.action == "go_on":
                apply(store, units.go_on(run, unit_words.was_fixed(blocker)))
            apply(store, taken(store.runs[key], step.action, step.rule))
        self.here.tell(unit_words.goes_on(run, step.action, blocker))

    def _escalate(self, step: Step, state: PlanState) -> NoReturn:
        """Whatever a person has said since the facts were gathered comes first."""
        store = self.store
        with self.supervisor.changing() as run:
            now = [units.placed(unit, self.plan) for unit in store.runs.open_units(run)]
            if now == [unit.run for unit in state.units] and run.unheard == state.run.unheard:
                apply(store, taken(run, "escalate", step.rule))
                why = step.why or words.why_stopped(step, state, store.budgets[run.family])
                apply(store, schedule.stopped(run, step, state, why))
        raise RunOver

    def _finish(self) -> None:
        """Finish the run, once every unit has landed and the local checks are green."""
        store, plan = self.store, plan_of(run := self.supervisor.run())
        if plans.incoming(run, self._users_commit(plan)):
            return
        self._log(Step("finish", "all_landed"), run.id)
        if store.runs.unfinished_children(run) or run.gates.checks.keys() - set(gates.local(run.gates)):
            self._later_phases(run)
        with self.supervisor.changing() as run:
            for phase in gates.ahead(run.gates)[1:]:
                apply(store, gates.enter_phase(store.runs[run.id], phase))
            changed = [name for name, found in run.gates.results.items() if not found["tree"]]
            doubt = f"tracked files changed while its checks ran (first seen after {changed[0]})" if changed else None
            finish(store, store.runs[run.id], doubt)
        self.shared.pool.close(has_ended=store.runs[run.id].state == "done")

    def _later_phases(self, run: Run) -> NoReturn:
        """Later phases, such as a pull request, need a branch with the work: the user's, or else the run's own."""
        plan, root = plan_of(run), self.here.checkout
        head = git.head(root)
        if head.branch == (plan.users_branch or "HEAD") and branches.contains(root, head.commit, plan.tip):
            Runner(self.supervisor, self.shared.terms).drive()
        worktree = self.shared.pool.take(plan.tip, plan.branch)
        try:
            self.shared.pool.ready(worktree, {})
            self.supervisor.change(lambda run: progress.bind(run, git.layout(git.locate(worktree.root))))
            Runner(self.supervisor, self.shared.terms, worktree.environment).drive()
        finally:
            with self.supervisor.overseeing(to_the_end=True):
                layout, is_clean = git.layout(git.locate(root)), not git.uncommitted(worktree.root)
                with self.store:
                    apply(self.store, progress.bind(self.store.runs[run.id], layout))
                if is_clean:
                    self.shared.pool.give_back(worktree)
                self.shared.pool.close(has_ended=self.store.runs[run.id].state == "done")

    def _spawn(self, action: Action, key: int, work: Callable[[Job], None]) -> None:
        def run() -> None:
            failure = None
            try:
                with contextlib.closing(Store(patience=30)) as store:
                    supervisor = dataclasses.replace(self.supervisor, store=store, stop=stop, command=0)
                    with supervisor.overseeing():
                        work(Job(supervisor, self.shared))
            except Exception as error:
                failure = error
            finally:
                self.ended.put((key, thread, failure))

        stop, thread = threading.Event(), threading.Thread(target=run)
        self.running[key] = Running(action, thread, stop)
        thread.start()

    def _wait(self) -> None:
        """Wait until a job has news. The run is polled meanwhile, since a person may pause it or answer."""
        try:
            news = self.ended.get(timeout=TICK)
        except queue.Empty:
            run = self.supervisor.run()
            if not self.running and run.retry_at and run.retry_at <= self.store.now:
                self.supervisor.change(lambda run: runs.end_back_off(run, "runner"))
            return lapse_silent(self.store)
        if not news or (key := news[0]) not in self.running or self.running[key].thread is not news[1]:
            return None
        action, failure = self.running.pop(key).action, news[2]
        if isinstance(failure, RunOver):  # the job is half done, even if the run has been resumed since
            raise failure
        self.users_commit = None if action in ("work", "check_all") and not self.line else self.users_commit
        if action == "decide" or failure:
            self.line = [each for each in self.line if each.key != key]
        if failure:
            self.fault = self.fault or diagnosis_of_a_fault(failure)
            self.supervisor.view.tell(words.job_failed(failure, self.fault), warning=True)
        elif action == "check_all":
            self.all_checked_at = self.tip

    def _stop(self, keys: list[int]) -> None:
        stopped = [self.running.pop(key) for key in keys if key in self.running]
        for each in stopped:
            each.stop.set()
        for each in stopped:
            if each.thread.is_alive():
                each.thread.join()
