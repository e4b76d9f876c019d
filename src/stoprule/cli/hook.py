from __future__ import annotations

import click

from stoprule import hosts
from stoprule.hook.main import main


@click.command("hook")
@click.option("--host", type=click.Choice(hosts.NAMES), default="claude", help="Whose payload this is.")
@click.option("--via", help="The registration that brought it, so that two registrations count an event once.")
@click.option("--event", help="The event's name, for a payload that has none.")
def command(**_: str) -> None:
    """Answer one hook event from stdin. Always exits 0."""
    main()  # it reads its own flags; this command exists for --help
