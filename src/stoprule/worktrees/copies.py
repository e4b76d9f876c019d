"""A commit that copies a checkout's uncommitted work. Making one changes nothing in the checkout.

Its tree has the files as they are on disk. Its first parent has what was committed, and its second what was staged.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable

from stoprule.system import git, git_write

_SETTINGS = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "--literal-pathspecs")


def make(root: str, message: str, leave_out: Callable[[str], bool] = lambda _: False, since: str = "") -> str:
    """`leave_out` also applies to files that were added by the commits after `since`."""
    head, changed = git.head(root).commit, git.uncommitted(root, "all")
    added = git.output(root, "log", "-z", "--format=", "--name-only", "--diff-filter=A", f"{since}..") if since else ""
    hidden = [name for name in added.split("\0") if name and leave_out(name)]
    with tempfile.TemporaryDirectory() as folder:
        index = os.path.join(folder, "index")

        def run(*args: str, names: Iterable[str] = (), feed: str = "", ok: bool = False) -> str:
            feed, env = (
                feed or "".join(f"{name}\0" for name in names),
                git_write.AS_STOPRULE | {"GIT_INDEX_FILE": index},
            )
            return git_write.run(root, *_SETTINGS, *args, feed=feed, env=env, ok=ok).output.strip()

        def commit(tree: str, text: str, *parents: str) -> str:
            return run("commit-tree", "--no-gpg-sign", *(f"-p{each}" for each in parents if each), tree, feed=text)

        if hidden:
            run("read-tree", head)
            run("update-index", "--force-remove", "-z", "--stdin", names=hidden)
            head = commit(run("write-tree"), git.output(root, "log", "--format=%B", f"{since}.."), since)
        if os.path.exists(own := os.path.join(git.own_folder(root), "index")):
            shutil.copy2(own, index)
        if others := [name for name in changed if leave_out(name)] + hidden:
            run("reset", "--quiet", head, "--pathspec-from-file=-", "--pathspec-file-nul", names=others)
        if not (staged := run("write-tree", ok=True)):  # in the middle of a merge
            unmerged = [row.partition("\t")[2] for row in run("ls-files", "--unmerged", "-z").split("\0") if row]
            run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", names=unmerged)
            staged = run("write-tree")
        # git lists a folder only if it is a nested repository
        files = [name for name in changed if not (name.endswith("/") or leave_out(name))]
        run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", names=files)
        on_disk = run("write-tree")
        return commit(on_disk, message, head, commit(staged, "What was staged", head))


def reworded(root: str, copy: str, message: str) -> str:
    flags = ["--no-gpg-sign", "-p", f"{copy}^1", "-p", f"{copy}^2", f"{copy}^{{tree}}"]
    return git_write.run(root, "commit-tree", *flags, feed=message, env=git_write.AS_STOPRULE).output.strip()


def put_back(root: str, copy: str) -> None:
    """The worktree is clean, and at the copy's first parent."""
    git_write.run(root, "read-tree", "-m", "-u", "HEAD", copy)
    git_write.run(root, "reset", "--quiet", f"{copy}^2", "--", ".")


def changed(root: str, before: str, after: str) -> list[str]:
    return git.output(root, "diff-tree", "-r", "-z", "--name-only", before, after).split("\0")[:-1]


def messages(root: str, prefix: str) -> dict[str, tuple[str, str]]:
    """For each ref under the prefix, its commit and the body of its message."""
    listing = git.output(root, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(contents:body)%00", prefix)
    return {ref: (commit, body) for ref, commit, body in (row.split("\0") for row in listing.split("\0\n")[:-1])}
