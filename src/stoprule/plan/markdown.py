"""The headings, code blocks and comments of a plan, from markdown-it. Lines are numbered from 0 here."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence, html_block
from markdown_it.token import Token

FRONT_MATTER = re.compile(r"\A---\n+[\w-]+:.*?\n---$", re.DOTALL | re.MULTILINE)
_FENCE = re.compile(r"(`{3,}|~{3,})\s*([^`]*)")
_CODE_INDENT = 4


class Heading(NamedTuple):
    line: int
    level: int
    title: str


class Verbatim(NamedTuple):
    """A code block or a comment."""

    lines: range
    doubt: Literal["unclosed", "unclear_fence"] | None  # why its end may not be where the writer meant it


def blocks(lines: list[str]) -> tuple[list[Heading], list[Verbatim]]:
    parser = MarkdownIt("commonmark").disable(["inline", "reference"])
    parser.block.ruler.at("fence", _fence, {"alt": ["paragraph", "blockquote", "list"]})
    parser.block.ruler.at("html_block", _comment, {"alt": ["paragraph", "blockquote"]})
    text = "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    tokens = parser.parse(FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text))
    headings, verbatim = [], []
    for token, following in zip(tokens, [*tokens[1:], Token("", "", 0)], strict=False):
        span = range(*token.map or [0])
        if token.type == "heading_open" and not token.level:
            title = following.content.partition("\n")[0]
            headings.append(Heading(span.start, int(token.tag[1]), " ".join(title.split())))
        elif token.type in ("fence", "html_block") or (token.type == "code_block" and not token.level):
            verbatim.append(Verbatim(span, token.meta.get("doubt")))
    if any(token.type == "fence" and token.meta.get("doubt") == "unclosed" for token in tokens):
        # A fence line is missing or extra, so any earlier block may have code and prose swapped.
        fences = {token.map[0] for token in tokens if token.type == "fence" and token.map}
        verbatim = [
            block._replace(doubt=block.doubt or "unclear_fence") if block.lines.start in fences else block
            for block in verbatim
        ]
    return headings, verbatim


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Only a comment is an HTML block, since agents write Markdown and fences right inside tags like `<action>`."""
    if not _text(state, start).startswith("<!--") or not html_block(state, start, end, silent):
        return False
    if not silent and "-->" not in state.tokens[-1].content:
        state.tokens[-1].meta["doubt"] = "unclosed"
    return True


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Reads a fence as its writer meant it.

    Agents put a ```sh block inside a ```markdown one. CommonMark ends both at the first closing line, and the second
    then opens a block that swallows the next steps. So a fence line that names a language opens an inner block here.
    """
    if not fence(state, start, end, silent):
        return False
    if silent:
        return True
    token, depth, nests = state.tokens[-1], 1, False
    state.line = start + 1
    while depth and state.line < end:
        line = _FENCE.fullmatch(_text(state, state.line))
        if line and line[1].startswith(token.markup) and state.sCount[state.line] - state.blkIndent < _CODE_INDENT:
            depth += 1 if line[2] else -1
            nests |= depth > 1
        state.line += 1
    token.map = [start, state.line]
    if depth:
        token.meta["doubt"] = "unclosed"
    elif nests and not token.info.strip().lower().startswith(("md", "markdown")):
        token.meta["doubt"] = "unclear_fence"  # a forgotten closing line looks the same
    return True


def _text(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()
