"""Which of a checkout's ignored files a worktree gets."""

import os
import shutil
from collections.abc import Collection
from typing import Literal

from stoprule.system import git, paths, textfile
from stoprule.worktrees import files

INCLUDE = ".worktreeinclude"
MOST_BYTES = 5_000_000_000  # for one worktree
_SETTINGS = (".claude", ".codex", ".gemini", ".github/hooks", ".github/copilot", ".mcp.json", paths.PROJECT_CONFIG)
_DEPENDENCIES = files.PACKAGE_FOLDERS | {
    *("vendor", "deps", "third_party", "third-party", "bower_components", "Pods", ".bundle", ".terraform"),
    *(".yarn", ".pnp.cjs", ".pnp.loader.mjs", "__pypackages__"),
}
_OUTPUTS = {
    *("build", "_build", "dist", "out", "obj", "target", ".next", ".nuxt", ".turbo", ".gradle", ".tox", ".nox"),
    *("coverage", "htmlcov", ".hypothesis", "log", "logs", "tmp", ".tmp", ".vite"),
}


def entries(root: str) -> list[str]:
    """The ignored files, and the folders that are ignored as a whole, with those of submodules."""
    flags = ("--ignored=matching", "--untracked-files=normal", "--no-renames", "--ignore-submodules=all")
    listing = git.output(root, "--no-optional-locks", "status", "--porcelain", "-z", *flags).split("\0")
    names = [line[3:].rstrip("/") for line in listing if line.startswith("!!")]
    # A venv or a cache may ignore its own content, with a `.gitignore` inside it.
    inner = [os.path.dirname(name) for name in names if name.endswith("/.gitignore")]
    whole = {name for name in inner if _has(f"{root}/{name}", "pyvenv.cfg", "CACHEDIR.TAG")}
    names = [*whole, *(name for name in names if not holder(name, whole))]
    for submodule in git.submodules(root):
        names += [f"{os.path.relpath(submodule, root)}/{name}" for name in entries(submodule)]
    # Compiled Python files contain the path of their source, which tracebacks would then show.
    return sorted(name for name in names if "__pycache__" not in name.split("/"))


def settings(root: str, package: str) -> list[str]:
    """The untracked files of git's hooks folder and of the hosts' local settings."""
    names = [os.path.join(folder, name) for folder in {"", package} for name in _SETTINGS]
    hooks = os.path.relpath(git.inner_path(root, "hooks"), root)
    names += [hooks] * (hooks.split("/")[0] not in ("..", ".git", "."))
    found = git.output(root, "--literal-pathspecs", "ls-files", "-z", "--others", "--", *names).split("\0")
    return [name for name in found if name and not name.endswith("/") and not _is_ours(root, name)]


def wanted(root: str) -> list[str]:
    names = entries(root)
    if os.path.exists(include := f"{root}/{INCLUDE}"):
        textfile.read_regular(include, 1 << 20)  # git would silently match nothing in a UTF-16 file
        listed: set[str] = set()
        for repository in (root, *git.submodules(root)):
            found = git.output(repository, "ls-files", "-z", "--others", "--ignored", "--directory", "-X", include)
            listed |= {os.path.relpath(f"{repository}/{name}", root) for name in found.split("\0") if name}
        ignored = set(names)
        names = [name for name in names if holder(name, listed)]
        names += sorted(name for name in listed - ignored if holder(name, ignored))
    return [name for name in names if not _is_ours(root, name)]


def fitting(root: str, names: list[str], target: str) -> tuple[list[str], list[str]]:
    """Those that fit in a worktree, and those that do not. Small files come first, then dependencies."""
    room = shutil.disk_usage(target).free // 2
    room = room if os.path.exists(f"{root}/{INCLUDE}") else min(room, MOST_BYTES)
    sizes = {name: files.size(f"{root}/{name}", room) for name in names}
    kept: list[str] = []
    left: list[str] = []
    for name in sorted(names, key=lambda name: (sizes[name] > 1e5, kind(root, name) != "dependency", sizes[name])):
        (kept if sizes[name] <= room else left).append(name)
        room -= sizes[name] * (sizes[name] <= room)
    return kept, left


def kind(root: str, name: str) -> Literal["dependency", "output", "other"]:
    """What an ignored entry is. One that lies deep in `vendor` was left by a build beside tracked sources."""
    parts = name.split("/")
    if name.endswith((".o", ".lo", ".tsbuildinfo")):
        return "output"
    if not _DEPENDENCIES.isdisjoint(parts[-2:]) or _has(f"{root}/{name}", "pyvenv.cfg", "conda-meta"):
        return "dependency"
    return "output" if any(part in _OUTPUTS or "cache" in part.lower() for part in parts) else "other"


def holder(name: str, entries: Collection[str]) -> str:
    """The entry that is this relative path or contains it, or ""."""
    while name and name not in entries:
        name = name.rpartition("/")[0]
    return name


def _has(folder: str, *names: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in names)


def _is_ours(root: str, name: str) -> bool:
    return f"{root}/{name}/".startswith(os.path.realpath(paths.state()) + "/")
