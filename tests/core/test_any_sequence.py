"""What must be true after any sequence of events, shown on the pure core alone: no store, no clock and no git."""

from contextlib import suppress

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from stoprule.core import blockers, budget, coordinator, gates, progress, questions, runners, runs, stop
from stoprule.core.backlog import Backlog
from stoprule.core.change import Change
from stoprule.core.events import RunIdle
from stoprule.core.host_events import HostEvent
from stoprule.core.progress import Checkout, GitState, Head, Layout
from stoprule.core.records import UNFINISHED, Author, Budget, Helper, Run, Workplace
from stoprule.core.stop import Diagnosis, Facts
from stoprule.detect.findings import Problem, Report
from stoprule.errors import Refusal
from stoprule.record import replace

SESSIONS = st.sampled_from(["a", "a", "b", "c"])
HELPERS = st.sampled_from(["h1", "h2", "h3"])
PROBLEMS = st.builds(
    lambda name, kind, declared: Problem(
        verdict="true_hold" if kind == "money" else "self_fixable",
        kind=kind,
        evidence=name,
        subject=[name],
        declared=declared,
    ),
    st.sampled_from(["redis", "docker"]),
    st.sampled_from(["local", "local", "money"]),
    st.booleans(),
)
RED = {"test": {"state": "red", "tree": "t", "at": 0, "output": "1 failed", "passed": None}}
WHY = Diagnosis(cause="code", rule="command", reason="stuck")
# Everything else that can be done to a run, by a person, an agent, the host or a runner.
ACTS = [
    lambda run: runs.pause(run, "person", None),
    lambda run: runs.escalate(run, WHY),
    lambda run: runs.session_ended(run, 0),
    lambda run: runs.fall_idle(run, RunIdle(kind="api_failure", run=run), [], 0, has_runner=False),
    lambda run: runners.back_off(run, "a rate limit", 9, 0) if run.state == "active" else None,
    lambda run: runs.end_back_off(run, "runner"),
    lambda run: runners.left(run, "was killed"),
    lambda run: runs.told_how_to_resume(run, "b"),
    lambda run: runs.wake(run),
    lambda run: gates.enter_phase(run, "review" if run.gates.phase == "build" else "build"),
    lambda run: gates.record_results(run, RED),
    lambda run: gates.refused(run, "done", "tree", RED)[0],
    lambda run: gates.saw_pull_request(run, 7, {}, {}),
    lambda run: progress.add_lane(run, "lane", "", is_new=False),
    lambda run: progress.follow(run, GitState(checkout="elsewhere", head=Head(tree="other"))),
]


