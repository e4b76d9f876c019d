"""Moves uncommitted work into a commit and back. This is the only module that writes to a repository.

The commit's tree has the files as they were on disk. Its first parent is the HEAD of that time, and its second has what
was staged. A file is replaced only while it holds what git has a copy of, so any step can be cut short and run again.
"""

import contextlib
import filecmp
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from stoprule.system import git
from stoprule.system.git import GitFailed
from stoprule.text import listed, short

Files = dict[str, str]  # for each path, its mode and its blob's id

_UNDER_WAY = ("index.lock", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_SETTINGS = ["-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "--literal-pathspecs"]
_AUTHOR = {f"GIT_{who}_{what}": "stoprule" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def save(root: str, ref: str, message: str, leave: list[str], since: str = "HEAD") -> str:
    """Commit what is uncommitted to `ref`. The checkout does not change.

    It leaves out the files and folders in `leave`, and the files that the commit `since` had git ignore.
    """
    _require_calm(root)
    folders = tuple(name for name in leave if name.endswith("/"))
    paths = {name for name in git.uncommitted(root, "all") if name not in leave and not name.startswith(folders)}
    head = _git(root, "rev-parse", "HEAD").strip()
    base, index = _tree(root, head), _listing(_git(root, "ls-files", "--stage", "-z"), 1)
    paths -= _ignored(root, since, paths - base.keys())
    if nested := [name for name in paths if name.endswith("/") or index.get(name, base.get(name, ""))[:2] == "16"]:
        raise GitFailed(f"{listed(sorted(nested))} is a submodule or a repository of its own, and has changes")
    others = {name: entry for name, entry in base.items() if name not in paths}
    staged = _commit(root, others | _only(index, paths), "What was staged", head)
    on_disk = _on_disk(root, paths)
    commit = _commit(root, others | on_disk, message, head, staged)
    _verify(root, commit, [name for name in paths if _is_file(root, name)])
    point(root, ref, commit)
    return commit


def clear(root: str, commit: str) -> None:
    """Take the commit's work out of the checkout."""
    base, work, staged, head = (_tree(root, name) for name in (f"{commit}^", commit, f"{commit}^2", "HEAD"))
    # Without its new ignore rules, the files that they hide would go into the next unit's commit.
    paths = {name for name in _changed(base, work) if os.path.basename(name) != ".gitignore"}
    _replace(root, paths, work, head)
    _stage(root, paths | _changed(base, staged), head)


def put_back(root: str, commit: str) -> list[str]:
    """Merge the commit's work into the checkout. Returns the files that are not back whole, or have conflict marks."""
    _require_calm(root)
    base, work, staged, head = (_tree(root, name) for name in (f"{commit}^", commit, f"{commit}^2", "HEAD"))
    paths, moved, conflicts = _changed(base, work), _changed(base, head), set()
    for name in paths & moved & _changed(head, work):
        merged, is_clean = _merge(root, base.get(name), head.get(name), work.get(name))
        work[name] = merged
        if not is_clean:
            conflicts.add(name)
    left = _replace(root, paths, head, work)
    _stage(root, _changed(base, staged) - moved - left, staged)
    return sorted(conflicts | left)


def rewritten(root: str, commit: str, message: str, untracked: bool) -> str:
    """A copy with another message. Without `untracked`, it has no file that was never added to git."""
    work, known = _tree(root, commit), _tree(root, f"{commit}^") | _tree(root, f"{commit}^2")
    return _commit(root, work if untracked else _only(work, known), message, f"{commit}^", f"{commit}^2")


def files(root: str, commit: str) -> list[str]:
    return _git(root, "diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit).split("\0")[:-1]


def messages(root: str, prefix: str) -> dict[str, tuple[str, str]]:
    """For each ref under the prefix, its commit and the body of its message."""
    listing = _git(root, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(contents:body)%00", prefix)
    return {ref: (commit, body) for ref, commit, body in (row.split("\0") for row in listing.split("\0\n")[:-1])}


def point(root: str, ref: str, commit: str | None) -> None:
    """With None, the ref is deleted."""
    _git(root, "update-ref", *([ref, commit] if commit else ["-d", ref]))


def _require_calm(root: str) -> None:
    if found := [name for name in _UNDER_WAY if os.path.exists(git.inner_path(root, name))]:
        raise GitFailed(f"git is in the middle of something ({git.inner_path(root, found[0])} exists)")
    if _git(root, "ls-files", "--unmerged"):
        raise GitFailed("git is in the middle of a merge")


def _ignored(root: str, commit: str, paths: set[str]) -> set[str]:
    """A scaffolder that overwrites .gitignore must not turn the user's `.env` into the unit's work."""
    tree = _tree(root, commit)
    with _scratch_index() as index, tempfile.TemporaryDirectory() as rules:
        _stage(root, [name for name in tree if os.path.basename(name) == ".gitignore"], tree, index)
        _git(root, "checkout-index", f"--prefix={rules}/", "--all", index=index)
        ask = ["--no-literal-pathspecs", f"--work-tree={rules}", "check-ignore", "--no-index", "-z", "--stdin"]
        found = os.fsdecode(_call(root, ask, _fields(f"./{name}" for name in paths)).stdout)
    return {name.removeprefix("./") for name in found.split("\0")[:-1]}


def _verify(root: str, commit: str, paths: list[str]) -> None:
    """Check the files out again and compare. A filter in .gitattributes can drop content on its way into git."""
    with _scratch_index() as index, tempfile.TemporaryDirectory() as copies:
        _git(root, "read-tree", commit, index=index)
        _git(root, "checkout-index", f"--prefix={copies}/", "-z", "--stdin", feed=_fields(paths), index=index)
        if differing := [name for name in paths if not _is_same(Path(root, name), Path(copies, name))]:
            raise GitFailed(f"git does not give {listed(sorted(differing))} back as it is on disk")


def _is_same(one: Path, other: Path) -> bool:
    """Line endings aside, which git converts as the repository asks."""
    if one.is_symlink():
        return other.is_symlink() and one.readlink() == other.readlink()
    return filecmp.cmp(one, other, shallow=False) or one.read_bytes().splitlines() == other.read_bytes().splitlines()


def _replace(root: str, paths: set[str], old: Files, new: Files) -> set[str]:
    """Make each of these files `new` if it is `old`. Returns those that are neither, and were left alone."""
    now = _on_disk(root, paths)
    wanted = {name for name in paths if now.get(name, "") != new.get(name, "")}
    due = {name for name in wanted if now.get(name) == old.get(name)}
    gone = {name for name in due if not new.get(name)}
    for name in gone:
        os.unlink(os.path.join(root, name))
    for name in paths - now.keys() | gone:
        with contextlib.suppress(OSError):  # the folder is not empty
            os.removedirs(os.path.dirname(os.path.join(root, name)))
    written = {name for name in due - gone if name in now or _is_free(Path(root, name))}
    with _scratch_index() as index:
        _stage(root, written, new, index)
        _git(root, "checkout-index", "--force", "--all", index=index)
    return wanted - gone - written


def _merge(root: str, base: str | None, ours: str | None, theirs: str | None) -> tuple[str, bool]:
    """One file that both sides have changed, and whether that went cleanly. What cannot be merged stays as it is."""
    if not (ours and theirs and ours[:2] == theirs[:2] == "10"):
        return ours or theirs or "", False
    with tempfile.TemporaryDirectory() as folder:
        names = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        for name, entry in zip(names, (ours, base, theirs), strict=True):
            Path(name).write_bytes(os.fsencode(_git(root, "cat-file", "blob", entry[7:]) if entry else ""))
        conflicts = _call(root, ["merge-file", "-L", "HEAD", "-L", "base", "-L", "parked", *names]).returncode
        mode = ours[:6] if base and theirs[:6] == base[:6] else theirs[:6]
        return f"{mode} {_git(root, 'hash-object', '-w', '--no-filters', names[0]).strip()}", not conflicts


def _on_disk(root: str, paths: Iterable[str]) -> Files:
    """Those of the paths that are files, as git would store them. It does store them."""
    present = [name for name in paths if _is_file(root, name)]
    with _scratch_index() as index:
        _git(root, "read-tree", "HEAD", index=index)  # for the modes, where the file system has none
        _git(root, "update-index", "--add", "--replace", "-z", "--stdin", feed=_fields(present), index=index)
        return _only(_listing(_git(root, "ls-files", "--stage", "-z", index=index), 1), present)


def _is_file(root: str, name: str) -> bool:
    path = Path(root, name)
    return (path.is_symlink() or path.is_file()) and path.parent.resolve() == path.parent


def _is_free(path: Path) -> bool:
    """Whether a file can be made there without taking the place of anything."""
    nearest = next(parent for parent in path.parents if os.path.lexists(parent))
    return not os.path.lexists(path) and nearest.is_dir() and nearest.resolve() == nearest


def _commit(root: str, content: Files, message: str, *parents: str) -> str:
    with _scratch_index() as index:
        _stage(root, content, content, index)
        tree = _git(root, "write-tree", index=index).strip()
    flags = [word for parent in parents for word in ("-p", parent)]
    return _git(root, "commit-tree", "--no-gpg-sign", *flags, tree, feed=message).strip()


def _stage(root: str, paths: Iterable[str], content: Files, index: str | None = None) -> None:
    paths = sorted(paths)
    if gone := [name for name in paths if name not in content]:
        _git(root, "update-index", "--force-remove", "-z", "--stdin", feed=_fields(gone), index=index)
    if entries := [f"{content[name]}\t{name}" for name in paths if name in content]:
        _git(root, "update-index", "-z", "--index-info", feed=_fields(entries), index=index)


def _tree(root: str, commit: str) -> Files:
    return _listing(_git(root, "ls-tree", "-r", "-z", commit), 2)


def _listing(text: str, id_column: int) -> Files:
    rows = (row.split("\t", 1) for row in text.split("\0")[:-1])
    return {name: f"{about[:6]} {about.split()[id_column]}" for about, name in rows}


def _changed(one: Files, other: Files) -> set[str]:
    return {name for name, _ in one.items() ^ other.items()}


def _only(content: Files, paths: Iterable[str]) -> Files:
    return {name: content[name] for name in paths if name in content}


def _fields(texts: Iterable[str]) -> str:
    return "".join(f"{text}\0" for text in texts)


@contextlib.contextmanager
def _scratch_index() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        yield os.path.join(folder, "index")


def _git(root: str, *args: str, feed: str = "", index: str | None = None) -> str:
    if (done := _call(root, list(args), feed, index)).returncode:
        raise GitFailed(f"`git {args[0]}` failed ({short(done.stderr.decode(errors='replace'))})")
    return os.fsdecode(done.stdout)


def _call(root: str, args: list[str], feed: str = "", index: str | None = None) -> subprocess.CompletedProcess[bytes]:
    """git gets its own process group, and its input in a file, so that it finishes its step if we are interrupted."""
    environment = git.environment() | _AUTHOR | ({"GIT_INDEX_FILE": index} if index else {})
    with tempfile.TemporaryFile() as stdin:
        stdin.write(os.fsencode(feed))
        stdin.seek(0)
        argv, pipe = ["git", "-C", root, *_SETTINGS, *args], subprocess.PIPE
        with subprocess.Popen(argv, stdin=stdin, stdout=pipe, stderr=pipe, env=environment, process_group=0) as child:
            output = child.communicate()
    return subprocess.CompletedProcess(argv, child.returncode, *output)
