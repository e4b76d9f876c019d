"""Runs one command beside the scripted model, in Linux namespaces: only loopback, and no process outlives the run."""

import fcntl
import functools
import os
import pickle
import pty
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from stoprule.errors import Refusal
from stoprule.system.process import end_group
from stoprule.testing.model import HostApi, ScriptedModel
from stoprule.testing.script import Condition, Elsewhere, Recording, Script, ScriptError, Units

Typing = str | float | Condition | Elsewhere  # a line to type, seconds to wait, something to wait for, or a command

INPUT_PROMPT = "❯".encode()
PATIENCE = 30
PAUSE = 0.3  # an Enter that comes with the text is taken as part of a paste
GRACE = 3  # seconds from SIGTERM to SIGKILL
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1
INIT = 1


class IsolatedJob(NamedTuple):
    """A job is pickled into the namespaces, and its recording is pickled out."""

    apis: Sequence[HostApi]
    scripts: Mapping[str, Script]
    units: Units
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    timeout: float
    linger: float
    keys: Sequence[Typing] | None
    last_pid: int


def run(job: IsolatedJob) -> Recording:
    if problem := isolation_problem():
        raise Refusal(f"A host is only run cut off from the network, but {problem}; use a machine that allows it.")
    inside = subprocess.run(
        _isolated([sys.executable, "-P", "-m", __name__]),
        input=pickle.dumps(job),
        capture_output=True,
        env={"PYTHONPATH": str(Path(__file__).parents[2])},
    )
    if inside.returncode:
        raise ScriptError(f"Could not run {job.argv[0]}:\n{inside.stderr.decode(errors='replace')}")
    result, faults = cast(tuple[Recording, list[str]], pickle.loads(inside.stdout))
    if faults:
        raise ScriptError(f"{'; '.join(faults)} in {result}")
    return result


@functools.cache
def isolation_problem() -> str | None:
    """Why a host cannot be isolated on this machine, or None if it can."""
    if sys.platform != "linux":
        return f"network namespaces need Linux, and this is {sys.platform}"
    if not shutil.which("unshare"):
        return "the `unshare` command is missing (it comes with util-linux)"
    probe = [sys.executable, "-P", "-c", f"import {__name__} as isolation; isolation.raise_loopback()"]
    trial = subprocess.run(_isolated(probe), capture_output=True, text=True)
    if trial.returncode:
        why = trial.stderr.strip().rpartition("\n")[2]
        return f"this user cannot make network and process namespaces ({why})"
    return None


def raise_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def _isolated(argv: Sequence[str]) -> list[str]:
    """The command that runs `argv` in fresh namespaces."""
    unshare = [shutil.which("unshare") or "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    # The shell stays as init and reaps orphans, which would otherwise look alive. When it ends, they all do.
    return [*unshare, "/bin/sh", "-c", '"$@"; exit', "init", *argv]


def _run_inside(job: IsolatedJob) -> tuple[Recording, list[str]]:
    raise_loopback()
    # Each namespace counts from 1, so a process id saved by one run would seem alive in the next.
    with suppress(OSError):  # not every kernel has the setting
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(job.last_pid))
    os.chdir(job.cwd)
    model = ScriptedModel(job.apis, job.scripts, job.units)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    # Files, because a pipe stays open for as long as any process that the command left behind.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        if job.keys is None:
            process = subprocess.Popen(
                job.argv, env=job.env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
            )
        else:
            terminal = Terminal(job.argv, job.env, out)
            terminal.play(job.keys, model)
            process = terminal.process
        timed_out = not _ends_within(process, job.timeout)
        if timed_out:
            end_group(process.pid, GRACE, process)
        leftovers = _leftovers(job.linger)
        return Recording(list(model.log), process.wait(), _read(out), _read(err), timed_out, leftovers), model.faults


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def _leftovers(patience: float) -> list[str]:
    """The command lines of this namespace's other processes, once they have had some seconds to end."""
    deadline = time.monotonic() + patience
    while (commands := _other_commands()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return commands


def _other_commands() -> list[str]:
    commands = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # the process has just ended
            if int(process.name) not in (INIT, os.getpid()) and (line := (process / "cmdline").read_bytes()):
                commands.append(line.replace(b"\0", b" ").decode(errors="replace").strip())
    return commands


class Terminal:
    """A person at the keyboard, for what Claude Code does only on a terminal."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], record: IO[bytes]) -> None:
        self._keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (150, 140))
        self._env = env = {**env, "TERM": "xterm-256color"}
        self.process = subprocess.Popen(
            argv, env=env, stdin=device, stdout=device, stderr=device, start_new_session=True
        )
        os.close(device)
        self._ready = threading.Event()
        self._redrawn = threading.Event()
        threading.Thread(target=self._watch, args=[record], daemon=True).start()

    def play(self, keys: Sequence[Typing], model: ScriptedModel) -> None:
        try:
            if not self._ready.wait(PATIENCE):
                raise ScriptError("the host showed no input prompt")
            for key in keys:
                if isinstance(key, str):
                    self._type(key)
                elif isinstance(key, int | float):
                    time.sleep(key)
                elif isinstance(key, Elsewhere):
                    subprocess.check_output(["sh", "-c", key.command], env=self._env, timeout=PATIENCE)
                else:
                    model.wait_for(key)
        except (ScriptError, OSError, subprocess.SubprocessError) as error:
            model.faults.append(repr(error))
            self.process.kill()

    def _type(self, line: str) -> None:
        for keystrokes in (line, "\r"):
            time.sleep(PAUSE)
            self._redrawn.clear()
            os.write(self._keyboard, keystrokes.encode())
            self._redrawn.wait(PATIENCE)

    def _watch(self, record: IO[bytes]) -> None:
        recent = b""
        with suppress(OSError, ValueError):  # the host has closed the terminal, or the run is over
            while output := os.read(self._keyboard, 65536):
                record.write(output)
                self._redrawn.set()
                recent = recent[-len(INPUT_PROMPT) :] + output
                if INPUT_PROMPT in recent:
                    self._ready.set()


if __name__ == "__main__":
    pickle.dump(_run_inside(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
