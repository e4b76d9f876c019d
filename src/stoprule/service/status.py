"""Runs, blockers and holds as they are shown by `--json` and `stoprule.api`. These fields are public."""

import os
from typing import Any

from stoprule.core import budget, gates, runs
from stoprule.core.records import UNFINISHED, Blocker, Budget, Hold, Run
from stoprule.messages import run as words
from stoprule.record import Record
from stoprule.service import flags
from stoprule.store.db import FILE, Store
from stoprule.system import git, paths
from stoprule.text import listed, short

RECENT = 7 * 86400
OVER = ("done", "cancelled", "resolved", "dismissed", "answered")

Standing = dict[str, list[dict[str, Any]]]


def catch_up(store: Store) -> None:
    """Record what has happened without an event: a runner was killed, or a blocker's owner has gone silent."""
    if any(run.runner for run in store.runs.unfinished()):
        from stoprule.service.runners import pause_abandoned

        with store:
            pause_abandoned(store)
    if store.blockers.owned():
        from stoprule.service.blockers import lapse_silent

        lapse_silent(store)


def standing(store: Store, project: str | None) -> Standing:
    """What is unfinished or recently ended, newest first."""
    since = store.now - RECENT
    return {
        "runs": [run_json(store, run) for run in reversed(store.runs.recent(project, since))],
        "blockers": [blocker_json(blocker) for blocker in reversed(store.blockers.recent(project, since))],
        "holds": [hold_with_runs(store, hold) for hold in reversed(store.holds.recent(project, since))],
    }


def run_json(store: Store, run: Run) -> dict[str, Any]:
    shared, plan = store.budgets[run.family], run.plan
    used, due, lost = budget.used(shared, store.now), gates.due(run.gates), not os.path.isdir(run.place.checkout)
    loss = words.NO_PROGRESS["checkout_lost"].format(run=run) if lost and run.state in UNFINISHED else None
    its_units = store.runs.open_units(run)
    at_work = [_unit_json(each) for each in its_units if run.runner and not each.escalation]
    needs_a_person = runs.needs_a_person(run, store.runs.unfinished_children(run))
    return {
        **_pick(run, "name goal owner project started updated"),
        "state": run.shown_state,
        **_pick(run.place, "checkout branch"),
        **_pick(run.gates, "phase verified"),
        "commit": _last_commit(run) if run.state in UNFINISHED and not lost else None,
        "holds": [hold.label for hold in store.holds.open_for_any([run, *its_units])],
        "stalls": run.progress.stalls,
        "cause": run.escalation and run.escalation.cause,
        "reason": run.reason or loss or _silence(run, store.now - max(run.updated, shared.updated)),
        "owner_gone": run.state in UNFINISHED and bool(run.former_owner),
        "needs_nudge": run.nudge,
        "checkout_missing": lost,
        "parent": store.runs[run.parent].name if run.parent else None,
        "phases": list(run.gates.phases),
        "checks": [
            {"name": name, "state": "not_measured", "due": name in due, **run.gates.results.get(name, {})}
            for name in run.gates.checks
        ],
        "rounds": {gate: len(trees) for gate, trees in run.gates.rounds.items()},
        "headless": bool(run.runner),
        "plan": plan
        and {
            "file": plan.file,
            "items": plan.size,
            "ticked": plan.ticked,
            "unit": at_work[0]["title"] if at_work else None,
        },
        "landing_branch": plan and plan.branch,
        "unmerged": plan and plan.unmerged and words.not_merged(plan),
        "at_work": at_work,
        "parked": [_parked_json(store, each) for each in sorted(its_units, key=_number) if each.escalation],
        "flags": [{"unit": each.unit, **_pick(each.flag, "kind text")} for each in flags.of(store, run)],
        "unpriced_sessions": shared.unpriced,
        "budget": {name: {"used": used.get(name), "limit": limit} for name, limit in shared.limits.items()},
        "next": _next_command(run, shared, store.now) if needs_a_person else None,
    }


