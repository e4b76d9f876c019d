"""The ledger as a person reads it. Each reading is kept in a file, which is shown when the ledger cannot be reached."""

from __future__ import annotations

import contextlib
import functools
import json
import os
from collections.abc import Callable
from typing import Any

import msgspec

from stoprule.core.team import SILENCE
from stoprule.service.status import RECENT, status_of
from stoprule.service.views import StatusView
from stoprule.store.db import Store
from stoprule.system import paths
from stoprule.team import LedgerFault, rows
from stoprule.team.ledger import Ledger, RecordTable
from stoprule.team.rows import Row
from stoprule.text import age, digest

_SHAPES: dict[RecordTable, type] = {"runs": rows.RunDoc, "blockers": rows.BlockerDoc, "holds": rows.QuestionDoc}


class TeamView:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self.store, self.ledger = store, ledger
        self.fault: str | None = None  # why the last reading came from the file
        self.as_of: float | None = None
        self.skipped = 0

    def remarks(self) -> list[str]:
        """What a person should know about the last reading."""
        old = f"This view is {age(self.store.clock() - self.as_of)} old." if self.as_of else "There is no earlier view."
        remarks = [f"{self.fault} {old}"] if self.fault else []
        return remarks + ([f"Malformed rows of the ledger that were skipped: {self.skipped}."] if self.skipped else [])

    def status_of(self, project: str | None, origin: str | None) -> StatusView:
        """This machine's records from its store, and the others' from the ledger."""
        own = self.store.memberships.own().machine

        def read(reader: rows.Reader, behind: float) -> dict[str, list[Row]]:
            now, found = self.ledger.now, dict[str, list[Row]]()
            for table in _SHAPES:
                others = [row for row in self.ledger.records(table, origin, now - RECENT) if row["machine"] != own]
                found[table] = reader.each(others, functools.partial(_shown, table, behind=behind, now=now))
            return found

        others, found = self._reading(f"status {origin}", read) or {}, status_of(self.store, project)
        for kind in _SHAPES:
            for item in found[kind]:
                item["machine"] = own or "here"
            found[kind].extend(_filled(kind, doc) for doc in others.get(kind, []))
            found[kind].sort(key=lambda item: -item["started"])
        return found

    def events(self, origin: str | None, seconds: float, check: Callable[[Row], bool]) -> list[Row]:
        """In the shape of `log --json`, with the machine as the store. `check` picks them, and raises on a bad one."""

        def read(reader: rows.Reader, behind: float) -> list[Row]:
            moved = {(row["machine"], row["id"]) for row in self.ledger.moved()}

            def event(row: Row) -> Row | None:
                machine, data = msgspec.convert(row["machine"], rows.Machine), rows.clean(json.loads(row["data"]))
                repo = "/".join(row["project"].split("/")[-2:])
                found = data | rows.clean(
                    {name: row[name] for name in ("kind", "rule", "session", "run")} | {"repo": repo}
                )
                found |= {"id": row["number"], "at": row["at"] + behind, "store": machine, "source": machine}
                if not check(found):
                    return None
                # A run or question that another machine took up goes on there, under another id.
                is_moved = (machine, found.get("hold")) in moved
                if found["kind"] == "escalated" and (machine, str(row["run"])) in moved:
                    found["kind"] = "paused"
                return None if is_moved else found

            found = reader.each(self.ledger.events(origin, self.ledger.now - seconds), event)
            return sorted(filter(None, found), key=lambda event: (event["store"], event["id"]))

        return self._reading(f"events {origin}", read) or []

    def machines(self) -> list[Row]:
        def read(reader: rows.Reader, behind: float) -> list[Row]:
            def machine(row: Row) -> Row:
                return dict(rows.clean(row), seen=msgspec.convert(row["seen"], rows.Moment) + behind)

            return reader.each(self.ledger.machines(), machine)

        return self._reading("machines", read) or []

    def _reading(self, name: str, read: Callable[[rows.Reader, float], Any]) -> Any:
        path, reader = paths.state("team-views", digest(name.encode()) + ".json"), rows.Reader()
        try:
            with self.ledger.transaction(patience=120 if name.startswith("events") else 10):
                now = self.store.clock()
                found = read(reader, now - self.ledger.now)
        except LedgerFault as fault:
            self.fault, self.as_of, found = str(fault), None, None
            with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
                self.as_of, self.skipped, found = json.load(file)
            return found
        self.fault, self.as_of, self.skipped = None, now, reader.skipped
        os.makedirs(os.path.dirname(path), exist_ok=True)
        paths.write_whole(path, json.dumps([now, reader.skipped, found]))
        return found


def _filled(table: RecordTable, doc: Row) -> Any:
    """Adds the fields that are missing from a row that 0.2.0 pushed or cached."""
    if table != "runs":
        return {"added": []} | doc if table == "holds" else doc
    doc = {"at_work": [], "flags": [], "landing_branch": None, "unmerged": None} | doc
    for key, stage in (("at_work", "working"), ("parked", "parked")):
        doc[key] = [{"stage": stage, "sessions": 0, "worktree": None} | unit for unit in doc[key]]
    return doc


def _shown(table: RecordTable, row: Row, behind: float, now: float) -> Row:
    """A row for display. Its commands are built here, from ids that have been checked."""
    doc, machine = rows.doc_down(row, _SHAPES[table], behind), row["machine"]
    name = msgspec.convert(row["name"], rows.Name)
    doc |= {"id": f"{name}@{machine}", "machine": machine, "project": rows.clean(row["project"])}
    if table == "holds":
        doc.pop("key", None)
        return doc | {"next": f'stoprule blocked answer {doc["id"]} "YOUR ANSWER"' if doc["state"] == "open" else None}
    if table == "blockers":
        public = {name: value for name, value in doc.items() if name not in ("subject", "told", "notifies")}
        return public | {"hold": doc["hold"] and f"{doc['hold']}@{machine}"}
    questions, command = [f"{question}@{machine}" for question in doc["holds"]], None
    if doc.pop("needs_a_person"):
        command = f"status {name}  # on {machine}"  # no message resumes a run that is paused or has no owner
        if doc["state"] == "escalated":
            command = (
                f'blocked answer {questions[0]} "YOUR ANSWER"' if questions else f'run tell {doc["id"]} "WHAT TO DO"'
            )
    if doc["state"] in ("active", "waiting") and now - row["seen"] > SILENCE:
        doc["reason"] = f"its machine has been silent for {age(now - row['seen'])}"
    return doc | {"name": name, "holds": questions, "next": command and f"stoprule {command}"}
