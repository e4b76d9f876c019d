"""What stoprule remembers of a session: its pending messages, the payloads that it has sent, and its helpers."""

from stoprule.core.host_events import HostEvent
from stoprule.core.records import Blocker, Helper, HelperMode, Question, Run, Session
from stoprule.errors import Refusal
from stoprule.record import Any, replace
from stoprule.text import digest

_PENDING = 20  # pending messages kept for a session that is not listening
_PAYLOADS = 12
_CALLS = 50
_REPORTS = 20
_TRANSCRIPTS = 20


def post(session: Session, line: str, is_answer: bool = False, wakes: bool = False) -> Session:
    session = replace(session, has_answer=session.has_answer or is_answer, wakes=session.wakes or is_answer or wakes)
    return replace(session, mail=[*session.mail, line][-_PENDING:])


def messages_delivered(session: Session) -> Session:
    return replace(session, mail=[], has_answer=False, wakes=False)


def waiter_started(session: Session) -> Session:
    return replace(session, has_waiter=True)


def ended(session: Session) -> Session:
    return replace(session, ended=True, finished=None, has_waiter=False, scheduled=[])


def resumed(session: Session) -> Session:
    return replace(session, ended=False)


def run_moved(session: Session, run: Run, now: float) -> Session:
    """The session's run has changed state. While it is paused, no pending message wakes the session or holds a stop."""
    if run.state == "escalated":
        return handed_back(session, now)
    if run.state == "done" and run.restart is None:
        return replace(session, finished=run.id)
    return replace(session, has_answer=False, wakes=False) if run.state == "paused" else session


def is_due_a_wake(session: Session, run: Run | None, now: float) -> bool:
    """Pending messages wait during a usage limit, and while the run is paused."""
    if not session.has_waiter or (run and run.runner):
        return False
    if run and run.retry_at:
        return run.retry_at <= now
    return session.wakes and not (run and run.state == "paused")


def handed_back(session: Session, now: float, scheduled: list[str] | None = None) -> Session:
    """The agent has stopped or escalated. Only what a person types after this can be a reply to that."""
    session = replace(session, finished=None) if session.finished else session
    session = replace(session, handed_back=now) if session.typed > session.handed_back else session
    return replace(session, scheduled=[_key(prompt) for prompt in scheduled]) if scheduled else session


def prompted(session: Session, prompt: str, now: float) -> Session | None:
    """None if no person typed the prompt. A host does not mark a scheduled prompt, so it is known by its text."""
    return None if _key(prompt) in session.scheduled else replace(session, typed=now, ended=False)


def require_a_person(
    session: Session, unattended: bool, runs: list[Run], questions: list[Question], since: float | None
) -> None:
    """An agent may relay a person's decision only if one can have typed it after `since`, when it was asked for."""
    has_stake = any(run.owner == session.id for run in runs) or any(
        session.id in question.sessions for question in questions
    )
    if unattended or any(run.runner == session.id for run in runs):
        raise Refusal("Only a person can decide this, and none is in this session; go on with other work, or stop.")
    if has_stake and session.typed <= (since or session.handed_back):
        raise Refusal(
            "Only a person can decide this, and none has typed in this session since the question arose; "
            "a person can answer in the chat, or run this from a terminal of their own."
        )


def may_resume(session: Session, run: Run, is_unattended: bool) -> bool:
    """An agent lifts a person's pause only if a person has typed in its session since."""
    return not run.paused_by_a_person or (not is_unattended and session.typed > run.paused_by_a_person)


def payload_arrived(session: Session, via: str, digest: str) -> tuple[Session, bool]:
    """Also returns whether the payload is new. With two registrations, every event arrives twice.

    Two real stops can have identical payloads, so this counts: the nth copy from one registration is new unless
    another has brought n copies too.
    """
    counts = session.deliveries.get(digest, {})
    handled = max(counts.values(), default=0)
    count = max(counts.get(via, 0) + 1, handled)
    others = [entry for entry in session.deliveries.items() if entry[0] != digest][1 - _PAYLOADS :]
    return replace(session, deliveries=dict(others) | {digest: counts | {via: count}}), count > handled


