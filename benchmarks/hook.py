"""Times the registered commands as whole processes, each interleaved with its floor, and prints ratios of medians."""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

from stoprule.testing.stage import Stage, StagedSession

SHELL_FLOOR = ["/bin/sh", "-c", ":"]
PYTHON_FLOOR = [sys.executable, "-IS", "-c", "import json, sqlite3"]
PIPE_BYTES = 16384  # what a pipe holds on any system; a longer payload is written while the command runs
PARAGRAPH = """\
## Part {0}
- Added `form_{0}.py`, which validates the address and shows an error when a field is missing.
- The first run failed on a wrong import path; I corrected it, and all 4{0} tests pass.
The handler now returns early for an empty cart, so the totals are no longer computed twice.
"""
CLEAN_REPORT = "".join(PARAGRAPH.format(number) for number in range(20))[:4096]


class Process:
    """One command. Its payload waits in a pipe, as a host's does."""

    def __init__(self, stage, argv, payload=None, before=lambda: None, expect=b""):
        self.stage, self.argv, self.payload, self.before, self.expect = stage, argv, payload, before, expect

    def seconds(self, prefix=()):
        self.before()
        os.chdir(self.stage.project)
        (stdin, feed), (output, stdout) = os.pipe(), os.pipe()
        data = json.dumps(self.payload).encode()
        feeder = threading.Thread(target=fill, args=(feed, data))
        feeder.start()
        if len(data) < PIPE_BYTES:
            feeder.join()
        streams = [(os.POSIX_SPAWN_DUP2, stdin, 0), (os.POSIX_SPAWN_DUP2, stdout, 1)]
        argv, env = [*prefix, *self.argv], self.stage.env | {"CLAUDE_CODE_SESSION_ID": "owner"}
        started = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(argv[0], argv, env, file_actions=streams), 0)
        elapsed = time.perf_counter() - started
        feeder.join()
        os.close(stdin), os.close(stdout)
        with open(output, "rb") as pipe:
            said = pipe.read()
        assert not status and self.expect in said and bool(said) == bool(self.expect), said
        return elapsed


def fill(pipe, data):
    with open(pipe, "wb") as file:
        file.write(data)


def new_stage(root, name):
    stage = Stage(root / name)
    del stage.env["PYTHONPATH"]
    stage.stoprule("install", "--host", "claude").check_returncode()
    (stage.project / "stoprule.toml").write_text('[checks]\ntest = "true"\n')
    return stage


def hook(stage, event, before=lambda: None, expect=b"", **fields):
    payload = {
        "session_id": "owner",
        "transcript_path": str(
            stage.home / ".claude/projects/-home-dev-shop/3646b4b9-c928-4d86-afad-fc90d38dc406.jsonl"
        ),
        "cwd": str(stage.project),
        "prompt_id": "d4c1a3f0-57b2-4f0e-9a55-0c6f3b1d8e27",
        "permission_mode": "default",
        "hook_event_name": event,
    }
    return Process(
        stage,
        ["/bin/sh", "-c", stage.commands(event, fields.get("tool_name", ""))[0]],
        payload | fields,
        before,
        expect,
    )


def pasted(stage, tool, megabytes):
    """A prompt, or a shell command, that holds a long text."""
    text = (PARAGRAPH * 40_000)[: int(megabytes * 1_000_000)]
    if tool:
        return hook(stage, "PreToolUse", tool_name=tool, tool_input={"command": text})
    return hook(stage, "UserPromptSubmit", prompt=text)


def held_stop(stage):
    """Each stop follows a real commit, which is not timed."""
    StagedSession(stage, "owner").stoprule("run", "start", "bench").check_returncode()
    return hook(stage, "Stop", stage.commit, b"0 of 2", last_assistant_message="One more is in.", background_tasks=[])


def report(stage, ending="", expect=b""):
    def new_helper():
        number, result = next(numbers), f"{CLEAN_REPORT}\n{ending}"
        body = f"<task-id>h{number}</task-id>\n<summary>Agent finished</summary>\n<result>{result}</result>"
        process.payload["prompt"] = f"<task-notification>\n{body}\n</task-notification>"

    numbers, process = iter(range(10**6)), hook(stage, "UserPromptSubmit", new_helper, expect)
    return process


