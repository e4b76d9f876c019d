from __future__ import annotations

from typing import Any

import click

from stoprule.cli import views
from stoprule.cli.common import all_flag, here, json_flag, open_store
from stoprule.config import settings
from stoprule.errors import BadInput
from stoprule.service.status import Standing, standing
from stoprule.system.screen import say, say_json, styled

_SHOWN_ENDED = 5  # of each kind; --json has them all
_OVER = ("done", "cancelled", "resolved", "dismissed", "answered")
_SAY = {"holds": views.say_hold, "runs": views.say_run, "blockers": views.say_blocker}


@click.command("status")
@all_flag
@json_flag
def command(everywhere: bool, as_json: bool) -> None:
    """Show runs, blockers and holds, with what needs you first."""
    try:
        settings.load(here().root)
    except BadInput as error:
        click.echo(styled(f"Nothing is held here until this is mended: {error}", fg="red"), err=True)
    found = standing(open_store(), None if everywhere else here().project)
    if as_json:
        say_json(found)
    elif any(found.values()):
        show(found, everywhere)
    else:
        say("Nothing is open. An agent starts a run with `stoprule run start NAME --goal TEXT`.")


def show(found: Standing, with_project: bool) -> None:
    sections: dict[str, list[tuple[str, dict[str, Any]]]] = {"Needs you": [], "Under way": [], "Ended": []}
    for kind in _SAY:
        items = found.get(kind, [])
        for item in items:
            if item["state"] not in _OVER:
                needs_you = item.get("next") or (item.get("verdict") == "true_hold" and item["state"] == "open")
                sections["Needs you" if needs_you else "Under way"].append((kind, item))
        sections["Ended"] += [(kind, item) for item in items if item["state"] in _OVER][:_SHOWN_ENDED]
    for title, entries in sections.items():
        if entries:
            say(title, bold=True)
        for kind, item in entries:
            _SAY[kind](item, with_project)