def heard_from(session: Session, transcript: str | None, now: float) -> Session:
    known = [each for each in session.transcripts if each != transcript] + ([transcript] if transcript else [])
    return replace(session, heard=now, transcripts=known[-_TRANSCRIPTS:], seeks_transcript=False)


def took_a_run(session: Session) -> Session:
    return replace(session, seeks_transcript=not session.transcripts)


def call_began(session: Session, call: str | None, last_detection: int) -> Session:
    return replace(session, calls=dict([*session.calls.items(), (call, last_detection)][-_CALLS:])) if call else session


def last_detection_before(session: Session, helper: Helper, delegated: HostEvent, last_detection: int) -> int:
    """The last detection that the coordinator can have known of when it started this helper."""
    if delegated.call in session.calls:
        return session.calls[delegated.call or ""]
    if helper.after_fire is not None:
        return helper.after_fire
    # such a helper began long before this event
    return 0 if delegated.mode == "foreground" or helper.reports else last_detection


def helper_called(helper: Helper, mode: HelperMode | None, now: float) -> Helper:
    return replace(helper, started=now, mode=mode, reports=[])


def helper_started(helper: Helper, last_detection: int, now: float) -> Helper:
    after_fire = last_detection if helper.after_fire is None else helper.after_fire
    return replace(
        helper, started=helper.started or now, after_fire=after_fire, running=True, reports=[], long_report=None
    )


def helper_delegated(helper: Helper, delegated: HostEvent, now: float) -> Helper:
    if not helper.started:  # the host's own start event has not come
        helper = replace(helper, started=now, running=delegated.mode != "foreground" and not helper.reports)
    owes_report = delegated.mode == "background" and not helper.reports
    return replace(helper, name=delegated.name, mode=delegated.mode, owes_report=owes_report)


def helper_resumed(helper: Helper) -> Helper:
    mode: HelperMode = "teammate" if helper.mode == "teammate" else "background"
    return replace(helper, running=True, reports=[], long_report=None, mode=mode, owes_report=mode == "background")


def helper_stopped(helper: Helper, long_report: dict[str, Any] | None) -> Helper:
    return replace(helper, running=False, long_report=long_report)


def helper_reported(helper: Helper, digest: str, final: bool) -> Helper:
    helper = replace(helper, reports=[*helper.reports, digest][-_REPORTS:])
    return helper_gone(helper) if final else helper


def helper_gone(helper: Helper) -> Helper:
    return replace(helper, running=False, owes_report=False)


def report_arrived(run: Run) -> Run:
    return replace(run, state="active", reason=None) if run.state == "waiting" else run


def claims_renewed(owned: list[Blocker], now: float) -> list[Blocker]:
    """The owner of these blockers has shown activity."""
    return [replace(blocker, owner_heard=now) for blocker in owned]


def completed(event: HostEvent, helpers: list[Helper], run: Run | None) -> HostEvent | None:
    """Fill in what the host leaves out, from our record of the helpers. None if the event does not count."""
    if asked := event.unsigned_at:
        # The coordinator runs nothing while a foreground helper works. That is a guess, so it is made only in a run.
        at_work = (
            h for h in helpers if run and h.mode == "foreground" and h.running and run.started < h.started < asked
        )
        return replace(event, agent=next((helper.agent for helper in at_work), None))
    if event.kind == "report" and event.mode:
        return event if any(h.agent == event.helper and h.mode == event.mode for h in helpers) else None
    if event.kind == "end" and not event.final:
        return None if any(helper.running and helper.mode == "background" for helper in helpers) else event
    return event


def never_ran(stop: HostEvent, helpers: list[Helper]) -> list[Helper]:
    """No call is running at a stop, so a foreground helper that still seems to run was denied or cancelled."""
    return [replace(h, running=False) for h in helpers if stop.running is None and h.running and h.mode == "foreground"]


def _key(prompt: str) -> str:
    return digest(prompt.strip().encode(errors="replace"))
