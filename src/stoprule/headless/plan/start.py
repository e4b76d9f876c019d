"""What a plan's runner does as it starts, and whenever it stops working."""

import contextlib
import functools
from collections.abc import Sequence

from stoprule.core import budget, plans, units
from stoprule.core.plans import plan_of
from stoprule.core.records import Author, Run
from stoprule.core.schedule import diagnosis_of
from stoprule.core.stop import Diagnosis
from stoprule.errors import Refusal
from stoprule.headless.plan.job import Job, Shared
from stoprule.headless.plan.parking import copy_work
from stoprule.headless.supervisor import Supervisor
from stoprule.headless.terms import Terms
from stoprule.messages import plan_runs as words
from stoprule.messages.plan_text import warnings
from stoprule.plan import Checklist
from stoprule.service import apply, parking
from stoprule.service import plans as plan_files
from stoprule.system import git, git_write
from stoprule.worktrees import branches, copies
from stoprule.worktrees.pool import Pool, is_linked


def settle(supervisor: Supervisor, terms: Terms, given: Checklist | None, before: Run | None) -> Shared:
    """`given` is the plan that a person has named, and `before` the last run of this name if that has ended."""
    store, root, settings, tell = supervisor.store, terms.checkout, terms.settings, supervisor.view.tell
    run = supervisor.run()
    if given and not (run.plan and run.plan.was_tried):
        run = _begin(supervisor, root, given, before)
    elif given:
        run = supervisor.change(lambda run: plans.read_as(run, given))
    plan = plan_files.at(root, plan_of(run := supervisor.change(plans.look_again)).tip, plan_of(run))
    _copy_from_the_checkout(supervisor, root)
    shared, left = store.budgets[run.family], sum(not unit.done for unit in plan.units)
    tell(words.branches(plan_of(run), settings.merge))
    unseen = [] if settings.in_place else git.uncommitted(root)
    too_many = words.too_many_units(left, budget.left(shared, "starts", store.now))
    for warning in [*words.unseen(unseen), *warnings(plan), *too_many, *parking.adopt(store, run, plan)]:
        tell(warning, warning=True)
    folder, seconds = run.gates.folder, run.gates.check_seconds
    pool = Pool(
        root, units.label_of(run), settings.setup, settings.services, folder, seconds, settings.in_place,
        lambda text: tell(text, warning=True), supervisor.reaper.watch,
    )  # fmt: skip
    dollars = settings.max_unit_dollars or (budget.for_a_unit(shared, left) if settings.keep_going else float("inf"))
    # the last runner may have been killed before it moved the branch
    (job := Job(supervisor, Shared(terms, pool, dollars))).move_branch()
    pool.recover([unit.place.checkout for unit in store.runs.units(run) if unit.place.checkout])
    return job.shared


def answer(supervisor: Supervisor, answers: Sequence[tuple[str, str]], by: Author) -> None:
    for name, text in answers:
        parking.answer(supervisor.store, supervisor.run(), name, text, by)


def has_its_worktree(run: Run, root: str) -> bool:
    """The user may have deleted the worktree, or have taken their checkout back by switching branch."""
    if run.place.checkout == root:
        return git.head(root).branch in ("HEAD", units.branch_of(run))
    return bool(run.place.checkout) and is_linked(run.place.checkout)


def wake(job: Job, left: list[str]) -> Diagnosis | None:
    """See what the user has done since the runner stopped. `left` are the files that were uncommitted then."""
    store, root = job.store, job.checkout
    for run in store.runs.open_units(parent := store.runs[job.supervisor.key]):
        if run.place.checkout and not has_its_worktree(run, root):
            job.forget_worktree(run)
    job.move_branch()
    is_free = job.settings.in_place and not any(run.place.checkout == root for run in store.runs.open_units(parent))
    if is_free and (files := [name for name in git.uncommitted(root) if name not in left]):
        return Diagnosis(cause="environment", rule="worktree_failed", reason=words.needs_a_clean_checkout(files))
    return None


def rest(job: Job) -> list[str]:
    """Copy what has not landed, give the checkout back, and update the user's branch. Returns what `wake` needs."""
    store = job.store
    store.roll_back()
    with job.supervisor.overseeing(to_the_end=True):
        for run in store.runs.open_units(store.runs[job.supervisor.key]):
            with contextlib.suppress(Refusal, OSError):  # the unit's worktree still has all its work
                _rest_unit(job, run)
        job.pool.close(has_ended=store.runs[job.supervisor.key].state in ("done", "cancelled"))
        job.shared.benches.clear()
        left = git.uncommitted(job.checkout) if job.settings.in_place else []
        reach_the_user(job)
    return left


