"""Markdown as paragraphs, list items and headings, each with its lines and what introduces it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

LONGEST = 40  # lines; a longer paragraph is cut, which bounds the work on any one
_MARKER = re.compile(r"(?:(?P<heading>#{1,6})|[-*+•]|\d{1,3}[.)]|(?=\|))(?:\s+|$|(?=\|))(?:\[[ xX]\] )?")
_FENCE = re.compile(r"(?:[-*+] )?(`{3,}(?!.*`)|~{3,})")
_FRONT_MATTER = re.compile(r"\A---\s*\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*<!--.*?(?:-->|\Z)|(?<!`)<!--[^\n]{0,300}?-->", re.DOTALL | re.MULTILINE)
_HEADING, _PARAGRAPH = -2, -1


@dataclass(eq=False)
class Block:
    line: int
    depth: int  # a list item's indent; a heading and a paragraph are above any
    lines: list[str]
    lead: Block | None = None  # the item, the line ending in a colon or the heading that this stands under
    under: list[Block] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        return " ".join(self.lines)

    @property
    def introduces(self) -> bool:
        return self.depth == _HEADING or self.lines[-1].rstrip("*_").endswith(":")

    def line_at(self, offset: int) -> int:
        for number, line in enumerate(self.lines, self.line):
            if (offset := offset - len(line) - 1) < 0:
                return number
        return self.line + len(self.lines) - 1


def blocks(text: str) -> list[Block]:
    found: list[Block] = []
    above: list[Block] = []  # the blocks that the next one may stand under, outermost first
    wraps = False
    for number, written in enumerate(_prose(text), 1):
        line = written.lstrip("> \t").rstrip()
        marker = _MARKER.match(line)
        content = line[marker.end() :].strip("| ") if marker else line
        if not content.strip("-=*_|: "):
            wraps = False
        elif wraps and not marker and len(found[-1].lines) < LONGEST:
            found[-1].lines.append(content)
        else:
            indent = len(written.expandtabs(4)) - len(written.expandtabs(4).lstrip("> "))
            depth = _HEADING if marker and marker["heading"] else indent if marker or indent else _PARAGRAPH
            while above and (above[-1].depth >= depth or (above[-1].depth < 0 and not above[-1].introduces)):
                above.pop()
            found.append(Block(number, depth, [content], above[-1] if above else None))
            if above:
                above[-1].under.append(found[-1])
            above.append(found[-1])
            wraps = depth != _HEADING and line[0] != "|"
    return found


def _prose(text: str) -> list[str]:
    """Every line, with front matter, comments and code blocks left blank."""
    for hidden in (_FRONT_MATTER, _COMMENT):
        text = hidden.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines, fence = [], ""
    for line in text.split("\n"):
        bare = line.lstrip("> \t").rstrip()
        if fence:
            fence, line = "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence, ""
        elif opening := _FENCE.match(bare):
            fence, line = opening[1], ""
        lines.append(line)
    return lines
