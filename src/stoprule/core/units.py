"""Which unit of a plan the runner works on, and which are parked. The Stop table says when one is parked.

A unit goes round working, leaving, parked and returning. In the second and the last its files are on the move, and a
runner that finds it there finishes the move.
"""

from __future__ import annotations

import re

from stoprule.core import events, gates, runs
from stoprule.core.change import Change
from stoprule.core.plan import Item
from stoprule.core.records import Hold, Run, Unit
from stoprule.core.runs import unfinished
from stoprule.core.stop import Diagnosis
from stoprule.errors import BadInput, Refusal
from stoprule.record import Literal, replace
from stoprule.text import digest

EarlyStop = Literal["parked_red", "units_stalled"]

MOST_STALLED = 3  # units in a row
BY_COMMAND = "run_park"  # the rule of a unit that `run park` has parked


def refs_of(run: Run) -> str:
    return f"refs/stoprule/parked/{re.sub(r'[./]', '-', run.name)}/"


def kept_ref(ref: str, commit: str) -> str:
    return f"{ref.replace('/parked/', '/kept/', 1)}-{commit[:6]}"


def known(run: Run) -> list[Unit]:
    return [*run.units.parked, *filter(None, [run.units.current])]


def find(unit: Unit, items: list[Item]) -> Item | None:
    """By its title. If an agent has reworded that, by its place, provided that the plan is as long as it was."""
    alike = [item for item in items if item.title == unit.title]
    if len(alike) != len(unit.namesakes) and unit.number <= len(items) == unit.plan_size:
        return items[unit.number - 1]
    return next(iter(alike[sum(number < unit.number for number in unit.namesakes) :]), None)


def is_over(unit: Unit, items: list[Item]) -> bool:
    return not (item := find(unit, items)) or item.ticked


def follow_plan(run: Run, items: list[Item], only_ticked: bool) -> Run:
    """Forget the units that are ticked or gone, and note where the others now stand."""
    units, current = unfinished(run).units, run.units.current
    if current and is_over(current, items):
        units = replace(units, current=None, stalled=0)
        if only_ticked and (item := find(current, items)):
            units = replace(units, only_ticked=[*units.only_ticked, item.title])
    parked = [_placed(unit, items) for unit in units.parked if not is_over(unit, items)]
    return replace(run, units=replace(units, parked=parked, current=units.current and _placed(units.current, items)))


def holds_of(run: Run, open_holds: list[Hold]) -> list[Hold]:
    """The run's open holds that can be what stops its present session. If it parks, only that unit's own can."""
    if not (run.runner and (unit := run.units.current)):
        return open_holds
    return [
        hold
        for hold in open_holds
        if hold.id in unit.holds
        or run.runner in hold.sessions
        or (not runs.is_of_a_parked_unit(run, hold) and (hold.started >= unit.started or not run.units.keep_going))
    ]


def is_ready(run: Run, unit: Unit, open_holds: list[Hold]) -> bool:
    """A person has spoken, one of its questions is closed, or a unit that it may depend on has landed."""
    unanswered, unlanded = {hold.id for hold in open_holds}, {each.ref for each in known(run)}
    return unit.is_due or not unanswered.issuperset(unit.holds) or not unlanded.issuperset(unit.after)


def next_item(run: Run, items: list[Item], open_holds: list[Hold]) -> Item | None:
    if run.units.current:
        return find(run.units.current, items)
    waiting = [unit.number for unit in run.units.parked if not is_ready(run, unit, open_holds)]
    return next((item for item in items if not item.ticked and item.number not in waiting), None)


def take_up(run: Run, item: Item, items: list[Item], head: str, dirty: list[str], now: float) -> Change:
    """Make the item the current unit. `head` and `dirty` are the checkout as the unit finds it."""
    if unfinished(run).units.current:
        return Change()
    parked = next((unit for unit in run.units.parked if unit.number == item.number), None)
    name = digest(f"{run.name} {item.title} {run.started}".encode(errors="replace") * 9)[-6:]
    unit = parked or _at(Unit(ref=f"{refs_of(run)}{item.number}-{name}"), item, items)
    unit = replace(unit, started=now, base=head, dirty=dirty, green=gates.due_in(run.gates, "green"))
    unit = replace(unit, stage="returning" if parked else "working", sessions=0, is_due=False)
    others = [each for each in run.units.parked if each != parked]
    run = replace(run, units=replace(run.units, current=unit, parked=others), progress=replace(run.progress, stalls=0))
    return Change(run, events.UnitMoved(kind="unparked", run=run, unit=unit) if parked else None)


def returned(run: Run, conflicts: list[str], kept: str) -> Run:
    unit = replace(_current(run), stage="working", commit="", was_parked=True)
    return _with_current(run, replace(unit, conflicts=conflicts, kept=kept))


def session_begins(run: Run) -> Run:
    if not (unit := run.units.current):
        return run
    return _with_current(run, replace(unit, sessions=unit.sessions + 1, given_up=False))


def give_up(run: Run, why: Diagnosis) -> Run:
    """Mark the current unit as one that cannot go on. The Stop table acts on that when its session is over."""
    if not (unfinished(run).runner and run.units.current):
        raise Refusal(
            f"Run {run.name} is not at a unit of a plan under `stoprule headless`, so there is nothing to park; "
            "to hand the run to a person, run `stoprule run escalate --cause decision TEXT`."
        )
    return _with_current(run, replace(_because(_current(run), why), given_up=True))


