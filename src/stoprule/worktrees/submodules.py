"""A worktree's submodules are clones of the checkout's own, so they need no network."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from stoprule.system import git, git_write
from stoprule.worktrees import files

NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
CHECKOUT = (*NO_HOOKS, "checkout", "--quiet", "--no-recurse-submodules")
_FETCH = (*NO_HOOKS, "-c", "protocol.version=2", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
_LOCAL = {"GIT_ALLOW_PROTOCOL": "file"}


class Submodule(NamedTuple):
    name: str
    folder: str
    commit: str  # the commit recorded in the index
    source: str  # the git folder of the checkout's copy, which may not exist
    checkout: str  # the folder of the checkout's copy


def sync(root: str, checkout: str, source: str, force: bool) -> None:
    """Put each submodule at its recorded commit. One that the user has not checked out stays empty."""
    for each in _submodules(root, checkout, source):
        if is_new := not git.exists(each.folder):
            if root == checkout or not os.path.isdir(each.source):
                continue
            files.remove(own := f"{git.own_folder(root)}/modules/{each.name}")
            files.remove(each.folder)
            os.makedirs(os.path.dirname(own), exist_ok=True)
            _clone(each.source, each.folder, "--no-checkout", f"--separate-git-dir={own}")
            # It shares the remotes, identity, filters and LFS files of the checkout's copy.
            git_write.run(each.folder, "config", "--remove-section", "remote.origin")
            git_write.run(each.folder, "config", "lfs.storage", f"{each.source}/lfs")
            git_write.run(each.folder, "config", "include.path", f"{each.source}/config")
        if force or is_new or git.head(each.folder).commit != each.commit:
            _fetch(each)
            git_write.run(each.folder, *CHECKOUT, *["--force"] * (force or is_new), "--detach", each.commit)
        sync(each.folder, each.checkout, each.source, force)


def save(root: str, checkout: str, source: str) -> None:
    """Fetch the commits that only this worktree's submodules have into the checkout's."""
    for each in _submodules(root, checkout, source):
        if not git.exists(each.folder):
            continue
        if not os.path.isdir(each.source):  # a unit has added it; `git submodule update --init` looks here first
            _clone(each.folder, each.source, "--bare")
            url = git.optional(each.folder, "config", "remote.origin.url").strip()
            for setting in (("core.bare", "false"), ("remote.origin.url", url)):
                git_write.run(root, "config", "--file", f"{each.source}/config", *setting)
        for commit in {each.commit, git.head(each.folder).commit} - {""}:
            there = (f"--git-dir={each.source}", f"--work-tree={each.folder}")
            if _has(each.folder, commit) and not _has(root, commit, *there):
                spec = f"{commit}:refs/stoprule-local/kept/{commit}"
                git_write.run(root, *there, *_FETCH, each.folder, spec, env=_LOCAL)
        save(each.folder, each.checkout, each.source)


def _submodules(root: str, checkout: str, source: str) -> Iterator[Submodule]:
    if not os.path.exists(f"{root}/.gitmodules"):
        return
    staged = git.output(root, "ls-files", "--stage", "-z").split("\0")
    commits = {line.partition("\t")[2]: line.split()[1] for line in staged if line.startswith("160000 ")}
    for entry in git.optional(root, "config", "--file", ".gitmodules", "-z", "--get-regexp", r"\.path$").split("\0"):
        key, _, path = entry.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        if (path := os.path.normpath(path)) in commits and ".." not in name.split("/"):
            theirs = f"{checkout}/{path}"
            stored = git.own_folder(theirs) if git.exists(theirs) else f"{source}/modules/{name}"
            yield Submodule(name, f"{root}/{path}", commits[path], stored, theirs)


def _fetch(each: Submodule) -> None:
    if _has(each.folder, each.commit):
        return
    if git_write.run(each.folder, *_FETCH, each.source, each.commit, env=_LOCAL, ok=True).code:
        git_write.run(each.folder, *_FETCH, "origin", each.commit)  # the user has pulled, but not updated it


def _clone(source: str, target: str, *flags: str) -> None:
    git_write.run("/", *NO_HOOKS, "clone", "--quiet", "--origin=origin", *flags, source, target, env=_LOCAL)


def _has(root: str, commit: str, *flags: str) -> bool:
    return bool(git.optional(root, *flags, "rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}"))
