"""How a runner takes its run, watches it, waits with it, and leaves it."""

from __future__ import annotations

import contextlib
import signal
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NoReturn, Protocol

from stoprule.config.settings import Settings
from stoprule.core import budget, progress, runners, runs
from stoprule.core.change import Change
from stoprule.core.records import Run
from stoprule.core.stop import Diagnosis
from stoprule.errors import BadInput, Refusal
from stoprule.headless.reaper import Reaper
from stoprule.messages import headless as words
from stoprule.messages.notes import runner_stopped
from stoprule.notify.fault import send_without_store
from stoprule.service import apply, effects, escalate, outbox
from stoprule.service.git_state import git_state
from stoprule.service.runners import end_session, leave, lock_path, pause_abandoned
from stoprule.service.runs import RunRequest, start
from stoprule.store import faults
from stoprule.store.db import Store
from stoprule.system import git, git_write, locks, process, wake_up
from stoprule.worktrees import SetupFailed

TICK = 0.2  # seconds between looks at the run
HEARTBEAT = 300  # seconds of silence after which a log gets a line; some CI systems end a silent job
_ONE_STEP = 0.5  # seconds for which a command is left to finish, since git may be in the middle of a write
_SIGNALS = {signal.SIGINT: None, signal.SIGTERM: "got SIGTERM", signal.SIGHUP: "lost its terminal (SIGHUP)"}


class View(Protocol):
    def tell(self, text: str, warning: bool = False) -> None: ...
    def show(self, store: Store, run: Run, doing: str) -> None: ...
    def summarize(self, store: Store, run: Run) -> None: ...


class RunOver(Exception):
    """The run is no longer the runner's to work on."""


class Interrupted(KeyboardInterrupt):
    def __init__(self, how: str | None) -> None:
        self.how = how  # None for Ctrl-C


@dataclass
class Supervisor:
    """Each thread has its own supervisor, with its own connection to the store."""

    store: Store
    view: View
    reaper: Reaper
    key: int
    session: str  # the session that the runner started last
    plan: Supervisor | None = None  # for a unit, the supervisor of its plan's run in the same thread
    stop: threading.Event = field(default_factory=threading.Event)
    booked: float = 0.0
    command: int = 0  # the process group of the check or git command that is running
    command_began: float = 0.0

    @property
    def top(self) -> Supervisor:
        return self.plan or self

    def look(self, doing: str | None = None) -> Run:
        """The run's current record, whatever its state. Call outside a transaction."""
        store = self.store
        store.refresh()
        if abs(store.now - self.booked) > budget.BOOKING and threading.current_thread() is threading.main_thread():
            with store:
                effects.sync_clock(store, store.runs[self.key])
            self.booked = store.now
            outbox.wake_notifier(store)
        run = store.runs[self.key]
        if doing is not None:
            self.view.show(store, run, doing)
        return run

    def is_under_way(self, run: Run) -> bool:
        return run.runner == self.session and runs.is_under_way(run) and not self.is_called_off()

    def is_called_off(self) -> bool:
        return self.stop.is_set() or bool(self.plan and not self.plan.is_under_way(self.store.runs[self.plan.key]))

    def run(self, doing: str | None = None) -> Run:
        """The run, provided that it is still under way."""
        if not self.is_under_way(run := self.look(doing)):
            raise RunOver
        return run

    @contextlib.contextmanager
    def changing(self) -> Iterator[Run]:
        """A transaction on the run, provided that it is still under way, so a person's pause or cancel always wins."""
        with self.store:
            if not self.is_under_way(run := self.store.runs[self.key]):
                raise RunOver
            yield run

    def change(self, change: Callable[[Run], Run | Change]) -> Run:
        with self.changing() as run:
            apply(self.store, change(run))
            return self.store.runs[self.key]

    def hand_to(self, session: str, change: Callable[[Run], Run] | None = None) -> None:
        with self.changing() as run:
            end_session(self.store, run, self.session)
            apply(self.store, change(run) if change else runners.hand_to(run, session))
        self.session = session

    def oversee(self, group: int) -> None:
        """A check can take minutes, in which the runner may be killed or its run paused."""
        self.watch(group)
        if group and time.monotonic() - self.command_began > _ONE_STEP and self.store.clock() - self.store.now > TICK:
            self.run("running the checks")

    def watch(self, group: int) -> None:
        if group != self.command:
            self.reaper.watch(group or self.command, alive=bool(group))
            self.command, self.command_began = group, time.monotonic()

    @contextlib.contextmanager
    def overseeing(self, to_the_end: bool = False) -> Iterator[None]:
        """With `to_the_end`, commands go on though the run has stopped."""
        limit = git_write.time_limit.set(max(git.SECONDS, self.store.runs[self.key].gates.check_seconds))
        token = process.overseer.set(self.watch if to_the_end else self.oversee)
        try:
            yield
        finally:
            git_write.time_limit.reset(limit)
            process.overseer.reset(token)

    def advances(self) -> int:
        """How often the run has made progress. A hook, if there is one, has counted what it saw; this adds the rest."""
        seen = git_state(self.store, self.run())
        return self.change(lambda run: progress.count_any(run, seen)).progress.advances

    def require_budget(self, starts: int = 0) -> None:
        if lacks := budget.spent(self.store.budgets[self.run().family], self.store.now, starts):
            with self.changing() as run:
                escalate.for_budget(self.store, run, lacks)
            raise RunOver

    def escalate(self, why: Diagnosis) -> NoReturn:
        self.change(lambda run: runs.escalate(run, why))
        raise RunOver

    def wait(self, seconds: float, doing: str, until: Callable[[Run], object]) -> None:
        deadline = self.store.clock() + seconds
        while not until(self.run(doing)) and (left := deadline - self.store.clock()) > 0:
            self.stop.wait(min(TICK, left))

    def wait_for_answer(self, seconds: float) -> bool:
        """Block while the run waits for a person. Returns whether it is under way again."""
        if seconds and runs.awaits_an_answer(run := self.look()) and run.runner == self.session:
            self.view.summarize(self.store, run)
            asked = self.store.questions.open_for_any([run, *self.store.runs.open_units(run)])
            self.view.tell(words.waits_for_answers(run, seconds, asked))
            self._listen(time.monotonic() + seconds)
        with self.store:
            if (run := self.store.runs[self.key]).runner == self.session and run.state == "ready":
                apply(self.store, runs.owner_heard(run, from_a_person=True))
        return self.is_under_way(self.look())

    def _listen(self, deadline: float) -> None:
        if not (listening := wake_up.WakeUp.listen(wake_up.of_run(self.key))):
            return
        with listening:
            while (run := self.look("waiting for an answer")).runner == self.session and runs.awaits_an_answer(run):
                if (left := deadline - time.monotonic()) <= 0:
                    return
                outbox.wake_notifier(self.store)
                listening.wait(min(left, HEARTBEAT))


