"""What one `scan` has counted, in a temporary database. It spills to disk, so memory does not grow with the history."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]

# A key is Python's hash of what tells one thing from another.
_SCHEMA = """
CREATE TABLE seen (key INTEGER PRIMARY KEY);
CREATE TABLE usage (key INTEGER PRIMARY KEY, input, output);
CREATE TABLE places (
    key INTEGER PRIMARY KEY, file, line, at, source, verdict, kind, rule, evidence, names_attempt, declared,
    problem, answer, would_hold, stopped, sat, text
);
CREATE TABLE disagreements (file, line, at, model, verdict, kind, rule, evidence);
CREATE TABLE instructions (wording, file, line, at, rule, text);
"""
_FLAGS = ("true_hold", "names_attempt", "declared", "would_hold")  # SQLite gives these as 0 and 1
_ADD_USAGE = """
INSERT INTO usage VALUES (?, ?, ?)
ON CONFLICT DO UPDATE SET input = max(input, excluded.input), output = max(output, excluded.output)"""
# A resumed session's copy of a report adds only the outcome that it had there.
_ADD_PLACE = """
INSERT INTO places VALUES (:key, :file, :line, :at, :source, :verdict, :kind, :rule, :evidence, :names_attempt,
    :declared, :problem, :answer, :would_hold, :stopped, :sat, :text)
ON CONFLICT DO UPDATE SET answer = coalesce(answer, :answer), would_hold = would_hold OR :would_hold,
    stopped = coalesce(stopped, :stopped), sat = coalesce(sat, :sat)"""
_UNANSWERED = "source = 'helper' AND answer IS NULL"
_COUNTS = f"""
SELECT total(source = 'helper') AS fires, total({_UNANSWERED}) AS unanswered, total(would_hold) AS would_hold,
    count(*) AS stopped_short, total(verdict != 'true_hold') AS self_fixable, total(verdict = 'true_hold') AS true_holds
FROM places"""
# Several places can end in one stop, whose time counts once.
_SAT = """
SELECT total(sat) AS seconds FROM (
    SELECT max(sat) AS sat FROM places WHERE verdict != 'true_hold' AND answer IS NULL GROUP BY file, stopped
)"""
_KINDS = """
SELECT kind, verdict = 'true_hold' AS true_hold, count(*) AS places FROM places GROUP BY 1, 2 ORDER BY 3 DESC, 1"""
_PLACES = """
SELECT file, line, at, source, verdict, kind, rule, evidence, names_attempt, declared, answer, would_hold,
    CASE WHEN answer IS NULL THEN sat END AS sat_seconds, text
FROM places WHERE (verdict = 'true_hold') = ?
ORDER BY answer IS NOT NULL, sat_seconds DESC, at DESC, file, line LIMIT ?"""
# Sightings of one problem or one sentence, with the first and the last.
_GROUPS = """
WITH sightings AS (
    SELECT {key} AS subject, file, line, at, {columns},
        row_number() OVER (PARTITION BY {key} ORDER BY at NULLS LAST, file, line) AS nth
    FROM {rows}
), groups AS (
    SELECT subject, count(*) AS times, count(DISTINCT file) AS sessions FROM sightings GROUP BY subject
    HAVING {enough} ORDER BY {order}, min(at), min(file), min(line) LIMIT ?
)
SELECT * FROM groups JOIN sightings USING (subject) WHERE nth IN (1, times)"""
_RECURRING = _GROUPS.format(
    key="problem",
    columns="verdict, kind, evidence",
    rows="places WHERE kind != 'product_decision'",  # two questions that read alike are still two questions
    enough="sessions > 1",
    order="sessions DESC, times DESC",
)
_PASTED = _GROUPS.format(
    key="wording", columns="rule, text", rows="instructions", enough="times > 1", order="times DESC"
)


class ScanTables:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # SQLite deletes its file as soon as it has opened it
        self._db.row_factory = sqlite3.Row
        self._db.execute("PRAGMA cache_size = -8192")  # in KB; keys are random, so each page is soon wanted again
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def is_new(self, key: int) -> bool:
        return bool(self._db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [key]).rowcount)

    def add_usage(self, calls: Iterable[tuple[int, int, int]]) -> None:
        """Each call is its key, input tokens and output tokens."""
        self._db.executemany(_ADD_USAGE, calls)

    def add_place(self, place: Json) -> None:
        self._db.execute(_ADD_PLACE, place | {"file": _storable(place["file"])})

    def add_disagreement(self, report: Json) -> None:
        query = "INSERT INTO disagreements VALUES (:file, :line, :at, :model, :verdict, :kind, :rule, :evidence)"
        self._db.execute(query, report | {"file": _storable(report["file"])})

    def add_instruction(self, wording: int, file: str, line: int, at: float | None, rule: str, text: str) -> None:
        row = wording, _storable(file), line, at, rule, text
        self._db.execute("INSERT INTO instructions VALUES (?, ?, ?, ?, ?, ?)", row)

    def counts(self) -> dict[str, int]:
        return self._totals(_COUNTS)

    def sat_seconds(self) -> int:
        return self._totals(_SAT)["seconds"]

    def tokens(self) -> dict[str, int]:
        return self._totals("SELECT total(input) AS input, total(output) AS output FROM usage")

    def kinds(self) -> list[Json]:
        return self._rows(_KINDS)

    def places(self, limit: int) -> list[Json]:
        """Up to `limit` self-fixable places, then up to `limit` true holds."""
        return self._rows(_PLACES, False, limit) + self._rows(_PLACES, True, limit)

    def disagreements(self, limit: int) -> list[Json]:
        return self._rows("SELECT * FROM disagreements ORDER BY at DESC, file, line LIMIT ?", limit)

    def recurring(self, limit: int) -> list[Json]:
        return sorted(self._groups(_RECURRING, limit), key=lambda group: (-group["sessions"], -group["times"]))

    def pasted(self, limit: int) -> list[Json]:
        return sorted(self._groups(_PASTED, limit), key=lambda group: -group["times"])

    def _rows(self, query: str, *values: object) -> list[Json]:
        rows = map(dict, self._db.execute(query, values))
        return [row | {name: bool(row[name]) for name in _FLAGS if name in row} for row in rows]

    def _totals(self, query: str) -> dict[str, int]:
        return {name: round(value) for name, value in dict(self._db.execute(query).fetchone()).items()}

    def _groups(self, query: str, limit: int) -> Iterable[Json]:
        groups: dict[int, Json] = {}
        sightings = self._rows(query, limit)
        for row in sorted(sightings, key=lambda row: (row["nth"], row["at"] or 0, row["file"], row["line"])):
            where = {name: row.pop(name) for name in ("file", "line", "at")}
            del row["nth"]
            groups.setdefault(row.pop("subject"), row | {"first": where})["last"] = where
        return groups.values()


def _storable(path: str) -> str:
    return path.encode(errors="replace").decode()  # a file's name need not be UTF-8
