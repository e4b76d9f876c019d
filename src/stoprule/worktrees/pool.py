"""A run's worktrees: made one at a time, reused while they are clean, and removed at the end."""

import contextlib
import itertools
import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from stoprule.system import git, git_write, locks, process
from stoprule.text import digest, listed
from stoprule.worktrees import SetupFailed, dependencies, files, folder_of, ignored, make_folder, plain_name, submodules
from stoprule.worktrees.services import Service, claim_ports
from stoprule.worktrees.worktree import Worktree

RECORDS, IN_PLACE = "records", "in-place"
UNIT_BRANCHES = "stoprule-unit/"
_LOCK_FILES = (
    *("*.lock", "*.lockb", "*.lockfile", "*[.-]lock.json", "*-lock.yaml", "*.lock.hcl", "*npm-shrinkwrap.json"),
    *("*go.sum", "*Package.resolved", "*pylock*.toml", "*requirements*.txt"),
)


@dataclass
class Pool:
    """Safe in many threads, provided that only one uses a worktree at a time."""

    checkout_root: str
    run_label: str
    setup: str
    services: dict[str, str]
    folder: str  # the package in which `setup` and the services run, relative to the root
    seconds: float  # for `setup`
    in_place: bool
    tell: Callable[[str], None]
    watch: Callable[[int, bool], None]  # called when a service's process group begins and ends

    def __post_init__(self) -> None:
        self._project = git.locate(self.checkout_root).project
        self._home = make_folder(self._project, self.run_label)
        self._offers = dependencies.Offers(self._home)
        self._lock = threading.Lock()
        self._open: dict[str, Worktree] = {}
        self._free: list[str] = []
        self._told: set[str] = set()
        self._listens: dict[str, bool] = {}  # whether each service that has started opens a port

    def take(self, commit: str, branch: str | None) -> Worktree:
        """A clean worktree at this commit: on `branch`, which is made or moved, or else detached."""
        target = ("-B", branch, commit) if branch else ("--detach", commit)
        if self.in_place:
            git_write.run(self.checkout_root, *submodules.CHECKOUT, "--no-overwrite-ignore", *target, "--")
            (worktree := self._worktree(self.checkout_root)).sync_submodules()
            return self._connect(worktree)
        self._unlock(branch or "")
        with self._lock:
            root = self._free.pop() if self._free else ""
        if root and is_linked(root):
            files.remove(f"{records_of(root)}/free")
            (worktree := self._worktree(root)).reset(*target)
            return self._connect(worktree)
        worktree = self._worktree(self._add(commit))
        worktree.memory.made = time.time_ns() - 2 * 10**9  # some file systems round dates to two seconds
        try:
            worktree.reset(*target)
            self._fill(worktree)
        except BaseException:
            self._remove(worktree.root)
            raise
        return self._connect(worktree)

    def adopt(self, path: str) -> Worktree | None:
        """The worktree of a parked or interrupted unit, as it is. None if it is gone."""
        if path == self.checkout_root:
            return self._connect(self._worktree(path)) if self.in_place else None
        if not is_linked(path):
            self.forget(path)
            return None
        files.remove(f"{records_of(path)}/free")
        (worktree := self._worktree(path)).unlock()
        self._unlock(git.optional(path, "branch", "--show-current").strip())
        worktree.was_idle = True
        return self._connect(worktree)

    def forget(self, path: str) -> None:
        """git still treats the branch of a deleted worktree as checked out."""
        if path.startswith(folder_of(self._project) + "/") and not os.path.exists(path):
            self._remove(path)

    def recover(self, in_use: list[str]) -> None:
        """Take over the worktrees that a killed runner has left, other than these and any that contain work."""
        for name in worktrees_in(self._home):
            root = f"{self._home}/{name}"
            if root in in_use or root in self._open:
                continue
            if not (worktree := self._worktree(root)).is_whole or not os.path.exists(root):
                self._remove(root)
            elif is_linked(root) and not has_work(worktree):
                worktree.save_submodule_commits()
                self.give_back(worktree)

    def ready(self, worktree: Worktree, extra_env: Mapping[str, str]) -> None:
        """Bring the worktree's dependencies up to date, and have its services running."""
        memory, lock_files = worktree.memory, self._lock_files(worktree)
        if not self.in_place:
            worktree.restore()
            if worktree.was_idle or memory.lock_files not in ("", lock_files):
                self._fill(worktree)
                worktree.set_environment()
            if memory.offers < self._offers.latest:
                own = dependencies.changed(worktree.known(), before := worktree.pieces())
                memory.offers = self._offers.bring(worktree.root, memory.offers, keep=set(own))
                worktree.learn(before)
                worktree.set_environment()
                worktree.save()
        worktree.was_idle = False
        is_whole = all(os.path.lexists(f"{worktree.root}/{name}") for name in memory.generated)
        if self.setup and not (is_whole and self._setup_name(worktree, lock_files) in memory.set_up):
            self._set_up(worktree, extra_env, lock_files)
        if memory.lock_files != lock_files:
            memory.lock_files = lock_files
            worktree.save()
        for name in self.services:
            self._serve(worktree, name, {**worktree.environment, **extra_env})

    def offer(self, worktree: Worktree) -> None:
        """Keep what this worktree's unit has installed for the other worktrees."""
        if self.in_place:
            return
        worktree.set_environment()
        entries, known = ignored.entries(worktree.root), worktree.known()
        if news := dependencies.changed(known, dependencies.scan(worktree.root, entries)):
            # Outside the usual folders, only a new file in an ignored folder can be taken for a dependency.
            others = news.keys() - known.keys() - set(entries)
            if installed := {name: piece for name, piece in news.items() if piece.is_dependency or name in others}:
                self._offers.add(worktree.root, installed)
                worktree.learn({}, installed)

    def give_back(self, worktree: Worktree) -> None:
        """Free a worktree whose work has been saved. It is detached, so that its branch can be deleted."""
        self.rest(worktree)
        if self.in_place:
            git_write.run(worktree.root, *submodules.CHECKOUT, "--detach")
            return
        Path(worktree.records, "free").touch()
        try:
            worktree.unlock()
            worktree.reset("--detach", git.head(worktree.root).commit)
        except (git.GitFailed, OSError):  # an agent has broken it, or left it on a branch with no commit
            self._remove(worktree.root)
            return
        with self._lock:
            self._free += {worktree.root} - set(self._free)

    def rest(self, worktree: Worktree) -> None:
        """End its services, and leave its files as they are."""
        worktree.stop_services()
        worktree.set_environment()

    def close(self, has_ended: bool = False) -> None:
        """End all services and remove the free worktrees. The pool can be used again unless its run has ended."""
        for worktree in list(self._open.values()):
            self.rest(worktree)
            if worktree.ports:
                worktree.ports.close()
                worktree.ports = None
        while self._free:
            self._remove(self._free.pop())
        if has_ended:
            self._offers.clear()
            files.remove(f"{self._home}/{RECORDS}/{IN_PLACE}")
        for empty in (f"{self._home}/{RECORDS}", self._home):
            with contextlib.suppress(OSError):
                os.rmdir(empty)

    def _worktree(self, root: str) -> Worktree:
        records = f"{self._home}/{RECORDS}/{IN_PLACE}" if root == self.checkout_root else records_of(root)
        with self._lock:
            if root not in self._open:
                self._open[root] = Worktree(root, self.checkout_root, self.folder, records)
            return self._open[root]

    def _connect(self, worktree: Worktree) -> Worktree:
        if not worktree.ports:
            claims = os.path.join(os.path.dirname(folder_of(self._project)), "ports")
            worktree.memory.port, worktree.ports = claim_ports(claims, worktree.memory.port)
            worktree.save()
            worktree.set_environment()
        return worktree

    def _add(self, commit: str) -> str:
        with locks.Lock(common_folder(self._project)):
            roots = (f"{self._home}/{plain_name(self._project)}-{number}" for number in itertools.count(1))
            root = next(root for root in roots if not os.path.lexists(root) and not os.path.lexists(records_of(root)))
            os.makedirs(records_of(root))
            flags = ("--quiet", "--force", "--force", "--detach", "--no-checkout")  # git may remember a removed one
            git_write.run(self.checkout_root, *submodules.NO_HOOKS, "worktree", "add", *flags, root, commit)
        return root

    def _remove(self, root: str) -> None:
        if (worktree := self._open.pop(root, None)) and worktree.ports:
            worktree.ports.close()
        remove(self._project, root)

    def _unlock(self, branch: str) -> None:
        if branch.startswith(UNIT_BRANCHES):
            files.remove(f"{common_folder(self._project)}/refs/heads/{branch}.lock")

    def _fill(self, worktree: Worktree) -> None:
        try:
            left = worktree.fill()
        except OSError as error:
            raise SetupFailed(f"The ignored files cannot be copied to {worktree.root}: {error.strerror}.") from None
        if left:
            self._tell_once(
                f"Worktrees do not get {listed(left)}: too large or unreadable. The limit is "
                f"{files.in_words(ignored.MOST_BYTES)}, or half of the free disk. "
                f"List what the project needs in {ignored.INCLUDE}."
            )

    def _lock_files(self, worktree: Worktree) -> str:
        names = git.output(worktree.root, "ls-files", "-z", "--", *_LOCK_FILES).split("\0")
        found = (Path(worktree.root, name) for name in names)
        return digest(b"\0".join(file.read_bytes() for file in found if file.is_file()))

    def _setup_name(self, worktree: Worktree, lock_files: str) -> str:
        return digest(f"{self.setup} {worktree.memory.port} {lock_files}".encode())

    def _set_up(self, worktree: Worktree, extra_env: Mapping[str, str], lock_files: str) -> None:
        memory, untracked = worktree.memory, set(worktree.untracked())
        before = {} if self.in_place else worktree.pieces()
        worktree.stop_services()  # `setup` replaces the dependencies that they run on
        memory.set_up = []
        worktree.save()
        try:
            env = {**worktree.environment, **extra_env}
            ended = process.run(["sh", "-c", self.setup], worktree.folder, self.seconds, env=env)
        finally:
            worktree.set_environment()
        kept = {name for name in memory.generated if os.path.lexists(f"{worktree.root}/{name}")}
        memory.generated = kept | set(worktree.untracked()) - untracked
        if ended.code == 0:
            memory.set_up = [self._setup_name(worktree, each) for each in (lock_files, self._lock_files(worktree))]
        if not self.in_place:
            self._offers.bring(worktree.root, 0, keep=None)  # `npm ci` removes what no lock file lists
            worktree.learn(before)
        worktree.save()
        if ended.code != 0:
            how = f"did not end within {self.seconds:.0f} seconds" if ended.code is None else f"exited {ended.code}"
            raise SetupFailed(f"`setup` ({self.setup}) {how} in {worktree.folder}:\n{ended.output}")

    def _serve(self, worktree: Worktree, name: str, env: dict[str, str]) -> None:
        if name not in worktree.services:
            log = f"{worktree.records}/{plain_name(name)}.log"
            worktree.services[name] = Service(self.services[name], worktree.folder, env, log, self.watch)
        (service := worktree.services[name]).ensure(self._listens.get(name))
        if (code := service.failure) is None:
            self._listens[name] = service.listens
        elif name in self._listens:  # it worked before, so the unit's checks will show if its code is at fault
            self._tell_once(f"The service {name} exited {code}; see {service.log}.")
        else:
            worktree.services.pop(name).stop()
            raise SetupFailed(f"The service {name} ({service.command}) exited {code}:\n{service.output()}")

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.tell(text)


