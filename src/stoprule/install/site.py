"""One place to install into: a host's user settings, its project settings, or its plugin."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from stoprule import hosts
from stoprule.errors import Refusal
from stoprule.hosts.registration import Setup, UserStep, fault_in
from stoprule.install import guard, skills
from stoprule.install.settings_file import Entries, SettingsFile
from stoprule.store import faults
from stoprule.system import git, paths

_SESSION = "stoprule-proof"


@dataclass(frozen=True)
class Site:
    host: Setup
    project: str | None = None
    plugin: bool = False

    @property
    def scope(self) -> str:
        return "plugin" if self.plugin else "project" if self.project else "user"

    @property
    def path(self) -> str:
        return self.host.settings_file(self.project)

    @property
    def skills_folder(self) -> str:
        return self.host.skills_folder(self.project)

    def file(self) -> SettingsFile:
        return SettingsFile(self.path, self.host)

    def steps(self) -> list[UserStep]:
        """What the user has yet to do for these hooks to run in the current checkout."""
        checkout = self.project or git.locate(os.getcwd()).root
        switches = [
            UserStep(why=f"{where} sets `{setting}`, so no hook runs", how=f"remove from {where}", lines=[setting])
            for where, setting in self.host.switched_off(checkout)
        ]
        broken = [
            UserStep(why=f"{path} cannot be read, and may switch hooks off", how="correct this in it", lines=[fault])
            for path in dict.fromkeys(self.host.layers(checkout))
            if (fault := fault_in(path))
        ]
        places = [] if self.plugin else self.file().places()
        return [*switches, *broken, *self.host.steps(checkout, self.project, places)]

    def commands(self, via: str | None = None) -> list[str]:
        """One command for each registration. The first is for the stop event."""
        return [guard.command(self.host.name, each, via or self.scope) for each in self.host.registrations]

    def entries(self, via: str | None = None) -> Entries:
        """`via` names a registration that is in no settings file."""
        found: Entries = {}
        for registration, command in zip(self.host.registrations, self.commands(via), strict=True):
            found.setdefault(registration.event, []).append(self.host.entry(registration, command))
        return found

    def install(self) -> tuple[bool, list[Path]]:
        """Returns whether the settings changed, and the edited skills that were left alone."""
        changed = self.file().set_ours(self.entries())
        guard.write()
        return changed, skills.add(self.skills_folder)

    def uninstall(self) -> tuple[bool, list[Path]]:
        """The skills stay while another host that has the hooks reads the same folder."""
        changed = self.file().set_ours({})
        others = [Site(hosts.setup(name), self.project) for name in hosts.NAMES]
        in_use = any(other.skills_folder == self.skills_folder and other.has_hooks() for other in others)
        return changed, [] if in_use else skills.remove(self.skills_folder)

    def has_hooks(self) -> bool:
        try:
            return bool(self.file().ours())
        except Refusal:
            return False  # the host cannot read hooks from a broken file either

    def failed_proof(self) -> str | None:
        """Run the registered stop command on a throw-away run, through the real guard. Says why no stop was held."""
        with tempfile.TemporaryDirectory(prefix="stoprule-") as folder:
            shutil.copy(paths.guard(), folder)
            env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": os.path.expanduser("~"), "STOPRULE_HOME": folder}
            inherited = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_"))}
            start = [sys.executable, "-P", "-m", "stoprule", "run", "start", "proof"]
            started = _run(start, folder, env | inherited | {hosts.SESSION_VARIABLE: _SESSION})
            payload = json.dumps(self.host.sample_stop(_SESSION, folder))
            fired = _run(["sh", "-c", self.commands()[0]], folder, env, payload)
            if "Run proof is not finished" in fired.stdout:
                return None
            logs = [Path(folder, name) for name in (faults.LAUNCH_FILE, faults.FILE)]
            said = [log.read_text(errors="replace") for log in logs if log.exists()] + [fired.stderr, started.stderr]
            return next(filter(None, said), "it gave no answer that holds a stop").strip()


def _run(argv: list[str], cwd: str, env: dict[str, str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, cwd=cwd, env=env, input=stdin, capture_output=True, errors="replace", timeout=60)
