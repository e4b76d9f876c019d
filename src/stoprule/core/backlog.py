"""The unsettled blockers, detections and questions, as one value.

A change to one often changes others: a blocker that gets an owner answers its detections. So the functions that change
them take a Backlog and return a new one, whose `change` collects everything that has happened.
"""

from __future__ import annotations

from stoprule.core import events
from stoprule.core.change import Change, Event
from stoprule.core.records import Blocker, Fire, FireAnswer, FireStage, Hold, Run
from stoprule.record import Record, replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


_TOLD_TO_LEAVE_IT = ("has_owner", "with_a_person")


class Backlog(Record):
    now: float
    blockers: dict[int, Blocker] = {}
    fires: dict[int, Fire] = {}
    holds: dict[int, Hold] = {}
    runs: dict[str | None, Run] = {}  # by owner; only read
    last_blocker: int = 0  # the highest ids so far
    last_fire: int = 0
    last_hold: int = 0
    change: Change = Change()

    def put(self, *parts: Blocker | Fire | Hold | Event) -> Backlog:
        blockers = {part.id: part for part in parts if isinstance(part, Blocker)}
        fires = {part.id: part for part in parts if isinstance(part, Fire)}
        holds = {part.id: part for part in parts if isinstance(part, Hold)}
        return replace(
            self,
            blockers=self.blockers | blockers,
            fires=self.fires | fires,
            holds=self.holds | holds,
            last_blocker=max([self.last_blocker, *blockers]),
            last_fire=max([self.last_fire, *fires]),
            last_hold=max([self.last_hold, *holds]),
            change=Change(self.change, *parts),
        )

    def fires_of(self, blocker: Blocker) -> list[Fire]:
        return [fire for fire in self.fires.values() if fire.blocker == blocker.id]

    def open_fires(self, session: str | None) -> list[Fire]:
        """The session's detections that still need a reminder or an answer."""
        return self.fires_at(session, "due", "held")

    def fires_at(self, session: str | None, *stages: FireStage) -> list[Fire]:
        return [fire for fire in self.fires.values() if fire.session == session and fire.stage in stages]

    def unanswered(self, session: str | None) -> list[Fire]:
        return [fire for fire in self.open_fires(session) if not fire.answer]

    def owned_in(self, session: str) -> list[Blocker]:
        return [each for each in self.blockers.values() if each.state == "owned" and each.owner_session == session]

    def unowned(self, project: str, session: str | None) -> list[Blocker]:
        """The blockers that this session reported and nobody has taken."""
        blockers = self.blockers.values()
        return [
            each for each in blockers if (each.state, each.project) == ("open", project) and session in each.sessions
        ]


def answer(backlog: Backlog, fires: Iterable[Fire], how: FireAnswer) -> Backlog:
    """A detection is answered once. If others answered it, it stays open until its own session has been told."""
    for fire in fires:
        if not (fire := backlog.fires[fire.id]).answer:
            stage: FireStage = "put_off" if backlog.blockers[fire.blocker].state == "open" else "closed"
            is_news = how in _TOLD_TO_LEAVE_IT and not fire.reminded
            fire = replace(fire, answer=how, answered=backlog.now, stage=fire.stage if is_news else stage)
            event = events.FireAnswered(project=fire.project, session=fire.session, rule=how, fire=fire)
            backlog = backlog.put(fire, event)
    return backlog


def answer_all(backlog: Backlog, blocker: Blocker, how: FireAnswer, session: str | None) -> Backlog:
    """`session` has owned, raised or closed the blocker. None stands for a person."""
    for fire in backlog.fires_of(blocker):
        if fire.stage in ("put_off", "noticed"):
            backlog = backlog.put(replace(fire, stage="closed"))
        elsewhere = session not in (None, fire.session)
        backlog = answer(backlog, [fire], "has_owner" if elsewhere and blocker.state == "owned" else how)
    return backlog


def reminded(fire: Fire, at_a_stop: bool) -> Fire:
    """A reminder at a stop uses up the detection's one held stop."""
    if fire.answer:
        return replace(fire, reminded=True, stage="closed")
    if at_a_stop and fire.stage == "due":
        return replace(fire, reminded=True, stage="held", was_held=True)
    return replace(fire, reminded=True)


def reopened(fire: Fire) -> Fire:
    """The detection needs an answer again, but gets a held stop only if it has not had one."""
    return replace(fire, answer=None, answered=None, reminded=False, stage="held" if fire.was_held else "due")
