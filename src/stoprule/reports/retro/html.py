"""A retro as one page, and what that draws: columns of outcomes over time, and each run's timeline."""

from __future__ import annotations

import math
from collections import Counter
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from stoprule.reports import page, units
from stoprule.reports.retro import Retro, outline
from stoprule.reports.retro.stories import ADVANCES, STALLS, RunStep, RunStory
from stoprule.text import short

MOST_COLUMNS = 32
IDLE_SHARE = 0.15  # a wait for a person is drawn at most this wide, as a share of the working time

# A mark's classes in the page, and its entry in the legend.
LEGEND = {
    "info": "progress",
    "warn": "no progress",
    "other": "held for a blocker",
    "plain": "other stop",
    "other small": "blocker or question",
    "good": "unit landed",
    "bad small": "gate refused or unit sent back",
    "bad": "unit parked",
    "plain small": "other event",
    "bad large": "escalated",
    "good large": "done",
}
_MARKS = {
    "escalated": "bad large",
    "done": "good large",
    "fire": "other small",
    "hold": "other small",
    "gate": "bad small",
    "sent_back": "bad small",
    "landed": "good",
    "parked": "bad",
}
_STOP_MARKS = {**dict.fromkeys(ADVANCES, "info"), "unanswered_blocker": "other", **dict.fromkeys(STALLS, "warn")}
_WORDS = {
    "fire": "blocker reported",
    "hold": "question asked",
    "hold_answered": "a person answered",
    "prompt": "a person wrote",
    "told": "a person sent a message",
    "silent": "went silent",
    "released": "owner left",
    "gate": "gate refused",
    "session": "session began",
    "exited": "session ended",
    "parked": "unit parked",
    "unparked": "unit taken up again",
}
_ROUTINE = ("session", "exited", "stop")
_STOPS_WORK = ("paused", "escalated", "released", "silent")
_WHILE_IDLE = ("fire", "hold", "exited", "hold_answered", "told")
_GROUPS = {
    "escalated": "Waiting for a person",
    "active": "Unfinished",
    "paused": "Paused",
    "recovered": "Done after escalating",
    "done": "Done",
    "cancelled": "Cancelled",
}


class ChartColumn(NamedTuple):
    label: str
    done: int
    escalated: int


class TimelineMark(NamedTuple):
    at: float
    style: str
    words: str
    text: str
    gap: int  # the time since the mark before, in thousandths of the run's working time
    idle: bool  # the run spent that time paused or escalated


def write(retro: Retro, path: str | Path) -> None:
    page.write(path, "retro.html", **values(retro))


def values(retro: Retro) -> dict[str, object]:
    charts = {draw.__name__: draw for draw in (columns, groups, timeline, condensed, summary)} | {"LEGEND": LEGEND}
    helpers = {"charts": charts, "outline": outline, "units": units, "short": short}
    return {"retro": retro, "tables": outline.tables(retro), **helpers}


def columns(retro: Retro) -> list[ChartColumn]:
    """By the hour, the day or several days, on the local calendar."""
    first = datetime.fromtimestamp(min(retro.end, max(retro.start, retro.first_event or 0)))
    last = datetime.fromtimestamp(retro.end)
    if last - first <= timedelta(days=1):
        origin, width, form = first.replace(minute=0, second=0, microsecond=0), timedelta(hours=1), "%H:%M"
    else:
        origin, form = datetime.combine(first, datetime.min.time()), "%b %-d"
        width = timedelta(days=math.ceil((last - origin) / timedelta(days=MOST_COLUMNS)))
    found = Counter(
        ((min(datetime.fromtimestamp(step.at), last) - origin) // width, step.kind)
        for run in retro.runs
        for step in run.steps
        if step.kind in ("done", "escalated") and step.at >= retro.start
    )
    return [
        ChartColumn((origin + width * index).strftime(form), found[index, "done"], found[index, "escalated"])
        for index in range((last - origin) // width + 1)
    ]


def groups(retro: Retro) -> dict[str, list[RunStory]]:
    found: dict[str, list[RunStory]] = {title: [] for title in _GROUPS.values()}
    for run in retro.runs:
        found[_GROUPS["recovered" if run.state == "done" and run.escalations else run.state]].append(run)
    return {title: runs for title, runs in found.items() if runs}


def timeline(run: RunStory) -> list[TimelineMark]:
    """A unit's sessions and routine stops are left out, or they would hide its outcome."""
    steps = [it for it in run.steps if not (it.unit and it.kind in _ROUTINE and it.rule not in STALLS)]
    gaps, idle, previous = [], False, run.steps[0].at
    for step in steps:
        gaps.append((max(0.0, step.at - previous), idle))
        idle = step.kind in _STOPS_WORK or (idle and step.kind in _WHILE_IDLE)
        previous = step.at
    working = sum(gap for gap, idle in gaps if not idle) or 1
    return [
        TimelineMark(
            at=step.at,
            style=_STOP_MARKS.get(step.rule, "plain") if step.kind == "stop" else _MARKS.get(step.kind, "plain small"),
            words=_words(step),
            text=short(step.text),
            gap=round(1000 * min(gap / working, IDLE_SHARE if idle else 1)),
            idle=idle,
        )
        for step, (gap, idle) in zip(steps, gaps, strict=True)
    ]


def condensed(marks: list[TimelineMark]) -> list[tuple[TimelineMark, int]]:
    """The first of each series of identical marks, and the length of the series."""
    rows = [list(row) for _, row in groupby(marks, lambda mark: (mark.words, mark.text))]
    return [(row[0], len(row)) for row in rows]


def summary(run: RunStory) -> str:
    kinds = Counter(step.kind for step in run.steps)
    unit = "session" if kinds["session"] and not kinds["stop"] else "stop"
    parts = [f"{kinds['landed']} landed" if kinds["landed"] else units.count(kinds[unit], unit)]
    used = [step.used for step in run.steps if step.used.minutes is not None]
    if run.child:
        parts.append("child run")
    elif used and run.state != "active":  # for an active run, the last logged figure is out of date
        parts += [units.work(used[-1].minutes), "" if used[-1].dollars is None else units.money(used[-1].dollars)]
    return " · ".join(filter(None, [*parts, "unverified" if run.state == "done" and not run.verified else ""]))


def _words(step: RunStep) -> str:
    if step.kind == "stop":
        return f"{'let go' if not step.held else 'would hold' if step.observed else 'held'}: {units.plain(step.rule)}"
    return _WORDS.get(step.kind, units.plain(step.kind))
