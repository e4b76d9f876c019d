"""Installing into Claude Code."""

from __future__ import annotations

import os

from stoprule.hosts.registration import Registration, Setup

PLUGIN = "stoprule@stoprule"  # its name, and its marketplace's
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
    )

    def folder(self, project: str | None = None) -> str:
        if project:
            return os.path.join(project, ".claude")
        return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")

    def layers(self, project: str) -> list[str]:
        managed = [f"{folder}/managed-settings.json" for folder in _MANAGED]
        return [*managed, os.path.join(self.folder(project), "settings.local.json"), *super().layers(project)]

    def skills_folder(self, project: str | None) -> str:
        return os.path.join(self.folder(project), "skills")

    def has_plugin(self, project: str) -> bool:
        return bool(self.setting(project, "enabledPlugins", PLUGIN))

    def sandbox_advice(self, folder: str) -> str:
        return f"add {folder} to `sandbox.filesystem.allowWrite` in {self.settings_file(None)}"


SETUP = ClaudeSetup()
