"""Reads Ralph's `prd.json` and Task Master's `tasks.json`, with each value's position, so a tick rewrites only that."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from stoprule.plan.model import FoundPlan, FoundUnit, Remark, TextSpan, TickMark
from stoprule.plan.page import line_starts

_DECODER = json.JSONDecoder(strict=False)  # people type line breaks and tabs into strings
_GAP = re.compile(r"[\s,:\ufeff]*+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BEADS = re.compile(r'\ufeff?\s*+\{[^\n]*"(?:issue_type|created_at)"')
_LEFT_OUT = ("cancelled", "deferred")
_NOT_SHOWN = {"id", "title", "passes", "status", "priority", "dependsOn", "dependencies", "subtasks", "updatedAt"}


class Value(NamedTuple):
    data: Any
    span: TextSpan


class _Format(NamedTuple):
    state: str
    done: str
    open: str
    dependencies: str
    notes: str


_RALPH = _Format("passes", "true", "false", "dependsOn", "notes")
_TASK_MASTER = _Format("status", '"done"', '"pending"', "dependencies", "details")


def readable(text: str) -> str:
    """The text at the same length, with a replacement character for each byte that was not UTF-8."""
    return _SURROGATE.sub("\ufffd", text)


def children(text: str, start: int) -> Iterator[Value]:
    """The values of the valid list that starts here, or an object's names and values in turn."""
    end = start + 1
    while text[start := _skip(text, end)] not in "]}":
        data, end = _DECODER.raw_decode(text, start)
        yield Value(data, TextSpan(start, end))


def members(text: str, start: int) -> dict[str, Value]:
    found = children(text, start)
    return {name.data: value for name, value in zip(found, found, strict=True)}


def _skip(text: str, at: int) -> int:
    found = _GAP.match(text, at)
    return found.end() if found else at


def read(text: str, tag: str | None) -> FoundPlan:
    try:
        data = _DECODER.decode(text.replace("\ufeff", " ", text.startswith("\ufeff")))
        top = members(text, _skip(text, 0)) if isinstance(data, dict) else {}
        if isinstance(top.get("userStories", Value(None, TextSpan(0, 0))).data, list):
            return _layout(text, _RALPH, top["userStories"], [top["userStories"]], data)
        return _task_master(text, top, tag)
    except (ValueError, RecursionError) as error:
        if _BEADS.match(text) and getattr(error, "msg", "") == "Extra data":
            return _refused(Remark(1, "other_format", names=("beads",)))
        why = getattr(error, "msg", "a value is too long or too deeply nested")
        return _refused(Remark(getattr(error, "lineno", 1), "bad_json", names=(why,)))


def _refused(remark: Remark) -> FoundPlan:
    return FoundPlan(remarks=[remark])


def _task_master(text: str, top: dict[str, Value], tag: str | None) -> FoundPlan:
    tags = {name: members(text, each.span.start) for name, each in top.items() if isinstance(each.data, dict)}
    tags = {
        name: each for name, each in (tags | {"master": top} if "tasks" in top else tags).items() if _has_tasks(each)
    }
    if not tags:
        name = "beads" if "issue_type" in top else "JSON with no `userStories` or `tasks`"
        return _refused(Remark(1, "other_format", names=(name,)))
    used = [name for name, each in tags.items() if each["tasks"].data]
    chosen = tag or (used[0] if len(used) == 1 else "master")
    if chosen not in tags or (not tag and used and chosen not in used):
        return _refused(Remark(1, "unknown_tag", names=tuple(map(readable, tags))))
    about = tags[chosen].get("metadata")
    lists = [each["tasks"] for each in tags.values()]
    layout = _layout(text, _TASK_MASTER, tags[chosen]["tasks"], lists, about.data if about else {})
    if not tag and used[1:]:
        layout.remarks.append(Remark(1, "other_tags", names=tuple(readable(name) for name in used if name != chosen)))
    return layout


def _has_tasks(fields: dict[str, Value]) -> bool:
    return "tasks" in fields and isinstance(fields["tasks"].data, list)


def _layout(text: str, form: _Format, own: Value, lists: list[Value], about: object) -> FoundPlan:
    spans = sorted(each.span for each in lists)
    layout = FoundPlan(notes_field=form.notes, lists=TextSpan(spans[0].start, spans[-1].end))
    layout.opening = _text(about.get("description") or "") if isinstance(about, dict) else ""
    starts, kept = line_starts(text), []
    for task, span in children(text, own.span.start):
        line = bisect_right(starts, span.start)
        if wrong := _wrong_field(task, form):
            layout.remarks.append(Remark(line, "bad_field", names=(wrong,)))
            continue
        layout.ids.append(name := _text(task.get("id", "")))
        if form is _TASK_MASTER and _status(task) in _LEFT_OUT:
            continue
        title = " ".join(_text(task.get("title") or task.get("description") or name).split())
        is_done = task.get("passes") is True if form is _RALPH else _status(task) in ("done", "completed")
        kept.append(task)
        layout.entries.append(
            FoundUnit(
                id=name,
                title=title,
                done=is_done,
                line=line,
                last_line=bisect_right(starts, span.end - 1),
                span=span,
                marks=[_mark(text, span, form, is_done)],
                details=list(_details(task)),
            )
        )
    _set_names(layout, kept, form)
    if form is _RALPH:
        _set_priorities(layout.entries, kept)
    return layout


