"""A report as GitHub-flavoured Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stoprule.detect.redact import inert
from stoprule.reports.retro import outline, tables
from stoprule.reports.retro.report import Report
from stoprule.text import short

# An underscore inside a word means nothing. The last two would make a link of a bare address.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)


def render(report: Report) -> str:
    return "\n\n".join(_blocks(report))


def _blocks(report: Report) -> Iterator[str]:
    yield f"# Retro: {outline.heading(report)}"
    yield _text(outline.scope(report))
    if report.is_empty:
        yield "\n".join(f"- {step} {_code(command)}" for step, command in outline.next_steps(report))
        return
    yield "## What to fix"
    for number, advice in enumerate(report.to_fix, 1):
        yield f"{number}. **{_text(advice.title)}.** {_text(advice.remedy)} {_code(advice.command)}".rstrip()
        if advice.evidence:
            yield f"   > “{_text(short(advice.evidence))}”"
    if not report.to_fix:
        yield outline.NOTHING_TO_FIX
    rows: list[tables.Row] = [figure[:3] for figure in outline.figures(report)]
    figures = tables.Table("Figures", ("Figure", "Value", "Change"), (1,), rows, outline.comparison(report))
    for table in (figures, *tables.of(report).values()):
        yield f"## {table.title}"
        if table.note:
            yield table.note
        rule = "|" + "".join("--:|" if column in table.numbers else "---|" for column in range(len(table.headings)))
        yield "\n".join([_row(table.headings), rule, *map(_row, table.rows)])


def _row(cells: tables.Row) -> str:
    return f"| {' | '.join(_text(str(cell)) for cell in cells)} |"


def _text(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(inert(text).split()))


def _code(text: str) -> str:
    line = " ".join(inert(text).split())
    fence = "`" * (line.count("`") + 1)
    return line and f"{fence}{line}{fence}"
