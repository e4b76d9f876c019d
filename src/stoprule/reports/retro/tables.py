"""A report's tables, as plain text. A table without rows is left out."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from stoprule.reports.retro.figures import Blockers, Cause, Spend
from stoprule.reports.retro.report import Report
from stoprule.reports.retro.stories import Story
from stoprule.reports.units import NONE, day, moment, money, span, whole, work
from stoprule.text import short

OUTCOMES = {
    "delivered": "Delivered",
    "delivered_after_escalation": "Delivered after escalating",
    "escalated": "Escalated",
}
_NO_BLOCKERS = Blockers(0, 0, 0, 0, None, None)


class Cell(NamedTuple):
    text: str
    remark: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.remark})" if self.remark else self.text


Row = tuple[str | Cell, ...]


class Table(NamedTuple):
    title: str
    headings: tuple[str, ...]
    numbers: tuple[int, ...]  # the columns to align right
    rows: list[Row]
    note: str = ""
    prose: tuple[int, ...] = ()  # the columns that hold sentences


def of(report: Report) -> dict[str, Table]:
    makers = (spend, causes, escalations, blockers, repeats, holds)
    return {make.__name__: table for make in makers if (table := make(report)).rows}


def causes(report: Report) -> Table:
    now = {(each.cause, each.rule): each for each in report.figures.causes}
    before = {(each.cause, each.rule): each for each in report.before.causes} if report.before else {}
    rows: list[Row] = []
    for key in now | before:
        none = Cause(key[0], key[1], 0, 0)
        new, old = now.get(key, none), before.get(key, none) if report.before else None
        rows.append(
            (
                *key,
                _was(whole, "escalations", new, old),
                _was(whole, "wasted_turns", new, old),
            )
        )
    return Table("Escalations by cause and rule", ("Cause", "Rule", "Escalations", "Turns wasted"), (2, 3), rows)


def escalations(report: Report) -> Table:
    rows: list[Row] = [
        (
            report.title(each),
            moment(each.began),
            f"{each.cause}: {each.rule}",
            short(each.evidence),
            whole(each.wasted_turns),
            _waited(report, each),
        )
        for each in report.escalations
    ]
    headings = ("Run", "When", "Cause", "Evidence", "Turns wasted", "Waited")
    return Table("Each escalation", headings, (4, 5), rows, "A wasted turn ended without progress.", prose=(3,))


def spend(report: Report) -> Table:
    rows: list[Row] = []
    for outcome, new in report.figures.spend.items():
        old = report.before.spend[outcome] if report.before else None
        if new.runs or (old and old.runs):
            rows.append(
                (
                    OUTCOMES[outcome],
                    _was(whole, "runs", new, old),
                    _was(work, "minutes", new, old),
                    _was(work, "median_minutes", new, old),
                    _cost(new, old),
                    _was(money, "median_dollars", new, old) if new.runs else NONE,
                )
            )
    headings = ("Outcome", "Runs", "Time", "Median time", "Cost", "Median cost")
    note = "Cost is known only for headless runs. A child run counts within its parent."
    return Table("Time and cost", headings, (1, 2, 3, 4, 5), rows, note)


def blockers(report: Report) -> Table:
    now, before = report.figures.blockers_by_kind, report.before.blockers_by_kind if report.before else {}
    rows: list[Row] = []
    for kind in now | before:
        new, old = now.get(kind, _NO_BLOCKERS), before.get(kind, _NO_BLOCKERS) if report.before else None
        rows.append(
            (
                kind,
                _was(whole, "new", new, old),
                _was(whole, "reports", new, old),
                _was(span, "median_seconds_to_owner", new, old),
                _was(span, "median_seconds_to_fix", new, old),
                whole(new.open),
            )
        )
    headings = ("Kind", "New", "Reports", "To an owner", "To a fix", "Open")
    return Table("Blockers by kind", headings, (1, 2, 3, 4, 5), rows)


def repeats(report: Report) -> Table:
    rows: list[Row] = [
        (
            f"{each.kind} ({place})" if (place := report.place(each.project)) else each.kind,
            short(each.evidence),
            short(each.last_fix or ""),
            " to ".join(dict.fromkeys([day(each.first_seen), day(each.last_seen)])),
            Cell(whole(each.reports_ever), f"{each.reports} this period" if each.reports < each.reports_ever else ""),
            whole(each.sessions),
        )
        for each in report.repeats
    ]
    headings = ("Kind", "Problem", "Last fix", "Seen", "Reports", "Sessions")
    return Table("Repeat offenders", headings, (4, 5), rows, prose=(1, 2))


def holds(report: Report) -> Table:
    rows: list[Row] = [
        (report.title(each), each.category, short(each.question), short(each.answer or ""), _waited(report, each))
        for each in sorted(report.holds, key=lambda hold: hold.state != "open")
    ]
    return Table("True holds", ("Hold", "Category", "Question", "Answer", "Waited"), (4,), rows, prose=(2, 3))


def _was(show: Callable[[float], str], field: str, new: object, old: object) -> Cell:
    """A figure, and what it was in the period before if that is known and different."""
    now, before = show(getattr(new, field)), getattr(old, field, None)
    return Cell(now, "" if before is None or show(before) == now else f"was {show(before)}")


def _cost(new: Spend, old: Spend | None) -> Cell:
    """The cost of only some runs is no total, so it says how many, and is not compared."""
    if 0 < new.priced < new.runs:
        return Cell(money(new.dollars), f"{new.priced} of {new.runs} runs")
    return _was(money, "dollars", new, old if old and old.priced == old.runs else None) if new.runs else Cell(NONE)


def _waited(report: Report, story: Story) -> Cell:
    if story.ended is None:
        return Cell(span(story.seconds_until(report.end)), "so far")
    return Cell(span(story.seconds_until(story.ended)))
