"""When a person is told that work has gone silent. `life` is the time of the last activity."""

from __future__ import annotations

from stoprule.core import events, runs
from stoprule.core.change import Change
from stoprule.core.records import Blocker, Note, Run
from stoprule.record import replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_NUDGES = ("api_failure", "permission_prompt", "bad_config")
_SETTLING = 60  # seconds for which a host may still write to the transcript after its session went idle
_NAP = 5  # seconds by which two clocks must differ to count as sleep, or as a clock set back


def is_watched(run: Run, children: list[Run]) -> bool:
    """Not watched: a run with a runner, one whose owner is on a child run, and one whose session's end was reported."""
    return runs.is_under_way(run) and not (run.runner or run.former_owner or runs.is_on_a_child(run, children))


def untold_since(run: Run, last_activity: float, notes: list[Note], dated: Callable[[float], float]) -> float | None:
    """When the run's silence began, or None if a person knows of it. `notes` are the notifications about the run."""
    told_of_a_nudge = max((dated(note.updated) for note in notes if note.event in _NUDGES), default=0)
    is_told = last_activity <= max(dated(run.nudged.get("silent", 0)), told_of_a_nudge + _SETTLING)
    return None if is_told else max(last_activity, run.retry_at or 0)


def fall_silent(run: Run, why: str, now: float) -> Change:
    run = replace(runs.in_need_of_a_nudge(run, why), nudged=run.nudged | {"silent": now})
    return Change(run, events.RunIdle(kind="silent", run=run, session=run.owner, text=why, is_news=True))


def awaits_an_owner(blocker: Blocker) -> bool:
    return blocker.state == "open" and blocker.declared and not blocker.told


def is_ahead(moment: float, now: float) -> bool:
    """Whether a time that was written down lies in the future, as it does once the clock has been set back."""
    return moment > now + _NAP


def set_back(passed: float, awake: float) -> float:
    """By how much the clock was set back, if it says that `passed` seconds have passed and `awake` really have."""
    return awake - passed if awake - passed > _NAP else 0


def awake_since(since: float, last_look: float, passed: float, awake: float) -> float:
    """The earliest moment from which silence counts. Of the seconds `passed` since the last look, some were `awake`."""
    return last_look + passed - awake if passed - awake > _NAP else since - set_back(passed, awake)
