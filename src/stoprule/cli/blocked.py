from __future__ import annotations

import re

import click

from stoprule import hosts
from stoprule.cli.common import (
    Words,
    all_flag,
    author,
    here,
    json_flag,
    open_store,
    say_delivery,
)
from stoprule.cli.elsewhere import own_id, sent_elsewhere
from stoprule.cli.status_text import show
from stoprule.core.blockers import require
from stoprule.core.records import Blocker, Question
from stoprule.detect.findings import TRUE_HOLDS, TrueHoldKind
from stoprule.errors import BadInput, Refusal
from stoprule.messages.blockers import merged
from stoprule.messages.commands import raised
from stoprule.messages.run import answer_command
from stoprule.service import answers, blockers
from stoprule.service.status import blocker_json, question_json, status_of
from stoprule.store.db import Store
from stoprule.system.screen import say, say_json

MOST_OPTIONS = 3  # the buttons that ntfy shows

id_argument = click.argument("label", metavar="ID")


@click.group("blocked")
def group() -> None:
    """See to blockers (B1, B2, ...) and questions (H1, H2, ...)."""


@group.command("list")
@all_flag
@json_flag
def list_(everywhere: bool, as_json: bool) -> None:
    """Show blockers and questions."""
    found = status_of(open_store(), None if everywhere else here().project)
    found["runs"] = []
    if as_json:
        say_json({"blockers": found["blockers"], "holds": found["holds"]})
    elif any(found.values()):
        show(found, everywhere, most=None)
    else:
        say("No blockers and no questions.")


@group.command()
@id_argument
@click.argument("owner", type=Words(200))
@json_flag
def assign(label: str, owner: str, as_json: bool) -> None:
    """Record who is fixing a blocker: a helper's id or name, or anyone."""
    store = open_store()
    if sent_elsewhere(store, label, "assign", owner, as_json):
        return
    blocker = blockers.assign(store, _blocker(store, label), owner, hosts.calling_session())
    _report(blocker, as_json, f"{blocker.label} is owned by {owner}.")


@group.command()
@id_argument
@click.argument("note", type=Words())
@click.option("--save", is_flag=True, help="Also add the note to [[fixes]] in stoprule.toml, for every clone.")
@json_flag
def resolve(label: str, note: str, save: bool, as_json: bool) -> None:
    """Record what fixed a blocker. The note comes back if the problem does."""
    store = open_store()
    if not save and sent_elsewhere(store, label, "resolved", note, as_json):
        return
    blocker, saved = _blocker(store, label), []
    if save:
        saved.append(f"The fix is in {blockers.save_fix(blocker, note, here())}; commit that.")
    blocker = answers.close_blocker(store, blocker, "resolved", note, author())
    _report(blocker, as_json, f"{blocker.label} is resolved.", *saved)


@group.command()
@id_argument
@click.argument("note", type=Words())
@json_flag
def dismiss(label: str, note: str, as_json: bool) -> None:
    """Record that a blocker is none, or does not matter. With a question's id, withdraw that question."""
    store = open_store()
    if sent_elsewhere(store, label, "dismissed", note, as_json):
        return
    if label.strip().upper().startswith("H"):
        delivery = answers.withdraw(store, question := _question(store, label), note, author())
        if as_json:
            return say_json(question_json(store.questions[question.id]))
        return say_delivery(store, f"{question.label} is withdrawn.", note, delivery)
    blocker = answers.close_blocker(store, _blocker(store, label), "dismissed", note, author())
    _report(blocker, as_json, f"{blocker.label} is dismissed.")


@group.command()
@id_argument
@json_flag
def split(label: str, as_json: bool) -> None:
    """Make the latest report of a blocker a blocker of its own, when two problems were taken for one."""
    store = open_store()
    if sent_elsewhere(store, label, "split", "split", as_json):
        return
    new = blockers.split(store, _blocker(store, label), hosts.calling_session())
    _report(new, as_json, f"That report is now {new.label}, and needs an owner.")


