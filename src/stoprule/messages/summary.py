"""The morning summary of a run with a plan. It fits a screen of 24 lines, and never cuts a command short."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from stoprule.core import budget, units
from stoprule.core.plan import Checklist
from stoprule.core.records import UNFINISHED, Budget, Hold, Run, Unit
from stoprule.messages.headless import cost
from stoprule.messages.parking import by_hand
from stoprule.messages.run import answer_command, raise_budget_command, resume_command
from stoprule.text import listed, quoted, short, span

_ROWS = 21  # a heading, a blank line and the shell's prompt take the rest


def summary(
    run: Run, plan: Checklist, holds: list[Hold], shared: Budget, now: float, edits: list[str], width: int
) -> list[str]:
    """`holds` are the run's open ones."""
    top, bottom = [*standing(run, plan, shared, now, edits, width)], []
    if run.state in UNFINISHED and not run.owner:
        lacks = budget.spent(shared, now) or (run.escalation and run.escalation.lacks)
        again = _ranges([unit.number for unit in run.units.parked if unit.is_due])
        label = f"To go on, with another try at {again}:" if again else "Then, to go on:" if holds else "To go on:"
        bottom = [f"  {short(label, width - 2)}"]
        bottom += [f"    {raise_budget_command(run, shared, lacks) if lacks else resume_command(run)}"]
    room = _ROWS - sum(len(line) // (width + 1) + 1 for line in top + bottom)
    unshown = [hold for hold in holds if not any(hold.id in unit.holds for unit in run.units.parked)]
    entries = [_parked(unit, holds, width) for unit in run.units.parked] + [_asked(hold, width) for hold in unshown]
    return top + _fitted(entries, room, run.name) + bottom


def standing(run: Run, plan: Checklist, shared: Budget, now: float, edits: list[str], width: int) -> Iterator[str]:
    items, skipped = plan.items, [line for it in plan.remarks if it.kind == "ticked_over_open" for line in it.boxes]
    ticked, parked = [item.number for item in items if item.ticked], [unit.number for unit in run.units.parked]
    counts = f"{len(ticked)} of {len(items)} units done" + f", {len(parked)} parked" * bool(parked)
    yield f"  {run.name}: {run.state}{f' ({run.escalation.cause})' if run.escalation else ''}, {counts}"
    bare = [item for item in items if item.ticked and item.title in run.units.only_ticked]
    names = listed([f"{item.number} {quoted(item.title, 24)}" for item in bare]) if len(bare) < 2 else ""
    used = budget.used(shared, now)
    if run.reason and not (run.escalation and run.escalation.rule == "parked"):
        reason, step = short(run.reason, 4 * (width - 13)), width - 13
        yield from (f"    {'' if at else 'why':<9}{reason[at : at + step]}" for at in range(0, len(reason), step))
    details = {
        "done": _ranges(ticked),
        "look at": bare and f"committed only the tick: {names or _ranges([item.number for item in bare])}",
        "skipped": skipped and f"open boxes under a ticked item, on lines: {_ranges(skipped)}",
        "left": _ranges([item.number for item in items if item.number not in ticked + parked]),
        "checks": ", ".join(f"{name} {result['state']}" for name, result in run.gates.results.items()),
        "edits": edits and f"uncommitted: {listed(edits)}",
        "cost": f"{cost(shared)}, {span(used['minutes'] * 60)}, {used['starts']:.0f} starts",
    }
    yield from (f"    {label:<9}{short(text, width - 13)}" for label, text in details.items() if text)


def _parked(unit: Unit, holds: list[Hold], width: int) -> list[str]:
    """Its lines, most needed first."""
    asked = next((hold for hold in holds if hold.id in unit.holds), None)
    why = f"{asked.label} asks: {asked.question}" if asked else unit.reason
    if unit.holds and not asked:
        why = "its question has been answered"
    kind = "waits" if unit.holds or unit.rule == units.BY_COMMAND else f"stalled ({unit.cause})"
    head = f"{unit.number} {short(unit.title, max(10, width - 40))}: parked, {kind}"
    lines = [f"  {head}", f"    {short(why.removeprefix('no progress: '), width - 4)}"]
    lines += [f"    {answer_command(asked.id)}"] if asked else []
    return lines + ([f"    its files: {by_hand(unit.ref)}"] if unit.files else [])


def _asked(hold: Hold, width: int) -> list[str]:
    return [f"  {hold.label} is open ({hold.category})", f"    {short(hold.question, width - 4)}",
            f"    {answer_command(hold.id)}"]  # fmt: skip


def _fitted(entries: list[list[str]], room: int, name: str) -> list[str]:
    """Questions come first. If there is too much, the lines about files go, and then the last entries."""
    entries = sorted(entries, key=lambda lines: not any(line.startswith("    stoprule ") for line in lines[2:]))
    if sum(map(len, entries)) <= room:
        return [line for lines in entries for line in lines]
    shown: list[str] = []
    for count, lines in enumerate(entries):
        lines = lines[:2] + [line for line in lines[2:] if not line.startswith("    its files")]
        if len(shown) + len(lines) >= room:
            return [*shown, f"  And {len(entries) - count} more. To see them all: stoprule status {name}"]
        shown += lines
    return [*shown, f"  To see where their files are: stoprule status {name}"]


def _ranges(numbers: list[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
