"""How a coordinator answers its helpers' reports: it starts a helper, sends a message, or names a true hold.

Reading a long text against many blockers is slow. So `handed_over` and `named_by` only read, and their results
are passed to the functions that change the backlog.
"""

from stoprule.core import blockers, questions
from stoprule.core.backlog import Backlog, answer, reminded
from stoprule.core.records import OPEN_STAGES, Blocker, Detection, Helper, Question, Run
from stoprule.detect.findings import TRUE_HOLDS, Problem, Report, TrueHoldKind
from stoprule.record import replace

_SEEN = "its session ended with a person present"
_ADDED = 5  # status lines kept with a question


def handed_over(backlog: Backlog, project: str, text: str) -> list[int]:
    """The blockers without an owner that a brief or a message hands to its reader."""
    if not (free := [b for b in backlog.blockers.values() if b.project == project and blockers.can_be_owned(b)]):
        return []
    from stoprule.detect.subject import Wording

    wording = Wording(text)
    return [blocker.id for blocker in free if wording.hands_over(blocker.label, blocker.subject)]


def named_by(backlog: Backlog, session: str, text: str) -> list[int]:
    """The session's unanswered detections that a message mentions."""
    if not (detections := backlog.unanswered(session)):
        return []
    from stoprule.detect.subject import Wording

    wording = Wording(text)
    subjects = {
        detection.id: (backlog.blockers[detection.blocker].subject, detection.subject) for detection in detections
    }
    return [
        detection.id
        for detection in detections
        if any(wording.names(f"B{detection.blocker}", each) for each in subjects[detection.id])
    ]


def delegating(backlog: Backlog, session: str, call: str | None, handed: list[int]) -> Backlog:
    for blocker in _still_free(backlog, handed):
        backlog = blockers.reserve(backlog, blocker, session, call)
    return backlog


def delegated(backlog: Backlog, helper: Helper, call: str | None, handed: list[int], after_fire: int) -> Backlog:
    """A helper answers only the detections from before its start, up to `after_fire`, and so never its own."""
    known = [blocker for blocker in _still_free(backlog, handed) if blocker.first_fire <= after_fire]
    for blocker in _reserved(backlog, helper.session, call) + known:
        backlog = blockers.assign(backlog, blocker, helper.name or helper.agent, helper.session, helper.agent, "helper")
    return answer(
        backlog, [detection for detection in backlog.unanswered(helper.session) if detection.id <= after_fire], "helper"
    )


def delegation_failed(backlog: Backlog, session: str, call: str | None, had_begun: bool) -> Backlog:
    for blocker in _reserved(backlog, session, call):
        backlog = blockers.lapse(backlog, blocker, "failed", counts=had_begun)
    return backlog


def messaged(backlog: Backlog, helper: Helper, handed: list[int], named: list[int]) -> Backlog:
    for blocker in _still_free(backlog, handed):
        backlog = blockers.assign(
            backlog, blocker, helper.name or helper.agent, helper.session, helper.agent, "message"
        )
    detections = backlog.unanswered(helper.session)
    return answer(
        backlog, [f for f in detections if f.id in named or f.reporter in (helper.agent, helper.name)], "message"
    )


def asked(
    backlog: Backlog,
    project: str,
    session: str | None,
    category: TrueHoldKind,
    question: str,
    about: Blocker | None,
    run: Run | None = None,
    options: list[str] | None = None,
) -> tuple[Backlog, Question]:
    """`blocked raise`. A blocker is attached only on evidence, since nobody would see it under the wrong question."""
    reported = backlog.unowned(project, session)
    only_true_hold = reported if len(reported) == 1 and reported[0].verdict == "true_hold" else []
    meant = (
        [blockers.require(about, *blockers.UNSETTLED)]
        if about
        else _named(reported, category, question) or only_true_hold
    )
    backlog, asked = questions.raise_question(
        backlog, project, session, category, question, meant, run, options=options
    )
    return backlog if meant else answer(backlog, backlog.unanswered(session), "raised"), asked


def stopping(
    backlog: Backlog,
    project: str,
    session: str,
    named: tuple[TrueHoldKind, str] | None,
    has_helpers: bool = False,
    attended: bool = False,
) -> Backlog:
    """What a stop itself settles, before it is judged. `named` is the true hold that the last message names."""
    backlog = blockers.lapse_silent(backlog)
    for blocker in backlog.owned_in(session):
        if blocker.owner_call:  # no call is running at a stop, so the host denied this one
            backlog = blockers.lapse(backlog, blocker, "never started", counts=False)
    pending = backlog.unanswered(session)
    if pending and named:
        category, said = named
        reported = [backlog.blockers[key] for key in dict.fromkeys(detection.blocker for detection in pending)]
        # A reply that says "this is a true hold" of a single report needs to name nothing.
        meant = _named(reported, category, said) or (reported if len(reported) == 1 else [])
        detections = [detection for detection in pending if not meant or backlog.blockers[detection.blocker] in meant]
        question = " ".join([said, *map(blockers.helpers_words, meant)])
        backlog, _ = questions.raise_question(
            answer(backlog, detections, "named_hold"), project, session, category, question, meant
        )
    ignored = [
        detection for detection in backlog.unanswered(session) if detection.stage == "held" and detection.reminded
    ]
    backlog = backlog.put(*(replace(detection, stage="put_off") for detection in ignored))
    if has_helpers:
        return backlog
    never_held = [
        detection
        for detection in backlog.detections_at(session, "put_off")
        if detection.declared and not detection.was_held
    ]
    backlog = backlog.put(*(replace(detection, stage="due", answer=None, answered=None) for detection in never_held))
    to_be_told = {detection.blocker for detection in backlog.open_detections(session)}
    for key in {detection.blocker for detection in backlog.detections_at(session, "put_off")} - to_be_told:
        backlog = blockers.stopped_on(backlog, backlog.blockers[key], session, attended and session not in backlog.runs)
    return backlog


