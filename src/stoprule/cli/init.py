from pathlib import Path

import click

from stoprule.cli.common import here
from stoprule.errors import Refusal
from stoprule.install import starter
from stoprule.system import paths
from stoprule.system.screen import say


@click.command("init")
@click.option("--preset", type=click.Choice(["ship"]), help="ship: the phases plan, build, pr, land and deploy.")
@click.option("--here", "in_place", is_flag=True, help="Write it in this folder, for one package of a monorepo.")
def init(preset: str | None, in_place: bool) -> None:
    """Write a short stoprule.toml with this project's test command."""
    root = Path(here().root)
    path = (Path.cwd() if in_place else root) / paths.PROJECT_CONFIG
    if path.exists() or path.is_symlink():
        raise Refusal(f"{path} already exists; edit it, or move it away first.")
    test = starter.test_command(path.parent, root)
    path.write_text(starter.config(test, ship=preset == "ship"), "utf-8")
    found = f"with the check `{test.command}`" if test.command else f"but {test.why_not}: add a check under [checks]"
    say(f"Wrote {path}, {found}.")
    if not preset:
        say("For the phases plan, build, pr, land and deploy, delete it and run `stoprule init --preset ship`.")
