"""Applies the harmless part of one edit of a plan to another version of that plan.

The edit is split into changes: the text of the units being ticked, new open units, and the prose between units. Edits
to other units are dropped. A change is kept only if the plan, read again with it, has its other units unchanged.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import count, pairwise
from typing import NamedTuple

from stoprule.plan.edits import line_end, reread, ticked
from stoprule.plan.model import Checklist, TextSpan, Unit
from stoprule.plan.page import LINE_END, line_starts

_MOST_READS = 40  # an edit with many harmful changes must not delay a landing
_UNIT = "\0"  # starts the one row that stands for a whole unit in a diff; no readable plan has this character


class Merged(NamedTuple):
    plan: Checklist
    added: list[Unit]


class _Change(NamedTuple):
    span: TextSpan
    text: str
    adds: tuple[str, ...] = ()  # the keys, in the edited plan, of the new units in it


def is_ticked(base: Checklist, edited_text: str, key: str) -> bool:
    """Whether the edit leaves that unit ticked, even if it has reworded it."""
    if key not in base.by_key or edited_text == base.text:
        return key in base.by_key and base.by_key[key].done
    if edited_text == ticked(base, key).text:
        return True
    unit = _counterparts(base, edited := reread(base, edited_text), [key]).get(key)
    return bool(unit and unit.done and _boxes(edited, unit) >= _boxes(base, base.by_key[key]))


def merged(base: Checklist, edited_text: str, onto: Checklist, ticks: Sequence[str]) -> Merged:
    """`onto` with `ticks` ticked, and with what is harmless in the edit from `base` to `edited_text`."""
    result, keys = onto, [key for key in ticks if key in onto.by_key]
    if edited_text not in (base.text, onto.text) and edited_text != ticked(base, *ticks).text:
        edited = reread(base, edited_text)
        # Each side may have added a unit of its own under the same id.
        clashes = {new.key for new in _new(base, edited) if new.title != onto.by_key.get(new.key, new).title}
        keys = [key for key in keys if key not in clashes]
        if not edited.unclear and not onto.unclear and bool(edited.layout.lists) == bool(onto.layout.lists):
            result = _Merge(_parsed(base), edited, _parsed(onto), ticks).result()
    added = [] if result is onto else [unit for unit in _new(onto, result) if not unit.done]
    return Merged(ticked(result, *keys), added)


def successor(before: Checklist, candidates: list[Checklist]) -> Checklist | None:
    """The file that a plan has become: one that kept most of its units. Of several, the one with most left to do."""
    titles = {unit.title for unit in before.units}
    alike = [each for each in candidates if len(titles & {unit.title for unit in each.units}) > len(titles) / 2]
    return max(alike, key=lambda each: sum(not unit.done for unit in each.units), default=None)


def _parsed(plan: Checklist) -> Checklist:
    """The plan with up-to-date spans, since a tick may have made its text longer."""
    return plan if plan.text == plan.layout.text else reread(plan, plan.text)


def _new(before: Checklist, after: Checklist) -> list[Unit]:
    return [unit for unit in after.units if unit.key not in before.by_key]


def _counterparts(base: Checklist, edited: Checklist, own: Sequence[str]) -> dict[str, Unit]:
    """Each unit's edited version, by its old key, even if it was moved, gained words, or is `own` and reworded."""
    found = {key: unit for key, unit in edited.by_key.items() if key in base.by_key}
    fresh: dict[str, list[Unit]] = {}
    for unit in _new(base, edited):
        fresh.setdefault(unit.title, []).append(unit)
    for unit in _new(edited, base):
        if fresh.get(unit.title):
            found[unit.key] = fresh[unit.title].pop(0)
    taken = {unit.key for unit in found.values()}
    gone: dict[int, list[Unit]] = {}  # by the number, in the edited plan, of the last unit before them that stayed
    place = 0
    for unit in base.units:
        if unit.key in found:
            place = found[unit.key].number
        else:
            gone.setdefault(place, []).append(unit)
    for place, olds in gone.items():
        end = next((n for n in range(place, len(edited.units)) if edited.units[n].key in taken), len(edited.units))
        news = edited.units[place:end]
        in_place = {old.key: new for old, new in zip(olds, news, strict=True)} if len(olds) == len(news) else {}
        for old in olds:
            new = in_place.get(old.key)
            if old.key in own and not (new and new.done):
                new = max(news, key=lambda each: _likeness(old, each), default=None)
                new = new if new and _likeness(old, new) > 0.5 else None
            if new and new.key not in taken and (old.key in own or _likeness(old, new) == 1):
                found[old.key] = new
                taken.add(new.key)
    return found


