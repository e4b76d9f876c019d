"""Printing for a person or a script."""

from __future__ import annotations

import json
import os
from typing import Any

import click

from stoprule.detect.redact import inert


def say(text: str = "", **style: Any) -> None:
    click.echo(styled(text, **style))


def styled(text: str, **style: Any) -> str:
    """Text that cannot act on the terminal, whoever wrote it."""
    return click.style(inert(text), **style) if style and not os.environ.get("NO_COLOR") else inert(text)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
