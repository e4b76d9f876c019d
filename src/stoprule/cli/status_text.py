"""Runs, blockers and questions as lines for a person."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from stoprule.core.records import UNFINISHED, Resource
from stoprule.service.status import OVER
from stoprule.system.screen import say, table, width
from stoprule.text import age, amount, listed, quoted, short, wrapped

if TYPE_CHECKING:
    from stoprule.service.views import (
        BlockerView,
        CheckView,
        FlagView,
        ParkedView,
        QuestionView,
        RunView,
        StatusView,
        UnitView,
    )

    Item = TypeVar("Item")
    Shown = TypeVar("Shown", RunView, BlockerView, QuestionView)

COLOURS = {
    **dict.fromkeys(("active", "done", "green", "resolved", "ok"), "green"),
    **dict.fromkeys(("waiting", "paused", "pending", "not_measured", "open", "warning"), "yellow"),
    **dict.fromkeys(("escalated", "red", "raised", "problem"), "red"),
}
_SHOWN_ENDED = 5  # of each kind; --json has them all
_SHORT_UNITS = {"minutes": "time", "dollars": "cost"}
_STAGES = {"claimed": "being checked", "waiting": "waiting for a fix"}


def show(found: StatusView, with_project: bool, most: int | None = 5) -> None:
    """Show up to `most` of each kind, most important first, and count the rest."""
    runs, questions = found["runs"], found["holds"]
    answers = {asked["next"] for asked in questions}
    stopped = [run for run in runs if run["next"] and run["next"] not in answers]
    unmerged = [run for run in runs if run["unmerged"] and run["state"] != "cancelled"]
    stalled = [(run, unit) for run in _going(runs) for unit in run["parked"] if not unit["holds"]]
    askers = {(run.get("machine"), key): unit for run in runs for unit in run["parked"] for key in unit["holds"]}
    going = sorted(_going(found["blockers"]), key=lambda it: (it["state"] != "open", -it["reports"]))
    unraised = [each for each in going if _is_unraised(each)]

    titles: list[str] = []

    def heading(title: str, *parts: Sequence[object]) -> None:
        if any(parts):
            if titles:
                say()
            if title:
                say(title, bold=True)
            titles.append(title)

    def some(items: Sequence[Item], say_one: Callable[[Item], None], what: str, where: str) -> None:
        for item in items[:most]:
            say_one(item)
        if rest := len(items) - len(items[:most]):
            say(f"  {what}: {rest:,} more, in `stoprule {where}`.")

    def blockers(items: list[BlockerView]) -> None:
        kinds = Counter(each["kind"] for each in items[len(items[:most]) :])
        what = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()[:3]) + ", …" * (len(kinds) > 3)
        some(items, lambda each: say_blocker(each, with_project), f"Blockers ({what})", "blocked list")

    def question(asked: QuestionView) -> None:
        say_question(asked, with_project, askers.get((asked.get("machine"), asked["id"].partition("@")[0])))

    heading("Needs you", _going(questions), stalled, stopped, unmerged, unraised)
    some(_going(questions), question, "Questions", "blocked list")
    some(stalled, lambda each: _say_parked(*each), "Parked units", "status NAME")
    for run in stopped:
        _say_need(run, with_project)
    for run in unmerged:
        say(f"  {_name(run)}: not merged{_on(run)}", fg="red")
        say_details(project=with_project and run["project"], why=run["unmerged"])
    blockers(unraised)

    rows = sorted(_going(runs), key=lambda run: not (run["next"] or run["holds"])) + _ended(runs)
    heading("", rows)
    if rows:
        _say_rows(rows, with_project)
    heading("At work", at_work := [(run, unit) for run in rows for unit in run["at_work"]])
    for run, unit in at_work:
        say(f"  {_name(run)}: {_at_work(unit, width() - len(_name(run)) - 4)}")
    heading("Flags", flags := [(run, flag) for run in rows for flag in run["flags"]])
    some(flags, lambda it: say("  " + short(f"{_name(it[0])}: {_flag(it[1])}", width() - 2)), "Flags", "review NAME")

    heading("Blockers", ours := [each for each in going if not _is_unraised(each)])
    blockers(ours)
    heading("Ended", _ended(questions), _ended(found["blockers"]))
    for asked in _ended(questions):
        say_question(asked, with_project)
    blockers(_ended(found["blockers"]))


def say_run(run: RunView, with_project: bool = False) -> None:
    owner = "headless" if run["headless"] else f"owner {run['owner']}" if run["owner"] else "no owner"
    facts = f", {owner}" + f", stalls {run['stalls']}" * (not run["plan"]) if run["state"] in UNFINISHED else ""
    say(f"  {_name(run)}: {_state(run)}, phase {run['phase']}{facts}{_on(run)}", fg=COLOURS.get(run["state"]))
    plan, commit, lands = run["plan"], run["commit"], run["landing_branch"]
    say_details(
        project=with_project and run["project"],
        goal=run["goal"],
        parent=run["parent"],
        why=run["reason"],
        checkout=run["checkout"] + " no longer exists" * run["checkout_missing"],
        branch=run["branch"] + f"; units land on {lands}" * bool(lands),
        merge=run["unmerged"],
        commit=commit and f"{commit['id'][:7]}, {age(time.time() - commit['at'])} ago: {commit['subject']}",
        phases=" > ".join(f"[{phase}]" if phase == run["phase"] else phase for phase in run["phases"]),
        plan=plan and f"{plan['ticked']} of {plan['items']} ticked in {plan['file']}",
        checks=", ".join(f"{check['name']} {_result(check)}" for check in run["checks"]),
        rounds=", ".join(f"{count} at the gate `{gate}`" for gate, count in run["rounds"].items()),
        budget=", ".join(
            spending(run, unit)
            for unit, part in run["budget"].items()
            if part["used"] or unit in ("minutes", "starts") or (unit == "dollars" and run["unpriced_sessions"])
        ),
        next=run["next"],
    )
    for flag in run["flags"]:
        say_details(flag=_flag(flag))
    for unit in run["at_work"]:
        say(f"  {_name(run)}: {_at_work(unit, width() - len(_name(run)) - 4)}")
        say_details(files=unit["worktree"])
    for parked in run["parked"]:
        _say_parked(run, parked)


def spending(run: RunView, unit: Resource) -> str:
    used, limit = run["budget"][unit]["used"], run["budget"][unit]["limit"]
    if used is None:
        return f"no cost reported (the limit is {amount(limit)} {unit})"
    floor = "at least " if unit == "dollars" and run["unpriced_sessions"] else ""
    return f"{floor}{amount(used)} of {amount(limit)} {unit}"


def say_blocker(blocker: BlockerView, with_project: bool = False) -> None:
    owner = f", owner {blocker['owner']}" if blocker["owner"] else ""
    reports = f"{blocker['reports']} report{'s' * (blocker['reports'] != 1)}"
    say(
        f"  {blocker['id']}: {blocker['state']}, {blocker['kind']}, {reports}{owner}{_on(blocker)}",
        fg=COLOURS.get(blocker["state"]),
    )
    say_details(project=with_project and blocker["project"], helper=quoted(blocker["evidence"]), note=blocker["note"])


def say_question(question: QuestionView, with_project: bool = False, asker: ParkedView | None = None) -> None:
    runs = f", run {listed(question['runs'])}" if question.get("runs") else ""
    asked = f", asked {age(time.time() - question['started'])} ago"
    say(
        f"  {question['id']}: {question['state']}, {question['category']}{runs}{asked}{_on(question)}",
        fg="red" if question["next"] else None,
    )
    say_details(
        project=with_project and question["project"],
        question=question["question"],
        added=" | ".join(question["added"]),
        options=" | ".join(question["options"]),
        answer=question["answer"],
        by=question["route"]
        and f"{question['answered_by']} ({question['route']}{', corrected' * question['corrected']})",
        parked=asker and _unit(asker),
        files=asker and _files(asker),
        next=question["next"],
    )


def say_details(**details: object) -> None:
    """A command, which is labelled `next`, and a path stay whole and on one line, so that they can be copied."""
    for label, text in details.items():
        if text and label in ("next", "files"):
            say(f"    {label:<9}{text}")
        elif text:
            lines = wrapped(str(text), max(20, width() - 13))
            say(f"    {label:<9}" + ("\n" + " " * 13).join(lines))


def _going(items: list[Shown]) -> list[Shown]:
    return [item for item in items if item["state"] not in OVER]


def _ended(items: list[Shown]) -> list[Shown]:
    return [item for item in items if item["state"] in OVER][:_SHOWN_ENDED]


def _is_unraised(blocker: BlockerView) -> bool:
    return blocker["verdict"] == "true_hold" and blocker["state"] == "open"


def _name(run: RunView) -> str:
    return run.get("id", run["name"])


def _state(run: RunView) -> str:
    return run["state"] + (f" ({run['cause']})" if run["cause"] else "")


def _on(item: RunView | BlockerView | QuestionView) -> str:
    machine = item.get("machine")
    return f", on {machine}" if machine and not item.get("id", "").endswith(f"@{machine}") else ""


def _result(check: CheckView) -> str:
    return check["state"].replace("_", " ") if check["due"] or "at" in check else "not due"


def _unit(unit: UnitView, room: int = 60) -> str:
    return f"unit {unit['number']} " * bool(unit["number"]) + quoted(unit["title"], max(20, min(60, room)))


def _at_work(unit: UnitView, room: int) -> str:
    stage = _STAGES.get(unit["stage"]) or (f"session {unit['sessions']}" if unit["sessions"] else "starting")
    return f"{_unit(unit, room - len(stage) - 14)}, {stage}"


def _files(unit: ParkedView) -> str | None:
    return (unit["worktree"] or unit["ref"]) if unit["files"] else None


def _flag(flag: FlagView) -> str:
    return f"unit {flag['unit']}, " * bool(flag["unit"]) + f"{flag['kind']}: {flag['text']}"


def _say_parked(run: RunView, unit: ParkedView) -> None:
    why = f"asks {listed(unit['holds'])}" if unit["holds"] else unit["cause"]
    say(f"  {_name(run)}: {_unit(unit, width() - len(_name(run)) - 38)}, parked ({why})", fg="red")
    can_be_read = unit["number"] and not (unit["holds"] or "id" in run)
    log = can_be_read and f"stoprule review {run['name']} --log {unit['number']}"
    say_details(why=not unit["holds"] and unit["reason"], files=_files(unit), next=log)


def _say_need(run: RunView, with_project: bool) -> None:
    say(f"  {_name(run)}: {_state(run)}{_on(run)}", fg="red")
    why = run["reason"] or (not run["owner"] and "it has no owner")
    say_details(project=with_project and run["project"], why=why, next=run["next"])


def _say_rows(runs: list[RunView], with_project: bool) -> None:
    rows = [
        {
            "MACHINE": run.get("machine", ""),
            "PROJECT": os.path.basename(run["project"]) if with_project else "",
            "RUN": run["name"],
            "BRANCH": (run["state"] not in OVER and run["landing_branch"]) or run["branch"] or "-",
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


def _most_used(run: RunView) -> str:
    """The part of the run's budget that is nearest to its limit."""
    shares = {unit: (part["used"] or 0) / part["limit"] for unit, part in run["budget"].items() if part["limit"]}
    unit = max(shares, key=lambda unit: shares[unit], default=None)
    return f"{shares[unit]:.0%} {_SHORT_UNITS.get(unit, unit)}" if unit else "-"


def _doing(run: RunView) -> str:
    """The run's state, and what it waits for."""
    state, plan, reason = str(run["state"]), run["plan"], (run["reason"] or "").removeprefix("its runner is ")
    if state in OVER:
        return (
            state + ", unverified" * (state == "done" and not run["verified"]) + ", not merged" * bool(run["unmerged"])
        )
    if reason.startswith(state):  # such as "waiting for CI"
        state, reason = reason, ""
    if run["holds"]:
        reason = f"asks {listed([question.partition('@')[0] for question in run['holds']])}"
    elif run["next"]:
        reason = "needs you"
    done = f"{plan['ticked']} of {plan['items']} done" if plan else ""
    phase = run["phase"] * (state == run["state"] and not (done or reason))
    return ", ".join(filter(None, (state, done, reason, phase)))
