"""The dependencies that a Markdown unit names, as in "(depends on T012, T014)" or "after: 3"."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from stoprule.plan.headings import Numbering, numbering
from stoprule.plan.model import FoundUnit, Remark
from stoprule.plan.page import column

_ID = r"(?:[A-Z]{1,10}(?:-[A-Z]{1,10})?-\d{1,9}|T\d{1,9}|[A-Z]{1,4}\d{2,9})(?:\.\d{1,9})*+[a-z]?\b"
_OWN_ID = re.compile(rf"(?:[\s*_`]|\[P\])*+(?:(?i:task|story) )?[\[(]?({_ID})")
_WORD = r"(?i:task|step|phase|item|unit|stage|story)"
_NAME = re.compile(
    rf"""(?x) [\s*_`\[]*+ (?: (?:{_WORD}s?\ )? (?P<id>(?i:t\d{{1,9}}\b)|{_ID})
    | (?: (?P<word>{_WORD})s?\ ?\#? | (?P<hash>\#) )? (?P<number>\d{{1,6}}+(?:\.\d{{1,6}}+)*+[a-z]?)\b ) [*_`\]]*+"""
)
_BETWEEN = re.compile(r"(?:\s*+\([^()]*+\))?\s*+(?:(?P<range>[–-]|\.\.+|to\b|through\b)|,?\s*+(?:and\b|&)|[,+/])")
_LEAD = re.compile(
    r"""(?xi) (?<![\w-]) _*+ (?: (?P<sure>depends[\ _-]?on|dependent\ on|blocked[\ _-]by)
    | after|requires|needs|depends|dependenc(?:y|ies)|deps|prerequisites? ) (?![a-z]) [*_]*+ \ ? (?P<colon>:)?"""
)
_OPENS_CLAUSE = re.compile(r"(?:^[\s>*_+-]*+|[(\[][*_]*+)$")
_ENDS_CLAUSE = re.compile(r"\s*+(?:$|[)\];|(—]|[.,](?:\s|$))")
_DENIED = re.compile(r"(?i)\b(?:not|no|longer|never|nothing|which|that)\s$")
_CLAUSE = re.compile(r"(?:[^.;|)]|\.\S)*+")
_BULLET = re.compile(r"\s*+[-*+] ")
_SUBJECT = re.compile(rf"({_ID}|{_WORD} \d[\d.]*+)[*_`]*+ (?:\([^()]*+\) )?$")
_LONGEST_LIST = 2000  # characters; without a limit, a long line of many such lists would take quadratic time
_CODE = re.compile(r"`[^`\s]*+\s[^`]*+`|(`[^`]*+`)")
_LABEL = re.compile(r"[\s*_]*+(?:#\d|\d++(?:\.\d|[.:)]))")


class Name(NamedTuple):
    written: str
    label: Numbering
    is_meant: bool  # it can only be a unit's name, so it is an error if no unit has it
    closes_range: bool = False
    is_loose: bool = False


class Line(NamedTuple):
    number: int
    text: str
    is_loose: bool = False  # it may be about other units too, so only the earlier units that it names count


def own_id(title: str) -> str:
    found = _OWN_ID.match(title)
    return found[1] if found else ""


def label(title: str, bullet: str = "") -> Numbering | None:
    """The id or number that a box carries, as in "T003", "Step 3", "3. Text" or "3. [ ] Text"; not in "404 page"."""
    if name := own_id(title):
        return _id_label(name)
    found = numbering(title)
    is_label = found and (re.fullmatch(_WORD, found.word) or _LABEL.match(title))
    return found if is_label else numbering(bullet)


def _id_label(name: str) -> Numbering:
    """People write T3, T003 and Task 3 for one thing."""
    prefix = name.lower().rstrip("abcdefghijklmnopqrstuvwxyz").rstrip("0123456789.")
    return Numbering("task" if prefix in ("t", "t-", "task-") else prefix, name[len(prefix) :].lstrip("0") or "0")


def with_names(lines: Iterable[Line]) -> list[Line]:
    """The lines that may name a dependency. A list under "Depends on:" becomes one such line for each entry."""
    found, head = [], None
    for line in lines:
        bullet = _BULLET.match(line.text)
        if head and bullet and (column(line.text) > column(head.text) or not _BULLET.match(head.text)):
            found.append(line._replace(text=f"{head.text} {line.text[bullet.end() :]}"))
        elif lead := _LEAD.search(line.text):
            found.append(line)
            head = line if lead["colon"] and not line.text[lead.end() :].strip(" *_") else None
        else:
            head = None
    return found


class Names:
    """Finds the units that a name stands for."""

    def __init__(self, entries: list[FoundUnit], labels: list[list[Numbering | None]]) -> None:
        """`labels` has each unit's own label, and then those of the boxes in it."""
        self.entries, self.labels = entries, labels
        self.remarks: list[Remark] = []
        self.units: dict[tuple[Numbering, str | None], list[int]] = {}  # by heading, and under None for the whole plan
        self.sections: dict[Numbering, list[int]] = {}
        self.lists: dict[tuple[range, ...], list[int]] = {}
        for number, (entry, own) in enumerate(zip(entries, labels, strict=True), 1):
            for each in {form for found in own if found for form in (found, Numbering("", found.number))}:
                for scope in ("\n".join(entry.headings), None):
                    self.units.setdefault((each, scope), []).append(number)
            for section in {heading_label(title) for title in entry.headings}:
                if section:
                    self.sections.setdefault(section, []).append(number)
        self.words = {each.word for each, _ in self.units} | {each.word for each in self.sections}
        self.has_numbers = len({own[0] for own in labels} - {None}) > 1

    def named_by(self, number: int, lines: list[Line]) -> list[int]:
        """The units that these lines of a unit name. Units that name the same ones share the list."""
        found: list[range] = []
        for line in lines:
            for name in self._names(number, _CODE.sub(r"\1", line.text)):
                units, is_loose = self._find(number, name.label), line.is_loose or name.is_loose
                if units is None and name.is_meant and not is_loose:
                    self.remarks.append(Remark(line.number + 1, "unknown_id", names=(name.written,)))
                elif not units or (is_loose and units.stop > self._first_beside(number, line)):
                    continue
                elif name.closes_range and found and found[-1].start <= units.start:
                    is_own = found[-1].start < number <= units.start
                    found[-1] = range(found[-1].start, number if is_own else units.stop)
                else:
                    found.append(units)
        if tuple(found) not in self.lists:
            self.lists[tuple(found)] = sorted({each for units in found for each in units})
        return self.lists[tuple(found)]

    def _first_beside(self, number: int, line: Line) -> int:
        """This unit's number or, for a line above the unit, the number of the first unit after that line."""
        return min(number, bisect_right(self.entries, line.number, key=lambda entry: entry.line) + 1)

    def _names(self, number: int, text: str) -> Iterator[Name]:
        for lead in _LEAD.finditer(text):
            before = text[max(0, lead.start() - 80) : lead.start()]
            is_plain = bool(lead["colon"] or _OPENS_CLAUSE.search(before))
            subject = _SUBJECT.search(before)
            is_of_another = subject and label(subject[1]) not in self.labels[number - 1]
            if (lead["sure"] or is_plain) and not is_of_another and not _DENIED.search(before):
                rest = text[lead.end() : lead.end() + _LONGEST_LIST]
                yield from self._list(rest, is_plain and bool(lead["sure"] or lead["colon"]))

    def _list(self, text: str, is_plain: bool) -> Iterator[Name]:
        word, is_range, at = "", False, 0
        while found := _NAME.match(text, at):
            between, ends = _BETWEEN.match(text, found.end()), _ENDS_CLAUSE.match(text, found.end())
            written, word = found[0].strip(" *_`[]"), (found["word"] or word).lower()
            if found["id"]:
                name = _id_label(found["id"])
                yield Name(written, name, bool(is_plain and ends) or name.word in self.words, is_range)
            elif found["word"] or ends or (between and _NAME.match(text, between.end())) or (word and is_range):
                # "depends on 3 libraries" names nothing, and "#123" may be an issue.
                is_meant = not found["hash"] and (is_plain or bool(ends))
                yield Name(written, Numbering(word, found["number"].lstrip("0") or "0"), is_meant, is_range)
            at, is_range = (between or found).end(), bool(between and between["range"])
            if not between:
                break
        clause = _CLAUSE.match(text, at)  # as in "depends on T001 for the model and T003 for the form"
        for each in re.findall(rf"\b{_ID}", clause[0]) if clause and is_plain else []:
            yield Name(each, _id_label(each), is_meant=False, is_loose=True)

    def _find(self, number: int, name: Numbering) -> range | None:
        """Finds units by their label or their heading's, or by position in a plan that numbers nothing."""
        is_vague = name.word in ("", "item", "unit", "task", "step", "story")
        for each in (name, Numbering("", name.number)) if is_vague else (name,):
            units = self.units.get((each, "\n".join(self.entries[number - 1].headings))) or self.units.get((each, None))
            if units and number in units[:1] and each.number != getattr(self.labels[number - 1][0], "number", ""):
                return range(0)  # one of its own boxes
            if units and len(units) == 1:
                return range(units[0], units[0] + 1)
            section = each if name.word or "." in name.number else Numbering("task", name.number)
            if units := self.sections.get(section):
                return range(units[0], number if units[0] <= number <= units[-1] else units[-1] + 1)
        place = int(name.number) if is_vague and name.number.isdecimal() and not self.has_numbers else 0
        return range(place, place + 1) if 0 < place <= len(self.entries) else None


@lru_cache(maxsize=64)
def heading_label(title: str) -> Numbering | None:
    return _id_label(name) if (name := own_id(title)) else numbering(title)