def owner_declared(backlog: Backlog, run: Run, session: str, report: Report, asked: list[Question]) -> Backlog:
    """Act on the status lines of a run's owner. A true hold becomes a question, unless the run has `asked` it.

    An agent often rewords an open question in its line. So a line that names a question, or has its category, is added
    to that question. Two lines of one message are two questions.
    """
    from stoprule.detect.subject import mentions_id, same_problem

    backlog, known = blockers.take_fixed_lines(backlog, session, report), {question.id: question for question in asked}
    taken: list[int] = []

    def is_said(question: Question, problem: Problem) -> bool:
        is_alike = same_problem(question.category, question.subject or [], problem.kind, problem.subject)
        return question.category == problem.kind and (
            is_alike or problem.evidence in (question.question, *question.added)
        )

    for problem in sorted(
        report.problems, key=lambda problem: not any(is_said(question, problem) for question in asked)
    ):
        category = next((kind for kind in TRUE_HOLDS if kind == problem.kind), None)
        if question := next((each for each in known.values() if is_said(each, problem)), None):
            taken.append(question.id)
            continue
        still_open = [each for each in known.values() if each.state == "open"]
        named = [each for each in still_open if mentions_id(problem.evidence, each.label)]
        alike = [each for each in still_open if each.category == category and each.id not in taken]
        if question := next(iter(named + alike), None):
            question = replace(question, added=[*question.added, problem.evidence][-_ADDED:])
        elif category:
            meant = [each for each in backlog.unowned(run.project, session) if blockers.same(each, problem)]
            backlog, question = questions.raise_question(
                backlog, run.project, session, category, problem.evidence, meant, run
            )
        if question:
            known[question.id] = replace(question, subject=question.subject or problem.subject)
            backlog = backlog.put(known[question.id])
            taken.append(question.id)
    return backlog


def without_questions(report: Report, open_questions: list[Question]) -> Report:
    """The report without the lines that mention these questions."""
    from stoprule.detect.subject import mentions_id

    others = [each for each in report.problems if not any(mentions_id(each.evidence, h.label) for h in open_questions)]
    return replace(report, problems=others)


def owes_an_answer(backlog: Backlog, session: str) -> bool:
    return any(detection.stage == "due" for detection in backlog.unanswered(session))


def remind(backlog: Backlog, session: str, at_a_stop: bool) -> tuple[Backlog, list[Detection]]:
    """Also returns the detections to remind the session of."""
    detections = [f for f in backlog.open_detections(session) if not f.reminded or (at_a_stop and f.stage == "due")]
    held = {
        detection.report for detection in detections if at_a_stop and detection.stage == "due" and not detection.answer
    } - {0}
    backlog = backlog.put(*(reminded(detection, at_a_stop) for detection in detections))
    # A report gets one held stop, however many of its problems are left.
    return backlog.put(
        *(replace(f, was_held=True) for f in backlog.detections.values() if f.report in held)
    ), detections


def session_ended(backlog: Backlog, session: str, attended: bool = False) -> Backlog:
    """The session's declared blockers go to a person. If one was present, they have seen them, so they are closed."""
    for blocker in backlog.owned_in(session):
        backlog = blockers.lapse(backlog, blocker, "went with its session")
    noticed = {detection.blocker for detection in backlog.detections_at(session, "noticed")}
    is_watched = attended and session not in backlog.runs
    for key in {detection.blocker for detection in backlog.detections_at(session, *OPEN_STAGES)}:
        if (blocker := backlog.blockers[key]).state != "open":
            continue
        if not is_watched and key not in noticed:
            backlog = blockers.stopped_on(backlog, blocker, session, is_watched=False)
        elif blocker.declared and blocker.sessions == [session]:
            backlog = blockers.close(backlog, blocker, "dismissed", _SEEN, session)
    for blocker in [each for each in backlog.blockers.values() if each.state == "raised" and each.hold]:
        if (question := backlog.questions[blocker.hold or 0]).watched_in == session and question.sessions == [session]:
            backlog = blockers.close(backlog, blocker, "dismissed", _SEEN, session)
    detections = backlog.detections_at(session, *OPEN_STAGES)
    return backlog.put(*(replace(detection, stage="closed") for detection in detections))


def _named(reported: list[Blocker], category: TrueHoldKind, question: str) -> list[Blocker]:
    from stoprule.detect.subject import Wording, mentions_id

    wording = Wording(question)
    by_id = [blocker for blocker in reported if mentions_id(question, blocker.label)]
    return by_id or [each for each in reported if each.kind == category or wording.mentions(each.subject)]


def _still_free(backlog: Backlog, keys: list[int]) -> list[Blocker]:
    return [blocker for key in keys if (blocker := backlog.blockers.get(key)) and blockers.can_be_owned(blocker)]


def _reserved(backlog: Backlog, session: str, call: str | None) -> list[Blocker]:
    return [blocker for blocker in backlog.owned_in(session) if call and blocker.owner_call == call]
