"""Every notification that a person can get."""

from __future__ import annotations

from stoprule.core.model import Hold, Note, Run
from stoprule.messages.run import resume_command
from stoprule.messages.trap import answer_command
from stoprule.text import listed


def done(run: Run, doubt: str | None) -> Note:
    body = f"Unverified: {doubt}." if doubt else f"Green: {listed(list(run.checks))}."
    return _about(run, "done", "is done", body, "stoprule status")


def escalated(run: Run, reason: str, command: str) -> Note:
    return _about(run, "escalated", f"needs you ({run.cause})", reason, command)


def paused_by_agent(run: Run, reason: str) -> Note:
    return _about(run, "paused", "was paused by its agent", reason or "It gave no reason.")


def cancelled_by_agent(run: Run) -> Note:
    return _about(run, "cancelled", "was cancelled by an agent", "It is over, unfinished.", "stoprule log")


def lost_owner(run: Run) -> Note:
    return _about(run, "owner_gone", "lost its owner", "Its session ended, and the run is unfinished.")


def lost_runner(run: Run) -> Note:
    return _about(run, "owner_gone", "lost its runner", "Its runner was killed, and the run is unfinished.")


def needs_a_nudge(run: Run, event: str, why: str) -> Note:
    body = f"Its session {run.owner} met {why}. If it sits idle, go to it, or resume the run in another."
    return _about(run, event, "needs a nudge", body)


def hold_raised(hold: Hold, run: Run | None) -> Note:
    return Note(
        event="hold",
        project=hold.project,
        run=run.name if run else None,
        title=f"{hold.label} needs your decision ({hold.category})",
        body=hold.question,
        command=answer_command(hold),
    )


def trial(project: str) -> Note:
    body = "Notifications reach you here."
    return Note(event="test", project=project, title="stoprule test", body=body, command="stoprule status")


def _about(run: Run, event: str, news: str, body: str, command: str | None = None) -> Note:
    title, command = f"run {run.name} {news}", command or resume_command(run)
    return Note(event=event, project=run.project, run=run.name, title=title, body=body, command=command)
