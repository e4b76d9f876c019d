"""What a unit changed. Only git's plumbing is used, which no diff setting or driver of the user's can alter."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from stoprule.core.check_files import is_test
from stoprule.system import git, git_write

FILE_LINES, UNIT_LINES, UNIT_FILES, LINE_LENGTH = 2000, 10_000, 300, 1000  # the most that are shown
_GIT = ("-c", "core.bigFileThreshold=1m", "-c", "diff.suppressBlankEmpty=false", "--no-optional-locks")
_NUMSTAT = re.compile(r"(\d+|-)\t(\d+|-)\t(?:\0([^\0]*)\0)?([^\0]*)\0")  # a renamed file has two names
_KINDS: dict[str, Literal["added", "removed", "same"]] = {"+": "added", "-": "removed", " ": "same"}


class Revisions(Struct, frozen=True):
    before: str
    after: str  # "" for the files in the unit's worktree


class DiffSize(Struct):
    files: int = 0
    added: int = 0
    removed: int = 0


class DiffLine(NamedTuple):
    kind: Literal["added", "removed", "same", "note"]
    number: int  # in the new file, or for a removed line in the old one
    text: str


class FileDiff(Struct):
    path: str
    old_path: str
    size: DiffSize
    is_test: bool
    left_out: str  # why its lines are not shown
    lines: list[DiffLine] = []

    @property
    def name(self) -> str:
        return visible(f"{self.old_path} → {self.path}" if self.old_path else self.path)


def sizes(root: str, commits: list[str], plan_file: str) -> dict[str, DiffSize]:
    """Measure all commits with one git process. The plan file is left out, since every unit ticks it."""
    question = ("diff-tree", "--stdin", "--always", "-r", "-M", "--numstat", "--", f":(exclude,literal){plan_file}")
    feed, found = "".join(f"{commit}\n" for commit in commits if commit), dict[str, list[DiffSize | None]]()
    for line in git_write.run(root, *_GIT, *question, feed=feed, ok=True).output.split("\n")[:-1] if feed else []:
        if "\t" in line:
            found[next(reversed(found))].append(_size(*line.split("\t")[:2]))
        else:
            found[line] = []
    return {commit: total(files) for commit, files in found.items()}


def size(root: str, change: Revisions) -> DiffSize:
    return total([file.size for file in _listed(_ask(root, change), [])[0]])


def total(parts: list[DiffSize | None]) -> DiffSize:
    return DiffSize(*map(sum, zip(*((it.files, it.added, it.removed) for it in parts if it), strict=True)))


def files(root: str, change: Revisions, test_globs: list[str]) -> list[FileDiff]:
    """Tests come first. A file that is too large to read is listed without its lines."""
    found, room = sorted(_listed(_ask(root, change), test_globs)[0], key=lambda file: not file.is_test), UNIT_LINES
    for at, file in enumerate(found):
        if (lines := file.size.added + file.size.removed) > min(FILE_LINES, room) or at >= UNIT_FILES:
            file.left_out = file.left_out or "too large to show"
        room -= 0 if file.left_out else lines
    wanted = {file.path: file for file in found if not file.left_out}
    names = [f":(literal){name}" for file in wanted.values() for name in (file.old_path, file.path) if name]
    listed, patch = _listed(_ask(root, change, "-p", "--", *names) if names else "", [])
    parts: dict[str, list[DiffLine]] = {}  # a file that becomes a link has two parts under one heading
    for part in f"\n{patch}".split("\ndiff --git ")[1:]:
        heading, *rest = part.removesuffix("\n").split("\n")
        parts.setdefault(heading, []).extend(_lines(rest))
    for file, lines_of_it in zip(listed, parts.values(), strict=False):
        wanted.get(file.path, file).lines = lines_of_it
    return found


def empty_tree(root: str) -> str:
    return git.optional(root, "hash-object", "-t", "tree", os.devnull).strip()


def command(change: Revisions, worktree: str | None) -> str:
    """The git command that shows all of it."""
    if change.before == f"{change.after}^":
        return f"git show {change.after[:12]}"
    place = "" if change.after else f"-C {shlex.quote(worktree or '.')} "
    return f"git {place}diff {change.before[:12]} {change.after}".rstrip()


def _ask(root: str, change: Revisions, *more: str) -> str:
    verb, revisions = ("diff-tree", [change.before, change.after]) if change.after else ("diff-index", [change.before])
    return git.optional(root, *_GIT, verb, "-r", "-M", "-z", "--numstat", *revisions, *more)


def _listed(output: str, test_globs: list[str]) -> tuple[list[FileDiff], str]:
    """The files, and the patch that follows their list."""
    found, at = [], 0
    while entry := _NUMSTAT.match(output, at):
        (added, removed, old, path), at = entry.groups(""), entry.end()
        left_out = "binary, or larger than 1 MB" if added == "-" else ""
        tested = any(is_test(name, test_globs) for name in (old, path) if name)
        found.append(FileDiff(path, old, _size(added, removed), tested, left_out))
    return found, output[at + 1 :]


def _size(added: str, removed: str) -> DiffSize:
    return DiffSize(1, *(int(lines) if lines.isdigit() else 0 for lines in (added, removed)))


def _lines(part: list[str]) -> Iterator[DiffLine]:
    old, new, in_hunk = 0, 0, False
    for line in part:
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
        if in_hunk and (kind := _KINDS.get(line[:1])):
            yield DiffLine(kind, old if kind == "removed" else new, visible(line[1:].removesuffix("\r")))
            old, new = old + (kind != "added"), new + (kind != "removed")
        elif in_hunk or re.match(r"(old|new|deleted)( file)? mode", line):
            yield DiffLine("note", 0, visible(line))


def visible(text: str) -> str:
    """Code can hide behind characters that print as nothing or turn the text round, so they are spelled out."""
    cut = text[:LINE_LENGTH]
    if not cut.isprintable():
        cut = "".join(each if each.isprintable() or each == "\t" else ascii(each)[1:-1] for each in cut)
    return cut + (f" [… {len(text) - LINE_LENGTH:,} more characters]" if text[LINE_LENGTH:] else "")
