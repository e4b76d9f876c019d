"""Runs someone else's command with a time limit and bounded output, and leaves nothing of it behind."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, BinaryIO, NamedTuple

from stoprule.detect.redact import safe
from stoprule.system import paths, platform

TAIL = 4000  # characters of output kept
LONG_TAIL = 256 * 1024  # bytes
_FATAL = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GLANCE = 0.02  # seconds between calls of the overseer

# Lets a runner supervise the commands that are run for it. It is called with a command's process group while the
# command runs, and may raise to end it. Afterwards it is called with 0.
overseer: ContextVar[Callable[[int], None]] = ContextVar("overseer", default=lambda group: None)


class Ended(NamedTuple):
    code: int | None  # None if its time ran out
    output: str  # the end of the output, safe to store and show
    raw: str = ""  # much more of it, not redacted: to be parsed, and never stored or shown


def environment() -> dict[str, str]:
    """This process's variables, without the URL of a team's ledger, which contains a password."""
    return {name: value for name, value in os.environ.items() if name != paths.TEAM_URL}


def run(
    argv: list[str],
    cwd: str,
    seconds: float,
    stdin: str = "",
    echo: Callable[[bytes], object] | None = None,
    env: Mapping[str, str] | None = None,
) -> Ended:
    """`env` is added to our own variables."""
    kept = bytearray()

    def keep(chunk: bytes) -> None:
        kept.extend(chunk)
        del kept[:-LONG_TAIL]
        if echo:
            echo(chunk)

    code = execute(argv, cwd, seconds, {**environment(), **(env or {})}, stdin.encode(), keep)
    output = safe(kept[-4 * TAIL :].decode(errors="replace"))[-TAIL:].strip()
    return Ended(code, output, kept.decode(errors="replace"))


def execute(
    argv: list[str],
    cwd: str,
    seconds: float,
    env: Mapping[str, str],
    stdin: bytes,
    output: Callable[[bytes], object],
    errors: Callable[[bytes], object] | None = None,
) -> int | None:
    """The exit code, or None if the time ran out. Without `errors`, both streams go to `output`."""
    with _signals_put_off() as signals, _pipe_of(stdin) if stdin else open(os.devnull, "rb") as feed:
        stderr = subprocess.PIPE if errors else subprocess.STDOUT
        with subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=feed, stdout=subprocess.PIPE, stderr=stderr, start_new_session=True
        ) as child:
            pipes = {pipe.fileno(): to for pipe, to in ((child.stdout, output), (child.stderr, errors)) if pipe and to}
            return _follow(child, pipes, time.monotonic() + seconds, signals)


def _pipe_of(data: bytes) -> BinaryIO:
    """A pipe, since a temporary file would fail on a full disk, just when a person has to be told."""

    def write() -> None:
        with contextlib.suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(data)

    reading, writing = os.pipe()
    threading.Thread(target=write, daemon=True).start()
    return open(reading, "rb")


def _follow(
    child: subprocess.Popen[bytes], pipes: dict[int, Callable[[bytes], object]], deadline: float, signals: list[int]
) -> int | None:
    """Wait for the command, not for its pipes: a child that it left behind can keep those open for ever."""
    exited, running = os.pipe()

    def wait() -> None:
        child.wait()
        os.close(running)

    threading.Thread(target=wait, daemon=True).start()
    watched = [exited, *pipes]

    def read(patience: float) -> bool:
        ready = platform.wait(patience, watched) if watched else []
        for each in ready:
            if chunk := os.read(each, 65536):
                pipes[each](chunk)
            else:
                watched.remove(each)
        return bool(ready)

    try:
        try:
            while child.returncode is None and time.monotonic() < deadline and not signals:
                overseer.get()(child.pid)
                read(_GLANCE)
            code = child.returncode
        finally:
            end_group(child.pid, leader=child)
            overseer.get()(0)
        deadline = time.monotonic() + 1
        while read(0) and time.monotonic() < deadline:
            pass
    finally:
        os.close(exited)
    return code


@contextlib.contextmanager
def _signals_put_off() -> Iterator[list[int]]:
    """Defers signals that would end this process and orphan the command, then raises KeyboardInterrupt for them."""
    signals: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.getsignal(number) for number in _FATAL if is_main}
    earlier = {number: how for number, how in earlier.items() if how in (signal.SIG_DFL, signal.default_int_handler)}
    for number in earlier:
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        yield signals
    finally:
        for number, how in earlier.items():
            signal.signal(number, how)
    if signals:
        raise KeyboardInterrupt


def end_group(group: int, grace: float = 2.0, leader: subprocess.Popen[Any] | None = None) -> None:
    """End a process group: by SIGTERM, and after `grace` seconds or once our child `leader` is gone, by SIGKILL."""
    deadline = time.monotonic() + grace
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)
        while time.monotonic() < deadline and (not leader or leader.poll() is None):
            time.sleep(_GLANCE / 4)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)
    if leader:
        leader.wait()
