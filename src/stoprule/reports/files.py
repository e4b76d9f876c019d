"""Finds the files to read: instructions for `lint`, and transcripts for `scan`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import PurePath

from stoprule.errors import BadInput

NAMES = {
    *("claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md", "skill.md"),
    *("copilot-instructions.md", ".cursorrules"),
}
# Any text file below one of these is a skill, an agent's definition, a command or a rule.
FOLDERS = {"skills", "agents", "commands", "rules", "instructions", "prompts"}
HOST_FOLDERS = {".claude", ".codex", ".agents", ".gemini", ".github", ".cursor"}
ENDINGS = (".md", ".mdc", ".toml")
NOT_OURS = {".git", "node_modules", "vendor", "__pycache__", "site-packages"}


def instructions(paths: Iterable[str]) -> list[str]:
    """A file that is named is taken whatever its name. A link and its target are one file."""
    found: dict[str, str] = {}
    for path in paths:
        for file in _instructions_under(path) if os.path.isdir(path) else [path]:
            real = os.path.realpath(file)
            if real not in found or os.path.islink(found[real]):
                found[real] = os.path.normpath(file)
    return list(found.values())


def transcripts(paths: Iterable[str], since: float) -> dict[str, int]:
    """Each transcript once, with its size. The oldest is first, so it gets the credit for a copied report."""
    found = {}
    for path in paths:
        for file in _transcripts_under(path):
            stat = os.stat(file)
            if stat.st_mtime >= since:
                found[stat.st_dev, stat.st_ino] = stat.st_mtime, file, stat.st_size
    return {file: size for _, file, size in sorted(found.values())}


def _transcripts_under(path: str) -> list[str]:
    if os.path.isfile(path):
        return [path]
    if not os.path.isdir(path):
        raise BadInput(f"{path} is not a file or a folder; name a transcript, or a folder that contains some.")
    named = (os.path.join(folder, name) for folder, _, names in _walk(path) for name in names)
    return [file for file in named if file.endswith(".jsonl") and os.path.isfile(file)]


def _instructions_under(top: str) -> Iterator[str]:
    for folder, inner, names in _walk(top):
        inner[:] = sorted(name for name in inner if name not in NOT_OURS and not _is_a_copy(folder, name))
        for name in sorted(names):
            file = os.path.join(folder, name)
            if (name.lower() in NAMES or (name.endswith(ENDINGS) and _instructs(folder))) and os.path.isfile(file):
                yield file


def _is_a_copy(folder: str, name: str) -> bool:
    """A virtual environment, or another worktree of the project."""
    is_worktree = name == "worktrees" and os.path.basename(folder) in HOST_FOLDERS
    return is_worktree or os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))


def _instructs(folder: str) -> bool:
    parts = PurePath(os.path.abspath(folder)).parts
    is_hosts = any(outer in HOST_FOLDERS and inner in FOLDERS for outer, inner in pairwise(parts))
    in_plugin = parts[-1] in FOLDERS and os.path.isdir(os.path.join(folder, "..", ".claude-plugin"))
    return is_hosts or in_plugin


def _walk(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Follows links, which dotfile managers make, and visits each folder once."""
    seen = set()
    for folder, inner, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            inner.clear()
        else:
            seen.add(real)
            yield folder, inner, names
