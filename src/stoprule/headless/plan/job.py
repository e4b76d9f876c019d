"""A step that takes time, in a thread of its own, and what all such jobs share."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from stoprule.core import events, gates, units
from stoprule.core.change import Change
from stoprule.core.plans import flagged, plan_of, with_edit
from stoprule.core.records import Flag, Run
from stoprule.headless.supervisor import Supervisor
from stoprule.headless.terms import Terms
from stoprule.messages import units as words
from stoprule.messages.headless import safe_line
from stoprule.plan import Checklist
from stoprule.service import apply, plans
from stoprule.service.as_they_were import Checker, Results
from stoprule.system import git
from stoprule.worktrees import branches, copies
from stoprule.worktrees.landing import Workbench
from stoprule.worktrees.pool import Pool

_LOG_NAMES: dict[str, events.StepName] = {
    "land": "landed",
    "send_back": "sent_back",
    "fix": "sent_back",
    "park": "parked",
    "unpark": "unparked",
}


@dataclass
class Shared:
    terms: Terms
    pool: Pool
    unit_dollars: float
    green: Results = field(default_factory=dict)
    benches: dict[int, Workbench] = field(default_factory=dict)  # the open worktrees of units, by run id


@dataclass
class Job:
    """`supervisor` is that of the plan's run, whichever unit the job is about."""

    supervisor: Supervisor
    shared: Shared

    def __post_init__(self) -> None:
        self.store, self.tell, self.pool = self.supervisor.store, self.supervisor.view.tell, self.shared.pool
        self.settings, self.checkout = self.shared.terms.settings, self.shared.terms.checkout

    def plan_at(self, commit: str, file: str | None = None) -> Checklist:
        return plans.at(self.checkout, commit, plan_of(self.store.runs[self.supervisor.key]), file)

    def change(self, key: int, change: Callable[[Run], Run | Change | None]) -> Run:
        """Change a unit, provided that its plan is still under way."""
        with self.supervisor.changing():
            apply(self.store, change(self.store.runs[key]))
            return self.store.runs[key]

    def landing_checks(self, run: Run) -> list[str]:
        chosen = [] if run.unit and units.is_mending(run) else self.settings.landing_checks
        return [name for name in gates.local(run.gates) if name in chosen or not chosen]

    def checker(self, bench: Workbench, run: Run) -> Checker:
        """A checker for the worktree's commit. The services restart, or they would serve older code."""
        self.pool.rest(bench.worktree)
        self.pool.ready(bench.worktree, variables(run))
        its_gates = self.store.runs[self.supervisor.key].gates
        return Checker(bench, its_gates, self.shared.green, variables(run), git.head(bench.root).tree)

    @contextlib.contextmanager
    def spare_bench(self, commit: str) -> Iterator[Workbench]:
        worktree = self.pool.take(commit, None)
        try:
            yield Workbench(worktree, self.settings.in_place)
        finally:
            with self.supervisor.overseeing(to_the_end=True):
                self.pool.give_back(worktree)

    def open_bench(self, run: Run) -> Workbench | None:
        """The unit's worktree with its own work in it, if it has one."""
        bench, root = self.shared.benches.get(run.id), run.place.checkout
        if not (bench and git.exists(root)):
            if not (worktree := self.pool.adopt(root) if root else None):
                if root:
                    self.forget_worktree(run)
                return None
            bench = self.shared.benches[run.id] = Workbench(worktree, worktree.root == self.checkout)
        if claimed := units.work_of(run).claimed:
            bench.switch(claimed, units.branch_of(run))
            with self.store:
                apply(self.store, units.being_landed(self.store.runs[run.id], ""))
        return bench

    def forget_worktree(self, run: Run) -> None:
        """The folder may go to another unit. This unit resumes from its copy, unless its branch has moved since."""
        own = branches.commit_at(self.checkout, f"refs/heads/{units.branch_of(run)}")
        copy = branches.commit_at(self.checkout, units.work_of(run).ref)
        copy = copy if own in ("", branches.commit_at(self.checkout, f"{copy}^")) else ""
        self.shared.benches.pop(run.id, None)
        self.pool.forget(run.place.checkout)
        with self.store:
            apply(self.store, units.with_copy(units.in_worktree(self.store.runs[run.id], ""), copy))

    def bench(self, run: Run) -> Workbench:
        """A unit with no worktree gets one: with the copy of its work, or its branch, or else at the tip."""
        if bench := self.open_bench(run):
            return bench
        work, branch = units.work_of(run), units.branch_of(run)
        own = branches.commit_at(self.checkout, f"refs/heads/{branch}") if work.base else ""
        copy = units.work_of(self.store.runs[run.id]).copy
        worktree = self.pool.take(f"{copy}^" if copy else own or plan_of(self.supervisor.run()).tip, branch)
        bench = self.shared.benches[run.id] = Workbench(worktree, self.settings.in_place)
        if copy:
            copies.put_back(bench.root, copy)
        with self.store:
            apply(self.store, units.being_landed(units.in_worktree(self.store.runs[run.id], bench.root), ""))
        return bench

    def back_on_its_branch(self, bench: Workbench, run: Run) -> None:
        """An agent may have switched branch, even to the run's, or detached HEAD."""
        unit, was_on = units.work_of(run), git.head(bench.root).branch
        if was_on == units.branch_of(run) or not git.exists(bench.root):
            return
        if dropped := bench.return_to_branch(units.branch_of(run), unit.base):
            branches.point(bench.root, ref := units.kept_ref(unit.ref, dropped), dropped)
            with self.store:
                flag = Flag(kind="left_files", text=words.commits_kept(ref))
                apply(self.store, flagged(self.store.runs[run.id], [flag]))
        if was_on == (plan := plan_of(self.store.runs[self.supervisor.key])).branch:
            branches.point(self.checkout, f"refs/heads/{plan.branch}", plan.tip)

    def move_branch(self, left_out: str = "") -> None:
        """Move the run's branch to its stored tip. A person's commits on it are checked first, and never lost."""
        root, plan = self.checkout, plan_of(run := self.store.runs[self.supervisor.key])
        if (now := branches.commit_at(root, ref := f"refs/heads/{plan.branch}")) == plan.tip:
            return
        holder = branches.checkout_of(root, plan.branch)
        if holder and holder in [unit.place.checkout for unit in self.store.runs.open_units(run)]:
            return  # an agent has the branch checked out; wait until its session is over
        is_behind = not now or branches.contains(root, plan.tip, now)
        if not is_behind and now != left_out:
            with self.store:
                run = self.store.runs[run.id]
                return apply(self.store, with_edit(run, plan_of(run).edit or now))
        if not is_behind or (holder and branches.fast_forward(root, plan.branch, plan.tip)):
            self.tell(f"What was on {plan.branch} is now on {branches.set_aside(root, plan.branch)}.", warning=True)
        branches.point(root, ref, plan.tip)

    def was_rewritten(self, users_commit: str) -> bool:
        """Whether the user has dropped commits that the run's branch has."""
        plan = plan_of(self.store.runs[self.supervisor.key])
        had = git.optional(self.checkout, "merge-base", plan.merged, plan.tip).strip()
        return bool(had and users_commit) and branches.lacks(self.checkout, users_commit, had)

    def give_back(self, run: Run) -> None:
        """Call once the store says that the unit has no worktree."""
        if bench := self.shared.benches.pop(run.id, None):
            with self.supervisor.overseeing(to_the_end=True):
                self.pool.give_back(bench.worktree)


def variables(run: Run) -> dict[str, str]:
    return {"STOPRULE_UNIT": run.unit.title.replace("\0", "")[:1000]} if run.unit else {}


def taken(run: Run, action: str, rule: str, text: str | None = None) -> events.StepTaken:
    title = safe_line(run.unit.title) if run.unit else None
    said = ": ".join(filter(None, [title, text and safe_line(text)])) or None
    return events.StepTaken(kind=_LOG_NAMES.get(action, "step"), run=run, action=action, rule=rule, text=said)
