"""A plan is a Markdown checklist. Each outermost checkbox is a unit of work, and what is nested in it is its detail."""

from __future__ import annotations

import re

from stoprule.record import Record

_BULLET = re.compile(r"(?:[-*+•]|\d{1,9}[.)])(?:\s+|(?=\[)|$)")
_BOX = re.compile(r"\[\s*(?:(?P<tick>[xX✓✔])|[~/])?\s*\](?![(\[])\s*(?P<title>\S.*)")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_CODE_INDENT = 4


class Item(Record):
    number: int
    title: str
    ticked: bool
    details: list[str] = []


def items(text: str) -> list[Item]:
    found: list[Item] = []
    lists: list[tuple[int, Item | None]] = []  # the open list entries: the column of each bullet, and its unit
    closer: str | None = None  # the pattern that ends the code block or comment that we are in
    for line in text.removeprefix("\ufeff").expandtabs(4).splitlines():
        words = line.strip()
        column = len(line) - len(line.lstrip())
        while words and not closer and lists and column <= lists[-1][0]:
            lists.pop()
        unit = lists[-1][1] if lists else None
        if unit:
            unit.details.append(line.rstrip())
        if closer:
            closer = None if re.search(closer, words) else closer
            continue
        bullet = _BULLET.match(words)
        content = words[bullet.end() :] if bullet else words
        if column >= _CODE_INDENT and not lists:
            continue
        closer = _opened_by(content)
        if bullet:
            if not unit and (box := _BOX.match(content)):
                unit = Item(number=len(found) + 1, title=box["title"], ticked=bool(box["tick"]))
                found.append(unit)
            lists.append((column + 1, unit))  # one stray space does not nest an entry
    return found


def unticked(plan: list[Item]) -> list[Item]:
    return [item for item in plan if not item.ticked]


def ticks(plan: list[Item]) -> int:
    return sum(item.ticked for item in plan)


def _opened_by(content: str) -> str | None:
    if fence := _FENCE.match(content):
        return f"^{fence[0]}+$"
    return "-->" if content.startswith("<!--") and "-->" not in content else None
