"""The plan's table, against agents, checks, people and kills that Hypothesis makes up."""

from dataclasses import dataclass, field

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from stoprule import plan as plans_text
from stoprule.core import landing, plans, runs, schedule, undelivered, units
from stoprule.core.change import Change
from stoprule.core.records import UNFINISHED, Gates, Question, Run, UnitWork, Workplace
from stoprule.core.schedule import Candidate, PlanState, UnitState
from stoprule.core.stop import Diagnosis
from stoprule.record import replace

TURNS = 3
SESSIONS = ["claims", "claims", "claims", "works on", "asks", "stalls", "crashes", "parks itself", "is logged out"]
CLAIMS = ["green", "green", "green", "red", "conflict", "uncommitted", "hook"]


@dataclass
class Commit:
    plan: plans_text.Checklist
    is_green: bool | None = None  # None until it is checked


@dataclass
class InLine:
    unit: int
    onto: str
    commit: str | None = None
    claim: landing.Claim = field(default_factory=landing.Claim)


def result(is_green, output=""):
    return {"ok": {"state": "green" if is_green else "red", "tree": "t", "at": 0, "output": output, "passed": None}}


class AnyNight(RuleBasedStateMachine):
    @initialize(data=st.data(), size=st.integers(1, 6), jobs=st.integers(1, 4), keep_going=st.booleans())
    def begin(self, data, size, jobs, keep_going):
        self.draw, self.terms = data.draw, {"jobs": jobs, "keep_going": keep_going, "most_turns": TURNS}
        self.after = {n: data.draw(st.sets(st.integers(1, n - 1))) if n > 1 else set() for n in range(1, size + 1)}
        lines = [f"- [ ] U{n}" + "".join(f" (after: {m})" for m in after) + "\n" for n, after in self.after.items()]
        plan = plans_text.read("".join(lines), "PLAN.md")
        run = Run(id=1, project="p", name="night", place=Workplace(checkout="p"), gates=Gates(checks={"ok": "true"}))
        run = plans.begin(replace(run, restart=""), plan, "branch", "start", "main", "start")
        self.runs = {1: plans.was_tried(plans.at_tip(run, "start", plan, result(True)), [])}
        self.commits, self.tips = {"start": Commit(plan, True)}, ["start"]
        self.jobs, self.line, self.questions, self.all_checked = {}, [], {}, False

    @property
    def run(self):
        return self.runs[1]

    @property
    def plan(self):
        return self.commits[self.run.plan.tip].plan

    @property
    def open_units(self):
        return [run for run in self.runs.values() if run.unit and run.state in UNFINISHED]

    def apply(self, *parts):
        self.runs |= {key: run for (_, key), run in Change(*parts).records.items()}

    def state(self):
        return PlanState(
            self.run,
            self.plan,
            [UnitState(run, self.jobs.get(run.id), self.questions.get(run.id)) for run in self.open_units],
            [Candidate(each.unit, each.onto, each.commit) for each in self.line],
            all_checked=self.all_checked,
            **self.terms,
        )

    def take_a_step(self):
        """False if the table says to wait."""
        step = schedule.next_step(state := self.state())
        run = step.unit and step.unit.run
        match step.action:
            case "wait":
                assert self.jobs, "it waits, and nothing is at work"
                return False
            case "start" | "mend":
                assert not step.new or all(self.plan.units[n - 1].done for n in self.after[step.new.number])
                new = step.new and UnitWork(key=step.new.key, title=step.new.title, number=step.new.number)
                work = replace(new or UnitWork(key=units.AFTER_THE_LAST, title="Mend"), base=self.run.plan.tip)
                self.start_a_session(units.new(self.run, len(self.runs) + 1, work, 0))
            case "work":
                self.start_a_session(run)
            case "check":
                self.line.append(InLine(run.id, step.onto))
                self.jobs[run.id] = "check"
            case "check_again":
                place = [each.unit for each in self.line].index(run.id)
                self.jobs = {
                    key: job for key, job in self.jobs.items() if key not in [e.unit for e in self.line[place:]]
                }
                del self.line[place:]
            case "decide":
                self.decide(run, self.line.pop(0))
            case "park":
                self.park(run, step.why or Diagnosis(cause="code", rule=step.rule))
            case "unpark":
                self.apply(units.unpark(run))
            case "check_all":
                self.all_checked = True
            case "escalate":
                assert not self.jobs
                self.apply(schedule.stopped(self.run, step, state, step.why or Diagnosis(cause="code", rule="parked")))
            case "finish":
                assert all(unit.done for unit in self.plan.units) and not (self.open_units or self.run.unheard)
                self.apply(runs.finish(self.run, None))
            case other:
                raise AssertionError(f"nothing here calls for {other}")
        return True

    def start_a_session(self, run):
        assert run.unit.turns < TURNS and len(self.jobs) < self.terms["jobs"]
        run = units.based_on(units.at_stage(run, "working"), self.run.plan.tip, "PLAN.md", "")
        self.apply(replace(run, unheard={}, unit=replace(run.unit, turns=run.unit.turns + 1)))
        self.apply(undelivered.removed(self.run, [undelivered.MESSAGE]))
        self.jobs[run.id] = "work"

    def park(self, run, why):
        self.apply(units.park(self.run, run, why, self.questions.get(run.id), 0))

    def decide(self, run, first):
        assert first.onto == self.run.plan.tip
        decision = landing.decide(self.run.plan, run, first.claim)
        if decision.action == "land":
            landed = units.Landed(commit=first.commit, results=first.claim.results, flags=[])
            self.apply(units.land(self.run, run, landed, self.commits[first.commit].plan, []))
            self.tips.append(first.commit)
        elif decision.action == "send_back":
            self.apply(units.send_back(run, decision.rule, "why", [], decision.failure))
        else:
            self.park(run, Diagnosis(cause="code", rule=decision.rule))

    def end_a_job(self):
        key = self.draw(st.sampled_from(sorted(self.jobs)))
        if self.jobs[key] == "check":
            return self.go_on_checking(next(each for each in self.line if each.unit == key))
        run, outcome = self.runs[key], self.draw(st.sampled_from(SESSIONS))
        del self.jobs[key]
        if outcome == "claims":
            self.apply(units.claim(run))
        elif outcome == "asks":
            self.questions[key] = Question(id=key, project="p", category="money", question="Buy it?", runs=[key])
        elif outcome == "parks itself":
            self.apply(units.give_up(run, "Later", self.open_units))
        elif cause := {"stalls": "nothing_red", "crashes": "host_failed", "is logged out": "login_rejected"}.get(
            outcome
        ):
            self.apply(runs.escalate(run, Diagnosis(cause="platform", rule=cause)))

    def go_on_checking(self, candidate):
        """Its commit is made first, so that the next in line can be put on top while this one is checked."""
        claim, outcome = candidate.claim, self.draw(st.sampled_from(CLAIMS))
        if candidate.commit is None and outcome in ("green", "red"):
            candidate.commit = f"commit {len(self.commits)}"
            key = self.runs[candidate.unit].unit.key
            self.commits[candidate.commit] = Commit(plans_text.ticked(self.commits[candidate.onto].plan, key))
            return
        if candidate.commit is None:
            candidate.commit = candidate.onto
            claim.conflicts, claim.uncommitted = ["a"] * (outcome == "conflict"), ["b"] * (outcome == "uncommitted")
            claim.refusal = "No" if outcome == "hook" else None
        else:
            self.commits[candidate.commit].is_green = outcome == "green"
            claim.results = result(outcome == "green", outcome)
        del self.jobs[candidate.unit]

    @precondition(lambda self: self.run.state == "active")
    @rule()
    def time_passes(self):
        if not self.take_a_step():
            self.end_a_job()

    @precondition(lambda self: self.run.state == "active")
    @rule(steps=st.integers(2, 30))
    def much_time_passes(self, steps):
        for _ in range(steps):
            if self.run.state == "active":
                self.time_passes()

    @precondition(lambda self: self.questions)
    @rule()
    def a_person_answers(self):
        run = undelivered.added(self.runs[self.questions.pop(min(self.questions)).id], "H1")
        self.apply(runs.can_go_on(run, "answer", "answered", None) if run.escalation else run)

    @precondition(lambda self: self.run.state != "done")
    @rule()
    def a_person_writes(self):
        self.apply(undelivered.added(self.run, undelivered.MESSAGE), *map(units.plan_was_told, self.open_units))

    @rule()
    def the_runner_is_killed_or_started_again(self):
        self.jobs, self.line, self.all_checked = {}, [], False
        if self.run.state != "done":
            self.apply(*(units.runner_left(run, self.run, self.run.state == "active") for run in self.open_units))
            self.apply(runs.activate(self.run, "command"))

    @precondition(lambda self: self.run.state == "active")
    @rule()
    def left_alone_it_comes_to_rest(self):
        """Every loop uses up a unit's turns. Those start afresh only when a person speaks or another unit lands."""
        size = len(self.plan.units) + 1
        for _ in range(size * size * TURNS * (6 + 4 * size)):
            if self.run.state != "active":
                return
            self.time_passes()
        raise AssertionError("it goes round and round")

    @invariant()
    def ticks_equal_landed_units(self):
        landed = [run.unit.key for run in self.runs.values() if run.unit and run.unit.number and run.state == "done"]
        assert sorted(landed) == sorted(unit.key for unit in self.plan.units if unit.done)
        assert self.run.plan.ticked == len(landed)

    @invariant()
    def the_branch_moves_only_to_checked_commits(self):
        assert self.run.plan.tip == self.tips[-1] and all(self.commits[tip].is_green for tip in self.tips)

    @invariant()
    def a_unit_has_one_run_at_a_time(self):
        assert len({run.unit.key for run in self.open_units}) == len(self.open_units)


TestAnyNight = AnyNight.TestCase
TestAnyNight.settings = settings(
    max_examples=60, stateful_step_count=25, deadline=None, derandomize=True, database=None
)
