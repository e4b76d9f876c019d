"""Questions that only a person can answer."""

from stoprule.core import events
from stoprule.core.backlog import Backlog, answer_all
from stoprule.core.change import Change, Event
from stoprule.core.records import Author, Blocker, Hold, Run
from stoprule.detect.findings import HoldKind
from stoprule.errors import Refusal
from stoprule.record import Literal, replace


def raise_hold(
    backlog: Backlog,
    project: str,
    session: str | None,
    category: HoldKind | Literal["fix_failed"],
    question: str,
    blockers: list[Blocker],
    run: Run | None = None,
    is_watched: bool = False,
    options: list[str] | None = None,
) -> tuple[Backlog, Hold]:
    """The same question raised again joins the open one, so nobody is told twice."""
    run, asked = run or backlog.runs.get(session), (project, category, question, "open")
    hold = next((h for h in backlog.holds.values() if (h.project, h.category, h.question, h.state) == asked), None)
    if not hold:
        hold = Hold(
            id=backlog.last_hold + 1, project=project, category=category, question=question, started=backlog.now
        )
        hold = replace(hold, watched_in=session if is_watched else None, options=options or [])
        raised = events.HoldRaised(project=project, session=session, run=run, rule=category, hold=hold)
        backlog = backlog.put(hold, raised)
    backlog = backlog.put(*joined(hold, session, run, backlog.now))
    for blocker in blockers:
        blocker = replace(backlog.blockers[blocker.id], state="raised", hold=hold.id)
        backlog = backlog.put(blocker, events.BlockerRaised(project=project, session=session, blocker=blocker))
        backlog = join(answer_all(backlog, blocker, "raised", session), hold.id, blocker.sessions)
    return backlog, backlog.holds[hold.id]


def join(backlog: Backlog, key: int, sessions: list[str]) -> Backlog:
    for session in sessions:
        backlog = backlog.put(*joined(backlog.holds[key], session, backlog.runs.get(session), backlog.now))
    return backlog


def joined(hold: Hold, session: str | None, run: Run | None, now: float) -> list[Hold | Event]:
    """Add a session and a run that wait for the answer. A person who saw only a notice must then be notified."""
    if session and session not in hold.sessions:
        hold = replace(hold, sessions=[*hold.sessions, session], joined=hold.joined | {session: now})
    if run and run.id not in hold.runs:
        hold = replace(hold, runs=[*hold.runs, run.id])
    if not hold.watched_in or (session == hold.watched_in and not run):
        return [hold]
    hold = replace(hold, watched_in=None)
    return [hold, events.HoldUnwatched(project=hold.project, run=run, hold=hold)]


def changed_hands(open_holds: list[Hold], run: Run, former: str | None, now: float) -> Change:
    """A run's questions pass to its new owner, and questions that the owner asked without a run pass to the run."""
    parts: list[Hold | Event] = []
    for hold in open_holds:
        if run.id in hold.runs and former != run.owner:
            askers = [key for key in dict.fromkeys([*hold.sessions, run.owner]) if key and key != former]
            parts.append(replace(hold, sessions=askers))
        elif not hold.runs and run.owner in hold.sessions and hold.project == run.project:
            parts += joined(hold, run.owner, run, now)
    return Change(*parts)


def arose(hold: Hold, session: str | None) -> float:
    """When the question last arose for this session."""
    return max(hold.answered or hold.started, hold.joined.get(session or "", 0))


def answer(backlog: Backlog, hold: Hold, text: str, by: Author, correct: bool = False) -> Backlog:
    if hold.state != "open" and not correct:
        raise Refusal(f"{hold.label} is already answered; to correct that, add `--replace`.")
    session = by.session
    hold = replace(hold, author=by, relayed=bool(session), corrected=hold.state != "open")
    hold = replace(hold, state="answered", answer=text, answered=backlog.now)
    closed = events.HoldClosed(kind="hold_answered", project=hold.project, rule=hold.category, hold=hold)
    backlog = backlog.put(hold, closed)
    for blocker in _waiting_on(backlog, hold):
        # The blocker gets no note: an answer applies once, and must not come back later as a remembered fix.
        blocker, why = replace(blocker, state="resolved"), f"{hold.label} was answered"
        event = events.BlockerClosed(kind="resolved", project=hold.project, session=session, blocker=blocker, text=why)
        backlog = backlog.put(blocker, event)
    return backlog


def says_yes(answer: str) -> bool:
    first = "".join(letter for letter in [*answer.split(), ""][0].lower() if letter.isalpha())
    return first in (
        "yes",
        "y",
        "yep",
        "ok",
        "okay",
        "sure",
        "allow",
        "allowed",
        "approve",
        "approved",
        "granted",
        "accept",
    ) or answer.lower().startswith("go ahead")


def withdraw(backlog: Backlog, key: int, why: str) -> Backlog:
    """Close a question, if all its blockers have gone away."""
    if not (hold := backlog.holds.get(key)) or hold.state != "open" or _waiting_on(backlog, hold):
        return backlog
    hold = replace(hold, state="answered", answer=f"withdrawn, not decided: {why}", answered=backlog.now, relayed=True)
    return backlog.put(
        hold, events.HoldClosed(kind="hold_withdrawn", project=hold.project, rule=hold.category, hold=hold)
    )


def dismiss(backlog: Backlog, hold: Hold, why: str) -> Backlog:
    """A person withdraws the question, and the blockers that were raised with it."""
    if hold.state != "open":
        raise Refusal(f"{hold.label} is already closed; `stoprule blocked list` shows what is open.")
    for blocker in _waiting_on(backlog, hold):
        blocker = replace(blocker, state="dismissed")
        backlog = backlog.put(
            blocker, events.BlockerClosed(kind="dismissed", project=hold.project, blocker=blocker, text=why)
        )
    return withdraw(backlog, hold.id, why)


def _waiting_on(backlog: Backlog, hold: Hold) -> list[Blocker]:
    return [each for each in backlog.blockers.values() if each.state == "raised" and each.hold == hold.id]