def blocker_json(blocker: Blocker) -> dict[str, Any]:
    fields = "kind state owner reports verdict evidence note declared failed_owners project started updated"
    return {"id": blocker.label, **_pick(blocker, fields), "hold": blocker.hold and f"H{blocker.hold}"}


def hold_json(hold: Hold) -> dict[str, Any]:
    command = words.answer_command(hold.id) if hold.state == "open" else None
    by = {"answered_by": hold.author and hold.author.name, "route": hold.author and hold.author.route}
    fields = _pick(hold, "category state question options added answer corrected project started updated")
    return {"id": hold.label, **fields, **by, "next": command}


def hold_with_runs(store: Store, hold: Hold) -> dict[str, Any]:
    return hold_json(hold) | {"runs": [*{run.name: 0 for key in hold.runs if (run := store.runs.get(key))}]}


def print_line(everywhere: bool = False) -> None:
    """`status --line`. A prompt runs it at every turn, so it starts no git, makes no store and never fails."""
    try:
        if os.path.exists(paths.state(FILE)):
            store = Store(patience=0.2)
            text = line(store, None if everywhere else git.locate(os.getcwd()).project)
            print(text, end="\n" * bool(text))
    except Exception:
        print("stoprule: see `stoprule status`")


def line(store: Store, project: str | None) -> str:
    """It has only names, labels and counts, so nobody's text reaches a prompt."""
    if any(run.runner for run in store.runs.unfinished()):
        catch_up(store)
    unfinished = [run for run in store.runs.unfinished() if project in (None, run.project)]
    asking = [hold for hold in store.holds.open() if project in (None, hold.project)]
    stopped = [run for run in unfinished if runs.needs_a_person(run, store.runs.unfinished_children(run))]
    needs = [hold.label for hold in asking]
    needs += [run.name[:20] for run in stopped if not store.holds.open_for_any([run, *store.runs.open_units(run)])]
    states = [run.shown_state for run in unfinished if run not in stopped]
    parts = [f"needs you: {listed(needs, 2)}"] if needs else []
    if len(unfinished) == len(states) == 1:
        parts.append(f"{unfinished[0].name[:20]} {states[0]}")
    else:
        parts += [f"{states.count(state)} {state}" for state in UNFINISHED if state in states]
    return " | ".join(parts)


def _next_command(run: Run, shared: Budget, now: float) -> str:
    """A runner that is waiting cannot be started again."""
    is_waiting = run.runner and runs.awaits_an_answer(run) and run.escalation and not run.escalation.hold
    return words.tell_command(run) if is_waiting else words.next_command(run, shared, now)


def _number(unit: Run) -> int:
    return unit.unit.number if unit.unit else 0


def _unit_json(run: Run) -> dict[str, Any]:
    from stoprule.detect.redact import safe

    assert run.unit
    return {"title": safe(run.unit.title), **_pick(run.unit, "number stage"), "worktree": run.place.checkout or None}


def _parked_json(store: Store, run: Run) -> dict[str, Any]:
    assert run.unit and run.escalation
    why = {
        "reason": run.reason,
        "cause": run.escalation.cause,
        "holds": [hold.label for hold in store.holds.open_for(run)],
    }
    return {**_unit_json(run), **why, **_pick(run.unit, "ref files")}


def _last_commit(run: Run) -> dict[str, Any] | None:
    ref = f"refs/heads/{run.place.branch}" if run.place.branch not in ("", "HEAD") else "HEAD"
    ref = run.plan.tip if run.plan and run.plan.tip else ref
    question = ("log", "-1", "--no-show-signature", "--format=%H %ct %s", ref, "--")
    if not (found := git.optional(run.place.checkout, *question) if run.place.in_git else ""):
        return None
    from stoprule.detect.redact import safe

    key, at, subject = found.split(" ", 2)
    return {"id": key, "at": int(at), "subject": short(safe(subject))}


def _silence(run: Run, seconds: float) -> str | None:
    hours = seconds / 3600
    is_silent = run.state == "active" and run.owner and not run.runner and hours >= 2
    return f"nothing heard from its owner for {hours:.0f} hours; its host may have been killed" if is_silent else None


def _pick(record: Record, names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names.split()}
