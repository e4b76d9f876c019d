"""Linux namespaces for one run: a network with only loopback, and processes that all end with the run."""

import fcntl
import functools
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1
INIT = 1


def isolated(argv: Sequence[str]) -> list[str]:
    """The command that runs `argv` in fresh namespaces."""
    unshare = [shutil.which("unshare") or "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    # The shell stays as init and reaps orphans, which would otherwise look alive. When it ends, they all do.
    return [*unshare, "/bin/sh", "-c", '"$@"; exit', "init", *argv]


@functools.cache
def isolation_problem() -> str | None:
    """Why a host cannot be isolated on this machine, or None if it can."""
    if sys.platform != "linux":
        return f"network namespaces need Linux, and this is {sys.platform}"
    if not shutil.which("unshare"):
        return "the `unshare` command is missing (it comes with util-linux)"
    probe = [sys.executable, "-P", "-c", f"import {__name__} as isolation; isolation.raise_loopback()"]
    trial = subprocess.run(isolated(probe), capture_output=True, text=True)
    if trial.returncode:
        why = trial.stderr.strip().rpartition("\n")[2]
        return f"this user cannot make network and process namespaces ({why})"
    return None


def raise_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def number_processes_after(pid: int) -> None:
    """Each namespace counts from 1, so a process id saved by one run would seem alive in the next."""
    with suppress(OSError):  # not every kernel has the setting
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid))


def leftovers(patience: float) -> list[str]:
    """The command lines of this namespace's other processes, once they have had some seconds to end."""
    deadline = time.monotonic() + patience
    while (commands := _other_commands()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return commands


def _other_commands() -> list[str]:
    commands = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            if int(process.name) not in (INIT, os.getpid()) and (line := (process / "cmdline").read_bytes()):
                commands.append(line.replace(b"\0", b" ").decode(errors="replace").strip())
    return commands
