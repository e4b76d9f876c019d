"""One command beside the scripted model. Both run in the namespaces, so a job is pickled in and its result out."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from stoprule.errors import Refusal
from stoprule.testing import isolation
from stoprule.testing.hosts import HOSTS
from stoprule.testing.model import Model
from stoprule.testing.result import Result
from stoprule.testing.script import Script, ScriptError
from stoprule.testing.server import Server
from stoprule.testing.terminal import Key, Terminal

GRACE = 3  # seconds from SIGTERM to SIGKILL


@dataclass(frozen=True)
class Job:
    host: str
    scripts: Mapping[str, Script]
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    timeout: float
    linger: float
    keys: Sequence[Key] | None
    last_pid: int


def run(job: Job) -> Result:
    if problem := isolation.isolation_problem():
        raise Refusal(f"A host is only run cut off from the network, but {problem}; use a machine that allows it.")
    inside = subprocess.run(
        isolation.isolated([sys.executable, "-P", "-m", __name__]),
        input=pickle.dumps(job),
        capture_output=True,
        env={"PYTHONPATH": str(Path(__file__).parents[2])},
    )
    if inside.returncode:
        raise ScriptError(f"Could not run {job.argv[0]}:\n{inside.stderr.decode(errors='replace')}")
    result, faults = cast(tuple[Result, list[str]], pickle.loads(inside.stdout))
    if faults:
        raise ScriptError(f"{'; '.join(faults)} in {result}")
    return result


def _run_inside(job: Job) -> tuple[Result, list[str]]:
    isolation.raise_loopback()
    isolation.number_processes_after(job.last_pid)
    os.chdir(job.cwd)
    model = Model(HOSTS[job.host], job.scripts)
    Server(model).start()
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
            _end(process)
        leftovers = isolation.leftovers(job.linger)
        return Result(list(model.log), process.wait(), _read(out), _read(err), timed_out, leftovers), model.faults


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def _end(process: subprocess.Popen[bytes]) -> None:
    os.killpg(process.pid, signal.SIGTERM)
    if not _ends_within(process, GRACE):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


if __name__ == "__main__":
    pickle.dump(_run_inside(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
