"""A runner's hold on its run: taking it, watching it, and leaving it."""

import contextlib
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NoReturn, Protocol

from stoprule.config.settings import Settings
from stoprule.core import budget, progress
from stoprule.core.model import LIVE, Run
from stoprule.errors import Refusal
from stoprule.headless.keeper import Keeper
from stoprule.messages.headless import safe_line
from stoprule.notify import outbox
from stoprule.runs import control, family, life, runners
from stoprule.runs.survey import follow, survey
from stoprule.store.db import Store
from stoprule.system import git, process

TICK = 0.2  # seconds between looks at the run
_BOOKING = 30  # seconds between bookings of the time used; a crash of the machine loses no more


class View(Protocol):
    def tell(self, text: str, warning: bool = False) -> None: ...
    def show(self, store: Store, run: Run, doing: str) -> None: ...


class Over(Exception):
    """The run is no longer the runner's to work on."""


@dataclass
class Post:
    store: Store
    view: View
    keeper: Keeper
    key: int
    session: str  # the one that the runner started last
    booked: float = 0.0
    check: int = 0  # the process group of the check that is running

    def look(self, doing: str | None = None) -> Run:
        """The run as it stands now, whatever its state. Call outside a transaction."""
        store = self.store
        store.refresh()
        if store.now - self.booked > _BOOKING:
            with store:
                family.sync_clock(store, store.runs[self.key])
            self.booked = store.now
            outbox.send_in_background(store)
        if doing is not None:
            self.view.show(store, store.runs[self.key], doing)
        return store.runs[self.key]

    def is_under_way(self, run: Run) -> bool:
        return run.runner == self.session and (run.state in LIVE or bool(run.retry_at))

    def run(self, doing: str | None = None) -> Run:
        """The run, provided that it is still under way."""
        if not self.is_under_way(run := self.look(doing)):
            raise Over
        return run

    @contextlib.contextmanager
    def changing(self) -> Iterator[Run]:
        """A transaction on the run, provided that it is still under way: a person's pause or cancel always stands."""
        with self.store:
            if not self.is_under_way(run := self.store.runs[self.key]):
                raise Over
            yield run

    def hand_to(self, session: str) -> None:
        with self.changing() as run:
            runners.end_session(self.store, run)
            run.runner = run.owner = self.session = session

    def oversee(self, group: int) -> None:
        """A check can take minutes, in which the runner may be killed or its run paused."""
        if group != self.check:
            self.check = group
            self.keeper.watch(group)
        if group and self.store.clock() - self.store.now > TICK:
            self.run("running the checks")

    def new_session(self) -> str:
        self.hand_to(str(uuid.uuid4()))
        return self.session

    def advances(self) -> int:
        """How often the run has made progress. A hook, if there is one, has counted what it saw; this adds the rest."""
        seen = survey(self.store, self.run())
        with self.changing() as run:
            follow(run, seen)
            if progress.is_progress(run, seen.marks):
                run.advances += 1
                progress.use_up(run, seen.marks, seen.head.commit)
        return run.advances

    def require_budget(self, starts: int = 0) -> None:
        holder, now = family.budget_holder(self.store, self.run()), self.store.now
        if unit := budget.spent(holder, now) or ("starts" if budget.left(holder, "starts", now) < starts else None):
            self.end(lambda run: life.escalate_budget(self.store, run, unit))

    def escalate(self, cause: str, rule: str, reason: str) -> NoReturn:
        self.end(lambda run: life.escalate(self.store, run, cause, rule, reason))

    def end(self, escalate: Callable[[Run], object]) -> NoReturn:
        with self.changing() as run:
            escalate(run)
        raise Over

    def wait(self, seconds: float, doing: str, until: Callable[[Run], object]) -> None:
        deadline = self.store.clock() + seconds
        while not until(self.run(doing)) and (left := deadline - self.store.clock()) > 0:
            time.sleep(min(TICK, left))


def last_commit(run: Run) -> str:
    return safe_line(git.output(run.checkout, "log", "-1", "--format=%h %s")) if run.in_git else ""


@contextlib.contextmanager
def take(store: Store, view: View, name: str, request: control.Request, settings: Settings) -> Iterator[Post]:
    """Start or resume the run as its only runner. However the block ends, the run is not left looking alive."""
    project = request.checkout.project
    with runners.lock_file(project, name, "runner") as lock:
        with store:
            runners.pause_abandoned(store)
            if not runners.try_lock(lock):
                raise Refusal(f"Run {name} already has a runner; to end that one, run `stoprule run pause {name}`.")
        with contextlib.closing(Keeper(runners.lock_file(project, name, "host"))) as keeper:
            session = str(uuid.uuid4())
            run = control.start(store, name, replace(request, session=session), settings).run
            post = Post(store, view, keeper, run.id, session)
            token = process.overseer.set(post.oversee)
            try:
                yield post
            except (Over, KeyboardInterrupt):
                pass
            except Exception as error:
                store.db.rollback()
                with contextlib.suppress(Over):
                    post.escalate("platform", "runner_failed", f"the runner failed: {safe_line(str(error))}")
                if not isinstance(error, (Refusal, OSError)):
                    raise
            finally:
                process.overseer.reset(token)
                store.db.rollback()  # a signal can land anywhere
                with store:
                    if (run := store.runs[post.key]).runner:
                        runners.leave(store, run, "its runner was interrupted")
