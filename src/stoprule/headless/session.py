"""One session of a host on a run: start its process, record what it uses, and end it when it is not needed."""

import math
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from stoprule.core import budget, commands, events, runners, stop
from stoprule.core.records import Run, SessionEntry
from stoprule.detect.redact import safe
from stoprule.headless import session_log
from stoprule.headless.host import HostProcess
from stoprule.headless.supervisor import TICK, RunOver, Supervisor
from stoprule.headless.terms import Host, Terms
from stoprule.hosts.launch import Launch, Outcome
from stoprule.messages import headless as words
from stoprule.service import apply
from stoprule.store import history
from stoprule.store.prune import logs_of
from stoprule.system import wake_up
from stoprule.text import duration

LAST_WORDS = 60  # seconds for a host to wind up after its agent has finished or escalated the run
LINGER = 600  # seconds for a background shell that is not a `run wait`; we lift the host's own limit on those
_SETTLE = 2  # seconds for a host whose turn is over to exit by itself


@dataclass
class HostSession:
    """A session can take several processes, and the cost that a host reports adds up across them."""

    supervisor: Supervisor
    terms: Terms
    host: Host
    is_through: Callable[[Run], bool]  # whether the session has nothing more to do
    most_dollars: float = math.inf  # for the whole run
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    log: session_log.SessionLog | None = None
    outcome: Outcome = field(default_factory=Outcome)
    dollars: float = 0.0
    helpers: int = 0
    helpers_booked: int = 0
    warned: bool = False
    hung: bool = False

    def begin(self) -> None:
        store = self.supervisor.store
        path = f"{logs_of(self.supervisor.top.key)}/{self.id}.log" if self.terms.settings.keep_logs else None
        self.log = session_log.SessionLog(path) if path else None
        entry = SessionEntry(id=self.id, host=self.host.name, started=store.now, log=path)
        self.supervisor.hand_to(self.id, lambda run: runners.host_session_begins(run, entry))

    def work(self, launch: Launch) -> Outcome:
        supervisor, began = self.supervisor, time.monotonic()
        while not (dollars := self._promise(launch)):
            supervisor.wait(TICK, "waiting for its share of the budget", until=lambda run: False)
            supervisor.require_budget()
        run, since = supervisor.store.runs[supervisor.key], supervisor.store.now
        seconds = budget.left(supervisor.store.budgets[run.family], "minutes", since) * 60
        launch = replace(launch, seconds=max(1.0, seconds), dollars=dollars, folder=run.place.checkout)
        process = HostProcess(self.host.launcher, launch, supervisor.reaper, self.log)
        self.outcome = process.outcome
        try:
            self._attend(process)
        finally:
            process.end()
            supervisor.store.roll_back()
            self._book(process.outcome, time.monotonic() - began)
        self._warn(process.outcome)
        if cap := self.host.launcher.most_held_stops:
            logged = history.events(supervisor.store, since=since)
            held = sum(event["session"] == supervisor.session and bool(event.get("held")) for event in logged)
            process.outcome.capped |= held >= cap
        return process.outcome

    def _promise(self, launch: Launch) -> float:
        """Reserve the session's share of the money. 0 while other sessions have reserved it all."""
        store = self.supervisor.store
        with self.supervisor.changing() as run:
            shared, ancestors = store.budgets[run.family], [each.id for each in store.runs.ancestors(run)]
            places = max(self.terms.settings.jobs if run.unit else 1, 2 if store.runs.shown(run).parent else 1)
            if (dollars := budget.share(shared, places, ancestors, store.now)) <= 0:
                return 0
            dollars = min(dollars, max(0.01, self.most_dollars - (run.dollars or 0)))
            title = words.safe_line(run.unit.title) if run.unit else None
            started = events.HostStarted(run=run, session=run.runner, rule="resumed" * launch.resume, text=title)
            apply(store, budget.host_started(shared, run, dollars), started)
        return dollars

    def _attend(self, process: HostProcess) -> None:
        supervisor, outcome = self.supervisor, process.outcome
        idle_seconds = duration(self.terms.settings.idle_timeout) or math.inf
        busy = live = waited = time.monotonic()
        while True:
            is_running = process.listen(TICK)
            if outcome.session and outcome.session != supervisor.session:
                try:
                    supervisor.hand_to(outcome.session)
                except RunOver:
                    return
            run, now = supervisor.look(words.safe_line(outcome.activity) or "waiting for the model"), time.monotonic()
            self._warn(outcome)
            busy = busy if outcome.resting else now
            live = now if supervisor.is_under_way(run) else live
            silence = now - max(process.heard, waited)
            if silence > idle_seconds / 2 and wake_up.is_present(wake_up.of_wait(supervisor.session)):
                waited = now
            elif is_running and silence > idle_seconds:
                self.hung = not outcome.resting
                return
            if not is_running or self._is_needless(run, outcome, resting=now - busy, over=now - live):
                return

    def _is_needless(self, run: Run, outcome: Outcome, resting: float, over: float) -> bool:
        store = self.supervisor.store
        if self.supervisor.is_called_off():
            return True
        if not self.supervisor.is_under_way(run):
            return run.state not in ("done", "escalated", "ready") or over > LAST_WORDS or resting > _SETTLE
        if budget.left(store.budgets[run.family], "minutes", store.now) <= 0:
            return True
        if resting <= _SETTLE or run.state == "waiting" or any(map(stop.is_a_wait, outcome.shells.values())):
            return False
        return resting > LINGER or self.is_through(run)

    def _warn(self, outcome: Outcome) -> None:
        tell = self.supervisor.view.tell
        if outcome.billed_key and not self.host.has_said_billed:
            self.host.has_said_billed = True
            tell(words.key_is_billed(self.host.launcher.title), warning=True)
        if not self.warned and (denied := commands.essential(outcome.denied)):
            self.warned = True
            tell(f"Warning: {words.denied(self.supervisor.top.look(), denied, self.host.grant)}", warning=True)

    def _book(self, outcome: Outcome, seconds: float) -> None:
        cost = None if outcome.dollars is None else max(0.0, outcome.dollars - self.dollars)
        self.dollars, self.helpers = self.dollars + (cost or 0), self.helpers + outcome.helpers
        last_words, denied = safe(outcome.last_message[-4000:]).strip(), safe("".join(outcome.denied[-1:]))
        with self.supervisor.store as store:
            run, session = store.runs[self.supervisor.key], self.supervisor.session
            unbooked = max(0, self.helpers - len(store.helpers.of_session(session)) - self.helpers_booked)
            self.helpers_booked += unbooked
            error = words.safe_line(outcome.error) or None
            run = runners.host_exited(run, cost, seconds, "" if outcome.failure else last_words, denied)
            exited = events.HostExited(run=run, session=session, rule=outcome.failure or "", text=error, dollars=cost)
            apply(store, run, budget.host_exited(store.budgets[run.family], run, cost, unbooked), exited)
