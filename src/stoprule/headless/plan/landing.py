"""The jobs that land a unit: one makes its commit and checks it, and the other acts on what core/landing.py decides."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field

from stoprule import plan as plan_text
from stoprule.core import check_files, fix_owners, landing, passing_tests, units
from stoprule.core.changed_checks import ChangedCheck
from stoprule.core.landing import Claim
from stoprule.core.plans import plan_of
from stoprule.core.records import Flag, Plan, Run
from stoprule.headless.plan import parking
from stoprule.headless.plan.job import Job, taken
from stoprule.messages import landing as words
from stoprule.plan import Checklist, Unit
from stoprule.service import apply, as_they_were, changed_checks, plans
from stoprule.service.as_they_were import Checker
from stoprule.service.blockers import backlog
from stoprule.system import git
from stoprule.worktrees import SetupFailed, branches, copies, make_folder
from stoprule.worktrees.landing import PlanFile, Workbench, messages


@dataclass
class Landing:
    """One try at landing a unit on one commit."""

    key: int
    onto: str
    commit: str | None = None  # None until it is made. It is `onto` if none can be made
    claim: Claim = field(default_factory=Claim)
    plan: Checklist | None = None
    added: list[Unit] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # the user's ignored files that the unit has committed
    checker: Checker | None = None
    measured_at: str = ""  # the plan's tip when the checks ran

    def check(self, job: Job, when_made: Callable[[], None]) -> None:
        bench = job.bench(job.store.runs[self.key])
        if not units.work_of(run := job.store.runs[self.key]).was_asked_to_commit:
            self.claim.ignored_sources = bench.ignored_sources(since=run.started)
        if not self.claim.ignored_sources:
            job.pool.offer(bench.worktree)
        self.commit = self._make(job, bench, job.store.runs[self.key]) or self.onto
        when_made()
        if not self.plan:
            return
        try:
            self.checker = job.checker(bench, job.store.runs[self.key])
        except SetupFailed as failure:
            self.claim.refusal = str(failure)
        self._measure(job)

    def decide(self, job: Job) -> None:
        store, plan = job.store, plan_of(job.supervisor.run())
        if self.measured_at != plan.tip:  # later landings change which checks count; their results are cached
            self._measure(job)
        decision = landing.decide(plan, run := store.runs[self.key], self.claim)
        if decision.action == "land":
            left = [Flag(kind="left_files", text=words.ignored_files(self.ignored))] if self.ignored else []
            return self._land(job, words.flags(plan, run, decision.flags, self.claim) + left)
        if decision.action == "park":
            return parking.park(job, self.key, decision.rule, words.why_parked(plan, run, decision.rule, self.claim))
        job.open_bench(run)
        with job.supervisor.changing():
            run = store.runs[self.key]
            if decision.action == "ask":
                assert self.claim.changed and self.commit
                recipe = as_they_were.recipe_name(job.checkout, self.commit, self.claim.changed)
                as_they_were.ask(store, run, self.claim.changed, recipe)
                return apply(store, taken(run, "ask", decision.rule))
            why = words.why_sent_back(plan, run, decision.rule, self.claim)
            apply(store, units.send_back(run, decision.rule, why, self.claim.conflicts, decision.failure))
            apply(store, taken(run, "send_back", decision.rule, why.splitlines()[0]))
        job.tell(words.sent_back(run, why), warning=True)

    def _make(self, job: Job, bench: Workbench, run: Run) -> str | None:
        """The unit's work as one commit on `onto`, with its tick. The worktree is left at that commit."""
        claim, unit, root = self.claim, units.work_of(run), bench.root
        if (head := git.head(root)).branch != units.branch_of(run):
            job.back_on_its_branch(bench, run)
            head = git.head(root)
        base = git.output(root, "merge-base", head.commit, self.onto).strip()
        before, onto = job.plan_at(base, unit.plan_file or None), job.plan_at(self.onto)
        path, text = plans.edited(root, before, base, head.commit)
        changes = set(copies.changed(root, base, head.commit)) - {before.file, path}
        claim.has_changes = any(not bench.worktree.came_ignored(name) for name in changes)
        if not self._set_files_aside(job, bench, run, head.commit):
            return None
        merged = plan_text.merged(before, text, onto, [unit.key])
        if plans.is_too_large(onto.file, merged.plan.text):
            merged = plan_text.merged(before, before.text, onto, [unit.key])
        plan, self.added, claim.added = plans.remember(merged.plan), merged.added, [each.title for each in merged.added]
        is_archived = path != before.file and all(each.done for each in plan.units)
        file = PlanFile(path, plan.text, onto.file) if is_archived else PlanFile(onto.file, plan.text, path)
        bench.worktree.save_submodule_commits()
        bench.detach(head.commit)
        if base == self.onto:
            bench.write_plan(file)
        elif (conflicts := bench.merge(self.onto, file)) != []:
            claim.conflicts = conflicts or ["(files that are in the way of the merge)"]
            return None
        staged, self.ignored = bench.stage_on(self.onto)
        marks = bench.conflict_marks(self.onto)
        claim.marks = [
            name for name in marks if name in unit.conflicts or not check_files.is_test(name, run.gates.tests)
        ]
        if claim.marks:
            return None
        if staged or not units.is_mending(run):
            message = words.commit_message(run, messages(root, head.commit, self.onto))
            if (refusal := bench.commit(message, run.gates.check_seconds)) is not None:
                claim.refusal = refusal
                return None
        commit = git.head(root).commit
        if git.uncommitted(root, "no"):  # a hook has changed files and not staged them
            bench.switch(commit)
        self.plan = job.plan_at(commit, file.path)
        claim.is_step = bool((planned := onto.by_key.get(unit.key)) and planned.is_step)
        return commit

    def _set_files_aside(self, job: Job, bench: Workbench, run: Run, head: str) -> bool:
        """Whether the unit's worktree is clean, or has been made so. Landing may then move it to other commits."""
        left, flags = bench.uncommitted() or [*filter(None, [git.under_way(bench.root)])], []
        may_go_on = landing.keeps_files_elsewhere(run, self.claim.has_changes, bench.in_place)
        if (left or self.claim.ignored_sources) and not may_go_on:
            self.claim.uncommitted = left
            return False
        if left:
            os.makedirs(kept := os.path.join(make_folder(run.project, units.label_of(run)), "left"), exist_ok=True)
            bench.keep_uncommitted(kept := tempfile.mkdtemp(prefix=f"{units.work_of(run).number}-", dir=kept))
            flags.append(Flag(kind="left_files", text=words.files_kept(left, kept)))
        job.change(run.id, lambda run: units.being_landed(run, head, flags))
        if left:
            bench.switch(head, units.branch_of(run))
        return True

    def _measure(self, job: Job) -> None:
        claim, checker, run, plan = self.claim, self.checker, job.store.runs[self.key], plan_of(job.supervisor.run())
        self.measured_at = plan.tip
        if not (checker and self.commit and self.plan):
            return
        root, tree, globs = checker.bench.root, branches.tree_of(job.checkout, self.commit), run.gates.tests
        claim.results = {name: checker.on(tree, name) for name in job.landing_checks(run)}
        if red := landing.must_be_green(plan, run, claim.results):
            claim.only_tests = changed_checks.only_tests_changed(root, self.onto, self.commit, globs, [self.plan.file])
        for name in red:
            if checker.insist(tree, name)["state"] == "green":
                claim.results[name], claim.flaky = checker.on(tree, name), [*claim.flaky, name]
            elif landing.may_pass_old_tests(plan, run, claim, name):
                old_tests = changed_checks.with_old_tests(root, plan.green[name], self.commit, globs)
                claim.pass_old_tests += [name] * (checker.insist(old_tests, name)["state"] == "green")
        if not landing.in_the_way(plan, run, claim):
            claim.changed = self._as_they_were(checker, run, plan)
            claim.may_change_recipe = self._may_change_recipe(job, run, plan)

    def _as_they_were(self, checker: Checker, run: Run, plan: Plan) -> ChangedCheck | None:
        """A check that was red before this unit is also compared with the last time that it was green, or the start."""
        assert self.commit
        green = [name for name, found in self.claim.results.items() if found["state"] == "green"]
        passed = {name: passing_tests.passed_in(self.claim.results[name]) for name in green}
        earlier = {name: plan.green.get(name, plan.start) for name in green}
        rounds = [(self.onto, green, plan.passed)]
        rounds += [(commit, [name], {}) for name, commit in earlier.items() if commit != plan.tip]
        for before, names, passed_before in rounds if green else []:
            checks, its = {name: run.gates.checks[name] for name in names}, run.gates
            if found := changed_checks.compare(
                checker.bench.root,
                before,
                self.commit,
                checks,
                its.folder,
                its.tests,
                passed_before,
                passed,
                checker.insist,
            ):
                return found
        return None

    def _may_change_recipe(self, job: Job, run: Run, plan: Plan) -> bool:
        changed, key = self.claim.changed, units.work_of(run).key
        if not (changed and changed.kind == "changed_recipe" and self.commit):
            return False
        unit = job.plan_at(self.onto).by_key.get(key)
        text = "\n".join([unit.title, *unit.details]) if unit and key not in plan.added else ""
        is_named = all(landing.names(text, file) for file in changed.files)
        return is_named or as_they_were.is_accepted(
            job.store, run, as_they_were.recipe_name(job.checkout, self.commit, changed)
        )

    def _land(self, job: Job, flags: list[Flag]) -> None:
        assert self.commit and self.plan
        store, landed = job.store, units.Landed(commit=self.commit, results=self.claim.results, flags=flags)
        with job.supervisor.changing() as parent:
            if units.undelivered_answers(run := store.runs[self.key]):
                return  # a session has to act on the answer first
            apply(store, fix_owners.owner_left(backlog(store, run.project, None), run, has_landed=True))
            apply(store, units.land(parent, store.runs[self.key], landed, self.plan, self.added))
            apply(store, taken(run := store.runs[self.key], "land", "green"))
        with job.supervisor.overseeing(to_the_end=True):
            job.move_branch()
            job.give_back(run)
            branches.delete(job.checkout, [f"refs/heads/{units.branch_of(run)}", units.work_of(run).ref])
        job.tell(words.landed(run), warning=bool(run.flags))
