from __future__ import annotations

import os
import sys
import time
from typing import Any

import click

from stoprule.cli.common import Duration, Page, here, json_flag
from stoprule.config import settings
from stoprule.system.screen import say, say_json, styled

_COLOURS = {"good": "green", "bad": "red", "warn": "yellow", "info": "blue", "other": "magenta", "plain": None}


@click.command("scan")
@click.argument("paths", nargs=-1, type=click.Path(exists=True), metavar="[PATH]...")
@click.option("--since", type=Duration(), help="Only what happened in this last length of time, such as 7d.")
@click.option("--limit", type=click.IntRange(1, 10_000), help="Rows in each list.  [default: 5; 200 in JSON and HTML]")
@json_flag
@click.option("--html", "page", type=Page(), help="Write one self-contained page.")
def command(paths: tuple[str, ...], since: float | None, limit: int | None, as_json: bool, page: str | None) -> None:
    """Show where past sessions stopped short, from their transcripts.

    Each PATH is a Claude Code or Codex transcript, or a folder that holds some; by default, all of your own. It only
    reads, and needs no install.
    """
    from stoprule.reports import files, scan  # `stoprule --help` loads every verb
    from stoprule.reports.scan import outline, reading

    start = max(0, time.time() - since) if since else 0
    judge = reading.Judge(settings.load(here().root, read_only=True), start)
    searched = list(paths) or reading.own_folders()
    transcripts = files.transcripts(paths or filter(os.path.isdir, searched), start)
    size = sum(transcripts.values())
    with click.progressbar(
        length=size, label="Reading", file=sys.stderr, hidden=not (size and sys.stderr.isatty())
    ) as bar:
        rows = limit or (200 if as_json or page is not None else 5)
        found = scan.summarise(reading.excerpts(transcripts, judge), rows, bar.update)
    found |= {"searched": searched, "since": start or None}
    if page is not None:
        from stoprule.reports.page import write

        write(page, "scan.html", scan=found, outline=outline)
    if as_json:
        say_json(found)
    elif page is not None:
        say(f"Wrote {page}.")
    else:
        _show(found)


def _show(scan: dict[str, Any]) -> None:
    """Lines are not wrapped, so each `file:line` stays whole and can be opened."""
    from stoprule.reports.scan import outline

    say(outline.heading(scan), bold=True)
    say(outline.scope(scan), dim=True)
    if scan["sessions"]:
        say()
        for label, value, note in outline.figures(scan):
            click.echo(f"{label:<16}{styled(f'{value:>8}', bold=True)}  {styled(note, dim=True)}")
    for section in outline.sections(scan):
        click.echo(f"\n{styled(section.title, bold=True, underline=True)}  {styled(section.lead, dim=True)}")
        for row in section.rows:
            click.echo(f"  {styled(row.tag, fg=_COLOURS[row.tone], bold=True)}  {styled(row.facts)}")
            if row.quote:
                say(f"    “{row.quote}”")
            for label, sighting in row.sightings:
                say(f"    {label}{label and '  '}{outline.where(sighting)}", dim=True)
        if section.left_out:
            say(f"  and {section.left_out:,} more; see --limit, --json or --html", dim=True)
    say()
    for step, command in outline.next_steps(scan):
        click.echo(f"{step} {styled(command, fg='cyan')}")
