"""Reports of one problem are one blocker, which has one owner at a time."""

from __future__ import annotations

from stoprule.core import events, questions
from stoprule.core.backlog import Backlog, answer, answer_all, reopened
from stoprule.core.host_events import HostEvent
from stoprule.core.records import (
    Blocker,
    BlockerState,
    Detection,
    DetectionAnswer,
    DetectionStage,
    Helper,
    RemoteBlocker,
)
from stoprule.core.sessions import claims_renewed
from stoprule.detect.findings import TRUE_HOLDS, Problem, Report
from stoprule.errors import Refusal
from stoprule.record import Literal, replace
from stoprule.text import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


SILENCE = 2 * 3600  # seconds after which an owner's claim lapses
MAX_OWNERS = 3
UNSETTLED: tuple[BlockerState, ...] = ("open", "owned", "raised")


def same(blocker: Blocker | Problem, problem: Problem) -> bool:
    """A true hold never matches a blocker that agents can fix."""
    from stoprule.detect.subject import same_problem

    same_side = (blocker.verdict == "true_hold") == (problem.verdict == "true_hold")
    alike = problem.evidence == blocker.evidence and bool(problem.subject)
    return same_side and (alike or same_problem(blocker.kind, blocker.subject, problem.kind, problem.subject))


def can_be_owned(blocker: Blocker) -> bool:
    return blocker.state == "open" and blocker.verdict != "true_hold"


def is_silent(blocker: Blocker, now: float) -> bool:
    return blocker.state == "owned" and now - blocker.owner_heard > SILENCE


def lapses_at(blocker: Blocker) -> float:
    """When the owner's claim lapses, unless the owner shows activity before then."""
    return blocker.owner_heard + SILENCE + 1


def require(blocker: Blocker, *states: BlockerState) -> Blocker:
    if blocker.state not in states:
        raise Refusal(f"{blocker.label} is already {blocker.state}; `stoprule blocked list` shows what is open.")
    return blocker


def claimed_fixes(owned: list[Blocker], report: Report, text: str) -> dict[int, str]:
    """For each blocker that its owner's prose calls fixed, the sentence that says so."""
    if report.declared or not owned:
        return {}
    from stoprule.detect.redact import safe
    from stoprule.detect.replies import claimed_fix
    from stoprule.detect.subject import is_fix_of

    claim = claimed_fix(text := safe(text))
    return {each.id: claim for each in owned if claim and is_fix_of(claim, text, each.label, each.subject)}


def take_report(
    backlog: Backlog,
    project: str,
    helper: Helper,
    report: Report,
    delivery: HostEvent,
    fixes: dict[int, str],
    resolved: Sequence[Blocker] = (),
) -> Backlog:
    """Settle the blockers that the helper owns, and record the problems that it reports.

    `resolved` are the project's old blockers, whose notes are shown again if the problem returns.
    """
    problems = [] if report.digest in helper.reports else report.problems  # a report can arrive by two routes
    backlog = take_fixed_lines(backlog, helper.session, report)
    owned = [blocker for blocker in backlog.owned_in(helper.session) if blocker.owner_agent == helper.agent]
    backlog, about = backlog.put(*claims_renewed(owned, backlog.now)), dict[int, Blocker]()
    for blocker in owned if problems or delivery.final else []:
        fix = fixes.get(blocker.id)
        again = [number for number, problem in enumerate(report.problems) if same(blocker, problem)]
        again += [] if fix else [n for n, problem in enumerate(report.problems) if still_stuck_on(blocker, problem)]
        about = dict.fromkeys(again[:1], blocker) | about
        if fix and not again and not delivery.failed:
            backlog = close(backlog, blocker, "resolved", fix, helper.session)
        else:
            why = "reported blocked again" if report.problems else "ended without a fix"
            backlog = lapse(backlog, blocker, "failed" if delivery.failed else why)
    first = backlog.last_detection + 1
    for number, problem in enumerate(problems):
        who = helper.name or helper.agent
        detection = Detection(
            project=project, session=helper.session, reporter=who, blocker=0, at=backlog.now, **vars(problem)
        )
        backlog = _file(backlog, replace(detection, id=first + number, report=first), about.get(number), resolved)
    return backlog


