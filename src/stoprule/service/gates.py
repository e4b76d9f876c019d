"""Going through a gate: finishing a run, leaving a phase, and asking CI to try again."""

from __future__ import annotations

from stoprule.core import budget, flags, gates, plans, runs, units
from stoprule.core.records import CheckResult, Flag, Run
from stoprule.core.stop import Diagnosis
from stoprule.errors import Refusal
from stoprule.messages import changed_checks as changed_words
from stoprule.messages import commands as words
from stoprule.service import apply, checks, escalate, github
from stoprule.service.flags import of as flags_of
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import listed


def done(store: Store, run: Run, by_a_person: bool = False, changed_tests: str = "") -> Run:
    """For a unit this is only a claim, and its runner decides."""
    if run.state == "done":
        return run
    _require_finished_children(store, runs.unfinished(run))
    if run.unit:
        with store:
            apply(store, units.claim(store.runs[run.id], changed_tests))
        return store.runs[run.id]
    _require_ticks(run)
    doubt, results = _doubt_before(run), dict[str, "CheckResult"]()
    edits = "" if run.progress.commits else git.edits(run.place.checkout)
    for phase in gates.ahead(run.gates):
        results |= _pass(store, run, phase, run.gates.phases.get(phase, []))
    results |= _pass(store, run, gates.DONE, [name for name in run.gates.checks if name not in results])
    doubt = doubt or (_doubt_after(run, results) if run.progress.commits else _doubt_of_edits(run, edits))
    try:
        found = _as_they_were(store, run, results, changed_tests)
    except git.GitFailed:
        found, doubt = [], doubt or "git could not compare its tests with those at the start"
    with store:
        _require_finished_children(store, run)
        apply(store, plans.flagged(store.runs[run.id], found))
        finish(store, store.runs[run.id], doubt, by_a_person)
    if (run := store.runs[run.id]).state != "done":
        raise Refusal(words.waits_for_a_person(run))
    return run


def finish(store: Store, run: Run, doubt: str | None, by_a_person: bool = False) -> None:
    """Finish a run whose checks are green. Call inside a transaction."""
    flagged = flags_of(store, run)
    doubt = flags.doubt(flagged) or doubt or (None if run.gates.checks else "it has no checks")
    apply(store, gates.finish(run, doubt, store.questions.open_for(run), by_a_person, [*map(flags.as_line, flagged)]))


def _as_they_were(store: Store, run: Run, results: dict[str, CheckResult], why: str) -> list[Flag]:
    """Refuse work that is green only with its own tests or recipe, unless it has a reason or a person's consent."""
    from stoprule.service import as_they_were
    from stoprule.worktrees import branches

    changed, commit = as_they_were.compare_with_start(run, results)
    if not changed:
        return []
    if changed.kind == "changed_recipe":
        recipe = as_they_were.recipe_name(run.place.checkout, commit, changed)
        if not as_they_were.is_accepted(store, run, recipe):
            with store:
                question = as_they_were.ask(store, store.runs[run.id], changed, recipe)
                apply(store, gates.stop_for_a_question(store.runs[run.id], [question]) if run.runner else None)
            raise Refusal(words.asked_about_recipe(question))
        why = words.ACCEPTED
    elif changed.kind == "changed_tests" and not why:
        tree = branches.tree_of(run.place.checkout, commit)
        with store:
            failed = {changed.check: checks.result("red", changed_words.what(changed))}
            change, rule = gates.refused(store.runs[run.id], gates.OLD_TESTS, tree, failed)
            apply(store, change)
            stop = Diagnosis(cause="decision", rule="changed_tests", reason=changed_words.what(changed))
            told = escalate.escalate(store, store.runs[run.id], stop) if rule else changed_words.refusal(changed)
        raise Refusal(told)
    return [Flag(kind="changed_tests", text=changed_words.flag(changed, why))]


def enter_phase(store: Store, run: Run, phase: str) -> Run:
    for gate in gates.crossed(runs.unfinished(run), phase):
        _pass(store, run, gate, run.gates.phases[gate])
    with store:
        apply(store, gates.enter_phase(store.runs[run.id], phase))
    return store.runs[run.id]