def many_blockers(stage, count):
    """An Agent call with a 40 KB brief, in a project with this many open blockers."""
    lines = [f"stoprule: blocked local | the service{number} listener is down" for number in range(count)]
    for start in range(0, count, 100):
        StagedSession(stage, "other").report(f"h{start}", "\n".join(lines[start : start + 100]))
    process = hook(stage, "PreToolUse", tool_name="Agent", tool_input={"prompt": CLEAN_REPORT * 10}, tool_use_id="1")
    process.argv[2] = stage.commands("PreToolUse", "Agent")[0]
    return process


def waking(stage, rounds):
    """The seconds from the start of `blocked answer` to the waiter's exit, and two idle waiters' ticks and megabytes.

    The first waiter has to parse the config, and the second finds it cached.
    """
    session, times, costs = StagedSession(stage, "owner"), [], []
    for number in range(1, rounds + 1):
        session.stoprule("blocked", "raise", "money", f"Question {number}?")
        with session.start_waiter() as waiter:
            if number <= 2:
                costs.append(idle_cost(waiter.pid))
            time.sleep(1)
            started = time.perf_counter()
            stage.stoprule("blocked", "answer", f"H{number}", "Yes")
            assert waiter.wait() == 2
            times.append(time.perf_counter() - started)
    return statistics.median(times), *costs


@contextmanager
def with_a_notifier(stage):
    """A held stop with [notify] set, and the id of the notifier that watches its run."""
    (config := stage.home / ".config/stoprule/config.toml").parent.mkdir(parents=True)
    config.write_text('[notify]\ncommand = "true"\n')
    pid_file = stage.home / ".local/state/stoprule/notifier.json"
    try:
        process = held_stop(stage)
        while not pid_file.exists():
            time.sleep(0.1)
        yield process, json.loads(pid_file.read_text())["pid"]
    finally:
        pid_file.unlink(missing_ok=True)  # which ends it


def idle_cost(pid):
    time.sleep(1)
    before, _ = ticks_and_megabytes(pid)
    time.sleep(5)
    after, megabytes = ticks_and_megabytes(pid)
    return after - before, megabytes


def ticks_and_megabytes(pid):
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(stat[11]) + int(stat[12]), int(peak) / 1024


def with_long_history(stage):
    stage.stoprule("status")
    with closing(sqlite3.connect(stage.home / ".local/state/stoprule/stoprule.db")) as db, db:
        row = (time.time(), str(stage.project), "earlier", "stop", "progress", '{"name": "earlier", "held": true}')
        db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?)", (row for _ in range(1_000_000)))
    return held_stop(stage)


def with_long_transcript(stage):
    process = held_stop(stage)
    (path := Path(process.payload["transcript_path"])).parent.mkdir(parents=True)
    with path.open("w") as file:
        file.writelines(json.dumps({"type": "user", "text": "x" * 1_000_000}) + "\n" for _ in range(600))
    return process


def with_many_files(stage):
    for number in range(100_000):
        (folder := stage.project / f"d{number // 500}").mkdir(exist_ok=True)
        (folder / f"f{number}").touch()
    stage.git("add", "-A")
    stage.commit()
    return held_stop(stage)


def compare(title, process, floor, target, rounds):
    """Whatever has to happen before either side happens before both, so that both start equally cold."""
    prepare, process.before = process.before, lambda: None
    prepare_floor, floor.before = floor.before, lambda: None
    times = {process: [], floor: []}
    for number in range(rounds + 3):
        prepare(), prepare_floor()
        for each in (process, floor) if number % 2 else (floor, process):
            times[each].append(each.seconds())
    process.before, floor.before = prepare, prepare_floor
    ours, theirs = (statistics.median(series[3:]) * 1000 for series in times.values())
    verdict = "met" if ours / theirs <= target else "MISSED"
    print(f"{title:<44}{ours:>8.2f}{theirs:>10.2f}{ours / theirs:>8.2f}x{target:>7}x  {verdict}", flush=True)


