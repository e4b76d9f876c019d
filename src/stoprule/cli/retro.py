from __future__ import annotations

import time
from typing import BinaryIO

import click
import msgspec

from stoprule.cli.common import Duration, Page, all_flag, here, json_flag, open_store
from stoprule.system.screen import say, say_json


@click.command("retro")
@click.argument("exports", metavar="[EXPORT]...", type=click.File("rb", lazy=True), nargs=-1)
@click.option("--since", type=Duration(), default="7d", show_default=True, help="The length of the period.")
@all_flag
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown.")
@json_flag
@click.option("--html", "page", type=Page(), help="Write one page, with charts and timelines.")
def command(
    exports: tuple[BinaryIO, ...], since: float, everywhere: bool, as_markdown: bool, as_json: bool, page: str | None
) -> None:
    """Show what to fix, from the last week's runs, blockers and holds.

    Each EXPORT is the output of `stoprule log --json` on some machine, or - for standard input. With any, the retro
    covers all that they hold and not this machine's history.
    """
    from stoprule.reports.retro import build, html, stories, text  # `stoprule --help` loads every verb

    if as_markdown and as_json:
        raise click.UsageError("Give either --markdown or --json.")
    if exports:
        found = stories.of_exports(("stdin" if file.name == "-" else file.name, file.read()) for file in exports)
    else:
        found = stories.of_store(open_store(), None if everywhere else here().project)
    retro = build(found, time.time(), since)
    if page is not None:
        html.write(retro, page)
    if as_json:
        say_json(msgspec.to_builtins(retro))
    elif as_markdown:
        say(text.markdown(retro))
    elif page is not None:
        say(f"Wrote {page}.")
    else:
        text.show(retro)
