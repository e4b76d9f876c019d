"""Numbered headings, such as "Step 2", "2." or "第二步", and which of them are units by themselves."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from stoprule.plan.markdown import Heading

_NUMBERED = re.compile(
    r"""(?x) [\W_]*+
    (?: (?P<word>[^\s\d.:()\[\]一二三四五六七八九十]{1,20}+) \s*+ \#? )?
    (?P<number> \d{1,6}+ (?:\.\d{1,6}+)*+ (?:[a-z]\b)? | [一二三四五六七八九十]{1,3}+ ) (?![\d%]|-\d)"""
)
# These lists only settle doubts. Headings that count up from 1 are units in any language.
_STEP_WORD = re.compile(
    "step|task-?|t|schritt|aufgabe|[ée]tape|tâche|pass?o|taref?a|etapa|stap|steg|krok|шаг|задача|крок"
    "|步骤|步驟|任务|第|ステップ|단계"
)
_NOT_WORK = re.compile(
    r"(?i)\W*(?:option|alternative|approach|scenario|example|risk|question|decision|appendix|version|v\b|case|test\b"
    r"|goal|principle|assumption|constraint|requirement|open question|(?:key|design|technical) decision)"
)
_CHECKS = re.compile(r"(?i)verif|valida|accept|criteria|\btest|\bdone\b|success|check\s?list|checks")
_DONE = re.compile(
    r"""(?x) \s? (?: (?i: [(\[] (?:done|completed?) (?: (?:[,:;]|\ (?:in|on|\d|[—–-])) [^)\]]{0,100}+ )? [)\]] )
    | (?:[:|—–-]\ ?)? [✓✔✅] \ufe0f? (?: \ ?[*_]*+ (?i:done|completed?)\b.* | (?=[\s*_]*+$) )
    | (?:^|(?<=[\d:.])) \ ? [✓✔✅] \ufe0f?
    | (?:[:|—–-]|(?<=\d)) \ ?[*_]*+ (?:DONE|COMPLETED?) \b [*_]*+ (?!\ \w) )  # since "Add DONE state" is work"""
)
_STRUCK = re.compile(r"^~~(.*)~~")


class Numbering(NamedTuple):
    word: str
    number: str


def numbering(title: str) -> Numbering | None:
    found = _NUMBERED.match(title)
    if not found:
        return None
    number = "".join(str(unicodedata.digit(each, None) or each) for each in found["number"])
    return Numbering((found["word"] or "").lower(), "1" if number == "一" else number.lstrip("0") or "0")


def undone(title: str) -> str:
    """A heading without whatever says that it is done."""
    return _STRUCK.sub(r"\1", _DONE.sub("", title).strip()).strip()


def without_boxes(
    parents: dict[Heading, tuple[Heading, ...]],
    above_boxes: list[tuple[Heading, ...]],
    listed: Collection[tuple[str, str]],
) -> tuple[list[Heading], list[Heading]]:
    """The headings that are units, and the first of each other series that may have been meant as work.

    `listed` has the numbers that boxes carry: a plan may list its steps as boxes, and describe them further down.
    """
    boxed = {heading for above in above_boxes for heading in above}
    last = {above[-1].title if above else "" for above in above_boxes}
    boxes_are_checks = all(_CHECKS.search(title) and not numbering(title) for title in last)
    steps: set[Heading] = set()
    others: list[tuple[str, list[Heading]]] = []
    for word, series in _series(parents):
        free = [
            each for each, (_, n) in series if each not in boxed and (word, n) not in listed and ("", n) not in listed
        ]
        if _STEP_WORD.fullmatch(word) and (
            len(free) == len(series) or word != "task"
        ):  # see `MarkdownPage.bare_headings`
            steps |= {each for each in free if not _is_in_a_task(parents[each], boxed)}
        elif len(free) == len(series):
            others.append((word, free))
    holders = {parent for step in steps for parent in parents[step]}
    chosen = steps
    if boxes_are_checks:
        chosen = steps | {each for word, series in others for each in series if word and each not in holders}
        chosen = chosen or {each for _, series in others for each in series}
    holders = {parent for each in chosen for parent in parents[each]}
    doubtful = [series[0] for _, series in others if holders.isdisjoint(series) and series[0] not in chosen]
    units, doubtful = ([each for each in some if chosen.isdisjoint(parents[each])] for some in (chosen, doubtful))
    return sorted(units), doubtful


def _is_in_a_task(above: tuple[Heading, ...], boxed: set[Heading]) -> bool:
    return any(
        each in boxed and (found := numbering(each.title)) and _STEP_WORD.fullmatch(found.word) for each in above
    )


def _series(parents: dict[Heading, tuple[Heading, ...]]) -> list[tuple[str, list[tuple[Heading, Numbering]]]]:
    groups: dict[tuple[str, int], list[tuple[Heading, Numbering]]] = {}
    for heading, above in parents.items():
        found = numbering(heading.title)
        if found and not _NOT_WORK.match(found.word or (above[-1].title if above[1:] else "")):
            groups.setdefault((found.word, heading.level), []).append((heading, found))
    return [
        (word, series)
        for (word, _), series in groups.items()
        if _STEP_WORD.fullmatch(word) or _counts_up({found.number for _, found in series})
    ]


def _counts_up(numbers: set[str]) -> bool:
    """So that "Python 3" and "OAuth 2" are not taken for steps."""
    return len(numbers) > 1 and any(number.rpartition(".")[2] in ("0", "1") for number in numbers)
