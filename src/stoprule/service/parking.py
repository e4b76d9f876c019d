"""The copy of a unit's work under `refs/stoprule/`: its commit message, its use in another clone, and answers."""

from __future__ import annotations

import os
from typing import Annotated, Literal

import msgspec

from stoprule.core import budget, gates, plans, questions, runs, units
from stoprule.core.records import Author, Cause, Question, Resource, Run, UnitWork
from stoprule.core.stop import Diagnosis
from stoprule.detect.findings import TrueHoldKind
from stoprule.detect.redact import safe, safe_known
from stoprule.messages import units as words
from stoprule.messages.headless import safe_line
from stoprule.plan import Checklist
from stoprule.record import replace
from stoprule.service import answers, apply, outbox
from stoprule.service.blockers import backlog
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.worktrees import branches, copies

_Text = Annotated[str, msgspec.Meta(max_length=20_000)]


class ParkedQuestion(msgspec.Struct):
    category: TrueHoldKind | Literal["fix_failed"]
    question: _Text
    options: list[_Text] = []
    asked: float | None = None  # a team's ledger uses this time to find an answer that was sent to the first machine
    recipe: _Text = ""  # identifies the changed recipe, if the question is about one


class ParkedMessage(msgspec.Struct):
    """The body of a parked commit's message, as JSON. Later releases read it, so a new field needs a default."""

    run: str
    title: str
    number: Annotated[int, msgspec.Meta(ge=0)]
    key: str = ""
    namesakes: list[int] = []  # without a key, the numbers of all units with this title
    cause: Cause = "decision"
    rule: _Text = ""
    reason: _Text = ""
    questions: list[ParkedQuestion] = []
    advice: list[_Text] = []
    after: list[str] = []  # the refs of the units that it may depend on
    spent: dict[Resource, Annotated[float, msgspec.Meta(ge=0, le=1e15)]] = {}


def message(store: Store, run: Run, why: Diagnosis | None) -> str:
    work, asked = units.work_of(run), store.questions.of_run(run)
    body = ParkedMessage(
        run.name, work.title, work.number, work.key, spent=budget.used(store.budgets[run.family], store.now)
    )
    body.cause, body.rule, body.reason = (
        (why.cause, why.rule, why.reason) if why else ("decision", "", "its runner left")
    )
    body.advice = [
        *work.advice,
        *(f"{question.question} Answer: {question.answer}" for question in asked if question.answer),
    ]
    body.after = [units.work_of(store.runs[key]).ref for key in work.after]
    body.questions = [
        ParkedQuestion(
            question.category, question.question, question.options, question.first_asked or question.started, recipe
        )
        for question in asked
        if not question.answer
        for recipe in [run.gates.recipe * (question.id == run.gates.recipe_question)]
    ]
    return f"Parked: {safe_line(work.title)}\n\n{msgspec.json.format(msgspec.json.encode(body)).decode()}\n"


def retire(root: str, run: Run) -> str | None:
    """Move an ended unit's copy to a ref that no run takes over or deletes. Returns where its work is kept."""
    work, kept = units.work_of(run), ""
    if commit := branches.commit_at(root, work.ref):
        branches.point(root, kept := units.kept_ref(work.ref, commit), commit)
        branches.delete(root, [work.ref])
    return words.whereabouts(run, kept)


def adopt(store: Store, parent: Run, plan: Checklist) -> list[str]:
    """Take up the units that other clones have parked under this run's name. Returns a warning for each other ref."""
    root, warnings, after = parent.place.checkout, [], dict[int, list[str]]()
    known = {units.work_of(run).ref for run in store.runs.units(parent)}
    for ref, (commit, text) in copies.messages(root, units.refs_of(parent)).items():
        try:
            said = msgspec.json.decode(os.fsencode(text), type=ParkedMessage)
            files = len(copies.changed(root, f"{commit}^", commit))
        except (msgspec.MsgspecError, UnicodeError, git.GitFailed):
            warnings.append(words.unreadable(ref))
            continue
        if said.run != parent.name or ref in known:
            continue
        work = UnitWork(key=said.key, title=said.title, number=said.number, ref=ref, copy=commit, files=files)
        work = replace(work, occurrence=sum(number < said.number for number in said.namesakes))
        work = replace(work, advice=[*map(safe_known, said.advice)])
        with store:
            run = units.placed(units.new(parent, store.runs.last_id() + 1, work, store.now), plan)
            if not (units.is_mending(run) or units.find(work, plan)):
                warnings.append(words.stray(run))
            elif not units.is_over(run, plan) and not _is_begun(store, parent, run):
                _take_up(store, run, said)
                apply(store, plans.took_over(store.runs[parent.id]))
                after[run.id] = said.after
    with store:
        keys = {units.work_of(run).ref: run.id for run in store.runs.open_units(parent)}
        for key, refs in after.items():
            apply(store, units.taken_up(store.runs[key], [keys[ref] for ref in refs if ref in keys]))
    return warnings


def answer(store: Store, parent: Run, name: str, text: str, by: Author) -> None:
    """Answer the questions of the unit with this number, title or ref. If it has none, this is advice."""
    run = units.named(store.runs.open_units(parent), name, parent.name)
    asked = store.questions.of_run(run)
    if unanswered := [question for question in asked if question.state == "open"]:
        for question in unanswered:
            answers.answer(store, question, text, by)
    elif safe_known(text) not in [question.answer for question in asked]:
        answers.tell(store, run, text, by)


def _is_begun(store: Store, parent: Run, run: Run) -> bool:
    return units.work_of(run).key in [units.work_of(other).key for other in store.runs.open_units(parent)]


def _take_up(store: Store, run: Run, said: ParkedMessage) -> None:
    apply(store, run, budget.at_least(store.budgets[run.family], said.spent))
    asked = [_ask_again(store, store.runs[run.id], each) for each in said.questions]
    why = Diagnosis(cause=said.cause, rule="true_hold" if asked else "parked", reason=safe(said.reason))
    apply(store, runs.escalate(store.runs[run.id], why, question=asked[0].id if asked else None))


def _ask_again(store: Store, run: Run, asked: ParkedQuestion) -> Question:
    """Raise the question here without a notification, since the machine that parked the unit has sent one."""
    now = backlog(store, run.project, None)
    now, question = questions.raise_question(now, run.project, None, asked.category, safe(asked.question), [], run)
    apply(store, now.change, replace(question, options=[*map(safe, asked.options[:3])], first_asked=asked.asked))
    apply(store, gates.asked_about_recipe(run, question, asked.recipe) if asked.recipe else None)
    outbox.cancel(store, lambda note: note.about == question.label and not question.version)
    return question
