"""One place to install into: a host's settings for the user or for a project. Or its plugin."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from stoprule import hosts
from stoprule.errors import Refusal
from stoprule.hosts.registration import Setup, Step
from stoprule.install import guard, skills
from stoprule.install.settings_file import Entries, SettingsFile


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

    def steps(self) -> list[Step]:
        return list(self.host.steps(self.project, self.file().places()))

    def commands(self) -> list[str]:
        """One for each registration. The first is the stop's."""
        return [guard.command(self.host.name, each, self.scope) for each in self.host.registrations]

    def entries(self) -> Entries:
        found: Entries = {}
        for registration, command in zip(self.host.registrations, self.commands(), strict=True):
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
            return False  # nor can the host read them
