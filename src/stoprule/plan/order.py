"""Which unit waits for which.

A plan implies stages, by its headings, `[P]` marks or priorities, and each stage waits for all before it. A unit may
also name others. One that names a unit of a later stage is moved to after it, so the two form no cycle.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from stoprule.plan.model import Checklist, FoundUnit, Remark, Unit
from stoprule.text import short


def stages(entries: list[FoundUnit]) -> tuple[list[int], list[Remark]]:
    """Each unit's stage, counted from 0 without gaps, and the cycle if there is one."""
    ranks = {number: (entry.stage, 0, entry.stage) for number, entry in enumerate(entries, 1)}
    named = {number: entry.named_after for number, entry in enumerate(entries, 1) if entry.named_after}
    # The usual case needs no graph, which is large when many units each name a whole heading.
    is_in_order = all(others[-1] < number for number, others in named.items()) and all(
        first.stage <= second.stage for first, second in pairwise(entries)
    )
    cycles = []
    try:
        for number in [] if is_in_order else TopologicalSorter(named).static_order():
            latest = max((ranks[other] for other in named.get(number, [])), default=ranks[number])
            if latest > ranks[number]:
                ranks[number] = (latest[0], latest[1] + 1, ranks[number][2])
    except CycleError as error:
        cycle = [entries[number - 1] for number in reversed(error.args[1])]
        cycles.append(Remark(cycle[0].line, "cycle", names=tuple(each.id or short(each.title, 40) for each in cycle)))
    stage_of = {rank: stage for stage, rank in enumerate(sorted(set(ranks.values())))}
    return [stage_of[rank] for rank in ranks.values()], cycles


def ready(plan: Checklist, busy: Container[str], named_only: bool) -> Iterator[Unit]:
    """The open units that wait for nothing and are not `busy`, in the order to start them."""
    stage = None
    is_met: dict[int, bool] = {}  # by the list's identity: units that name the same heading share one
    for number in plan.order:
        unit = plan.units[number - 1]
        if unit.done:
            continue
        if not named_only and stage not in (None, unit.stage):
            return
        stage, named = unit.stage, unit.named_after
        if id(named) not in is_met:
            is_met[id(named)] = all(plan.units[other - 1].done for other in named)
        if is_met[id(named)] and unit.key not in busy:
            yield unit
