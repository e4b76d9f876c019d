"""One package for each agent CLI. An adapter translates, and never decides.

__init__.py  `parse` and `render`: its hook payloads and output. The hook imports this
setup.py     `SETUP`: where its settings live and which events to register
headless.py  `LAUNCHER`: how to start a session without a terminal, and read its output
"""

from __future__ import annotations

import os

from stoprule.errors import BadInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    from stoprule.core.host_events import HostEvent, Reply
    from stoprule.hosts.launch import Launcher
    from stoprule.hosts.registration import Setup

    class Adapter(Protocol):
        def parse(self, payload: dict[str, Any]) -> list[HostEvent]: ...
        def render(self, payload: dict[str, Any], answer: Reply) -> dict[str, Any]: ...


NAMES = ("claude", "codex", "gemini", "copilot")
SESSION_VARIABLE = "STOPRULE_SESSION_ID"  # names the session where no host does


def adapter(host: str) -> Adapter:
    """Only the host that is asked for is imported, since the hook pays for every module."""
    match host:
        case "claude":
            from stoprule.hosts import claude

            return claude
        case "codex":
            from stoprule.hosts import codex

            return codex
        case "gemini":
            from stoprule.hosts import gemini

            return gemini
        case "copilot":
            from stoprule.hosts import copilot

            return copilot
    raise _unknown(host)


def setup(host: str) -> Setup:
    from stoprule.hosts.claude import setup as claude
    from stoprule.hosts.codex import setup as codex
    from stoprule.hosts.copilot import setup as copilot
    from stoprule.hosts.gemini import setup as gemini

    if host not in NAMES:
        raise _unknown(host)
    return {"claude": claude.SETUP, "codex": codex.SETUP, "gemini": gemini.SETUP, "copilot": copilot.SETUP}[host]


def launcher(host: str, command: list[str] | None = None) -> Launcher:
    """`command` is that of `[hosts.NAME]` in the user's config."""
    from stoprule.hosts.claude.headless import LAUNCHER as CLAUDE
    from stoprule.hosts.codex.headless import LAUNCHER as CODEX
    from stoprule.hosts.command import CommandLauncher
    from stoprule.hosts.copilot.headless import LAUNCHER as COPILOT
    from stoprule.hosts.gemini.headless import LAUNCHER as GEMINI

    if command:
        return CommandLauncher(host, command)
    if host not in NAMES:
        raise _unknown(host)
    return {"claude": CLAUDE, "codex": CODEX, "gemini": GEMINI, "copilot": COPILOT}[host]


def present() -> list[Setup]:
    """The hosts whose program is on PATH, or whose folder exists."""
    import shutil

    return [host for host in map(setup, NAMES) if shutil.which(host.program) or os.path.isdir(host.folder())]


def calling_host() -> Setup | None:
    """The host whose shell is running this command. If one host was started from another, the inner one."""
    from stoprule.hosts import lineage

    around = {host.program: host for host in map(setup, NAMES) if host.in_its_shell()}
    nearest = lineage.nearest(list(around)) if len(around) > 1 else None
    return around[nearest[0]] if nearest else next(iter(around.values()), None)


def calling_session() -> str | None:
    """The agent session whose shell is running this command."""
    host = calling_host()
    return (host.shell_session() if host else None) or os.environ.get(SESSION_VARIABLE, "").strip() or None


def in_a_sandbox() -> bool:
    """Whether this command is run by an agent whose shell is sandboxed, as far as its host lets that be seen."""
    if any(map(os.environ.get, ("SANDBOX_RUNTIME", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"))):
        return True
    from stoprule.system import git

    host, switches = calling_host(), (("sandbox", "enabled"), ("security", "toolSandboxing"))
    return host is not None and any(host.setting(git.locate(".").root, *keys) for keys in switches)


def _unknown(host: str) -> BadInput:
    return BadInput(f"There is no host {host!r}; use one of {', '.join(NAMES)}.")