def take_fixed_lines(backlog: Backlog, session: str, report: Report) -> Backlog:
    """`stoprule: fixed B1` counts only if this session reported or owns B1, and B1 is no true hold."""
    for blocker in backlog.blockers.values() if report.fixed else ():
        is_ours = blocker.verdict != "true_hold" and session in (*blocker.sessions, blocker.owner_session)
        is_denied = any(same(blocker, problem) for problem in report.problems)
        notes = [report.fixed[label] for label in (blocker.label, *blocker.aliases) if label in report.fixed]
        if notes and blocker.state in UNSETTLED and is_ours and not is_denied:
            backlog = close(backlog, blocker, "resolved", notes[0] or "fixed", session)
    return backlog


def reserve(backlog: Backlog, blocker: Blocker, session: str, call: str | None) -> Backlog:
    """A foreground helper's call returns only when it has ended, and until then nobody else should start on the fix."""
    owned = with_owner(blocker, "a fix helper that is starting", session, None, backlog.now)
    return backlog.put(replace(owned, owner_call=call))


def assign(
    backlog: Backlog, blocker: Blocker, owner: str, session: str | None, agent: str | None, how: DetectionAnswer
) -> Backlog:
    if require(blocker, "open", "owned").verdict == "true_hold":
        raise Refusal(
            f"{blocker.label} reads as a true hold; use `stoprule blocked raise`, or `dismiss` if it is none."
        )
    blocker = with_owner(blocker, owner, session, agent, backlog.now)
    event = events.BlockerOwned(project=blocker.project, session=session, rule=how, blocker=blocker, text=owner)
    return answer_all(backlog.put(blocker, event), blocker, how, session)


def close(
    backlog: Backlog, blocker: Blocker, state: Literal["resolved", "dismissed"], note: str, session: str | None
) -> Backlog:
    blocker = replace(require(blocker, *UNSETTLED, state), state=state, note=note)
    event = events.BlockerClosed(kind=state, project=blocker.project, session=session, blocker=blocker, text=note)
    backlog = answer_all(backlog.put(blocker, event), blocker, state, session)
    if blocker.hold and (blocker.verdict == "true_hold" or blocker.failed_owners >= MAX_OWNERS):
        return questions.withdraw(backlog, blocker.hold, f"{blocker.label} was {state}")
    return backlog


def lapse(backlog: Backlog, blocker: Blocker, why: str, counts: bool = True) -> Backlog:
    """Take the blocker from its owner. Sessions that left it alone must now act; after three owners, a person must."""
    project, session, text = blocker.project, blocker.owner_session, f"{blocker.owner} {why}"
    blocker = replace(
        with_owner(blocker, None, None, None, 0), failed_owners=blocker.failed_owners + counts, told=False
    )
    backlog = backlog.put(blocker, events.BlockerLapsed(project=project, session=session, blocker=blocker, text=text))
    if blocker.failed_owners >= MAX_OWNERS:
        question = f"{blocker.failed_owners} owners failed to fix {blocker.label}. {helpers_words(blocker)}"
        return questions.raise_question(backlog, project, session, "fix_failed", question, [blocker])[0]
    for detection in backlog.detections_of(blocker):
        if detection.answer == "has_owner" and (not counts or detection.session != session):
            backlog = backlog.put(reopened(detection))
        elif detection.declared and detection.stage == "closed":
            backlog = backlog.put(replace(detection, stage="put_off"))
    return backlog


