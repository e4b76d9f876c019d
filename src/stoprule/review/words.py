"""How the terminal and the pages both word a review."""

from __future__ import annotations

from stoprule.reports.units import count, money, span
from stoprule.review import ReviewCheck, UnitReview
from stoprule.review.diffs import DiffSize

TONES = {
    **dict.fromkeys(("landed", "done", "green"), "good"),
    **dict.fromkeys(("parked", "escalated", "red"), "bad"),
    **dict.fromkeys(("working", "checking", "active"), "info"),
    **dict.fromkeys(("reopened", "paused"), "other"),
}


def size(of: DiffSize) -> str:
    return f"{count(of.files, 'file')} +{of.added:,} -{of.removed:,}"


def tests(checks: list[ReviewCheck]) -> str:
    """How many tests passed, before and after. "" if no check's output gives a count."""
    counted = [check for check in checks if check.passed is not None]
    before, after = sum(check.passed_before or 0 for check in counted), sum(check.passed or 0 for check in counted)
    is_changed = before != after and all(check.passed_before is not None for check in counted)
    return f"{before:,} → {after:,}" if is_changed else f"{after:,}" if counted else ""


def facts(unit: UnitReview) -> list[str]:
    found = [
        unit.commit and unit.commit[:8],
        unit.size and size(unit.size),
        (passed := tests(unit.checks)) and f"tests {passed}",
        unit.dollars is not None and money(unit.dollars),
        unit.seconds and span(unit.seconds),
        unit.fix_rounds and count(unit.fix_rounds, "fix round"),
    ]
    return [str(fact) for fact in found if fact]


def after(unit: UnitReview) -> str:
    numbers = unit.after
    if numbers[2:] and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"after {numbers[0]}–{numbers[-1]}"
    return f"after {count(len(numbers), 'unit') if numbers[4:] else ', '.join(map(str, numbers))}" if numbers else ""
