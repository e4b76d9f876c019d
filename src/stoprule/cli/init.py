from __future__ import annotations

from pathlib import Path

import click

from stoprule import paths
from stoprule.cli.common import here, say
from stoprule.errors import Refusal
from stoprule.install import starter


@click.command("init")
def command() -> None:
    """Write a short stoprule.toml with this project's test command."""
    path = Path(here().root, paths.PROJECT_CONFIG)
    if path.exists():
        raise Refusal(f"{path} already exists; edit it, or move it away first.")
    test = starter.test_command(path.parent)
    path.write_text(starter.config(test), "utf-8")
    found = f"with the check `{test}`" if test else "but found no test command: add one under [checks]"
    say(f"Wrote {path}, {found}.")