class AnySequence(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.tree, self.backlog, self.ended = 0, Backlog(now=0), None
        self.run = Run(id=1, family=1, project="shop", name="login", place=Workplace(checkout="shop"))
        self.budget = Budget(id=1, limits={"minutes": 600, "starts": 30})
        self.apply(runs.start(self.run, self.budget, [], "a", None))
        self.marks = set()  # that have kept the owner going
        self.spare = 2  # stops that it may be held without a new mark: a fresh start, and one stall

    def apply(self, change):
        change = Change(change)
        self.run = change.after(self.run)
        self.budget = budget.sync_clock(change.after(self.budget), [self.run], self.backlog.now)
        self.backlog = replace(self.backlog, runs={self.run.owner: self.run} if self.run.owner else {})

    def attempt(self, act):
        with suppress(Refusal):
            self.apply(act(self.run))

    @rule(tree=st.integers(0, 4), minutes=st.sampled_from([1, 1, 150]))
    def work(self, tree, minutes):
        self.tree, self.backlog = tree, replace(self.backlog, now=self.backlog.now + minutes * 60)

    @rule(act=st.sampled_from(ACTS))
    def act_on_the_run(self, act):
        self.attempt(act)

    @rule(act=st.sampled_from([None] * 6 + [lambda run: runs.finish(run, None), lambda run: runs.cancel(run, False)]))
    def end_the_run(self, act):
        if act:
            self.attempt(act)

    @rule(session=SESSIONS | st.none())
    def resume(self, session):
        layout = Layout(checkout=Checkout(root="shop", project="shop", in_git=True), head=Head(tree=str(self.tree)))
        before = self.run
        self.attempt(lambda run: runs.resume(run, self.budget, layout, session, None, True))
        if (before.state, before.owner) != (self.run.state, self.run.owner):
            self.spare = 2

    @rule(switch=st.sampled_from(["pause", "resume", None]))
    def person_types(self, switch):
        self.apply(runs.person_typed(self.run, switch, self.backlog.now))
        self.spare = 2

    @rule(is_heard=st.booleans())
    def person_tells(self, is_heard):
        self.attempt(lambda run: runs.tell(run, "Go on.", Author(name="dev"), is_spent=False))
        if is_heard:
            self.apply(runs.owner_heard(self.run, from_a_person=True))
            self.spare = 2

    @rule(session=SESSIONS, agent=HELPERS, problems=st.lists(PROBLEMS, max_size=2), fixed=st.booleans())
    def report(self, session, agent, problems, fixed):
        helper, delivery = Helper(session=session, agent=agent), HostEvent(kind="report", session=session, cwd="")
        fixes = dict.fromkeys(self.backlog.blockers if fixed else (), "Restarted it.")
        report = Report(digest="", problems=problems)
        self.backlog = blockers.take_report(self.backlog, "shop", helper, report, delivery, fixes)

    @rule(session=SESSIONS, agent=HELPERS, handed=st.lists(st.integers(1, 3), max_size=1))
    def delegate(self, session, agent, handed):
        helper = Helper(session=session, agent=agent)
        self.backlog = coordinator.delegated(self.backlog, helper, None, handed, self.backlog.last_detection)

    @rule(session=SESSIONS, act=st.sampled_from(["ask", "answer", "leave"]))
    def ask_answer_or_leave(self, session, act):
        if act == "ask":
            self.backlog, _ = coordinator.asked(self.backlog, "shop", session, "money", "Buy it?", None)
        elif act == "leave":
            self.backlog = coordinator.session_ended(self.backlog, session)
        elif hold := next((hold for hold in self.backlog.questions.values() if hold.state == "open"), None):
            self.backlog = questions.answer(self.backlog, hold, "No.", Author(name="dev"))
            self.apply(runs.question_closed(self.run, hold, "hold_answered"))

    @rule(session=SESSIONS, waiting=st.sampled_from([None, None, "a helper is running"]), times=st.integers(1, 4))
    def stop(self, session, waiting, times):
        for _ in range(times):
            self.backlog = coordinator.stopping(self.backlog, "shop", session, None)
            run = self.run if self.run.owner == session and self.run.state in UNFINISHED else None
            mark = progress.mark(str(self.tree), self.run.gates.phase)
            seen = GitState(checkout="shop", head=Head(tree=str(self.tree)), marks=[mark])
            facts = Facts(
                unanswered_report=coordinator.owes_an_answer(self.backlog, session),
                run=run,
                spent=budget.spent(self.budget, self.backlog.now),
                waiting=waiting,
                progress=bool(run) and progress.is_new(run, seen),
                true_hold=next((h for h in self.backlog.questions.values() if h.state == "open" and h.runs), None),
            )
            verdict, before, unheld = stop.decide(facts), self.run, self.unheld_fires(session)
            self.apply(stop.count(facts, verdict, seen, []))
            if verdict.escalate:
                self.apply(runs.escalate(self.run, WHY))
            if verdict.keep_going:
                self.backlog, _ = coordinator.remind(self.backlog, session, at_a_stop=True)
                self.something_is_used_up(verdict, mark, unheld - self.unheld_fires(session))
            if not run:
                assert self.run == before
                assert unheld or not verdict.keep_going, "a bystander was held"

    def unheld_fires(self, session):
        return sum(fire.session == session and not fire.was_held for fire in self.backlog.detections.values())

    def something_is_used_up(self, verdict, mark, fires):
        if verdict.rule == "unanswered_blocker":
            assert fires > 0
        else:
            self.spare, self.marks = self.spare - 1 if mark in self.marks else 1, self.marks | {mark}
            assert self.spare >= 0

    @invariant()
    def an_ended_run_never_changes(self):
        assert self.ended in (None, self.run)
        self.ended = None if self.run.state in UNFINISHED else self.run

    @invariant()
    def a_blocker_with_a_person_has_an_open_hold(self):
        raised = [blocker for blocker in self.backlog.blockers.values() if blocker.state == "raised"]
        assert all(self.backlog.questions[blocker.hold].state == "open" for blocker in raised)


TestAnySequence = seed(1)(AnySequence).TestCase
TestAnySequence.settings = settings(
    max_examples=150, stateful_step_count=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
