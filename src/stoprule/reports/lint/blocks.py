"""Markdown as paragraphs, list items and headings, each with its lines and what introduces it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from markdown_it import MarkdownIt

LONGEST = 40  # lines; a longer paragraph is cut, which bounds the work on any one
# Indented text and text inside tags are read as prose, because prompts are often written that way.
_PARSER = (
    MarkdownIt("zero", {"maxNesting": 100})
    .enable(["blockquote", "fence", "heading", "hr", "lheading", "list", "table"])
    .disable("inline")
)
_FRONT_MATTER = re.compile(r"\A---\s*\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*<!--.*?(?:-->|\Z)|(?<!`)<!--[^\n]{0,300}?-->", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"^([ \t]*)•", re.MULTILINE)
_CHECKBOX = re.compile(r"\A\[[ xX]\] ")
# Before a heading at the margin. With a bar in it, the line may be the head of a table.
_SECTION = re.compile(r"(?<=\n)(?=#{1,6} [^\s#|][^\n|]*\n)")
_HEADING, _PARAGRAPH = -2, -1


@dataclass(eq=False)
class Block:
    line: int
    depth: int  # how many list items it is inside; negative for a heading or a top-level paragraph
    lines: list[str]
    lead: Block | None = None  # the list item, line ending in a colon, or heading that this is under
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


def blocks(text: str, cue: re.Pattern[str]) -> list[Block]:
    """Parsing is slow, so sections without the cue may be left out."""
    found: list[Block] = []
    above: list[Block] = []  # the blocks that the next one may stand under, outermost first
    for line, depth, content in _prose(_cued_sections(_shown(text), cue)):
        lines = [each.strip("| \t") for each in _CHECKBOX.sub("", content).split("\n")]
        for start in range(0, len(lines) if content else 0, LONGEST):
            while above and (above[-1].depth >= depth or (above[-1].depth < 0 and not above[-1].introduces)):
                above.pop()
            found.append(Block(line + start, depth, lines[start : start + LONGEST], above[-1] if above else None))
            if above:
                above[-1].under.append(found[-1])
            above.append(found[-1])
    return found


def _shown(text: str) -> str:
    for opening, hidden in (("---", _FRONT_MATTER), ("<!--", _COMMENT)):
        if opening in text:
            text = hidden.sub(lambda found: "\n" * found[0].count("\n"), text)
    return text


def _cued_sections(text: str, cue: re.Pattern[str]) -> str:
    """Blanks the sections without the cue. Those with a code fence stay, since a fence can span a heading."""
    kept = []
    for section in _SECTION.split(text):
        words = section.lower().replace(">", " ").replace("|", " ")  # a phrase may wrap round these marks
        matters = "```" in section or "~~~" in section or cue.search(words)
        kept.append(section if matters else "\n" * section.count("\n"))
    return "".join(kept)


def _prose(text: str) -> Iterator[tuple[int, int, str]]:
    """The line, depth and text of each heading, paragraph and table row."""
    lines, items, starts_item = text.split("\n"), 0, False
    for token, following in pairwise(_PARSER.parse(_BULLET.sub(r"\1-", text))):
        line = token.map[0] + 1 if token.map else 0
        match token.type:
            case "list_item_open" | "list_item_close":
                items += token.nesting
            case "heading_open":
                yield line, _HEADING, following.content
            case "paragraph_open":
                yield line, items - starts_item if items else _PARAGRAPH, following.content
            case "tr_open":
                yield line, items, lines[line - 1].lstrip("> ")
        starts_item = token.type == "list_item_open"
