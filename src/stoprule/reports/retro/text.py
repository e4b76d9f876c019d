"""A retro as text: for the terminal, and as GitHub-flavoured Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from stoprule.detect.redact import inert
from stoprule.reports.retro import Retro, outline
from stoprule.reports.retro.outline import Cell, Row, TextTable
from stoprule.text import short

MOST_ROWS = 10
_STYLES = {"good": "green", "bad": "red", "plain": "dim"}
# Markdown ignores an underscore inside a word. The last two patterns would turn a bare address into a link.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)


def show(retro: Retro) -> None:
    console = Console()
    for part in _parts(retro):
        console.print(part)


def _parts(retro: Retro) -> Iterator[RenderableType]:
    yield _text(outline.heading(retro), "bold")
    yield _text(outline.scope(retro), "dim")
    if retro.is_empty:
        for step, command in outline.next_steps(retro):
            yield Text.assemble(f"\n{step}\n  ", (command, "cyan"))
        return
    yield _title("What to fix")
    yield _to_fix(retro) if retro.to_fix else _text(outline.NOTHING_TO_FIX)
    yield _title("Figures", outline.comparison(retro))
    figures = Table.grid("", Column(justify="right"), "", padding=(0, 2))
    for figure in outline.figures(retro):
        figures.add_row(_text(figure.label), _text(figure.value, "bold"), _text(figure.change, _STYLES[figure.tone]))
    yield figures
    for table in outline.tables(retro).values():
        yield _title(table.title, table.note)
        yield _records(table) if table.prose else _table(table)
        if rest := table.rows[MOST_ROWS:]:
            yield _text(f"and {len(rest)} more, which --markdown and --html list", "dim")
    yield _text("\nFor charts and each run's timeline, add --html retro.html.", "dim")


def _to_fix(retro: Retro) -> Table:
    grid = Table.grid("", Column(overflow="fold"), padding=(0, 1))
    for number, advice in enumerate(retro.to_fix, 1):
        grid.add_row(f"{number}.", _text(advice.title, "bold"))
        if advice.evidence:
            grid.add_row("", _text(f"“{short(advice.evidence)}”", "dim"))
        grid.add_row("", _text(advice.remedy))
        if advice.command:
            grid.add_row("", _text(advice.command, "cyan"))
    return grid


def _table(table: TextTable) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for column, heading in enumerate(table.headings):
        drawn.add_column(heading, justify="right" if column in table.numbers else "left", overflow="fold")
    for row in table.rows[:MOST_ROWS]:
        drawn.add_row(*map(_cell, row))
    return drawn


def _records(table: TextTable) -> Table:
    """Sentences do not fit in columns, so each gets lines of its own, below the rest of its row."""
    grid = Table.grid(Column(style="bold", overflow="fold", max_width=28), Column(overflow="fold"), padding=(0, 2))
    for name, *row in table.rows[:MOST_ROWS]:
        facts, sentences = [], []
        for column, cell in enumerate(row, 1):
            labelled = f"{table.headings[column].lower()}: {cell}"
            if column not in table.prose:
                facts.append(labelled if column in table.numbers else str(cell))
            elif cell:
                sentences.append(labelled)
        grid.add_row(_cell(name), _text(" · ".join(facts)))
        grid.add_row("", _text("\n".join(sentences), "dim"))
    return grid


def _cell(cell: str | Cell) -> Text:
    if isinstance(cell, str):
        return _text(cell)
    return Text.assemble(cell.text, (cell.remark and f"\n{cell.remark}", "dim"))


def _title(title: str, note: str = "") -> Text:
    return Text.assemble((f"\n{title}", "bold underline"), (note and f"\n{note}", "dim"))


def _text(text: str, style: str = "") -> Text:
    """Rich reads no markup in `Text`."""
    return Text(inert(text), style)


def markdown(retro: Retro) -> str:
    return "\n\n".join(_markdown(retro))


def _markdown(retro: Retro) -> Iterator[str]:
    yield f"# Retro: {outline.heading(retro)}"
    yield _escaped(outline.scope(retro))
    if retro.is_empty:
        yield "\n".join(f"- {step} {_code(command)}" for step, command in outline.next_steps(retro))
        return
    yield "## What to fix"
    for number, advice in enumerate(retro.to_fix, 1):
        yield f"{number}. **{_escaped(advice.title)}.** {_escaped(advice.remedy)} {_code(advice.command)}".rstrip()
        if advice.evidence:
            yield f"   > “{_escaped(short(advice.evidence))}”"
    if not retro.to_fix:
        yield outline.NOTHING_TO_FIX
    rows: list[Row] = [figure[:3] for figure in outline.figures(retro)]
    figures = TextTable("Figures", ("Figure", "Value", "Change"), (1,), rows, outline.comparison(retro))
    for table in (figures, *outline.tables(retro).values()):
        yield f"## {table.title}"
        if table.note:
            yield table.note
        rule = "|" + "".join("--:|" if column in table.numbers else "---|" for column in range(len(table.headings)))
        yield "\n".join([_markdown_row(table.headings), rule, *map(_markdown_row, table.rows)])


def _markdown_row(cells: Row) -> str:
    return f"| {' | '.join(_escaped(str(cell)) for cell in cells)} |"


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(inert(text).split()))


def _code(text: str) -> str:
    line = " ".join(inert(text).split())
    fence = "`" * (line.count("`") + 1)
    return line and f"{fence}{line}{fence}"
