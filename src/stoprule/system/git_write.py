"""Runs the git commands that change a repository. They may start the user's hooks, filters and signer."""

import os
from collections.abc import Mapping
from contextvars import ContextVar
from typing import NamedTuple

from stoprule.detect.redact import safe
from stoprule.errors import Refusal
from stoprule.system import git, paths, process

# Seconds for one call. A commit hook may run a test suite and a checkout may download large files, so a runner gives
# git as long as a check.
time_limit: ContextVar[float] = ContextVar("time_limit", default=600)
# The identity of commits that never land.
AS_STOPRULE = {f"GIT_{who}_{what}": "stoprule" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


class GitTimedOut(git.GitFailed):
    pass


class Done(NamedTuple):
    code: int
    output: str  # complete; `os.fsencode` gives back the exact bytes
    error: str  # the end of stderr, safe to store and show


def run(
    root: str,
    *args: str,
    feed: str = "",
    env: Mapping[str, str] | None = None,
    seconds: float | None = None,
    ok: bool = False,
) -> Done:
    """With `ok` a failure is returned and not raised. Running out of time is always raised."""
    variables = git.environment() | {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", **(env or {})}
    variables.pop(paths.TEAM_URL, None)
    output, errors = bytearray(), bytearray()
    argv, seconds = ["git", "-C", root, *args], seconds or time_limit.get()
    try:
        code = process.execute(argv, "/", seconds, variables, os.fsencode(feed), output.extend, errors.extend)
    except FileNotFoundError:
        raise Refusal(git.NO_GIT) from None
    verb = next((word for word in args if not word.startswith("-") and "=" not in word), "")
    if code is None:
        raise GitTimedOut(
            f"`git {verb}` did not end within {seconds:.0f} seconds in {root}; "
            "see whether a hook, a filter or the commit signer hangs."
        )
    if code and not ok:
        raise git.GitFailed(f"`git {verb}` failed in {root}: {_end(errors or output) or f'exit code {code}'}")
    return Done(code, os.fsdecode(bytes(output)), _end(errors))


def signing(root: str) -> list[str]:
    """The flag for `git commit-tree`, which does not read the user's setting by itself."""
    return ["--gpg-sign"] * (git.optional(root, "config", "--type=bool", "commit.gpgSign").strip() == "true")


def require_commits(root: str, seconds: float = 120) -> None:
    """Raises if git can make no commit at all, as with no identity, a locked signer or a full disk."""
    tree = git.output(root, "hash-object", "-t", "tree", os.devnull).strip()
    run(root, "commit-tree", *signing(root), "-m", "Can git commit?", tree, seconds=seconds)


def _end(words: bytearray) -> str:
    return safe(words[-4 * process.TAIL :].decode(errors="replace"))[-process.TAIL :].strip()
