"""Follows a check's command through make, just and package scripts to the files that say what it runs.

The program under test is often run by the same lines, and must not be taken for the recipe. So only the targets that
the command reaches are followed, and a script counts only if its name or its use says that it does the checking.
"""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from stoprule.core.check_files import is_test
from stoprule.light import json

_MAKE = ["GNUmakefile", "makefile", "Makefile"]
# The files that each tool looks for. A new one may take the place of the one that was there.
_TOOLS = {
    **dict.fromkeys(["make", "gmake", "MAKE"], _MAKE),
    **dict.fromkeys(["npm", "pnpm", "yarn", "bun"], ["package.json"]),  # noqa: RUF024
    "just": ["justfile", "Justfile", "JUSTFILE", ".justfile"],
    "rake": ["Rakefile", "rakefile", "Rakefile.rb"],
}
# `python -m pytest` runs a `pytest.py` in its folder rather than pytest.
_MODULES = {"pytest", "unittest", "doctest", "coverage", "tox", "nox", "mypy", "ruff", "flake8"}
_LINTERS = {"ruff", "mypy", "pyright", "flake8", "black", "pylint", "eslint", "prettier", "tsc", "biome", "rubocop"}
_LINTERS |= {"shellcheck", "golangci-lint", "gofmt"}
_HARMLESS = {*_TOOLS, "", ":", "cd", "echo", "set", "touch", "pip"}

_CHECKING = (
    r"(?i)(?!(?:src|lib|app)/).*(?:\b|_)(?:(?:run)?tests?|checks?|ci|lint|verify|validate|gate|qa|smoke)(?:\b|_)"
)
_TOOLING = r"(?:.*/)?(?:(?:scripts?|tools|hack)/.*|.*\.(?:ba)?sh|gradlew|mvnw)$"
_SHELL = r"(?:.*/)?(?:[^./]+|.*\.(?:ba)?sh)$"
# What may come before the program in a command: options, variables, and programs that start another.
_STARTERS = (
    r"-.*|\w+=.*|\d+[smh]?|[.!]|\$(?!MAKE)\w+|(?:.*/)?(?:python[\d.]*|(?:ba|z|da)?sh|node|env)"
    r"|tsx|ts-node|ruby|source|exec|time|timeout|nice|if|then|do|else|uv|uvx|poetry|pdm|run|npx|bundle"
)
_COMMAND = r"([^;&|\n()`]+)(\|(?!\|)|[)`])?"  # and whether another command reads its output
_RULE = r"(?m)^@?(?:export )?([\w.%/][^:=\n#]*?)(?: \S+=\S+)*(?::?:?[?+]?=(.*)|:(.*(?:\n(?:[ \t].*)?$)*))"
_INCLUDE = r"(?m)^(?:-?s?include|import\??) +(.*)"
_FOLDER = r"(?:\bcd|\s-C|--prefix|--dir\w*|--cwd)[ =]+([\w./-]+)"
_NPM_PLACEHOLDER = "no test specified"


class _Lines(NamedTuple):
    """Some commands, and the file that they are in."""

    file: str
    text: str
    by_name_only: bool = False  # a script here may be the program under test, so it counts only by its name