def records_of(root: str) -> str:
    return f"{os.path.dirname(root)}/{RECORDS}/{os.path.basename(root)}"


def worktrees_in(folder: str) -> list[str]:
    """The names of a run's worktrees, whole or not."""
    return sorted(set(os.listdir(records)) - {IN_PLACE}) if os.path.isdir(records := f"{folder}/{RECORDS}") else []


def common_folder(project: str) -> str:
    return git.own_folder(project) if git.exists(project) else project


def is_linked(root: str) -> bool:
    return git.exists(root) and os.path.exists(f"{git.own_folder(root)}/HEAD")


def has_work(worktree: Worktree) -> bool:
    """Whether it has uncommitted changes, or commits that are on no branch."""
    if os.path.exists(f"{worktree.records}/free"):
        return False
    if not all(map(worktree.came_ignored, git.uncommitted(worktree.root, "all"))):
        return True
    return bool(git.optional(worktree.root, "rev-list", "-1", "HEAD", "--not", "--branches", "--tags", "--remotes"))


def remove(project: str, root: str) -> None:
    """`git worktree prune` would also forget the user's worktrees that are on a disk which is not mounted."""
    files.remove(f"{records_of(root)}/memory.json")
    files.remove(root)
    files.remove(root + files.DRAFT)
    with locks.Lock(common_folder(project)):
        git_write.run(project, "worktree", "remove", "--force", "--force", root, ok=True)
    files.remove(records_of(root))
