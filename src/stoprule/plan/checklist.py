"""Reads a Markdown plan into units. Lines are numbered from 0 here, and from 1 in what is returned."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import groupby

from stoprule.plan import headings, names
from stoprule.plan.markdown import FRONT_MATTER, Heading
from stoprule.plan.model import FoundPlan, FoundUnit, Remark, TextSpan, TickMark, UnitKind
from stoprule.plan.page import TASK, Checkbox, MarkdownPage, box_in, column

_STEP = re.compile(r"(?i)\W*+step\s+\d")
_PARALLEL = re.compile(r"(?<!`)\[P\](?![(`])")
_HEADING_TEXT = re.compile(r"(?:\s*+#++\s++|\s*+)(.*?)(?:\s#++)?$")


@dataclass
class _Part:
    """The lines of one unit."""

    line: int
    end: int
    title: str
    above: tuple[Heading, ...]
    boxes: list[Checkbox]
    is_heading: bool = False


def read(text: str, unit_kind: UnitKind) -> FoundPlan:
    page = MarkdownPage(text)
    listed = {label for box in page.boxes if (label := headings.numbering(box.title))}
    steps, doubtful = headings.without_boxes(page.parents, [box.headings for box in page.boxes], listed)
    tasks = {box.task for box in page.boxes}
    steps = [step for step in steps if tasks.isdisjoint(page.parents[step])]
    parts = _by_heading(page) if unit_kind == "heading" else [_item(page, box) for box in page.boxes]
    parts = _with_steps(page, parts, steps)
    entries = [_entry(page, part) for part in parts]
    _set_order(page, parts, entries)
    remarks = [
        *page.hidden_boxes(),
        *page.near_boxes(),
        *page.bare_headings({*steps}),
        *page.bare_tags(),
        *(_over_open(box) for box in page.boxes if box.ticked and box.open_inside),
        *(Remark(heading.line + 1, "numbered_heading") for heading in doubtful),
        *_set_names(page, parts, entries),
    ]
    return FoundPlan(
        entries=entries,
        remarks=remarks,
        opening=_opening(page, parts),
        fits_headings=unit_kind == "item" and _are_steps(page.boxes),
    )


def _item(page: MarkdownPage, box: Checkbox) -> _Part:
    """A unit's details run to the next box or heading, because a step's code is often not indented under it."""
    end, lines = box.line + 1, page.lines
    while end < len(lines) and end not in page.outermost and end not in page.headings:
        if end not in page.quoted and column(lines[end]) < column(lines[box.line]) and lines[end].lstrip()[:2] == "- ":
            break  # the next entry of a list that the box is in
        end += 1
    return _Part(box.line, end, box.title, box.headings, [box])


def _by_heading(page: MarkdownPage) -> list[_Part]:
    """A box that is under no heading is a unit of its own."""
    parts, limit = [], len(page.lines)
    groups = [(owner, list(boxes)) for owner, boxes in groupby(page.boxes, lambda box: box.owner)]
    first = dict(reversed(groups))
    for owner, boxes in reversed(groups):
        if not owner:
            parts += [_item(page, box) for box in reversed(boxes)]
            continue
        own = owner if first[owner] is boxes else boxes[0].headings[-1]
        end = _section_end(page, owner, own.line, limit)
        parts.append(_Part(own.line, end, own.title, page.parents[own], boxes, is_heading=True))
        limit = own.line
    return parts[::-1]


def _with_steps(page: MarkdownPage, parts: list[_Part], steps: list[Heading]) -> list[_Part]:
    """Adds the numbered headings that have no box, and ends each unit at its last text before the next."""
    for step in steps:
        end = _section_end(page, step, step.line, len(page.lines))
        parts.append(_Part(step.line, end, step.title, page.parents[step], [], is_heading=True))
    parts.sort(key=lambda part: part.line)
    limit = len(page.lines)
    for part in reversed(parts):
        part.end, limit = min(part.end, limit), part.line
        while part.end > part.line + 1 and not page.lines[part.end - 1].strip():
            part.end -= 1
    return parts


def _section_end(page: MarkdownPage, heading: Heading, start: int, limit: int) -> int:
    ends = (n for n in range(start + 1, limit) if n in page.headings and page.headings[n].level <= heading.level)
    return next(ends, limit)


def _entry(page: MarkdownPage, part: _Part) -> FoundUnit:
    marks = [_box_mark(page, box) for box in part.boxes] or [_heading_mark(page, page.headings[part.line])]
    ticked = page.lines[part.line : part.end]
    for box, mark in zip(part.boxes, marks, strict=False):
        line = page.lines[box.line]
        ticked[box.line - part.line] = line[: box.columns.start] + mark.done + line[box.columns.end :]
    return FoundUnit(
        id=names.own_id(part.title),
        title=part.title,
        done=all(box.ticked for box in part.boxes) if part.boxes else page.headings[part.line] in page.done,
        line=part.line + 1,
        last_line=part.end,
        span=TextSpan(page.starts[part.line], page.starts[part.end - 1] + len(page.lines[part.end - 1])),
        marks=marks,
        headings=[heading.title for heading in part.above],
        details=_trimmed(page.lines[part.line + 1 : part.end]),
        details_when_done=_trimmed(ticked[1:]) if part.is_heading else None,
        remarks_when_done=[_over_open(box) for box in part.boxes if not box.ticked and box.open_inside],
    )


def _box_mark(page: MarkdownPage, box: Checkbox) -> TickMark:
    (start, end), offset = box.columns, page.starts[box.line]
    now = page.lines[box.line][start:end]
    close = "\\]" if now.endswith("\\]") else "]"
    done, empty = ("[x" + close, "[ " + close) if now[0] == "[" else ("☑", "☐")
    if done == "[x]" and page.lines[box.line][end : end + 1] == "(":
        done = "[x] "  # or it would be a link
    return TickMark(TextSpan(offset + start, offset + end), *((now, empty) if box.ticked else (done, now)))


def _heading_mark(page: MarkdownPage, heading: Heading) -> TickMark:
    found = _HEADING_TEXT.match(page.lines[heading.line].rstrip())
    assert found
    start, end = (page.starts[heading.line] + at for at in found.span(1))
    if heading in page.done:
        return TickMark(TextSpan(start, end), found[1], headings.undone(found[1]))
    return TickMark(TextSpan(end, end), " (done)", "")


def _over_open(box: Checkbox) -> Remark:
    return Remark(box.line + 1, "ticked_over_open", tuple(line + 1 for line in box.open_inside))


def _trimmed(lines: list[str]) -> list[str]:
    text = "\n".join(line.rstrip() for line in lines).strip("\n")
    return text.split("\n") if text else []


def _set_order(page: MarkdownPage, parts: list[_Part], entries: list[FoundUnit]) -> None:
    """Neighbouring units under one heading share a stage, unless the plan orders them one by one."""
    marked = [bool(_PARALLEL.search(part.title)) for part in parts]
    tasks = [None if part.is_heading else part.boxes[0].task for part in parts]
    uses_marks = any(marked)
    shares = [
        is_marked or not (uses_marks or part.is_heading or task)
        for part, is_marked, task in zip(parts, marked, tasks, strict=True)
    ]
    last_of = {task: index for index, task in enumerate(tasks)}
    intros: dict[Heading, str] = {}
    for index, (part, entry) in enumerate(zip(parts, entries, strict=True)):
        is_joined = index and shares[index] and shares[index - 1] and part.above == parts[index - 1].above
        entry.stage = entries[index - 1].stage if is_joined else index
        entry.is_step = bool(tasks[index]) and last_of[tasks[index]] != index
        if part.above and part.above[-1] not in intros:
            heading = part.above[-1]
            intros[heading] = "\n".join(_trimmed(page.lines[heading.line + 1 : _intro_end(page, heading)]))
        entry.intro = intros[part.above[-1]] if part.above and not (part.is_heading and part.boxes) else ""


def _intro_end(page: MarkdownPage, heading: Heading) -> int:
    lines = range(heading.line + 1, len(page.lines))
    return next((n for n in lines if n in page.headings or n in page.outermost), len(page.lines))


def _set_names(page: MarkdownPage, parts: list[_Part], entries: list[FoundUnit]) -> set[Remark]:
    known = names.Names(entries, [_labels(page, part) for part in parts])
    under: dict[Heading, list[names.Line]] = {}  # the dependency lines of each numbered heading
    for number, (part, entry) in enumerate(zip(parts, entries, strict=True), 1):
        for heading in part.above:
            if heading not in under:
                # A heading over the whole plan can only name work in other files.
                is_whole = heading in parts[0].above and heading in parts[-1].above
                label = None if is_whole else names.heading_label(heading.title)
                end = _intro_end(page, heading)
                lines = (
                    (names.Line(*each, label.word != "task") for each in page.prose(heading.line, end)) if label else ()
                )
                under[heading] = names.with_names(lines)
        own = [names.Line(part.line, part.title)]
        for line, text in page.prose(part.line + 1, part.end):
            own.append(names.Line(line, text, not (part.is_heading or line in page.nested or line == part.line + 1)))
        above = [line for heading in part.above for line in under[heading]]
        entry.named_after = known.named_by(number, above + names.with_names(own))
    return set(known.remarks)


def _labels(page: MarkdownPage, part: _Part) -> list[headings.Numbering | None]:
    own = names.heading_label(part.title) if part.is_heading else names.label(part.title, part.boxes[0].bullet)
    inside = (box_in(*each) for each in page.prose(part.line + 1, part.end))
    return [own, *(names.label(box.title) for box in inside if box)]


def _opening(page: MarkdownPage, parts: list[_Part]) -> str:
    """The text before the first unit, without the heading and text that are only about that unit's section."""
    if not parts:
        return ""
    first = parts[0]
    own = [
        each
        for each in first.above
        if TASK.match(each.title)
        or (each not in parts[-1].above and (each.level > 1 or headings.numbering(each.title)))
    ]
    text = "\n".join(page.lines[: own[0].line if own else first.line])
    return FRONT_MATTER.sub("", text).strip()


def _are_steps(boxes: list[Checkbox]) -> bool:
    steps = [box for box in boxes if box.task or (box.headings and _STEP.match(box.title))]
    return len(steps) > len(boxes) / 2 and len(steps) >= 2 * len({box.owner for box in steps}) > 2
