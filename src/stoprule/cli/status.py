"""`status` and `log`: runs, blockers, holds and events as lines for a person."""

from typing import Any

import click

from stoprule.cli.common import Duration, all_flag, here, json_flag, moment, open_store
from stoprule.config import settings
from stoprule.core.records import UNFINISHED
from stoprule.errors import BadInput
from stoprule.service.status import Standing, standing
from stoprule.store import history
from stoprule.system.screen import say, say_json, styled
from stoprule.text import amount, quoted, short

COLOURS = {
    **dict.fromkeys(("active", "done", "green", "resolved", "ok"), "green"),
    **dict.fromkeys(("waiting", "paused", "pending", "not_measured", "open", "warning"), "yellow"),
    **dict.fromkeys(("escalated", "red", "raised", "problem"), "red"),
}


def say_run(run: dict[str, Any], with_project: bool = False) -> None:
    state = run["state"] + (f" ({run['cause']})" if run["cause"] else "")
    owner = "headless" if run["headless"] else f"owner {run['owner']}" if run["owner"] else "no owner"
    facts = f", {owner}, stalls {run['stalls']}" if run["state"] in UNFINISHED else ""
    say(f"  {run['name']}: {state}, phase {run['phase']}{facts}", fg=COLOURS.get(run["state"]))
    plan = run["plan"]
    say_details(
        project=with_project and run["project"],
        goal=run["goal"],
        parent=run["parent"],
        why=run["reason"],
        checkout=run["checkout_missing"] and f"{run['checkout']} no longer exists",
        phases=" > ".join(f"[{phase}]" if phase == run["phase"] else phase for phase in run["phases"]),
        plan=plan and f"{plan['ticked']} of {plan['items']} ticked in {plan['file']}",
        unit=plan and plan["unit"],
        checks=", ".join(f"{check['name']} {_result(check)}" for check in run["checks"]),
        rounds=", ".join(f"{count} at the gate `{gate}`" for gate, count in run["rounds"].items()),
        budget=", ".join(
            spending(run, unit) for unit, part in run["budget"].items() if unit != "reruns" or part["used"]
        ),
        next=run["next"],
    )


def spending(run: dict[str, Any], unit: str) -> str:
    used, limit = run["budget"][unit]["used"], run["budget"][unit]["limit"]
    floor = "at least " if unit == "dollars" and run["unpriced_sessions"] else ""
    return f"{'unknown' if used is None else floor + amount(used)} of {amount(limit)} {unit}"


def say_blocker(blocker: dict[str, Any], with_project: bool = False) -> None:
    owner = f", owner {blocker['owner']}" if blocker["owner"] else ""
    reports = f"{blocker['reports']} report{'s' * (blocker['reports'] != 1)}"
    say(f"  {blocker['id']}: {blocker['state']}, {blocker['kind']}, {reports}{owner}", fg=COLOURS.get(blocker["state"]))
    say_details(project=with_project and blocker["project"], helper=quoted(blocker["evidence"]), note=blocker["note"])


def say_hold(hold: dict[str, Any], with_project: bool = False) -> None:
    say(f"  {hold['id']}: {hold['state']}, {hold['category']}", fg="red" if hold["next"] else None)
    say_details(
        project=with_project and hold["project"], question=hold["question"], answer=hold["answer"], next=hold["next"]
    )


def say_details(**details: object) -> None:
    for label, text in details.items():
        if text:
            say(f"    {label:<9}{short(str(text), 1000)}")


def _result(check: dict[str, Any]) -> str:
    return str(check["state"]).replace("_", " ") if check["due"] or "at" in check else "not due"


_SHOWN_ENDED = 5  # of each kind; --json has them all
_OVER = ("done", "cancelled", "resolved", "dismissed", "answered")
_SAY = {"holds": say_hold, "runs": say_run, "blockers": say_blocker}


@click.command("status")
@all_flag
@json_flag
def status(everywhere: bool, as_json: bool) -> None:
    """Show runs, blockers and holds, with what needs you first."""
    try:
        settings.load(here().config_folder)
    except BadInput as error:
        click.echo(styled(f"Nothing is held here until this is mended: {error}", fg="red"), err=True)
    found = standing(open_store(), None if everywhere else here().project)
    if as_json:
        say_json(found)
    elif any(found.values()):
        show(found, everywhere)
    else:
        say("Nothing is open. An agent starts a run with `stoprule run start NAME --goal TEXT`.")


def show(found: Standing, with_project: bool) -> None:
    sections: dict[str, list[tuple[str, dict[str, Any]]]] = {"Needs you": [], "Under way": [], "Ended": []}
    for kind in _SAY:
        items = found.get(kind, [])
        for item in items:
            if item["state"] not in _OVER:
                needs_you = item.get("next") or (item.get("verdict") == "true_hold" and item["state"] == "open")
                sections["Needs you" if needs_you else "Under way"].append((kind, item))
        sections["Ended"] += [(kind, item) for item in items if item["state"] in _OVER][:_SHOWN_ENDED]
    for title, entries in sections.items():
        if entries:
            say(title, bold=True)
        for kind, item in entries:
            _SAY[kind](item, with_project)


_SHOWN = 50


@click.command("log")
@click.option("--run", "name", metavar="NAME", help="Only this run's events.")
@click.option("--since", type=Duration(), help="Only the last 2h, 7d and so on.")
@click.option("-n", "--limit", type=click.IntRange(1), help=f"The last N events. [default: {_SHOWN}; all with --json]")
@all_flag
@json_flag
def log(name: str | None, since: float | None, limit: int | None, everywhere: bool, as_json: bool) -> None:
    """Show what happened, and which rule decided it.

    The output of --json, from any number of machines, is input for `stoprule retro`.
    """
    store = open_store()
    project, start = None if everywhere else here().project, store.now - since if since else 0
    events = history.events(store, project, start, name, limit or (-1 if as_json else _SHOWN))
    if as_json:
        return say_json(events)
    for event in events:
        say(line(event) + (f"  [{event['project']}]" if everywhere else ""))
    if not events:
        say("Nothing has happened here yet. Stops of a run and helpers' blockers are logged as they come.")


def line(event: dict[str, Any]) -> str:
    what = event["kind"]
    if what == "stop":
        what = "let go" if not event["held"] else "would hold" if event["observed"] else "held"
    results = ", ".join(f"{name} {state}" for name, state in event.get("results", {}).items())
    parts = [
        event.get("blocker"),
        event.get("hold"),
        event["rule"] and f"[{event['rule']}]",
        event.get("cause") and f"cause {event['cause']}:",
        event.get("text") or results or event.get("goal"),
    ]
    detail = short(" ".join(filter(None, parts)), 400)
    return (
        f"{moment(event['at'])}  {(event['session'] or '-')[:8]:<8}  {event.get('name', '-'):<10}  {what:<10}  {detail}"
    )
