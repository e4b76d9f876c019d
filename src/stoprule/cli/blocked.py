from __future__ import annotations

import re

import click

from stoprule import hosts
from stoprule.cli import status, views
from stoprule.cli.common import Words, all_flag, here, json_flag, open_store
from stoprule.core.model import Blocker, Hold
from stoprule.detect.findings import TRUE_HOLDS
from stoprule.errors import BadInput, Refusal
from stoprule.messages.run import resume_command
from stoprule.messages.trap import answer_command
from stoprule.store.db import Store
from stoprule.system.screen import say, say_json
from stoprule.trap import fires, holds, mail, owners, reports

id_argument = click.argument("label", metavar="ID")


@click.group("blocked")
def command() -> None:
    """See to blockers (B1, B2, ...) and true holds (H1, H2, ...)."""


@command.command("list")
@all_flag
@json_flag
def list_(everywhere: bool, as_json: bool) -> None:
    """Show blockers and holds."""
    found = status.standing(open_store(), None if everywhere else here().project)
    del found["runs"]
    if as_json:
        say_json(found)
    elif any(found.values()):
        status.show(found, everywhere)
    else:
        say("No blockers and no holds.")


@command.command()
@id_argument
@click.argument("owner", type=Words(200))
@json_flag
def assign(label: str, owner: str, as_json: bool) -> None:
    """Record who is fixing a blocker: a helper's id or name, or anyone."""
    session = hosts.calling_session()
    with open_store() as store:
        blocker = _blocker(store, label, "open", "owned")
        if blocker.verdict == "true_hold":
            raise Refusal(
                f"{blocker.label} reads as a true hold; use `stoprule blocked raise`, or `dismiss` if it is none."
            )
        helper = store.helpers.last("? IN (agent, name) AND coalesce(?, session) = session", owner, session)
        owners.assign(
            store, blocker, owner, helper.session if helper else session, helper.agent if helper else owner, "assign"
        )
    _report(blocker, as_json, f"{blocker.label} is owned by {owner}.")


@command.command()
@id_argument
@click.argument("note", type=Words())
@json_flag
def resolve(label: str, note: str, as_json: bool) -> None:
    """Record what fixed a blocker. The note comes back if the problem does."""
    _close(label, "resolved", note, as_json)


@command.command()
@id_argument
@click.argument("note", type=Words())
@json_flag
def dismiss(label: str, note: str, as_json: bool) -> None:
    """Record that a blocker is none, or does not matter."""
    _close(label, "dismissed", note, as_json)


@command.command()
@id_argument
@json_flag
def split(label: str, as_json: bool) -> None:
    """Make the latest report of a blocker a blocker of its own, when two problems were taken for one."""
    with open_store() as store:
        new = reports.split(store, _blocker(store, label, "open", "owned", "raised"), hosts.calling_session())
    _report(new, as_json, f"That report is now {new.label}, and needs an owner.")


@command.command("raise", epilog=f"CATEGORY is one of {', '.join(TRUE_HOLDS)}.")
@click.argument("category", type=click.Choice(TRUE_HOLDS), metavar="CATEGORY")
@click.argument("text", type=Words())
@click.option("--blocker", "label", metavar="ID", help="The blocker that this is about.")
@json_flag
def raise_(category: str, text: str, label: str | None, as_json: bool) -> None:
    """Ask a person about a true hold. Other work goes on."""
    session, checkout = hosts.calling_session(), here()
    with open_store() as store:
        pending = fires.unanswered_in(store, session) if session else []
        if label:
            meant = [_blocker(store, label, "open", "owned", "raised")]
        else:
            # Only on evidence: a blocker tied to another question would be left to a person who never sees it.
            reported = mail.open_blockers(store, checkout.project, session) if session else []
            meant = holds.named_among(reported, category, text) or [
                blocker for blocker in reported if blocker.verdict == "true_hold" and len(reported) == 1
            ]
        local = [run for run in store.unfinished_runs() if run.checkout == checkout.root]
        run = local[0] if not session and len(local) == 1 else None
        hold = holds.raise_hold(store, checkout.project, session, category, text, meant, run)
        for fire in [] if meant else pending:
            fires.answer(store, fire, "raised")
    _report(hold, as_json, f"{hold.label} is waiting for a person, who answers with `{answer_command(hold)}`.")


@command.command()
@id_argument
@click.argument("text", type=Words())
@json_flag
def answer(label: str, text: str, as_json: bool) -> None:
    """Answer a hold. The agent gets the answer at its next event."""
    with open_store() as store:
        hold = _hold(store, label)
        stopped = holds.answer(store, hold, text, hosts.calling_session())
    lines = [f"Run {run.name} can go on: tell its session to continue, or `{resume_command(run)}`." for run in stopped]
    _report(hold, as_json, f"{hold.label} is answered.", *lines)


def _close(label: str, state: str, note: str, as_json: bool) -> None:
    with open_store() as store:
        blocker = _blocker(store, label, "open", "owned", "raised", state)
        owners.close(store, blocker, state, note, hosts.calling_session())
    _report(blocker, as_json, f"{blocker.label} is {state}.")


def _blocker(store: Store, label: str, *states: str) -> Blocker:
    if not (blocker := store.blockers.get(_number(label, "B"))):
        raise Refusal(f"There is no blocker {label}; `stoprule blocked list` shows them.")
    if blocker.state not in states:
        raise Refusal(f"{blocker.label} is already {blocker.state}; `stoprule blocked list` shows what is open.")
    return blocker


def _hold(store: Store, label: str) -> Hold:
    is_blocker = label.upper().startswith("B")
    if not (hold := store.holds.get(_blocker(store, label, "raised").hold if is_blocker else _number(label, "H"))):
        raise Refusal(f"There is no hold {label}; `stoprule blocked list` shows them.")
    if hold.state != "open":
        raise Refusal(f"{hold.label} is already answered; `stoprule blocked list` shows the answer.")
    return hold


def _number(label: str, letter: str) -> int:
    if not (found := re.fullmatch(rf"{letter}?(\d{{1,12}})", label.strip().upper())):
        raise BadInput(f"{label!r} is not an id that this command takes; write one such as {letter}1.")
    return int(found[1])


def _report(record: Blocker | Hold, as_json: bool, *lines: str) -> None:
    if as_json:
        say_json(views.hold_json(record) if isinstance(record, Hold) else views.blocker_json(record))
    else:
        say("\n".join(lines))
