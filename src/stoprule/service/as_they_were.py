"""Runs checks on other trees in a worktree of ours, and acts if only changed tests or recipes make them pass."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field

from stoprule.core import gates, passing_tests, questions, units
from stoprule.core.changed_checks import ChangedCheck
from stoprule.core.records import CheckResult, Gates, Question, Run
from stoprule.errors import Refusal
from stoprule.messages import changed_checks as words
from stoprule.service import apply, checks
from stoprule.service.blockers import backlog
from stoprule.service.changed_checks import compare
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import digest
from stoprule.worktrees import branches, copies
from stoprule.worktrees.landing import Workbench, forget_old_bytecode
from stoprule.worktrees.pool import Pool

Results = dict[tuple[str, str], CheckResult]  # by tree and check


@dataclass
class Checker:
    """Caches results by tree. Only green ones are shared, since a failure's cause may be mended outside the tree."""

    bench: Workbench
    gates: Gates
    green: Results = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    tree: str = ""  # the tree that the worktree is at
    own: Results = field(default_factory=dict)
    tried_twice: set[tuple[str, str]] = field(default_factory=set)

    def on(self, tree: str, name: str) -> CheckResult:
        return self.green.get((tree, name)) or self.own.get((tree, name)) or self._run(tree, name)

    def insist(self, tree: str, name: str) -> CheckResult:
        """A red check is run once more, since a test may be flaky."""
        if (found := self.on(tree, name))["state"] != "red" or (tree, name) in self.tried_twice:
            return found
        self.tried_twice.add((tree, name))
        return self._run(tree, name)

    def _run(self, tree: str, name: str) -> CheckResult:
        if tree != self.tree:
            self.bench.switch_to_tree(tree)
            self.tree = tree
        forget_old_bytecode(self.bench.root)
        environment = self.bench.worktree.environment | self.environment
        found = checks.run_in(self.bench.root, self.gates, name, self.gates.check_seconds, environment)
        if git.uncommitted(self.bench.root, "no"):  # the check has changed what it was checking
            self.tree = ""
        found["tree"] = self.tree or None
        (self.green if found["state"] == "green" else self.own)[tree, name] = found
        return found


def snapshot(root: str) -> str:
    """A commit of the files as they are, or HEAD if a sandboxed agent cannot write one."""
    with contextlib.suppress(Refusal):
        if git.uncommitted(root):
            return copies.make(root, "The files at one moment")
    return git.head(root).commit


def compare_with_start(run: Run, results: dict[str, CheckResult]) -> tuple[ChangedCheck | None, str]:
    """Compare a run in the user's checkout with its start, leaving the checkout alone. Also returns the commit."""
    its_gates, root = run.gates, run.place.checkout
    names = {name: its_gates.checks[name] for name in results if not gates.asks_github(its_gates.checks[name])}
    if not (its_gates.start and names and (now := snapshot(root))):
        return None, ""
    with contextlib.ExitStack() as stack:
        made: list[Checker] = []

        def run_on(tree: str, name: str) -> CheckResult:
            try:
                made[:] = made or [_elsewhere(stack, run, now)]
                found = made[0].insist(tree, name)
                if found["state"] == "red" and made[0].on(branches.tree_of(root, now), name)["state"] != "green":
                    return checks.result("not_measured", "it passes only in the checkout; `setup` may mend that")
                return found
            except (Refusal, OSError) as error:
                return checks.result("not_measured", str(error))

        passed = {name: passing_tests.passed_in(found) for name, found in results.items()}
        before = its_gates.passed_at_start
        return compare(
            root, its_gates.start, now, names, its_gates.folder, its_gates.tests, before, passed, run_on
        ), now


def recipe_name(root: str, commit: str, changed: ChangedCheck) -> str:
    """A digest of the changed files, so that a person's acceptance covers no later change to them."""
    listing = git.output(root, "--literal-pathspecs", "ls-tree", commit, "--", *changed.files)
    return digest(f"{changed.files} {listing}".encode(errors="replace"))


def is_accepted(store: Store, run: Run, recipe: str) -> bool:
    question = store.questions.get(run.gates.recipe_question)
    return bool(question and run.gates.recipe == recipe and gates.accepts(question))


def ask(store: Store, run: Run, changed: ChangedCheck, recipe: str) -> Question:
    """What "done" means is a person's decision. Call inside a transaction."""
    question = (f"Unit {run.unit.number}: " if run.unit and run.unit.number else "") + words.question(changed)
    now = backlog(store, run.project, run.owner)
    now, asked = questions.raise_question(
        now, run.project, run.owner, "product_decision", question, [], run, options=words.OPTIONS
    )
    apply(store, now.change, gates.asked_about_recipe(run, asked, recipe))
    return asked


def _elsewhere(stack: contextlib.ExitStack, run: Run, commit: str) -> Checker:
    its_gates = run.gates
    pool = Pool(
        run.place.checkout,
        units.label_of(run),
        its_gates.setup,
        {},
        its_gates.folder,
        its_gates.check_seconds,
        False,
        lambda _: None,
        lambda *_: None,
    )
    stack.callback(pool.close, has_ended=True)
    stack.callback(pool.give_back, worktree := pool.take(commit, None))
    pool.ready(worktree, {})
    return Checker(Workbench(worktree, in_place=False), its_gates, tree=git.head(worktree.root).tree)
