"""Runs, blockers and holds as lines for a person."""

import os
import time
from collections.abc import Callable
from typing import Any

from stoprule.core.records import UNFINISHED
from stoprule.service.status import OVER, Standing
from stoprule.system.screen import say, table, width
from stoprule.text import age, amount, listed, quoted, wrapped

COLOURS = {
    **dict.fromkeys(("active", "done", "green", "resolved", "ok"), "green"),
    **dict.fromkeys(("waiting", "paused", "pending", "not_measured", "open", "warning"), "yellow"),
    **dict.fromkeys(("escalated", "red", "raised", "problem"), "red"),
}
_SHOWN_ENDED = 5  # of each kind; --json has them all
_SHORT_UNITS = {"minutes": "time", "dollars": "cost"}


def say_run(run: dict[str, Any], with_project: bool = False) -> None:
    owner = "headless" if run["headless"] else f"owner {run['owner']}" if run["owner"] else "no owner"
    facts = f", {owner}, stalls {run['stalls']}" if run["state"] in UNFINISHED else ""
    say(
        f"  {run.get('id', run['name'])}: {_state(run)}, phase {run['phase']}{facts}{_on(run)}",
        fg=COLOURS.get(run["state"]),
    )
    plan, commit = run["plan"], run["commit"]
    say_details(
        project=with_project and run["project"],
        goal=run["goal"],
        parent=run["parent"],
        why=run["reason"],
        checkout=run["checkout"] + " no longer exists" * run["checkout_missing"],
        branch=run["branch"],
        commit=commit and f"{commit['id'][:7]}, {age(time.time() - commit['at'])} ago: {commit['subject']}",
        phases=" > ".join(f"[{phase}]" if phase == run["phase"] else phase for phase in run["phases"]),
        plan=plan and f"{plan['ticked']} of {plan['items']} ticked in {plan['file']}",
        lands=plan and run.get("landing_branch") and f"on {run['landing_branch']}",
        merge=run.get("unmerged"),
        checks=", ".join(f"{check['name']} {_result(check)}" for check in run["checks"]),
        rounds=", ".join(f"{count} at the gate `{gate}`" for gate, count in run["rounds"].items()),
        budget=", ".join(
            spending(run, unit)
            for unit, part in run["budget"].items()
            if part["used"] or unit in ("minutes", "starts") or (unit == "dollars" and run["unpriced_sessions"])
        ),
        next=run["next"],
    )
    for unit in run.get("at_work", []):
        say_details(unit=f"{unit['number']} {quoted(unit['title'], 80)}: {unit['stage']}")
    for unit in run["parked"]:
        say_details(parked=f"{unit['number']} {quoted(unit['title'], 80)}: {unit['reason']}")
        say_details(files=unit["files"] and (unit.get("worktree") or unit["ref"]))
    for flag in run.get("flags", []):
        say_details(flag=f"unit {flag['unit']}, " * bool(flag["unit"]) + f"{flag['kind']}: {flag['text']}")


def spending(run: dict[str, Any], unit: str) -> str:
    used, limit = run["budget"][unit]["used"], run["budget"][unit]["limit"]
    if used is None:
        return f"no cost reported (the limit is {amount(limit)} {unit})"
    floor = "at least " if unit == "dollars" and run["unpriced_sessions"] else ""
    return f"{floor}{amount(used)} of {amount(limit)} {unit}"


def _state(run: dict[str, Any]) -> str:
    return str(run["state"]) + (f" ({run['cause']})" if run["cause"] else "")


def _on(item: dict[str, Any]) -> str:
    return (
        f", on {item['machine']}"
        if "machine" in item and not item.get("id", "").endswith("@" + item["machine"])
        else ""
    )


def say_blocker(blocker: dict[str, Any], with_project: bool = False) -> None:
    owner = f", owner {blocker['owner']}" if blocker["owner"] else ""
    reports = f"{blocker['reports']} report{'s' * (blocker['reports'] != 1)}"
    say(
        f"  {blocker['id']}: {blocker['state']}, {blocker['kind']}, {reports}{owner}{_on(blocker)}",
        fg=COLOURS.get(blocker["state"]),
    )
    say_details(project=with_project and blocker["project"], helper=quoted(blocker["evidence"]), note=blocker["note"])


def say_hold(hold: dict[str, Any], with_project: bool = False) -> None:
    runs = f", run {listed(hold['runs'])}" if hold.get("runs") else ""
    asked = f", asked {age(time.time() - hold['started'])} ago"
    say(
        f"  {hold['id']}: {hold['state']}, {hold['category']}{runs}{asked}{_on(hold)}",
        fg="red" if hold["next"] else None,
    )
    say_details(
        project=with_project and hold["project"],
        question=hold["question"],
        added=" | ".join(hold.get("added", [])),
        options=" | ".join(hold.get("options", [])),
        answer=hold["answer"],
        by=hold.get("route") and f"{hold['answered_by']} ({hold['route']}{', corrected' * hold['corrected']})",
        next=hold["next"],
    )


