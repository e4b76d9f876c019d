"""The summary of a run with a plan, riskiest first. It fits a screen of 24 lines, and never breaks a command."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from stoprule.core import budget, flags
from stoprule.core.flags import Flagged
from stoprule.core.plans import plan_of
from stoprule.core.records import UNFINISHED, Budget, Question, Run
from stoprule.core.units import work_of
from stoprule.messages.headless import cost, safe_line
from stoprule.messages.run import answer_command, merge_command, not_merged, raise_budget_command, resume_command
from stoprule.plan import Checklist
from stoprule.text import short, span, wrapped

_ROWS = 21  # a heading, a blank line and the shell's prompt take the rest


@dataclass
class Morning:
    run: Run
    plan: Checklist
    units: list[Run]  # begun and not landed
    dropped: list[Run]  # units that will not go on, whose work is kept
    holds: list[Question]  # open
    flags: list[Flagged]
    shared: Budget
    now: float


def summary(of: Morning, width: int) -> list[str]:
    parked = sorted((each for each in of.units if each.escalation), key=lambda each: work_of(each).number)
    top, bottom = [*_status(of, parked, width)], [*_next(of, parked, width)]
    room = _ROWS - sum(len(line) // (width + 1) + 1 for line in top + bottom)
    entries = [_parked(unit, of.holds, width) for unit in parked]
    entries += [
        _asked(question, width) for question in of.holds if not any(unit.id in question.runs for unit in parked)
    ]
    entries.sort(key=lambda lines: not any(line.startswith("    stoprule blocked") for line in lines))
    entries += [_flagged(each, width) for each in of.flags if each.flag.kind != "no_change"]
    entries += [_dropped(unit, width) for unit in of.dropped]
    return top + _fitted(entries, room) + bottom


def _status(of: Morning, parked: list[Run], width: int) -> Iterator[str]:
    run, plan, units = of.run, plan_of(of.run), of.plan.units
    done, waiting = [unit.number for unit in units if unit.done], [work_of(unit).number for unit in parked]
    counts = f"{len(done)} of {len(units)} units done" + f", {len(parked)} parked" * bool(parked)
    state = run.shown_state + (f" ({run.escalation.cause})" if run.escalation else "")
    yield f"  {run.name}: {state}, {counts}"
    skipped = [line for remark in of.plan.remarks if remark.kind == "ticked_over_open" for line in remark.boxes]
    bare = sorted(each.unit or 0 for each in of.flags if each.flag.kind == "no_change")
    used, is_said_below = budget.used(of.shared, of.now), bool(run.escalation and run.escalation.for_units)
    is_said_below = is_said_below and not (run.escalation and run.escalation.rule in ("units_stalled", "units_crashed"))
    where = plan.users_branch if plan.merged == plan.tip and plan.users_branch else plan.branch
    starts = f"{used['starts']:.0f} start{'s' * (used['starts'] != 1)}"
    details = {
        "why": "" if is_said_below or (run.state == "done" and flags.doubt(of.flags)) else run.reason,
        "look at": run.state == "done" and flags.doubt(of.flags) and "unverified: see the flags below",
        "done": done and f"{_ranges(done)}, on {where}",
        "empty": bare and f"changed nothing but their tick (no_change): {_ranges(bare)}",
        "skipped": skipped and f"open boxes under a ticked unit, on lines: {_ranges(skipped)}",
        "left": _ranges([unit.number for unit in units if not unit.done and unit.number not in waiting]),
        "yours": plan.left_out,
        "checks": ", ".join(f"{name} {result['state']}" for name, result in run.gates.results.items()),
        "cost": f"{cost(of.shared)}, {span(used['minutes'] * 60)}, {starts}",
    }
    for label, text in details.items():
        lines = wrapped(str(text), width - 13) if label in ("why", "yours") else [short(str(text), width - 13)]
        yield from (f"    {'' if at else label:<9}{line}" for at, line in enumerate(lines if text else []))


def _next(of: Morning, parked: list[Run], width: int) -> Iterator[str]:
    run, plan = of.run, plan_of(of.run)
    if plan.unmerged:
        yield from (f"  {line}" for line in wrapped(not_merged(plan).rpartition(" run `")[0] + ":", width - 2))
    elif plan.merged != plan.tip:
        yield "  To merge what has landed:"
    if plan.merged != plan.tip:
        yield f"    {merge_command(plan)}"
    names_its_own = "`stoprule headless " in (run.reason or "")  # that command adds the missing permission
    if run.state in UNFINISHED and not (run.owner or names_its_own):
        lacks = budget.spent(of.shared, of.now) or (run.escalation and run.escalation.lacks)
        again = _ranges([work_of(unit).number for unit in parked if work_of(unit).is_due and work_of(unit).number])
        yield "  " + short(
            f"To go on, with another try at {again}:" if again else "Then, to go on:" if of.holds else "To go on:",
            width - 2,
        )
        yield f"    {raise_budget_command(run, of.shared, lacks) if lacks else resume_command(run)}"
    yield f"  To review it: stoprule review {run.name}"


def _parked(unit: Run, questions: list[Question], width: int) -> list[str]:
    assert unit.escalation
    asked = next((question for question in questions if unit.id in question.runs), None)
    why = f"{asked.label} asks: {_with_options(asked)}" if asked else (unit.reason or "").removeprefix("no progress: ")
    kind = "waits" if asked or unit.escalation.rule == "run_park" else f"stalled ({unit.escalation.cause})"
    lines = [f"  {_named(unit, width)}: parked, {kind}", *_indented(why, width)]
    lines += [f"    {answer_command(asked.id)}"] if asked else []
    return lines + ([f"    its work: {unit.place.checkout or work_of(unit).ref}"] if work_of(unit).files else [])


def _asked(question: Question, width: int) -> list[str]:
    return [
        f"  {question.label} is open ({question.category})",
        *_indented(_with_options(question), width),
        f"    {answer_command(question.id)}",
    ]


def _with_options(question: Question) -> str:
    return question.question + (f" ({' | '.join(question.options)})" if question.options else "")


def _flagged(each: Flagged, width: int) -> list[str]:
    name = f"{each.unit} {safe_line(each.title, max(10, width - 40))}: " if each.unit else ""
    return [f"  {name}flag {each.flag.kind}", *_indented(each.flag.text, width)]


def _dropped(unit: Run, width: int) -> list[str]:
    return [f"  {_named(unit, width)}: will not go on", f"    kept in {unit.place.checkout}"]


def _named(unit: Run, width: int) -> str:
    return f"{work_of(unit).number or ''} {safe_line(work_of(unit).title, max(10, width - 40))}".strip()


def _indented(text: str, width: int) -> list[str]:
    return [f"    {line}" for line in wrapped(text, width - 4)]


def _fitted(entries: list[list[str]], room: int) -> list[str]:
    """If there is too much, the lines about files go, and then the last entries. The first is always shown."""
    if sum(map(len, entries)) <= room:
        return [line for lines in entries for line in lines]
    shown: list[str] = []
    for count, lines in enumerate(entries):
        lines = [line for line in lines if not line.startswith("    its work")]
        if shown and len(shown) + len(lines) >= room:
            return [*shown, f"  And {len(entries) - count} more."]
        shown += lines
    return shown


def _ranges(numbers: list[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
