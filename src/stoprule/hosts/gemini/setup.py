"""Installing into Gemini CLI."""

from __future__ import annotations

import json
import os
import sys

from stoprule import limits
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
from stoprule.system import paths, textfile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# Gemini ignores a sandbox policy that lacks these. They allow no more than its defaults do.
_MODES = (
    "[modes]",
    "plan = { network = false, readonly = true, approvedTools = [] }",
    "default = { network = false, readonly = false, approvedTools = [] }",
    "accepting_edits = { network = false, readonly = false, approvedTools = [] }",
)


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

    def layers(self, project: str) -> list[str]:
        folder = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
        system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{folder}/settings.json"
        defaults = os.path.join(os.path.dirname(system), "system-defaults.json")
        return [system, *super().layers(project), os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or defaults]

    def switched_off(self, checkout: str) -> Iterator[tuple[str, str]]:
        for path in dict.fromkeys(self.layers(checkout)):
            match read_settings(path):
                case {"hooksConfig": {"enabled": False}}:
                    yield path, "hooksConfig.enabled"
                case {"hooksConfig": {"disabled": list(names)}} if "stoprule" in names:
                    yield path, "hooksConfig.disabled"

    def in_its_shell(self) -> bool:
        return bool(os.environ.get("GEMINI_CLI"))

    def shell_session(self) -> str | None:
        return lineage.noted(self.program)

    def sandbox_advice(self, folder: str) -> str:
        if os.environ.get("SANDBOX"):  # set inside `--sandbox`; `toolSandboxing` alone ignores this setting
            return f"add {folder} to `tools.sandboxAllowedPaths` in {self.settings_file(None)}"
        return f"run `stoprule doctor`, and add the lines that it prints to {self._sandbox_policy()}"

    def steps(self, checkout: str, project: str | None, places: list[HookPosition]) -> Iterator[UserStep]:
        yield from self._trust_steps(checkout, project)
        policy = textfile.read(file, limits.SETTINGS) if os.path.exists(file := self._sandbox_policy()) else ""
        if self.setting(checkout, "security", "toolSandboxing") and paths.state() not in policy:
            # The policy goes by a script's first command, and 0.72.0 starts every script with `trap`.
            opening = ["[commands.trap]", f"allowed_paths = {json.dumps([paths.state()], ensure_ascii=False)}"]
            yield UserStep(
                why="in its tool sandbox the agent cannot start a run",
                how=f"if you accept that the agent can then change a run's checks, add to {file}",
                lines=opening if "modes" in policy else [*_MODES, *opening],
                vital=False,
            )

    def _sandbox_policy(self) -> str:
        return os.path.join(self.folder(), "policies", "sandbox.toml")

    def _trust_steps(self, checkout: str, project: str | None) -> Iterator[UserStep]:
        file = self._trust_file()
        why = UNTRUSTED_PROJECT if project else "in a folder that is not trusted it runs no hook, not even the user's"
        for name in _distrusting():
            yield UserStep(why=why, how="run", lines=[f"unset {name}"])
        if self._trusts(checkout):
            return
        if checkout == os.path.realpath(os.path.expanduser("~")):  # never advise trusting the whole home folder
            trusts_none = all(level == "DO_NOT_TRUST" for level in read_settings(file).values())
            yield UserStep(why=why, how="in each project, run", lines=["stoprule doctor"], vital=trusts_none)
        else:
            how = f"trust the folder when `gemini` asks, or add to {file}"
            yield UserStep(why=why, how=how, lines=[json.dumps({checkout: "TRUST_FOLDER"})])

    def is_trusted(self, folder: str) -> bool:
        return not _distrusting() and self._trusts(folder)

    def _trust_file(self) -> str:
        return os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(self.folder(), "trustedFolders.json")

    def _trusts(self, folder: str) -> bool:
        """Of the rules that cover a folder, the one with the longest path decides."""
        # A project's own settings cannot switch folder trust off, so only the home folder's layers are asked.
        asks = self.setting(os.path.dirname(self.folder()), "security", "folderTrust", "enabled") is not False
        if not asks or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return True
        rules = read_settings(self._trust_file())
        covered = {path: os.path.dirname(path) if level == "TRUST_PARENT" else path for path, level in rules.items()}
        matching = [path for path in rules if is_within(folder, [os.path.realpath(covered[path])])]
        return bool(matching) and rules[max(matching, key=len)] in ("TRUST_FOLDER", "TRUST_PARENT")


def _distrusting() -> list[str]:
    """The variables that make Gemini trust no folder."""
    switches = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}
    return [name for name, value in switches.items() if os.environ.get(name) == value]


SETUP = GeminiSetup()
