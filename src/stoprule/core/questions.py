"""Questions that only a person can answer."""

from stoprule.core import events
from stoprule.core.backlog import Backlog, answer_all
from stoprule.core.change import Change, Event
from stoprule.core.records import Author, Blocker, Question, Run
from stoprule.detect.findings import TrueHoldKind
from stoprule.errors import Refusal
from stoprule.record import Literal, replace


def raise_question(
    backlog: Backlog,
    project: str,
    session: str | None,
    category: TrueHoldKind | Literal["fix_failed"],
    question: str,
    blockers: list[Blocker],
    run: Run | None = None,
    is_watched: bool = False,
    options: list[str] | None = None,
) -> tuple[Backlog, Question]:
    """The same question raised again joins the open one, so nobody is told twice."""
    run, asked = run or backlog.runs.get(session), (project, category, question, "open")
    its_question = next(
        (h for h in backlog.questions.values() if (h.project, h.category, h.question, h.state) == asked), None
    )
    if not its_question:
        its_question = Question(
            id=backlog.last_question + 1, project=project, category=category, question=question, started=backlog.now
        )
        its_question = replace(its_question, watched_in=session if is_watched else None, options=options or [])
        raised = events.QuestionRaised(project=project, session=session, run=run, rule=category, hold=its_question)
        backlog = backlog.put(its_question, raised)
    backlog = backlog.put(*joined(its_question, session, run, backlog.now))
    for blocker in blockers:
        blocker = replace(backlog.blockers[blocker.id], state="raised", hold=its_question.id)
        backlog = backlog.put(blocker, events.BlockerRaised(project=project, session=session, blocker=blocker))
        backlog = join(answer_all(backlog, blocker, "raised", session), its_question.id, blocker.sessions)
    return backlog, backlog.questions[its_question.id]


def join(backlog: Backlog, key: int, sessions: list[str]) -> Backlog:
    for session in sessions:
        backlog = backlog.put(*joined(backlog.questions[key], session, backlog.runs.get(session), backlog.now))
    return backlog


def joined(question: Question, session: str | None, run: Run | None, now: float) -> list[Question | Event]:
    """Add a session and a run that wait for the answer. A person who saw only a notice must then be notified."""
    if session and session not in question.sessions:
        question = replace(question, sessions=[*question.sessions, session], joined=question.joined | {session: now})
    if run and run.id not in question.runs:
        question = replace(question, runs=[*question.runs, run.id])
    if not question.watched_in or (session == question.watched_in and not run):
        return [question]
    question = replace(question, watched_in=None)
    return [question, events.QuestionUnwatched(project=question.project, run=run, hold=question)]


def changed_hands(open_questions: list[Question], run: Run, former: str | None, now: float) -> Change:
    """A run's questions pass to its new owner, and questions that the owner asked without a run pass to the run."""
    parts: list[Question | Event] = []
    for question in open_questions:
        if run.id in question.runs and former != run.owner:
            askers = [key for key in dict.fromkeys([*question.sessions, run.owner]) if key and key != former]
            parts.append(replace(question, sessions=askers))
        elif not question.runs and run.owner in question.sessions and question.project == run.project:
            parts += joined(question, run.owner, run, now)
    return Change(*parts)


def arose(question: Question, session: str | None) -> float:
    """When the question last arose for this session."""
    return max(question.answered or question.started, question.joined.get(session or "", 0))


def answer(backlog: Backlog, question: Question, text: str, by: Author, correct: bool = False) -> Backlog:
    if question.state != "open" and not correct:
        raise Refusal(f"{question.label} is already answered; to correct that, add `--replace`.")
    session = by.session
    question = replace(question, author=by, relayed=bool(session), corrected=question.state != "open")
    question = replace(question, state="answered", answer=text, answered=backlog.now)
    closed = events.QuestionClosed(
        kind="hold_answered", project=question.project, rule=question.category, hold=question
    )
    backlog = backlog.put(question, closed)
    for blocker in _waiting_on(backlog, question):
        # The blocker gets no note: an answer applies once, and must not come back later as a remembered fix.
        blocker, why = replace(blocker, state="resolved"), f"{question.label} was answered"
        event = events.BlockerClosed(
            kind="resolved", project=question.project, session=session, blocker=blocker, text=why
        )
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
    if not (question := backlog.questions.get(key)) or question.state != "open" or _waiting_on(backlog, question):
        return backlog
    question = replace(
        question, state="answered", answer=f"withdrawn, not decided: {why}", answered=backlog.now, relayed=True
    )
    return backlog.put(
        question,
        events.QuestionClosed(kind="hold_withdrawn", project=question.project, rule=question.category, hold=question),
    )


def dismiss(backlog: Backlog, question: Question, why: str) -> Backlog:
    """A person withdraws the question, and the blockers that were raised with it."""
    if question.state != "open":
        raise Refusal(f"{question.label} is already closed; `stoprule blocked list` shows what is open.")
    for blocker in _waiting_on(backlog, question):
        blocker = replace(blocker, state="dismissed")
        backlog = backlog.put(
            blocker, events.BlockerClosed(kind="dismissed", project=question.project, blocker=blocker, text=why)
        )
    return withdraw(backlog, question.id, why)


def _waiting_on(backlog: Backlog, question: Question) -> list[Blocker]:
    return [each for each in backlog.blockers.values() if each.state == "raised" and each.hold == question.id]
