from __future__ import annotations

from typing import TYPE_CHECKING

import click

from stoprule import limits
from stoprule.cli.classify import LABELS
from stoprule.cli.common import all_flag, here, json_flag, moment, open_store
from stoprule.config import settings
from stoprule.errors import BadInput, Refusal
from stoprule.service import fires as service
from stoprule.system import textfile
from stoprule.system.screen import say, say_json
from stoprule.text import quoted

if TYPE_CHECKING:
    from stoprule.detect.findings import Judgement

_SHOWN = 30


@click.group("fires", invoke_without_command=True)
@all_flag
@json_flag
@click.pass_context
def command(context: click.Context, everywhere: bool, as_json: bool) -> None:
    """List the detector's hits and how each was answered, with a rate for each rule."""
    if context.invoked_subcommand:
        return
    found = service.listing(open_store(), None if everywhere else here().project)
    if as_json:
        return say_json(found)
    fires, rules = found["fires"], found["rules"]
    if not fires:
        return say("The detector has not fired here. If it missed a report, add that with `stoprule fires miss FILE`.")
    for fire in fires[-_SHOWN:]:
        answer = f"answered by {fire['answer']}" if fire["answer"] else "unanswered"
        outcome = ", ".join(["held once"] * fire["held"] + [answer] + ["marked false"] * fire["false"])
        say(f"{fire['id']}  {moment(fire['at'])}  {fire['blocker']} {fire['kind']} [{fire['rule']}]  {outcome}")
        say(f"    {quoted(fire['evidence'])}", dim=True)
    say(f"\n{'rule':<28}{'fires':>6}{'share':>7}{'answered':>10}{'false':>7}", bold=True)
    for rule in rules:
        rates = f"{rule['share']:>7.0%}{rule['answered_rate']:>10.0%}{rule['false_rate']:>7.0%}"
        say(f"{rule['rule']:<28}{rule['fires']:>6}{rates}")


@command.command()
@click.argument("label", metavar="ID")
def false(label: str) -> None:
    """Mark a fire (F1, F2, ...) as false, and keep its report as a case for `replay`."""
    number = label.upper().removeprefix("F")
    store = open_store()
    if not (fire := store.fires.get(int(number)) if number.isdecimal() and len(number) < 12 else None):
        raise Refusal(f"There is no fire {label}; `stoprule fires` lists them.")
    service.mark_false(store, fire)
    say(f"F{fire.id} is marked false. `stoprule fires replay` shows what a change of rules does to it.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@click.option("--label", type=click.Choice(LABELS), default=LABELS[0], show_default=True, help="The right verdict.")
def miss(file: str, label: Judgement) -> None:
    """Keep a report that the detector got wrong, from FILE or stdin, as a case for `replay`."""
    text = textfile.read("/dev/stdin" if file == "-" else file, limits.REPORT)
    if not text.strip():
        raise BadInput("The report is empty; give a file that holds its text.")
    case = service.keep_case(open_store(), here().project, label, text)
    say(f"Kept as case C{case}. Add a rule under [[detector.rules]], then run `stoprule fires replay`.")


@command.command()
@json_flag
def replay(as_json: bool) -> int:
    """Run today's rules over this project's cases and fires. Exits 1 if a case comes out wrong."""
    result = service.replay(open_store(), here().project, settings.load(here().root))
    cases, fires = result["cases"], result["fires"]
    wrong, changed = ([row for row in rows if not row["same"]] for rows in result.values())
    if as_json:
        say_json(result)
    else:
        for row in wrong + changed:
            say(f"{row['id']}: expected {row['expected']}, now {row['verdict']} [{row['rule'] or 'no rule'}]", fg="red")
            say(f"    {row['excerpt']}", dim=True)
        say(f"Cases right: {len(cases) - len(wrong)} of {len(cases)}. Fires changed: {len(changed)} of {len(fires)}.")
    return int(bool(wrong))
