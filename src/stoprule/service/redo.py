"""A person reopens a unit, and may revert it. The commit is built in a scratch index, to leave their files alone."""

from __future__ import annotations

import os
import shlex
import tempfile

from stoprule.config import settings
from stoprule.core import budget, runs, units
from stoprule.core.plans import plan_of, with_edit
from stoprule.core.records import UNFINISHED, Author, Run
from stoprule.detect.redact import safe, safe_known
from stoprule.errors import Refusal
from stoprule.messages.run import next_command, resume_command
from stoprule.plan import Checklist, Unit, reopened
from stoprule.service import apply, plans
from stoprule.service.answers import require_a_person
from stoprule.store.db import Store
from stoprule.system import git, git_write, locks, paths, wake_up
from stoprule.text import amount, listed, short
from stoprule.worktrees import branches, copies


def root_of(run: Run) -> str:
    return run.place.checkout if git.exists(run.place.checkout) else run.project


def plan_now(run: Run) -> Checklist:
    """The plan, with the units that a person has reopened since a runner last looked."""
    root, plan = root_of(run), plan_of(run)
    return (
        plans.at(root, plan.edit, plan) if plan.edit and branches.contains(root, plan.edit, plan.tip) else plans.of(run)
    )


def unit_runs(store: Store, run: Run) -> list[Run]:
    """Redoing a unit of an ended run starts a new run, so the units that landed in earlier runs are included."""
    earlier = store.runs.before(run)
    kept = unit_runs(store, earlier) if earlier and earlier.plan and earlier.plan.edit else []
    return [each for each in kept if each.state == "done"] + store.runs.units(run)


def reopen(store: Store, run: Run, number: int | None, words: str, reverts: bool, by: Author) -> str:
    """Returns what to tell the person."""
    require_a_person(store, by)
    if not run.plan or not number:
        raise Refusal("Only a unit of a plan can be reopened; use `git revert`, or start a run with a new goal.")
    if (newest := store.runs.named(run.project, run.name)) and newest.id != run.id:
        raise Refusal(f"Run {run.name} has been started again since; reopen the unit from its latest review.")
    root, unit = root_of(run), plan_now(run).units[number - 1]
    with locks.Lock(paths.state("redo.lock")):  # each redo builds on the one before
        plan = plan_of(run := store.runs[run.id])
        if plan.edit and not branches.contains(root, plan.edit, plan.tip):
            raise Refusal(f"Run {run.name} has yet to take in your last change; try again when it has.")
        users, latest = branches.users_commit(root, plan.users_branch), plan.edit or plan.tip
        is_on_theirs = bool(users) and branches.contains(root, users, latest)
        commit = _commit(store, run, unit, users if is_on_theirs else latest, safe_known(words), reverts)
        if is_on_theirs and (why := branches.fast_forward(root, plan.users_branch, commit)):
            raise Refusal(f"Nothing was changed, because your branch cannot take the commit: {why}.")
        with store:
            run = with_edit(store.runs[run.id], commit)
            if not (is_on_theirs or run.runner):
                branches.point(root, f"refs/heads/{plan.branch}", commit)
            is_stopped = run.state == "escalated" and not budget.spent(store.budgets[run.family], store.now)
            apply(store, run, runs.can_go_on(run, "told", "a person has reopened a unit", None) if is_stopped else None)
            store.wake(wake_up.of_run(run.id))
    where = (plan.users_branch or "HEAD") if is_on_theirs else plan.branch
    done = f"Unit {number} is {'reverted and ' * reverts}open again, in commit {commit[:8]} for {where}."
    return f"{done} {_what_follows(store, store.runs[run.id])}"


