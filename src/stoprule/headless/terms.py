"""What a runner works with: its settings, and its hosts with their permissions."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field

from stoprule import hosts
from stoprule.config.read import read_users_table
from stoprule.config.settings import Settings
from stoprule.core.permissions import Grant
from stoprule.core.stop import Diagnosis
from stoprule.errors import BadInput
from stoprule.hosts.launch import Launcher
from stoprule.messages import headless as words
from stoprule.system import paths


@dataclass
class Host:
    name: str
    launcher: Launcher
    args: Sequence[str]
    grant: Grant | None = None
    is_spent: bool = False  # until the runner is started again
    limited_until: float = 0.0
    has_said_billed: bool = False

    @property
    def environment(self) -> dict[str, str]:
        """A host's deny rules can be evaded, so stoprule itself refuses what the host was not told to allow."""
        return {paths.ALLOWED: json.dumps(self.grant.allowed)} if self.grant else {}


@dataclass
class Terms:
    settings: Settings
    checkout: str
    hosts: list[Host] = field(default_factory=list)

    def free_host(self, now: float) -> Host | None:
        return next((host for host in self.hosts if not host.is_spent and host.limited_until <= now), None)

    def missing_host(self) -> Diagnosis | None:
        missing = [host.launcher.program for host in self.hosts if not shutil.which(host.launcher.program)]
        return (
            Diagnosis(cause="platform", rule="host_missing", reason=words.host_missing(missing[0])) if missing else None
        )

    def grant(self, checks: list[str], allow: Sequence[str], allow_edits: bool) -> None:
        for host in self.hosts:
            if allow or allow_edits:
                host.grant = Grant(checks, allow)
            elif host.launcher.narrows(host.args):
                host.grant = Grant(checks, edits=False)


def hosts_named(names: str, first_args: Sequence[str]) -> list[Host]:
    """`first_args` are those after `--`."""
    configured, found = read_users_table("hosts"), list[Host]()
    for name in dict.fromkeys(map(str.strip, names.split(","))):
        own = configured.get(name, {})
        if name not in hosts.NAMES and "command" not in own:
            raise BadInput(
                f"{name!r} is no host; use {', '.join(hosts.NAMES)}, or give it a `command` under [hosts.{name}] "
                f"in {paths.user_config()}."
            )
        args = [*own.get("args", []), *([] if found else first_args)]
        found.append(Host(name, hosts.launcher(name, own.get("command")), args))
    return found
