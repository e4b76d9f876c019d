"""Runs someone else's command with a time limit and bounded output, and leaves nothing of it behind."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from stoprule.detect.redact import safe
from stoprule.system import paths

TAIL = 4000  # characters of output kept
_FATAL = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GLANCE = 0.02  # seconds between looks at a command that prints nothing

# A runner keeps an eye on every command that is run for it. This is called with the command's process group while that
# runs, and may raise to end it; then with 0.
overseer: ContextVar[Callable[[int], None]] = ContextVar("overseer", default=lambda group: None)


class Ended(NamedTuple):
    code: int | None  # None if its time ran out
    output: str  # the end of it, safe to store and show


def environment() -> dict[str, str]:
    """Ours, without the URL of a team's ledger, which holds a password."""
    return {name: value for name, value in os.environ.items() if name != paths.TEAM_URL}


def run(
    argv: list[str], cwd: str, seconds: float, stdin: str = "", echo: Callable[[bytes], object] | None = None
) -> Ended:
    with _signals_put_off() as signals:
        return _run(argv, cwd, seconds, stdin, echo, signals)


def _run(
    argv: list[str], cwd: str, seconds: float, stdin: str, echo: Callable[[bytes], object] | None, signals: list[int]
) -> Ended:
    with tempfile.TemporaryFile() as feed:
        feed.write(stdin.encode())
        feed.seek(0)
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=environment(),
            stdin=feed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    assert child.stdout
    pipe, tail = child.stdout.fileno(), bytearray()

    def read(patience: float) -> bool:
        chunk = os.read(pipe, 65536) if select.select([pipe], [], [], patience)[0] else b""
        tail[:] = (tail + chunk)[-4 * TAIL :]
        if chunk and echo:
            echo(chunk)
        return bool(chunk)

    with child:
        deadline = time.monotonic() + seconds
        try:
            # Wait for the command, not for its pipe: a child that it left behind can hold that open for ever.
            while child.poll() is None and time.monotonic() < deadline and not signals:
                overseer.get()(child.pid)
                if not read(_GLANCE):
                    time.sleep(_GLANCE / 4)
            code = child.poll()
        finally:
            end_group(child.pid, leader=child)
            overseer.get()(0)
        deadline = time.monotonic() + 1
        while read(0) and time.monotonic() < deadline:
            pass
    return Ended(code, safe(tail.decode(errors="replace"))[-TAIL:].strip())


@contextlib.contextmanager
def _signals_put_off() -> Iterator[list[int]]:
    """A signal that would end us and leave the command running is only noted, and interrupts as Ctrl-C does later."""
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
