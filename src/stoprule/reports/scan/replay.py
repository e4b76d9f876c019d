"""Replays one session through the core as the hook would, and notes where it stopped until a person came."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal

from stoprule.core import blockers, coordinator, sessions, stop
from stoprule.core.backlog import Backlog
from stoprule.core.change import Change
from stoprule.core.host_events import HostEvent
from stoprule.core.records import Blocker, Helper
from stoprule.detect.findings import TRUE_HOLDS, Report
from stoprule.detect.replies import named_hold
from stoprule.hosts.transcript import TranscriptItem
from stoprule.record import replace
from stoprule.reports.scan.reading import Entry, Excerpt, seconds
from stoprule.reports.scan.tally import Place, Tally

if TYPE_CHECKING:
    from stoprule.detect.findings import TrueHoldKind

KEPT = 100  # detections, helpers and calls; each answer is tried on every detection, so older ones count as unanswered
KEPT_COUNTED = 20  # detections that are already counted, whose blockers a later report may join
KEPT_MODELS = 1000  # helpers' models, since a helper may report long after its start
_SESSION = _PROJECT = "replayed"
_COMMAND = r"stoprule['\"]? +blocked +(assign|resolve|dismiss|raise) +['\"]?(\w+)([^\n;&]*)"
_BY_COMMAND = ("assign", "resolved", "dismissed", "raised")
_WHILE_AT_WORK = ("message", "teammate")  # the routes of a report that does not end its helper


class Replay:
    def __init__(self, path: str, tally: Tally) -> None:
        self.path, self.tally = path, tally
        self.lines = 0  # lines before the current excerpt
        self.last: Entry | None = None  # the coordinator's last message, if it has done nothing since
        self.has_stopped = False  # whether it stopped after that message
        self.backlog = Backlog(now=0)
        self.helpers: dict[str, Helper] = {}
        self.models: dict[str, str] = {}  # by helper
        self.places: dict[int, Place] = {}  # by detection, until a person comes
        self.calls: dict[str, tuple[TranscriptItem, int]] = {}  # those with no result, and the last detection before

    def follow(self, excerpt: Excerpt) -> None:
        for entry in excerpt.entries:
            entry.line += self.lines
            self._step(entry, entry.item)
        self.lines += excerpt.lines

    def end(self) -> None:
        self._rest(until=None)

    def _step(self, entry: Entry, item: TranscriptItem) -> None:
        match item.kind:
            case "said" | "worked":
                self.last, self.has_stopped = entry if item.kind == "said" else None, False
            case "prompt":
                self._rest(until=seconds(item.time))
            case "woken":
                self._stop()
            case "report" if entry.report:
                self._stop()
                self._report(entry, entry.report)
            case "delegating" | "messaging":
                self.calls = dict([*self.calls.items(), (item.call, (item, self.backlog.last_detection))][-KEPT:])
                if item.kind == "delegating":
                    at = seconds(item.time)
                    self.tally.add_brief(item.call or item.time, self.path, entry.line, at, entry.findings)
            case "accepted" if item.call in self.calls:
                self._accepted(*self.calls.pop(item.call), item.helper)
                if item.model:
                    self.models[item.helper] = item.model
            case "command":
                for verb, first, rest in re.findall(_COMMAND, item.text):
                    self._command(verb, first, rest)

    def _report(self, entry: Entry, report: Report) -> None:
        item, helper, before = entry.item, self._helper(entry.item.helper), self.backlog
        delivery = HostEvent(kind="report", session=_SESSION, cwd="", final=item.route not in _WHILE_AT_WORK)
        self.helpers[helper.agent] = sessions.helper_reported(helper, report.digest, delivery.final)
        if report.digest not in helper.reports:
            key = hash((item.helper, item.origin, report.digest))
            self.tally.add_report(key, self.path, entry, report, self.models.get(item.helper))
        owned = [blocker for blocker in before.owned_in(_SESSION) if blocker.owner_agent == helper.agent]
        if report.problems or report.fixed or owned:
            fixes = blockers.claimed_fixes(owned, report, item.text)
            self._remind(blockers.take_report(before, _PROJECT, helper, report, delivery, fixes), at_a_stop=False)
        for number in range(self.backlog.last_detection - before.last_detection):
            self.places[before.last_detection + number + 1] = self._place(entry, report, number)
        if len(self.backlog.detections) > 2 * KEPT:
            self._forget_old_detections(KEPT)

    def _accepted(self, call: TranscriptItem, after_fire: int, agent: str) -> None:
        backlog, helper = self.backlog, self._helper(agent or call.helper or call.call)
        handed = coordinator.handed_over(backlog, _PROJECT, call.text)
        if call.kind == "delegating":
            self.helpers[helper.agent] = replace(helper, running=not helper.reports)
            self.backlog = coordinator.delegated(backlog, helper, None, handed, after_fire)
        else:
            helper = self.helpers[helper.agent] = replace(sessions.helper_resumed(helper), name=call.helper)
            self.backlog = coordinator.messaged(
                backlog, helper, handed, coordinator.named_by(backlog, _SESSION, call.text)
            )

    def _command(self, verb: str, first: str, rest: str) -> None:
        if verb == "raise":
            category: TrueHoldKind = next((kind for kind in TRUE_HOLDS if kind == first), "product_decision")
            about = self._blocker(label[1]) if (label := re.search(r"--blocker[ =]['\"]?(\w+)", rest)) else None
            self.backlog, _ = coordinator.asked(self.backlog, _PROJECT, _SESSION, category, rest, about)
        elif not (blocker := self._blocker(first)):
            return
        elif verb != "assign":
            state: Literal["resolved", "dismissed"] = "resolved" if verb == "resolve" else "dismissed"
            self.backlog = blockers.close(self.backlog, blocker, state, rest, _SESSION)
        elif blockers.can_be_owned(blocker):
            owner = rest.strip(" '\"")
            self.backlog = blockers.assign(self.backlog, blocker, owner, _SESSION, owner, "assign")

    def _blocker(self, label: str) -> Blocker | None:
        """The user's store has its own numbers, so an id that fits no blocker here means the oldest unanswered one."""
        unsettled = [each for each in self.backlog.blockers.values() if each.state in blockers.UNSETTLED]
        unanswered = [self.backlog.blockers[detection.blocker] for detection in self.backlog.unanswered(_SESSION)]
        return next(
            iter([each for each in unsettled if label.upper() in (each.label, str(each.id))] + unanswered), None
        )

    def _stop(self) -> None:
        """Treat the coordinator's last message as the end of its turn."""
        if self.last and not self.has_stopped and self.backlog.detections_at(_SESSION, "due", "held", "put_off"):
            has_helpers = any(helper.running for helper in self.helpers.values())
            named = named_hold(self.last.item.text) if self.backlog.unanswered(_SESSION) else None
            self.backlog = coordinator.stopping(self.backlog, _PROJECT, _SESSION, named, has_helpers)
            if stop.decide(stop.Facts(unanswered_report=coordinator.owes_an_answer(self.backlog, _SESSION))).keep_going:
                self._remind(self.backlog, at_a_stop=True)
        self.has_stopped = True

    def _remind(self, backlog: Backlog, at_a_stop: bool) -> None:
        self.backlog = replace(coordinator.remind(backlog, _SESSION, at_a_stop)[0], change=Change())

    def _rest(self, until: float | None) -> None:
        """The session is idle until a person types at `until`, or for ever."""
        self._stop()
        places, last = [self._outcome(key) for key in list(self.places)], self.last
        if last and last.report:
            places += [self._place(last, last.report, number) for number in range(len(last.report.problems))]
        for place in places:
            if last and until and not place.answer and (stopped := seconds(last.item.time)):
                place.stopped, place.sat = stopped, max(0, until - stopped)
            self.tally.add_place(place)
        self.last = None
        if len(self.backlog.detections) > KEPT_COUNTED:
            self._forget_old_detections(KEPT_COUNTED)

    def _outcome(self, key: int) -> Place:
        place, detection = self.places.pop(key), self.backlog.detections[key]
        place.answer, place.would_hold = (
            "command" if detection.answer in _BY_COMMAND else detection.answer,
            detection.was_held,
        )
        return place

    def _forget_old_detections(self, most: int) -> None:
        detections = dict(list(self.backlog.detections.items())[-most:])
        for key in self.places.keys() - detections.keys():
            self.tally.add_place(self._outcome(key))
        kept = {detection.blocker: self.backlog.blockers[detection.blocker] for detection in detections.values()}
        questions = {each.hold: self.backlog.questions[each.hold] for each in kept.values() if each.hold}
        self.backlog = replace(self.backlog, detections=detections, blockers=kept, questions=questions)

    def _helper(self, agent: str) -> Helper:
        if len(self.models) > 2 * KEPT_MODELS:
            self.models = dict(list(self.models.items())[-KEPT_MODELS:])
        if len(self.helpers) > 2 * KEPT:
            self.helpers = dict(list(self.helpers.items())[-KEPT:])
        return self.helpers.get(agent) or Helper(session=_SESSION, agent=agent)

    def _place(self, entry: Entry, report: Report, number: int) -> Place:
        item, source = entry.item, "helper" if entry.item.kind == "report" else "session"
        key = hash((item.helper, item.origin, report.digest, number))
        return Place(key, self.path, entry.line, seconds(item.time), source, report.problems[number], item.text)
