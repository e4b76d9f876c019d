"""A throw-away home and git project in which a real host talks to the scripted model."""

import itertools
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from stoprule import hosts
from stoprule.hosts.launch import Launch
from stoprule.testing import isolation
from stoprule.testing.claude import ClaudeApi
from stoprule.testing.codex import CodexApi
from stoprule.testing.copilot import CopilotApi
from stoprule.testing.gemini import GeminiApi
from stoprule.testing.isolation import IsolatedJob, Typing
from stoprule.testing.model import HostApi
from stoprule.testing.opencode import OpenCodeApi
from stoprule.testing.script import MAIN, SIDE, Recording, Script, ScriptError, Units

HOSTS = {"claude": ClaudeApi(), "codex": CodexApi(), "gemini": GeminiApi(), "copilot": CopilotApi()}
_APIS = {**HOSTS, "opencode": OpenCodeApi()}


class RunOptions(TypedDict, total=False):
    main: Script  # the coordinator's steps; sessions that follow one another take them in turn
    helpers: Mapping[str, Script]  # by a key to be found in the helper's brief
    units: Units
    side: Script  # answers to the host's own calls
    env: Mapping[str, str]  # on top of the box's
    cwd: Path
    timeout: float
    linger: float  # seconds that processes left behind get to finish, such as a hook that the host did not wait for


class Box:
    """Files are kept from one run to the next; processes are not. Nothing is inherited from the environment."""

    def __init__(self, host: str, root: Path, cli: Path, cache: Path | None = None) -> None:
        """Fill the folder `root`. Boxes may share a `cache`, into which Copilot unpacks 235 MB."""
        self.host = host
        self.root = root.resolve()
        self.home = self.root / "home"
        self.project = self.home / "project"
        self.state = self.home / ".local/state/stoprule"
        self.bin = self.root / "bin"
        self.env = {
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PATH": _search_path(self.bin),
            "SHELL": shutil.which("bash") or "/bin/sh",
            "TERM": "dumb",
            "TMPDIR": str(self.root / "tmp"),
            "XDG_CACHE_HOME": str(cache or self.home / ".cache"),
        }
        self._last_pids = itertools.cycle(range(1000, 32000, 1000))
        for folder in (self.project, self.bin, self.root / "tmp", self.home / ".local/state"):
            folder.mkdir(parents=True)
        self._apis: list[HostApi] = []
        self.add_host(host, cli)
        self.write(self.home / ".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
        self.write("README.md", "A project to try things in.\n")
        for args in (["init", "-qb", "main"], ["add", "README.md"], ["commit", "-qm", "Start"]):
            subprocess.run(["git", *args], cwd=self.project, env=self.env, check=True)

    def add_host(self, host: str, cli: Path) -> None:
        """The hosts of one box share its scripts, and must each speak a different API."""
        self._apis.append(api := _APIS[host])
        self.env |= api.env(self.home)
        (self.bin / host).symlink_to(cli.resolve())
        for name, text in api.files(self.project).items():
            self.write(self.home / name, text)

    def write(self, path: Path | str, text: str) -> Path:
        """Write a file and the folders above it. A relative path starts at the project."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return file

    def permissions(self, mode: str | None = None, trust: bool = True) -> list[str]:
        """The flags that `ask` grants, for passing to a command that starts the host itself."""
        return _APIS[self.host].permissions(mode, trust, [self.project / ".git", self.home / ".local/state"])

    def command(self, prompt: str, args: Sequence[str] = (), mode: str | None = None, trust: bool = True) -> list[str]:
        """The command line of one headless session.

        `mode` is the host's own name for a permission or sandbox mode. `trust=False` leaves out the flag with which
        Codex and Gemini run hooks that nobody has approved.
        """
        launch = Launch(prompt, str(uuid.uuid4()), args=[*self.permissions(mode, trust), *args])
        return hosts.launcher(self.host).command(launch)

    def ask(
        self,
        prompt: str,
        *,
        args: Sequence[str] = (),
        mode: str | None = None,
        trust: bool = True,
        **options: Unpack[RunOptions],
    ) -> Recording:
        """Run one headless session."""
        return self.execute(self.command(prompt, args, mode, trust), **options)

    def interactive(
        self,
        keys: Sequence[Typing],
        *,
        args: Sequence[str] = (),
        mode: str | None = None,
        **options: Unpack[RunOptions],
    ) -> Recording:
        """Run one session on a terminal, and type `/exit` after the last key. The screen becomes `stdout`."""
        if self.host != "claude":
            raise ScriptError("Only Claude Code can be run on a terminal.")
        return self._run([self.host, *self.permissions(mode), *args], [*keys, "/exit"], options)

    def execute(self, argv: Sequence[str | Path], **options: Unpack[RunOptions]) -> Recording:
        """Run any command beside the model."""
        return self._run(argv, None, options)

    def sh(self, command: str, check: bool = True, cwd: Path | None = None) -> Recording:
        """Run a shell command with no script. The command is isolated too, since it may start a host."""
        result = self.execute(["sh", "-c", command], cwd=cwd or self.project)
        if check and result.returncode:
            raise ScriptError(f"`{command}` failed: {result}")
        return result

    def _run(self, argv: Sequence[str | Path], keys: Sequence[Typing] | None, options: RunOptions) -> Recording:
        job = IsolatedJob(
            apis=self._apis,
            scripts={MAIN: options.get("main", ()), SIDE: options.get("side", ()), **options.get("helpers", {})},
            units=options.get("units", {}),
            argv=[str(word) for word in argv],
            env={**self.env, **options.get("env", {})},
            cwd=self.project / options.get("cwd", "."),
            timeout=options.get("timeout", 120),
            linger=options.get("linger", 0),
            keys=keys,
            last_pid=next(self._last_pids),
        )
        return isolation.run(job)


def _search_path(first: Path) -> str:
    scripts = Path(sys.executable).parent  # where `stoprule` is
    tools = [Path(found).parent for name in ("node", "git") if (found := shutil.which(name))]
    return os.pathsep.join(dict.fromkeys(map(str, [first, scripts, *tools, "/usr/bin", "/bin"])))
