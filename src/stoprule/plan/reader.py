"""Picks the reader for a plan's format, and gives the units their keys and order."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from itertools import pairwise

from stoprule.plan import checklist, json_plans, order
from stoprule.plan.markdown import FRONT_MATTER
from stoprule.plan.model import Checklist, FoundPlan, FoundUnit, Remark, Unit, UnitKind
from stoprule.text import digest

_JSON = re.compile(r'\ufeff?\s*+(?:\{\s*+["}]|\[\s*+\{)')
_YAML = re.compile(r"(?m)^\w+:\s*\n\s*- \w+:")
_BACKLOG_FIELDS = ("\nid:", "\nstatus:", "\ncreated_date:")


def read(text: str, file: str = "", unit_kind: UnitKind = "item", tag: str | None = None) -> Checklist:
    """Never raises: whatever is wrong with the text is in `unclear`."""
    layout = _layout(text, file.lower(), unit_kind, tag)
    layout.text, entries = text, layout.entries
    stages, cycles = order.stages(entries)
    members: dict[int, list[int]] = {-1: []}
    for number, stage in enumerate(stages, 1):
        members.setdefault(stage, []).append(number)
    units = [
        Unit(
            key=key,
            number=number,
            title=entry.title,
            done=entry.done,
            line=entry.line,
            last_line=entry.last_line,
            headings=entry.headings,
            intro=entry.intro,
            details=entry.details,
            named_after=entry.named_after,
            stage=stage,
            stage_before=members[stage - 1],
            is_step=entry.is_step,
        )
        for number, (entry, key, stage) in enumerate(zip(entries, _keys(entries), stages, strict=True), 1)
    ]
    return Checklist(
        file=file,
        text=text,
        kind=unit_kind,
        tag=tag,
        units=units,
        remarks=sorted(layout.remarks + cycles),
        opening=layout.opening,
        fits_headings=layout.fits_headings,
        order=sorted(range(1, len(units) + 1), key=lambda number: (stages[number - 1], entries[number - 1].priority)),
        by_key={unit.key: unit for unit in units},
        layout=layout,
        pieces=_pieces(text, entries),
    )


def _layout(text: str, file: str, unit_kind: UnitKind, tag: str | None) -> FoundPlan:
    if "\0" in text:
        return FoundPlan(remarks=[Remark(text.count("\n", 0, text.index("\0")) + 1, "not_text")])
    readable = json_plans.readable(text)
    front = FRONT_MATTER.match(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    if file.endswith((".yaml", ".yml")):
        return _other_format("YAML")
    if front and all(name in front[0] for name in _BACKLOG_FIELDS):
        return _other_format("Backlog.md")
    if file.endswith((".json", ".jsonl")) or _JSON.match(text):
        layout = json_plans.read(readable, tag)
    else:
        layout = checklist.read(readable, unit_kind)
    if not layout.entries and _YAML.search(text):
        return _other_format("YAML")
    if not layout.entries and not any(remark.is_refusal for remark in layout.remarks):
        layout.remarks.append(Remark(1, "no_units"))
    if readable != text:
        layout.remarks.append(Remark(text.count("\n", 0, readable.index("\ufffd")) + 1, "not_utf8"))
    return layout


def _other_format(name: str) -> FoundPlan:
    return FoundPlan(remarks=[Remark(1, "other_format", names=(name,))])


def _keys(entries: list[FoundUnit]) -> list[str]:
    """A key without an id is a digest, because keys are stored and shown where a title would need redacting."""
    ids, seen, keys = Counter(entry.id for entry in entries), Counter[str](), []
    for entry in entries:
        if entry.id and ids[entry.id] == 1:
            keys.append(entry.id)
        else:
            words = "\n".join([*entry.headings, " ".join(entry.title.split())])
            name = digest(unicodedata.normalize("NFC", words).encode())
            seen[name] += 1
            keys.append(f"{name}-{seen[name]}")
    return keys


def _pieces(text: str, entries: list[FoundUnit]) -> list[str]:
    cuts = [0]
    for entry in entries:
        entry.first_mark = len(cuts) // 2
        cuts += [cut for mark in entry.marks for cut in mark.span]
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]
