"""The wording that the terminal, Markdown and the page share. It is plain text, which each of them escapes."""

from __future__ import annotations

import time
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from stoprule.reports.retro import Retro
from stoprule.reports.retro.figures import BlockerFigures, CauseCount, Spend
from stoprule.reports.retro.stories import Story
from stoprule.reports.units import NONE, count, day, moment, money, span, whole, work
from stoprule.text import listed, short

NOTHING_TO_FIX = "Nothing. No run escalated, no problem came back, and nothing is waiting."
OUTCOMES = {
    "delivered": "Delivered",
    "delivered_after_escalation": "Delivered after escalating",
    "escalated": "Escalated",
}
_NO_BLOCKERS = BlockerFigures(0, 0, 0, 0, None, None)


class Cell(NamedTuple):
    text: str
    remark: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.remark})" if self.remark else self.text


Row = tuple[str | Cell, ...]


class TextTable(NamedTuple):
    title: str
    headings: tuple[str, ...]
    numbers: tuple[int, ...]  # the columns to align right
    rows: list[Row]
    note: str = ""
    prose: tuple[int, ...] = ()  # the columns that hold sentences


class Figure(NamedTuple):
    label: str
    value: str
    change: str
    tone: str  # good, bad or plain


# Label, field of Figures, format, and the direction in which a change is good.
_FIGURES: list[tuple[str, str, Callable[[float], str], int]] = [
    ("Runs done", "runs_done", whole, +1),
    ("Runs escalated", "runs_escalated", whole, -1),
    ("Turns wasted", "wasted_turns", whole, -1),
    ("New blockers", "blockers.new", whole, -1),
    ("Time to an owner", "blockers.median_seconds_to_owner", span, -1),
    ("Time to a fix", "blockers.median_seconds_to_fix", span, -1),
    ("Questions", "holds.raised", whole, 0),
    ("Time to an answer", "holds.median_seconds_to_answer", span, -1),
]


def heading(retro: Retro) -> str:
    if retro.is_empty:
        return "No history yet" if retro.last_event is None else "Nothing happened in this period"
    return f"{count(retro.figures.runs_done, 'run')} done, {retro.figures.runs_escalated:,} escalated"


def scope(retro: Retro) -> str:
    form = "%b %-d, %Y" if retro.end - retro.start >= 2 * 86400 else "%b %-d, %Y %H:%M"
    dates = " to ".join(time.strftime(form, time.localtime(at)) for at in (retro.start, retro.end))
    machines = count(len(retro.sources), "machine") if retro.sources[1:] else ""
    return " · ".join(filter(None, [dates, listed(retro.projects, 4), machines]))


def next_steps(retro: Retro) -> list[tuple[str, str]]:
    """For an empty retro: what to do, and the command."""
    if retro.last_event is not None:
        days = int((retro.end - retro.last_event) / 86400) + 7
        return [(f"The last event was on {day(retro.last_event)}. Run this again with:", f"--since {days}d")]
    return [
        ("Register the hook, which records runs, blockers and questions as they happen:", "stoprule install"),
        ("Have an agent start a run:", "stoprule run start NAME --goal TEXT"),
        ("If your agents work in other projects, cover them all:", "stoprule retro --all"),
        ("Until then, see where your past sessions stalled:", "stoprule scan"),
    ]


def comparison(retro: Retro) -> str:
    length = retro.end - retro.start
    if not retro.before or retro.first_event is None:
        return "Times are medians. There is no earlier history to compare with."
    late = retro.first_event > retro.start - length
    partly = f" (the history begins on {day(retro.first_event)})" if late else ""
    return f"Times are medians. Changes are from the {span(length)} before{partly}."


def figures(retro: Retro) -> list[Figure]:
    return [_figure(retro, *row) for row in _FIGURES]


def _figure(retro: Retro, label: str, field: str, show: Callable[[float], str], good: int) -> Figure:
    now, before = attrgetter(field)(retro.figures), attrgetter(field)(retro.before) if retro.before else None
    value = NONE if now is None else show(now)
    if before is None:
        return Figure(label, value, "", "plain")
    if now is None or value == show(before):
        return Figure(label, value, f"was {show(before)}" if now is None else "no change", "plain")
    tone = "plain" if not good else "good" if (now - before) * good > 0 else "bad"
    return Figure(label, value, f"{'up' if now > before else 'down'} from {show(before)}", tone)


def tables(retro: Retro) -> dict[str, TextTable]:
    """The tables that have rows, by name."""
    makers = (spend, causes, escalations, blockers, repeats, each_blocker, holds)
    return {make.__name__: table for make in makers if (table := make(retro)).rows}


