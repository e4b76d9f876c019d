"""One exchange with the ledger: push what has changed here, then pull and apply what concerns this machine.

Each step can be interrupted and repeated. The ledger ignores an event that it has, and a message is applied in the same
transaction as its receipt is saved.
"""

from __future__ import annotations

import contextlib
import fnmatch
import re
import secrets
import socket
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from stoprule.config import settings
from stoprule.core import team
from stoprule.core.records import Author, Question, Run, TeamMessage
from stoprule.detect.redact import safe, safe_known
from stoprule.errors import Refusal
from stoprule.record import replace
from stoprule.service import answers, apply, blockers
from stoprule.service.status import catch_up
from stoprule.service.team import reconcile_project
from stoprule.store import sharing
from stoprule.store.db import Store
from stoprule.system import git, locks, paths
from stoprule.team import LedgerFault, rows
from stoprule.team.ledger import RECORD_TABLES, Ledger
from stoprule.text import short

HEARTBEAT = 60  # seconds between syncs of a machine that has work open and no changes
BATCH = 2000  # events in one transaction; a tenth as many records
_PRUNE_EVERY = 3600


class Sync:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self.store, self.ledger, self.reader = store, ledger, rows.Reader()
        self.pushed = self.received = 0
        self.is_exposed = False
        self.subjects: set[str] = set()  # the announcements that concern this machine
        self._origins: dict[str, str] = {}
        # The server's clock orders claims. Other times are shifted by this, which is measured at each sync.
        self._ahead = 0.0  # seconds by which the server's clock is ahead of ours

    def run(self, listen: bool = False) -> Sync:
        """With `listen` it first subscribes to the ledger's notices, so that no change during the sync is missed."""
        began = self.store.clock()
        try:
            if listen:
                self.ledger.listen()
            with self.ledger.transaction():  # find an unreachable server before taking the lock
                self.is_exposed = self.ledger.is_exposed()
            with locks.Lock(paths.state("team.lock")):
                catch_up(self.store)
                self._push()
                self._pull()
                if sharing.unpushed(self.store)["events"]:
                    self._push()
                self._prune()
        except LedgerFault as fault:
            self._remember(error=str(fault))
            raise
        self._remember(error=None, synced=began, skipped=self.reader.skipped)
        return self

    def _remember(self, **changes: Any) -> None:
        with self.store as store:
            apply(store, replace(store.memberships.own(), **changes))

    def _origin(self, project: str) -> str:
        """Empty unless the project is shared."""
        if project not in self._origins:
            known = self.store.shared_projects.or_new(project).origin
            origin = rows.origin_of(project) or ("" if git.exists(project) else known) if project else ""
            if not any(fnmatch.fnmatchcase(origin.lower(), each.lower()) for each in self.ledger.config.projects):
                origin = ""
            if origin != known:
                with self.store as store:
                    apply(store, replace(store.shared_projects.or_new(project), origin=origin))
                    member = store.memberships.own()
                    if origin and 0 < (first := sharing.first_event(store, project)) <= member.pushed:
                        sharing.forget_pushes(store)  # so that its earlier history is pushed too
                        apply(store, replace(member, pushed=first - 1))
            self._origins[project] = origin
        return self._origins[project]

    @contextlib.contextmanager
    def _signed_in(self) -> Iterator[str]:
        """A transaction under this machine's name. Each push swaps a random token."""
        member, token = self.store.memberships.own(), secrets.token_hex(8)
        machine = member.machine or self._new_name()
        while True:
            # Saved first, because the ledger may commit the new token and the connection then break.
            self._remember(machine=machine, tokens=[*member.tokens, token])
            with self.ledger.transaction():
                self._ahead = self.ledger.now - self.store.clock()
                if (signed_in := self.ledger.sign_in(machine, member.tokens, token)) == "taken":
                    machine = self._new_name()
                    continue
                # A copied or restored store has a stale token, so it has a new name here and pushes everything again.
                if signed_in == "new":
                    with self.store as store:
                        sharing.forget_pushes(store)
                        apply(store, replace(store.memberships.own(), pushed=0))
                yield machine
                return

    def _new_name(self) -> str:
        name = self.ledger.config.machine or socket.gethostname().partition(".")[0]
        return f"{re.sub('[^a-z0-9]+', '-', name.lower())[:20].strip('-') or 'machine'}-{secrets.token_hex(3)}"

    def _push(self) -> None:
        store, ledger, notifies, has_more = self.store, self.ledger, settings.load().notifies, True
        while has_more:
            with self._signed_in() as machine:
                store.refresh()
                member = store.memberships.own()
                is_due = not 0 <= store.now - member.refreshed < HEARTBEAT
                if is_due or store.questions.unpushed(1):  # a run's row also has its budget, last commit and questions
                    with store:
                        sharing.forget_unfinished_runs(store)
                events = sharing.events_after(store, member.pushed, BATCH)
                shared = [rows.event_up(each, name) for each in events if (name := self._origin(each["project"]))]
                if shared:
                    ledger.add_events(machine, sharing.identity(store), self._ahead, shared)
                changed = {table: store.table(table).unpushed(BATCH // 10) for table in RECORD_TABLES}
                for table, records in changed.items():
                    known = [(record, name) for record in records if (name := self._origin(record.project))]
                    if up := [rows.record_up(store, record, name, self._ahead, notifies) for record, name in known]:
                        ledger.put_records(machine, table, up)
                refusals = {each.id: ledger.send(each) for each in store.team_messages.at("queued")}
            with store:
                is_rewound, member = store.memberships.own().pushed < member.pushed, store.memberships.own()
                member = replace(member, tokens=member.tokens[-1:], refreshed=store.now if is_due else member.refreshed)
                apply(store, replace(member, pushed=events[-1]["id"]) if events and not is_rewound else member)
                sharing.note_pushes(store, changed)
                for key, refusal in refusals.items():
                    message = store.team_messages[key]
                    apply(store, team.closed(message, False, refusal) if refusal else team.sent(message))
            self.pushed += 0 if is_rewound else len(shared)
            is_full = len(events) == BATCH or any(len(records) == BATCH // 10 for records in changed.values())
            has_more = is_full or is_rewound

    def _pull(self) -> None:
        store, ledger, machine = self.store, self.ledger, self.store.memberships.own().machine
        projects = {project: name for project in sharing.projects_at_work(store) if (name := self._origin(project))}
        awaited = [message.id for message in store.team_messages.at("sent")]
        self.subjects = {machine, *projects.values(), *awaited}
        with ledger.transaction():
            found = {name: ledger.blockers(name) for name in {*projects.values()}}
            outcomes, inbox = ledger.outcomes(awaited), ledger.inbox(machine)
            inherited = {}
            for run in store.runs.unfinished():
                if run.taken_over and (name := self._origin(run.project)):
                    keys = [rows.question_key(question) for question in self._questions(run) if question.first_asked]
                    inherited[run.id] = ledger.take_over(machine, name, run.name, keys)
        for project, name in projects.items():
            remote = self.reader.each(found[name], lambda row: rows.blocker_down(row, machine, -self._ahead))
            with store:
                apply(store, replace(store.shared_projects.or_new(project), blockers=remote))
            reconcile_project(store, project)
        for row in outcomes:
            with store:
                outcome = rows.clean(row["outcome"])
                apply(store, team.closed(store.team_messages[row["id"]], bool(row["applied"]), outcome))
        for key, said in [(None, inbox), *inherited.items()]:
            for row in said:
                receipt = self._receive(row, key)
                if row["outcome"] is None:
                    with ledger.transaction():
                        ledger.settle(row["id"], receipt.applied, rows.clean(receipt.outcome or "It was applied."))

    def _receive(self, row: rows.Row, heir: int | None) -> TeamMessage:
        """Apply a message, once. `heir` is the run that has taken over from the machine to which it was sent."""
        store = self.store
        receipt = team.receipt(f"{heir} {row['id']}")
        if earlier := store.team_messages.get(receipt.id):
            return earlier
        try:
            if not (found := self.reader.each([row], lambda row: msgspec.convert(row, rows.IncomingMessage))):
                raise Refusal("That machine could not read the message.")
            store.save_with_next(replace(receipt, applied=True))
            applied, outcome = True, self._act(found[0], heir)
            self.received += 1
        except Refusal as refusal:
            applied, outcome = False, str(refusal)
        finally:
            store.save_with_next(None)
        with store:
            apply(store, replace(store.team_messages.get(receipt.id) or receipt, applied=applied, outcome=outcome))
        return store.team_messages[receipt.id]

    def _act(self, message: rows.IncomingMessage, heir: int | None) -> str:
        store, verb, text = self.store, message.verb, safe_known(message.text)
        by = Author(name=short(safe(message.author), 63), route="team")
        if verb == "tell":
            runs = [run for run in store.runs.unfinished() if run.name == message.target and heir in (None, run.id)]
            return self._heard(answers.tell(store, self._only(runs, message), text, by))
        if verb in ("answer", "correct"):
            question = self._question(message, heir)
            return self._heard(
                answers.answer(store, question, text, by, verb == "correct" and question.state != "open")
            )
        blocker = self._only([store.blockers.get(_number(message.target, "B"))], message)
        if verb == "assign":
            blockers.assign(store, blocker, short(safe(text), 200), None)
        elif verb == "split":
            return f"That report is now {blockers.split(store, blocker, None).label} there."
        elif verb == "merge":
            blockers.merge(store, blocker, self._only([store.blockers.get(_number(text, "B"))], message), None)
        else:
            blockers.close(store, blocker, verb, safe(text), None)
        return f"It is now {store.blockers[blocker.id].state}."

    def _question(self, message: rows.IncomingMessage, heir: int | None) -> Question:
        store = self.store
        if heir:
            asked = self._questions(store.runs[heir])
            return self._only(
                [question for question in asked if rows.question_key(question) == message.key][-1:], message
            )
        raised = store.blockers.get(_number(message.target, "B"))
        return self._only([store.questions.get(raised.hold if raised else _number(message.target, "H"))], message)

    def _questions(self, run: Run) -> list[Question]:
        """The questions of a plan's run and of its units."""
        return [
            question for each in (run, *self.store.runs.units(run)) for question in self.store.questions.of_run(each)
        ]

    def _only(self, records: Sequence[rows.T | None], message: rows.IncomingMessage) -> rows.T:
        """The record that the message is about. Records of a project that is not shared are refused."""
        for record in records:
            if record and self._origin(vars(record)["project"]) == message.project != "":
                return record
        raise Refusal(f"That machine has no such unfinished record as {message.target}.")

    def _heard(self, delivery: answers.Delivery) -> str:
        machine = self.store.memberships.own().machine
        if delivery.heard:
            return f"It was applied on {machine}, where a live session received it."
        return f"It was applied on {machine}. No live session received it; `stoprule status` there says what to type."

    def _prune(self) -> None:
        if not 0 <= self.store.now - self.store.memberships.own().pruned < _PRUNE_EVERY:
            self._remember(pruned=self.store.now)
            with self.ledger.transaction():
                self.ledger.prune()


def _number(label: str, letter: str) -> int:
    return int(found[1]) if (found := re.fullmatch(rf"{letter}([0-9]{{1,12}})", label)) else 0
