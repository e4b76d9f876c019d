"""One package for each agent CLI. An adapter translates, and never decides.

hook.py      `parse` and `render`: its payloads and its output. Part of the hot path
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
    found: Adapter = _module(host, "hook")
    return found


def setup(host: str) -> Setup:
    found: Setup = _module(host, "setup").SETUP
    return found


def launcher(host: str) -> Launcher:
    found: Launcher = _module(host, "headless").LAUNCHER
    return found


def present() -> list[Setup]:
    """The hosts whose program is on PATH, or whose folder exists."""
    import shutil

    return [host for host in map(setup, NAMES) if shutil.which(host.program) or os.path.isdir(host.folder())]


def calling_host() -> Setup | None:
    """The host whose shell is running this command. Where one was started from another's shell, it is the inner one."""
    from stoprule.hosts import lineage

    around = {host.program: host for host in map(setup, NAMES) if host.in_its_shell()}
    nearest = lineage.nearest(list(around)) if len(around) > 1 else None
    return around[nearest[0]] if nearest else next(iter(around.values()), None)


def calling_session() -> str | None:
    """The agent session whose shell is running this command."""
    host = calling_host()
    return (host.shell_session() if host else None) or os.environ.get(SESSION_VARIABLE, "").strip() or None


def _module(host: str, name: str) -> Any:
    if host not in NAMES:
        raise BadInput(f"There is no host {host!r}; use one of {', '.join(NAMES)}.")
    return __import__(f"stoprule.hosts.{host}.{name}", fromlist=["_"])
