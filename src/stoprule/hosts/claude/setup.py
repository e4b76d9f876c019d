"""Installing into Claude Code."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator

from stoprule.hosts.claude import ATTENDED
from stoprule.hosts.registration import Registration, Setup, main_checkout, read_settings
from stoprule.hosts.wire import strings
from stoprule.record import Any

PLUGIN = "stoprule@stoprule"  # the plugin's name, and its marketplace's
_LONGEST_WAIT = 7 * 86400  # seconds; the host then ends the waiter
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class ClaudeSetup(Setup):
    name = program = "claude"
    title = "Claude Code"
    oldest_version = (2, 1, 132)  # the first to give the shell a session id
    older_fails = True
    session_variable = "CLAUDE_CODE_SESSION_ID"
    registrations = (
        Registration(event="Stop", gate="open", seconds=180),
        Registration(event="UserPromptSubmit", gate="prompt"),
        Registration(event="PreToolUse", gate="command", matcher="Bash"),
        Registration(event="PreToolUse", gate="always", matcher="Agent"),
        Registration(event="PostToolUse", gate="always", matcher="Agent|SendMessage"),
        Registration(event="PostToolUseFailure", gate="watch", matcher="Agent"),
        Registration(event="SubagentStart", gate="always"),
        Registration(event="SubagentStop", gate="always"),
        Registration(event="SessionStart", gate="watch"),
        Registration(event="SessionEnd", gate="watch"),
        Registration(event="StopFailure", gate="watch"),
        Registration(event="PermissionRequest", gate="watch"),
        Registration(event="Stop", gate="wake", seconds=_LONGEST_WAIT),
        Registration(event="StopFailure", gate="wake", seconds=_LONGEST_WAIT),
    )

    def folder(self, project: str | None = None) -> str:
        if project:
            return os.path.join(project, ".claude")
        return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")

    def layers(self, project: str) -> list[str]:
        """The main checkout's local settings apply in a subfolder and a linked worktree too, and win there."""
        local = [os.path.join(self.folder(each), "settings.local.json") for each in (main_checkout(project), project)]
        return [*_managed_files(), *local, *super().layers(project)]

    def switched_off(self, checkout: str) -> Iterator[tuple[str, str]]:
        yield from super().switched_off(checkout)
        for path in _managed_files():
            policy = read_settings(path)
            if policy.get("allowManagedHooksOnly"):
                yield path, "allowManagedHooksOnly"
            locked = policy.get("strictPluginOnlyCustomization")
            if (locked is True or "hooks" in strings(locked)) and not self.has_plugin(checkout):
                yield path, "strictPluginOnlyCustomization"
        for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"):
            if os.environ.get(name, "").lower() in ("1", "true", "yes", "on"):
                yield "this shell", name

    def skills_folder(self, project: str | None) -> str:
        return os.path.join(self.folder(project), "skills")

    def entry(self, registration: Registration, command: str) -> dict[str, Any]:
        group = super().entry(registration, command)
        if registration.gate == "wake":
            group["hooks"][0]["asyncRewake"] = True
        return group

    def is_unattended(self) -> bool:
        return os.environ.get(ATTENDED) == "0"

    def has_plugin(self, project: str) -> bool:
        return bool(self.setting(project, "enabledPlugins", PLUGIN))

    def sandbox_advice(self, folder: str) -> str:
        return f"add {folder} to `sandbox.filesystem.allowWrite` in {self.settings_file(None)}"


def _managed_files() -> list[str]:
    """The administrator's settings. A later drop-in wins over an earlier one, and any over the main file."""
    drop_ins = [path for folder in _MANAGED for path in glob.glob(f"{folder}/managed-settings.d/*.json")]
    return [*sorted(drop_ins, reverse=True), *(f"{folder}/managed-settings.json" for folder in _MANAGED)]


SETUP = ClaudeSetup()
