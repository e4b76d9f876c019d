"""Counts each report, brief and problem once, however many transcripts repeat it."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from stoprule.core import blockers
from stoprule.detect.findings import Problem, Report
from stoprule.detect.replies import names_attempt
from stoprule.reports.grouping import ProblemIndex
from stoprule.reports.lint import LintFinding
from stoprule.reports.scan.reading import Entry, seconds
from stoprule.store.scan import Json, ScanTables

WORDS = 50_000  # words of problems' subjects that are remembered, to find the problems that recur


@dataclass
class Place:
    """A problem in a helper's report or a session's last message, and what came of it."""

    key: int
    file: str
    line: int
    at: float | None
    source: str  # helper or session
    problem: Problem
    text: str  # the whole report or message
    answer: str | None = None
    would_hold: bool = False  # the session stopped before it had answered
    stopped: float | None = None
    sat: float | None = None  # seconds from that stop to a person's next message


class Tally:
    def __init__(self, tables: ScanTables) -> None:
        self._tables = tables
        self._routes: Counter[str] = Counter()
        self._by_model: Counter[str | None] = Counter()  # reports
        self._declared: Counter[str | None] = Counter()  # those of them with a status line
        self._blocked = self._briefs = self._disagreements = 0
        self._problems = ProblemIndex(_same, WORDS)

    def add_usage(self, usage: dict[str, tuple[int, int]]) -> None:
        self._tables.add_usage((hash(call), *tokens) for call, tokens in usage.items())

    def add_report(self, key: int, file: str, entry: Entry, report: Report, model: str | None) -> None:
        if not self._tables.is_new(key):
            return
        self._routes[entry.item.route] += 1
        self._by_model[model] += 1
        self._declared[model] += report.declared
        self._blocked += bool(report.problems)
        if entry.in_prose:
            self._disagreements += 1
            where = {"file": file, "line": entry.line, "at": seconds(entry.item.time), "model": model}
            self._tables.add_disagreement(entry.in_prose.fields() | where)

    def add_place(self, place: Place) -> None:
        """Problems that the hook would join into one blocker share the key of the first place that had one."""
        subject = place.problem.subject
        first = self._problems.first_like((place.key, place.problem), [tuple(subject), *subject])[0]
        self._tables.add_place({**place.problem.fields(), **vars(place), "problem": first})

    def add_brief(self, call: str, file: str, line: int, at: float | None, findings: list[LintFinding]) -> None:
        if self._tables.is_new(hash(call)):
            self._briefs += 1
            for wording, finding in {_wording(finding.text): finding for finding in findings}.items():
                self._tables.add_instruction(hash(wording), file, line, at, finding.rule, finding.text)

    def findings(self, limit: int) -> Json:
        tables, reports = self._tables, self._routes.total()
        return {
            "helper_reports": reports,
            "routes": dict(self._routes.most_common()),
            **tables.counts(),
            "fire_rate": _share(self._blocked, reports),
            "status_lines": {
                "declared": self._declared.total(),
                "share": _share(self._declared.total(), reports),
                "by_model": [
                    {
                        "model": model,
                        "reports": n,
                        "declared": self._declared[model],
                        "share": _share(self._declared[model], n),
                    }
                    for model, n in self._by_model.most_common()
                ],
                "disagreeing": self._disagreements,
                "disagreements": tables.disagreements(limit),
            },
            "sat_seconds": tables.sat_seconds(),
            "briefs": self._briefs,
            "tokens": tables.tokens(),
            "kinds": tables.kinds(),
            "places": list(map(_with_attempt, tables.places(limit))),
            "recurring": tables.recurring(limit),
            "pasted": tables.pasted(limit),
        }


def _with_attempt(place: Json) -> Json:
    """Searching prose for a fix that was tried is slow, so it is done only for the places that are listed."""
    text = place.pop("text")
    return place if place["declared"] else place | {"names_attempt": names_attempt(text)}


def _same(first: tuple[int, Problem], other: tuple[int, Problem]) -> bool:
    return blockers.same(first[1], other[1])


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def _wording(text: str) -> str:
    """A pasted sentence, without the case, marks and numbers in which its copies differ."""
    return re.sub(r"[\W\d_]+", " ", text).strip().lower()
