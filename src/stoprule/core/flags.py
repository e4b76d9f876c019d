"""Flags say where a person should look. Two kinds mean that green checks do not vouch for the work."""

from stoprule.core.records import Flag, FlagKind, Run
from stoprule.record import Record

RISKIEST_FIRST: tuple[FlagKind, ...] = (
    *("changed_tests", "check_cannot_fail", "failing_tests", "left_files"),
    *("flaky", "added_units", "no_change"),
)


class Flagged(Record):
    unit: int | None  # its number
    title: str
    flag: Flag


def of(runs: list[Run]) -> list[Flagged]:
    """The flags of a run and its landed units, riskiest first."""
    found = [
        Flagged(unit=(run.unit.number or None) if run.unit else None, title=run.goal, flag=flag)
        for run in runs
        for flag in run.flags
        if run.state == "done" or not run.unit
    ]
    return sorted(found, key=lambda each: (RISKIEST_FIRST.index(each.flag.kind), each.unit or 0))


def doubt(flagged: list[Flagged]) -> str | None:
    for each in flagged:
        if each.flag.kind == "changed_tests":
            return f"{f'unit {each.unit}' if each.unit else 'its work'} changed what is checked. {each.flag.text}"
        if each.flag.kind == "check_cannot_fail":
            return "its checks stay green with the source files emptied"
    return None


def as_line(each: Flagged) -> str:
    return f"{f'unit {each.unit}, ' if each.unit else ''}{each.flag.kind}: {each.flag.text}"
