"""A plan is a Markdown checklist. Each outermost checkbox is a unit of work, and what is nested in it is its detail."""

from __future__ import annotations

from stoprule.record import Record


class Item(Record):
    number: int
    title: str
    ticked: bool
    details: list[str] = []


def items(text: str) -> list[Item]:
    from stoprule.core import checklist  # the hook loads this module, and seldom needs the Markdown parser

    return [
        Item(number=number, title=box.title, ticked=box.ticked, details=box.nested)
        for number, box in enumerate(checklist.boxes(text), 1)
    ]


def unticked(plan: list[Item]) -> list[Item]:
    return [item for item in plan if not item.ticked]


def ticks(plan: list[Item]) -> int:
    return sum(item.ticked for item in plan)
