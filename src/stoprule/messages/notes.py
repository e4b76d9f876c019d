"""Every notification that a person can get, and the event that it follows from."""

from stoprule.core import events
from stoprule.core.change import Event
from stoprule.core.records import Budget, Note, NoteEvent, Run
from stoprule.detect.redact import safe
from stoprule.messages.blockers import left_unowned, resolve_command
from stoprule.messages.run import answer_command, next_command, not_merged, resume_command, tell_command
from stoprule.record import replace
from stoprule.text import listed, quoted, span

_FLAGS = 3
_TIME_TO_BACK_OFF = 15  # seconds in which a waiter, if there is one, takes over and cancels the note
NOBODY = "Nobody will be notified if a run needs a person; to change that, add `urls` under [notify] in {}."
TIME_TO_SEE = 15 * 60  # seconds that a person who is sitting at a session gets to react to a notice


def about(event: Event, shared: Budget | None, now: float) -> Note | None:
    """`shared` is the budget of the event's run."""
    match event:
        case events.RunMoved(kind="done", run=run, flags=flags):
            first = (
                f"U{run.reason[1:].removesuffix('.')}." if run.reason else f"Green: {listed(list(run.gates.checks))}."
            )
            more = [f"And {len(flags) - _FLAGS} more flags."] if flags[_FLAGS:] else []
            unmerged = [f"{not_merged(run.plan)}."] if run.plan and run.plan.unmerged else []
            lines = [first, *flags[:_FLAGS], *more] if run.reason else [*flags[:_FLAGS], *more, first]
            return _of_run(run, "done", "is done", "\n".join([*unmerged, *lines]), f"stoprule review {run.name}")
        case events.RunMoved(kind="escalated", run=run) if shared and run.escalation and not run.escalation.hold:
            news = f"needs you ({run.escalation.cause})"
            # The runner may be waiting for an answer, and then a second `headless` would be refused.
            command = tell_command(run) if run.escalation.rule == "parked" else next_command(run, shared, now)
            return _of_run(run, "escalated", news, run.reason or "", command)
        case events.RunMoved(kind="paused", run=run, by_agent=True):
            return _of_run(run, "paused", "was paused by its agent", run.reason or "It gave no reason.")
        case events.RunMoved(kind="cancelled", run=run, by_agent=True):
            return _of_run(run, "cancelled", "was cancelled by an agent", "It is over, unfinished.", "stoprule log")
        case events.RunReleased(run=run, abandoned=True):
            return _of_run(run, "owner_gone", "lost its owner", "Its session ended, and the run is unfinished.")
        case events.RunnerLeft(run=run, abandoned=str(how)):
            return _of_run(run, "owner_gone", "lost its runner", f"Its runner {how}, and the run is unfinished.")
        case events.RunIdle(kind="silent", run=run):
            why = "Its host may have been killed, or a helper may hang." if run.owner else "No session owns it."
            return _of_run(run, "silent", "has gone silent", f"It has shown {event.text}. {why} {_where(run)}")
        case events.RunIdle(kind="permission_prompt", run=run, is_news=True):
            body = f"It met {event.text}, which can be answered only in its terminal. {_where(run)}"
            return _of_run(run, "permission_prompt", "needs a nudge", body)
        case events.RunIdle(run=run, is_news=True):
            body = f"Its session {run.owner} met {event.text}. If it sits idle, go to it, or resume the run in another."
            return replace(
                _of_run(run, event.kind, "needs a nudge", body), due=now + _TIME_TO_BACK_OFF * event.may_pass
            )
        case events.LimitLasts(run=run, resets_at=resets_at):
            reset = f" The host says that it resets in {span(max(0, resets_at - now))}." if resets_at else ""
            body = f"It will go on by itself when it can: {run.reason}.{reset}"
            return _of_run(run, "usage_limit", "is waiting out a usage limit", body, "stoprule status")
        case events.StepTaken(run=run, is_news=True) if run.unit:
            body = f"{quoted(safe(run.unit.title), 100)}: {run.reason}"
            what = f"unit {run.unit.number}" if run.unit.number else "the work after its last unit"
            return _of_run(run, "parked", f"has parked {what}", body, tell_command(run))
        case events.StepTaken(run=run, is_news=True):
            return _of_run(run, "left_out", "has left out your commits", event.text or "", "stoprule status")
        case events.QuestionRaised(hold=hold) | events.QuestionUnwatched(hold=hold):
            title = f"{hold.label} needs your decision ({hold.category})"
            body = "\n".join([hold.question, *(f"- {option}" for option in hold.options)])
            note = _of_event(event, "hold", hold.label, title, body, answer_command(hold.id))
            return _unless_seen(note, hold.watched_in, now)
        case events.BlockerUnowned(blocker=blocker):
            title, body = f"{blocker.label} ({blocker.kind}) has no owner", left_unowned(blocker)
            note = _of_event(event, "unowned_blocker", blocker.label, title, body, resolve_command(blocker))
            return _unless_seen(note, event.session if event.is_watched else None, now)
        case events.MessageClosed(message=message) if not (message.applied or message.is_watched):
            label = f"{message.target}@{message.machine}"
            title = f"your message to {label} was not applied"
            return _of_event(event, "team_message", label, title, message.outcome or "", "stoprule status --team")
    return None


