"""Worktrees that a run's owner or helpers make by hand.

A host reports its agent's folder, not where each command ran. So the hook notes the words of a `git worktree add`,
and a new worktree counts for the run if its folder is named by one of them.
"""

from __future__ import annotations

import os
import re

from stoprule.core.model import Run
from stoprule.system import git
from stoprule.text import digest

_KEPT = 200  # words


def note_command(run: Run, command: str) -> None:
    words = [_key(word) for word in re.findall(r"[\w.@+-]+", command[:4000])]
    run.worktree_words = list(dict.fromkeys([*run.worktree_words, *words]))[-_KEPT:]


def made_by(run: Run) -> list[str]:
    def is_named(root: str) -> bool:
        name = os.path.basename(root)
        return any(_key(part) in run.worktree_words for part in (name, re.split(r"[-_]", name)[-1]))

    return [root for root in git.worktrees(run.home) if root not in run.foreign_checkouts and is_named(root)]


def _key(word: str) -> str:
    return digest(word.encode(errors="replace") * 9)[:8]  # long enough to be scrambled: a command may hold a secret