def say_details(**details: object) -> None:
    """A command, which is labelled `next`, stays whole and on one line, so that it can be copied."""
    for label, text in details.items():
        if text and label == "next":
            say(f"    {label:<9}{text}")
        elif text:
            lines = wrapped(str(text), max(20, width() - 13))
            say(f"    {label:<9}" + ("\n" + " " * 13).join(lines))


def _result(check: dict[str, Any]) -> str:
    return str(check["state"]).replace("_", " ") if check["due"] or "at" in check else "not due"


def show(found: Standing, with_project: bool) -> None:
    runs, blockers, holds = (found.get(kind, []) for kind in ("runs", "blockers", "holds"))
    answers = {hold["next"] for hold in holds}
    stopped = [run for run in runs if run["next"] and run["next"] not in answers]
    unraised = [each for each in blockers if each["verdict"] == "true_hold" and each["state"] == "open"]

    def section(title: str, *parts: tuple[Callable[[dict[str, Any], bool], None], list[dict[str, Any]]]) -> None:
        if any(items for _, items in parts):
            say(title, bold=True)
        for say_one, items in parts:
            for item in items:
                say_one(item, with_project)

    section("Needs you", (say_hold, _going(holds)), (_say_need, stopped), (say_blocker, unraised))
    if runs:
        _say_rows(sorted(_going(runs), key=lambda run: not (run["next"] or run["holds"])) + _ended(runs), with_project)
    section("Blockers", (say_blocker, [each for each in _going(blockers) if each not in unraised]))
    section("Ended", (say_hold, _ended(holds)), (say_blocker, _ended(blockers)))


def _going(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [item for item in items if item["state"] not in OVER]


def _ended(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [item for item in items if item["state"] in OVER][:_SHOWN_ENDED]


def _say_need(run: dict[str, Any], with_project: bool) -> None:
    say(f"  {run.get('id', run['name'])}: {_state(run)}{_on(run)}", fg="red")
    why = run["reason"] or (not run["owner"] and "it has no owner")
    say_details(project=with_project and run["project"], why=why, next=run["next"])


def _say_rows(runs: list[dict[str, Any]], with_project: bool) -> None:
    rows = [
        {
            "MACHINE": run.get("machine", ""),
            "PROJECT": os.path.basename(run["project"]) if with_project else "",
            "RUN": run["name"],
            "BRANCH": run["branch"] or "-",
            "WORKTREE": ""
            if "machine" in run
            else os.path.basename(run["checkout"]) + " (gone)" * run["checkout_missing"],
            "COMMIT": f"{run['commit']['id'][:7]} {age(time.time() - run['commit']['at'])}" if run["commit"] else "-",
            "BUDGET": _most_used(run),
            "STATE": _doing(run),
        }
        for run in runs
    ]
    least = {"MACHINE": 7, "PROJECT": 7, "RUN": 10, "BRANCH": 8, "WORKTREE": 8, "STATE": 18}
    heading, *lines = table(rows, least, keep_end=("BRANCH", "WORKTREE"))
    say(heading, bold=True)
    for run, text in zip(runs, lines, strict=True):
        say(text, fg="red" if run["next"] else None if run["state"] in OVER else COLOURS.get(run["state"]))


def _most_used(run: dict[str, Any]) -> str:
    """The part of its budget that is nearest to its limit."""
    shares = {unit: (part["used"] or 0) / part["limit"] for unit, part in run["budget"].items() if part["limit"]}
    unit = max(shares, key=lambda unit: shares[unit], default=None)
    return f"{shares[unit]:.0%} {_SHORT_UNITS.get(unit, unit)}" if unit else "-"


def _doing(run: dict[str, Any]) -> str:
    """Its state, and what it waits for."""
    state, plan, reason = run["state"], run["plan"], (run["reason"] or "").removeprefix("its runner is ")
    if state in OVER:
        flags = f", flags: {len(run['flags'])}" if run.get("flags") else ""
        return (
            str(state)
            + ", unverified" * (state == "done" and not run["verified"])
            + ", not merged" * bool(run.get("unmerged"))
            + flags
        )
    if reason.startswith(state):  # such as "waiting for CI"
        state, reason = reason, ""
    if run["holds"]:
        return f"{state}, asks {listed([hold.partition('@')[0] for hold in run['holds']])}"
    if run["next"]:
        return f"{state}, needs you"
    at_work = listed([str(unit["number"]) for unit in run.get("at_work", []) if unit["number"]])
    unit = plan and f"{plan['ticked']} of {plan['items']} done" + f", at {at_work}" * bool(at_work)
    return state if state != run["state"] else f"{state}, {reason or unit or run['phase']}"
