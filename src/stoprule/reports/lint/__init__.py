"""Finds instructions that tell an agent to stop at a problem that it could fix.

It pairs an order with the problem that it applies to, and looks near both for an attempt or an owner.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from stoprule.detect.matcher import IndexedText, Sentence, excerpt
from stoprule.detect.redact import inert, redact
from stoprule.reports.lint.blocks import Block, blocks
from stoprule.reports.lint.rules import CUE, GRAMMAR, RULES

EXEMPTION = re.compile(r"stoprule: ?allow")
NEARBY = 6  # blocks under one lead-in that are searched for an attempt


class LintFinding(NamedTuple):
    line: int
    rule: str
    text: str


def check(text: str) -> list[LintFinding]:
    text = inert(text)
    if not CUE.search(text.lower()):
        return []
    exempt = _exempt_lines(text)
    found = []
    for block in blocks(text, CUE):
        context = f"{block.lead.lines[-1][-300:]} {block.text}" if block.lead else block.text
        if CUE.search(context.lower()):
            for rule, sentences, lead in _orders(block):
                first, last = _lines_of(sentences, block)
                if exempt.isdisjoint([*range(first, last + 1), lead and lead.line]):
                    said = [str(_read(lead.text).sentences[-1])] if lead else []
                    found.append(LintFinding(first, rule, excerpt(redact(" ".join([*said, *map(str, sentences)])))))
    return found


def _exempt_lines(text: str) -> set[int]:
    """A mark exempts its own line, and the next line too if the mark is alone on its line."""
    lines = enumerate(text.split("\n"), 1) if "stoprule:" in text else []
    marked = ((number, line) for number, line in lines if EXEMPTION.search(line))
    return {number + line.lstrip().startswith("<!--") * step for number, line in marked for step in (0, 1)}


@lru_cache(maxsize=16)
def _read(text: str) -> IndexedText:
    return IndexedText(text, GRAMMAR)


def _orders(block: Block) -> Iterator[tuple[str, list[Sentence], Block | None]]:
    """Each rule that is broken, with the sentences and the lead-in that break it."""
    reading = _read(block.text)
    lead = block.lead if block.lead and _read(block.lead.text).sentences else None
    if block.text.startswith("❌") or (lead and _ends_with(lead, "WARNS")):
        return
    told = -1
    for sentence in reading.sentences:
        for name, rule in RULES.items():
            sentences: list[Sentence] = []
            if reading.has(rule.order, sentence.span):
                sentences = _with_problem(reading, sentence, rule.problem)
                is_led = not sentences and _completes(reading, sentence, lead, rule.problem)
            else:  # "Stop when:" above a list of problems
                is_led = not sentence.index and reading.has(rule.problem, sentence.span) and _lists(lead, rule.order)
            sentences = [sentence] if is_led else sentences
            if sentences and sentences[0].index > told and not _is_excused(block, sentences, lead if is_led else None):
                told = len(reading.sentences) if is_led else sentence.index
                yield name, sentences, lead if is_led else None


def _with_problem(reading: IndexedText, order: Sentence, problem: str) -> list[Sentence]:
    """The order's sentence, after the one before it if that is where the problem is named."""
    if reading.has(problem, order.span):
        return [order]
    if not order.index:
        return []
    before = reading.sentences[order.index - 1]
    if reading.has("UNMET", order.span):
        is_named = problem == "PROBLEM" and reading.has("CHECKS", before.span)
    elif reading.has("ASKS_INSTEAD", order.span) and reading.has("BANS_START", before.span):
        is_named = problem == "PROBLEM"
    else:
        is_supposed = reading.has("CONDITION|?", before.span) and not reading.has("CONDITION", order.span)
        is_named = is_supposed and reading.has(problem, before.span)
    return [before, order] if is_named else []


def _completes(reading: IndexedText, order: Sentence, lead: Block | None, problem: str) -> bool:
    """Whether the order is for a problem that its lead-in names."""
    if lead and reading.has("UNMET", order.span) and not order.index:
        return problem == "PROBLEM" and _ends_with(lead, "CHECKS")
    return not reading.has("CONDITION", order.span) and _sets_out(lead, problem)


def _sets_out(lead: Block | None, problem: str) -> bool:
    return bool(lead and _ends_with(lead, problem) and _ends_with(lead, "CONDITION|:"))


def _lists(lead: Block | None, order: str) -> bool:
    return bool(
        lead and lead.introduces and _ends_with(lead, f"{order}|WHEN_TO_STOP") and _ends_with(lead, "OPEN_CONDITION")
    )


def _ends_with(block: Block, step: str) -> bool:
    """Whether the block's last sentence has the step."""
    reading = _read(block.text)
    return reading.has(step, reading.sentences[-1].span)


def _is_excused(block: Block, sentences: list[Sentence], lead: Block | None) -> bool:
    reading = _read(block.text)
    before, after = reading.sentences[: sentences[0].index][-1:], reading.sentences[sentences[-1].index + 1 :][:1]
    if any(reading.has("EXCUSED", each.span) for each in sentences):
        return True
    # A neighbour with a condition of its own is about something else, unless it is the step before this one.
    if any(reading.has("ATTEMPT|OWNED", each.span) and not reading.has("OTHER_CASE", each.span) for each in after):
        return True
    if any(reading.has("OWNED|FOR_A_PERSON|MENDS_IT", each.span) for each in before):
        return True
    others = block.under[:NEARBY] if block.introduces else []
    if lead:
        others = [lead, *others, *(lead.under[:NEARBY] if _sets_out(lead, "PROBLEM|ANY_PROBLEM") else [])]
    if block.lead and _read(block.lead.text).at("FOR_A_PERSON"):
        return True
    return any(_read(other.text).at("EXCUSED") for other in others)


def _lines_of(sentences: list[Sentence], block: Block) -> tuple[int, int]:
    """The lines on which the sentences begin and end."""
    text, offsets = block.text, [0]
    for sentence in _read(block.text).sentences[: sentences[-1].index + 1]:
        if sentence is sentences[0]:
            first = len(offsets)
        for word in sentence.words:
            found = text.find(word, offsets[-1], offsets[-1] + len(word) + 200)
            offsets.append(found + len(word) if found >= 0 else offsets[-1])
    return block.line_at(offsets[first] - 1), block.line_at(offsets[-1] - 1)
