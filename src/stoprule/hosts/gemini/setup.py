"""Installing into Gemini CLI."""

from __future__ import annotations

import json
import os

from stoprule.hosts import lineage
from stoprule.hosts.registration import UNTRUSTED_PROJECT, Registration, Setup, UserStep, is_within, read_settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class GeminiSetup(Setup):
    name = program = "gemini"
    title = "Gemini CLI"
    oldest_version = (0, 72, 0)
    takes_comments = True
    registrations = (
        Registration(event="AfterAgent", gate="open", seconds=180),
        Registration(event="BeforeAgent", gate="watch"),
        Registration(event="BeforeTool", gate="mention", matcher="^run_shell_command$"),
        Registration(event="BeforeTool", gate="always", matcher="^invoke_agent$"),
        Registration(event="AfterTool", gate="always", matcher="^invoke_agent$"),
        Registration(event="SessionStart", gate="always"),
        Registration(event="SessionEnd", gate="watch"),
        Registration(event="Notification", gate="watch"),
    )

    def folder(self, project: str | None = None) -> str:
        return os.path.join(project or os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")

    def skills_folder(self, project: str | None) -> str:
        return super().skills_folder(os.path.dirname(self.folder(project)))

    def entry(self, registration: Registration, command: str) -> dict[str, Any]:
        group = super().entry(registration, command)
        # Gemini shows the name while a hook runs, and `hooksConfig.disabled` goes by it.
        group["hooks"][0] |= {"name": "stoprule", "timeout": registration.seconds * 1000}
        return group

    def switched_off(self, settings: dict[str, Any]) -> str | None:
        match settings:
            case {"hooksConfig": {"enabled": False}}:
                return "hooksConfig.enabled"
            case {"hooksConfig": {"disabled": list(names)}} if "stoprule" in names:
                return "hooksConfig.disabled"
        return None

    def in_its_shell(self) -> bool:
        return bool(os.environ.get("GEMINI_CLI"))

    def shell_session(self) -> str | None:
        return lineage.noted(self.program)

    def sandbox_advice(self, folder: str) -> str:
        return f"add {folder} to `tools.sandboxAllowedPaths` in {self.settings_file(None)}"

    def steps(self, project: str | None, places: list[tuple[str, int, int]]) -> Iterator[UserStep]:
        file = os.path.join(self.folder(), "trustedFolders.json")
        if not project or self.setting(project, "security", "folderTrust", "enabled") is False:
            return
        levels = read_settings(file)
        trusted = [path for path, level in levels.items() if level == "TRUST_FOLDER"]
        trusted += [os.path.dirname(path) for path, level in levels.items() if level == "TRUST_PARENT"]
        if not is_within(project, trusted):
            how = f"trust the folder when `gemini` asks, or add to {file}"
            lines = [json.dumps({project: "TRUST_FOLDER"})]
            yield UserStep(why=UNTRUSTED_PROJECT, how=how, lines=lines)


SETUP = GeminiSetup()
