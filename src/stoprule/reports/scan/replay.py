"""Follows one session: which reports were answered, and where it stopped until a person came."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from stoprule.core import blockers as rules
from stoprule.core.model import Blocker, Fire, Reading
from stoprule.detect.replies import named_hold
from stoprule.hosts.transcript import Item
from stoprule.reports.scan.ledger import Ledger, Place
from stoprule.reports.scan.reading import Entry, Excerpt, seconds
from stoprule.trap.holds import meant_among

OPEN_FIRES = 100  # every answer is tried on each, so an older one is taken to have had none
OPEN_CALLS = 200
_ANSWERING_COMMAND = r"stoprule['\"]? +blocked +(?:assign|resolve|dismiss|raise)\b"


class _Open(NamedTuple):
    """A fire that waits for an answer, as the scan records it and as the hook's rules take it."""

    place: Place
    fire: Fire
    blocker: Blocker


class Replay:
    def __init__(self, path: str, ledger: Ledger) -> None:
        self.path, self.ledger = path, ledger
        self.lines = 0  # before the excerpt in hand
        self.last: Entry | None = None  # the coordinator's words, if it has done nothing since
        self.has_stopped = False  # at those words
        self.open: list[_Open] = []
        self.calls: dict[str, tuple[Item, int]] = {}  # that await their result, with the line of each
        self.resumes: Counter[str] = Counter()

    def follow(self, excerpt: Excerpt) -> None:
        for entry in excerpt.entries:
            entry.line += self.lines
            self._step(entry, entry.item)
        self.lines += excerpt.lines

    def end(self) -> None:
        self._rest(until=None)

    def _step(self, entry: Entry, item: Item) -> None:
        match item.kind:
            case "said" | "worked":
                self.last, self.has_stopped = entry if item.kind == "said" else None, False
            case "prompt":
                self._rest(until=seconds(item.time))
            case "woken":
                self._stop()
            case "report" if entry.reading:
                self._stop()
                self._report(entry, entry.reading)
            case "delegating" | "messaging":
                self._call(entry, item)
            case "accepted" if item.call in self.calls:
                self._accepted(*self.calls.pop(item.call), item.helper)
            case "command" if re.search(_ANSWERING_COMMAND, item.text):
                self._answer("command", lambda _: True)

    def _report(self, entry: Entry, reading: Reading) -> None:
        item = entry.item
        # As in the hook, a helper's report is new again once the helper has been resumed.
        if not self.ledger.is_new(self.path, item.helper, self.resumes[item.helper], reading.digest):
            return
        place = self._place(entry, reading)
        self.ledger.add_report(place, item.route)
        if reading.verdict == "none":
            return
        facts = {name: getattr(reading, name) for name in ("verdict", "kind", "evidence", "subject")}
        # The line number stands in for the time, which may be missing, and negated for an id that no text can name.
        blocker = Blocker(id=-entry.line, project="", **facts)
        fire = Fire(project="", session="", blocker=blocker.id, reporter=item.helper, at=entry.line, rule="", **facts)
        self.open.append(_Open(place, fire, blocker))
        if len(self.open) > OPEN_FIRES:
            self.ledger.add_place(self.open.pop(0).place)

    def _call(self, entry: Entry, item: Item) -> None:
        self.calls[item.call] = item, entry.line
        if len(self.calls) > OPEN_CALLS:
            del self.calls[next(iter(self.calls))]
        if item.kind == "delegating":
            self.ledger.add_brief(item.call or item.time, self.path, entry.line, seconds(item.time), entry.findings)

    def _accepted(self, call: Item, line: int, helper: str) -> None:
        if call.kind == "delegating":
            return self._answer("helper", lambda each: rules.helper_answers(each.fire, line))
        recipients = [call.helper, helper or call.helper]
        self.resumes.update(set(recipients))
        self._answer("message", lambda each: rules.message_answers(each.fire, each.blocker, recipients, call.text))

    def _stop(self) -> None:
        """The coordinator's last words turn out to have ended its turn."""
        if self.last and self.open and not self.has_stopped:
            if named := named_hold(self.last.item.text):
                meant = {blocker.id for blocker in meant_among([each.blocker for each in self.open], *named)}
                self._answer("named_hold", lambda each: not meant or each.blocker.id in meant)
            for each in self.open:
                each.place.would_hold = True
        self.has_stopped = True

    def _rest(self, until: float | None) -> None:
        """The session stands until a person types, or for good."""
        self._stop()
        places, last = [each.place for each in self.open], self.last
        if last and last.reading and last.reading.verdict != "none":
            places.append(self._place(last, last.reading))
        for place in places:
            if last and until and (stopped := seconds(last.item.time)):
                place.stopped, place.sat = stopped, max(0, until - stopped)
            self.ledger.add_place(place)
        self.open, self.last = [], None

    def _answer(self, how: str, answers: Callable[[_Open], bool]) -> None:
        for each in filter(answers, self.open):
            each.place.answer = how
            self.ledger.add_place(each.place)
        self.open = [each for each in self.open if not each.place.answer]

    def _place(self, entry: Entry, reading: Reading) -> Place:
        item = entry.item
        key, source = hash((item.helper, item.origin, reading.digest)), "helper" if item.kind == "report" else "session"
        return Place(key, self.path, entry.line, seconds(item.time), source, reading)
