"""Runs, blockers and holds as JSON, and as lines for a person."""

from __future__ import annotations

import os
from typing import Any

from stoprule.core import budget, phases
from stoprule.core.model import LIVE, UNFINISHED, Blocker, Hold, Run
from stoprule.messages import run as words
from stoprule.messages.trap import answer_command
from stoprule.record import Record
from stoprule.runs import family
from stoprule.store.db import Store
from stoprule.system.screen import say
from stoprule.text import amount, quoted, short

COLOURS = {
    **dict.fromkeys(("active", "done", "green", "resolved", "ok"), "green"),
    **dict.fromkeys(("waiting", "paused", "pending", "not_measured", "open", "warning"), "yellow"),
    **dict.fromkeys(("escalated", "red", "raised", "problem"), "red"),
}


def run_json(store: Store, run: Run) -> dict[str, Any]:
    holder = family.budget_holder(store, run)
    used, due = budget.used(holder, store.now), phases.due(run)
    lost = not os.path.isdir(run.checkout)
    loss = words.no_progress(run, "checkout_lost") if lost and run.state in UNFINISHED else None
    return {
        **_pick(run, "name goal state phase owner stalls cause project checkout branch verified started updated"),
        "reason": run.reason or loss or _silence(run, store.now),
        "owner_gone": run.state in UNFINISHED and bool(run.former_owner),
        "needs_nudge": run.nudge,
        "checkout_missing": lost,
        "parent": store.runs[run.parent].name if run.parent else None,
        "phases": list(run.phases),
        "checks": [
            {"name": name, "state": "not_measured", "due": name in due, **run.results.get(name, {})}
            for name in run.checks
        ],
        "rounds": {gate: len(trees) for gate, trees in run.rounds.items()},
        "headless": bool(run.runner),
        "plan": run.plan and {"file": run.plan, "items": run.plan_size, "ticked": run.ticked, "unit": run.unit},
        "unpriced_sessions": holder.unpriced,
        "budget": {unit: {"used": used.get(unit), "limit": limit} for unit, limit in holder.limits.items()},
        "next": _next_command(store, run, holder),
    }


def blocker_json(blocker: Blocker) -> dict[str, Any]:
    fields = "kind state owner reports verdict evidence note failed_owners project started updated"
    return {"id": blocker.label, **_pick(blocker, fields), "hold": blocker.hold and f"H{blocker.hold}"}


def hold_json(hold: Hold) -> dict[str, Any]:
    command = answer_command(hold) if hold.state == "open" else None
    return {"id": hold.label, **_pick(hold, "category state question answer project started updated"), "next": command}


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


def _next_command(store: Store, run: Run, holder: Run) -> str | None:
    if run.state not in UNFINISHED or (run.owner and not run.nudge and run.state in LIVE):
        return None
    if run.runner and (run.retry_at or run.state in LIVE):
        return None
    if run.state in LIVE and any(child.owner in run.told for child in family.unfinished_children(store, run)):
        return None  # its owner comes back from that child
    if run.stopped_by:
        return answer_command(store.holds[run.stopped_by])
    unit = budget.spent(holder, store.now) or run.lacks
    return words.raise_budget_command(run, holder, unit) if unit else words.resume_command(run)


def say_details(**details: object) -> None:
    for label, text in details.items():
        if text:
            say(f"    {label:<9}{short(str(text), 1000)}")


def _silence(run: Run, now: float) -> str | None:
    hours = (now - run.updated) / 3600
    is_silent = run.state == "active" and run.owner and not run.runner and hours >= 2
    return f"nothing heard from its owner for {hours:.0f} hours; its host may have been killed" if is_silent else None


def _result(check: dict[str, Any]) -> str:
    return str(check["state"]).replace("_", " ") if check["due"] or "at" in check else "not due"


def _pick(record: Record, names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names.split()}
