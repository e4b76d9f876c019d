"""Runs, blockers and holds as lines for a person."""

from __future__ import annotations

from typing import Any

from stoprule.core.records import UNFINISHED
from stoprule.system.screen import say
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