def _boxes(plan: Checklist, unit: Unit) -> int:
    """The unit's number of boxes. Deleting a box under a heading must not count as finishing it."""
    return len(plan.layout.entries[unit.number - 1].marks)


def _likeness(old: Unit, new: Unit) -> float:
    """1 if the new title has all the words of the old one."""
    words, others = (set(re.findall(r"\w+", unit.title.lower())) for unit in (old, new))
    return len(words & others) / len(words) if words else 0


def _source(plan: Checklist, unit: Unit) -> str:
    start, end = plan.layout.entries[unit.number - 1].span
    return LINE_END.sub("\n", plan.text[start:end])


def _rows(plan: Checklist, names: dict[str, str]) -> tuple[list[str], list[int]]:
    """The plan's lines, with one row for each unit (in JSON, one for all), and where each row starts."""
    text, starts = plan.text, line_starts(plan.text)
    rows, places, line = [], [], 0
    whole = {unit.line - 1: (unit.last_line, names.get(unit.key, unit.key)) for unit in plan.units}
    if lists := plan.layout.lists:
        first, last = (sum(start <= at for start in starts) for at in lists)
        whole = {first - 1: (last, "")}
    starts += [len(text)] * (starts[-1] < len(text))
    while line < len(starts) - 1:
        places.append(starts[line])
        rows.append(_UNIT + whole[line][1] if line in whole else text[starts[line] : starts[line + 1]].rstrip("\r\n"))
        line = whole[line][0] if line in whole else line + 1
    return rows, [*places, len(text)]


