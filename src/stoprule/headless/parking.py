"""The runner's side of parking: choosing the next unit, and moving a unit's files out of the checkout and back."""

from collections.abc import Sequence
from typing import NoReturn

from stoprule.core import runs, units
from stoprule.core.plan import Item
from stoprule.core.records import Author, Run, Unit
from stoprule.core.stop import Diagnosis
from stoprule.errors import Refusal
from stoprule.headless.supervisor import RunOver, Supervisor
from stoprule.messages import parking as words
from stoprule.service import apply, checks, parking, plans
from stoprule.system import git, parked_work


def take_over(supervisor: Supervisor, answers: Sequence[tuple[str, str]], by: Author) -> None:
    """Take up what other clones have parked, and give each unit that is named its answer."""
    store, run = supervisor.store, supervisor.run()
    if run.plan:
        for warning in parking.adopt(store, run, plans.committed_now(store, run).items):
            supervisor.view.tell(warning, warning=True)
    for name, text in answers:
        parking.answer(store, run, name, text, by)


def settle(supervisor: Supervisor, items: list[Item]) -> None:
    """Close the units that are ticked, and park the current one if the Stop table has said so."""
    unit = supervisor.run().units.current
    if unit and unit.stage == "leaving":
        _set_aside(supervisor, unit, items)
    for unit, ref in parking.follow_plan(supervisor.store, supervisor.run(), items):
        supervisor.view.tell(words.never_put_back(unit, ref), warning=True)


def take_next(supervisor: Supervisor, items: list[Item]) -> Item:
    """The unit for the next session, with any work that it had parked back in place."""
    store, run = supervisor.store, supervisor.run()
    root = run.place.checkout
    head, dirty = git.head(root).commit, git.uncommitted(root)
    with supervisor.changing() as run:  # one transaction, so that no answer slips in between the look and the stop
        holds = store.holds.open_for(run)
        if item := units.next_item(run, items, holds):
            apply(store, units.take_up(run, item, items, head, dirty, store.now))
        else:
            why = Diagnosis(cause=run.units.parked[0].cause, rule="parked", reason=words.only_parked(run))
            apply(store, runs.escalate(run, why, hold=holds[0].id if holds else None))
    if not item:
        raise RunOver
    if (unit := (run := supervisor.run()).units.current) and unit.stage == "returning":
        try:
            conflicts = parked_work.put_back(root, unit.commit)
        except Refusal as error:
            _stop(supervisor, "not_put_back", words.not_put_back(unit, error))
        kept = parking.keep(run, unit.ref, unit.commit) if conflicts else ""
        supervisor.change(lambda run: units.returned(run, conflicts, kept))
        supervisor.view.tell(words.goes_on(unit, conflicts, kept), warning=bool(conflicts))
    return item


def _set_aside(supervisor: Supervisor, unit: Unit, items: list[Item]) -> None:
    store, run = supervisor.store, supervisor.run()
    root, commit = run.place.checkout, unit.commit
    if not commit:
        try:
            commit = parking.save(store, run, unit)
        except Refusal as error:
            why = Diagnosis(cause=unit.cause, rule="not_parked", reason=words.not_parked(unit, error))
            supervisor.change(lambda run: runs.escalate(units.stays(run), why, hold=next(iter(unit.holds), None)))
            raise RunOver from None
        files, has_commits = len(parked_work.files(root, commit)), parking.has_commits(run, unit)
        supervisor.change(lambda run: units.saved(run, commit, files, has_commits))
    try:
        parked_work.clear(root, commit)
    except Refusal as error:
        _stop(supervisor, "not_parked", words.not_parked(unit, error))
    checks.measure(store, run, [name for name in checks.stale(run) if name in unit.green])
    with supervisor.changing() as run:
        apply(store, units.park(run))
        run = store.runs[run.id]
        if rule := units.why_stop_early(run, unit, items, store.holds.open_for(run)):
            apply(store, runs.escalate(run, _stopping_early(run, unit, rule)))
    supervisor.view.tell(words.parked(units.named(run, unit.ref)), warning=True)


def _stopping_early(run: Run, unit: Unit, rule: units.EarlyStop) -> Diagnosis:
    if rule == "parked_red":
        return Diagnosis(cause="code", rule=rule, reason=words.left_red(unit, units.broken_by(run, unit)))
    return Diagnosis(cause=unit.cause, rule=rule, reason=words.stalled_in_a_row(unit))


def _stop(supervisor: Supervisor, rule: str, reason: str) -> NoReturn:
    supervisor.escalate(Diagnosis(cause="environment", rule=rule, reason=reason))