class Recipe:
    """What a command reaches in one commit. `read` gives a file's text there, or None."""

    def __init__(self, command: str, folder: str, read: Callable[[str], str | None]) -> None:
        self.files: set[str] = set()  # the scripts and included files that the command runs
        self.targets: dict[str, list[_Lines]] = {}  # and variables
        self.asked = set(_words(command))
        self._read, self._folder, self._folders = read, folder, {folder}
        self._words: set[str] = set()
        self._programs: set[str] = set()
        self._firsts: dict[str, str] = {}  # each file of targets that was read, and its default target
        reached, followed = {_Lines(posixpath.join(folder, ""), command)}, set[_Lines]()
        while left := sorted(reached - followed):
            for lines in left:
                reached.update(self._follow(lines))
            followed.update(left)
            reached.update(lines for name in self._wanted() for lines in self.targets[name])

    def has(self, path: str) -> bool:
        name = posixpath.basename(path)
        by_tool = name != "package.json" and any(name in _TOOLS[tool] for tool in self._words & _TOOLS.keys())
        return path in self.files or (by_tool and not is_test(path))

    def is_shadowed_by(self, path: str) -> bool:
        modules = [each for word in self._words & _MODULES for each in self._paths(word)]
        return any(path == f"{module}.py" or path.startswith(f"{module}/") for module in modules)

    def named(self) -> set[str]:
        """Every file or folder that the commands may name."""
        return {path for word in self._words - _MODULES for path in self._paths(word.partition("::")[0])}

    def only_lints(self) -> bool:
        """A linter reads tests like any other file, so changing a test to please it hides nothing."""
        return bool(self._programs & _LINTERS) and self._programs <= _LINTERS | _HARMLESS

    def _paths(self, word: str, folders: Iterable[str] = ()) -> set[str]:
        paths = {posixpath.normpath(posixpath.join(folder, word)) for folder in folders or self._folders}
        return {path for path in paths if not path.startswith(("/", ".."))}

    def _wanted(self) -> set[str]:
        names = {prefix + word for word in self._words for prefix in ("", "pre", "post")} & self.targets.keys()
        names.update(name for word in self._words if ":*" in word for name in fnmatch.filter(self.targets, word))
        return names or self.targets.keys() & self._firsts.values()

    def _follow(self, lines: _Lines) -> Iterator[_Lines]:
        """Record what these commands use, and yield the shell scripts that they run."""
        text = re.sub(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}", r"$\1\2", lines.text.replace("\\\n", " "))
        text = re.sub(r"""(?m)(?:^|\s)#.*|["']""", "", text)
        for name in re.findall(_FOLDER, text):
            self._folders |= self._paths(name, [self._folder, posixpath.dirname(lines.file)])
        self._words.update(words := _words(text))
        for path in [path for tool in _TOOLS.keys() & words for name in _TOOLS[tool] for path in self._paths(name)]:
            self._define(path)
        for command, is_read in re.findall(_COMMAND, text):
            program = next((word for word in command.lstrip(" \t@+-").split() if not re.fullmatch(_STARTERS, word)), "")
            self._programs.add("" if program in self.targets else posixpath.basename(program).lstrip("$"))
            by_name_only = lines.by_name_only or is_read or re.search(r"\s>(?!&| ?/dev/null)", command)
            for path in self._paths(re.sub(r"^(?:\$\w+)?/", "", program)) - self.files:
                is_shell = re.match(_SHELL, path)
                counts = re.match(_CHECKING, path) or (re.match(_TOOLING, path) and not by_name_only)
                if counts and (is_shell or not is_test(path)) and (script := self._read(path)) is not None:
                    self.files.add(path)
                    yield _Lines(path, script if is_shell else "", by_name_only=True)

    def _define(self, path: str) -> None:
        """Read the targets of a Makefile, justfile or package.json."""
        if path in self._firsts or not (text := self._read(path)):
            return
        if path.endswith("package.json"):
            rules, self._firsts[path] = [(name, _Lines(path, body)) for name, body in _scripts(text)], ""
        else:
            found = re.findall(_RULE, text.replace("\r", "").replace("\\\n", " "))
            # What a target depends on is not run, so it becomes the arguments of a command that does nothing.
            rules = [
                (name, _Lines(path, value or f": {body}", by_name_only=bool(value)))
                for names, value, body in found
                for name in names.split()
            ]
            self._firsts[path] = next((names.split()[0] for names, _, body in found if body and names[0] != "."), "")
        for name, lines in rules:
            self.targets.setdefault(name, []).append(lines)
        for word in _words(" ".join(re.findall(_INCLUDE, text))):
            for included in self._paths(word):
                self.files.add(included)
                self._define(included)
                self._firsts[included] = ""


def _words(text: str) -> list[str]:
    return re.findall(r"[\w.*/][\w.*/:+-]*", text)


def _scripts(text: str) -> list[tuple[str, str]]:
    try:
        return [(name, f"{body}") for name, body in json.loads(text)["scripts"].items() if _NPM_PLACEHOLDER not in body]
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
