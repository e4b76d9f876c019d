"""What stoprule asks of git. This module only reads."""

from __future__ import annotations

import os
import time

from stoprule.core.progress import Checkout, Head, Layout
from stoprule.errors import Refusal
from stoprule.record import Literal
from stoprule.system import platform
from stoprule.system.paths import PROJECT_CONFIG
from stoprule.text import digest

# A hook or an agent may itself run under git, which would point every call at that repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_started: dict[tuple[str, ...], tuple[int, int]] = {}
SECONDS = 30  # for one call; it can hang on a network folder, or in a file monitor
NO_GIT = "git is not on PATH; install it or add its folder to PATH."
_MOST_UNTRACKED = 1000  # files whose content is read
_SIGKILL = 9  # `signal` is too slow an import for the hook


class GitFailed(Refusal):
    pass


def locate(folder: str) -> Checkout:
    """The checkout that contains `folder`, found without starting git."""
    folder = here = platform.real_path(folder)
    configured = None
    while not exists(here):
        if not configured and os.path.exists(os.path.join(here, PROJECT_CONFIG)):
            configured = here
        if here == os.path.dirname(here):
            return Checkout(root=configured or folder, project=configured or folder, in_git=False)
        here = os.path.dirname(here)
    if os.path.isfile(dot_git := os.path.join(here, ".git")):
        dot_git = _follow(dot_git)
        if os.path.exists(common := os.path.join(dot_git, "commondir")):
            dot_git = _follow(common)
    package = os.path.relpath(configured, here) if configured else ""
    return Checkout(root=here, project=dot_git.removesuffix("/.git"), in_git=True, package=package)


def exists(root: str) -> bool:
    """Outside git, Codex's sandbox shows the shell an empty `.git` folder."""
    return os.path.exists(os.path.join(root, ".git", "config")) or os.path.isfile(os.path.join(root, ".git"))


def head(root: str, ref: str = "HEAD") -> Head:
    """The commit that `ref` names. Empty outside git, in a removed worktree and before the first commit."""
    if not exists(root):
        return Head()
    lines = optional(root, *_where_is(ref)).splitlines()
    if not lines:  # git echoes a name that it cannot resolve, so no output means that it failed earlier
        raise GitFailed(f"git cannot read {root}; run `git status` there to see why.")
    return Head(commit=lines[0], tree=lines[1], branch=lines[2].removeprefix("refs/heads/")) if lines[2:] else Head()


def expect_head(folder: str) -> None:
    """Start the git command that `head` will need, so that it runs while the hook loads."""
    if (checkout := locate(folder)).in_git:
        question = (checkout.root, *_where_is("HEAD"))
        _started[question] = _start(*question)


