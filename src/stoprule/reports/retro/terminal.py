"""A report for the terminal. Every string goes to Rich as `Text`, in which markup means nothing."""

from __future__ import annotations

from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from stoprule.detect.redact import inert
from stoprule.reports.retro import outline, tables
from stoprule.reports.retro.report import Report
from stoprule.text import short

MOST_ROWS = 10
_STYLES = {"good": "green", "bad": "red", "plain": "dim"}


def show(report: Report) -> None:
    console = Console()
    for part in _parts(report):
        console.print(part)


def _parts(report: Report) -> Iterator[RenderableType]:
    yield _text(outline.heading(report), "bold")
    yield _text(outline.scope(report), "dim")
    if report.is_empty:
        for step, command in outline.next_steps(report):
            yield Text.assemble(f"\n{step}\n  ", (command, "cyan"))
        return
    yield _title("What to fix")
    yield _to_fix(report) if report.to_fix else _text(outline.NOTHING_TO_FIX)
    yield _title("Figures", outline.comparison(report))
    figures = Table.grid("", Column(justify="right"), "", padding=(0, 2))
    for figure in outline.figures(report):
        figures.add_row(_text(figure.label), _text(figure.value, "bold"), _text(figure.change, _STYLES[figure.tone]))
    yield figures
    for table in tables.of(report).values():
        yield _title(table.title, table.note)
        yield _records(table) if table.prose else _table(table)
        if rest := table.rows[MOST_ROWS:]:
            yield _text(f"and {len(rest)} more, which --markdown and --html list", "dim")
    yield _text("\nFor charts and each run's timeline, add --html retro.html.", "dim")


def _to_fix(report: Report) -> Table:
    grid = Table.grid("", Column(overflow="fold"), padding=(0, 1))
    for number, advice in enumerate(report.to_fix, 1):
        grid.add_row(f"{number}.", _text(advice.title, "bold"))
        if advice.evidence:
            grid.add_row("", _text(f"“{short(advice.evidence)}”", "dim"))
        grid.add_row("", _text(advice.remedy))
        if advice.command:
            grid.add_row("", _text(advice.command, "cyan"))
    return grid


def _table(table: tables.Table) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for column, heading in enumerate(table.headings):
        drawn.add_column(heading, justify="right" if column in table.numbers else "left", overflow="fold")
    for row in table.rows[:MOST_ROWS]:
        drawn.add_row(*map(_cell, row))
    return drawn


def _records(table: tables.Table) -> Table:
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


def _cell(cell: str | tables.Cell) -> Text:
    if isinstance(cell, str):
        return _text(cell)
    return Text.assemble(cell.text, (cell.remark and f"\n{cell.remark}", "dim"))


def _title(title: str, note: str = "") -> Text:
    return Text.assemble((f"\n{title}", "bold underline"), (note and f"\n{note}", "dim"))


def _text(text: str, style: str = "") -> Text:
    return Text(inert(text), style)
