"""Counts each report, brief and problem once, however many transcripts repeat it."""

from __future__ import annotations

import re
from collections import Counter, OrderedDict
from dataclasses import dataclass

from stoprule.core import blockers as rules
from stoprule.core.records import Blocker
from stoprule.detect.findings import Problem
from stoprule.hosts.transcript import TokenUsage
from stoprule.reports.lint import LintFinding
from stoprule.store.scan import Json, ScanTables

LATEST = 6  # problems tried for each word; trying all would take quadratic time
WORDS = 50_000  # remembered, the least recently seen going first


@dataclass
class Place:
    """A problem in a helper's report or a session's last message, and what came of it."""

    key: int
    file: str
    line: int
    at: float | None
    source: str  # helper or session
    problem: Problem
    answer: str | None = None
    would_hold: bool = False  # the session stopped before it had answered
    stopped: float | None = None
    sat: float | None = None  # seconds from that stop to a person's next message


class Tally:
    def __init__(self, tables: ScanTables) -> None:
        self._tables = tables
        self._routes: Counter[str] = Counter()
        self._briefs = self._problems = 0
        self._by_word: OrderedDict[str, list[Blocker]] = OrderedDict()

    def add_usage(self, usage: list[TokenUsage]) -> None:
        self._tables.add_usage(dict.fromkeys([(hash(each.call), each.input, each.output) for each in usage]))

    def add_report(self, key: int, route: str) -> None:
        if self._tables.is_new(key):
            self._routes[route] += 1

    def add_place(self, place: Place) -> None:
        self._tables.add_place({**vars(place.problem), **vars(place), "problem": self._number(place.problem)})

    def add_brief(self, call: str, file: str, line: int, at: float | None, findings: list[LintFinding]) -> None:
        if self._tables.is_new(hash(call)):
            self._briefs += 1
            for wording, finding in {_wording(finding.text): finding for finding in findings}.items():
                self._tables.add_instruction(hash(wording), file, line, at, finding.rule, finding.text)

    def findings(self, limit: int) -> Json:
        tables, reports = self._tables, self._routes.total()
        counts = tables.counts()
        return {
            "helper_reports": reports,
            "routes": dict(self._routes.most_common()),
            **counts,
            "fire_rate": round(counts["fires"] / reports, 4) if reports else None,
            "sat_seconds": tables.sat_seconds(),
            "briefs": self._briefs,
            "tokens": tables.tokens(),
            "kinds": tables.kinds(),
            "places": tables.places(limit),
            "recurring": tables.recurring(limit),
            "pasted": tables.pasted(limit),
        }

    def _number(self, reading: Problem) -> int:
        """Reports that the hook would join into one blocker get one number."""
        words = [" ".join(reading.subject) + ".", *reading.subject]  # a match on the whole subject is tried first
        known = (problem for word in words for problem in self._by_word.get(word, ()))
        problem = next((each for each in known if rules.same(each, reading)), None)
        if not problem:
            self._problems += 1
            facts = {name: getattr(reading, name) for name in ("verdict", "kind", "evidence", "subject")}
            problem = Blocker(id=self._problems, project="", **facts)
        for word in words:
            others = [each for each in self._by_word.pop(word, ()) if each is not problem]
            self._by_word[word] = [problem, *others[: LATEST - 1]]
            if len(self._by_word) > WORDS:
                self._by_word.popitem(last=False)
        return problem.id


def _wording(text: str) -> str:
    """A pasted sentence, without the case, marks and numbers in which its copies differ."""
    return re.sub(r"[\W\d_]+", " ", text).strip().lower()