def stopped_on(backlog: Backlog, blocker: Blocker, session: str, is_watched: bool) -> Backlog:
    """The session has left the blocker without an owner. `is_watched` if a person is sitting there."""
    blocker = replace(blocker, stopped_on=list(dict.fromkeys([*blocker.stopped_on, session])))
    is_grave = blocker.declared or len(blocker.stopped_on) > 1
    stage: DetectionStage = "noticed" if is_grave and is_watched else "closed"
    detections = [
        replace(detection, stage=stage) for detection in backlog.detections_of(blocker) if detection.session == session
    ]
    backlog = backlog.put(blocker, *detections)
    return left_unowned(backlog, blocker, session, is_watched) if is_grave else backlog


def left_unowned(backlog: Backlog, blocker: Blocker, session: str | None, is_watched: bool = False) -> Backlog:
    """Tell a person, once. A declared true hold goes on record as their question."""
    project, run = blocker.project, backlog.runs.get(session)
    if blocker.declared and (category := next((kind for kind in TRUE_HOLDS if kind == blocker.kind), None)):
        question = f"A helper needs a person for this. {helpers_words(blocker)}"
        return questions.raise_question(
            backlog, project, session, category, question, [blocker], is_watched=is_watched
        )[0]
    if blocker.told:
        return backlog
    event = events.BlockerUnowned(project=project, session=session, run=run, blocker=blocker, text=blocker.evidence)
    return backlog.put(replace(blocker, told=not is_watched), replace(event, is_watched=is_watched))


def lapse_silent(backlog: Backlog) -> Backlog:
    for blocker in backlog.blockers.values():
        if is_silent(blocker, backlog.now):
            backlog = lapse(backlog, blocker, "has been silent for two hours")
    return backlog


def split(backlog: Backlog, blocker: Blocker, session: str | None, resolved: Sequence[Blocker]) -> Backlog:
    """Undo a wrong match: the latest report, of this session if it has one, becomes a blocker of its own."""
    if len(detections := backlog.detections_of(require(blocker, *UNSETTLED))) < 2:
        raise Refusal(f"{blocker.label} has only one report, so there is nothing to split off.")
    detection = ([each for each in detections if each.session == session] or detections)[-1]
    backlog, new = _open(backlog, detection, resolved)
    sessions = list(dict.fromkeys(each.session for each in detections if each is not detection))
    return backlog.put(
        replace(blocker, reports=blocker.reports - 1, sessions=sessions),
        _reported_by(backlog, new, detection),
        replace(reopened(detection), blocker=new.id),
        events.BlockerSplit(project=new.project, session=session, blocker=new, text=f"from {blocker.label}"),
    )


def merge(backlog: Backlog, kept: Blocker, gone: Blocker, session: str | None) -> Backlog:
    """Join two blockers that were wrongly kept apart. The kept one takes over any owner or question."""
    if require(kept, *UNSETTLED).id == require(gone, *UNSETTLED).id or kept.project != gone.project:
        raise Refusal("Only two different blockers of one project can be merged; `stoprule blocked list` shows them.")
    if (kept.verdict == "true_hold") != (gone.verdict == "true_hold"):
        raise Refusal(f"Only one of {kept.label} and {gone.label} is a true hold, so they stay apart.")
    further = max(kept, gone, key=lambda blocker: UNSETTLED.index(blocker.state))
    kept = replace(
        with_owner(kept, further.owner, further.owner_session, further.owner_agent, further.owner_heard),
        state=further.state,
        hold=further.hold,
        owner_call=further.owner_call,
        remote_owner=further.remote_owner,
        aliases=[*kept.aliases, gone.label, *gone.aliases],
        reports=kept.reports + gone.reports,
        declared=kept.declared or gone.declared,
        told=kept.told or gone.told,
        sessions=list(dict.fromkeys(kept.sessions + gone.sessions)),
        runs=list(dict.fromkeys(kept.runs + gone.runs)),
        stopped_on=list(dict.fromkeys(kept.stopped_on + gone.stopped_on)),
    )
    detections = [replace(detection, blocker=kept.id) for detection in backlog.detections_of(gone)]
    text = f"into {kept.label}"
    gone = replace(gone, state="dismissed", note=f"merged {text}", reports=0)
    event = events.BlockerMerged(project=gone.project, session=session, blocker=gone, into=kept, text=text)
    backlog = backlog.put(kept, gone, *detections, event)
    if kept.state == "raised" and kept.hold:
        backlog = questions.join(backlog, kept.hold, kept.sessions)
    if kept.state != "open":
        backlog = answer_all(backlog, kept, "has_owner" if kept.state == "owned" else "with_a_person", None)
    return questions.withdraw(backlog, gone.hold, f"{gone.label} was merged {text}") if gone.hold else backlog


