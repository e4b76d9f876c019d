"""`review`. Its parts are imported late, because `stoprule --help` loads every verb."""

from __future__ import annotations

import click
import msgspec

from stoprule import hosts
from stoprule.cli.common import Page, Words, author, here, json_flag, open_store, say_if_redacted
from stoprule.system.screen import say, say_json


@click.command("review")
@click.argument("name", required=False)
@click.option("--diff", metavar="UNIT", help="Show what a unit changed.")
@click.option("--log", metavar="UNIT", help="Show the logs of a unit's sessions.")
@click.option(
    "--redo",
    type=(str, Words(redacted=False)),
    metavar="UNIT TEXT",
    help="Reopen a unit with these words under it, in a commit to the plan.",
)
@click.option("--revert", metavar="UNIT", help="Revert a unit's commit, and reopen it.")
@json_flag
@click.option("--html", "page", type=Page(), help="Write one self-contained page, with the diffs.")
def review(
    name: str | None,
    diff: str | None,
    log: str | None,
    redo: tuple[str, str] | None,
    revert: str | None,
    as_json: bool,
    page: str | None,
) -> None:
    """Show what a run did, riskiest first: questions, parked units, flagged ones, then the rest.

    NAME is by default this project's only unfinished run, or else its latest. UNIT is a number or a title.
    """
    from stoprule.review import of, terminal
    from stoprule.service import runs
    from stoprule.service.redo import reopen

    if sum(flag is not None for flag in (diff, log, redo or revert, as_json or page)) > 1:
        raise click.UsageError("Give only one of --diff, --log, --redo, --revert, and --json or --html.")
    if redo and revert is not None and redo[0] != revert:
        raise click.UsageError("With both --redo and --revert, name the same unit.")
    store = open_store()
    run = store.runs.shown(runs.find(store, here(), hosts.calling_session(), name))
    found = of(store, run)
    if diff is not None:
        terminal.show_diff(run, found.unit(diff))
    elif log is not None:
        terminal.show_logs(found.unit(log))
    elif redo or revert is not None:
        unit, text = redo or (revert or "", "")
        say(reopen(store, run, found.unit(unit).number, text, revert is not None, author()))
        say_if_redacted(text)
    elif page is not None or as_json:
        if page is not None:
            from stoprule.review import html

            html.write(store, run, found, page)
        say_json(msgspec.to_builtins(found)) if as_json else say(f"Wrote {page}.")
    else:
        terminal.show(found)
