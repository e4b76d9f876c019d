"""One turn of a host on the run: start it, book what it uses, and end it when the run has no more use for it."""

import time
from dataclasses import dataclass, replace

from stoprule.core import budget, commands, events, progress, stop, units
from stoprule.core.records import Run
from stoprule.headless.host import HostProcess
from stoprule.headless.supervisor import TICK, RunOver, Supervisor
from stoprule.hosts.launch import Launch, Launcher, Outcome
from stoprule.messages import headless as words
from stoprule.service import apply, plans
from stoprule.service.survey import survey
from stoprule.store import history
from stoprule.system import bell

LAST_WORDS = 60  # seconds for a host to wind up after its agent has finished or escalated the run
LINGER = 600  # seconds for a background shell that is no declared wait; we lift the host's own limit on that
_SETTLE = 2  # seconds for a host whose turn is over to exit by itself


@dataclass
class HostSession:
    """A session can take several processes, and a host's figures run on from one to the next."""

    supervisor: Supervisor
    launcher: Launcher
    advice: str
    idle_seconds: float
    dollars: float = 0.0
    helpers: int = 0
    helpers_booked: int = 0
    warned: bool = False
    hung: bool = False

    def work(self, launch: Launch) -> Outcome:
        supervisor = self.supervisor
        with supervisor.changing() as run:
            shared, since = supervisor.store.budgets[run.family], supervisor.store.now
            unit, rule = run.plan.unit if run.plan else None, "resumed" * launch.resume
            started = events.HostStarted(run=run, session=supervisor.session, rule=rule, text=unit)
            apply(supervisor.store, budget.host_started(shared), started)
        seconds, dollars = budget.left(shared, "minutes", since) * 60, budget.left(shared, "dollars", since)
        launch = replace(launch, seconds=max(1.0, seconds), dollars=dollars)
        host = HostProcess(self.launcher, launch, run.place.checkout, supervisor.reaper)
        try:
            self._attend(host)
        finally:
            host.end()
            supervisor.store.roll_back()
            self._book(host.outcome)
        self._warn(host.outcome)
        if self.launcher.hold_cap:
            logged = history.events(supervisor.store, since=since)
            held = sum(event["session"] == supervisor.session and bool(event.get("held")) for event in logged)
            host.outcome.capped |= held >= self.launcher.hold_cap
        return host.outcome

    def _attend(self, host: HostProcess) -> None:
        supervisor, outcome = self.supervisor, host.outcome
        busy = live = waited = time.monotonic()
        while True:
            is_running = host.listen(TICK)
            if outcome.session and outcome.session != supervisor.session:
                try:
                    supervisor.hand_to(outcome.session)
                except RunOver:
                    return
            run, now = supervisor.look(words.safe_line(outcome.activity) or "waiting for the model"), time.monotonic()
            self._warn(outcome)
            busy = busy if outcome.resting else now
            live = now if supervisor.is_under_way(run) and not units.is_given_up(run) else live
            silence = now - max(host.heard, waited)
            if silence > self.idle_seconds / 2 and bell.is_present(bell.of_wait(supervisor.session)):
                waited = now
            elif is_running and silence > self.idle_seconds:
                self.hung = not outcome.resting
                return
            if not is_running or self._is_needless(run, outcome, resting=now - busy, over=now - live):
                return

    def _is_needless(self, run: Run, outcome: Outcome, resting: float, over: float) -> bool:
        store = self.supervisor.store
        if not self.supervisor.is_under_way(run):
            return run.state not in ("done", "escalated") or over > LAST_WORDS or resting > _SETTLE
        if budget.left(store.budgets[run.family], "minutes", store.now) <= 0:
            return True
        if units.is_given_up(run):
            return over > LAST_WORDS or resting > _SETTLE
        if resting <= _SETTLE or run.state == "waiting" or any(map(stop.is_a_wait, outcome.shells.values())):
            return False
        return resting > LINGER or (bool(run.plan) and plans.at_checkpoint(progress.follow(run, survey(store, run))))

    def _warn(self, outcome: Outcome) -> None:
        if not self.warned and (denied := commands.essential(outcome.denied)):
            self.warned = True
            self.supervisor.view.tell(f"Warning: {words.denied(denied, self.advice)}", warning=True)

    def _book(self, outcome: Outcome) -> None:
        cost = None if outcome.dollars is None else max(0.0, outcome.dollars - self.dollars)
        self.dollars, self.helpers = self.dollars + (cost or 0), self.helpers + outcome.helpers
        with self.supervisor.store as store:
            run, session = store.runs[self.supervisor.key], self.supervisor.session
            unbooked = max(0, self.helpers - len(store.helpers.of_session(session)) - self.helpers_booked)
            self.helpers_booked += unbooked
            error = words.safe_line(outcome.error) or None
            exited = events.HostExited(run=run, session=session, rule=outcome.failure or "", text=error, dollars=cost)
            apply(store, budget.host_exited(store.budgets[run.family], cost, unbooked), exited)
