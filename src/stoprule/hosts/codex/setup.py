"""Installing into Codex."""

from __future__ import annotations

import json
import os
import re
import shlex

from stoprule import limits
from stoprule.errors import BadInput
from stoprule.hosts.registration import (
    UNTRUSTED_PROJECT,
    HookPosition,
    Registration,
    Setup,
    UserStep,
    dig,
    is_within,
    main_checkout,
    read_settings,
)
from stoprule.hosts.wire import strings
from stoprule.system import paths, textfile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_SWITCHES = ("hooks", "codex_hooks")
_UNREADABLE = "cannot be read"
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
        """In a linked worktree, Codex reads the main checkout's hooks."""
        return os.path.join(self.folder(project and main_checkout(project)), "hooks.json")

    def entry(self, registration: Registration, command: str) -> dict[str, Any]:
        """Codex runs a hook in the user's own shell, which may be zsh or fish."""
        return super().entry(registration, f"exec sh -c '{command}'")

    def sandbox_advice(self, folder: str) -> str:
        lines = _opening(_read_config(self._config_file()), folder)
        return f"set {', then '.join(f'`{line}`' for line in lines)} in {self._config_file()}"

    def switched_off(self, checkout: str) -> Iterator[tuple[str, str]]:
        managed = [f"/etc/codex/{name}.toml" for name in ("requirements", "managed_config", "config")]
        for path in dict.fromkeys([*managed, os.path.join(self.folder(checkout), "config.toml"), self._config_file()]):
            config = _read_config(path)
            yield from ((path, f"features.{key}") for key in _SWITCHES if dig(config, "features", key) is False)
            if config.get("allow_managed_hooks_only"):
                yield path, "allow_managed_hooks_only"

    def steps(self, checkout: str, project: str | None, places: list[HookPosition]) -> Iterator[UserStep]:
        config = _read_config(file := self._config_file())
        if _UNREADABLE in config:
            yield UserStep(why="its config cannot be read", how=f"correct this in {file}", lines=[config[_UNREADABLE]])
            return
        if project:
            main = main_checkout(project)
            levels = (dig(config, "projects", each, "trust_level") for each in (project, main))
            if next(filter(None, levels), None) != "trusted":
                lines = [f"[projects.{json.dumps(main, ensure_ascii=False)}]", 'trust_level = "trusted"']
                yield UserStep(why=UNTRUSTED_PROJECT, how=f"add to {file}", lines=lines)
            if not os.path.isdir(self.folder(project)):
                why = "a linked worktree gets the main checkout's hooks only if it has a `.codex` folder too"
                yield UserStep(why=why, how="run", lines=[shlex.join(["mkdir", self.folder(project)])])
        if untrusted := [place for place in places if not self._is_trusted(config, project, place)]:
            why = f"it skips a hook until you trust it, and {len(untrusted)} of stoprule's are waiting"
            yield UserStep(why=why, how="start `codex`, and trust them in", lines=["/hooks"])
        if not _may_write(config, paths.state()):
            yield UserStep(
                why="in its sandbox the agent cannot start a run, nor commit without `codex --add-dir .git`",
                how=f"if you accept that the agent can then change a run's checks, set in {file}",
                lines=_opening(config, paths.state()),
                vital=False,
            )

    def _is_trusted(self, config: dict[str, Any], project: str | None, place: HookPosition) -> bool:
        """An approval is stored under the hook's position, with a hash of the hook that was there at the time."""
        import hashlib

        event, group_number, number = place
        file, name = self.settings_file(project), re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
        group = read_settings(file)["hooks"][event][group_number]
        approved = {**group, "event_name": name, "hooks": [{"async": False, **group["hooks"][number]}]}
        spelled = json.dumps(approved, sort_keys=True, separators=(",", ":"))
        wanted = f"sha256:{hashlib.sha256(spelled.encode()).hexdigest()}"
        keys = (f"{each}:{name}:{group_number}:{number}" for each in (file, os.path.realpath(file)))
        states = (dig(config, "hooks", "state", key) for key in keys)
        return any(dig(state, "trusted_hash") == wanted and dig(state, "enabled") is not False for state in states)

    def _config_file(self) -> str:
        return os.path.join(self.folder(), "config.toml")


def _read_config(path: str) -> dict[str, Any]:
    """Empty if the file is missing. If it is broken, the reason is under the key `_UNREADABLE`."""
    import tomllib

    try:
        return tomllib.loads(textfile.read(path, limits.SETTINGS)) if os.path.exists(path) else {}
    except (BadInput, ValueError) as error:
        return {_UNREADABLE: str(error)}


def _profile(config: dict[str, Any]) -> str | None:
    """The permission profile in force, if it is one under which `writable_roots` is ignored."""
    name = config.get("default_permissions")
    return name if isinstance(name, str) and name != ":workspace" else None


def _may_write(config: dict[str, Any], folder: str) -> bool:
    if profile := _profile(config):
        rules = dig(config, "permissions", profile, "filesystem")
        writable = [path for path in rules if rules[path] == "write"] if isinstance(rules, dict) else []
        return profile == ":danger-full-access" or is_within(folder, writable)
    roots = strings(dig(config, "sandbox_workspace_write", "writable_roots"))
    return is_within(folder, roots) or config.get("sandbox_mode") == "danger-full-access"


def _opening(config: dict[str, Any], folder: str) -> list[str]:
    """The lines of config that let the sandboxed shell write to a folder."""
    if (profile := _profile(config)) and not profile.startswith(":"):
        rule = f'{json.dumps(folder, ensure_ascii=False)} = "write"'
        return [f"[permissions.{json.dumps(profile)}.filesystem]", rule]
    roots = [*strings(dig(config, "sandbox_workspace_write", "writable_roots")), folder]
    instead = ['default_permissions = ":workspace"'] if profile else []  # a built-in profile takes no rules
    return [*instead, "[sandbox_workspace_write]", f"writable_roots = {json.dumps(roots, ensure_ascii=False)}"]


SETUP = CodexSetup()
