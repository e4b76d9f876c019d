"""A host's settings: where they are, how to read them, and which hooks to register in them."""

from __future__ import annotations

import json
import os
import re

from stoprule import limits
from stoprule.hosts.wire import json_object
from stoprule.record import Record
from stoprule.system import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

HookPosition = tuple[str, int, int]  # of a hook in a settings file: its event, its group and its number there
UNTRUSTED_PROJECT = "it skips the hooks of a project that is not trusted"


class Registration(Record):
    """One hook entry. `gate` tells the shell guard when the event is worth an interpreter:

    open     the session's stops matter, or its checkout has a run with no owner
    watch    the session owns something or has a pending message, or its checkout has a run with no owner
    prompt   the session is watched, or the prompt has a helper's report
    mail     the session has a pending message
    command  the session has a pending message, a helper's command mentions stoprule, or a command adds a worktree
    mention  a command mentions stoprule, or adds a worktree
    always
    wake     not a guard's gate but the waiter, which runs in the background
    """

    event: str
    gate: str
    matcher: str | None = None
    seconds: int = 15


class UserStep(Record):
    """Something that only the user may do, such as granting trust."""

    why: str
    how: str  # a phrase that introduces the lines, such as "add to FILE"
    lines: list[str]
    vital: bool = True  # until it is done, no hook runs


class Setup:
    name: str
    title: str
    program: str
    oldest_version: tuple[int, ...]
    older_fails = False  # an older version is known not to work, and is not merely untested
    session_variable: str | None = None  # has the session's id in the agent's shell
    registrations: tuple[Registration, ...]  # the stop event's entry comes first
    takes_comments = False  # the settings file may have comments
    blank: dict[str, Any] = {}  # the other contents of a settings file that only stoprule uses

    def folder(self, project: str | None = None) -> str:
        """The project's folder for this host, or with None the user's."""
        raise NotImplementedError

    def settings_file(self, project: str | None) -> str:
        return os.path.join(self.folder(project), "settings.json")

    def layers(self, project: str) -> list[str]:
        """The files with the host's own settings. The first that has a setting wins."""
        return [self.settings_file(project), self.settings_file(None)]

    def setting(self, project: str, *keys: str) -> Any:
        values = (dig(read_settings(path), *keys) for path in self.layers(project))
        return next((value for value in values if value is not None), None)

    def may_be_sandboxed(self, project: str, *keys: str) -> bool:
        """Whether this setting is on, or a file that might switch it on cannot be read."""
        return bool(self.setting(project, *keys)) or any(map(fault_in, self.layers(project)))

    def skills_folder(self, project: str | None) -> str:
        """By default, the folder that Codex, Gemini and Copilot all read."""
        return os.path.join(project or os.path.expanduser("~"), ".agents", "skills")

    def entry(self, registration: Registration, command: str) -> dict[str, Any]:
        """What goes into the list for this event."""
        group = {"hooks": [{"type": "command", "command": command, "timeout": registration.seconds}]}
        return {"matcher": registration.matcher, **group} if registration.matcher else group

    def sample_stop(self, session: str, cwd: str) -> dict[str, Any]:
        """A stop payload, with which `install` proves the registered command."""
        return {"hook_event_name": self.registrations[0].event, "session_id": session, "cwd": cwd}

    def switched_off(self, checkout: str) -> Iterator[tuple[str, str]]:
        """Each file with a setting that switches hooks off there, and that setting.

        Overrides in other files are ignored, since a wrong guess would approve hooks that never run.
        """
        for path in dict.fromkeys([*self.layers(checkout), self.settings_file(checkout), self.settings_file(None)]):
            if read_settings(path).get("disableAllHooks"):
                yield path, "disableAllHooks"

    def has_plugin(self, project: str) -> bool:
        """Whether the hooks come from our plugin."""
        return False

    def steps(self, checkout: str, project: str | None, places: list[HookPosition]) -> Iterable[UserStep]:
        """What the user has yet to do for the project's hooks, or with None the user's, to run in that checkout."""
        return ()

    def in_its_shell(self) -> bool:
        """Whether this process has the variables of this host's shell, which it may have only inherited."""
        return bool(os.environ.get(self.session_variable or "", "").strip())

    def is_unattended(self) -> bool:
        """Whether this process's variables say that the session has no person."""
        return False

    def shell_session(self) -> str | None:
        return os.environ.get(self.session_variable or "", "").strip() or None

    def sandbox_advice(self, folder: str) -> str:
        """How the user can let a sandboxed shell write to the state folder."""
        raise NotImplementedError


def main_checkout(folder: str) -> str:
    """The main checkout of the repository, also from a subfolder or a linked worktree."""
    found = git.locate(folder)
    return found.project if git.exists(found.project) else found.root  # a submodule or a bare repository has none


def is_within(path: str, folders: list[str]) -> bool:
    return any(f"{path}/".startswith(os.path.expanduser(folder).rstrip("/") + "/") for folder in folders)


def read_settings(path: str) -> dict[str, Any]:
    """Empty if the file is missing or broken."""
    try:
        return json_object(_text(path))
    except OSError:
        return {}


def fault_in(path: str) -> str | None:
    """Why a settings file that exists cannot be read."""
    try:
        json.loads(_text(path).rstrip() or "{}")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        return str(error)
    return None


def _text(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return without_comments(file.read(limits.SETTINGS))


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def without_comments(text: str) -> str:
    """JSON with its comments blanked out, so that lines and columns stay as they are."""
    pattern = r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*[\s\S]*?\*/'
    return re.sub(pattern, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
