from __future__ import annotations

from typing import Any

import click

from stoprule import limits
from stoprule.cli.classify import LABELS
from stoprule.cli.common import all_flag, here, json_flag, moment, open_store
from stoprule.config import settings
from stoprule.core.model import Case, Fire
from stoprule.detect.redact import safe
from stoprule.errors import BadInput, Refusal
from stoprule.service.reading import judge
from stoprule.system import textfile
from stoprule.system.screen import say, say_json
from stoprule.text import quoted

_SHOWN = 30


@click.group("fires", invoke_without_command=True)
@all_flag
@json_flag
@click.pass_context
def command(context: click.Context, everywhere: bool, as_json: bool) -> None:
    """List the detector's hits and how each was answered, with a rate for each rule."""
    if context.invoked_subcommand:
        return
    store = open_store()
    false = {case.fire for case in store.cases.where("fire IS NOT NULL")}
    found = store.fires.where("coalesce(?, project) = project", None if everywhere else here().project)
    fires = [_fire_json(fire, fire.id in false) for fire in found]
    rules = [_rule_json(rule, fires) for rule in sorted({fire["rule"] for fire in fires})]
    if as_json:
        return say_json({"fires": fires, "rules": rules})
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
    with open_store() as store:
        if not (fire := store.fires.get(int(number)) if number.isdecimal() and len(number) < 12 else None):
            raise Refusal(f"There is no fire {label}; `stoprule fires` lists them.")
        if not store.cases.last("fire = ?", fire.id):
            store.cases.add(Case(project=fire.project, label="none", text=fire.text, fire=fire.id))
    say(f"F{fire.id} is marked false. `stoprule fires replay` shows what a change of rules does to it.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@click.option("--label", type=click.Choice(LABELS), default=LABELS[0], show_default=True, help="The right verdict.")
def miss(file: str, label: str) -> None:
    """Keep a report that the detector got wrong, from FILE or stdin, as a case for `replay`."""
    text = textfile.read("/dev/stdin" if file == "-" else file, limits.REPORT)
    if not text.strip():
        raise BadInput("The report is empty; give a file that holds its text.")
    with open_store() as store:
        case = store.cases.add(Case(project=here().project, label=label, text=safe(text)))
    say(f"Kept as case C{case.id}. Add a rule under [[detector.rules]], then run `stoprule fires replay`.")


@command.command()
@json_flag
def replay(as_json: bool) -> int:
    """Run today's rules over this project's cases and fires. Exits 1 if a case comes out wrong."""
    store, checkout = open_store(), here()
    config = settings.load(checkout.root)
    cases = store.cases.where("project = ?", checkout.project)
    marked = {case.fire for case in cases}
    fires = [fire for fire in store.fires.where("project = ?", checkout.project) if fire.id not in marked]
    result = {
        "cases": [_replay(f"C{case.id}", case.label, case.text, config) for case in cases],
        "fires": [_replay(f"F{fire.id}", fire.verdict, fire.text, config) for fire in fires],
    }
    wrong, changed = ([row for row in rows if not row["same"]] for rows in result.values())
    if as_json:
        say_json(result)
    else:
        for row in wrong + changed:
            say(f"{row['id']}: expected {row['expected']}, now {row['verdict']} [{row['rule'] or 'no rule'}]", fg="red")
            say(f"    {row['excerpt']}", dim=True)
        say(f"Cases right: {len(cases) - len(wrong)} of {len(cases)}. Fires changed: {len(changed)} of {len(fires)}.")
    return int(bool(wrong))


def _replay(label: str, expected: str, text: str, config: settings.Settings) -> dict[str, Any]:
    found = judge(text, config)
    outcome = {"verdict": found.verdict, "rule": found.rule, "same": found.verdict == expected}
    return {"id": label, "expected": expected, **outcome, "excerpt": quoted(found.evidence or text)}


def _fire_json(fire: Fire, is_false: bool) -> dict[str, Any]:
    names = ("at", "project", "session", "reporter", "verdict", "kind", "rule", "evidence", "answer", "answered")
    facts = {name: getattr(fire, name) for name in names}
    return {"id": f"F{fire.id}", "blocker": f"B{fire.blocker}", **facts, "held": fire.was_held, "false": is_false}


def _rule_json(rule: str, fires: list[dict[str, Any]]) -> dict[str, Any]:
    own = [fire for fire in fires if fire["rule"] == rule]
    return {
        "rule": rule,
        "fires": len(own),
        "share": len(own) / len(fires),
        "answered_rate": sum(bool(fire["answer"]) for fire in own) / len(own),
        "false_rate": sum(fire["false"] for fire in own) / len(own),
    }
