"""When each unit worked, waited and landed, from the log. Positions are in percent of the chart's width."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate, pairwise
from typing import NamedTuple

from stoprule.review import Review, UnitReview
from stoprule.store import history
from stoprule.store.db import Store

_AFTER = {
    "session": "working",
    "exited": "checking",
    "sent_back": "checking",
    "parked": "parked",
    "unparked": "checking",
}
_MARKED = ("sent_back", "parked", "landed")
_IDLE_SHARE = 0.06  # an idle period is drawn at most this wide, as a share of the working time


class Stretch(NamedTuple):
    """The time from one event of a unit to its next."""

    kind: str
    at: float
    text: str
    left: float
    width: float
    state: str

    @property
    def is_marked(self) -> bool:
        return self.kind in _MARKED


class Lane(NamedTuple):
    unit: UnitReview
    stretches: list[Stretch]
    # for the unit that this one last waited for: how many rows up it is, and where it ended
    follows: tuple[int, float] | None


class Timeline(NamedTuple):
    lanes: list[Lane]
    ticks: dict[float, float]  # the time at some positions


def of(store: Store, review: Review) -> Timeline:
    by_run = {key: unit.id for unit in review.units for key in unit.runs}
    logged = history.events(store, review.project, review.started, review.name)
    events = [it for it in logged if it["run"] == review.id and it["kind"] in (*_AFTER, "landed")]
    events = [it for it in events if it.get("unit_run", review.id) in by_run]
    if not events:
        return Timeline([], {})
    times = list(accumulate([*(it["at"] for it in events), 0 if review.is_over else store.now], max))
    busy, are_busy, places = set(), [], defaultdict(list)
    for at, event in enumerate(events):
        places[key := by_run[event.get("unit_run", review.id)]].append(at)
        busy.add(key) if _AFTER.get(event["kind"], "parked") != "parked" else busy.discard(key)
        are_busy.append(bool(busy) and (at + 1 < len(events) or review.state == "active"))
    lefts = _positions(times, are_busy)
    lanes, ends = list[Lane](), dict[int | None, tuple[float, int]]()
    for row, unit in enumerate(sorted(review.units, key=lambda unit: unit.number or float("inf"))):
        stretches = []
        for at, until in pairwise([*places[unit.id], len(events)]):
            kind, text = events[at]["kind"], events[at].get("text") or ""
            has_ended = kind == "landed" or (until == len(events) and unit.state in ("landed", "reopened", "dropped"))
            width = 0 if has_ended else lefts[until] - lefts[at]
            stretches.append(Stretch(kind, times[at], text, lefts[at], width, _AFTER.get(kind, "")))
        before = max((ends[number] for number in unit.after if number in ends), default=None) if stretches else None
        lanes.append(
            Lane(unit, stretches, (row - before[1], before[0]) if before and before[0] <= stretches[0].left else None)
        )
        if stretches:
            ends[unit.number] = stretches[-1].left, row
    ticks = [min(bisect_left(lefts, share), len(events)) for share in (0, 25, 50, 75, 99.9)]
    return Timeline(
        lanes,
        {lefts[at]: times[at] for at, next_ in pairwise([*ticks, -1]) if next_ < 0 or lefts[next_] - lefts[at] > 14},
    )


def _positions(times: list[float], are_busy: list[bool]) -> list[float]:
    """Idle periods are shortened, or hours of waiting for an answer would squeeze the work into a corner."""
    gaps = [(end - start, is_busy) for (start, end), is_busy in zip(pairwise(times), are_busy, strict=True)]
    longest_idle = _IDLE_SHARE * sum(gap for gap, is_busy in gaps if is_busy)
    sums = list(accumulate((gap if is_busy else min(gap, longest_idle) for gap, is_busy in gaps), initial=0.0))
    return [round(100 * each / (sums[-1] or 1), 2) for each in sums]
