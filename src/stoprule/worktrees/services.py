"""A worktree's ports, and the commands that are kept running for it."""

import contextlib
import os
import random
import socket
import subprocess
import threading
import time
from collections.abc import Callable

from stoprule.detect.redact import safe
from stoprule.system import locks, process
from stoprule.worktrees import SetupFailed

PORTS = 10  # for each worktree
_FIRST_PORTS = range(20000, 30000, PORTS)  # below those that Linux and macOS hand out by themselves
_LONGEST_PAUSE = 30
_LARGEST_LOG = 1 << 20


def claim_ports(folder: str, earlier: int) -> tuple[int, locks.Lock]:
    """The first of ten free ports, the same as before if possible. No other runner takes them while the lock lasts."""
    os.makedirs(folder, exist_ok=True)
    for first in [earlier] * bool(earlier) + random.sample(_FIRST_PORTS, len(_FIRST_PORTS)):
        if lock := locks.if_free(f"{folder}/{first}"):
            if all(map(_is_free, range(first, first + PORTS))):
                return first, lock
            lock.close()
    raise SetupFailed(f"No {PORTS} ports in a row are free from {_FIRST_PORTS.start} to {_FIRST_PORTS.stop}.")


class Service:
    """A command that is started again whenever it has ended, until `stop`."""

    def __init__(self, command: str, cwd: str, env: dict[str, str], log: str, watch: Callable[[int, bool], None]):
        self.command, self.cwd, self.env, self.log, self.watch = command, cwd, env, log, watch
        self.failure: int | None = None  # the exit code, while it is down after a failure
        self.listens = False
        self._ports: list[int] = []  # on which it may listen
        self._child: subprocess.Popen[bytes] | None = None
        self._stopped, self._lock, self._hurry = False, threading.RLock(), threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def ensure(self, listens: bool | None) -> None:
        """Start it if it is down, and wait until it listens or ends. `listens` is whether it did before."""
        if os.path.exists(self.log) and os.path.getsize(self.log) > _LARGEST_LOG:
            os.truncate(self.log, 0)
        if not self._keeper.ident:
            first = int(self.env["STOPRULE_PORT"])
            self._ports = [port for port in range(first, first + PORTS) if not _listens(port)]
        elif self._child and (not self.listens or any(map(_listens, self._ports))):
            self.listens = any(map(_listens, self._ports))
            return
        deadline = time.monotonic() + _patience(listens, self.command)
        self._start()
        self._hurry.set() if self._keeper.ident else self._keeper.start()
        self.listens = False
        while self.failure is None and time.monotonic() < deadline and not self.listens:
            process.overseer.get()(0)
            time.sleep(0.02)
            if found := list(filter(_listens, self._ports)):
                self.listens, self._ports = True, found

    def output(self) -> str:
        with open(self.log, "rb") as file:
            file.seek(max(0, os.path.getsize(self.log) - 4 * process.TAIL))
            return safe(file.read().decode(errors="replace"))[-process.TAIL :].strip()

    def stop(self) -> None:
        with self._lock:
            self._stopped, child = True, self._child
        self._hurry.set()
        if child:
            process.end_group(child.pid)
        if self._keeper.ident:
            self._keeper.join()

    def _start(self) -> None:
        with self._lock, open(self.log, "ab") as log:
            if not self._child and not self._stopped:
                argv, env = ["sh", "-c", self.command], process.environment() | self.env
                # Some watchers, such as those of Vite and esbuild, exit when their input ends.
                self._child = subprocess.Popen(
                    argv, cwd=self.cwd, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
                )
                self.failure = None
                self.watch(self._child.pid, True)

    def _keep(self) -> None:
        pause = 0.1
        while child := self._child:
            began = time.monotonic()
            code = child.wait()
            while not code and not self._stopped and _has_members(child.pid):  # as after `server &`
                self._hurry.wait(1)
                self._hurry.clear()
            with self._lock, child:
                process.end_group(child.pid)
                self.watch(child.pid, False)
                self._child, self.failure = None, code or None
                self._hurry.clear()
            pause = 0.2 if time.monotonic() - began > _LONGEST_PAUSE else min(2 * pause, _LONGEST_PAUSE)
            while not self._child and not self._stopped:
                self._hurry.wait(pause)
                self._hurry.clear()
                with contextlib.suppress(OSError):  # its folder is gone for now
                    self._start()


def _patience(listens: bool | None, command: str) -> float:
    """Seconds to wait for a service's port. Many services have none, and some read the variable themselves."""
    if listens is None:
        return 10 if "STOPRULE_PORT" in command else 1
    return 60 if listens else 0.1


def _has_members(group: int) -> bool:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, 0)
        return True
    return False


def _is_free(port: int) -> bool:
    with socket.socket() as probe, contextlib.suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False


def _listens(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("localhost", port), 1):
        return True
    return False