def instructions(process):
    """Millions, over all its processes. Unlike time, they are the same on a busy machine, but leave out the kernel."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--tool=cachegrind", "--cache-sim=no", "--trace-children=yes", "--log-file=/dev/null"]
        process.seconds([shutil.which("valgrind"), *options, f"--cachegrind-out-file={folder}/%p"])
        return sum(int(file.read_text().rpartition("summary:")[2]) for file in Path(folder).iterdir()) / 1e6


def state_folder_calls(process):
    if not (strace := shutil.which("strace")):
        return ["not measured: strace is not installed"]
    log = process.stage.home / "strace.log"
    process.seconds([strace, "-f", "-o", str(log)])
    return [line for line in log.read_text().splitlines() if ".local/state/stoprule" in line and "execve" not in line]


def peak_megabytes(process):
    """Measured from a small parent, because a child's peak starts at its parent's size."""
    script = (
        "import os, sys; _, _, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0); "
        "open(sys.argv[1], 'w').write(str(used.ru_maxrss))"
    )
    process.seconds([sys.executable, "-IS", "-c", script, str(log := process.stage.home / "peak")])
    return int(log.read_text()) / (1024**2 if sys.platform == "darwin" else 1024)


def main(root, rounds, at_scale):
    idle, busy = new_stage(root, "idle"), new_stage(root, "busy")
    shell, python = Process(idle, SHELL_FLOOR), Process(idle, PYTHON_FLOOR)
    quiet, held = hook(idle, "Stop"), held_stop(busy)
    prompt = hook(idle, "UserPromptSubmit", prompt="Add a login page with a remember-me box, and test it.")
    status = Process(busy, [str(Path(sys.executable).with_name("stoprule")), "status"], expect=b"bench")
    print(f"{'':<44}{'ms':>8}{'floor ms':>10}{'ratio':>9}{'target':>8}")
    compare("Quiet stop / sh", quiet, shell, 1.1, rounds * 5)
    compare("Ordinary prompt / sh", prompt, shell, 3, rounds * 5)
    compare("Ordinary command / sh", pasted(idle, "Bash", 0.0001), shell, 3, rounds * 5)
    compare("1 MB prompt / Python", pasted(idle, None, 1), python, 1.0, rounds)
    compare("1 MB command / Python", pasted(idle, "Bash", 1), python, 1.0, rounds)
    compare("8 MB command / 1 MB command", pasted(idle, "Bash", 8), pasted(idle, "Bash", 1), 8, rounds // 4)
    compare("Held stop / Python", held, python, 1.2, rounds)
    compare("Clean 4 KB report in prose / Python", report(idle), python, 1.6, rounds)
    compare("4 KB report that ends clear / Python", report(idle, "stoprule: clear"), python, 1.3, rounds)
    blocked = report(new_stage(root, "blocked"), "stoprule: blocked local | Redis is down | tried: nothing", b"B1")
    compare("4 KB report that ends blocked / Python", blocked, python, 1.3, rounds // 4)
    crowded, empty = many_blockers(new_stage(root, "crowded"), 600), many_blockers(new_stage(root, "one"), 1)
    compare("40 KB brief, 600 open blockers / one", crowded, empty, 3, rounds // 10)
    compare("status / Python", status, python, 3.1, rounds // 2)
    for build in (with_long_history, with_long_transcript, with_many_files) if at_scale else ():
        title = f"Held stop {build.__name__.replace('_', ' ')} / without"
        compare(title, build(new_stage(root, build.__name__)), held, 1.1, rounds)
    with with_a_notifier(new_stage(root, "notifying")) as (process, pid):
        compare("Held stop with [notify] / without", process, held, 1.1, rounds)
        notifier = sys.platform == "linux" and idle_cost(pid)
    if shutil.which("valgrind"):
        print(f"\nInstructions, against Python's {(floor := instructions(python)):.0f} million:")
        for title, process in {"Held stop": held, "Report that ends blocked": blocked, "status": status}.items():
            print(f"  {title:<42}{instructions(process) / floor:>8.2f}x", flush=True)
    print(f"\nPeak memory of a held stop: {peak_megabytes(held):.0f} MB")
    if sys.platform == "linux":
        seconds, after_parsing, usual = waking(new_stage(root, "waking"), 5)
        print(f"From `blocked answer` to the waiter's exit: {seconds:.2f} s")
        idlers = {"waiter": usual, "waiter that parsed the config": after_parsing, "notifier": notifier}
        for name, (ticks, megabytes) in idlers.items():
            print(f"An idle {name}: {ticks} ticks of processor time in 5 s, and {megabytes:.1f} MB")
    print("System calls of a quiet stop that touch the state folder:", *state_folder_calls(quiet), sep="\n  ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--quick", action="store_true", help="leave out the three cases at scale")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="stoprule-bench-") as folder:
        main(Path(folder), options.rounds, not options.quick)
