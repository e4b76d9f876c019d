"""Time the review of nights of 300 and 3,000 landed units, which this script writes to a repository and a store.

python -m benchmarks.review
"""

import os
import resource
import sys
import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path

from stoprule.core import events
from stoprule.core.records import Budget, Gates, Plan, Run, UnitWork, Workplace
from stoprule.plan import read
from stoprule.store.db import Store
from stoprule.testing.stage import Stage
from tools.browser import served

SIZES, TIMES = (300, 3000), 10


def write(stage: Stage, size: int) -> None:
    """As the runner leaves it: each unit is one commit with its tick, a run, and five events."""
    stream = []
    for number in range(size + 1):
        plan = "".join(f"- [{'x' if each <= number else ' '}] Unit {each}\n" for each in range(1, size + 1))
        stream.append(f"commit refs/heads/night\ncommitter Dev <dev@example.com> {number} +0000\ndata 0\n")
        for name, text in {"PLAN.md": plan, f"src/{number % 50}/{number}.py": f"value = {number}\n" * 40}.items():
            stream.append(f"M 644 inline {name}\ndata {len(text)}\n{text}\n")
    stage.run(["git", "fast-import", "--quiet", "--depth=10"], stdin="".join(stream)).check_returncode()
    commits, root = stage.git("rev-list", "--reverse", "night").split(), str(stage.project)
    result = {"state": "green", "tree": "", "at": 0, "output": "ok\n" * 600, "passed": 100}
    common = {"project": root, "name": "night", "family": 1, "state": "done", "gates": Gates(results={"tests": result})}
    os.environ["HOME"] = str(stage.home)
    with Store() as store:
        store.save(Run(id=1, place=Workplace(checkout=root), plan=Plan(file="PLAN.md", tip=commits[-1]), **common))
        store.save(Budget(id=1))
        for unit, commit in zip(read(plan, "PLAN.md", "item", None).units, commits[1:], strict=True):
            work = UnitWork(key=unit.key, title=unit.title, number=unit.number, commit=commit)
            run = Run(
                id=unit.number + 1,
                parent=1,
                place=Workplace(checkout=""),
                unit=work,
                last_words="Done. " * 50,
                **common,
            )
            store.save(run)
            store.log(events.StepTaken(kind="step", run=run, action="start"))
            store.log(events.HostStarted(run=run))
            store.log(events.HostExited(run=run, dollars=1))
            store.log(events.StepTaken(kind="step", run=run, action="check"))
            store.log(events.StepTaken(kind="landed", run=run, action="land"))


def cpu_seconds(show: Callable[[], list[str]], size: int) -> float:
    """Of stoprule and its git processes, so that a busy machine does not change the ratio."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    if wrong := [text for text in show() if f"{size} of {size:,} units done" not in text]:
        sys.exit(f"The review is wrong: {wrong[0][:300]}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def pages(stage: Stage, times: int) -> list[str]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with served(stage, "--no-open") as (address, _):
        return [direct.open(address.replace("/?", "/runs/1?")).read().decode() for _ in range(times)]


def measure(size: int) -> dict[str, float]:
    """A page's time leaves out the server's start and its first page."""
    with tempfile.TemporaryDirectory() as scratch:
        write(stage := Stage(Path(scratch)), size)
        commands = cpu_seconds(lambda: [stage.stoprule("review").stdout for _ in range(TIMES)], size)
        first, more = cpu_seconds(lambda: pages(stage, 1), size), cpu_seconds(lambda: pages(stage, 1 + TIMES), size)
    return {"terminal": commands / TIMES, "page": (more - first) / TIMES}


def main() -> None:
    for name in ("STOPRULE_HOME", "XDG_STATE_HOME"):
        os.environ.pop(name, None)
    small, large = map(measure, SIZES)
    for name in small:
        ratio = large[name] / small[name]
        print(f"{name:<10}{small[name]:5.2f} s at 300 units, {large[name]:5.2f} s at 3,000: {ratio:.1f} times")


if __name__ == "__main__":
    main()