class _Merge:
    def __init__(self, base: Checklist, edited: Checklist, onto: Checklist, own: Sequence[str]) -> None:
        self.base, self.edited, self.onto, self.own = base, edited, onto, set(own)
        self.now = _counterparts(base, edited, own)
        self.old_keys = {unit.key: key for key, unit in self.now.items()}
        there = {unit.title for unit in _new(base, onto)}
        fresh = [unit for unit in edited.units if unit.key not in self.old_keys and unit.title not in there]
        self.new = self._with_free_ids([unit for unit in fresh if not unit.done or unit.key in self.own])
        self.kept: list[_Change] = []
        self.plan, self.reads = onto, 0

    def result(self) -> Checklist:
        self._keep([*self._own_changes(), *self._other_changes()])
        placed = {key for change in self.kept for key in change.adds}
        self.reads = 0
        self._keep([self._appended(key) for key in self.new if key not in placed])
        return self.plan

    def _with_free_ids(self, units: list[Unit]) -> dict[str, str]:
        """Each new unit's text. Two agents that each add a unit will pick the same next id."""
        taken, free = {*self.onto.layout.ids, *self.onto.by_key}, {}
        used = taken | self.edited.by_key.keys()
        for unit in units:
            if unit.key in taken and (found := re.fullmatch(r"([A-Za-z-]*)(\d{1,9})", unit.key)):
                names = (f"{found[1]}{number:0{len(found[2])}}" for number in count(int(found[2])))
                free[unit.key] = next(name for name in names if name not in used)
                used.add(free[unit.key])

        def renamed(text: str) -> str:
            return re.sub(r"[\w-]+(?:\.\d+)?", lambda word: free.get(word[0], word[0]), text)

        texts = {unit.key: _source(self.edited, unit) for unit in units}
        if not any(name.isdecimal() for name in free):
            return {key: renamed(text) for key, text in texts.items()}
        for field in (r'"id"\s*:[^,}]*', r'"dependencies"\s*:[^\]}]*'):  # a number in any other field is not an id
            texts = {key: re.sub(field, lambda found: renamed(found[0]), text, count=1) for key, text in texts.items()}
        return texts

    def _own_changes(self) -> Iterator[_Change]:
        for key in self.own & self.now.keys() & self.onto.by_key.keys():
            was, now = _source(self.base, self.base.by_key[key]), _source(self.edited, self.now[key])
            if self.now[key].title != self.base.by_key[key].title and self.now[key].key != key:
                if self.onto.layout.lists:
                    continue
                now = "\n".join(was.split("\n")[:1] + now.split("\n")[1:])  # its key is made of its title
            unit = self.onto.by_key[key]
            is_edited = (unit.title, unit.details) != (self.now[key].title, self.now[key].details)
            has_its_boxes = _boxes(self.edited, self.now[key]) >= _boxes(self.onto, unit)
            if is_edited and has_its_boxes and was == _source(self.onto, unit):
                yield _Change(self.onto.layout.entries[unit.number - 1].span, now)

    def _other_changes(self) -> Iterator[_Change]:
        (base, _), (edited, _) = _rows(self.base, {}), _rows(self.edited, self.old_keys)
        onto, places = _rows(self.onto, {})
        blocks = SequenceMatcher(None, base, onto).get_matching_blocks()
        same = {-1: -1, len(base): len(onto)} | {a + n: b + n for a, b, size in blocks for n in range(size)}
        for kind, start, end, new_start, new_end in SequenceMatcher(None, base, edited).get_opcodes():
            rows = edited[new_start:new_end]
            if kind == "equal" or (start < end and "".join(rows).split() == "".join(base[start:end]).split()):
                continue
            adds = tuple(row[1:] for row in rows if row[:1] == _UNIT and row[1:] in self.new)
            moves = any(row[:1] == _UNIT and row[1:] in self.base.by_key for row in base[start:end] + rows)
            is_clean = all(n in same and same[n] - n == same[start] - start for n in range(start, end))
            if moves or not is_clean or (start == end and start not in same and start - 1 not in same):
                rows, start = [_UNIT + key for key in adds], end
            after = same[next(n for n in range(start - 1, -2, -1) if n in same)] + 1
            at = same.get(start, after)
            if start == end and "\n".join(["", *rows, ""]) in "\n".join(["", *onto[after:at], ""]):
                continue  # the other side has added the same lines
            lines = [
                self.new[row[1:]] if row[:1] == _UNIT else row for row in rows if row[:1] != _UNIT or row[1:] in adds
            ]
            if lines or start < end:
                yield _Change(
                    TextSpan(places[at], places[at + end - start]), "".join(f"{line}\n" for line in lines), adds
                )

    def _appended(self, key: str) -> _Change:
        start, end = self.onto.layout.entries[-1].span
        if self.onto.layout.lists:
            before = self.onto.text[:start]
            gap = "," + LINE_END.sub("\n", before[len(before.rstrip()) :])
        else:
            gap = "\n\n" if self.new[key].startswith("#") else "\n"
        return _Change(TextSpan(end, end), gap + self.new[key], (key,))

    def _keep(self, changes: list[_Change]) -> None:
        """Keep all the changes if that does no harm, or else what can be kept of each half."""
        if not changes or self.reads >= _MOST_READS:
            return
        self.reads += 1
        tried = self.kept + changes
        plan = reread(self.onto, self._applied(tried))
        if self._is_harmless(plan, [key for change in tried for key in change.adds]):
            self.kept, self.plan = tried, plan
        elif half := len(changes) // 2:
            self._keep(changes[:half])
            self._keep(changes[half:])

    def _applied(self, changes: list[_Change]) -> str:
        text, newline = self.onto.text, line_end(self.onto.text)
        parts, at = [], 0
        for (start, end), new, _ in sorted(changes, key=lambda change: (change.span, change.text.endswith("\n"))):
            if start == len(text) and new.endswith("\n") and text[-1] not in "\r\n":
                new = "\n" + new[:-1]
            parts += [text[at:start], new.replace("\n", newline)]
            at = end
        return "".join(parts) + text[at:]

    def _is_harmless(self, plan: Checklist, adds: list[str]) -> bool:
        onto = self.onto
        if (
            plan.unclear
            or len(plan.units) != len(onto.units) + len(adds)
            or not onto.by_key.keys() <= plan.by_key.keys()
        ):
            return False
        others = [
            (unit, plan.by_key[unit.key])
            for unit in onto.units
            if unit.key not in self.own or unit.key not in self.base.by_key
        ]
        stages = sorted((old.stage, new.stage) for old, new in others)
        return (
            sum(unit.done for unit in _new(onto, plan)) == sum(self.edited.by_key[key].done for key in adds)
            and all(_essence(onto, old, onto) == _essence(plan, new, onto) for old, new in others)
            and all(first[1] < second[1] for first, second in pairwise(stages) if first[0] < second[0])
        )


def _essence(plan: Checklist, unit: Unit, known: Checklist) -> object:
    named = {plan.units[number - 1].key for number in unit.named_after}
    return unit.title, unit.done, unit.headings, unit.details, {key for key in named if key in known.by_key}
