"""Time `stoprule retro` on exports of 3,000 and 30,000 blockers that this script writes.

    python benchmarks/retro.py

All are in one project and one week, and share a word, so none can be told apart by its place or its words alone.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FORMATS = {"terminal": [], "JSON": ["--json"], "Markdown": ["--markdown"], "HTML": ["--html", "retro.html"]}


def write(path: Path, blockers: int) -> Path:
    """Each blocker is reported, owned and fixed. Every tenth is the one before it, come back."""
    events, start = [], time.time() - 6 * 86400
    for number in range(blockers):
        name = f"billing{number - (number % 10 == 9)}"
        facts = {"blocker": f"B{number}", "blocker_kind": "local", "verdict": "self_fixable", "session": f"s{number}"}
        facts |= {"subject": [name, "service"], "text": f"I could not run the tests: the {name} service is down."}
        for kind in ("blocker", "fire", "owned", "resolved"):
            at = start + len(events)
            events.append({"store": "s", "id": len(events), "at": at, "repo": "shop", "kind": kind, **facts})
    path.write_text(json.dumps(events))
    return path


def cpu_seconds(export: Path, flags: list[str]) -> float:
    command = [sys.executable, "-m", "stoprule", "retro", export, *flags]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={"HOME": str(export.parent)}, cwd=export.parent)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return used.ru_utime + used.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        exports = [write(Path(scratch, f"{size}.json"), size) for size in (3_000, 30_000)]
        for name, flags in FORMATS.items():
            small, large = (cpu_seconds(export, flags) for export in exports)
            print(f"{name:<10}{small:5.2f} s at 3,000 blockers, {large:5.2f} s at 30,000: {large / small:.1f} times")


if __name__ == "__main__":
    main()
