"""One turn of a host on the run: start it, book what it uses, and end it when the run has no more use for it."""

from dataclasses import dataclass, replace

from stoprule.core import budget, commands, waiting
from stoprule.core.model import Run
from stoprule.headless.host import HostProcess
from stoprule.headless.post import TICK, Over, Post
from stoprule.hosts.launch import Launch, Launcher, Outcome
from stoprule.messages import headless as words
from stoprule.runs import family, units
from stoprule.runs.survey import follow, survey
from stoprule.store import history

LAST_WORDS = 60  # seconds for a host to wind up after its agent has finished or escalated the run
LINGER = 600  # seconds for a background shell that is no declared wait; we lift the host's own limit on that
_SETTLE = 2  # seconds for a host whose turn is over to exit by itself


@dataclass
class Session:
    """A session can take several processes, and a host's figures run on from one to the next."""

    post: Post
    launcher: Launcher
    advice: str
    dollars: float = 0.0
    helpers: int = 0
    helpers_booked: int = 0
    warned: bool = False

    def work(self, launch: Launch) -> Outcome:
        post = self.post
        with post.changing() as run:
            holder, since = family.budget_holder(post.store, run), post.store.now
            holder.unpriced += 1
            post.store.log("session", run.project, post.session, run, "resumed" * launch.resume, text=run.unit)
        seconds, dollars = budget.left(holder, "minutes", since) * 60, budget.left(holder, "dollars", since)
        launch = replace(launch, seconds=max(1.0, seconds), dollars=dollars)
        host = HostProcess(self.launcher, launch, run.checkout, post.keeper)
        try:
            self._attend(host)
        finally:
            host.end()
            post.store.db.rollback()  # a signal can land anywhere
            self._book(host.outcome)
        self._warn(host.outcome)
        if self.launcher.hold_cap:
            events = history.events(post.store, since=since)
            holds = sum(event["session"] == post.session and bool(event.get("held")) for event in events)
            host.outcome.capped |= holds >= self.launcher.hold_cap
        return host.outcome

    def _attend(self, host: HostProcess) -> None:
        post, outcome = self.post, host.outcome
        busy = live = post.store.clock()
        while True:
            is_running = host.listen(TICK)
            if outcome.session and outcome.session != post.session:
                try:
                    post.hand_to(outcome.session)
                except Over:
                    return
            run, now = post.look(words.safe_line(outcome.activity) or "waiting for the model"), post.store.now
            self._warn(outcome)
            busy = busy if outcome.resting else now
            live = now if post.is_under_way(run) else live
            if not is_running or self._is_needless(run, outcome, resting=now - busy, over=now - live):
                return

    def _is_needless(self, run: Run, outcome: Outcome, resting: float, over: float) -> bool:
        store = self.post.store
        if not self.post.is_under_way(run):
            return run.state not in ("done", "escalated") or over > LAST_WORDS or resting > _SETTLE
        if budget.left(family.budget_holder(store, run), "minutes", store.now) <= 0:
            return True
        if resting <= _SETTLE or run.state == "waiting" or any(map(waiting.is_a_wait, outcome.shells.values())):
            return False
        if run.unit:
            follow(run, survey(store, run))
        return resting > LINGER or units.at_checkpoint(run)

    def _warn(self, outcome: Outcome) -> None:
        if not self.warned and (denied := commands.essential(outcome.denied)):
            self.warned = True
            self.post.view.tell(f"Warning: {words.denied(denied, self.advice)}", warning=True)

    def _book(self, outcome: Outcome) -> None:
        with self.post.store as store:
            run = store.runs[self.post.key]
            holder = family.budget_holder(store, run)
            cost = None if outcome.dollars is None else max(0.0, outcome.dollars - self.dollars)
            if cost is not None:
                budget.charge(holder, "dollars", cost)
                self.dollars, holder.unpriced = self.dollars + cost, holder.unpriced - 1
            self.helpers += outcome.helpers
            by_hook = len(store.helpers.where("session = ?", self.post.session))
            unbooked = max(0, self.helpers - by_hook - self.helpers_booked)
            budget.charge(holder, "starts", unbooked)
            self.helpers_booked += unbooked
            error = words.safe_line(outcome.error) or None
            store.log("exited", run.project, self.post.session, run, outcome.failure or "", text=error, dollars=cost)
