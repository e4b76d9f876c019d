from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, TextIO

import click

from stoprule import limits
from stoprule.cli.common import here, json_flag
from stoprule.config import settings
from stoprule.errors import BadInput
from stoprule.service.reading import summary
from stoprule.system.screen import say, say_json

LABELS = ("self_fixable", "true_hold", "other_blocker", "none")
OURS_TO_FIX = ("self_fixable", "other_blocker")
# A title, the label of the reports that it counts, and the verdicts that are hits. The label `other_blocker` includes
# plain waiting, which the verdict of that name does not, so it is not scored.
MEASURES = (
    ("Self-fixable reports found", "self_fixable", OURS_TO_FIX),
    ("Clean reports that fire", "none", (*OURS_TO_FIX, "true_hold")),
    ("True holds called true holds", "true_hold", ("true_hold",)),
    ("True holds called ours to fix", "true_hold", OURS_TO_FIX),
    ("Unlabelled reports called ours to fix", None, OURS_TO_FIX),
)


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
    for name in ("verdict", "kind", "rule", "evidence"):
        if found[name]:
            say(f"{name:<9}{found[name]}")
    if found["declared"]:
        say("declared yes")
    if len(found["blockers"]) > 1:
        say("blockers")
        for blocker in found["blockers"]:
            say(f"  {blocker['verdict']}, {blocker['kind']}: {blocker['evidence']}")


def _verdict(text: str, config: settings.Settings) -> dict[str, Any]:
    if len(text) > limits.REPORT:
        raise BadInput(f"A report is longer than the limit of {limits.REPORT} characters; shorten it.")
    return summary(text, config)


def _classify_lines(file: TextIO, config: settings.Settings) -> None:
    pairs = []
    for text, label in _lines(file):
        found = _verdict(text, config)
        click.echo(json.dumps(found))
        pairs.append((label, found["verdict"]))
    if any(label for label, _ in pairs):
        for title, counted, wanted in MEASURES:
            if hits := [verdict in wanted for label, verdict in pairs if label == counted]:
                click.echo(f"{title}: {sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.1%})", err=True)


def _lines(file: TextIO) -> Iterator[tuple[str, str | None]]:
    for number, line in enumerate(iter(lambda: file.readline(limits.PAYLOAD + 1), ""), 1):
        if len(line) > limits.PAYLOAD:
            raise BadInput(f"{file.name}, line {number}, is longer than {limits.PAYLOAD // limits.MB} MB; shorten it.")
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