def is_given_up(run: Run) -> bool:
    return bool(run.units.current and run.units.current.given_up)


def leave(run: Run, why: Diagnosis, open_holds: list[Hold]) -> Run:
    asked = [hold.id for hold in holds_of(run, open_holds)]
    why = replace(why, reason=f"it asks: {why.evidence}") if why.rule == "true_hold" else why
    after = [unit.ref for unit in run.units.parked if why.rule == BY_COMMAND and not asked]
    return _with_current(run, replace(_because(_current(run), why), stage="leaving", holds=asked, after=after))


def saved(run: Run, commit: str, files: int, has_commits: bool) -> Run:
    return _with_current(run, replace(_current(run), commit=commit, files=files, has_commits=has_commits))


def stays(run: Run) -> Run:
    """Its work could not be set aside, and is where it was."""
    return _with_current(run, replace(_current(run), stage="working"))


def park(run: Run) -> Change:
    """A unit that was parked before is not counted as stalled again, or three such would bar the rest of the plan."""
    unit = replace(_current(run), stage="parked", dirty=[], conflicts=[])
    is_stall = not (unit.holds or unit.was_parked or unit.rule == BY_COMMAND)
    parked = sorted([*run.units.parked, unit], key=lambda each: each.number)
    units = replace(run.units, current=None, parked=parked, stalled=run.units.stalled + 1 if is_stall else 0)
    run = replace(run, units=units)
    return Change(run, events.UnitMoved(kind="parked", run=run, session=run.owner, rule=unit.rule, unit=unit))


def broken_by(run: Run, unit: Unit) -> list[str]:
    """The checks that were green before it, and are red."""
    return [name for name in gates.due_in(run.gates, "red") if name in unit.green]


def why_stop_early(run: Run, parked: Unit, items: list[Item], open_holds: list[Hold]) -> EarlyStop | None:
    """Why the next unit would fare no better than the one that has just been parked."""
    if broken_by(run, parked):
        return "parked_red"
    return "units_stalled" if run.units.stalled >= MOST_STALLED and next_item(run, items, open_holds) else None


def neighbours(run: Run, others: list[Run]) -> list[Run]:
    """The other runs that may be editing the same files."""
    live = [other for other in others if other.id != run.id and runs.is_under_way(other)]
    return [other for other in live if other.place.checkout == run.place.checkout and (other.owner or other.runner)]


def is_stray(run: Run, unit: Unit, items: list[Item]) -> bool:
    """Whether a unit from a ref belongs to another plan. Outside the run that parked it, its place says nothing."""
    return unit.ref not in [each.ref for each in known(run)] and unit.title not in [item.title for item in items]


def is_unknown(run: Run, unit: Unit, items: list[Item]) -> bool:
    """Whether a unit from a ref is still open, and new to this run."""
    return not is_over(unit, items) and find(unit, items) not in [find(each, items) for each in known(run)]


def adopt(run: Run, unit: Unit, items: list[Item]) -> Run:
    """A unit that was parked in another clone. If it waits for nothing, it gets another try."""
    unit = replace(_placed(unit, items), stage="parked", is_due=not (unit.holds or unit.after))
    parked = sorted([*unfinished(run).units.parked, unit], key=lambda each: each.number)
    return replace(run, taken_over=True, units=replace(run.units, parked=parked))


def named(run: Run, name: str) -> Unit:
    """The parked unit with this number, title or ref."""
    for unit in known(run):
        if name.strip().casefold() in (str(unit.number), unit.title.casefold(), unit.ref.casefold()):
            return unit
    numbers = ", ".join(str(unit.number) for unit in run.units.parked)
    advice = f"give one of the numbers {numbers}" if numbers else "in a fresh clone, fetch `refs/stoprule/*` first"
    raise BadInput(f"Run {run.name} has no parked unit {name!r}; {advice}.")


def advise(run: Run, ref: str, text: str) -> Change:
    """A person has said what to do about a unit that asked nothing."""

    def told(unit: Unit) -> Unit:
        is_new = unit.ref == ref and text not in unit.advice
        return replace(unit, advice=[*unit.advice, text], is_due=True) if is_new else unit

    units = unfinished(run).units
    current = units.current and told(units.current)
    run = replace(run, units=replace(units, parked=[*map(told, units.parked)], current=current))
    return (
        runs.can_go_on(run, "told", "a person has written to it", None) if runs.awaits_an_answer(run) else Change(run)
    )


def on_terms(run: Run, keep_going: bool, most_sessions: int) -> Run:
    return replace(unfinished(run), units=replace(run.units, keep_going=keep_going, most_sessions=most_sessions))


def _placed(unit: Unit, items: list[Item]) -> Unit:
    return _at(unit, item, items) if (item := find(unit, items)) else unit


def _at(unit: Unit, item: Item, items: list[Item]) -> Unit:
    namesakes = [each.number for each in items if each.title == item.title]
    return replace(unit, title=item.title, namesakes=namesakes, number=item.number, plan_size=len(items))


def _because(unit: Unit, why: Diagnosis) -> Unit:
    return replace(unit, cause=why.cause, rule=why.rule, reason=why.reason)


def _current(run: Run) -> Unit:
    assert run.units.current
    return run.units.current


def _with_current(run: Run, unit: Unit) -> Run:
    return replace(unfinished(run), units=replace(run.units, current=unit))
