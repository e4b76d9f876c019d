"""The git side of landing, all in one worktree: merging, making the one commit, and going to other trees and back."""

from __future__ import annotations

import contextlib
import os
import shutil
from dataclasses import dataclass
from typing import NamedTuple

from stoprule.core import check_files
from stoprule.system import git, git_write
from stoprule.worktrees import branches
from stoprule.worktrees.ignored import holder
from stoprule.worktrees.submodules import NO_HOOKS
from stoprule.worktrees.worktree import Worktree

_MARK = "^(<<<<<<<|>>>>>>>) "
_SETTINGS = (
    "-c",
    "core.safecrlf=false",
    "-c",
    "rerere.enabled=false",
    "-c",
    "gc.auto=0",
    "-c",
    "maintenance.auto=false",
)


class PlanFile(NamedTuple):
    """The runner writes the plan itself, so the plan never conflicts."""

    path: str
    text: str
    other_path: str  # a path of the plan on one side of the merge, to be removed; or the same as `path`


@dataclass(frozen=True)
class Workbench:
    worktree: Worktree
    in_place: bool  # the worktree is the user's checkout, where nothing is forced or removed

    @property
    def root(self) -> str:
        return self.worktree.root

    def uncommitted(self) -> list[str]:
        return [name for name in git.uncommitted(self.root, "all") if not self.worktree.came_ignored(name)]

    def ignored_sources(self, since: float) -> list[str]:
        """New source files that git ignores, as under a common `lib/` rule. Checks see them, and no commit has them."""
        known, copied = self.worktree.known(), self.worktree.memory.copied
        pieces = {} if self.in_place else self.worktree.pieces()
        new = [name for name, piece in pieces.items() if not (piece.is_dependency or name in known)]
        new = [name for name in new if check_files.is_source(name) and not holder(name, copied)]
        return [name for name in new if name[0] != "." and os.lstat(f"{self.root}/{name}").st_ctime >= since]

    def conflicts(self) -> list[str]:
        return sorted({row.partition("\t")[2] for row in git.output(self.root, "ls-files", "-uz").split("\0")[:-1]})

    def return_to_branch(self, branch: str, base: str) -> str:
        """Put the agent's work on the unit's branch. Returns the branch's old commit if that is dropped."""
        if (head := git.head(self.root)).branch == branch or git.under_way(self.root):
            return ""
        own = branches.commit_at(self.root, f"refs/heads/{branch}") or base
        has_nothing_new = branches.contains(self.root, own, head.commit)
        if has_nothing_new and not self._git("checkout", "--quiet", "-B", branch, own, ok=True).code:
            return ""
        self._git("checkout", "--quiet", "-B", branch)
        return "" if own == base or branches.contains(self.root, head.commit, own) else own

    def keep_uncommitted(self, folder: str) -> None:
        for name in self.uncommitted():
            source, copy = os.path.join(self.root, name.rstrip("/")), os.path.join(folder, name.rstrip("/"))
            os.makedirs(os.path.dirname(copy), mode=0o700, exist_ok=True)
            if os.path.isdir(source) and not os.path.islink(source):
                shutil.copytree(source, copy, symlinks=True)
            elif os.path.lexists(source):
                shutil.copy2(source, copy, follow_symlinks=False)

    def switch(self, commit: str, branch: str | None = None) -> None:
        """Uncommitted files are thrown away, so they must come from a check or have been saved."""
        if under_way := git.under_way(self.root):
            self._git(under_way, "--abort" if self.in_place else "--quit", ok=True)
        manner = "--no-overwrite-ignore" if self.in_place else "--force"
        self._git(
            "checkout",
            "--quiet",
            "--no-recurse-submodules",
            manner,
            *(["-B", branch] if branch else ["--detach"]),
            commit,
            "--",
        )
        self.worktree.sync_submodules()
        if not self.in_place and (left := self.uncommitted()):
            for start in range(0, len(left), 500):
                self._git("--literal-pathspecs", "clean", "-ffdq", "--", *left[start : start + 500])

    def switch_to_tree(self, tree: str) -> None:
        made = git_write.run(
            self.root,
            "commit-tree",
            "--no-gpg-sign",
            "-p",
            "HEAD",
            "-m",
            "For a check",
            tree,
            env=git_write.AS_STOPRULE,
        )
        self.switch(made.output.strip())

    def merge(self, commit: str, plan: PlanFile) -> list[str] | None:
        """Merge without committing. Returns the files in conflict, or None if uncommitted files are in the way."""
        flags = ["--quiet", "--no-ff", "--no-commit", "--no-autostash", "--no-squash", "--no-verify-signatures"]
        if (
            self._git("merge", *flags, *["--no-overwrite-ignore"] * self.in_place, commit, ok=True).code
            and not self.conflicts()
        ):
            return None
        self.write_plan(plan)
        self.worktree.sync_submodules()
        return self.conflicts()

    def take_in(self, commit: str, plan: PlanFile) -> bool:
        """Bring what has landed into the unit's branch, if its uncommitted files allow. A conflict is left open."""
        if git.under_way(self.root) or plan.path in self.uncommitted():
            return False
        if not self._git("merge", "--quiet", "--ff-only", "--no-autostash", commit, ok=True).code:
            self.worktree.sync_submodules()
            return True
        self._git("reset", "--quiet")  # git does not merge while anything is staged
        if (conflicts := self.merge(commit, plan)) == [] and git.under_way(self.root):
            self._git("commit", "--quiet", "--no-verify", "--no-gpg-sign", "-m", "Merge what has landed")
        return conflicts is not None

    def write_plan(self, plan: PlanFile) -> None:
        for name in (plan.other_path, plan.path):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(self.root, name))
        os.makedirs(os.path.dirname(path := os.path.join(self.root, plan.path)), exist_ok=True)
        with open(path, "wb") as file:
            file.write(plan.text.encode(errors="surrogateescape"))
        self._git("update-index", "--add", "--remove", "--", *{plan.path, plan.other_path})

    def detach(self, commit: str) -> None:
        """Detach HEAD at this commit, so that no branch moves with it."""
        self._git("update-ref", "--no-deref", "HEAD", commit)

    def stage_on(self, onto: str) -> tuple[list[str], list[str]]:
        """Stage all that differs from `onto` on top of it. Returns those files, and any that must never land."""
        self._git("merge", "--quit")
        self._git("reset", "--quiet", "--soft", onto)
        fields = git.output(self.root, "diff-index", "--cached", "--name-status", "-z", onto).split("\0")
        changes = dict(zip(fields[1::2], fields[::2], strict=False))
        if ignored := [name for name, how in changes.items() if how == "A" and self.worktree.came_ignored(name)]:
            self._git("update-index", "--force-remove", "-z", "--stdin", feed="".join(f"{name}\0" for name in ignored))
        return sorted(changes.keys() - set(ignored)), ignored

    def conflict_marks(self, onto: str) -> list[str]:
        """The staged files that have gained a conflict mark."""
        names = git.output(self.root, "diff-index", "--cached", f"-G{_MARK}", "--name-only", "-z", onto).split("\0")[
            :-1
        ]
        found = ["--literal-pathspecs", "grep", "--cached", "-lzIE", _MARK, "--", *names]
        return git.optional(self.root, *found).split("\0")[:-1] if names else []

    def commit(self, message: str, seconds: float) -> str | None:
        """Commit with the user's identity, signing and hooks. Returns what a hook said, if one refused."""
        flags = ["--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"]
        done = git_write.run(
            self.root,
            *_SETTINGS,
            "commit",
            *flags,
            feed=message,
            env=self.worktree.environment,
            seconds=seconds,
            ok=True,
        )
        if not done.code:
            return None
        git_write.require_commits(self.root)
        return done.error or "It printed nothing."

    def _git(self, *args: str, feed: str = "", ok: bool = False) -> git_write.Done:
        return git_write.run(self.root, *_SETTINGS, *NO_HOOKS, *args, feed=feed, ok=ok)


def messages(root: str, commit: str, onto: str) -> list[str]:
    listing = git.output(
        root, "log", "-z", "--reverse", "--no-merges", "--no-show-signature", "--format=%B", f"{onto}..{commit}"
    )
    return list(dict.fromkeys(filter(None, map(str.strip, listing.split("\0")))))


def forget_old_bytecode(root: str) -> None:
    """Python trusts bytecode if the source has the same size and mtime in seconds, as after a quick switch."""
    for name in git.output(root, "ls-files", "-z", "*.py").split("\0")[:-1]:
        folder, file = os.path.split(source := os.path.join(root, name))
        with contextlib.suppress(OSError), os.scandir(os.path.join(folder, "__pycache__")) as cached:
            for each in cached:
                if each.name.startswith(file[:-2]) and each.stat().st_mtime_ns <= os.stat(source).st_mtime_ns:
                    os.unlink(each.path)
