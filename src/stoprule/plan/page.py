"""The boxes and headings of a Markdown plan, and remarks on whatever looks like work and is in no unit.

Boxes and their nesting are read line by line, because people type lists that CommonMark does not accept, such as
`-[ ] a`, or two spaces under `1.`. Lines are numbered from 0 here, and from 1 in what is returned.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from stoprule.plan import markdown
from stoprule.plan.headings import undone
from stoprule.plan.markdown import Heading
from stoprule.plan.model import Remark, TextSpan

NOTE = "Redo:"  # starts each line of a person's note under a reopened unit; such lines are not parsed
LINE_END = re.compile(r"\r\n?|\n")

_BEFORE_BOX = r"[\s>#*+•–\d.)\\-]*+"
_OPEN_WORDS = "todo|wip|doing|in[ -]progress|blocked|pending|open|not[ ]started|started|partial|next|later"
_BOX = re.compile(
    rf"""(?xi) (?P<bullet>{_BEFORE_BOX})
    (?P<box>
        \[ \s*+ (?: (?P<tick>[x✓✔✅☑]|done) | [^\w\s\[\]…\\] | [?!]{{2,3}} | _ | {_OPEN_WORDS} )? \ufe0f?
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
TASK = re.compile(rf"(?i)\W*+task\s++#?{_ID}")
_PART = re.compile(rf"(?i)\b(task|phase)\s++#?{_ID}")
_NUMBERED = re.compile(rf"(?i)\W*+{_ID}")
_TASK_TAG = re.compile(r"\s*<task[\s>]")  # GSD's plans


@dataclass
class Checkbox:
    line: int
    bullet: str
    columns: TextSpan
    title: str
    ticked: bool
    headings: tuple[Heading, ...] = ()
    open_inside: list[int] = field(default_factory=list)

    @property
    def task(self) -> Heading | None:
        return next((heading for heading in reversed(self.headings) if TASK.match(heading.title)), None)

    @property
    def owner(self) -> Heading | None:
        """The heading whose unit it is in: its task's, or else the nearest."""
        return self.task or (self.headings[-1] if self.headings else None)


def box_in(number: int, line: str) -> Checkbox | None:
    found = _BOX.match(line)
    if not found or not (found["bullet"].strip() or found["title"][:1].isspace()):  # `[]string` is no box
        return None
    is_ticked = bool(found["tick"] or found["drawn"])
    return Checkbox(number, found["bullet"], TextSpan(*found.span("box")), found["title"].strip(), is_ticked)


def column(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def line_starts(text: str) -> list[int]:
    return [int(text.startswith("\ufeff")), *(found.end() for found in LINE_END.finditer(text))]


class MarkdownPage:
    def __init__(self, text: str) -> None:
        self.lines = LINE_END.split(text.removeprefix("\ufeff"))
        self.starts = line_starts(text)
        written, self.verbatim = markdown.blocks(self.lines)
        self.quoted = {number for block in self.verbatim for number in block.lines}
        self.quoted |= {number for number, line in enumerate(self.lines) if line.lstrip().startswith(NOTE)}
        # A title leaves out its box or "(done)", so that a tick changes no unit's key.
        self.headings: dict[int, Heading] = {}
        self.done: set[Heading] = set()
        for heading in (each for each in written if each.line not in self.quoted):
            box = box_in(heading.line, self.lines[heading.line])
            title = " ".join(box.title.split()) if box else heading.title
            self.headings[heading.line] = heading._replace(title=undone(title))
            if undone(title) != title:
                self.done.add(self.headings[heading.line])
        self.outermost: dict[int, Checkbox] = {}
        self.nested: set[int] = set()  # the lines that are indented under a box
        self.parents: dict[Heading, tuple[Heading, ...]] = {}
        self._find_boxes()
        self.boxes = list(self.outermost.values())

    def _find_boxes(self) -> None:
        above: tuple[Heading, ...] = ()
        outer: Checkbox | None = None
        inside = 0  # a line that is indented this far is nested in `outer`
        for number, line in self.prose():
            box = box_in(number, line)
            if heading := self.headings.get(number):
                self.parents[heading] = tuple(each for each in above if each.level < heading.level)
                above, outer = (*self.parents[heading], heading), None
            if outer and column(line) >= inside:
                self.nested.add(number)
                outer.title = outer.title or line.strip()
                if box and not box.ticked:
                    outer.open_inside.append(number)
            elif outer := box:
                outer.headings, inside = above, column(line) + 2  # one stray space does not nest an entry
                self.outermost[number] = outer
        self.outermost = {number: box for number, box in self.outermost.items() if box.title}

    def prose(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, str]]:
        lines = enumerate(self.lines[start:end], start)
        return ((number, line) for number, line in lines if line.strip() and number not in self.quoted)

    def hidden_boxes(self) -> Iterator[Remark]:
        for block in self.verbatim:
            boxes = [box for number in block.lines if (box := box_in(number, self.lines[number]))]
            if lines := [box.line + 1 for box in boxes if not box.ticked]:
                yield Remark(block.lines.start + 1, block.doubt or "example", tuple(lines))

    def near_boxes(self) -> Iterator[Remark]:
        for number, line in self.prose():
            if number in self.outermost or number in self.nested:
                continue
            words, empty = _CODE_SPAN.sub("``", line), box_in(number, line)
            if _BOX_APART.search(words) and not empty:
                yield Remark(number + 1, "misplaced_box")
            elif _EMPTY_BOX.search(words) or _OTHER_MARK.match(words) or (empty and not empty.ticked):
                yield Remark(number + 1, "not_a_box")

    def bare_headings(self, units: set[Heading]) -> Iterator[Remark]:
        """A task or phase needs a box: under it, or elsewhere with its number.

        A phase counts only beside others that have boxes, since plans also mention phases in passing.
        """
        boxed = {heading for box in self.boxes for heading in box.headings}
        titles = [box.title for box in self.boxes] + [heading.title for heading in boxed]
        named = {(word.lower(), key.lower()) for title in titles for word, key in _PART.findall(title)}
        named |= {("task", found[1].lower()) for found in map(_NUMBERED.match, titles) if found}
        parts = {heading: found for heading in self.parents if (found := _PART.match(heading.title.lstrip("*_ ")))}
        phased = {self.parents[heading] for heading in parts if heading in boxed}
        for heading, found in parts.items():
            word, key = found[1].lower(), found[2].lower()
            is_work = (word == "task" or self.parents[heading] in phased) and heading not in self.done
            if is_work and (word, key) not in named and not units & {heading, *self.parents[heading]}:
                yield Remark(heading.line + 1, "task_without_box")

    def bare_tags(self) -> Iterator[Remark]:
        opened = None
        for number, line in self.prose():
            if _TASK_TAG.match(line):
                opened = number
            if number in self.outermost or number in self.nested:
                opened = None
            elif opened is not None and "</task>" in line:
                yield Remark(opened + 1, "task_without_box")
                opened = None