def reach_the_user(job: Job) -> None:
    store, root = job.store, job.checkout
    plan = plan_of(run := store.runs[job.supervisor.key])
    if not git.exists(root):
        return
    if job.settings.in_place and not any(unit.place.checkout == root for unit in store.runs.open_units(run)):
        back = [plan.users_branch] if plan.users_branch else ["--detach", plan.merged]
        git_write.run(root, "checkout", "--quiet", "--no-overwrite-ignore", *back, "--", ok=True)
    job.move_branch()
    if plan.tip == plan.merged:
        return
    was_rewritten = job.was_rewritten(branches.users_commit(root, plan.users_branch))
    with store:
        apply(store, plans.merged_up_to(store.runs[run.id], plan.merged, was_rewritten))
    if job.settings.merge:
        try:
            why_not = words.REWRITTEN if was_rewritten else branches.fast_forward(root, plan.users_branch, plan.tip)
        except Refusal as error:
            why_not = str(error)
        with store:
            apply(store, plans.reached_the_user(store.runs[run.id], plan.tip, why_not))
        if not (why_not or job.settings.in_place) and (moved := branches.moved_submodules(root, plan.merged, plan.tip)):
            job.tell(words.update_submodules(moved), warning=True)


def _rest_unit(job: Job, run: Run) -> None:
    bench = job.open_bench(run)
    copy_work(job, bench, run := job.store.runs[run.id], diagnosis_of(run))
    if bench and bench.in_place and not bench.uncommitted():
        job.back_on_its_branch(bench, run)
        with job.store:
            apply(job.store, units.in_worktree(job.store.runs[run.id], ""))


def _begin(supervisor: Supervisor, root: str, plan: Checklist, before: Run | None) -> Run:
    """The run's branch starts where the user is, unless it has finished units that never reached them."""
    run, head = supervisor.run(), git.head(root)
    branch, commit = units.branch_of(run), head.commit
    if head.branch == branch:
        raise Refusal(
            f"The checkout is on {branch}, where the run's units land; switch to the branch that is to get them."
        )
    old = branches.commit_at(root, f"refs/heads/{branch}")
    if old and not (run.plan and run.plan.tip == old) and not branches.contains(root, commit, old):
        theirs = plan_files.at(root, old, plan_of(plans.begin(run, plan, "", "", "", "")))
        has_more = any(
            unit.done and unit.key in plan.by_key and not plan.by_key[unit.key].done for unit in theirs.units
        )
        was_given_up = before and (before.state == "cancelled" or (before.plan and before.plan.merged == old))
        is_reopened = before and before.plan and before.plan.edit == old  # by `review --redo`
        if is_reopened or (has_more and not was_given_up):
            commit, plan = old, theirs
        else:
            aside = branches.set_aside(root, branch)
            supervisor.view.tell(f"What an earlier run left on {branch} is now on {aside}.", warning=True)
    users_branch = head.branch if head.branch != "HEAD" else run.plan.users_branch if run.plan else ""
    run = supervisor.change(lambda run: plans.begin(run, plan, branch, commit, users_branch, head.commit))
    if commit != head.commit and before and (was := before.plan) and was.users_branch == users_branch:
        run = supervisor.change(lambda run: plans.merged_up_to(run, was.merged))
    branches.point(root, f"refs/heads/{branch}", commit)
    return run


def _copy_from_the_checkout(supervisor: Supervisor, root: str) -> None:
    """0.2.0 ran units in the checkout. Their files are copied and not removed, as the user may have edited them."""
    store = supervisor.store
    for run in store.runs.open_units(supervisor.run()):
        if (users := units.work_of(run).users_files) is not None:
            copy = copies.make(root, parking.message(store, run, None), functools.partial(_is_among, users))
            branches.point(root, units.work_of(run).ref, copy)
            with store:
                apply(store, units.with_copy(store.runs[run.id], copy))
            if files := copies.changed(root, f"{copy}^", copy):
                supervisor.view.tell(words.copied_from_the_checkout(run, files), warning=True)


def _is_among(names: list[str], name: str) -> bool:
    return any(name == each or (each.endswith("/") and name.startswith(each)) for each in names)
