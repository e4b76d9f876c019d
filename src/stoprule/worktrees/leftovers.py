"""What ended runs have left in a project: worktrees, files and branches."""

import os
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from stoprule.system import git, git_write
from stoprule.worktrees import dependencies, files, folder_of, pool
from stoprule.worktrees.worktree import Worktree

_RUN_BRANCHES = "stoprule-run/"


class Leftover(NamedTuple):
    kind: Literal["worktree", "files", "dependencies", "branch"]
    name: str  # a path, or a branch
    size: int
    has_work: bool  # work that has not landed


class RunStates(NamedTuple):
    """These are called after each leftover is found, since a run may start at any moment."""

    is_open: Callable[[int], bool]  # takes the id of a run or a unit
    has_landed: Callable[[int], bool]
    lands_on: Callable[[str], bool]  # whether an open run lands its work on this branch


def find(project: str, runs: RunStates) -> list[Leftover]:
    """Worktrees come first, since git will not delete a branch that a worktree has checked out."""
    ended, branches = _ended_folders(project, runs), []
    listing = ("for-each-ref", "--format=%(refname:lstrip=2) %(worktreepath)")
    lines = git.output(project, *listing, f"refs/heads/{pool.UNIT_BRANCHES}", f"refs/heads/{_RUN_BRANCHES}")
    roots = {branch: root for branch, _, root in (line.partition(" ") for line in lines.splitlines())}
    for branch, root in roots.items():
        if (root and os.path.dirname(root) not in ended) or runs.lands_on(branch):
            continue
        if branch.startswith(_RUN_BRANCHES):
            if _is_kept_elsewhere(project, branch, "stoprule-*/*"):  # otherwise it is a run's result
                branches.append(Leftover("branch", branch, 0, False))
        elif not runs.is_open(unit := _number(branch, "/")):
            has_work = not runs.has_landed(unit) and not _is_kept_elsewhere(project, branch, f"{pool.UNIT_BRANCHES}*")
            branches.append(Leftover("branch", branch, 0, has_work))
    with_work = {roots[each.name] for each in branches if each.has_work}
    found = [each for folder in ended for each in _contents(project, folder, with_work)]
    kept = {each.name for each in found if each.has_work}
    return found + [each._replace(has_work=each.has_work or roots[each.name] in kept) for each in branches]


def remove(project: str, leftovers: list[Leftover], runs: RunStates) -> None:
    for each in leftovers:
        if each.kind == "branch":
            git_write.run(project, "branch", "--delete", "--force", each.name)
        elif each.kind == "worktree":
            pool.remove(project, each.name)
        else:
            files.remove(each.name)
    for folder in _ended_folders(project, runs):
        if not any(os.path.isdir(f"{folder}/{name}") for name in os.listdir(folder) if name != pool.RECORDS):
            files.remove(folder)


def _ended_folders(project: str, runs: RunStates) -> list[str]:
    labels = os.listdir(folder_of(project)) if os.path.isdir(folder_of(project)) else []
    ended = (folder_of(project, label) for label in sorted(labels) if not runs.is_open(_number(label, "-")))
    return list(filter(os.path.isdir, ended))


def _contents(project: str, folder: str, with_work: set[str]) -> Iterator[Leftover]:
    worktrees = pool.worktrees_in(folder)
    for name in sorted({*os.listdir(folder), *worktrees} - {pool.RECORDS}):
        path = f"{folder}/{name}"
        if name in worktrees:
            worktree = Worktree(path, project, "", pool.records_of(path))
            is_there = worktree.is_whole and os.path.isdir(path)
            has_work = is_there and (path in with_work or not pool.is_linked(path) or pool.has_work(worktree))
            size = sum(files.size(f"{path}/{child}") for child in os.listdir(path)) if os.path.isdir(path) else 0
            yield Leftover("worktree", path, size, has_work)
        elif os.path.isdir(path):
            is_copy = name == dependencies.OFFERS or name.endswith(files.DRAFT)
            has_work = not is_copy and bool(os.listdir(path))
            yield Leftover("dependencies" if is_copy else "files", path, files.size(path), has_work)


def _is_kept_elsewhere(project: str, branch: str, ours: str) -> bool:
    return not git.output(project, "rev-list", "-1", f"refs/heads/{branch}", "--not", f"--exclude={ours}", "--branches")


def _number(name: str, before: str) -> int:
    return int(end) if (end := name.rpartition(before)[2]).isdecimal() else 0
