"""The runner's own changes to a plan. Each leaves every other byte as it was."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from stoprule.plan import json_plans
from stoprule.plan.model import Checklist
from stoprule.plan.page import LINE_END, NOTE, column
from stoprule.plan.reader import read

_PROSE = re.compile(r"(?:\r\n?+|\n)[ \t]*+(?![-*+] |#+ |\d+[.)] )\S")


def ticked(plan: Checklist, *keys: str) -> Checklist:
    """The plan with these units done, without parsing it again. A key that it does not have is skipped."""
    pieces, units, by_key, remarks = plan.pieces.copy(), plan.units.copy(), plan.by_key.copy(), plan.remarks.copy()
    for key in keys:
        if (unit := by_key.get(key)) and not unit.done:
            entry = plan.layout.entries[unit.number - 1]
            _put(pieces, entry.first_mark, (mark.done for mark in entry.marks))
            unit = replace(unit, done=True, details=entry.details_when_done or unit.details)
            units[unit.number - 1] = by_key[key] = unit
            remarks += entry.remarks_when_done
    return replace(plan, text="".join(pieces), pieces=pieces, units=units, by_key=by_key, remarks=sorted(remarks))


def reopened(plan: Checklist, key: str, words: str) -> Checklist:
    """The plan with that unit open, and a person's words in its text."""
    number = plan.by_key[key].number
    pieces, entry = plan.pieces.copy(), plan.layout.entries[number - 1]
    _put(pieces, entry.first_mark, (mark.open for mark in entry.marks))
    plan = reread(plan, "".join(pieces))
    text, span = plan.text, plan.layout.entries[number - 1].span
    words = json_plans.readable(words).replace("\0", "").strip()
    if not words:
        return plan
    if field := plan.layout.notes_field:
        return reread(plan, json_plans.with_note(text, span, field, f"{NOTE} {words}"))
    first = text[span.start : span.end]
    start = line_end(text) + ("" if first.startswith("#") else " " * (column(first) + 2))
    note = "".join(f"{start}{NOTE} {line}" for line in words.splitlines() if line.strip())
    if _PROSE.match(text, span.end):
        note += line_end(text)  # otherwise the note would join a following underlined heading
    return reread(plan, text[: span.end] + note + text[span.end :])


def reread(plan: Checklist, text: str) -> Checklist:
    return read(text, plan.file, plan.kind, plan.tag)


def line_end(text: str) -> str:
    found = LINE_END.search(text)
    return found[0] if found else "\n"


def _put(pieces: list[str], first_mark: int, marks: Iterable[str]) -> None:
    for index, mark in enumerate(marks, first_mark):
        pieces[2 * index + 1] = mark
