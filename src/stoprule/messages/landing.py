"""What is said when a unit lands, is sent back, or is parked at landing."""

from __future__ import annotations

from stoprule.core import gates, landing
from stoprule.core.landing import Claim
from stoprule.core.records import Flag, FlagKind, Plan, Run
from stoprule.core.schedule import PlanRule
from stoprule.core.stop import Diagnosis
from stoprule.core.units import is_mending, work_of
from stoprule.detect.redact import safe
from stoprule.messages import changed_checks, commands
from stoprule.messages.headless import safe_line
from stoprule.messages.units import label
from stoprule.text import ending, listed, quoted, short

_FLAGGED_AS_WRITTEN = "a person has accepted this, or wrote the unit that names the file"


def commit_message(run: Run, agents: list[str]) -> str:
    """The agent's first subject leads, because that has already passed the project's commit hooks."""
    title = safe_line(work_of(run).title)
    trailer = "" if is_mending(run) else f"Stoprule-Unit: {short(title, 57)}"  # hooks limit a line's length
    return "\n\n".join([*(agents or [short(title, 72)]), trailer])


def landed(run: Run) -> str:
    as_commit = f" as {commit[:7]}" if (commit := work_of(run).commit) else ", which needed no commit"
    return f"Landed {label(run)}{as_commit}." + "".join(f" Flag {flag.kind}: {flag.text}" for flag in run.flags)


def sent_back(run: Run, why: str) -> str:
    return f"Sent back {label(run)}. {short(why.splitlines()[0], 200)}"


def files_kept(files: list[str], folder: str) -> str:
    return f"It left {_names(files)} uncommitted. That did not land, and is kept in {folder}"


def ignored_files(files: list[str]) -> str:
    return f"It committed {_names(files)}, which came ignored from your checkout. That did not land."


def flags(plan: Plan, run: Run, kinds: list[FlagKind], claim: Claim) -> list[Flag]:
    why = run.gates.changed_tests or _FLAGGED_AS_WRITTEN * claim.may_change_recipe
    texts: dict[FlagKind, str] = {
        "changed_tests": changed_checks.flag(claim.changed, why) if claim.changed else "",
        "failing_tests": f"It landed with {listed(landing.must_be_green(plan, run, claim.results))} red.",
        "flaky": f"{listed(claim.flaky)} was red, and green when run again.",
        "added_units": f"It added to the plan: {listed([quoted(safe_line(title), 60) for title in claim.added])}",
        "no_change": "It changed nothing but its tick.",
    }
    return [Flag(kind=kind, text=texts[kind]) for kind in kinds]


def why_sent_back(plan: Plan, run: Run, rule: PlanRule, claim: Claim) -> str:
    """The first line says all that a person needs."""
    if rule == "uncommitted":
        files = _names([*claim.uncommitted, *claim.ignored_sources])
        ignored = " git ignores some: use `git add --force` for those, and leave what a build or an installer made."
        said = f"It has uncommitted changes: {files}.\nCommit what belongs to it, and remove the rest."
        return said + ignored * bool(claim.ignored_sources)
    if rule == "conflict":
        return f"It conflicts with what has landed since, in {_names(claim.conflicts)}."
    number = len(run.gates.rounds.get(gates.DONE, {})) + 1
    kept = [flag.text for flag in run.flags if flag.kind == "left_files"]
    return "\n".join(
        [
            *_failure(plan, run, claim),
            *kept,
            f"This is fix round {number} of {gates.MOST_ROUNDS}. The same failure again sends it to a person.",
        ]
    )


def why_parked(plan: Plan, run: Run, rule: PlanRule, claim: Claim) -> Diagnosis:
    if rule == "uncommitted":
        return Diagnosis(
            cause="decision", rule=rule, reason=f"it has left its work uncommitted: {_names(claim.uncommitted)}"
        )
    if rule == "changed_tests" and claim.changed:
        return Diagnosis(
            cause="decision", rule=rule, reason=f"{changed_checks.what(claim.changed)}, and it gave no reason"
        )
    first, red = _failure(plan, run, claim)[0], landing.in_the_way(plan, run, claim)
    output = claim.refusal or "".join(claim.results[name]["output"] for name in red)
    how = "in the same way twice in a row" if rule == "same_failure" else f"in {gates.MOST_ROUNDS} fix rounds"
    end = f" It ends {quoted(ending(output))}" if output else ""
    return Diagnosis(
        cause="code",
        rule="same_failure" if rule == "same_failure" else "fix_rounds",
        reason=f"it failed to land {how}. {first}{end}",
    )


def _failure(plan: Plan, run: Run, claim: Claim) -> list[str]:
    if claim.marks:
        return [f"It has committed conflict marks, in {_names(claim.marks)}."]
    if claim.refusal is not None:
        return ["A commit hook, or `setup`, refuses its work.", claim.refusal]
    if red := landing.in_the_way(plan, run, claim):
        return [
            f"With what has landed, it fails the check {listed(red)}.",
            *(commands.result(name, claim.results[name]) for name in red),
        ]
    assert claim.changed
    return [changed_checks.refusal(claim.changed)]


def _names(files: list[str]) -> str:
    return listed([safe(name) for name in files])
