"""Installing into Copilot CLI."""

from __future__ import annotations

import json
import os

from stoprule.hosts import lineage
from stoprule.hosts.registration import (
    UNTRUSTED_PROJECT,
    HookPosition,
    Registration,
    Setup,
    UserStep,
    is_within,
    read_settings,
)
from stoprule.hosts.wire import strings
from stoprule.system import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_MANAGED = "/etc/github-copilot/managed-settings.json"
_PROJECT_FILES = ("settings.local.json", "settings.json")


class CopilotSetup(Setup):
    name = program = "copilot"
    title = "Copilot CLI"
    oldest_version = (1, 0, 102)
    session_variable = "COPILOT_AGENT_SESSION_ID"
    blank = {"version": 1}
    registrations = (
        Registration(event="agentStop", gate="open", seconds=180),
        Registration(event="userPromptSubmitted", gate="watch"),
        Registration(event="preToolUse", gate="command", matcher="bash"),
        Registration(event="preToolUse", gate="always", matcher="task"),
        Registration(event="postToolUse", gate="always", matcher="task|write_agent"),
        Registration(event="postToolUse", gate="mail", matcher="read_agent"),
        Registration(event="postToolUseFailure", gate="watch", matcher="task"),
        Registration(event="subagentStart", gate="always"),
        Registration(event="subagentStop", gate="always"),
        Registration(event="sessionStart", gate="watch"),
        Registration(event="sessionEnd", gate="watch"),
    )

    def folder(self, project: str | None = None) -> str:
        if project:
            return os.path.join(project, ".github")
        return os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")

    def settings_file(self, project: str | None) -> str:
        return os.path.join(self.folder(project), "hooks", "stoprule.json")

    def layers(self, project: str) -> list[str]:
        own = [f"{self.folder(git.locate(project).root)}/copilot/{name}" for name in _PROJECT_FILES]
        return [_MANAGED, *own, os.path.join(self.folder(), "settings.json")]

    def switched_off(self, checkout: str) -> Iterator[tuple[str, str]]:
        yield from super().switched_off(checkout)
        for path in (os.path.join(checkout, ".claude", name) for name in _PROJECT_FILES):
            if read_settings(path).get("disableAllHooks"):  # Copilot obeys Claude Code's project settings too
                yield path, "disableAllHooks"
        if read_settings(_MANAGED).get("allowManagedHooksOnly"):
            yield _MANAGED, "allowManagedHooksOnly"

    def skills_folder(self, project: str | None) -> str:
        """With COPILOT_HOME set, Copilot no longer reads the shared folder."""
        moved = not project and os.environ.get("COPILOT_HOME")
        return os.path.join(moved, "skills") if moved else super().skills_folder(project)

    def entry(self, registration: Registration, command: str) -> dict[str, Any]:
        matcher = {"matcher": registration.matcher} if registration.matcher else {}
        return {"type": "command", **matcher, "bash": command, "timeoutSec": registration.seconds}

    def sample_stop(self, session: str, cwd: str) -> dict[str, Any]:
        return {"sessionId": session, "cwd": cwd}

    def shell_session(self) -> str | None:
        """In a helper's shell the variable has an id that no payload has, so use the one that the hook noted."""
        given = super().shell_session()
        is_session = given and os.path.isdir(os.path.join(self.folder(), "session-state", given))
        return given if is_session else lineage.noted(self.program) or given

    def sandbox_advice(self, folder: str) -> str:
        return f"start `copilot` with `--add-dir {folder}`"

    def steps(self, checkout: str, project: str | None, places: list[HookPosition]) -> Iterator[UserStep]:
        config = os.path.join(self.folder(), "config.json")
        trusted = strings(read_settings(config).get("trustedFolders"))
        if project and not is_within(project, trusted):
            how = f"trust the folder when `copilot` asks, or set in {config}"
            lines = [f'"trustedFolders": {json.dumps([*trusted, project])}']
            yield UserStep(why=UNTRUSTED_PROJECT, how=how, lines=lines)


SETUP = CopilotSetup()
