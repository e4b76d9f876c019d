from __future__ import annotations

import os
import sys
import time

import click

from stoprule.cli.common import Duration, Page, here, json_flag
from stoprule.config import settings
from stoprule.system.screen import say, say_json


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
    from stoprule.reports.scan import files, outline, summary, terminal, workers  # `stoprule --help` loads every verb
    from stoprule.reports.scan.reading import Judge

    start = max(0, time.time() - since) if since else 0
    judge = Judge(settings.load(here().root, read_only=True), start)
    searched = list(paths) or files.own_folders()
    transcripts = files.find(paths or filter(os.path.isdir, searched), start)
    size = sum(transcript.end for transcript in transcripts)
    with click.progressbar(
        length=size, label="Reading", file=sys.stderr, hidden=not (size and sys.stderr.isatty())
    ) as bar:
        rows = limit or (200 if as_json or page is not None else 5)
        found = summary.scan(workers.excerpts(transcripts, judge), rows, bar.update)
    found |= {"searched": searched, "since": start or None}
    if page is not None:
        from stoprule.reports.page import write

        write(page, "scan.html", scan=found, outline=outline)
    if as_json:
        say_json(found)
    elif page is not None:
        say(f"Wrote {page}.")
    else:
        terminal.show(found)
