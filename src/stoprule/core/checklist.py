"""Reads a plan's text into units, and remarks on whatever looks like work and is in none.

Boxes and their nesting are read line by line, because people type lists that CommonMark does not accept, such as
`-[ ] a`, or two spaces under `1.`. Lines are numbered from 0 here, and from 1 in what is returned.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from stoprule.core import markdown
from stoprule.core.markdown import Heading
from stoprule.core.plan import Checklist, Item, PlanRemark
from stoprule.core.records import UnitKind
from stoprule.record import replace

_BEFORE_BOX = r"[\s>#*+•–\d.)\\-]*+"
_OPEN_WORDS = "todo|wip|doing|in[ -]progress|blocked|pending|open|not[ ]started|started|partial|next|later"
_BOX = re.compile(
    rf"""(?xi) (?P<bullet>{_BEFORE_BOX})
    (?: \[ \s*+ (?: (?P<tick>[x✓✔✅☑]|done) | [^\w\s\[\]…\\] | [?!]{{2,3}} | _ | {_OPEN_WORDS} )? \ufe0f?
        \s*+ \\? \] (?!\()
      | \[ \s++ \]                                    # which is no link, even before a bracket
      | [☐⬜🔲] \ufe0f? | (?P<drawn>[☑☒]) \ufe0f? )
    (?P<title>.*)"""
)
# spec-kit's `[P]` means "in parallel".
_OTHER_MARK = re.compile(rf"{_BEFORE_BOX}\[(?:[a-oq-zA-OQ-Z]|[a-z][a-z -]{{1,15}})\]\s")
_EMPTY_BOX = re.compile(r"\[ \]|[☐⬜🔲]")
_BOX_APART = re.compile(r"\|\s*+(?:- )?(?:\[[ ~/>!?-]\]|☐)|(?:\[ \]|☐)\s*+(?:\||$)")  # in a table, or after its text
_CODE_SPAN = re.compile(r"`[^`]*+`")
_ID = r"([a-z]{0,3}-?\d(?:[\w.-]*\w)?)"
_TASK = re.compile(rf"(?i)\W*+task\s++#?{_ID}")
_PART = re.compile(rf"(?i)\b(task|phase)\s++#?{_ID}")
_NUMBERED = re.compile(rf"(?i)\W*+{_ID}")
_SAYS_DONE = re.compile(
    r"""(?x) ^~~ | (?i:[(\[](?:done|completed?)\b)
    | [\d:|—–-] \W{0,4} (?: [✓✔✅] | (?:DONE|COMPLETED?)\b )  # after a mark, since "Add DONE state" is work
    | [✓✔✅] \W{0,4} (?: $ | \d | (?i:done|completed?)\b )"""
)
_TASK_TAG = re.compile(r"\s*<task[\s>]")  # GSD's plans
_STEP = re.compile(r"(?i)\W*+step\s+\d")


@dataclass
class _Box:
    line: int
    title: str
    ticked: bool
    headings: tuple[Heading, ...] = ()
    open_inside: list[int] = field(default_factory=list)

    @property
    def owner(self) -> Heading | None:
        """The heading whose unit it is in: its task's, or else the nearest."""
        tasks = [heading for heading in self.headings if _TASK.match(heading.title)]
        return (tasks or self.headings)[-1] if self.headings else None


def read(text: str, unit: UnitKind, file: str) -> Checklist:
    page = _Page(text)
    items = page.by_heading() if unit == "heading" else [page.item(box) for box in page.boxes]
    remarks = [
        *page.hidden_boxes(),
        *page.near_boxes(),
        *page.bare_headings(),
        *page.bare_tags(),
        *page.ticked_over_open(),
    ]
    return Checklist(
        file=file,
        unit=unit,
        items=[replace(item, number=number) for number, item in enumerate(items, 1)],
        boxes=len(page.boxes),
        remarks=sorted(remarks, key=lambda remark: remark.line),
        fits_headings=unit == "item" and _are_steps([box for box in page.boxes if not box.ticked]),
    )


def _box(number: int, line: str) -> _Box | None:
    found = _BOX.match(line)
    if not found or not (found["bullet"].strip() or found["title"][:1].isspace()):  # `[]string` is no box
        return None
    return _Box(number, found["title"].strip(), bool(found["tick"] or found["drawn"]))


def _column(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _are_steps(boxes: list[_Box]) -> bool:
    steps = [box for box in boxes if box.owner and (_TASK.match(box.owner.title) or _STEP.match(box.title))]
    return len(steps) > len(boxes) / 2 and len(steps) >= 2 * len({box.owner for box in steps}) > 2


class _Page:
    def __init__(self, text: str) -> None:
        self.lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        headings, self.verbatim = markdown.blocks(self.lines)
        self.headings = {heading.line: heading for heading in headings}
        self.quoted = {number for block in self.verbatim for number in block.lines}
        self.outermost: dict[int, _Box] = {}
        self.nested: set[int] = set()  # the lines that are indented under a box
        self.parents: dict[Heading, tuple[Heading, ...]] = {}
        self._find_boxes()
        self.boxes = list(self.outermost.values())
        self.intros: dict[Heading, str] = {}
        for box in self.boxes:
            if box.headings and box.headings[-1] not in self.intros:
                self.intros[box.headings[-1]] = "\n".join(self._text(box.headings[-1].line + 1, box.line))

    def _find_boxes(self) -> None:
        above: tuple[Heading, ...] = ()
        outer: _Box | None = None
        inside = 0  # a line that is indented this far is nested in `outer`
        for number, line in self._prose():
            box = _box(number, line)
            if heading := self.headings.get(number):
                self.parents[heading] = tuple(each for each in above if each.level < heading.level)
                above, outer = (*self.parents[heading], heading), None
            if outer and _column(line) >= inside:
                self.nested.add(number)
                outer.title = outer.title or line.strip()
                if box and not box.ticked:
                    outer.open_inside.append(number)
            elif outer := box:
                outer.headings, inside = above, _column(line) + 2  # one stray space does not nest an entry
                self.outermost[number] = outer
        self.outermost = {number: box for number, box in self.outermost.items() if box.title}

    def _prose(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in enumerate(self.lines) if line.strip() and number not in self.quoted)

    def _text(self, start: int, end: int) -> list[str]:
        text = "\n".join(line.rstrip() for line in self.lines[start:end]).strip("\n")
        return text.split("\n") if text else []

    def _unit(self, line: int, end: int, title: str, boxes: list[_Box], above: tuple[Heading, ...]) -> Item:
        while end > line + 1 and not self.lines[end - 1].strip():
            end -= 1
        return Item(
            number=0,
            title=title,
            ticked=all(box.ticked for box in boxes),
            line=line + 1,
            last_line=end,
            headings=[heading.title for heading in above],
            intro=self.intros.get(above[-1], "") if above else "",
            details=self._text(line + 1, end),
        )

    def item(self, box: _Box) -> Item:
        """Its detail runs on to the next box or heading, because a step's code is often not indented under it."""
        end, column = box.line + 1, _column(self.lines[box.line])
        while end < len(self.lines) and end not in self.outermost and end not in self.headings:
            if end not in self.quoted and _column(self.lines[end]) < column and self.lines[end].lstrip()[:2] == "- ":
                break  # the next entry of a list that the box is in
            end += 1
        return self._unit(box.line, end, box.title, [box], box.headings)

    def by_heading(self) -> list[Item]:
        """A box that is under no heading is a unit of its own."""
        units, limit = [], len(self.lines)
        groups = [(owner, list(boxes)) for owner, boxes in groupby(self.boxes, lambda box: box.owner)]
        first = dict(reversed(groups))
        for owner, boxes in reversed(groups):
            if not owner:
                units += [self.item(box) for box in reversed(boxes)]
                continue
            own = owner if first[owner] is boxes else boxes[0].headings[-1]
            unit = self._unit(own.line, self._section_end(owner, own.line, limit), own.title, boxes, self.parents[own])
            units.append(replace(unit, intro=""))
            limit = own.line
        return units[::-1]

    def _section_end(self, heading: Heading, start: int, limit: int) -> int:
        ends = (n for n in range(start + 1, limit) if n in self.headings and self.headings[n].level <= heading.level)
        return next(ends, limit)

    def hidden_boxes(self) -> Iterator[PlanRemark]:
        for block in self.verbatim:
            boxes = [box for number in block.lines if (box := _box(number, self.lines[number]))]
            if lines := [box.line + 1 for box in boxes if not box.ticked]:
                yield PlanRemark(kind=block.doubt or "example", line=block.lines.start + 1, boxes=lines)

    def near_boxes(self) -> Iterator[PlanRemark]:
        for number, line in self._prose():
            if number in self.outermost or number in self.nested:
                continue
            words, empty = _CODE_SPAN.sub("``", line), _box(number, line)
            if _BOX_APART.search(words) and not empty:
                yield PlanRemark(kind="misplaced_box", line=number + 1)
            elif _EMPTY_BOX.search(words) or _OTHER_MARK.match(words) or (empty and not empty.ticked):
                yield PlanRemark(kind="not_a_box", line=number + 1)

    def ticked_over_open(self) -> Iterator[PlanRemark]:
        for box in self.boxes:
            if box.ticked and box.open_inside:
                yield PlanRemark(kind="ticked_over_open", line=box.line + 1, boxes=[n + 1 for n in box.open_inside])

    def bare_headings(self) -> Iterator[PlanRemark]:
        """A task or phase needs a box: under it, or elsewhere with its number.

        A phase counts only beside others that have boxes, since plans also tell of phases in passing.
        """
        boxed = {heading for box in self.boxes for heading in box.headings}
        titles = [box.title for box in self.boxes] + [heading.title for heading in boxed]
        named = {(word.lower(), key.lower()) for title in titles for word, key in _PART.findall(title)}
        named |= {("task", found[1].lower()) for found in map(_NUMBERED.match, titles) if found}
        parts = {heading: found for heading in self.parents if (found := _PART.match(heading.title.lstrip("*_ ")))}
        phased = {self.parents[heading] for heading in parts if heading in boxed}
        for heading, found in parts.items():
            word, key = found[1].lower(), found[2].lower()
            is_work = (word == "task" or self.parents[heading] in phased) and not _SAYS_DONE.search(heading.title)
            if is_work and (word, key) not in named:
                yield PlanRemark(kind="task_without_box", line=heading.line + 1)

    def bare_tags(self) -> Iterator[PlanRemark]:
        opened = None
        for number, line in self._prose():
            if _TASK_TAG.match(line):
                opened = number
            if number in self.outermost or number in self.nested:
                opened = None
            elif opened is not None and "</task>" in line:
                yield PlanRemark(kind="task_without_box", line=opened + 1)
                opened = None