def trial(project: str) -> Note:
    body = "Notifications reach you here."
    return Note(event="test", project=project, title="stoprule test", body=body, command="stoprule status")


def hook_fault(project: str, session: str, fault: str) -> Note:
    body = f"The hook failed in session {session}, so nothing keeps that at work. The fault: {fault}"
    return Note(event="hook_fault", project=project, title="the hook has failed", body=body, command="stoprule doctor")


def runner_stopped(run: Run, error: Exception) -> Note:
    body = f"Its runner cannot write to the store ({error}), and has stopped. See whether the disk is full."
    return _of_run(run, "owner_gone", "lost its runner", body)


def how_to_reply(code: str, url: str) -> str:
    return f"Or send this to the topic {url.rstrip('/').rpartition('/')[2]}: {code} YOUR ANSWER"


def reply_taken(asked: Note, text: str, heard: bool, runs: list[Run]) -> Note:
    stuck = next((run for run in runs if run.state == "escalated"), None)
    if heard and not stuck:
        return _reply(asked, "your answer was delivered", f"{quoted(text)} The work goes on.")
    what = f"The run still needs you: {stuck.reason}" if stuck else "No idle session was there to wake."
    command = "stoprule status" if stuck or not runs else resume_command(runs[0])
    return replace(_reply(asked, "your answer is on record", f"{quoted(text)} {what}"), command=command)


def reply_refused(asked: Note, why: str) -> Note:
    return _reply(asked, "your reply changed nothing", why)


def _reply(asked: Note, news: str, body: str) -> Note:
    subject = asked.about if asked.event == "hold" else f"run {asked.run}"
    return Note(event="reply", project=asked.project, run=asked.run, title=f"{subject}: {news}", body=body)


def _where(run: Run) -> str:
    return f"Go to session {run.owner}, in {run.place.checkout}." if run.owner else f"It is in {run.place.checkout}."


def _of_run(run: Run, event: NoteEvent, news: str, body: str, command: str | None = None) -> Note:
    title, command = f"run {run.name} {news}", command or resume_command(run)
    return Note(
        event=event, project=run.project, run=run.name, about=f"run {run.id}", title=title, body=body, command=command
    )


def _of_event(event: Event, name: NoteEvent, label: str, title: str, body: str, command: str) -> Note:
    run = event.run.name if event.run else None
    return Note(event=name, project=event.project, run=run, about=label, title=title, body=body, command=command)


def _unless_seen(note: Note, session: str | None, now: float) -> Note:
    return replace(note, due=now + TIME_TO_SEE, unless_typed_in=session) if session else note
