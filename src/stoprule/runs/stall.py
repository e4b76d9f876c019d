"""Escalates a run that has stopped making progress, and names the cause."""

from __future__ import annotations

from stoprule.core import cause, phases
from stoprule.core.model import Blocker, Hold, Run
from stoprule.detect.redact import inert, safe
from stoprule.messages import run as words
from stoprule.messages import trap
from stoprule.record import Record
from stoprule.runs import checks, life
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import quoted


class Findings(Record):
    cause: cause.Cause
    detail: str
    uncommitted: list[str]


def investigate(store: Store, run: Run, last_message: str, check_seconds: float, afresh: bool = False) -> Findings:
    """Call outside a transaction. Stale checks, or `afresh` all, get `check_seconds`; with 0, old results stand."""
    message = safe(last_message[-100_000:])
    stale = phases.due(run) if afresh else checks.stale(run)
    uncommitted = [inert(name) for name in git.uncommitted(run.checkout)]
    found = cause.of_stall(message, [])
    if found.rule != "nothing_red":
        return Findings(cause=found, detail=f"the agent said {quoted(found.evidence)}", uncommitted=uncommitted)
    fresh = checks.measure(store, run, stale, check_seconds) if check_seconds else {}
    run = store.runs[run.id]
    results, red, unknown = run.results, phases.due_in(run, "red"), phases.due_in(run, "not_measured")
    old = [results[name]["at"] for name in stale if name in results and results[name] != fresh.get(name)]
    detail = [words.red_checks(red, (store.now - min(old)) / 60 if old else None)] if results else []
    if unknown:
        detail.append(f"not measured: {', '.join(unknown)}")
    if message.strip() and not red:
        detail.append(f"the agent said {quoted(found.evidence)}")
    return Findings(cause=cause.of_stall(message, red), detail="; ".join(detail), uncommitted=uncommitted)


def blockers_of(store: Store, run: Run) -> list[Blocker]:
    """What the run's helpers have reported, and is neither fixed nor with a person."""
    return [each for each in store.blockers.where("state IN ('open', 'owned')") if run.id in each.runs]


def escalate(store: Store, run: Run, stall: str, findings: Findings) -> str:
    detail = "; ".join(filter(None, [findings.detail, *map(trap.in_the_way, blockers_of(store, run)[-3:])]))
    reason = words.stall_reason(stall, detail, findings.uncommitted)
    return life.escalate(store, run, findings.cause.name, findings.cause.rule, reason, findings.cause.evidence)


def escalate_for_hold(store: Store, run: Run, hold: Hold) -> str:
    found = cause.of_hold(hold)
    run.stopped_by = hold.id
    reason = f"{hold.label} ({hold.category}) is open and nothing else moves: {hold.question}"
    return life.escalate(store, run, found.name, found.rule, reason, found.evidence, trap.answer_command(hold))