def _what_follows(store: Store, run: Run) -> str:
    if run.runner and runs.takes_news(run):
        return "Its runner takes it from here."
    if run.state in UNFINISHED:
        return f"To go on, run `{next_command(run, store.budgets[run.family], store.now)}`."
    plan, config = plan_of(run), settings.load(folder := os.path.join(run.place.checkout, run.gates.folder))
    flags = ["--plan", os.path.relpath(os.path.join(run.place.checkout, plan.file), folder)]
    flags += ["--unit", "heading"] * (plan.unit_kind == "heading") + ["--tag", plan.tag or ""] * bool(plan.tag)
    # The new run would lack the checks and limits that the ended one was given on the command line.
    flags += [f"--check={safe(line)}" for name, line in run.gates.checks.items() if name not in config.checks]
    limits = store.budgets[run.family].limits.items()
    flags += [f"--max-{name}={amount(most)}" for name, most in limits if most != config.budget.get(name)]
    return f"To have it done, run `{resume_command(run, f' {shlex.join(flags)}')}` in {folder.rstrip('/')}."


def _commit(store: Store, run: Run, unit: Unit, onto: str, words: str, reverts: bool) -> str:
    root = root_of(run)
    plan = plans.at(root, onto, plan_of(run))
    tries = [each for each in unit_runs(store, run) if units.work_of(each).key == unit.key]
    if unit.key not in plan.by_key:
        raise Refusal(f"{plan.file} on your branch no longer has unit {unit.number}; add a new unit there.")
    if any(each.state in UNFINISHED for each in tries) or not (unit.done or reverts):
        raise Refusal(f"Unit {unit.number} is open already; to say more, run `stoprule run tell {run.name} TEXT`.")
    commits = _not_yet_reverted(root, tries, onto) if reverts else []
    if reverts and not commits:
        raise Refusal(f"Unit {unit.number} has no commit of this run to revert; `--redo` reopens it.")
    with tempfile.TemporaryDirectory() as folder:

        def run_git(*args: str, feed: str = "", ok: bool = False) -> git_write.Done:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            return git_write.run(root, "-c", "core.splitIndex=false", *args, feed=feed, env=env, ok=ok)

        run_git("read-tree", onto)
        plan_files = {plan.file, *(units.work_of(each).plan_file for each in tries)} - {""}
        not_the_plan = ["--", *(f":(exclude,literal){file}" for file in plan_files)]  # the plan's ticks would conflict
        for commit in commits:
            patch = run_git("diff-tree", "-p", "--binary", "--full-index", commit, f"{commit}^", *not_the_plan).output
            if patch and run_git("apply", "--cached", "--3way", "--whitespace=nowarn", feed=patch, ok=True).code:
                unmerged = {row.partition("\t")[2] for row in run_git("ls-files", "-uz").output.split("\0")[:-1]}
                both = {*copies.changed(root, f"{commit}^", commit)} & {*copies.changed(root, commit, onto)}
                raise Refusal(
                    f"Unit {unit.number} cannot be reverted, because later work also changed "
                    f"{listed(sorted(unmerged or both - plan_files))}; revert that first, or use `--redo`."
                )
        blob = run_git("hash-object", "-w", "--stdin", feed=reopened(plan, unit.key, words).text).output.strip()
        mode = run_git("--literal-pathspecs", "ls-tree", onto, "--", plan.file).output[:6]
        run_git("update-index", "--cacheinfo", mode, blob, plan.file)
        subject = f'{"Revert" if reverts else "Redo"} "{short(safe(unit.title), 100)}"'
        message = "\n\n".join(filter(None, [subject, words, "\n".join(f"This reverts commit {it}." for it in commits)]))
        tree = run_git("write-tree").output.strip()
        return run_git("commit-tree", *git_write.signing(root), "-p", onto, tree, feed=f"{message}\n").output.strip()


def _not_yet_reverted(root: str, tries: list[Run], onto: str) -> list[str]:
    """Newest first."""
    commits = [commit for each in reversed(tries) if (commit := units.work_of(each).commit)]
    since = git.output(root, "rev-list", "--format=%B", f"{commits[-1]}..{onto}") if commits else ""
    return [commit for commit in commits if f"This reverts commit {commit}" not in since]