@group.command()
@id_argument
@click.argument("other", metavar="ID")
@json_flag
def merge(label: str, other: str, as_json: bool) -> None:
    """Make two blockers one, when one problem was taken for two. The first id stays."""
    store = open_store()
    gone_id, _, machine = other.strip().upper().partition("@")
    if label.strip().upper().endswith(f"@{machine}") and sent_elsewhere(store, label, "merge", gone_id, as_json):
        return
    kept = blockers.merge(store, _blocker(store, label), gone := _blocker(store, other), hosts.calling_session())
    _report(kept, as_json, merged(gone, kept))


@group.command("raise", epilog=f"CATEGORY is one of {', '.join(TRUE_HOLDS)}.")
@click.argument("category", type=click.Choice(TRUE_HOLDS), metavar="CATEGORY")
@click.argument("text", type=Words())
@click.option("--blocker", "label", metavar="ID", help="The blocker that this is about.")
@click.option(
    "--option", "options", type=Words(200), multiple=True, help="An answer to offer as a button; up to three."
)
@json_flag
def raise_(category: TrueHoldKind, text: str, label: str | None, options: tuple[str, ...], as_json: bool) -> None:
    """Ask a person about a true hold. Other work goes on."""
    if len(options) > MOST_OPTIONS:
        raise BadInput(f"A question can offer {MOST_OPTIONS} answers; leave out the other `--option` flags.")
    store = open_store()
    about = _blocker(store, label) if label else None
    question = blockers.raise_question(
        store, here(), session := hosts.calling_session(), category, text, about, [*options]
    )
    _report(question, as_json, raised(question, store.runs.owned_by(session)))


@group.command()
@id_argument
@click.argument("text", type=Words(redacted=False))
@click.option("--replace", "correct", is_flag=True, help="Correct an earlier answer.")
@json_flag
def answer(label: str, text: str, correct: bool, as_json: bool) -> None:
    """Answer a question. An idle Claude Code session is woken; any other gets the answer at its next event."""
    store = open_store()
    if sent_elsewhere(store, label, "correct" if correct else "answer", text, as_json):
        return
    delivery = answers.answer(store, question := _question(store, label), text, author(), correct)
    if as_json:
        return say_json(
            {**question_json(store.questions[question.id]), "heard": delivery.heard, "advice": delivery.advice}
        )
    say_delivery(store, f"{question.label} is answered.", text, delivery)


def _blocker(store: Store, label: str) -> Blocker:
    if "@" in (label := own_id(store, label)):
        raise BadInput(f"{label} is another machine's, and this needs a blocker of this one; run it there.")
    if re.fullmatch(r"H\d{1,12}", label.strip().upper()):
        key = _number(label, "H")
        raise BadInput(f"H{key} is a question for a person, not a blocker; answer it with `{answer_command(key)}`.")
    if not (blocker := store.blockers.get(_number(label, "B"))):
        raise Refusal(_none_such("blocker", label, store))
    return blocker


def _question(store: Store, label: str) -> Question:
    label = own_id(store, label)
    key = require(_blocker(store, label), "raised").hold if label.upper().startswith("B") else _number(label, "H")
    if not (question := store.questions.get(key)):
        raise Refusal(_none_such("question", label, store))
    return question


def _none_such(kind: str, label: str, store: Store) -> str:
    if store.memberships.own().machine:
        return f"This machine has no {kind} {label}; `stoprule status --team` shows ids such as {label}@MACHINE."
    return f"There is no {kind} {label}; `stoprule blocked list` shows them."


def _number(label: str, letter: str) -> int:
    if not (found := re.fullmatch(rf"{letter}?(\d{{1,12}})", label.strip().upper())):
        raise BadInput(f"{label!r} is not an id that this command takes; write one such as {letter}1.")
    return int(found[1])


def _report(record: Blocker | Question, as_json: bool, *lines: str) -> None:
    if as_json:
        say_json(question_json(record) if isinstance(record, Question) else blocker_json(record))
    else:
        say("\n".join(lines))
