"""`web`."""

from __future__ import annotations

import click

from stoprule import hosts
from stoprule.cli.common import author, open_store
from stoprule.errors import Refusal


@click.command("web")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on loopback.  [default: a free one]")
@click.option("--no-open", is_flag=True, help="Only print the address, and open no browser.")
def web(port: int, no_open: bool) -> None:
    """Serve every project's questions, runs and reviews to your browser, live, until Ctrl-C.

    You can answer, tell, pause, cancel and redo there. It starts nothing.
    """
    from stoprule.web import server

    if hosts.calling_host() or hosts.calling_session():
        raise Refusal("The page acts as a person, so an agent cannot start it; run this in a terminal of your own.")
    open_store()  # the store stays open, so that no request has to set up its journal again
    server.serve(port, author().name, not no_open)