def helpers_words(blocker: Blocker) -> str:
    return f"The helper's words: {quoted(blocker.evidence)}"


def still_stuck_on(blocker: Blocker, problem: Problem) -> bool:
    """An owner was sent to one problem, so its blocked report is about that one unless it clearly names another."""
    vague = problem.verdict == "other_blocker" or not problem.subject
    return problem.verdict != "true_hold" and (vague or problem.kind == blocker.kind)


def _file(backlog: Backlog, detection: Detection, known: Blocker | None, resolved: Sequence[Blocker]) -> Backlog:
    """Give a new detection its blocker, which is `known` if the caller has found it already."""
    project, session, problem = detection.project, detection.session, problem_of(detection)
    current = [each for each in backlog.blockers.values() if each.state in UNSETTLED and each.project == project]
    # A helper that names two things in one report means two, however alike they look.
    siblings = [each for each in backlog.detections.values() if each.report == detection.report]
    apart = {each.blocker for each in siblings if each.evidence != detection.evidence}
    if match := known or next((b for b in reversed(current) if b.id not in apart and same(b, problem)), None):
        blocker = backlog.blockers[match.id]
    else:
        backlog, blocker = _open(backlog, detection, resolved)
    detection, run = replace(detection, blocker=blocker.id), backlog.runs.get(session)
    event = events.Detected(project=project, session=session, run=run, rule=detection.rule, fire=detection)
    backlog = backlog.put(detection, _reported_by(backlog, blocker, detection), event)
    if blocker.state == "raised" and blocker.hold:
        return answer(questions.join(backlog, blocker.hold, [session]), [detection], "with_a_person")
    return answer(backlog, [detection], "has_owner") if blocker.state == "owned" else backlog


def problem_of(record: Detection | RemoteBlocker) -> Problem:
    return Problem(verdict=record.verdict, kind=record.kind, evidence=record.evidence, subject=record.subject)


def _open(backlog: Backlog, detection: Detection, resolved: Sequence[Blocker]) -> tuple[Backlog, Blocker]:
    problem = problem_of(detection)
    notes = (old.note for old in reversed(resolved) if old.note and old.verdict != "true_hold" and same(old, problem))
    blocker = Blocker(
        id=backlog.last_blocker + 1,
        project=detection.project,
        kind=detection.kind,
        verdict=detection.verdict,
        subject=detection.subject,
        evidence=detection.evidence,
        earlier_fix=next(notes, None),
        started=backlog.now,
        first_fire=detection.id,
        declared=detection.declared,
    )
    return backlog.put(blocker, events.BlockerOpened(project=detection.project, blocker=blocker)), blocker


def _reported_by(backlog: Backlog, blocker: Blocker, detection: Detection) -> Blocker:
    runs = [run.id] if (run := backlog.runs.get(detection.session)) else []
    sessions, runs = (
        list(dict.fromkeys([*blocker.sessions, detection.session])),
        list(dict.fromkeys(blocker.runs + runs)),
    )
    declared = blocker.declared or detection.declared
    return replace(blocker, reports=blocker.reports + 1, sessions=sessions, runs=runs, declared=declared)


def with_owner(blocker: Blocker, owner: str | None, session: str | None, agent: str | None, now: float) -> Blocker:
    blocker = replace(blocker, owner=owner, owner_session=session, owner_agent=agent, owner_call=None, owner_heard=now)
    return replace(blocker, state="owned" if owner else "open", remote_owner=None)
