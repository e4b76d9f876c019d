"""One place to install into: a host's settings for the user, or for a project."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from stoprule.hosts.registration import Setup
from stoprule.install import guard, skills
from stoprule.install.settings_file import Entries, SettingsFile


@dataclass(frozen=True)
class Site:
    host: Setup
    project: str | None = None

    @property
    def scope(self) -> str:
        return "project" if self.project else "user"

    @property
    def path(self) -> str:
        return self.host.settings_file(self.project)

    @property
    def skills_folder(self) -> str:
        return self.host.skills_folder(self.project)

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
        changed = SettingsFile(self.path).set_ours(self.entries())
        guard.write()
        return changed, skills.add(self.skills_folder)

    def uninstall(self) -> tuple[bool, list[Path]]:
        return SettingsFile(self.path).set_ours({}), skills.remove(self.skills_folder)
