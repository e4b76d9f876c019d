"""Which sessions are told of a question or a blocker, and which of them are woken."""

from __future__ import annotations

from stoprule.core import runs
from stoprule.core.backlog import Backlog
from stoprule.core.blockers import lapses_at
from stoprule.core.records import Blocker, Question, Run, Session
from stoprule.record import Record

NEVER = float("inf")


class Listener(Record):
    session: str
    wakes: bool = False


def of_blocker(blocker: Blocker, unfinished: list[Run]) -> list[Listener]:
    """The blocker's reporters, and the owners of their runs. One whose run waits for the fix is woken."""
    waiting = {run.owner: run.state == "waiting" and run.waits_for == blocker.label for run in unfinished}
    owners = [run.owner for run in unfinished if run.id in blocker.runs]
    keys = dict.fromkeys([*blocker.sessions, *owners])
    return [Listener(session=key, wakes=waiting.get(key, False)) for key in keys if key]


def of_question(question: Question, its_runs: list[Run]) -> list[Listener]:
    """The question's askers and its runs' owners, except one that recorded the answer itself."""
    by_session = {run.owner or run.former_owner: run for run in its_runs}
    keys = {*question.sessions, *by_session} - {question.author.session if question.author else None}
    return [Listener(session=key, wakes=key not in by_session or is_moved(by_session[key])) for key in keys if key]


def is_moved(run: Run) -> bool:
    """Whether a person's message should wake the run's session. Stops in a paused or escalated run are not held."""
    return runs.takes_news(run) or run.state == "done"


def next_look(backlog: Backlog, session: Session) -> float | None:
    """When a session's waiter must look again without a wake-up. None if waiting is pointless."""
    run = backlog.runs.get(session.id)
    is_asking = any(
        question.state == "open" and session.id in question.sessions for question in backlog.questions.values()
    )
    # the Stop hook runs at the same time, and may yet raise these
    may_ask = backlog.detections_at(session.id, "due", "held", "put_off")
    if not session.has_waiter or not (run or is_asking or may_ask):
        return None
    owned = [blocker for blocker in backlog.blockers.values() if blocker.state == "owned"]
    theirs = [each for each in owned if session.id in each.sessions or (run and run.id in each.runs)]
    return min([(run and run.retry_at) or NEVER, *map(lapses_at, theirs)])
