"""What stoprule asks of git. It only reads."""

from __future__ import annotations

import os

from stoprule.core.model import Checkout, Head
from stoprule.errors import Refusal
from stoprule.system.paths import PROJECT_CONFIG

# A hook or an agent may itself run under git, which would point every call at that repository.
_REDIRECTS = (b"GIT_DIR", b"GIT_WORK_TREE", b"GIT_INDEX_FILE", b"GIT_COMMON_DIR")
_started: dict[tuple[str, ...], tuple[int, int]] = {}


def locate(folder: str) -> Checkout:
    """The checkout that holds `folder`, found without starting git."""
    folder = here = os.path.realpath(folder)
    configured = None
    while not os.path.exists(dot_git := os.path.join(here, ".git")):
        if not configured and os.path.exists(os.path.join(here, PROJECT_CONFIG)):
            configured = here
        if here == os.path.dirname(here):
            return Checkout(root=configured or folder, project=configured or folder, in_git=False)
        here = os.path.dirname(here)
    if os.path.isfile(dot_git):
        dot_git = _follow(dot_git)
        if os.path.exists(common := os.path.join(dot_git, "commondir")):
            dot_git = _follow(common)
    return Checkout(root=here, project=dot_git.removesuffix("/.git"), in_git=True)


def exists(root: str) -> bool:
    return os.path.exists(os.path.join(root, ".git"))


def head(root: str, ref: str = "HEAD") -> Head:
    """Where `ref` stands. Empty outside git, in a removed worktree and before the first commit."""
    if not exists(root):
        return Head()
    lines = output(root, *_where_is(ref)).splitlines()
    if not lines:  # git echoes a name that it cannot resolve, so silence means that it did not get that far
        raise Refusal(f"git cannot read {root}; run `git status` there to see why.")
    return Head(commit=lines[0], tree=lines[1], branch=lines[2].removeprefix("refs/heads/")) if lines[2:] else Head()


def expect_head(folder: str) -> None:
    """Start git on the question that `head` is about to ask, so that it works while the hook loads."""
    if (checkout := locate(folder)).in_git:
        question = (checkout.root, *_where_is("HEAD"))
        _started[question] = _start(*question)


def uncommitted(root: str) -> list[str]:
    listing = output(root, "--no-optional-locks", "status", "--porcelain", "--no-renames", "-z") if exists(root) else ""
    return [entry[3:] for entry in listing.split("\0") if entry]


def branches(root: str) -> list[str]:
    return output(root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()


def worktrees(root: str) -> list[str]:
    lines = output(root, "worktree", "list", "--porcelain").splitlines()
    return [os.path.realpath(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def output(root: str, *args: str) -> str:
    """git's standard output."""
    question = (root, *args)
    child, reading = _started.pop(question) if question in _started else _start(*question)
    with open(reading, "rb") as pipe:
        text = os.fsdecode(pipe.read())
    os.waitpid(child, 0)
    return text


def _start(root: str, *args: str) -> tuple[int, int]:
    """A git process and its pipe. `subprocess` takes longer to import than git takes to run."""
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    environment = {name: value for name, value in os.environb.items() if name not in _REDIRECTS}
    try:
        return os.posix_spawnp("git", ["git", "-C", root, *args], environment, file_actions=streams), reading
    except FileNotFoundError:
        raise Refusal("git is not on PATH; install it or add its folder to PATH.") from None
    finally:
        os.close(writing)


def _where_is(ref: str) -> tuple[str, ...]:
    return "rev-parse", ref, ref + "^{tree}", "--symbolic-full-name", ref


def _follow(pointer: str) -> str:
    with open(pointer, "rb") as file:
        target = os.fsdecode(file.read()).strip().removeprefix("gitdir: ")
    return os.path.realpath(os.path.join(os.path.dirname(pointer), target))
