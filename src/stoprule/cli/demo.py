from __future__ import annotations

import shutil
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import click

from stoprule.system.screen import say, styled
from stoprule.testing.demo import play
from stoprule.testing.stage import Stage

_COLOURS = {"held": "yellow", "reminded": "cyan", "escalated": "red"}
_BEAT = 0.25  # seconds, so that a person can follow
_MARGIN = " " * 13


@click.command("demo")
def command() -> None:
    """Play a short story through the real hook, in a temporary home. Needs no agent and no key."""
    width = max(40, min(shutil.get_terminal_size().columns, 110) - len(_MARGIN))
    say("stoprule is installed in a temporary home, and each verdict below comes from its hook.", dim=True)
    with tempfile.TemporaryDirectory(prefix="stoprule-demo-") as root:
        for beat in play(Stage(Path(root))):
            if not beat.verdict:
                say(f"\n{beat.happens}", bold=True)
                continue
            verdict = styled(f"{beat.verdict:<11}", fg=_COLOURS.get(beat.verdict, "green"), bold=True)
            click.echo(f"  {verdict}" + f"\n{_MARGIN}".join(textwrap.wrap(beat.happens, width)))
            for line in textwrap.wrap(beat.words, width):
                say(_MARGIN + line, dim=True)
            if sys.stdout.isatty():
                time.sleep(_BEAT)
    say("\nNothing outside the temporary folder was touched. Next: `stoprule install`.")
