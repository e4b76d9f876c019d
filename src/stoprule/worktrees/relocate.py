"""Rewrites paths into one folder as paths into another, so that a worktree tests its own code."""

import contextlib
import glob
import os
import re
import shutil
from pathlib import Path
from urllib.parse import quote

_NOT_MOVED = ("STOPRULE_", "XDG_", "GIT_", "CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "HOME", "OLDPWD", "TMPDIR")
_EDITABLE = ("*.pth", "*editable*.py", "*.egg-link", "*.dist-info/direct_url.json")
_LARGEST_TEXT = 16 << 20
_PATH_START = re.compile(r"(?:(?<![\w.~}-])|(?<=-[IL]))/(?!/)")


class Move:
    def __init__(self, old: str, new: str) -> None:
        self.old, self.new = old, new
        self._name = "/" + os.path.basename(old)
        self._ends = re.compile(re.escape(self._name) + r"(?![\w.-]|/\.git\b)(?=/?([\w.-]*))")

    def text(self, text: str) -> str:
        """Also recognises the old folder when it is spelled through a link, as /tmp and /var are on macOS."""
        parts, done = [], 0
        for end in self._ends.finditer(text):
            if self._name == self.old and not os.path.lexists(f"{self.old}/{end[1]}"):
                continue  # in a container the checkout is often /app, and "/app/login" is no path
            line = max(done, end.start() - 1024)
            starts = [start.start() for start in _PATH_START.finditer(text, line, end.start() + 1)][::-1]
            if (start := next((at for at in starts[:8] if self._is_old(text[at : end.end()])), None)) is not None:
                parts += [text[done:start], self.new]
                done = end.end()
        moved = "".join([*parts, text[done:]])
        return moved.replace(f'"file://{quote(os.fsencode(self.old))}"', f'"file://{quote(os.fsencode(self.new))}"')

    def file(self, path: str) -> None:
        """Rewrite a text file."""
        with open(path, "rb") as file:
            data = file.read(4096)
            if b"\0" in data or os.fstat(file.fileno()).st_size > _LARGEST_TEXT:
                return
            before = os.fsdecode(data + file.read())
        if "\0" not in before and (after := self.text(before)) != before:
            Path(path).write_bytes(os.fsencode(after))

    def link(self, name: str, target: str) -> str:
        """What the link at the relative path `name` must say in the new folder."""
        if not os.path.isabs(target):
            if os.path.normpath(os.path.join(os.path.dirname(name), target)).split("/")[0] != "..":
                return target
            target = os.path.normpath(os.path.join(self.old, os.path.dirname(name), target))
        return self.text(target)

    def variables(self) -> dict[str, str]:
        """The variables that change, such as PATH and VIRTUAL_ENV. A path that only the old folder has stays."""

        def move(part: str) -> str:
            return part if os.path.exists(part) and not os.path.exists(self.text(part)) else self.text(part)

        ours = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_MOVED)}
        moved = {name: ":".join(map(move, value.split(":"))) for name, value in ours.items()}
        return {name: value for name, value in moved.items() if value != ours[name]}

    def _is_old(self, path: str) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return path == self.old or os.path.samefile(path, self.old)
        return False


def shared_installs(folder: str, variables: dict[str, str]) -> list[str]:
    """The files of editable installs in the Python environments that commands in `folder` may find."""
    env = {**os.environ, **variables}
    prefixes = [env.get("VIRTUAL_ENV"), env.get("CONDA_PREFIX"), env.get("UV_PROJECT_ENVIRONMENT")]
    prefixes += [*map(os.path.dirname, env.get("PATH", "").split(":")), f"{folder}/.venv", f"{folder}/venv"]
    homes = [glob.escape(os.path.realpath(prefix)) for prefix in prefixes if prefix]
    user = glob.escape(os.path.expanduser("~"))
    homes += [f"{user}/.local", f"{user}/Library/Python/*"]
    if shims := next((prefix for prefix in prefixes if prefix and prefix.endswith("/.pyenv")), None):
        homes.append(f"{glob.escape(shims)}/versions/*")
    sites = dict.fromkeys(site for home in homes for site in glob.glob(f"{home}/lib/py*/*-packages"))
    return [file for site in sites for pattern in _EDITABLE for file in glob.glob(f"{glob.escape(site)}/{pattern}")]


def python_path(move: Move, installs: list[str], links: str) -> list[str]:
    """Folders for PYTHONPATH, which wins over an editable install that lies outside the worktree.

    A setuptools finder maps single packages. One whose folder has another name gets a link in `links`.
    """
    folders = []
    shutil.rmtree(links, ignore_errors=True)
    for file in installs:
        if file.startswith(move.new + "/") or not file.endswith((".pth", ".py")) or not os.access(file, os.R_OK):
            continue
        text = move.text(os.fsdecode(Path(file).read_bytes()))
        folders += [line for line in text.splitlines() if (line + "/").startswith(move.new + "/")]
        for package, path in re.findall(rf"""['"](\w+)['"](?:: |, )['"]({re.escape(move.new)}/[^'"]*)""", text):
            path = path.removesuffix("/__init__.py").removesuffix(".py")
            if os.path.basename(path) == package:
                folders.append(os.path.dirname(path))
                continue
            ending = "" if os.path.isdir(path) else ".py"
            os.makedirs(links, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                os.symlink(path + ending, f"{links}/{package}{ending}")
            folders.append(links)
    return list(dict.fromkeys(folders))


def point_back(move: Move, installs: list[str]) -> None:
    """`pip install -e .` in a worktree points the user's own environment at a folder that will soon be gone."""
    for file in installs:
        if not file.startswith(move.new + "/") and os.access(file, os.W_OK):
            Move(move.new, move.old).file(file)
