"""Counts each thing once, in a temporary database: it spills to disk, so memory does not grow with the history."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from dataclasses import dataclass

from stoprule.core.model import Reading
from stoprule.hosts.transcript import Usage
from stoprule.reports.lint.check import Finding
from stoprule.reports.scan.problems import Problems

# A key is Python's hash of what tells one thing from another.
SCHEMA = """
CREATE TABLE seen (key INTEGER PRIMARY KEY);
CREATE TABLE usage (key INTEGER PRIMARY KEY, input, output);
CREATE TABLE places (
    key INTEGER PRIMARY KEY, file, line, at, source, verdict, kind, rule, evidence, names_attempt, problem,
    answer, would_hold, stopped, sat
);
CREATE TABLE instructions (wording, file, line, at, rule, text);
"""


@dataclass
class Place:
    """A helper's report or a session's last message, and what came of it."""

    key: int
    file: str
    line: int
    at: float | None
    source: str  # helper or session
    reading: Reading
    answer: str | None = None
    would_hold: bool = False  # the session stopped before it had answered
    stopped: float | None = None
    sat: float | None = None  # seconds from that stop to a person's next message


class Ledger:
    def __init__(self) -> None:
        self.db = sqlite3.connect("")  # SQLite deletes its file as soon as it has opened it
        self.db.row_factory = sqlite3.Row
        self.db.executescript(SCHEMA)
        self.routes: Counter[str] = Counter()
        self.briefs = 0
        self._problems = Problems()

    def is_new(self, *identity: object) -> bool:
        return bool(self.db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [hash(identity)]).rowcount)

    def add_usage(self, usage: list[Usage]) -> None:
        self.db.executemany(
            """INSERT INTO usage VALUES (?, ?, ?)
            ON CONFLICT DO UPDATE SET input = max(input, excluded.input), output = max(output, excluded.output)""",
            dict.fromkeys([(hash(each.call), each.input, each.output) for each in usage]),
        )

    def add_report(self, place: Place, route: str) -> None:
        if self.is_new(place.key):
            self.routes[route] += 1

    def add_place(self, place: Place) -> None:
        """A copy in a resumed session adds only what came of it there."""
        row = {**vars(place.reading), **vars(place), "problem": self._problems.number(place.reading)}
        self.db.execute(
            """INSERT INTO places VALUES (:key, :file, :line, :at, :source, :verdict, :kind, :rule, :evidence,
                :names_attempt, :problem, :answer, :would_hold, :stopped, :sat)
            ON CONFLICT DO UPDATE SET answer = coalesce(answer, :answer), would_hold = would_hold OR :would_hold,
                stopped = coalesce(stopped, :stopped), sat = coalesce(sat, :sat)""",
            row | {"file": _storable(place.file)},
        )

    def add_brief(self, call: str, file: str, line: int, at: float | None, findings: list[Finding]) -> None:
        if not self.is_new(call):
            return
        self.briefs += 1
        for wording, finding in {_wording(finding.text): finding for finding in findings}.items():
            row = hash(wording), _storable(file), line, at, finding.rule, finding.text
            self.db.execute("INSERT INTO instructions VALUES (?, ?, ?, ?, ?, ?)", row)


def _wording(text: str) -> str:
    """A pasted sentence, without the case, marks and numbers in which its copies differ."""
    return re.sub(r"[\W\d_]+", " ", text).strip().lower()


def _storable(path: str) -> str:
    return path.encode(errors="replace").decode()  # a file's name need not be UTF-8
