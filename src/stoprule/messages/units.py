"""What people and agents are told about a unit."""

from __future__ import annotations

from stoprule.core.records import Blocker, Plan, Run
from stoprule.core.units import branch_of, is_mending, work_of
from stoprule.messages.headless import safe_line
from stoprule.messages.run import as_sentence
from stoprule.text import quoted


def label(run: Run) -> str:
    title = quoted(safe_line(work_of(run).title), 80)
    return f"the work after the last unit ({title})" if is_mending(run) else f"unit {work_of(run).number} ({title})"


def session_begins(run: Run, plan: Plan) -> str:
    what = "After the last unit" if is_mending(run) else f"Unit {work_of(run).number} of {plan.size}"
    return f"{what}{f', session {len(run.sessions) + 1}' * bool(run.sessions)}: {safe_line(work_of(run).title)}"


def whereabouts(run: Run, ref: str) -> str | None:
    places = [run.place.checkout, ref, not (ref and run.place.checkout) and work_of(run).base and branch_of(run)]
    found = " and in ".join(place for place in places if place)
    return f"The work of {label(run)} is kept in {found}." if found else None


def parked(run: Run) -> str:
    where = f" Its work is in {run.place.checkout}." if run.place.checkout and work_of(run).files else ""
    return f"Parked {label(run)}: {as_sentence(run.reason or '')}{where}"


def goes_on(run: Run, action: str, blocker: Blocker | None) -> str:
    if action == "fix" and blocker:
        return f"Sent back {label(run)} to fix {blocker.label}: {quoted(blocker.evidence, 120)}"
    return f"Going on with {label(run)}."


def yours_to_fix(blocker: Blocker) -> str:
    earlier = f" {blocker.failed_owners} other tries have failed." if blocker.failed_owners else ""
    return (
        f"Your last session said that it was blocked: {quoted(blocker.evidence)} That is ours to fix, and you own it "
        f"as {blocker.label}.{earlier} Other units that meet it wait for you. Fix it, and then finish your unit. "
        "If you cannot, end with the same `blocked` line, and say what you tried."
    )


def was_fixed(blocker: Blocker | None) -> str:
    what = f"{quoted(blocker.evidence)} That is now {blocker.state}" if blocker else "That has been seen to"
    note = f": {quoted(blocker.note)}" if blocker and blocker.note else "."
    return f"Your last session said that it was blocked. {what}{note} Go on with your unit."


def still_blocked(blocker: Blocker) -> str:
    return f"it tried to fix {blocker.label} ({blocker.kind}) and is still blocked: {quoted(blocker.evidence)}"


def too_costly(dollars: float) -> str:
    return f"it has cost its limit of ${dollars:.2f} (--max-unit-dollars)"


def many_sessions(run: Run, count: int) -> str:
    last = f"; it was last sent back with: {why.splitlines()[0]}" if (why := work_of(run).sent_back) else ""
    return f"the unit has not landed after {count} session{'s' * (count != 1)} (--max-unit-sessions){last}"


def setup_failed(failure: Exception) -> str:
    return f"The project's setup fails with your changes. {failure}"


def commits_kept(ref: str) -> str:
    return f"Its agent left commits behind on its branch when it switched to another. They are kept in {ref}."


def left_in_the_checkout(run: Run) -> str:
    return f"the plan no longer has {label(run)} open, and its files are in the checkout; commit or remove them"


def unreadable(ref: str) -> str:
    return (
        f"{ref} is not a parked unit that can be read here, and is left alone; in a shallow clone, fetch all history."
    )


def stray(run: Run) -> str:
    return f"The plan has no {label(run)}, so {work_of(run).ref} is left alone."
