"""Installing into Codex."""

from __future__ import annotations

import json
import os
import re

from stoprule import limits
from stoprule.errors import BadInput
from stoprule.hosts.registration import UNTRUSTED_PROJECT, Registration, Setup, UserStep, dig, is_within
from stoprule.system import paths, textfile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_TOOLS = "^(collaboration|multi_agent_v1)?({})$"  # v2 joins its namespace to a name with no separator


class CodexSetup(Setup):
    name = program = "codex"
    title = "Codex"
    oldest_version = (0, 177, 3)
    session_variable = "CODEX_SESSION_ID"
    # Codex stores the user's trust by each entry's hash and position, so a changed entry stops running.
    registrations = (
        Registration(event="Stop", gate="open", seconds=180),
        Registration(event="UserPromptSubmit", gate="watch"),
        Registration(event="PreToolUse", gate="command", matcher="Bash"),
        Registration(
            event="PostToolUse",
            gate="always",
            matcher=_TOOLS.format("spawn_agent|followup_task|send_message|send_input"),
        ),
        Registration(event="PostToolUse", gate="mail", matcher=_TOOLS.format("wait_agent")),
        Registration(event="SubagentStart", gate="always"),
        Registration(event="SubagentStop", gate="always"),
        Registration(event="SessionStart", gate="watch"),
        Registration(event="SessionEnd", gate="watch", seconds=3),  # Codex warns about a longer time-out
    )

    def folder(self, project: str | None = None) -> str:
        if project:
            return os.path.join(project, ".codex")
        return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")

    def settings_file(self, project: str | None) -> str:
        return os.path.join(self.folder(project), "hooks.json")

    def entry(self, registration: Registration, command: str) -> dict[str, Any]:
        """Codex runs a hook in the user's own shell, which may be zsh or fish."""
        return super().entry(registration, f"exec sh -c '{command}'")

    def sandbox_advice(self, folder: str) -> str:
        return f"add {folder} to `writable_roots` under `[sandbox_workspace_write]` in {self._config_file()}"

    def steps(self, project: str | None, places: list[tuple[str, int, int]]) -> Iterator[UserStep]:
        import tomllib

        file = self._config_file()
        try:
            config = tomllib.loads(textfile.read(file, limits.SETTINGS)) if os.path.exists(file) else {}
        except (BadInput, ValueError) as error:
            yield UserStep(why="its config cannot be read", how=f"correct this in {file}", lines=[str(error)])
            return
        if False in (dig(config, "features", "hooks"), dig(config, "features", "codex_hooks")):
            yield UserStep(why="hooks are switched off", how=f"under [features] in {file}, set", lines=["hooks = true"])
        if project and dig(config, "projects", project, "trust_level") != "trusted":
            lines = [f"[projects.{json.dumps(project, ensure_ascii=False)}]", 'trust_level = "trusted"']
            yield UserStep(why=UNTRUSTED_PROJECT, how=f"add to {file}", lines=lines)
        if untrusted := [place for place in places if not self._is_trusted(config, project, place)]:
            why = f"it skips a hook until you trust it, and {len(untrusted)} of stoprule's are waiting"
            yield UserStep(why=why, how="start `codex`, and trust them in", lines=["/hooks"])
        roots = dig(config, "sandbox_workspace_write", "writable_roots") or []
        if not is_within(paths.state(), roots) and config.get("sandbox_mode") != "danger-full-access":
            wanted = json.dumps([*roots, paths.state()], ensure_ascii=False)
            yield UserStep(
                why="in its sandbox the agent cannot start a run, nor commit without `codex --add-dir .git`",
                how=f"if you accept that the agent can then change a run's checks, set in {file}",
                lines=["[sandbox_workspace_write]", f"writable_roots = {wanted}"],
                vital=False,
            )

    def _is_trusted(self, config: dict[str, Any], project: str | None, place: tuple[str, int, int]) -> bool:
        event, group, hook = place
        suffix = f":{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{hook}"
        files = (self.settings_file(project), os.path.realpath(self.settings_file(project)))
        states = [dig(config, "hooks", "state", file + suffix) for file in files]
        return any(dig(state, "trusted_hash") and dig(state, "enabled") is not False for state in states)

    def _config_file(self) -> str:
        return os.path.join(self.folder(), "config.toml")


SETUP = CodexSetup()
