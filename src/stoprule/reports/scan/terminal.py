"""A scan for the terminal. Lines are not wrapped, so each `file:line` stays whole and can be opened."""

from __future__ import annotations

import click

from stoprule.reports.scan import outline
from stoprule.reports.scan.summary import Json
from stoprule.system.screen import say, styled

_COLOURS = {"good": "green", "bad": "red", "warn": "yellow", "info": "blue", "other": "magenta", "plain": None}


def show(scan: Json) -> None:
    say(outline.heading(scan), bold=True)
    say(outline.scope(scan), dim=True)
    if scan["sessions"]:
        say()
        for label, value, note in outline.figures(scan):
            click.echo(f"{label:<16}{styled(f'{value:>8}', bold=True)}  {styled(note, dim=True)}")
    for section in outline.sections(scan):
        click.echo(f"\n{styled(section.title, bold=True, underline=True)}  {styled(section.lead, dim=True)}")
        for row in section.rows:
            _show_row(row)
        if section.left_out:
            say(f"  and {section.left_out:,} more; see --limit, --json or --html", dim=True)
    say()
    for step, command in outline.next_steps(scan):
        click.echo(f"{step} {styled(command, fg='cyan')}")


def _show_row(row: outline.Row) -> None:
    click.echo(f"  {styled(row.tag, fg=_COLOURS[row.tone], bold=True)}  {styled(row.facts)}")
    if row.quote:
        say(f"    “{row.quote}”")
    for label, sighting in row.sightings:
        say(f"    {label}{label and '  '}{outline.where(sighting)}", dim=True)
