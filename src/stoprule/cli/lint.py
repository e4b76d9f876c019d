from __future__ import annotations

from typing import Any

import click

from stoprule import limits
from stoprule.cli.common import json_flag
from stoprule.errors import BadInput
from stoprule.reports import files
from stoprule.reports.units import count
from stoprule.system import textfile
from stoprule.system.screen import say, say_json, styled


@click.command("lint")
@click.argument("paths", nargs=-1, type=click.Path(exists=True), metavar="[PATH]...")
@json_flag
def command(paths: tuple[str, ...], as_json: bool) -> int:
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
        _show(findings, len(checked) - len(unread))
    elif not unread:
        say("No CLAUDE.md, AGENTS.md, skill or agent definition was found. Name any file: `stoprule lint FILE`.")
    if unread:
        raise BadInput("\n".join(unread))
    return int(bool(findings))


def _findings(file: str) -> list[dict[str, Any]]:
    from stoprule.reports.lint import check  # `stoprule --help` loads every verb
    from stoprule.reports.lint.rules import RULES

    return [
        {"file": file, **finding._asdict(), "why": RULES[finding.rule].why, "better": RULES[finding.rule].better}
        for finding in check(textfile.read(file, limits.INSTRUCTIONS))
    ]


def _show(findings: list[dict[str, Any]], checked: int) -> None:
    for finding in findings:
        place = styled(f"{finding['file']}:{finding['line']}:", bold=True)
        click.echo(f"{place} {styled(finding['rule'], fg='red')}: {styled(finding['text'])}")
        say(f"  Why:    {finding['why']}\n  Better: {finding['better']}\n")
    advice = " To keep a line, add <!-- stoprule: allow --> to it." if findings else ""
    say(f"{count(len(findings), 'finding') if findings else 'No findings'} in {count(checked, 'file')}.{advice}")
