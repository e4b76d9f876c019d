"""The jobs that concern the whole plan: the first and last checks, and taking in the user's commits."""

from stoprule import plan as plan_text
from stoprule.core import gates, passing_tests, plans, units
from stoprule.core.plans import plan_of
from stoprule.core.records import CheckResult, Flag, Run
from stoprule.headless.plan.job import Job, taken
from stoprule.messages import changed_checks as changed_words
from stoprule.messages import headless as said
from stoprule.messages import plan_runs as words
from stoprule.messages.plan_text import unclear
from stoprule.plan import Checklist
from stoprule.record import replace
from stoprule.service import apply, changed_checks, checks
from stoprule.service import plans as plan_files
from stoprule.service.as_they_were import Checker
from stoprule.system import git, git_write
from stoprule.text import listed
from stoprule.worktrees import SetupFailed, branches
from stoprule.worktrees.landing import PlanFile, Workbench


class LeftOut(Exception):
    """Why the user's commits are not taken in."""


def prepare(job: Job) -> None:
    """Before anything is spent, see that git can commit, and that the checks work in a worktree and test its code."""
    plan = plan_of(run := job.supervisor.run())
    git_write.require_commits(job.checkout)
    with job.spare_bench(plan.tip) as bench:
        checker = job.checker(bench, run)
        results = _check(job, checker, gates.local(run.gates))
        if slow := gates.out_of_time(results):
            job.supervisor.escalate(said.check_timed_out(run, slow))
        for name, found in results.items() if not bench.in_place else []:
            if found["state"] != "green" and _is_green_in_the_checkout(job, run, name):
                job.supervisor.escalate(words.red_in_a_worktree(name, found, git.uncommitted(job.checkout)))
        for name in gates.red_output(results):
            job.tell(words.red_already(name, results[name]), warning=True)
        cannot_fail = not bench.in_place and _cannot_fail(job, bench, run, results)
    if cannot_fail:
        job.tell(words.CANNOT_FAIL, warning=True)
    flags = [Flag(kind="check_cannot_fail", text=words.CANNOT_FAIL)] * cannot_fail
    read = job.plan_at(plan.tip)
    job.supervisor.change(lambda run: plans.was_tried(plans.at_tip(run, plan.tip, read, results), flags))


def check_all(job: Job) -> None:
    """Checks are also compared with the start: one unit may weaken a check that still passes, and the next use that."""
    plan, its = plan_of(run := job.supervisor.run()), run.gates
    tree, changed = branches.tree_of(job.checkout, plan.tip), None
    results = {name: job.shared.green[tree, name] for name in gates.local(its) if (tree, name) in job.shared.green}
    later = [name for name in gates.local(its) if plan.green.get(name) != plan.tip]
    # for the other checks, the stored count is from a later commit
    at_start = {name: plan.passed.get(name) for name in later}
    landed = [unit for unit in job.store.runs.units(run) if unit.state == "done"]
    is_flagged = any(flag.kind == "changed_tests" for unit in landed for flag in unit.flags)
    if landed[1:] and not is_flagged:
        later += changed_checks.with_changed_recipe(job.checkout, plan.start, plan.tip, its)
    if later or len(results) < len(gates.local(its)):
        with job.spare_bench(plan.tip) as bench:
            results = _check(job, checker := job.checker(bench, run), gates.local(its))
            green = {name: its.checks[name] for name in later if results[name]["state"] == "green"}
            passed = {name: passing_tests.passed_in(results[name]) for name in green}
            compared = (plan.start, plan.tip, green, its.folder, its.tests, at_start, passed)
            changed = changed_checks.compare(bench.root, *compared, checker.insist)
    flags, read = (
        [Flag(kind="changed_tests", text=changed_words.flag(changed))] if changed else [],
        job.plan_at(plan.tip),
    )
    job.supervisor.change(lambda run: plans.flagged(plans.at_tip(run, plan.tip, read, results), flags))


