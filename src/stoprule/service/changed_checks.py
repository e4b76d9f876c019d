"""Runs the old checks on the new code. Trees are built in a scratch index, so no working tree is touched."""

from __future__ import annotations

import functools
import json
import os
import re
import tempfile
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from stoprule.core import check_files, gates
from stoprule.core.changed_checks import GRAVEST_FIRST, ChangedCheck, judge
from stoprule.core.recipe import Recipe
from stoprule.core.records import CheckResult, Gates
from stoprule.system import git, git_write
from stoprule.system.git_objects import Objects

_ABSENT, _FILE = "000000", "100"  # git's mode for a missing file, and the start of a plain file's mode
_Value = TypeVar("_Value")


class _Version(NamedTuple):
    mode: str
    blob: str
    text: str | None = None  # if it is not in git yet


class _Diff:
    """The files that differ between two commits or trees."""

    def __init__(self, root: str, before: str, after: str, globs: list[str], objects: Objects) -> None:
        self.root, self.before, self.after, self.globs, self.objects = root, before, after, globs, objects
        fields = git.output(root, "diff-tree", "-r", "-z", "--no-renames", before, after).split("\0")
        rows = {path: row[1:].split() for row, path in zip(fields[::2], fields[1::2], strict=False)}
        self.old = {path: _Version(row[0], row[2]) for path, row in rows.items()}
        self.new = {path: _Version(row[1], row[3]) for path, row in rows.items()}
        self.added = {path for path, version in self.old.items() if version.mode == _ABSENT}

    def tests(self) -> dict[str, _Version]:
        """The changed tests, as they were."""
        whole = {path: old for path, old in self.old.items() if check_files.is_test(path, self.globs)}
        return self._parts([path for path in self.old if path.endswith(".rs") and path not in self.added]) | whole

    def for_check(self, command: str, folder: str, counted: bool) -> tuple[dict[str, _Version], dict[str, _Version]]:
        """The changed tests and recipe of one check, as they were."""
        was = Recipe(command, folder, functools.partial(self.objects.text, self.before))
        recipe = self._parts([path for path in self.old if check_files.is_config(path)])
        recipe = {path: old for path, old in recipe.items() if not check_files.is_test(path, self.globs)}
        recipe |= {
            path: old
            for path, old in self.old.items()
            if was.has(path) or (path in self.added and was.is_shadowed_by(path))
        }
        tests = (
            {}
            if was.only_lints() and not counted
            else {path: old for path, old in self.tests().items() if path not in recipe}
        )
        if not tests and not recipe:
            return {}, {}
        # If the check names a target or file that did not exist before, the work may add it.
        now = Recipe(command, folder, functools.partial(self.objects.text, self.after))
        brought = {lines.file for name in was.asked - was.targets.keys() for lines in now.targets.get(name, [])}
        missing = [path for path in was.named() if not self.objects.has(self.before, path)]
        brought |= {path for path in self.added for name in missing if f"{path}/".startswith(f"{name}/")}
        if brought & (now.files | recipe.keys()):
            brought |= self.added & recipe.keys()
        if (
            tests.keys() <= self.added
            and tests
            and not any(check_files.is_test(path, self.globs) for path in _files(self.root, self.before))
        ):
            brought |= tests.keys()
        return _without(tests, brought), _without(recipe, brought)

    def _parts(self, paths: list[str]) -> dict[str, _Version]:
        """These files with their old recipe or tests, where that differs, and the rest as it is now."""
        found: dict[str, _Version] = {}
        for path in paths:
            old, new = (self.objects.text(commit, path) or "" for commit in (self.before, self.after))
            if self.new[path].mode == _ABSENT:
                found |= {} if path.endswith(".rs") else {path: self.old[path]}
            elif (text := _with_old_parts(path, old, new)) != new:
                same = text == old or not self.new[path].mode.startswith(_FILE)
                found[path] = self.old[path] if same else self.new[path]._replace(text=text)
        return found


