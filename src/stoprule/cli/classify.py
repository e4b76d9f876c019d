from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, TextIO

import click

from stoprule import limits
from stoprule.cli.common import here, json_flag
from stoprule.config import settings
from stoprule.detect.redact import safe
from stoprule.detect.score import score
from stoprule.errors import BadInput
from stoprule.service.reading import judge
from stoprule.system.screen import say, say_json

LABELS = ("self_fixable", "true_hold", "other_blocker", "none")


@click.command("classify")
@click.argument("file", type=click.File(encoding="utf-8-sig"), default="-")
@click.option("--jsonl", is_flag=True, help='Read one {"text": ...} a line. Lines with a "label" are scored on stderr.')
@json_flag
def command(file: TextIO, jsonl: bool, as_json: bool) -> None:
    """Show what the detector makes of a report, from FILE or stdin."""
    config = settings.load(here().root)
    try:
        if jsonl:
            return _classify_lines(file, config)
        found = _verdict(file.read(limits.REPORT + 1), config)
    except UnicodeDecodeError:
        raise BadInput(f"{file.name} is not UTF-8 text; save it as UTF-8.") from None
    if as_json:
        return say_json(found)
    for name, value in found.items():
        if value:
            say(f"{name:<9}{value}")


def _verdict(text: str, config: settings.Settings) -> dict[str, Any]:
    finding = judge(text, config)
    return finding.fields() | {"evidence": finding.evidence and safe(finding.evidence)}


def _classify_lines(file: TextIO, config: settings.Settings) -> None:
    pairs = []
    for text, label in _lines(file):
        found = _verdict(text, config)
        click.echo(json.dumps(found))
        pairs.append((label, found["verdict"]))
    if any(label for label, _ in pairs):
        for measure in score(pairs).values():
            if measure["total"]:
                share = f"{measure['hits']} of {measure['total']} ({measure['rate']:.1%})"
                click.echo(f"{measure['title']}: {share}", err=True)


def _lines(file: TextIO) -> Iterator[tuple[str, str | None]]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            item = json.loads(line)
        except (ValueError, RecursionError):
            item = None
        if not isinstance(item, dict) or not isinstance(item.get("text"), str):
            raise BadInput(f'{file.name}, line {number}, is not a JSON object with a "text"; correct that line.')
        if item.get("label") not in (None, *LABELS):
            raise BadInput(f'{file.name}, line {number}, has an unknown "label"; use one of {", ".join(LABELS)}.')
        yield item["text"], item.get("label")
