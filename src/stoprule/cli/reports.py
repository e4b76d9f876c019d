"""`scan`, `lint` and `retro`. Each imports its report late, because `stoprule --help` loads every verb."""

from __future__ import annotations

import os
import sys
import time
from typing import Any, BinaryIO

import click
import msgspec

from stoprule import limits
from stoprule.cli.common import Duration, Page, all_flag, here, json_flag, open_store, team_flag
from stoprule.config import settings
from stoprule.errors import BadInput
from stoprule.reports import files
from stoprule.reports.units import count
from stoprule.system import textfile
from stoprule.system.screen import say, say_json, styled

_COLOURS = {"good": "green", "bad": "red", "warn": "yellow", "info": "blue", "other": "magenta", "plain": None}


@click.command("scan")
@click.argument("paths", nargs=-1, type=click.Path(exists=True), metavar="[PATH]...")
@click.option("--since", type=Duration(), help="Only what happened in this last length of time, such as 7d.")
@click.option("--limit", type=click.IntRange(1, 10_000), help="Rows in each list.  [default: 5; 200 in JSON and HTML]")
@json_flag
@click.option("--html", "page", type=Page(), help="Write one self-contained page.")
def scan(paths: tuple[str, ...], since: float | None, limit: int | None, as_json: bool, page: str | None) -> None:
    """Show where past sessions stopped short, from their transcripts.

    Each PATH is a Claude Code or Codex transcript, or a folder of them; by default, all of your own. It only reads, and
    needs no install.
    """
    from stoprule.reports.scan import outline, reading, summarise

    start = max(0, time.time() - since) if since else 0
    judge = reading.Judge(settings.load(here().config_folder, read_only=True), start)
    searched = list(paths) or reading.own_folders()
    transcripts = files.transcripts(paths or filter(os.path.isdir, searched), start)
    size = sum(transcripts.values())
    with click.progressbar(
        length=size, label="Reading", file=sys.stderr, hidden=not (size and sys.stderr.isatty())
    ) as bar:
        rows = limit or (200 if as_json or page is not None else 5)
        found = summarise(reading.excerpts(transcripts, judge), rows, bar.update)
    found |= {"searched": searched, "since": start or None}
    if page is not None:
        from stoprule.reports.page import write

        write(page, "scan.html", scan=found, outline=outline)
    if as_json:
        say_json(found)
    elif page is not None:
        say(f"Wrote {page}.")
    else:
        _show_scan(found)


def _show_scan(scan: dict[str, Any]) -> None:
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


@click.command("lint")
@click.argument("paths", nargs=-1, type=click.Path(exists=True), metavar="[PATH]...")
@json_flag
def lint(paths: tuple[str, ...], as_json: bool) -> int:
    """Find instructions that tell an agent to stop at a problem it could fix.

    Checks each file that is named, and the CLAUDE.md, AGENTS.md, skills and agent definitions under each folder (by
    default the current one). Exits 1 on a finding. To keep a line, add <!-- stoprule: allow --> to it or above it.
    """
    checked = files.instructions(paths or ["."])
    findings, unread = [], []
    for file in checked:
        try:
            findings += _findings(file)
        except BadInput as error:
            unread.append(str(error))
    if as_json:
        say_json({"files": len(checked) - len(unread), "findings": findings})
    elif len(checked) > len(unread):
        _show_lint(findings, len(checked) - len(unread))
    elif not unread:
        say("No CLAUDE.md, AGENTS.md, skill or agent definition was found. Name any file: `stoprule lint FILE`.")
    if unread:
        raise BadInput("\n".join(unread))
    return int(bool(findings))


def _findings(file: str) -> list[dict[str, Any]]:
    from stoprule.reports.lint import check
    from stoprule.reports.lint.rules import RULES

    return [
        {"file": file, **finding._asdict(), "why": RULES[finding.rule].why, "better": RULES[finding.rule].better}
        for finding in check(textfile.read(file, limits.INSTRUCTIONS))
    ]


def _show_lint(findings: list[dict[str, Any]], checked: int) -> None:
    for finding in findings:
        place = styled(f"{finding['file']}:{finding['line']}:", bold=True)
        click.echo(f"{place} {styled(finding['rule'], fg='red')}: {styled(finding['text'])}")
        say(f"  Why:    {finding['why']}\n  Better: {finding['better']}\n")
    advice = " To keep a line, add <!-- stoprule: allow --> to it." if findings else ""
    say(f"{count(len(findings), 'finding') if findings else 'No findings'} in {count(checked, 'file')}.{advice}")


@click.command("retro")
@click.argument("exports", metavar="[EXPORT]...", type=click.File("rb", lazy=True), nargs=-1)
@click.option("--since", type=Duration(), default="7d", show_default=True, help="The length of the period.")
@team_flag
@all_flag
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown.")
@json_flag
@click.option("--html", "page", type=Page(), help="Write one page, with charts and timelines.")
def retro(
    exports: tuple[BinaryIO, ...],
    since: float,
    of_team: bool,
    everywhere: bool,
    as_markdown: bool,
    as_json: bool,
    page: str | None,
) -> None:
    """Show what to fix, from the last week's runs, blockers and questions.

    Each EXPORT is the output of `stoprule log --json` on some machine, or - for standard input. With any, the retro
    covers all that is in them and not this machine's history.
    """
    from stoprule.reports.retro import build, html, stories, text

    if as_markdown and as_json:
        raise click.UsageError("Give either --markdown or --json.")
    if exports and of_team:
        raise click.UsageError("Give either exports or --team.")
    if of_team:
        from stoprule.cli import team

        found = msgspec.convert(team.events(everywhere, 2 * since, stories.check), list[stories.LogEntry])
    elif exports:
        found = stories.of_exports(("stdin" if file.name == "-" else file.name, file) for file in exports)
    else:
        found = stories.of_store(open_store(), None if everywhere else here().project)
    week = build(found, time.time(), since, of_team)
    if page is not None:
        html.write(week, page)
    if as_json:
        data = msgspec.to_builtins(week)
        for story in (each for kind in ("runs", "escalations", "blockers", "holds") if of_team for each in data[kind]):
            story |= {"machine": story["source"], "id": f"{story['name']}@{story['source']}"}
        say_json(data)
    elif as_markdown:
        say(text.markdown(week))
    elif page is not None:
        say(f"Wrote {page}.")
    else:
        text.show(week)
