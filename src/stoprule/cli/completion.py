from __future__ import annotations

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from stoprule.cli.main import stoprule

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
def command(shell: str) -> None:
    """Print a shell completion script.

    For example, put `eval "$(stoprule completion bash)"` in ~/.bashrc.
    """
    click.echo(_SHELLS[shell](stoprule, {}, "stoprule", "_STOPRULE_COMPLETE").source())