def rerun(store: Store, run: Run) -> list[str]:
    """Start the failed jobs of the run's pull request again, and return the ids of their workflow runs."""
    if not (failed := github.failed_workflow_runs(runs.unfinished(run))):
        raise Refusal("No GitHub Actions job of this pull request has failed; `stoprule run check` shows what is red.")
    with store:
        spent = budget.left(store.budgets[run.family], "reruns", store.now) < 1
        told = escalate.for_budget(store, store.runs[run.id], "reruns") if spent else None
    if told:
        raise Refusal(told)
    refused = {key: why for key in failed if (why := github.rerun(run, key))}
    if started := [key for key in failed if key not in refused]:
        with store:
            apply(store, gates.rerun_started(store.runs[run.id], started))
    if refused:
        counted = [f"Workflow run {listed(started)} did start again, which counts as a rerun."] if started else []
        raise Refusal("\n".join([*refused.values(), *counted]))
    return started


def _doubt_before(run: Run) -> str | None:
    """Why green checks would not vouch for what the run committed."""
    if not run.gates.checks:
        return None
    root, own = run.place.checkout, run.place.branch
    try:
        if run.progress.commits and (files := git.uncommitted(root)):
            return f"its checks passed with uncommitted files ({listed(files)})"
        branch = git.head(root).branch
        if branch in run.place.foreign_branches and "+" in git.output(root, "cherry", "HEAD", f"refs/heads/{own}"):
            return f"its checks passed on {branch}, which lacks commits of {own}"
    except git.GitFailed:
        return "git could not say whether everything is committed"
    return None


def _doubt_after(run: Run, results: dict[str, CheckResult]) -> str | None:
    tree = git.head(run.place.checkout).tree or None
    changed = next((name for name, result in results.items() if result["tree"] != tree), None)
    return changed and f"tracked files changed while its checks ran (first seen after {changed})"


def _doubt_of_edits(run: Run, before: str) -> str | None:
    return "tracked files changed while its checks ran" if git.edits(run.place.checkout) != before else None


def _require_finished_children(store: Store, run: Run) -> None:
    if children := [child.name for child in store.runs.unfinished_children(run)]:
        raise Refusal(f"Run {run.name} cannot be done before its child runs; finish or cancel {listed(children)}.")


def _require_ticks(run: Run) -> None:
    """A person may finish the last units by hand, in the checkout."""
    if not run.plan:
        return
    from stoprule.service.plans import at

    if run.plan.tip and git.optional(run.place.checkout, "rev-list", "-1", f"HEAD..{run.plan.tip}"):
        raise Refusal(f"Run {run.name} is not done: this checkout lacks its work; run `git merge {run.plan.branch}`.")
    read = at(run.place.checkout, "HEAD", run.plan)
    if run.plan.ticked < run.plan.size and sum(unit.done for unit in read.units) < max(run.plan.size, len(read.units)):
        raise Refusal(words.unticked(run, run.plan, [unit.title for unit in read.units if not unit.done]))


def _pass(store: Store, run: Run, gate: str, names: list[str]) -> dict[str, CheckResult]:
    """Run a gate's checks, and refuse unless all are green."""
    if not (results := checks.measure(store, run, names)):
        return results
    if not (failed := {name: result for name, result in results.items() if result["state"] != "green"}):
        with store:
            apply(store, gates.passed(store.runs[run.id], gate))
        return results
    tree, red = git.head(run.place.checkout).tree, gates.red_output(failed)
    with store:
        change, rule = gates.refused(store.runs[run.id], gate, tree, failed)
        apply(store, change)
        run = store.runs[run.id]
        if rule:
            why = Diagnosis(
                cause="code", rule=rule, reason=words.out_of_rounds(rule, gate, red), evidence=listed([*red])
            )
        advice = escalate.escalate(store, run, why) if rule else words.refused(run, gate, failed)
    raise Refusal("\n".join([*(words.result(name, result) for name, result in failed.items()), advice]))
