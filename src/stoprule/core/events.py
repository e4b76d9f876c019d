"""Everything that can happen to a run, a blocker, a question or a notification."""

from __future__ import annotations

from stoprule.core.change import Event
from stoprule.core.records import Author, Blocker, CheckState, Detection, Idleness, Question, Run, TeamMessage
from stoprule.record import Literal

StepName = Literal["step", "landed", "sent_back", "parked", "unparked"]


class TextEvent(Event):
    """An event whose only detail is a sentence."""

    text: str | None = None

    def details(self) -> dict[str, object]:
        return {"text": self.text}


class RunStarted(Event):
    kind: Literal["started"] = "started"
    run: Run

    def details(self) -> dict[str, object]:
        return {"goal": self.run.goal, "parent": self.run.parent}


class RunMoved(Event):
    """The run was paused, resumed, escalated or ended. The log adds what its budget has used."""

    run: Run
    by_agent: bool = False
    flags: list[str] = []  # what a person should look at first, if it is done
    evidence: str = ""

    def details(self) -> dict[str, object]:
        run = self.run
        cause = run.escalation and run.escalation.cause
        found: dict[str, object] = {"goal": run.goal, "cause": cause, "text": run.reason, "parent": run.parent}
        if run.state == "escalated":
            return found | {"evidence": self.evidence, "stalls": run.progress.stalls}
        return found | {"verified": run.gates.verified} if run.state in ("done", "cancelled") else found


class RunTaken(Event):
    """The run has a new owner."""

    run: Run
    former: str | None


class RunReleased(TextEvent):
    kind: Literal["released"] = "released"
    run: Run
    abandoned: bool = False  # the run was under way, and no person knows that it has stopped


class RunnerLeft(Event):
    run: Run
    abandoned: str | None = None  # how the runner was ended, if no person knows that the run has stopped


class RunIdle(TextEvent):
    """The run's owner will do nothing until a person acts."""

    kind: Idleness
    run: Run
    is_news: bool = False  # no person has been told of this yet
    may_pass: bool = False  # the failure is temporary, and a waiter may be about to wait it out


class LimitLasts(Event):
    run: Run
    resets_at: float | None


class RunTold(Event):
    kind: Literal["told"] = "told"
    run: Run
    text: str
    author: Author

    def details(self) -> dict[str, object]:
        return {"text": self.text, "by": self.author.name, "route": self.author.route}


class PersonTyped(Event):
    kind: Literal["prompt"] = "prompt"


class CommandRefused(TextEvent):
    kind: Literal["refused"] = "refused"


class PhaseEntered(TextEvent):
    kind: Literal["phase"] = "phase"


class ChecksRun(Event):
    kind: Literal["checks"] = "checks"
    results: dict[str, CheckState]

    def details(self) -> dict[str, object]:
        return {"results": self.results}


class GateRefused(Event):
    kind: Literal["gate"] = "gate"
    results: dict[str, CheckState]
    round: int

    def details(self) -> dict[str, object]:
        return {"results": self.results, "round": self.round}


class CiRerun(Event):
    kind: Literal["rerun"] = "rerun"
    run: Run


class HostStarted(TextEvent):
    kind: Literal["session"] = "session"


class HostExited(TextEvent):
    kind: Literal["exited"] = "exited"
    dollars: float | None

    def details(self) -> dict[str, object]:
        return {"text": self.text, "dollars": self.dollars}


class StepTaken(TextEvent):
    """A verdict of the plan's table. `run` is the unit concerned, or else the plan's run."""

    kind: StepName
    run: Run
    action: str
    holds: list[int] = []
    is_news: bool = False  # no question or escalation will tell a person of this step

    def details(self) -> dict[str, object]:
        found: dict[str, object] = {"action": self.action, "text": self.text}
        if (unit := self.run.unit) and self.kind in ("parked", "unparked"):
            return found | {"ref": unit.ref, "holds": [f"H{key}" for key in self.holds]}
        return found | {"commit": unit.commit} if unit and self.kind == "landed" else found


class BlockerEvent(Event):
    blocker: Blocker
    text: str | None = None

    def details(self) -> dict[str, object]:
        return {"blocker": self.blocker.label, "text": self.text}


class BlockerOpened(BlockerEvent):
    kind: Literal["blocker"] = "blocker"

    def details(self) -> dict[str, object]:
        blocker = self.blocker
        about = {"blocker_kind": blocker.kind, "verdict": blocker.verdict, "subject": blocker.subject}
        return {"blocker": blocker.label, "text": blocker.evidence, "declared": blocker.declared, **about}


class BlockerOwned(BlockerEvent):
    kind: Literal["owned"] = "owned"


class BlockerOwnedElsewhere(BlockerOwned):
    """Another machine claimed the same problem first."""

    before: Blocker


class BlockerLapsed(BlockerEvent):
    kind: Literal["lapsed"] = "lapsed"


class BlockerRaised(BlockerEvent):
    kind: Literal["raised"] = "raised"

    def details(self) -> dict[str, object]:
        return {"blocker": self.blocker.label, "hold": f"H{self.blocker.hold}"}


class BlockerClosed(BlockerEvent):
    kind: Literal["resolved", "dismissed"]


class BlockerSplit(BlockerEvent):
    kind: Literal["split"] = "split"


class BlockerMerged(BlockerEvent):
    kind: Literal["merged"] = "merged"
    into: Blocker


class BlockerUnowned(BlockerEvent):
    """Nobody is going to fix the blocker, so a person has to know."""

    kind: Literal["unowned_blocker"] = "unowned_blocker"
    is_watched: bool = False  # a person is sitting at the session


class Detected(Event):
    kind: Literal["fire"] = "fire"
    fire: Detection

    def details(self) -> dict[str, object]:
        detection = self.fire
        about = {"blocker_kind": detection.kind, "verdict": detection.verdict, "text": detection.evidence}
        return {"fire": detection.id, "blocker": f"B{detection.blocker}", "declared": detection.declared, **about}


class DetectionAnswered(Event):
    kind: Literal["answered"] = "answered"
    fire: Detection

    def details(self) -> dict[str, object]:
        return {"fire": self.fire.id, "blocker": f"B{self.fire.blocker}"}


class QuestionRaised(Event):
    kind: Literal["hold"] = "hold"
    hold: Question

    def details(self) -> dict[str, object]:
        return {"hold": self.hold.label, "text": self.hold.question}


class QuestionUnwatched(Event):
    """A question that was only shown as a notice also blocks a run or another session, so it needs a notification."""

    hold: Question


class QuestionClosed(Event):
    kind: Literal["hold_answered", "hold_withdrawn"]
    hold: Question

    def details(self) -> dict[str, object]:
        by = {"by": author.name, "route": author.route} if (author := self.hold.author) else {}
        return {"hold": self.hold.label, "text": self.hold.answer, **by}


class NoteTried(TextEvent):
    kind: Literal["notified", "notify_failed"]


class MessageClosed(Event):
    """Another machine has applied or refused what a person sent it from here."""

    kind: Literal["team_message"] = "team_message"
    message: TeamMessage

    def details(self) -> dict[str, object]:
        message = self.message
        return {"applied": message.applied, "text": f"to {message.target}@{message.machine}: {message.outcome}"}
