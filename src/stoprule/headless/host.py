"""One process of a host, read as it goes and in bounded memory."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator

import msgspec

from stoprule import hosts, limits
from stoprule.headless.reaper import Reaper
from stoprule.hosts.launch import Launch, Launcher, Outcome
from stoprule.system import process

_GLANCE = 0.02  # seconds between looks at a host that prints nothing
_GRACE = 2  # seconds that a host gets for each step of being ended
_LAST_WORDS = 100_000  # characters


class Lines:
    """Splits a stream into lines, and drops any that is over the limit."""

    def __init__(self) -> None:
        self.partial = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line = bytes(self.partial + end) if self.partial else end
            self.partial.clear()
            if len(line) <= limits.HOST_LINE:
                yield line
        if len(self.partial) <= limits.HOST_LINE:
            self.partial += rest


class HostProcess:
    def __init__(self, launcher: Launcher, launch: Launch, cwd: str, reaper: Reaper) -> None:
        self.launcher, self.reaper, self.outcome = launcher, reaper, Outcome()
        self.lines, self.stderr = Lines(), b""
        self.heard = time.monotonic()  # this clock stands still while the machine sleeps
        self.child = subprocess.Popen(
            [word.encode(errors="surrogateescape") for word in launcher.command(launch)],
            cwd=cwd,
            env={**_inherited(), **launcher.environment(launch)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: reaper.watch(os.getpid()),  # before it runs, so that there is no moment without a reaper
        )
        assert self.child.stdout and self.child.stderr
        self.streams = selectors.DefaultSelector()
        self.streams.register(self.child.stdout, selectors.EVENT_READ, self._take_output)
        self.streams.register(self.child.stderr, selectors.EVENT_READ, self._take_error)

    def listen(self, seconds: float) -> bool:
        """Read for that long, or until the host names its session. Returns whether it is still running."""
        deadline, session = time.monotonic() + seconds, self.outcome.session
        # Wait for the process, not for its pipes: a child that it left behind can hold those open for ever.
        while self.child.poll() is None and time.monotonic() < deadline and session == self.outcome.session:
            self._read(_GLANCE)
        return self.child.returncode is None

    def end(self) -> None:
        """Leave nothing of it running, and complete the outcome."""
        was_running = self.child.poll() is None
        try:
            if was_running:  # Claude Code gives the session's cost after SIGINT, and not after SIGTERM
                self.child.send_signal(signal.SIGINT)
                self.listen(_GRACE)
        finally:
            process.end_group(self.child.pid, _GRACE, self.child)
            self.reaper.watch(0)
        with self.child, self.streams:
            deadline = time.monotonic() + _GRACE
            while self._read(0) and time.monotonic() < deadline:
                pass
        self._take_output(b"\n")
        self.launcher.conclude(self.outcome, self.child.returncode, self.stderr.decode(errors="replace").strip())
        if was_running and self.outcome.failure in ("crash", "refused"):
            self.outcome.failure = None  # that is only how it took being ended

    def _read(self, patience: float) -> bool:
        ready = self.streams.select(patience)
        for stream, _ in ready:
            if chunk := os.read(stream.fd, 65536):
                self.heard = time.monotonic()
                stream.data(chunk)
            else:
                self.streams.unregister(stream.fileobj)
        return bool(ready)

    def _take_output(self, chunk: bytes) -> None:
        for line in self.lines.feed(chunk):
            if line.startswith(b"{"):
                # A record of an unexpected shape, as from a newer host, is worth less than the night's work.
                with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    self.launcher.read(msgspec.json.decode(line), self.outcome)
        self.outcome.last_message = self.outcome.last_message[-_LAST_WORDS:]  # some hosts send it in pieces

    def _take_error(self, chunk: bytes) -> None:
        self.stderr = (self.stderr + chunk)[-process.TAIL :]


def _inherited() -> dict[str, str]:
    """Our environment without the session of any agent that started us, and with `stoprule` in reach."""
    ids = {hosts.setup(name).session_variable for name in hosts.NAMES}
    found = {
        name: value
        for name, value in process.environment().items()
        if name not in ids and hosts.SESSION_VARIABLE not in name
    }
    if found.get("STOPRULE_HOME"):
        found["STOPRULE_HOME"] = os.path.abspath(found["STOPRULE_HOME"])
    if not shutil.which("stoprule"):
        found["PATH"] = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
    return found