def take_in(job: Job, commit: str) -> None:
    """The user's edits to the plan win, and the ticks that their branch never had are applied again."""
    plan, store = plan_of(run := job.supervisor.run()), job.store
    is_users = branches.contains(job.checkout, branches.users_commit(job.checkout, plan.users_branch), commit)
    try:
        if commit != plan.edit and job.was_rewritten(commit):
            raise LeftOut(words.REWRITTEN)
        if branches.contains(job.checkout, plan.tip, commit):
            job.supervisor.change(lambda run: plans.looked_at(run, commit, None, is_users))
            return
        with job.spare_bench(plan.tip) as bench:
            ours, read, tip = job.plan_at(plan.tip), _merge(job, bench, run, commit), git.head(bench.root).commit
            tree = (checker := job.checker(bench, run)).tree
            results = {name: checker.on(tree, name) for name in job.landing_checks(run)}
            for name in results:
                if plan.green.get(name) == plan.tip and results[name]["state"] != "green":
                    results[name] = checker.insist(tree, name)
                    if results[name]["state"] != "green":
                        raise LeftOut(f"they turn the check {name} red")
            with job.supervisor.changing() as run:
                apply(store, plans.looked_at(plans.at_tip(run, tip, read, results), commit, None, is_users))
                keys = plans.new_keys(ours, read)
                apply(store, *(units.rekeyed(unit, keys) for unit in store.runs.open_units(run)))
        job.move_branch()
        job.tell(f"Took in your commits up to {commit[:7]}.")
    except (LeftOut, SetupFailed) as error:
        why = words.left_out(commit, said.safe_line(str(error)))
        with job.supervisor.changing() as run:
            apply(
                store, plans.looked_at(run, commit, why), replace(taken(run, "take_in", "left_out", why), is_news=True)
            )
        job.tell(why, warning=True)
        job.move_branch(left_out=commit)


def _merge(job: Job, bench: Workbench, run: Run, commit: str) -> Checklist:
    plan = plan_of(run)
    if not (base := git.optional(bench.root, "merge-base", plan.tip, commit).strip()):
        raise LeftOut("they share no history with the run's branch")
    before, ours = job.plan_at(base), job.plan_at(plan.tip)
    path, text = plan_files.edited(bench.root, before if before.units else ours, base, commit)
    if plan_files.is_too_large(path, text):
        raise LeftOut(f"{path} has grown past the limit of {plan_files.most_bytes(path) // 1024} KB")
    if (theirs := job.plan_at(commit, path)).unclear:
        raise LeftOut(unclear(theirs).removesuffix("."))
    if base == plan.tip:
        bench.switch(commit)
        return theirs
    ticks = [unit.key for unit in ours.units if unit.done and not ((old := before.by_key.get(unit.key)) and old.done)]
    keys = plans.new_keys(before, theirs)
    ticks = [keys.get(key, key) for key in ticks]
    merged = plan_files.remember(plan_text.merged(before, ours.text, theirs, ticks).plan)
    if (conflicts := bench.merge(commit, PlanFile(path, merged.text, ours.file))) != []:
        bench.switch(plan.tip)
        raise LeftOut(f"they conflict with what has landed, in {listed(conflicts or ['its files'])}")
    if refusal := bench.commit(f"Merge {plan.users_branch or commit[:7]} into {plan.branch}", run.gates.check_seconds):
        bench.switch(plan.tip)
        raise LeftOut(f"a commit hook refused the merge: {refusal}")
    return job.plan_at(git.head(bench.root).commit, path)


def _check(job: Job, checker: Checker, names: list[str]) -> dict[str, CheckResult]:
    tree = checker.tree
    if results := {name: checker.on(tree, name) for name in names}:
        job.supervisor.change(lambda run: gates.record_results(run, results))
        job.tell(said.results(results))
    return results


def _is_green_in_the_checkout(job: Job, run: Run, name: str) -> bool:
    """Always False if the checkout is at another commit, where a green check would prove nothing."""
    is_same = git.head(job.checkout).commit == plan_of(run).tip
    return is_same and checks.run_in(job.checkout, run.gates, name, run.gates.check_seconds, None)["state"] == "green"


def _cannot_fail(job: Job, bench: Workbench, run: Run, results: dict[str, CheckResult]) -> bool:
    """Whether all green checks stay so with the source files emptied."""
    green, its = {name: run.gates.checks[name] for name in results if results[name]["state"] == "green"}, run.gates
    if not (green and (tree := changed_checks.emptied(bench.root, plan_of(run).tip, green, its.folder, its.tests))):
        return False
    bench.switch_to_tree(tree)
    tell, job.pool.tell = job.pool.tell, lambda _: None  # a service with emptied sources is expected to fail
    try:
        checker = job.checker(bench, run)
    except SetupFailed:
        return False
    finally:
        job.pool.tell = tell
    return all(
        (found := checker.on(tree, name))["state"] == "green" and found["passed"] == results[name]["passed"]
        for name in green
    )
