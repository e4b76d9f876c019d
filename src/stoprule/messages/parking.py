"""What people and agents are told about parked units."""

from __future__ import annotations

import shlex

from stoprule.core.records import Run, Unit
from stoprule.core.units import MOST_STALLED
from stoprule.messages.headless import safe_line
from stoprule.messages.run import as_sentence
from stoprule.text import listed, quoted, short


def label(unit: Unit) -> str:
    return f"unit {unit.number} ({quoted(safe_line(unit.title), 80)})"


def by_hand(ref: str) -> str:
    return f"git cherry-pick -n -m1 {shlex.quote(ref)}"


def whereabouts(unit: Unit) -> str:
    return f"To get its uncommitted work by hand, run `{by_hand(unit.ref)}`." if unit.files else ""


def parked(unit: Unit) -> str:
    return f"Parked {label(unit)}: {as_sentence(unit.reason)} {whereabouts(unit)}"


def will_park(run: Run) -> str:
    what = "will be parked" if run.units.keep_going else "stops the run, since it has no `--keep-going`"
    return f"The unit {what}. Leave its uncommitted files as they are, and stop."


def goes_on(unit: Unit, conflicts: list[str], kept: str) -> str:
    back = ", with its uncommitted work back in place" if unit.files and not conflicts else ""
    return f"Going on with {label(unit)}{back}. {in_conflict(conflicts, kept)}"


def in_conflict(conflicts: list[str], kept: str) -> str:
    if not conflicts:
        return ""
    return (
        f"These files changed while it was parked, and have conflict marks or lack its edits: {listed(conflicts)}. "
        f"`git show {shlex.quote(kept)}:FILE` prints its version."
    )


def never_put_back(unit: Unit, ref: str) -> str:
    return f"The plan no longer has {label(unit)} open. To get the work that it had parked, run `{by_hand(ref)}`."


def only_parked(run: Run) -> str:
    return "only parked work is left: " + listed([label(unit) for unit in run.units.parked], 5)


def not_parked(unit: Unit, error: Exception) -> str:
    return f"{label(unit)} cannot be parked, because {error}; it stopped with: {unit.reason}"


def not_put_back(unit: Unit, error: Exception) -> str:
    return f"the work of {label(unit)} cannot be put back, because {error}; it is safe in {unit.ref}"


def left_red(unit: Unit, checks: list[str]) -> str:
    return f"{label(unit)} is parked, but what it committed has turned a green check red: {listed(checks)}"


def stalled_in_a_row(unit: Unit) -> str:
    return f"{MOST_STALLED} units in a row have stalled, the last with: {unit.reason}"


def unreadable(ref: str) -> str:
    return (
        f"{ref} is not a parked unit that can be read here, and is left alone; in a shallow clone, fetch all history."
    )


def stray(unit: Unit) -> str:
    return f"The plan has no {label(unit)}, so {unit.ref} is left alone. {whereabouts(unit)}"


def for_brief(run: Run) -> list[str]:
    lines = [f"- Item {unit.number}, {quoted(unit.title, 80)}: {short(unit.reason, 200)}" for unit in run.units.parked]
    rule = "Leave these alone. If your item depends on one, run `stoprule run park REASON`, and stop."
    return [*lines[-20:], rule] if lines else []


def after_return(unit: Unit) -> list[str]:
    if not unit.was_parked:
        return []
    back = " What it had not committed is back in the checkout." if unit.files else ""
    lines = [f"This item was parked ({short(unit.reason, 400)}).{back}", in_conflict(unit.conflicts, unit.kept)]
    return [*filter(None, lines), *(f"About this item, a person said: {quoted(text, 4000)}" for text in unit.advice)]