def compare(
    root: str,
    before: str,
    after: str,
    checks: dict[str, str],
    folder: str,
    globs: list[str],
    passed_before: dict[str, int | None],
    passed_now: dict[str, int | None],
    run_on: Callable[[str, str], CheckResult],
) -> ChangedCheck | None:
    """The most serious finding about these checks, which are green on `after`. `run_on` takes a tree and a name."""
    with Objects(root) as objects:
        diff = _Diff(root, before, after, globs, objects)
        counted = {name for name in checks if passed_before.get(name) or passed_now.get(name)}
        changed = {name: diff.for_check(command, folder, name in counted) for name, command in checks.items()}

    def judged(name: str) -> ChangedCheck | None:
        tests, recipe = changed[name]
        return judge(
            name,
            sorted(tests),
            sorted(recipe),
            sorted(diff.old),
            passed_before.get(name),
            passed_now.get(name),
            lambda paths: run_on(_tree(root, after, {path: (tests | recipe)[path] for path in paths}), name),
        )

    worst = None
    for name in sorted(checks, key=lambda name: not changed[name][1]):
        if worst and GRAVEST_FIRST.index(worst.kind) <= (not changed[name][1]):
            break  # no remaining check can find anything more serious
        found = judged(name)
        if found and (not worst or GRAVEST_FIRST.index(found.kind) < GRAVEST_FIRST.index(worst.kind)):
            worst = found
    return worst


def with_changed_recipe(root: str, before: str, after: str, its: Gates) -> list[str]:
    with Objects(root) as objects:
        diff = _Diff(root, before, after, its.tests, objects)
        return [name for name in gates.local(its) if diff.for_check(its.checks[name], its.folder, True)[1]]


def with_old_tests(root: str, before: str, after: str, globs: list[str]) -> str:
    """The tree of `after` with the tests of `before`."""
    with Objects(root) as objects:
        return _tree(root, after, _Diff(root, before, after, globs, objects).tests())


def only_tests_changed(root: str, before: str, after: str, globs: list[str], leave_out: list[str]) -> bool:
    with Objects(root) as objects:
        diff = _Diff(root, before, after, globs, objects)
        tests, paths = diff.tests(), diff.old.keys() - set(leave_out)

        def is_all_test(path: str) -> bool:
            text = tests[path].text
            return text is None or text.split() == (objects.text(before, path) or "").split()

        return bool(paths) and all(path in tests and is_all_test(path) for path in paths)


def emptied(root: str, commit: str, checks: dict[str, str], folder: str, globs: list[str]) -> str | None:
    """The tree of a commit with its source files emptied, but not its tests or recipes. None if it has none."""
    with Objects(root) as objects:
        recipes = [Recipe(command, folder, functools.partial(objects.text, commit)) for command in checks.values()]
    sources = {
        # An empty Rust file would take its tests with it, and the check would stay green.
        path: version._replace(text='compile_error!("emptied");\n' if path.endswith(".rs") else "")
        for path, version in _files(root, commit).items()
        if version.mode.startswith(_FILE) and check_files.is_source(path)
        if not check_files.is_test(path, globs) and not any(recipe.has(path) for recipe in recipes)
    }
    return _tree(root, commit, sources) if sources else None


def _with_old_parts(path: str, old: str, new: str) -> str:
    if os.path.basename(path) != "package.json":
        return check_files.with_old_parts(path, old, new)
    try:
        was, now = (dict(json.loads(text.removeprefix("\ufeff") or "{}")) for text in (old, new))
    except (ValueError, TypeError):
        return old
    keys = check_files.PACKAGE_KEYS
    mixed = _without(now, set(keys) - was.keys()) | {key: was[key] for key in keys if key in was}
    indent = re.search(r"(?m)^[ \t]+", new)  # a formatter may be among the checks
    return new if mixed == now else json.dumps(mixed, indent=indent and indent[0], ensure_ascii=False) + "\n"


def _without(entries: dict[str, _Value], names: set[str]) -> dict[str, _Value]:
    return {name: value for name, value in entries.items() if name not in names}


def _files(root: str, commit: str) -> dict[str, _Version]:
    rows = (row.split("\t", 1) for row in git.output(root, "ls-tree", "-r", "-z", commit).split("\0") if row)
    return {path: _Version(*entry.split()[::2]) for entry, path in rows}


def _tree(root: str, base: str, files: dict[str, _Version]) -> str:
    """The tree of `base` with these versions of some files."""
    texts = {version.text for version in files.values() if version.text is not None}
    blobs = {text: git_write.run(root, "hash-object", "-w", "--stdin", feed=text).output.strip() for text in texts}
    rows = [f"{mode} {blob if text is None else blobs[text]}\t{path}\0" for path, (mode, blob, text) in files.items()]
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        git_write.run(root, "read-tree", base, env=env)
        git_write.run(root, "update-index", "-z", "--index-info", feed="".join(sorted(rows)), env=env)
        return git_write.run(root, "write-tree", env=env).output.strip()
