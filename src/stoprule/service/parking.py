"""A parked unit and its ref: saving its work, taking it up in another clone, answering it, and closing it."""

from __future__ import annotations

import os
from typing import Annotated, Literal

import msgspec

from stoprule.core import budget, holds, units
from stoprule.core.plan import Item
from stoprule.core.records import Author, Cause, Hold, Resource, Run, Unit
from stoprule.detect.findings import HoldKind
from stoprule.detect.redact import safe, safe_known
from stoprule.errors import Refusal
from stoprule.messages import parking as words
from stoprule.messages.headless import safe_line
from stoprule.record import replace
from stoprule.service import answers, apply, outbox
from stoprule.service.blockers import backlog
from stoprule.store.db import Store
from stoprule.system import git, parked_work

_Count = Annotated[int, msgspec.Meta(ge=0)]
_Text = Annotated[str, msgspec.Meta(max_length=20_000)]


class ParkedQuestion(msgspec.Struct):
    category: HoldKind | Literal["fix_failed"]
    question: _Text
    options: list[_Text] = []
    asked: float | None = None  # by this, a team's ledger finds the answer that was sent to the first machine


class ParkedMessage(msgspec.Struct):
    """The body of a parked commit's message, as JSON. Later releases read it, so a new field needs a default."""

    run: str
    title: str
    number: Annotated[int, msgspec.Meta(ge=1)]
    plan_size: _Count
    namesakes: list[int] = []
    cause: Cause = "decision"
    rule: _Text = ""
    reason: _Text = ""
    questions: list[ParkedQuestion] = []
    advice: list[_Text] = []
    after: list[str] = []
    has_commits: bool = False
    spent: dict[Resource, Annotated[float, msgspec.Meta(ge=0, le=1e15)]] = {}


def save(store: Store, run: Run, unit: Unit) -> str:
    """Commit the unit's work to its ref. Refused where taking it out of the checkout would not be safe."""
    root = run.place.checkout
    if others := units.neighbours(run, store.runs.unfinished()):
        raise Refusal(f"run {others[0].name} is at work in the same checkout")
    if (branch := git.head(root).branch) in run.place.foreign_branches:
        raise Refusal(f"the checkout is on {branch}, not on {run.place.branch}")
    return parked_work.save(root, unit.ref, message(store, run, unit), unit.dirty, unit.base or "HEAD")


def message(store: Store, run: Run, unit: Unit) -> str:
    asked = _holds_of(store, unit)
    given = [f"{hold.question} Answer: {hold.answer}" for hold in asked if hold.answer]
    body = ParkedMessage(
        **{name: getattr(unit, name) for name in ParkedMessage.__struct_fields__ if name in unit.fields()},
        run=run.name,
        questions=[
            ParkedQuestion(hold.category, hold.question, hold.options, hold.first_asked or hold.started)
            for hold in asked
            if not hold.answer
        ],
        spent=budget.used(store.budgets[run.family], store.now),
    )
    body.advice, body.has_commits = [*unit.advice, *given], has_commits(run, unit)
    return f"Parked: {safe_line(unit.title)}\n\n{msgspec.json.format(msgspec.json.encode(body)).decode()}\n"


def has_commits(run: Run, unit: Unit) -> bool:
    """Whether it has committed a change to anything but the plan."""
    if unit.has_commits or unit.stage == "parked" or not run.plan:
        return unit.has_commits
    changed = git.optional(run.place.checkout, "diff-tree", "-r", "-z", "--name-only", unit.base, "HEAD")
    return bool(set(changed.split("\0")) - {"", run.plan.file})


def keep(run: Run, ref: str, commit: str) -> str:
    """Keep work that did not come back whole, under a ref that nothing replaces or deletes."""
    parked_work.point(run.place.checkout, kept := units.kept_ref(ref, commit), commit)
    return kept


def follow_plan(store: Store, run: Run, items: list[Item]) -> list[tuple[Unit, str]]:
    """Close the units that are ticked or gone. Returns those whose work was never put back, and where it is now."""
    kept, current = [], run.units.current
    for unit in [unit for unit in units.known(run) if units.is_over(unit, items)]:
        if unit.commit and unit.files:
            kept.append((unit, keep(run, unit.ref, unit.commit)))
        if unit.commit or unit.was_parked:
            parked_work.point(run.place.checkout, unit.ref, None)
    only_ticked = bool(current and units.is_over(current, items) and not has_commits(run, current))
    with store:
        apply(store, units.follow_plan(store.runs[run.id], items, only_ticked))
    return kept


def adopt(store: Store, run: Run, items: list[Item]) -> list[str]:
    """Take up the units that other clones have parked under this run's name. Returns a warning for each other ref."""
    warnings = []
    for ref, (commit, text) in parked_work.messages(run.place.checkout, units.refs_of(run)).items():
        try:
            said = msgspec.json.decode(os.fsencode(text), type=ParkedMessage)
            files = len(parked_work.files(run.place.checkout, commit))
        except (msgspec.MsgspecError, UnicodeError, git.GitFailed):
            warnings.append(words.unreadable(ref))
            continue
        unit = Unit(
            ref=ref,
            **{name: value for name, value in msgspec.structs.asdict(said).items() if name in Unit.__annotations__},
        )
        unit = replace(
            unit, commit=commit, files=files, reason=safe(said.reason), advice=[*map(safe_known, said.advice)]
        )
        with store:
            run = store.runs[run.id]
            if said.run == run.name and units.is_stray(run, unit, items):
                warnings.append(words.stray(unit))
            elif said.run == run.name and units.is_unknown(run, unit, items):
                unit = replace(unit, holds=[_ask_again(store, run, each).id for each in said.questions])
                shared = budget.at_least(store.budgets[run.family], said.spent)
                apply(store, units.adopt(run, unit, items), shared)
    return warnings


def answer(store: Store, run: Run, name: str, text: str, by: Author) -> Unit:
    """Answer the questions of the parked unit with this number, title or ref. If it has none, this is advice."""
    unit = units.named(store.runs[run.id], name)
    asked = _holds_of(store, unit)
    if unanswered := [hold for hold in asked if hold.state == "open"]:
        for hold in unanswered:
            answers.answer(store, hold, text, by)
    elif (text := safe_known(text)) not in [hold.answer for hold in asked]:
        with store:
            answers.require_a_person(store, by)
            apply(store, units.advise(store.runs[run.id], unit.ref, text))
    return unit


def _holds_of(store: Store, unit: Unit) -> list[Hold]:
    return [hold for key in unit.holds if (hold := store.holds.get(key))]


def _ask_again(store: Store, run: Run, asked: ParkedQuestion) -> Hold:
    """Raise the question here without a notification, since the machine that parked the unit has sent one."""
    now = backlog(store, run.project, None)
    now, hold = holds.raise_hold(now, run.project, None, asked.category, safe(asked.question), [], run)
    apply(store, now.change, replace(hold, options=[*map(safe, asked.options[:3])], first_asked=asked.asked))
    outbox.cancel(store, lambda note: note.about == hold.label and not hold.version)
    return hold
