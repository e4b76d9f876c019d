"""One process of a host, read as it goes and in bounded memory."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

from stoprule import hosts, limits
from stoprule.headless.reaper import Reaper
from stoprule.headless.session_log import SessionLog
from stoprule.hosts.launch import Launch, Launcher, Outcome
from stoprule.system import process

# The host starts only once the reaper knows of it. If the runner dies before that, `read` fails.
_GATE = ("/bin/sh", "-c", 'read -r go && exec "$@" </dev/null', "sh")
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
    """Use each from one thread only. Several may run at once."""

    def __init__(self, launcher: Launcher, launch: Launch, reaper: Reaper, log: SessionLog | None = None) -> None:
        self.launcher, self.reaper, self.log, self.outcome = launcher, reaper, log, Outcome()
        self.prompt, self.stderr = launch.prompt, b""
        self.lines, self.error_lines = Lines(), Lines()
        self.heard = time.monotonic()  # this clock stands still while the machine sleeps
        added = {**launch.environment, "PWD": os.path.abspath(launch.folder), **launcher.environment(launch)}
        self.child = subprocess.Popen(
            [word.encode(errors="surrogateescape") for word in (*_GATE, *launcher.command(launch))],
            bufsize=0,
            cwd=launch.folder,
            env=_with_stoprule({**_inherited(), **added}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.child.stdin and self.child.stdout and self.child.stderr
        with self.child.stdin, contextlib.suppress(BrokenPipeError):
            reaper.watch(self.child.pid)
            self.child.stdin.write(b"\n")
        self.exited, exiting = os.pipe()
        threading.Thread(target=self._close_at_exit, args=[exiting], daemon=True).start()
        self.streams = selectors.DefaultSelector()
        self.streams.register(self.child.stdout, selectors.EVENT_READ, self._take_output)
        self.streams.register(self.child.stderr, selectors.EVENT_READ, self._take_error)
        self.streams.register(self.exited, selectors.EVENT_READ)
        if log:
            log.write("told", launch.prompt)

    def listen(self, seconds: float) -> bool:
        """Read for that long, or until the host names its session or exits. Returns whether it is still running."""
        deadline, session = time.monotonic() + seconds, self.outcome.session
        # Wait for the process, not for its pipes: a child that it left behind can keep those open for ever.
        while self.child.returncode is None and session == self.outcome.session:
            self._read(left := max(0, deadline - time.monotonic()))
            if not left:
                break
        return self.child.returncode is None

    def end(self) -> None:
        """End the host and its children, and complete the outcome."""
        outcome, was_running = self.outcome, self.child.returncode is None
        try:
            if was_running:  # Claude Code gives the session's cost after SIGINT, and not after SIGTERM
                self.child.send_signal(signal.SIGINT)
                self.listen(_GRACE)
        finally:
            process.end_group(self.child.pid, _GRACE, self.child)
            self.reaper.forget(self.child.pid)
        with self.child, self.streams:
            deadline = time.monotonic() + _GRACE
            while self._read(0) and time.monotonic() < deadline:
                pass
        os.close(self.exited)
        self._take_output(b"\n")
        self._take_error(b"\n")
        self.launcher.conclude(outcome, self.child.returncode, self.stderr.decode(errors="replace").strip())
        if was_running and outcome.failure in ("crash", "refused"):
            outcome.failure = None  # the runner's own signal caused the failure
        how = "The runner ended it." if was_running else f"It exited with code {self.child.returncode}."
        outcome.note("ended", f"{how}\n{outcome.error}" if outcome.failure else how)
        self._write_log()

    def _close_at_exit(self, pipe: int) -> None:
        self.child.wait()
        os.close(pipe)

    def _read(self, patience: float) -> bool:
        ready = self.streams.select(patience)
        for stream, _ in ready:
            if chunk := os.read(stream.fd, 65536):
                self.heard = time.monotonic()
                stream.data(chunk)
            else:
                self.streams.unregister(stream.fileobj)
        self._write_log()
        return bool(ready)

    def _take_output(self, chunk: bytes) -> None:
        for line in self.lines.feed(chunk):
            # A record of an unexpected shape, as from a newer host, must not end the run.
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                self.launcher.read_line(line, self.outcome)
        self.outcome.last_message = self.outcome.last_message[-_LAST_WORDS:]  # some hosts send it in pieces

    def _take_error(self, chunk: bytes) -> None:
        self.stderr = (self.stderr + chunk)[-process.TAIL :]
        for line in self.error_lines.feed(chunk):
            self.outcome.note("stderr", line.decode(errors="replace"))

    def _write_log(self) -> None:
        entries, self.outcome.entries = self.outcome.entries, []
        if self.log:
            self.log.write_all(entry for entry in entries if entry != ("told", self.prompt))  # Copilot repeats it


def _inherited() -> dict[str, str]:
    """Our environment without the session of any agent that started us."""
    ids = {hosts.setup(name).session_variable for name in hosts.NAMES}
    found = {
        name: value
        for name, value in process.environment().items()
        if name not in ids and hosts.SESSION_VARIABLE not in name
    }
    if found.get("STOPRULE_HOME"):
        found["STOPRULE_HOME"] = os.path.abspath(found["STOPRULE_HOME"])
    return found


def _with_stoprule(variables: dict[str, str]) -> dict[str, str]:
    path = variables.get("PATH", os.defpath)
    if shutil.which("stoprule", path=path):
        return variables
    return {**variables, "PATH": os.pathsep.join([path, os.path.dirname(sys.executable)])}
