"""One worktree, and what is remembered about it in a folder beside it."""

import glob
import json
import os
from pathlib import Path

import msgspec

from stoprule.system import git, git_write, locks, paths
from stoprule.worktrees import dependencies, files, ignored, relocate, submodules
from stoprule.worktrees.services import Service


class Memory(msgspec.Struct):
    made: int = 0  # in nanoseconds; older than every tracked file in it
    copied: set[str] = set()  # files and folders that came from the checkout
    generated: set[str] = set()  # untracked files that `setup` made
    port: int = 0
    set_up: list[str] = []  # digests of the command, the port and the lock files, before and after `setup`
    lock_files: str = ""  # their digest at the last `ready`
    offers: int = 0  # the number of the last offer that it received


class Worktree:
    def __init__(self, root: str, checkout: str, package: str, records: str) -> None:
        self.root, self.checkout, self.package, self.records = root, checkout, package, records
        self.folder = os.path.normpath(os.path.join(root, package))
        self.move = relocate.Move(checkout, root)
        self.environment: dict[str, str] = {}
        self.services: dict[str, Service] = {}
        self.ports: locks.Lock | None = None
        self.was_idle = self.is_whole  # the user may have added files to the checkout while it was idle
        self.memory = msgspec.convert(_load(f"{records}/memory.json"), Memory)

    @property
    def is_whole(self) -> bool:
        """False if the runner was killed while it made this worktree."""
        return os.path.exists(f"{self.records}/memory.json")

    @property
    def copied(self) -> list[str]:
        return sorted(self.memory.copied | self.memory.generated)

    def came_ignored(self, path: str) -> bool:
        """Whether this relative path came from the checkout or from `setup`. A new file in a copied folder did not."""
        path = path.rstrip("/")
        if path in self.memory.copied or path in self.memory.generated:
            return True
        return bool(ignored.holder(path, self.memory.copied)) and os.path.lexists(f"{self.checkout}/{path}")

    def sync_submodules(self, force: bool = False) -> None:
        submodules.sync(self.root, self.checkout, git.own_folder(self.checkout), force)

    def save_submodule_commits(self) -> None:
        if self.root != self.checkout:
            submodules.save(self.root, self.checkout, git.own_folder(self.checkout))

    def save(self) -> None:
        _store(f"{self.records}/memory.json", msgspec.to_builtins(self.memory))

    def untracked(self) -> list[str]:
        """Files that are neither tracked nor ignored, here and in submodules."""
        return [
            os.path.relpath(f"{root}/{name}", self.root)
            for root in _repositories(self.root)
            for name in git.output(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
            if name
        ]

    def reset(self, *target: str) -> None:
        """Check out this target, and drop all uncommitted work. Never for the user's checkout."""
        if not git.exists(self.root):  # git would look in the folders above
            raise git.GitFailed(f"{self.root} is no longer a worktree.")
        for name in ("rebase-merge", "rebase-apply", "sequencer"):
            files.remove(f"{git.own_folder(self.root)}/{name}")
        git_write.run(self.root, *submodules.CHECKOUT, "--force", *target, "--")
        self.sync_submodules(force=True)
        for name in self.untracked():
            if name not in self.memory.generated and not ignored.holder(name, self.memory.copied):
                files.remove(f"{self.root}/{name}")
                while (name := os.path.dirname(name)) and not os.listdir(f"{self.root}/{name}"):
                    os.rmdir(f"{self.root}/{name}")

    def unlock(self) -> None:
        """Remove the lock files that a killed git has left."""
        for lock in glob.glob(f"{glob.escape(git.own_folder(self.root))}/**/*.lock", recursive=True):
            files.remove(lock)

    def fill(self) -> list[str]:
        """Copy the checkout's ignored files that the worktree lacks. Returns those that could not be copied."""
        local = set(ignored.settings(self.checkout, self.package))
        wanted = ignored.wanted(self.checkout)
        theirs = dependencies.scan(self.checkout, [*wanted, *local])
        new = set(wanted) - self.memory.copied
        split = ignored.fitting(self.checkout, wanted if new else [], self.root)
        kept, left = ([name for name in names if name in new] for names in split)
        before = self.pieces() if self.is_whole else {}
        # Paths in the hosts' settings are not rewritten, since a host's trust depends on their content.
        plain, moving = self._copier(None), self._copier(self.move)
        for name in sorted(local - self.memory.copied):
            plain.copy(name)
        for name in kept:
            moving.copy(name)
        if self.is_whole:
            own = dependencies.changed(self.known(), before)
            in_use = {"", *(ignored.holder(name, self.memory.copied) for name in own)}  # it may be a database
            for name, piece in dependencies.changed(self.known("checkout"), theirs).items():
                entry = ignored.holder(name, self.memory.copied)
                if piece.is_dependency and entry and name not in own:
                    dependencies.put(self.checkout, self.move, name, True, overwrite=True)
                elif entry not in in_use:
                    (plain if name in local else moving).replace(name)
        self.memory.copied |= {name for name in (*local, *kept) if os.path.lexists(f"{self.root}/{name}")}
        self.learn(before)
        _store(f"{self.records}/checkout.json", {name: piece.stamp for name, piece in theirs.items()})
        self.save()
        return [*left, *plain.unreadable, *moving.unreadable]

    def restore(self) -> None:
        """Copy missing files again. git removes one that an agent committed, on moving to a commit without it."""
        for name in self.memory.copied:
            if not os.path.lexists(f"{self.root}/{name}") and ignored.kind(self.checkout, name) != "output":
                self._copier(self.move).copy(name)

    def pieces(self) -> dict[str, dependencies.Piece]:
        return dependencies.scan(self.root, ignored.entries(self.root))

    def known(self, whose: str = "own") -> dict[str, str]:
        """The stamps of the pieces that have already been seen."""
        return msgspec.convert(_load(f"{self.records}/{whose}.json"), dict[str, str])

    def learn(self, before: dict[str, dependencies.Piece], now: dict[str, dependencies.Piece] | None = None) -> None:
        """Mark the pieces that changed since `before` as seen, so that they are not offered to other worktrees."""
        news = (now or self.pieces()).items() - before.items()
        _store(f"{self.records}/own.json", self.known() | {name: piece.stamp for name, piece in news})

    def set_environment(self) -> None:
        """Also points an editable install that was made here back at the user's checkout."""
        variables = {}
        if self.root != self.checkout:
            variables = self.move.variables()
            installs = relocate.shared_installs(self.folder, variables)
            relocate.point_back(self.move, installs)
            if folders := relocate.python_path(self.move, installs, f"{self.records}/python"):
                given = variables.get("PYTHONPATH") or os.environ.get("PYTHONPATH")
                variables["PYTHONPATH"] = ":".join([given, *folders] if given else folders)
        self.environment = variables | {"PWD": self.folder, "STOPRULE_PORT": str(self.memory.port)}

    def stop_services(self) -> None:
        while self.services:
            self.services.popitem()[1].stop()

    def _copier(self, move: relocate.Move | None) -> files.Copier:
        """Every copy is older than the tracked files, so `make` trusts nothing that was built from other sources."""
        return files.Copier(self.checkout, self.root, move, lambda date: min(date, self.memory.made))


def _repositories(root: str) -> list[str]:
    return [root, *(inner for submodule in git.submodules(root) for inner in _repositories(submodule))]


# msgspec refuses file names that are not UTF-8, and `json` does not.
def _load(path: str) -> object:
    return json.loads(Path(path).read_bytes()) if os.path.exists(path) else {}


def _store(path: str, value: object) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    paths.write_whole(path, json.dumps(value))
