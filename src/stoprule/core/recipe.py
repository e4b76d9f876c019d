"""Follows a check's command through make, just and package scripts to the files that say what it runs.

The program under test is often run by the same lines, and must not be taken for the recipe. So only the targets that
the command reaches are followed, and a script counts only if its name or its use says that it does the checking.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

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
_HARMLESS = {*_TOOLS, "cd", "echo", "set", "touch", "pip"}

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
_RULE = r"(?m)^@?(?:export )?([\w.%/][^:=\n#]*?)(?: \S+=\S+)*(?::?:?[?+]?=(.*)|:(.*(?:\n(?:[ \t].*)?$)*))"
_INCLUDE = r"(?m)^(?:-?s?include|import\??) +(.*)"
_FOLDER = r"(?:\bcd|\s-C|--prefix|--dir\w*|--cwd)[ =]+([\w./-]+)"
_NPM_PLACEHOLDER = "no test specified"


class Recipe:
    """What a command reaches in one commit. `read` gives a file's text there, or None."""

    def __init__(self, command: str, folder: str, read: Callable[[str], str | None]) -> None:
        self.files: set[str] = set()  # the scripts and included files that it runs
        self.defined: dict[str, list[tuple[str, str]]] = {}  # each target's or variable's files and texts
        self.words: set[str] = set()
        self.asked = set(_words(command))
        self._read, self._folders = read, {folder}
        self._programs: set[str] = set()
        self._follow(command, in_script=False)

    def has(self, path: str) -> bool:
        name = posixpath.basename(path)
        by_tool = name != "package.json" and any(name in _TOOLS[tool] for tool in self.words & _TOOLS.keys())
        return path in self.files or (by_tool and not is_test(path))

    def is_shadowed_by(self, path: str) -> bool:
        modules = [each for word in self.words & _MODULES for each in self._paths(word)]
        return any(path == f"{module}.py" or path.startswith(f"{module}/") for module in modules)

    def named(self) -> set[str]:
        """Every path that it may name."""
        return {path for word in self.words for path in self._paths(word.partition("::")[0])}

    def only_lints(self) -> bool:
        """A linter reads tests as it reads any file, so mending one changes no test's verdict."""
        return bool(self._programs & _LINTERS) and self._programs <= _LINTERS | _HARMLESS

    def _paths(self, word: str) -> Iterator[str]:
        for folder in sorted(self._folders):
            if not (path := posixpath.normpath(posixpath.join(folder, word))).startswith(("/", "..")):
                yield path

    def _follow(self, text: str, in_script: bool) -> None:
        text = re.sub(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}", r"$\1\2", text.replace("\\\n", " "))
        text = re.sub(r"(?m)(?:^|\s)#.*", "", text)
        self._folders |= {path for name in re.findall(_FOLDER, text) for path in self._paths(name)}
        words = _words(text)
        for tool in _TOOLS.keys() & words:
            for path in [path for name in _TOOLS[tool] for path in self._paths(name)]:
                if (first := self._define(path)) and not self.defined.keys() & words:
                    words.append(first)
        for command, pipe in re.findall(r"([^;&|\n()`]+)(\|(?!\|))?", text):
            run = command.lstrip(" \t@+-").replace('"', "").replace("'", "").split()
            if program := next((word for word in run if not re.fullmatch(_STARTERS, word)), None):
                self._run(program, by_name_only=in_script or bool(pipe))
        new = [word for word in dict.fromkeys(words) if word not in self.words]
        self.words |= set(new)
        for name in list(self.defined):
            if any(
                name in (word, f"pre{word}", f"post{word}") or (":*" in word and fnmatchcase(name, word))
                for word in new
            ):
                for _, body in self.defined[name][:]:
                    self._follow(body, in_script=False)

    def _run(self, program: str, by_name_only: bool) -> None:
        if program not in self.defined:
            self._programs.add(posixpath.basename(program).lstrip("$"))
        for path in self._paths(re.sub(r"^\$\w+/|^/", "", program)):
            is_shell = re.match(_SHELL, path)
            counts = re.match(_CHECKING, path) or (re.match(_TOOLING, path) and not by_name_only)
            is_new = counts and (is_shell or not is_test(path)) and path not in self.files
            if is_new and (text := self._read(path)) is not None:
                self.files.add(path)
                if is_shell:
                    self._follow(text, in_script=True)

    def _define(self, path: str) -> str | None:
        """Read the targets of a Makefile, justfile or package.json, and give the one that runs by default."""
        if any(path == file for each in self.defined.values() for file, _ in each) or not (text := self._read(path)):
            return None
        first = None
        if path.endswith("package.json"):
            rules = _scripts(text)
        else:
            found = re.findall(_RULE, text.replace("\r", "").replace("\\\n", " "))
            rules = [(name, value + body) for names, value, body in found for name in names.split()]
            first = next((names.split()[0] for names, _, body in found if body and names[0] != "."), None)
        for name, body in rules:
            self.defined.setdefault(name, []).append((path, body))
        for included in [
            each for line in re.findall(_INCLUDE, text) for word in _words(line) for each in self._paths(word)
        ]:
            if included not in self.files:
                self.files.add(included)
                self._define(included)
        return first


def _words(text: str) -> list[str]:
    return re.findall(r"[\w.*/][\w.*/:+-]*", text)


def _scripts(text: str) -> list[tuple[str, str]]:
    try:
        return [(name, f"{body}") for name, body in json.loads(text)["scripts"].items() if _NPM_PLACEHOLDER not in body]
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