def causes(retro: Retro) -> TextTable:
    now = {(each.cause, each.rule): each for each in retro.figures.causes}
    before = {(each.cause, each.rule): each for each in retro.before.causes} if retro.before else {}
    rows: list[Row] = []
    for key in now | before:
        none = CauseCount(key[0], key[1], 0, 0)
        new, old = now.get(key, none), before.get(key, none) if retro.before else None
        rows.append((*key, _was(whole, "escalations", new, old), _was(whole, "wasted_turns", new, old)))
    return TextTable("Escalations by cause and rule", ("Cause", "Rule", "Escalations", "Turns wasted"), (2, 3), rows)


def escalations(retro: Retro) -> TextTable:
    rows: list[Row] = [
        (
            retro.title(each),
            moment(each.began),
            f"{each.cause}: {each.rule}",
            short(each.evidence),
            whole(each.wasted_turns),
            _waited(retro, each),
        )
        for each in retro.escalations
    ]
    headings = ("Run", "When", "Cause", "Evidence", "Turns wasted", "Waited")
    return TextTable("Each escalation", headings, (4, 5), rows, "A wasted turn ended without progress.", prose=(3,))


def spend(retro: Retro) -> TextTable:
    rows: list[Row] = []
    for outcome, new in retro.figures.spend.items():
        old = retro.before.spend[outcome] if retro.before else None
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
    return TextTable("Time and cost", headings, (1, 2, 3, 4, 5), rows, note)


def blockers(retro: Retro) -> TextTable:
    now, before = retro.figures.blockers_by_kind, retro.before.blockers_by_kind if retro.before else {}
    rows: list[Row] = []
    for kind in now | before:
        new, old = now.get(kind, _NO_BLOCKERS), before.get(kind, _NO_BLOCKERS) if retro.before else None
        rows.append(
            (
                kind,
                _was(whole, "new", new, old),
                whole(new.declared),
                _was(whole, "reports", new, old),
                _was(span, "median_seconds_to_owner", new, old),
                _was(span, "median_seconds_to_fix", new, old),
                whole(new.open),
            )
        )
    headings = ("Kind", "New", "Declared", "Reports", "To an owner", "To a fix", "Open")
    return TextTable("Blockers by kind", headings, (1, 2, 3, 4, 5, 6), rows)


def each_blocker(retro: Retro) -> TextTable:
    rows: list[Row] = [
        (retro.title(each), each.kind, "declared" if each.declared else "from prose", each.state, short(each.evidence))
        for each in sorted(retro.blockers, key=lambda blocker: blocker.ended is not None)
    ]
    note = "A helper declares a blocker in a status line. Without one, the prose rules read its report."
    return TextTable("Each blocker", ("Blocker", "Kind", "Source", "State", "Problem"), (), rows, note, prose=(4,))


def repeats(retro: Retro) -> TextTable:
    rows: list[Row] = [
        (
            f"{each.kind} ({place})" if (place := retro.place(each.project)) else each.kind,
            short(each.evidence),
            short(each.last_fix or ""),
            " to ".join(dict.fromkeys([day(each.first_seen), day(each.last_seen)])),
            Cell(whole(each.reports_ever), f"{each.reports} this period" if each.reports < each.reports_ever else ""),
            whole(each.sessions),
        )
        for each in retro.repeats
    ]
    headings = ("Kind", "Problem", "Last fix", "Seen", "Reports", "Sessions")
    return TextTable("Repeat offenders", headings, (4, 5), rows, prose=(1, 2))


def holds(retro: Retro) -> TextTable:
    rows: list[Row] = [
        (retro.title(each), each.category, short(each.question), short(each.answer or ""), _waited(retro, each))
        for each in sorted(retro.holds, key=lambda question: question.state != "open")
    ]
    return TextTable("Questions", ("Id", "Category", "Question", "Answer", "Waited"), (4,), rows, prose=(2, 3))


def _was(show: Callable[[float], str], field: str, new: object, old: object) -> Cell:
    """A figure, and what it was in the period before if that is known and different."""
    now, before = show(getattr(new, field)), getattr(old, field, None)
    return Cell(now, "" if before is None or show(before) == now else f"was {show(before)}")


def _cost(new: Spend, old: Spend | None) -> Cell:
    """If only some runs have a cost, say how many, and do not compare the sum with the period before."""
    if 0 < new.priced < new.runs:
        return Cell(money(new.dollars), f"{new.priced} of {new.runs} runs")
    return _was(money, "dollars", new, old if old and old.priced == old.runs else None) if new.runs else Cell(NONE)


def _waited(retro: Retro, story: Story) -> Cell:
    if story.ended is None:
        return Cell(span(story.seconds_until(retro.end)), "so far")
    return Cell(span(story.seconds_until(story.ended)))
