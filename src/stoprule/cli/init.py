from pathlib import Path

import click

from stoprule.cli.common import here
from stoprule.errors import Refusal
from stoprule.install import starter
from stoprule.system import paths
from stoprule.system.screen import say


@click.command("init")
@click.option("--preset", type=click.Choice(["ship"]), help="ship: the phases plan, build, pr, land and deploy.")
def init(preset: str | None) -> None:
    """Write a short stoprule.toml with this project's test command."""
    path = Path(here().root, paths.PROJECT_CONFIG)
    if path.exists():
        raise Refusal(f"{path} already exists; edit it, or move it away first.")
    test = starter.test_command(path.parent)
    path.write_text(starter.config(test, ship=preset == "ship"), "utf-8")
    found = f"with the check `{test}`" if test else "but found no test command: add one under [checks]"
    say(f"Wrote {path}, {found}.")
    if not preset:
        say("For the phases plan, build, pr, land and deploy, delete it and run `stoprule init --preset ship`.")
