from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from stoprule.cli.common import all_flag, here, json_flag, open_store, team_flag
from stoprule.cli.status_text import say_question, say_run, show
from stoprule.config import settings
from stoprule.errors import BadInput, Refusal
from stoprule.service import outbox
from stoprule.service.status import catch_up, print_line, status_of
from stoprule.store import faults
from stoprule.system.screen import live_screen, say, say_json, styled

if TYPE_CHECKING:
    from stoprule.service.views import StatusView

_REDRAW = 2.0  # seconds; ages and commits change without an event


@click.command("status")
@click.argument("name", required=False)
@click.option("--watch", is_flag=True, help="Stay on the screen, and keep it current.")
@click.option("--line", "as_line", is_flag=True, help="Print one short line, for a status bar or a prompt.")
@team_flag
@all_flag
@json_flag
def status(name: str | None, watch: bool, as_line: bool, of_team: bool, everywhere: bool, as_json: bool) -> None:
    """Show what needs you, then one row for each run. With NAME, show all about that run."""
    if watch + as_line + as_json > 1 or (as_line and (name or of_team)):
        raise BadInput("Give only one of --watch, --line and --json, and no NAME or --team with --line.")
    if as_line:
        return print_line(everywhere)
    store, project, view = open_store(), None if everywhere else here().project, None
    if of_team:
        from stoprule.cli import team

        view = click.get_current_context().with_resource(team.viewing(store))
        origin = None if everywhere else team.origin_here()

    def look() -> None:
        for trouble in _troubles():
            click.echo(styled(trouble, fg="red"), err=not watch)
        found = view.status_of(project, origin) if view else status_of(store, project)
        for remark in view.remarks() if view else ():
            click.echo(styled(remark, fg="yellow"), err=not watch)
        found = _only(found, name) if name else found
        if as_json:
            say_json(found)
        elif name:
            for run in found["runs"]:
                say_run(run, everywhere)
            for question in found["holds"]:
                say_question(question, everywhere)
        elif any(found.values()):
            show(found, everywhere)
        elif faults.set_aside_so_far():
            say("Nothing has been recorded since the store was set aside.")
        else:
            say("Nothing is open. An agent starts a run with `stoprule run start NAME --goal TEXT`.")

    if not watch:
        return look()
    with live_screen() as frame:
        while True:
            with frame():
                look()
            time.sleep(_REDRAW)
            store.refresh()
            catch_up(store)
            outbox.wake_notifier(store)


def _troubles() -> Iterator[str]:
    try:
        settings.load(here().root)
    except BadInput as error:
        yield f"Nothing is held here until this is mended: {error}"
    for folder in faults.set_aside_so_far():
        yield (
            f"A damaged store was set aside in {folder}. Its runs and questions are not shown, and their sessions are "
            "not held. Start those runs again, then move that folder away."
        )


def _only(found: StatusView, name: str) -> StatusView:
    if not (runs := [run for run in found["runs"] if name in (run["name"], run.get("id"))]):
        wider = "--team" if "@" in name else "--all"
        raise Refusal(f"There is no run {name} here in the last 7 days; `stoprule status {wider}` lists the runs.")
    named = {(run["name"], run.get("machine")) for run in runs}
    questions = [
        question
        for question in found["holds"]
        if any((each, question.get("machine")) in named for each in question["runs"])
    ]
    return {"runs": runs, "blockers": [], "holds": questions}
