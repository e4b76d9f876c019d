"""How close a plan's runner comes to the time that its agents and checks need, with a shell script for a host."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from stoprule.testing.stage import Stage

HOST = """#!/bin/sh
set -- $STOPRULE_UNIT
sleep $2
echo $1 >$1.txt
sed "s/\\[ ] $1 /[x] $1 /" PLAN.md >$HOME/$1 && cat $HOME/$1 >PLAN.md
git add -A && git commit -qm $1
echo '{"type":"result","subtype":"success","result":"Done.","total_cost_usd":0.01}'
"""
SAMPLED = 40  # units of a long plan


class Night(NamedTuple):
    seconds: float
    between_landings: float
    most_worktrees: int
    most_megabytes: float


def night(lengths: list[float], jobs: int, check_seconds: float = 0, starts: int | None = None) -> Night:
    with tempfile.TemporaryDirectory() as folder:
        stage = Stage(Path(folder))
        (host := stage.home / "claude").write_text(HOST)
        host.chmod(0o755)
        stage.env["PATH"] = f"{stage.home}:{stage.env['PATH']}"
        (stage.project / "app.py").write_text("x = 1\n")
        (stage.project / "PLAN.md").write_text("".join(f"- [ ] U{n} {each}\n" for n, each in enumerate(lengths, 1)))
        stage.git("add", "-A")
        stage.git("commit", "-qm", "Plan")
        wanted, check = starts or len(lengths), f"sleep {check_seconds}; test -s app.py"
        flags = ["--plan", "PLAN.md", "--check", check, "--jobs", str(jobs), "--max-starts", str(wanted), "--json"]
        argv, worktrees, megabytes = [sys.executable, "-P", "-m", "stoprule", "headless", "night", *flags], 0, 0.0
        began = time.monotonic()
        with (
            tempfile.TemporaryFile("w+") as said,
            subprocess.Popen(argv, cwd=stage.project, env=stage.env, stdout=said, stderr=said) as runner,
        ):
            while runner.poll() is None:
                worktrees = max(worktrees, len([*stage.project.glob(".git/worktrees/*")]))
                megabytes = max(megabytes, peak_memory(runner.pid))
                time.sleep(0.05)
            seconds = time.monotonic() - began
            said.seek(0)
            output = said.read()
        landed = [
            event["at"] for event in json.loads(stage.stoprule("log", "--json").stdout) if event["kind"] == "landed"
        ]
        files = [*stage.project.glob("U*.txt")]
        if not len(files) == (stage.project / "PLAN.md").read_text().count("[x]") == wanted or ".lock" in output:
            sys.exit(f"Only {len(files)} of {wanted} units landed, or git met a lock:\n{output[-3000:]}")
        return Night(seconds, (landed[-1] - landed[0]) / (len(landed) - 1), worktrees, megabytes)


def peak_memory(pid: int) -> float:
    """In MB, where there is a /proc."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0)


def report(what: str, measured: float, limit: float, unit: str) -> None:
    print(
        f"{what:<62}{measured:>7.2f} {unit:<10} at most {limit:<5} {'met' if measured <= limit else 'MISSED'}",
        flush=True,
    )


def main() -> None:
    short, long = (night([0] * size, 1, starts=SAMPLED).between_landings for size in (300, 3000))
    report("One instant unit in a plan of 300, its host included", short, 0.5, "s")
    report("The same in a plan of 3,000, to that", long / short, 2, "times")
    report("Twelve units of 3 s with 4 jobs, to the ideal 9 s", night([3] * 12, 4).seconds / 9, 1.35, "times")
    report(
        "Units 1, 5 and 9 taking 12 s, to a perfect pool's 18 s",
        night([12, 3, 3, 3] * 3, 4).seconds / 18,
        1.25,
        "times",
    )
    report(
        "Twelve units of 3 s and a check of 3 s, to one job's 75 s", night([3] * 12, 4, 3).seconds / 75, 0.4, "times"
    )
    many = night([0] * 200, 16)
    report(f"200 instant units with 16 jobs ({many.seconds:.0f} s): worktrees", many.most_worktrees, 17, "")
    report("The runner's peak memory, for each of those jobs", many.most_megabytes / 16, 40, "MB")


if __name__ == "__main__":
    main()
