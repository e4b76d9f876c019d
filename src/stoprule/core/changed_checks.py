"""Whether a green check is green only because the work changed the tests or the check itself."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from stoprule.core import passing_tests
from stoprule.core.records import CheckResult
from stoprule.record import Record

# Most serious first. not_compared: the check could not be run with the old files.
ChangeKind = Literal["changed_recipe", "changed_tests", "not_compared"]
GRAVEST_FIRST: tuple[ChangeKind, ...] = ("changed_recipe", "changed_tests", "not_compared")


class ChangedCheck(Record):
    kind: ChangeKind
    check: str
    files: list[str]  # for changed_recipe the recipe's files; otherwise the tests, or whatever else changed
    output: str  # of the check with the old files; empty if only the count fell
    tests: list[str] = []  # the tests that changed beside a recipe
    passed: tuple[int, int] | None = None  # before and now, if fewer pass


def judge(
    check: str,
    tests: list[str],
    recipe: list[str],
    others: list[str],
    before: int | None,
    now: int | None,
    run_with_old: Callable[[list[str]], CheckResult],
) -> ChangedCheck | None:
    """The lists are the changed files. `run_with_old` runs the check on the new code with the given files reverted."""
    counts = [before or 0, now or 0]
    if tests or recipe:
        old = run_with_old(tests + recipe)
        if old["state"] == "green":
            counts.insert(1, passing_tests.passed_in(old) or 0)
        elif old["state"] != "red":
            return ChangedCheck(kind="not_compared", check=check, files=tests + recipe, output=old["output"])
        elif before or not now or not passing_tests.found_none(old["output"]):  # or else these are the first tests
            if recipe and (not tests or run_with_old(recipe)["state"] != "green"):
                return ChangedCheck(kind="changed_recipe", check=check, files=recipe, output=old["output"], tests=tests)
            return ChangedCheck(kind="changed_tests", check=check, files=tests, output=old["output"])
    # New tests must not make up for old ones that no longer run, so the old tests' count is compared with both.
    for earlier, later in pairwise(counts):
        if later < earlier:
            files = tests + recipe or others
            return ChangedCheck(kind="changed_tests", check=check, files=files, output="", passed=(earlier, later))
    return None
