"""The runner's charge of its run: taking it, watching it, waiting with it, and leaving it."""

import contextlib
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NoReturn, Protocol

from stoprule.config.settings import Settings
from stoprule.core import budget, progress, runs
from stoprule.core.change import Change
from stoprule.core.records import Run
from stoprule.core.stop import Diagnosis
from stoprule.errors import BadInput, Refusal
from stoprule.headless.reaper import Reaper
from stoprule.messages.headless import safe_line
from stoprule.service import apply, effects, escalate, outbox, runners
from stoprule.service.runs import RunRequest, start
from stoprule.service.survey import survey
from stoprule.store.db import Store
from stoprule.system import bell, process

TICK = 0.2  # seconds between looks at the run
HEARTBEAT = 300  # seconds of silence after which a log gets a line; some CI systems end a silent job


class View(Protocol):
    def tell(self, text: str, warning: bool = False) -> None: ...
    def show(self, store: Store, run: Run, doing: str) -> None: ...


class RunOver(Exception):
    """The run is no longer the runner's to work on."""


@dataclass
class Supervisor:
    store: Store
    view: View
    reaper: Reaper
    key: int
    session: str  # the one that the runner started last
    booked: float = 0.0
    check: int = 0  # the process group of the check that is running

    def look(self, doing: str | None = None) -> Run:
        """The run as it stands now, whatever its state. Call outside a transaction."""
        store = self.store
        store.refresh()
        if store.now - self.booked > budget.BOOKING:
            with store:
                effects.sync_clock(store, store.runs[self.key])
            self.booked = store.now
            outbox.wake_notifier(store)
        run = store.runs[self.key]
        if doing is not None:
            self.view.show(store, run, doing)
        return run

    def is_under_way(self, run: Run) -> bool:
        return run.runner == self.session and runs.is_under_way(run)

    def run(self, doing: str | None = None) -> Run:
        """The run, provided that it is still under way."""
        if not self.is_under_way(run := self.look(doing)):
            raise RunOver
        return run

    @contextlib.contextmanager
    def changing(self) -> Iterator[Run]:
        """A transaction on the run, provided that it is still under way: a person's pause or cancel always stands."""
        with self.store:
            if not self.is_under_way(run := self.store.runs[self.key]):
                raise RunOver
            yield run

    def change(self, change: Callable[[Run], Run | Change]) -> Run:
        with self.changing() as run:
            apply(self.store, change(run))
            return self.store.runs[self.key]

    def hand_to(self, session: str) -> None:
        with self.changing() as run:
            runners.end_session(self.store, run, self.session)
            apply(self.store, runs.hand_to(run, session))
        self.session = session

    def new_session(self) -> str:
        self.hand_to(str(uuid.uuid4()))
        return self.session

    def oversee(self, group: int) -> None:
        """A check can take minutes, in which the runner may be killed or its run paused."""
        if group != self.check:
            self.check = group
            self.reaper.watch(group)
        if group and self.store.clock() - self.store.now > TICK:
            self.run("running the checks")

    def advances(self) -> int:
        """How often the run has made progress. A hook, if there is one, has counted what it saw; this adds the rest."""
        seen = survey(self.store, self.run())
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
            time.sleep(min(TICK, left))

    def wait_for_answer(self, seconds: float) -> None:
        """Block while the run stands still for a person."""
        deadline = time.monotonic() + seconds
        if not (listening := bell.Bell.listen(bell.of_run(self.key))):
            return
        with listening:
            while (run := self.look("waiting for an answer")).runner == self.session and runs.awaits_an_answer(run):
                if (left := deadline - time.monotonic()) <= 0:
                    return
                outbox.wake_notifier(self.store)
                listening.wait(min(left, HEARTBEAT))

    def goes_on(self) -> bool:
        """Whether the run is under way again, or a person's word has come with which it can be."""
        with self.store:
            if (run := self.store.runs[self.key]).runner == self.session and run.awaits_owner:
                apply(self.store, runs.owner_heard(run, from_a_person=True))
        return self.is_under_way(self.look())


@contextlib.contextmanager
def supervise(store: Store, view: View, name: str, request: RunRequest, settings: Settings) -> Iterator[Supervisor]:
    """Start or resume the run as its only runner. However the block ends, the run is not left looking alive."""
    project = request.checkout.project
    with runners.lock_file(project, name, "runner") as lock:
        with store:
            runners.pause_abandoned(store)
            if not runners.try_lock(lock):
                raise Refusal(f"Run {name} already has a runner; to end that one, run `stoprule run pause {name}`.")
        with contextlib.closing(Reaper(runners.lock_file(project, name, "host"))) as reaper:
            session = str(uuid.uuid4())
            run = start(store, name, replace(request, session=session), settings).run
            supervisor = Supervisor(store, view, reaper, run.id, session)
            token = process.overseer.set(supervisor.oversee)
            try:
                yield supervisor
            except (RunOver, KeyboardInterrupt):
                pass
            except BadInput:
                raise
            except Exception as error:
                store.roll_back()
                with contextlib.suppress(RunOver):
                    reason = f"the runner failed: {safe_line(str(error))}"
                    supervisor.escalate(Diagnosis(cause="platform", rule="runner_failed", reason=reason))
                if not isinstance(error, (Refusal, OSError)):
                    raise
            finally:
                process.overseer.reset(token)
                store.roll_back()
                with store:
                    if (run := store.runs[run.id]).runner or run.state in ("done", "cancelled"):
                        runners.leave(store, run, run.runner or supervisor.session, "its runner was interrupted")
