"""Copies, measures and removes trees of files that git does not track."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from stoprule.system import platform, process
from stoprule.worktrees.relocate import Move

DRAFT = ".draft"  # the ending of a copy that is not yet whole
PACKAGE_FOLDERS = {"node_modules", "site-packages", "dist-packages"}
# Only these files in a package folder contain the project's path. Reading all others would undo the gain of a reflink.
_WITH_PATHS = (".pth", ".egg-link", "direct_url.json", ".modules.yaml", ".pnpm-workspace-state.json")


@dataclass
class Copier:
    source: str
    target: str
    move: Move | None  # how to rewrite paths in links and text files
    date: Callable[[int], int]  # a copy's date from that of its source, in nanoseconds
    unreadable: list[str] = field(default_factory=list)
    _clones: bool = True  # until the file system has refused once

    def copy(self, name: str) -> None:
        """Copy the file or folder at this relative path. What is already there stays."""
        if not os.path.lexists(f"{self.target}/{name}"):
            self.replace(name)
        elif self._make_parent(name):
            self._copy(name, f"{self.target}/{name}", is_new=False)

    def replace(self, name: str) -> None:
        """The copy is made first, so a crash leaves no half of a package."""
        remove(draft := self.target + DRAFT)
        self._copy(name, draft, is_new=True)
        if os.path.lexists(draft) and self._make_parent(name):
            remove(f"{self.target}/{name}")
            os.rename(draft, f"{self.target}/{name}")
        remove(draft)

    def _make_parent(self, name: str) -> bool:
        parent = os.path.dirname(f"{self.target}/{name}")
        with contextlib.suppress(FileExistsError, NotADirectoryError):
            if os.path.realpath(parent) == parent:  # through a link we would write into someone else's folder
                os.makedirs(parent, exist_ok=True)
                return True
        return False

    def _copy(self, name: str, target: str, is_new: bool) -> None:
        source = f"{self.source}/{name}"
        try:
            found = os.lstat(source)
            if not is_new and os.path.lexists(target):
                if stat.S_ISDIR(found.st_mode) and stat.S_ISDIR(os.lstat(target).st_mode):
                    for child in os.listdir(source):
                        self._copy(f"{name}/{child}", f"{target}/{child}", is_new=False)
                return
            if stat.S_ISDIR(found.st_mode):
                process.overseer.get()(0)
                if ".git" in (children := os.listdir(source)) and os.path.isfile(f"{source}/.git"):
                    return  # a worktree, whose copy would share its index and branch
                os.mkdir(target, found.st_mode | stat.S_IRWXU)
                for child in children:
                    self._copy(f"{name}/{child}", f"{target}/{child}", is_new=True)
            elif stat.S_ISLNK(found.st_mode):
                link = os.readlink(source)
                os.symlink(self.move.link(name, link) if self.move else link, target)
            elif stat.S_ISREG(found.st_mode):
                self._clones = self._clones and platform.clone_file(source, target)
                if not self._clones:
                    shutil.copyfile(source, target)
                if self.move and _may_contain_paths(name):
                    os.chmod(target, 0o600)
                    self.move.file(target)
                os.chmod(target, stat.S_IMODE(found.st_mode))
            else:
                return
            os.utime(target, ns=(found.st_atime_ns, self.date(found.st_mtime_ns)), follow_symlinks=False)
        except (PermissionError, FileExistsError):  # FileExistsError: names that differ only in case
            self.unreadable.append(name)
        except (FileNotFoundError, NotADirectoryError):  # the user may remove files during the copy
            pass


def size(path: str, most: float = float("inf")) -> int:
    """In bytes. Counting stops once it is over `most`."""
    total = 0
    for each in _sizes(path):
        if (total := total + each) > most:
            break
    return total


def in_words(size: float) -> str:
    unit, length = next(each for each in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 0)) if size >= each[1] * 0.9995)
    return f"{size / (length or 1):.3g} {unit}"


def remove(path: str) -> None:
    """Also removes read-only folders, as in Go's and Bazel's caches. Another user's files stay."""
    if os.path.islink(path) or not os.path.isdir(path):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    for folder, _, _ in os.walk(path):
        with contextlib.suppress(OSError):
            os.chmod(folder, 0o700)
    shutil.rmtree(path, ignore_errors=True)


def _sizes(path: str) -> Iterator[int]:
    with contextlib.suppress(OSError):
        if not stat.S_ISDIR((found := os.lstat(path)).st_mode):
            yield found.st_size
        elif not os.path.isfile(f"{path}/.git"):
            for child in os.listdir(path):
                yield from _sizes(f"{path}/{child}")


def _may_contain_paths(name: str) -> bool:
    *folders, file = name.split("/")
    return PACKAGE_FOLDERS.isdisjoint(folders) or file.endswith(_WITH_PATHS) or "editable" in file or ".bin" in folders
