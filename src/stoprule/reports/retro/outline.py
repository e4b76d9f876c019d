"""A report in words: what the terminal, Markdown and the page all say. All of it is plain text, for them to escape."""

from __future__ import annotations

import time
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from stoprule.reports import units
from stoprule.reports.retro.report import Report
from stoprule.reports.units import count
from stoprule.text import listed

NOTHING_TO_FIX = "Nothing. No run escalated, no problem came back, and nothing is waiting."


class Figure(NamedTuple):
    label: str
    value: str
    change: str
    tone: str  # good, bad or plain


# Label, field of Figures, format, and the direction in which a change is good.
_FIGURES: list[tuple[str, str, Callable[[float], str], int]] = [
    ("Runs done", "runs_done", units.whole, +1),
    ("Runs escalated", "runs_escalated", units.whole, -1),
    ("Turns wasted", "wasted_turns", units.whole, -1),
    ("New blockers", "blockers.new", units.whole, -1),
    ("Time to an owner", "blockers.median_seconds_to_owner", units.span, -1),
    ("Time to a fix", "blockers.median_seconds_to_fix", units.span, -1),
    ("True holds", "holds.raised", units.whole, 0),
    ("Time to an answer", "holds.median_seconds_to_answer", units.span, -1),
]


def heading(report: Report) -> str:
    if report.is_empty:
        return "No history yet" if report.last_event is None else "Nothing happened in this period"
    return f"{count(report.figures.runs_done, 'run')} done, {report.figures.runs_escalated:,} escalated"


def scope(report: Report) -> str:
    form = "%b %-d, %Y" if report.end - report.start >= 2 * 86400 else "%b %-d, %Y %H:%M"
    dates = " to ".join(time.strftime(form, time.localtime(at)) for at in (report.start, report.end))
    machines = count(len(report.sources), "machine") if report.sources[1:] else ""
    return " · ".join(filter(None, [dates, listed(report.projects, 4), machines]))


def next_steps(report: Report) -> list[tuple[str, str]]:
    """For an empty report: what to do, and the command."""
    if report.last_event is not None:
        days = int((report.end - report.last_event) / 86400) + 7
        return [
            (
                f"The last event was on {units.day(report.last_event)}. Run this again with:",
                f"--since {days}d",
            )
        ]
    return [
        ("Register the hook, which records runs, blockers and holds as they happen:", "stoprule install"),
        ("Have an agent start a run:", "stoprule run start NAME --goal TEXT"),
        ("If your agents work in other projects, cover them all:", "stoprule retro --all"),
        ("Until then, see where your past sessions stalled:", "stoprule scan"),
    ]


def comparison(report: Report) -> str:
    length = report.end - report.start
    if not report.before or report.first_event is None:
        return "Times are medians. There is no earlier history to compare with."
    late = report.first_event > report.start - length
    partly = f" (the history begins on {units.day(report.first_event)})" if late else ""
    return f"Times are medians. Changes are from the {units.span(length)} before{partly}."


def figures(report: Report) -> list[Figure]:
    return [_figure(report, *row) for row in _FIGURES]


def _figure(report: Report, label: str, field: str, show: Callable[[float], str], good: int) -> Figure:
    now, before = attrgetter(field)(report.figures), attrgetter(field)(report.before) if report.before else None
    value = units.NONE if now is None else show(now)
    if before is None:
        return Figure(label, value, "", "plain")
    if now is None or value == show(before):
        return Figure(label, value, f"was {show(before)}" if now is None else "no change", "plain")
    tone = "plain" if not good else "good" if (now - before) * good > 0 else "bad"
    return Figure(label, value, f"{'up' if now > before else 'down'} from {show(before)}", tone)