def layout(checkout: Checkout) -> Layout:
    if not checkout.in_git:
        return Layout(checkout=checkout, head=Head())
    branches = output(checkout.root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    return Layout(checkout=checkout, head=head(checkout.root), worktrees=worktrees(checkout.root), branches=branches)


def uncommitted(root: str, untracked: Literal["no", "normal", "all"] = "normal") -> list[str]:
    """The flags overrule the settings with which a user can hide changes from `git status`."""
    flags = ["--no-renames", "--ignore-submodules=none", f"--untracked-files={untracked}"]
    listing = output(root, "--no-optional-locks", "status", "--porcelain", "-z", *flags) if exists(root) else ""
    return [entry[3:] for entry in listing.split("\0") if entry]


def content(root: str, base: str, tree: str | None, ignored: list[str]) -> str:
    """A digest of a tree, or with None of the working tree, without the files matched by these globs."""
    base = base or output(root, "hash-object", "-t", "tree", os.devnull).strip()
    globs = [
        glob if "/" in glob.rstrip("/") else f"**/{glob}" for glob in (each.removeprefix("./") for each in ignored)
    ]
    spec = ["--", ".", *(f":(exclude,glob){glob.strip('/')}{end}" for glob in globs for end in ("", "/**"))]
    if tree is not None:
        changes = output(root, "diff-tree", "-r", base, tree or base, *spec)
    else:
        changes = output(root, "--no-optional-locks", "diff-index", "-p", "--full-index", base, *spec)
        listed = output(root, "ls-files", "--others", "--exclude-standard", "-z", *spec).split("\0")
        new = [name for name in listed if os.path.isfile(os.path.join(root, name))][-_MOST_UNTRACKED:]
        changes += "".join(new) + (optional(root, "hash-object", "--", *new) if new else "")
    return digest(os.fsencode(changes)) if changes else base


def edits(root: str) -> str:
    """A digest of the uncommitted changes to tracked files."""
    return digest(os.fsencode(optional(root, "--no-optional-locks", "diff-index", "-p", "--full-index", "HEAD")))


def submodules(root: str) -> list[str]:
    """The registered submodules that are checked out."""
    if not os.path.exists(os.path.join(root, ".gitmodules")):
        return []
    entries = optional(root, "config", "--file", ".gitmodules", "-z", "--get-regexp", r"\.path$").split("\0")
    folders = [platform.real_path(os.path.join(root, entry.partition("\n")[2])) for entry in entries if entry]
    return [folder for folder in folders if folder.startswith(root + "/") and exists(folder)]


def worktrees(root: str) -> list[str]:
    lines = output(root, "worktree", "list", "--porcelain").splitlines()
    return [platform.real_path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def inner_path(root: str, name: str) -> str:
    """Where git keeps a file of its own for this checkout, such as `index.lock` or `hooks/pre-commit`."""
    return os.path.join(root, output(root, "rev-parse", "--git-path", name).removesuffix("\n"))


def under_way(root: str) -> str:
    """The operation that git has left open, or "". In a reftable repository these refs are not files."""
    if any(os.path.exists(os.path.join(own_folder(root), name)) for name in ("rebase-merge", "rebase-apply")):
        return "rebase"
    refs = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
    return next((verb for ref, verb in refs.items() if optional(root, "rev-parse", "-q", "--verify", ref)), "")


def own_folder(root: str) -> str:
    """The folder with this checkout's index and HEAD, found without starting git."""
    dot_git = os.path.join(root, ".git")
    return _follow(dot_git) if os.path.isfile(dot_git) else dot_git


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTS}


def output(root: str, *args: str) -> str:
    """git's standard output. A failure is never taken for an empty answer."""
    text, status = _run(root, *args)
    if status:
        verb = next(word for word in args if not word.startswith("-"))
        raise GitFailed(f"`git {verb}` failed in {root}; run it there to see why.")
    return text


def optional(root: str, *args: str) -> str:
    """The output of a command that may fail to say no, such as one about a missing file."""
    return _run(root, *args)[0]


def _run(*question: str) -> tuple[str, int]:
    child, reading = _started.pop(question) if question in _started else _start(*question)
    deadline, data, answered = time.monotonic() + SECONDS, bytearray(), False
    try:
        while not answered and platform.wait(deadline - time.monotonic(), [reading]):
            data += (chunk := os.read(reading, 65536))
            answered = not chunk
    finally:
        os.close(reading)
        if not answered:
            try:
                os.killpg(child, _SIGKILL)  # with any filter that it has started
            except PermissionError:  # macOS raises this for a group that has exited
                pass
        status = os.waitpid(child, 0)[1]
    if answered:
        return os.fsdecode(bytes(data)), status
    raise GitFailed(f"git gave no answer in {question[0]} within {SECONDS} seconds; run `git status` there to see why.")


def _start(root: str, *args: str) -> tuple[int, int]:
    """A git process and its pipe. `subprocess` takes longer to import than git takes to run."""
    reading, writing = os.pipe()
    silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 2)]
    argv, streams = ["git", "-C", root, *args], [(os.POSIX_SPAWN_DUP2, writing, 1), *silent]
    try:
        return os.posix_spawnp("git", argv, environment(), file_actions=streams, setpgroup=0), reading
    except FileNotFoundError:
        os.close(reading)
        raise Refusal(NO_GIT) from None
    finally:
        os.close(writing)


def _where_is(ref: str) -> tuple[str, ...]:
    return "rev-parse", ref, ref + "^{tree}", "--symbolic-full-name", ref


def _follow(pointer: str) -> str:
    with open(pointer, "rb") as file:
        target = os.fsdecode(file.read()).strip().removeprefix("gitdir: ")
    return platform.real_path(os.path.join(os.path.dirname(pointer), target))