def diagnosis_of_a_fault(error: Exception) -> Diagnosis:
    if isinstance(error, SetupFailed):
        return Diagnosis(cause="environment", rule="worktree_failed", reason=words.worktree_failed(error))
    if isinstance(error, git.GitFailed):
        return Diagnosis(cause="environment", rule="git_failed", reason=words.safe_line(str(error), 800))
    reason = f"the runner failed: {words.safe_line(str(error) or repr(error))}"
    is_the_machine = isinstance(error, (OSError, sqlite3.OperationalError))
    return Diagnosis(cause="environment" if is_the_machine else "platform", rule="runner_failed", reason=reason)


@contextlib.contextmanager
def supervise(store: Store, view: View, name: str, request: RunRequest, settings: Settings) -> Iterator[Supervisor]:
    """Start or resume the run as its only runner. However the block ends, the run is not left looking alive."""
    project, how = request.checkout.project, None
    with store:
        pause_abandoned(store)
        if not (lock := locks.if_free(lock_path(project, name, "runner"))):
            raise Refusal(f"Run {name} already has a runner; to end that one, run `stoprule run pause {name}`.")
    with lock, contextlib.closing(Reaper(lock_path(project, name, "host"))) as reaper:
        session = str(uuid.uuid4())
        run = start(store, name, replace(request, session=session), settings).run
        supervisor = Supervisor(store, view, reaper, run.id, session)
        try:
            try:
                with supervisor.overseeing():
                    _interrupt_once()
                    yield supervisor
            except RunOver:
                pass
            except KeyboardInterrupt as signalled:
                how = signalled.how if isinstance(signalled, Interrupted) else None
            except BadInput:
                raise
            except Exception as error:
                store.roll_back()
                with contextlib.suppress(RunOver):
                    supervisor.escalate(diagnosis_of_a_fault(error))
                if not isinstance(error, (Refusal, OSError, sqlite3.OperationalError)):
                    raise
            finally:
                store.roll_back()
                with store:
                    if (run := store.runs[run.id]).runner or run.state in ("done", "cancelled"):
                        leave(store, run, run.runner or supervisor.session, how)
        except (sqlite3.Error, OSError) as error:
            send_without_store(note := runner_stopped(run, error))
            if faults.is_damage(error):
                raise
            raise Refusal(f"{note.title}. {note.body}") from error


def _interrupt_once() -> None:
    """The first signal interrupts. Later ones must not cut short the ending of the host."""
    heard = []

    def interrupt(number: int, _: object) -> None:
        heard.append(number)
        if len(heard) == 1:
            raise Interrupted(_SIGNALS[signal.Signals(number)])

    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)
