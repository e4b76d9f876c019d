"""`team`, and what other verbs need of the ledger. psycopg is imported only once it is known to be there."""

from __future__ import annotations

import contextlib
import re
import time
import uuid
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from stoprule import team
from stoprule.cli.common import author, here, json_flag, open_store, say_if_redacted
from stoprule.core.records import TeamMessage, TeamVerb
from stoprule.detect.redact import safe_known
from stoprule.errors import BadInput, Refusal
from stoprule.record import replace
from stoprule.service import answers, apply
from stoprule.store import sharing
from stoprule.store.db import Store
from stoprule.system.screen import say, say_json, styled, table
from stoprule.team import link
from stoprule.text import age, quoted

if TYPE_CHECKING:
    from stoprule.team.ledger import Ledger
    from stoprule.team.view import TeamView

_OUTCOME_WAIT = 5.0  # seconds


@click.group("team")
def group() -> None:
    """Share runs, blockers and questions between machines, through PostgreSQL."""


@group.command()
def init() -> None:
    """Make or upgrade the ledger's tables."""
    with _ledger() as ledger:
        steps = ledger.migrate()
    say("The ledger is ready." if steps else "The ledger is up to date.")
    say("On each machine, set the same URL and run `stoprule team sync`.")


@group.command()
@json_flag
def sync(as_json: bool) -> None:
    """Push and pull once, now. The notifier and the runner do this by themselves."""
    done = link.sync_once(store := open_store())
    machine, skipped = store.memberships.own().machine, done.reader.skipped
    if as_json:
        return say_json({"machine": machine, "pushed": done.pushed, "received": done.received, "skipped": skipped})
    say(f"{machine} is in step. Events pushed: {done.pushed}. Messages applied: {done.received}.")
    if skipped:
        say(f"Malformed rows of the ledger that were skipped: {skipped}.", fg="yellow")


@group.command()
@json_flag
def status(as_json: bool) -> int:
    """Show the machines, and what this one has yet to push. Exits 1 if the ledger cannot be reached."""
    with viewing(store := open_store()) as view:
        machines, member, backlog = view.machines(), store.memberships.own(), sharing.unpushed(store)
    messages = [_message_json(each) for each in store.team_messages.latest_sent()]
    if as_json:
        own = {"machine": member.machine or None, "synced": member.synced, "backlog": backlog, "messages": messages}
        say_json({**own, "skipped": member.skipped, "error": view.fault, "as_of": view.as_of, "machines": machines})
        return int(bool(view.fault))
    say_remarks(view)
    synced = f"last synced {age(store.now - member.synced)} ago" if member.synced else "has never synced"
    say(f"This machine{f', {member.machine},' * bool(member.machine)} {synced}.")
    say(f"Yet to push: {backlog['events']} events, {backlog['messages']} messages.")
    if member.skipped:
        say(f"Malformed rows that its last sync skipped: {member.skipped}.", fg="yellow")
    rows = [
        {
            "MACHINE": each["machine"],
            "ROLE": each["role"],
            "RELEASE": each["release"],
            "SEEN": f"{age(store.now - each['seen'])} ago",
            "RUNS": str(each["runs"]),
            "UNREAD": str(each["messages"]),
        }
        for each in machines
    ]
    for number, line in enumerate(table(rows, {"ROLE": 8}) if rows else []):
        say(line, bold=not number)
    for each in messages:
        say(f"To {each['id']}, {quoted(str(each['text']), 40)}: {each['outcome'] or each['state']}")
    return int(bool(view.fault))


@contextlib.contextmanager
def _ledger() -> Iterator[Ledger]:
    config = team.required()
    from stoprule.team.ledger import Ledger

    with contextlib.closing(Ledger(config)) as ledger:
        yield ledger


@contextlib.contextmanager
def viewing(store: Store) -> Iterator[TeamView]:
    with _ledger() as ledger:
        from stoprule.team.view import TeamView

        yield TeamView(store, ledger)


def say_remarks(view: TeamView) -> None:
    for remark in view.remarks():
        click.echo(styled(remark, fg="yellow"), err=True)


def events(everywhere: bool, seconds: float, check: Callable[[dict[str, Any]], bool]) -> list[dict[str, Any]]:
    """Every machine's history, after this machine's latest events have been pushed."""
    with viewing(store := open_store()) as view:
        origin = None if everywhere else origin_here()
        with contextlib.suppress(team.LedgerFault):
            link.sync_once(store)
        found = view.events(origin, seconds, check)
    say_remarks(view)
    return found


def origin_here() -> str:
    from stoprule.team.rows import origin_of

    if not (origin := origin_of(here().project)):
        raise Refusal("This project has no `origin` remote, so it is not shared; add one, or add --all.")
    return origin


def send(store: Store, label: str, verb: TeamVerb, text: str, as_json: bool) -> None:
    """Pass a command on to the machine that has the record, and say what came of it."""
    from stoprule.team.rows import MACHINE, origin_of

    target = r"\w[\w./-]*" if verb == "tell" else r"[HB][0-9]+" if verb in ("answer", "correct") else r"B[0-9]+"
    if not (found := re.fullmatch(rf"({target})@({MACHINE})", label.strip(), re.IGNORECASE)):
        raise BadInput(f"{label!r} is not an id that this command takes; `stoprule status --team` shows the ids.")
    message = TeamMessage(
        id=uuid.uuid4().hex,
        machine=found[2].lower(),
        target=found[1] if verb == "tell" else found[1].upper(),
        verb=verb,
        text=safe_known(text),
        folder=here().project,
        project=origin_of(here().project),
        is_watched=True,
    )
    with _ledger() as ledger:
        from stoprule.team.sync import Sync

        if verb in ("answer", "correct", "tell") and (by := author()).session:
            answers.require_a_person(store, by, since=None if verb == "tell" else _last_asked(store, ledger, message))
        with store:
            apply(store, message)
        try:
            Sync(store, ledger).run(listen=True)
            deadline = time.monotonic() + _OUTCOME_WAIT * ledger.is_live(message.machine)
            while store.team_messages[message.id].state == "sent" and (left := deadline - time.monotonic()) > 0:
                if message.id in ledger.news(left):
                    Sync(store, ledger).run()
        except team.LedgerFault as fault:
            click.echo(styled(str(fault), fg="yellow"), err=True)
        finally:
            store.roll_back()
            with store:
                apply(store, message := replace(store.team_messages[message.id], is_watched=False))
    if message.state == "closed" and not message.applied:
        raise Refusal(f"{label} was not changed: {message.outcome}")
    if as_json:
        return say_json(_message_json(message))
    later = "`stoprule team status` will show the outcome."
    waiting = {
        "queued": f"It is kept here, and goes to {label} when the ledger is back. {later}",
        "sent": f"It waits in the ledger for {message.machine}, or for the runner that takes up its work. {later}",
    }
    say(waiting.get(message.state) or f"{label}: {message.outcome}")
    say_if_redacted(text)


def _last_asked(store: Store, ledger: Ledger, message: TeamMessage) -> float:
    """When the question arose or was last answered. If that cannot be learnt, it counts as now."""
    with contextlib.suppress(team.LedgerFault), ledger.transaction():
        return store.clock() - ledger.age(message)
    return store.clock()


def _message_json(message: TeamMessage) -> dict[str, object]:
    fields = {name: getattr(message, name) for name in ("machine", "verb", "text", "state", "applied", "outcome")}
    return {"id": f"{message.target}@{message.machine}", **fields}
