"""The dependencies that a Markdown unit names, as in "(depends on T012, T014)" or "after: 3"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from stoprule.plan.headings import Numbering, numbering
from stoprule.plan.model import Entry, Remark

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
_SUBJECT = re.compile(rf"({_ID}|{_WORD} \d[\d.]*+)[*_`]*+ $")
_CODE = re.compile(r"`[^`\s]*+\s[^`]*+`|(`[^`]*+`)")
_LABEL = re.compile(r"[\s*_]*+(?:#\d|\d++(?:\.\d|[.:)]))")


class Name(NamedTuple):
    written: str
    label: Numbering  # an id is a label with the word "id"
    is_meant: bool  # it can only be a unit's name, so it is an error if none has it
    closes_range: bool = False


def own_id(title: str) -> str:
    found = _OWN_ID.match(title)
    return found[1] if found else ""


def label(title: str, bullet: str = "") -> Numbering | None:
    """The number that a box carries, as in "Step 3", "3. Text" or "3. [ ] Text"; but not in "404 page"."""
    found = numbering(title)
    return found if found and (found.word or _LABEL.match(title)) else numbering(bullet)


class Names:
    """Finds the units that a name stands for."""

    def __init__(self, entries: list[Entry], labels: list[Numbering | None]) -> None:
        self.entries = entries
        self.remarks: list[Remark] = []
        self.units: dict[Numbering, list[int]] = {}
        self.sections: dict[Numbering, list[int]] = {}
        self.lists: dict[tuple[range, ...], list[int]] = {}
        for number, (entry, own) in enumerate(zip(entries, labels, strict=True), 1):
            digits = re.sub(r"^\D*0*", "", entry.id)
            ids = [Numbering("id", entry.id.upper()), Numbering("", digits)] if entry.id else []
            is_worded = own and own.word and not re.fullmatch(_WORD, own.word)
            for each in {*ids, *([own, Numbering("", own.number)] if own and not is_worded else [])}:
                self.units.setdefault(each, []).append(number)
            for title in entry.headings:
                for section in {numbering(title), Numbering("id", own_id(title))}:
                    if section and section.number:
                        self.sections.setdefault(section, []).append(number)
        self.prefixes = {_prefix(entry.id) for entry in entries if entry.id}
        self.has_numbers = sum(not each.word for each in self.units) > 1

    def named_by(self, number: int, lines: list[tuple[int, str]]) -> list[int]:
        """The units that these lines of a unit name. Units that name the same ones share the list."""
        found: list[range] = []
        for line, text in lines:
            for name in self._names(number, _CODE.sub(r"\1", text) if "`" in text else text):
                units = self._find(number, name.label)
                if units is None and name.is_meant:
                    self.remarks.append(Remark(line, "unknown_id", names=(name.written,)))
                elif units and name.closes_range and found:
                    found[-1] = range(min(found[-1].start, units.start), max(found[-1].stop, units.stop))
                elif units:
                    found.append(units)
        if tuple(found) not in self.lists:
            self.lists[tuple(found)] = sorted({each for units in found for each in units})
        return self.lists[tuple(found)]

    def _names(self, number: int, text: str) -> Iterator[Name]:
        for lead in _LEAD.finditer(text):
            before = text[max(0, lead.start() - 40) : lead.start()]
            is_plain = bool(lead["colon"] or _OPENS_CLAUSE.search(before))
            subject = _SUBJECT.search(before)
            is_of_another = subject and subject[1].lower() not in self.entries[number - 1].title[:30].lower()
            if (lead["sure"] or is_plain) and not is_of_another and not _DENIED.search(before):
                yield from self._list(text, lead.end(), is_plain and bool(lead["sure"] or lead["colon"]))

    def _list(self, text: str, at: int, is_plain: bool) -> Iterator[Name]:
        word, is_range = "", False
        while found := _NAME.match(text, at):
            between, ends = _BETWEEN.match(text, found.end()), _ENDS_CLAUSE.match(text, found.end())
            written, word = found[0].strip(" *_`[]"), (found["word"] or word).lower()
            if found["id"]:
                is_meant = bool(is_plain and ends) or _prefix(found["id"]) in self.prefixes
                yield Name(written, Numbering("id", found["id"].upper()), is_meant, is_range)
            elif found["word"] or ends or (between and _NAME.match(text, between.end())) or (word and is_range):
                # "depends on 3 libraries" names nothing, and "#123" may be an issue.
                is_meant = not found["hash"] and (is_plain or bool(ends))
                yield Name(written, Numbering(word, found["number"].lstrip("0")), is_meant, is_range)
            if not between:
                return
            at, is_range = between.end(), bool(between["range"])

    def _find(self, number: int, name: Numbering) -> range | None:
        """By a unit's own label, or a heading's. In a plan that numbers nothing, by the unit's place."""
        bare = Numbering("", name.number)
        for each in (name, bare) if name.word not in ("id", "phase", "stage") else (name,):
            if units := self.units.get(each):
                near = [n for n in units if self.entries[n - 1].headings == self.entries[number - 1].headings]
                if len(one := near or units) == 1:
                    return range(one[0], one[0] + 1)
            elif (units := self.sections.get(each)) and (each.word or "." in each.number or name.word):
                return range(units[0], number if units[0] <= number <= units[-1] else units[-1] + 1)
        if name.word in ("", "item", "unit", "task", "step") and name.number.isdecimal() and not self.has_numbers:
            return range(int(name.number), int(name.number) + 1) if int(name.number) <= len(self.entries) else None
        return None


def _prefix(name: str) -> str:
    return re.split(r"\d", name.upper())[0]
