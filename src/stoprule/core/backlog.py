"""The unsettled blockers, detections and questions, as one value.

A change to one often changes others: a blocker that gets an owner answers its detections. So the functions that change
them take a Backlog and return a new one, whose `change` collects everything that has happened.
"""

from __future__ import annotations

from stoprule.core import events
from stoprule.core.change import Change, Event
from stoprule.core.records import Blocker, Detection, DetectionAnswer, DetectionStage, Question, Run
from stoprule.record import Record, replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


_TOLD_TO_LEAVE_IT = ("has_owner", "with_a_person")


class Backlog(Record):
    now: float
    blockers: dict[int, Blocker] = {}
    detections: dict[int, Detection] = {}
    questions: dict[int, Question] = {}
    runs: dict[str | None, Run] = {}  # by owner; only read
    last_blocker: int = 0  # the highest ids so far
    last_detection: int = 0
    last_question: int = 0
    change: Change = Change()

    def put(self, *parts: Blocker | Detection | Question | Event) -> Backlog:
        blockers = {part.id: part for part in parts if isinstance(part, Blocker)}
        detections = {part.id: part for part in parts if isinstance(part, Detection)}
        questions = {part.id: part for part in parts if isinstance(part, Question)}
        return replace(
            self,
            blockers=self.blockers | blockers,
            detections=self.detections | detections,
            questions=self.questions | questions,
            last_blocker=max([self.last_blocker, *blockers]),
            last_detection=max([self.last_detection, *detections]),
            last_question=max([self.last_question, *questions]),
            change=Change(self.change, *parts),
        )

    def detections_of(self, blocker: Blocker) -> list[Detection]:
        return [detection for detection in self.detections.values() if detection.blocker == blocker.id]

    def open_detections(self, session: str | None) -> list[Detection]:
        """The session's detections that still need a reminder or an answer."""
        return self.detections_at(session, "due", "held")

    def detections_at(self, session: str | None, *stages: DetectionStage) -> list[Detection]:
        return [
            detection
            for detection in self.detections.values()
            if detection.session == session and detection.stage in stages
        ]

    def unanswered(self, session: str | None) -> list[Detection]:
        return [detection for detection in self.open_detections(session) if not detection.answer]

    def owned_in(self, session: str) -> list[Blocker]:
        return [each for each in self.blockers.values() if each.state == "owned" and each.owner_session == session]

    def unowned(self, project: str, session: str | None) -> list[Blocker]:
        """The blockers that this session reported and nobody has taken."""
        blockers = self.blockers.values()
        return [
            each for each in blockers if (each.state, each.project) == ("open", project) and session in each.sessions
        ]


def answer(backlog: Backlog, detections: Iterable[Detection], how: DetectionAnswer) -> Backlog:
    """A detection is answered once. If others answered it, it stays open until its own session has been told."""
    for detection in detections:
        if not (detection := backlog.detections[detection.id]).answer:
            stage: DetectionStage = "put_off" if backlog.blockers[detection.blocker].state == "open" else "closed"
            is_news = how in _TOLD_TO_LEAVE_IT and not detection.reminded
            detection = replace(
                detection, answer=how, answered=backlog.now, stage=detection.stage if is_news else stage
            )
            event = events.DetectionAnswered(
                project=detection.project, session=detection.session, rule=how, fire=detection
            )
            backlog = backlog.put(detection, event)
    return backlog


def answer_all(backlog: Backlog, blocker: Blocker, how: DetectionAnswer, session: str | None) -> Backlog:
    """`session` has owned, raised or closed the blocker. None stands for a person."""
    for detection in backlog.detections_of(blocker):
        if detection.stage in ("put_off", "noticed"):
            backlog = backlog.put(replace(detection, stage="closed"))
        elsewhere = session not in (None, detection.session)
        backlog = answer(backlog, [detection], "has_owner" if elsewhere and blocker.state == "owned" else how)
    return backlog


def reminded(detection: Detection, at_a_stop: bool) -> Detection:
    """A reminder at a stop uses up the detection's one held stop."""
    if detection.answer:
        return replace(detection, reminded=True, stage="closed")
    if at_a_stop and detection.stage == "due":
        return replace(detection, reminded=True, stage="held", was_held=True)
    return replace(detection, reminded=True)


def reopened(detection: Detection) -> Detection:
    """The detection needs an answer again, but gets a held stop only if it has not had one."""
    return replace(detection, answer=None, answered=None, reminded=False, stage="held" if detection.was_held else "due")
