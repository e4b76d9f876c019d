"""Finds the checkboxes in Markdown.

markdown-it says what is code or a comment. Boxes and their nesting are then read line by line, because people type
lists that CommonMark does not accept, such as `-[ ] a`, or two spaces under `1.`.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence

_BOX = re.compile(r"\s*(?:[-*+•]|\d{1,9}[.)])\s*\[\s*(?:(?P<tick>[xX✓✔])|[~/])?\s*\](?![(\[])\s*(?P<title>\S.*)")


class Checkbox(NamedTuple):
    title: str
    ticked: bool
    nested: list[str]


def boxes(text: str) -> list[Checkbox]:
    """The outermost checkboxes."""
    lines = text.removeprefix("\ufeff").expandtabs(4).splitlines()
    quoted = _quoted(lines)
    found: list[Checkbox] = []
    inside: int | None = None  # a line that is indented this far belongs to the last box
    for number, line in enumerate(lines):
        column = len(line) - len(line.lstrip())
        if inside and (column >= inside or not line.strip() or {number - 1, number} <= quoted):
            found[-1].nested.append(line.rstrip())
        elif number not in quoted and (box := _BOX.match(line)):
            found.append(Checkbox(box["title"], bool(box["tick"]), []))
            inside = column + 2  # one stray space does not nest an entry
        else:
            inside = None
    return found


def _quoted(lines: list[str]) -> set[int]:
    """The lines of code blocks and comments."""
    parser = MarkdownIt("commonmark").disable(["inline", "reference"])
    parser.block.ruler.at("fence", _fence, {"alt": ["paragraph", "blockquote", "list"]})
    return {
        number
        for token in parser.parse("\n".join(lines))
        if token.type in ("fence", "code_block")
        or (token.type == "html_block" and token.content.lstrip()[:4] == "<!--")
        for number in range(*token.map or [0])
    }


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A fence in a list ends at its closing line, also when its content is not indented as CommonMark asks."""
    if not fence(state, start, end, silent):
        return False
    if not silent:
        token = state.tokens[-1]
        lines = (state.src[state.bMarks[number] : state.eMarks[number]].strip() for number in range(start + 1, end))
        closers = (number for number, line in enumerate(lines, start + 2) if re.fullmatch(f"{token.markup}+", line))
        state.line = next(closers, end)
        token.map = [start, state.line]
    return True
