"""Reads and moves refs: the run's branch, and the user's."""

import os

from stoprule.system import git, git_write, locks
from stoprule.text import short


def commit_at(root: str, ref: str) -> str:
    """Empty if there is no such ref."""
    return git.optional(root, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").strip()


def tree_of(root: str, commit: str) -> str:
    return git.output(root, "rev-parse", f"{commit}^{{tree}}").strip()


def contains(root: str, commit: str, other: str) -> bool:
    return commit == other or git.optional(root, "merge-base", commit, other).strip() == other


def lacks(root: str, commit: str, other: str) -> bool:
    """Whether `other` has a commit whose change is not in `commit`, under any id."""
    flags = ("--cherry-pick", "--right-only", "--no-merges")
    return bool(git.optional(root, "rev-list", "-1", *flags, f"{commit}...{other}", "--"))


def moved_submodules(root: str, before: str, after: str) -> list[str]:
    fields = git.optional(root, "diff-tree", "-r", "-z", before, after).split("\0")
    return [path for row, path in zip(fields[::2], fields[1::2], strict=False) if row.split()[1] == "160000"]


def point(root: str, ref: str, commit: str) -> None:
    """Only one runner writes the ref, so a lock on it was left by a killed runner."""
    update = ["update-ref", ref, commit]
    if git_write.run(root, *update, ok=True).code:
        if os.path.exists(lock := git.inner_path(root, f"{ref}.lock")):
            os.unlink(lock)
        git_write.run(root, *update)


def set_aside(root: str, branch: str) -> str:
    """Rename the branch, and return its new name. Whoever has it checked out stays on it."""
    aside = f"{branch}-{commit_at(root, f'refs/heads/{branch}')[:7]}"
    git_write.run(root, "branch", "--move", "--force", branch, aside)
    return aside


def delete(root: str, refs: list[str]) -> None:
    """Delete the refs that exist. If git fails, `stoprule clean` does it later."""
    feed = "".join(f"delete {ref}\n" for ref in refs)
    git_write.run(root, "-c", "core.packedRefsTimeout=10000", "update-ref", "--stdin", feed=feed, ok=True)


def checkout_of(root: str, branch: str) -> str | None:
    """The worktree in which a branch is checked out."""
    entries = (entry.splitlines() for entry in git.output(root, "worktree", "list", "--porcelain").split("\n\n"))
    return next(
        (lines[0].removeprefix("worktree ") for lines in entries if f"branch refs/heads/{branch}" in lines), None
    )


def users_commit(root: str, branch: str) -> str:
    """The user's commit. A `branch` of "" means a detached HEAD, which counts only while it is detached."""
    if branch:
        return commit_at(root, f"refs/heads/{branch}")
    return head.commit if (head := git.head(root)).branch == "HEAD" else ""


def fast_forward(root: str, branch: str, commit: str) -> str | None:
    """Move the user's branch, if git can without touching uncommitted or ignored files. Otherwise return why not."""
    with locks.Lock(git.locate(root).project):  # two runners may stop at once
        if not (now := users_commit(root, branch)):
            return "it no longer exists" if branch else "HEAD is no longer detached"
        if contains(root, now, commit):
            return None
        if not contains(root, commit, now):
            return "it has commits that the run's branch lacks"
        if checkout := checkout_of(root, branch) if branch else root:
            flags = ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--quiet"]
            if (done := git_write.run(checkout, "merge", *flags, commit, ok=True)).code and _stage_same(
                checkout, commit
            ):
                done = git_write.run(checkout, "merge", *flags, commit, ok=True)
        else:  # `git branch` refuses a branch that is being rebased
            done = git_write.run(root, "branch", "--force", "--no-track", branch, commit, ok=True)
    if not done.code:
        return None
    files = [line.strip() for line in done.error.splitlines() if line.startswith("\t")]
    return short(f"that would overwrite your uncommitted {', '.join(files)}" if files else done.error, 400)


def _stage_same(root: str, commit: str) -> bool:
    """git also refuses over a file that is already as the commit has it, unless it is staged. No file is changed."""
    fields = git.output(root, "diff-tree", "-r", "-z", "HEAD", commit).split("\0")
    wanted = {name: row.split()[3] for row, name in zip(fields[::2], fields[1::2], strict=False)}
    staged = git.output(root, "diff-index", "--cached", "--name-only", "-z", "HEAD").split("\0")
    names = [name for name in git.uncommitted(root, "all") if name in wanted and name not in staged]
    if not names or git.optional(root, "hash-object", "--", *names).split() != [wanted[name] for name in names]:
        return False
    return not git_write.run(root, "update-index", "--add", "--", *names, ok=True).code