def _wrong_field(task: Any, form: _Format) -> str:
    if not isinstance(task, dict) or not (task.get("title") or task.get("description")):
        return "title"
    if form.state not in task and task.keys() & {"status", "passes", "done", "completed"}:
        return form.state  # this is another tool's file, and its finished work would be redone
    kinds: dict[str, Any] = {"id": str | int | float, form.dependencies: list | None}
    kinds |= {"passes": bool | None} if form is _RALPH else {"status": str | None}
    wrong = [name for name, kind in kinds.items() if name in task and not isinstance(task[name], kind)]
    return "priority" if form is _RALPH and _priority(task) is None else wrong[0] if wrong else ""


def _status(task: dict[str, Any]) -> str:
    return _text(task.get("status") or "pending").lower()


def _priority(story: dict[str, Any]) -> float | None:
    written = str(story.get("priority")).strip().lower()
    words = {"critical": 0, "high": 1, "medium": 2, "low": 3, "none": float("inf")}
    return float(written.removeprefix("p")) if re.fullmatch(r"p?-?\d+(\.\d+)?", written) else words.get(written)


def _mark(text: str, span: TextSpan, form: _Format, is_done: bool) -> TickMark:
    fields = members(text, span.start)
    if form.state not in fields:
        end = next(iter(fields.values())).span.end
        return TickMark(TextSpan(end, end), f', "{form.state}": {form.done}', "")
    at = fields[form.state].span
    return TickMark(at, form.done, form.open if is_done else text[at.start : at.end])


def _text(value: object) -> str:
    value = int(value) if isinstance(value, float) and value.is_integer() else value  # 3.0 is task 3
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return readable(text).replace("\0", "").strip()


def _details(task: dict[str, Any]) -> Iterator[str]:
    """Every field that says something about the work, since people add their own."""
    for name, value in task.items():
        if name not in _NOT_SHOWN and value:
            label = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _text(name)).capitalize() + ":"
            lines = [f"- {_text(each)}" for each in value] if isinstance(value, list) else [_text(value)]
            yield from "\n".join(lines if name == "description" else [label, *lines]).splitlines()
    for part in task["subtasks"] if isinstance(task.get("subtasks"), list) else []:
        part = part if isinstance(part, dict) else {"title": part}
        if _status(part) not in _LEFT_OUT:
            yield f"Subtask ({_status(part)}): {_text(part.get('title', ''))}"
            yield from (f"  {line}" for line in _details(part))


def _set_names(layout: FoundPlan, tasks: list[dict[str, Any]], form: _Format) -> None:
    numbers, counts = {entry.id: number for number, entry in enumerate(layout.entries, 1)}, Counter(layout.ids)
    for entry, task in zip(layout.entries, tasks, strict=True):
        named = set()
        for name in map(_text, task.get(form.dependencies) or []):
            if form is _TASK_MASTER and name not in counts and (name := name.partition(".")[0]) == entry.id:
                continue  # "3.2" is a subtask, and so a part of task 3
            if counts[name] != 1:
                layout.remarks.append(
                    Remark(entry.line, "repeated_id" if counts[name] else "unknown_id", names=(name,))
                )
            elif name in numbers:
                named.add(numbers[name])
            else:
                layout.remarks.append(Remark(entry.line, "left_out", names=(name,)))
        entry.named_after = sorted(named)


def _set_priorities(entries: list[FoundUnit], stories: list[dict[str, Any]]) -> None:
    priorities = [_priority(story) or 0 for story in stories]
    stage_of = {priority: stage for stage, priority in enumerate(sorted(set(priorities)))}
    names_order = any(story.get("dependsOn") is not None for story in stories)
    for entry, priority in zip(entries, priorities, strict=True):
        entry.priority, entry.stage = priority, 0 if names_order else stage_of[priority]


def with_note(text: str, span: TextSpan, field: str, words: str) -> str:
    """The text, with these words added to a field of the object at `span`."""
    fields = members(text, span.start)
    if field in fields:
        old, (start, end) = fields[field]
        new = [*old, words] if isinstance(old, list) else f"{_text(old)}\n\n{words}" if old else words
        return text[:start] + json.dumps(new, ensure_ascii=False) + text[end:]
    end, gap = max(each.span.end for each in fields.values()), text[span.start + 1 : _skip(text, span.start + 1)]
    return f'{text[:end]},{gap}"{field}": {json.dumps(words, ensure_ascii=False)}{text[end:]}'
