"""What a host says about how to install into it."""

from __future__ import annotations

from stoprule.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Registration(Record):
    """One hook entry. Its gate tells the shell guard when the event is worth an interpreter:

    open     the session's stops matter, or its checkout has a run with no owner
    watch    the session owns something or has something to hear, or its checkout has a run with no owner
    prompt   the session is watched, or the prompt holds a helper's report
    command  the session has something to hear, or a helper's command mentions stoprule
    always
    """

    event: str
    gate: str
    matcher: str | None = None
    seconds: int = 15


class Setup:
    name: str
    title: str
    program: str
    oldest_version: tuple[int, ...]
    session_variable: str | None = None  # holds the session's id in the agent's shell
    registrations: tuple[Registration, ...]

    def settings_file(self, project: str | None) -> str:
        """The project's, or with None the user's."""
        raise NotImplementedError

    def skills_folder(self, project: str | None) -> str:
        raise NotImplementedError

    def entry(self, registration: Registration, command: str) -> dict[str, Any]:
        """What goes into the list for this event."""
        group = {"hooks": [{"type": "command", "command": command, "timeout": registration.seconds}]}
        return {"matcher": registration.matcher, **group} if registration.matcher else group

    def sample_stop(self, session: str, cwd: str) -> dict[str, Any]:
        """A stop payload, with which `install` proves the registered command."""
        return {"hook_event_name": self.registrations[0].event, "session_id": session, "cwd": cwd}

    def switched_off(self, settings: dict[str, Any]) -> str | None:
        """The setting, if any, with which the user has switched all hooks off."""
        return None

    def sandbox_advice(self, folder: str) -> str:
        """How the user can let a sandboxed shell write to the state folder."""
        raise NotImplementedError
