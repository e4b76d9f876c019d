"""The rows of the plan's table for the unit that is first in line to land. The first row that applies wins."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from stoprule.core import gates, units
from stoprule.core.changed_checks import ChangedCheck
from stoprule.core.records import CheckResult, FlagKind, Plan, Run
from stoprule.core.schedule import PlanRule


@dataclass
class Claim:
    """What the runner has found out about a unit's work."""

    uncommitted: list[str] = field(default_factory=list)  # empty once they have been saved elsewhere
    ignored_sources: list[str] = field(default_factory=list)  # unless it has been asked to commit
    has_changes: bool = True  # in its commits, apart from the plan
    conflicts: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)  # the files that have conflict marks
    refusal: str | None = None  # by a commit hook, or by `setup`
    added: list[str] = field(default_factory=list)  # the titles of the units that it adds

    results: dict[str, CheckResult] = field(default_factory=dict)
    flaky: list[str] = field(default_factory=list)
    is_step: bool = False
    only_tests: bool = False
    # red checks that pass with the tests of their last green commit
    pass_old_tests: list[str] = field(default_factory=list)
    changed: ChangedCheck | None = None
    may_change_recipe: bool = False  # a person has accepted that, or wrote a unit that names the files


@dataclass(frozen=True)
class Decision:
    action: Literal["land", "send_back", "park", "ask"]
    rule: PlanRule
    flags: list[FlagKind] = field(default_factory=list)
    failure: str | None = None  # a fix round's fingerprint: the same for equivalent failures


def decide(plan: Plan, run: Run, claim: Claim) -> Decision:
    if claim.uncommitted or claim.ignored_sources:
        return Decision("park" if units.work_of(run).was_asked_to_commit else "send_back", "uncommitted")
    if claim.conflicts:
        return Decision("send_back", "conflict")
    if claim.marks:
        return _fix_round(run, "conflict_marks", {"marks": " ".join(claim.marks)})
    if claim.refusal is not None:
        return _fix_round(run, "hook_refused", {"commit": claim.refusal})
    if red := in_the_way(plan, run, claim):
        return _fix_round(run, "red_check", {name: claim.results[name]["output"] for name in red})
    if claim.changed and claim.changed.kind == "changed_recipe" and not claim.may_change_recipe:
        return Decision("ask", "changed_recipe")
    if claim.changed and claim.changed.kind == "changed_tests" and not run.gates.changed_tests:
        refused = _fix_round(run, "changed_tests", {"tests": claim.changed.check})
        return refused if refused.action == "send_back" else Decision("park", "changed_tests")
    red = must_be_green(plan, run, claim.results)
    is_the_cause = claim.is_step or claim.only_tests
    flags: dict[FlagKind, object] = {
        "changed_tests": claim.changed,
        "failing_tests": red and is_the_cause,
        "flaky": claim.flaky,
        "added_units": claim.added,
        "no_change": not (claim.has_changes or units.is_mending(run)),
    }
    return Decision("land", "green", [kind for kind, applies in flags.items() if applies])


def must_be_green(plan: Plan, run: Run, results: dict[str, CheckResult]) -> list[str]:
    """The checks that must be green and are not. One that was never green blocks only the work sent to mend it."""
    failed = [name for name, found in results.items() if found["state"] != "green"]
    return [name for name in failed if name in plan.green or units.is_mending(run)]


def may_pass_old_tests(plan: Plan, run: Run, claim: Claim, name: str) -> bool:
    """Whether a red check is tried with the tests of its last green commit. Many plans write tests first."""
    is_red = claim.results[name]["state"] == "red" and not units.is_mending(run)
    return is_red and not claim.is_step and (claim.only_tests or plan.green[name] != plan.tip)


def in_the_way(plan: Plan, run: Run, claim: Claim) -> list[str]:
    red = [name for name in must_be_green(plan, run, claim.results) if name not in claim.pass_old_tests]
    return [name for name in red if not (claim.is_step and claim.results[name]["state"] == "red")]


def keeps_files_elsewhere(run: Run, has_changes: bool, in_place: bool) -> bool:
    """Whether the unit's commits land although it has left files uncommitted."""
    return units.work_of(run).was_asked_to_commit and has_changes and not in_place


def names(text: str, path: str) -> bool:
    """Whether the text has the file's path, or its name if that is no ordinary word (as `test` in `bin/test` is)."""
    name, words = (
        path.rpartition("/")[2],
        {word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./@+-]+", text)},
    )
    return path in words or (name in words and ("." in name or name.endswith("file")))


def _fix_round(run: Run, rule: PlanRule, outputs: dict[str, str]) -> Decision:
    earlier, failure = list(run.gates.rounds.get(gates.DONE, {}).values()), gates.fingerprint(outputs)
    if out := gates.out_of_rounds([*earlier, failure]):
        return Decision("park", out)
    return Decision("send_back", rule, failure=failure)
