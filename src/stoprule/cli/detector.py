"""`classify` and `fires`: what the detector makes of reports, and how to correct it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, TextIO

import click

from stoprule import limits
from stoprule.cli.common import all_flag, here, json_flag, moment, open_store
from stoprule.config import settings
from stoprule.detect.findings import Judgement
from stoprule.errors import BadInput, Refusal
from stoprule.service import detections as service
from stoprule.service.reading import summary
from stoprule.system import textfile
from stoprule.system.screen import say, say_json
from stoprule.text import quoted

LABELS = ("self_fixable", "true_hold", "other_blocker", "none")
OURS_TO_FIX = ("self_fixable", "other_blocker")
# A title, the label of the reports that it counts, and the verdicts that are hits. The label `other_blocker` includes
# plain waiting, which the verdict of that name does not, so it is not scored.
MEASURES = (
    ("Self-fixable reports found", "self_fixable", OURS_TO_FIX),
    ("Clean reports with a detection", "none", (*OURS_TO_FIX, "true_hold")),
    ("True holds called true holds", "true_hold", ("true_hold",)),
    ("True holds called ours to fix", "true_hold", OURS_TO_FIX),
    ("Unlabelled reports called ours to fix", None, OURS_TO_FIX),
)


@click.command("classify")
@click.argument("file", type=click.File(encoding="utf-8-sig"), default="-")
@click.option("--jsonl", is_flag=True, help='Read one {"text": ...} a line. Lines with a "label" are scored on stderr.')
@json_flag
def classify(file: TextIO, jsonl: bool, as_json: bool) -> None:
    """Show what the detector makes of a report, from FILE or stdin."""
    config = settings.load(here().config_folder)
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


_SHOWN = 30


@click.group("fires", invoke_without_command=True)
@all_flag
@json_flag
@click.pass_context
def fires(context: click.Context, everywhere: bool, as_json: bool) -> None:
    """List the detections and how each was answered, with a rate for each rule."""
    if context.invoked_subcommand:
        return
    found = service.listing(open_store(), None if everywhere else here().project)
    if as_json:
        return say_json(found)
    rules = found["rules"]
    if not found["fires"]:
        return say("There are no detections here. If it missed a report, add that with `stoprule fires miss FILE`.")
    for detection in found["fires"][-_SHOWN:]:
        answer = f"answered by {detection['answer']}" if detection["answer"] else "unanswered"
        outcome = ", ".join(
            ["declared"] * detection["declared"]
            + ["held once"] * detection["held"]
            + [answer]
            + ["marked false"] * detection["false"]
        )
        what = f"{detection['blocker']} {detection['kind']} [{detection['rule']}]"
        say(f"{detection['id']}  {moment(detection['at'])}  {what}  {outcome}")
        say(f"    {quoted(detection['evidence'])}", dim=True)
    say(f"\n{'rule':<28}{'detections':>11}{'share':>7}{'answered':>10}{'false':>7}", bold=True)
    for rule in rules:
        rates = f"{rule['share']:>7.0%}{rule['answered_rate']:>10.0%}{rule['false_rate']:>7.0%}"
        say(f"{rule['rule']:<28}{rule['fires']:>11}{rates}")


@fires.command()
@click.argument("label", metavar="ID")
def false(label: str) -> None:
    """Mark a detection (F1, F2, ...) as false, and keep its report as a case for `replay`."""
    number = label.upper().removeprefix("F")
    store = open_store()
    if not (detection := store.detections.get(int(number)) if number.isdecimal() and len(number) < 12 else None):
        raise Refusal(f"There is no detection {label}; `stoprule fires` lists them.")
    service.mark_false(store, detection)
    say(f"F{detection.id} is marked false. `stoprule fires replay` shows what a change of rules does to it.")


@fires.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@click.option("--label", type=click.Choice(LABELS), default=LABELS[0], show_default=True, help="The right verdict.")
def miss(file: str, label: Judgement) -> None:
    """Keep a report that the detector got wrong, from FILE or stdin, as a case for `replay`."""
    text = textfile.read("/dev/stdin" if file == "-" else file, limits.REPORT)
    if not text.strip():
        raise BadInput("The report is empty; give a file with its text.")
    case = service.keep_case(open_store(), here().project, label, text)
    say(f"Kept as case C{case}. Add a rule under [[detector.rules]], then run `stoprule fires replay`.")


@fires.command()
@json_flag
def replay(as_json: bool) -> int:
    """Run today's rules over this project's cases and detections. Exits 1 if a case comes out wrong."""
    result = service.replay(open_store(), here().project, settings.load(here().config_folder))
    cases, detections = result["cases"], result["fires"]
    wrong, changed = ([row for row in rows if not row["same"]] for rows in result.values())
    if as_json:
        say_json(result)
    else:
        for row in wrong + changed:
            say(f"{row['id']}: expected {row['expected']}, now {row['verdict']} [{row['rule'] or 'no rule'}]", fg="red")
            say(f"    {row['excerpt']}", dim=True)
        right = len(cases) - len(wrong)
        say(f"Cases right: {right} of {len(cases)}. Detections changed: {len(changed)} of {len(detections)}.")
    return int(bool(wrong))
