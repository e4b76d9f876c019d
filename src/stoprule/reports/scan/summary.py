"""Runs a scan, and sums it up in the shape that `--json` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import groupby
from typing import Any

from stoprule.reports.scan.ledger import Ledger
from stoprule.reports.scan.reading import Excerpt
from stoprule.reports.scan.replay import Replay

Json = dict[str, Any]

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
SELECT file, line, at, source, verdict, kind, rule, evidence, names_attempt, answer, would_hold,
    CASE WHEN answer IS NULL THEN sat END AS sat_seconds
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


def scan(excerpts: Iterable[Excerpt], limit: int, advance: Callable[[int], object]) -> Json:
    """`limit` bounds each list, and no count. `advance` is told the bytes read."""
    ledger = Ledger()
    counts = Counter(transcripts=0, sessions=0, bytes=0, unreadable_lines=0, unreadable_files=0)
    damaged: list[Json] = []
    with closing(ledger.db):
        for path, parts in groupby(excerpts, lambda excerpt: excerpt.span.path):
            replay, is_session = Replay(path, ledger), False
            damage: Json = {"file": path, "line": None, "lines": 0, "error": None}
            for part in parts:
                if part.bad_lines and not damage["line"]:
                    damage["line"] = replay.lines + part.first_bad_line
                damage.update(lines=damage["lines"] + part.bad_lines, error=damage["error"] or part.error)
                is_session = is_session or bool(part.entries)
                replay.follow(part)
                ledger.add_usage(part.usage)
                counts["bytes"] += part.span.end - part.span.start
                advance(part.span.end - part.span.start)
            replay.end()
            counts.update(transcripts=1, sessions=int(is_session))
            counts.update(unreadable_lines=damage["lines"], unreadable_files=int(bool(damage["error"])))
            if (damage["lines"] or damage["error"]) and len(damaged) < limit:
                damaged.append(damage)
        return {**counts, **_findings(ledger, limit), "unreadable": damaged}


def _findings(ledger: Ledger, limit: int) -> Json:
    def rows(query: str, *values: object) -> list[Json]:
        return [dict(row) for row in ledger.db.execute(query, values)]

    def whole(query: str) -> dict[str, int]:
        return {name: round(value) for name, value in rows(query)[0].items()}

    counts, reports = whole(_COUNTS), ledger.routes.total()
    places = rows(_PLACES, False, limit) + rows(_PLACES, True, limit)
    return {
        "helper_reports": reports,
        "routes": dict(ledger.routes.most_common()),
        **counts,
        "fire_rate": round(counts["fires"] / reports, 4) if reports else None,
        "sat_seconds": whole(_SAT)["seconds"],
        "briefs": ledger.briefs,
        "tokens": whole("SELECT total(input) AS input, total(output) AS output FROM usage"),
        "kinds": [_with_flags(row, "true_hold") for row in rows(_KINDS)],
        "places": [_with_flags(row, "names_attempt", "would_hold") for row in places],
        "recurring": sorted(_groups(rows(_RECURRING, limit)), key=lambda group: (-group["sessions"], -group["times"])),
        "pasted": sorted(_groups(rows(_PASTED, limit)), key=lambda group: -group["times"]),
    }


def _with_flags(row: Json, *names: str) -> Json:
    return row | {name: bool(row[name]) for name in names}


def _groups(sightings: list[Json]) -> Iterable[Json]:
    groups: dict[int, Json] = {}
    for row in sorted(sightings, key=lambda row: (row["nth"], row["at"] or 0, row["file"], row["line"])):
        where = {name: row.pop(name) for name in ("file", "line", "at")}
        del row["nth"]
        groups.setdefault(row.pop("subject"), row | {"first": where})["last"] = where
    return groups.values()
