"""The hook's own failures. They go to a plain file, since the database may be what failed."""

from __future__ import annotations

import json
import os
import time

from stoprule.detect.redact import safe
from stoprule.system import paths

FILE = "faults.log"
LAUNCH_FILE = "launch-fault"  # written by the shell guard when Python does not start
_ROTATE_AT = 128 * 1024


def record(text: str) -> None:
    path = paths.state(FILE)
    os.makedirs(paths.state(), mode=0o700, exist_ok=True)
    if os.path.exists(path) and os.path.getsize(path) > _ROTATE_AT:
        os.replace(path, path + ".old")
    with open(path, "a", encoding="utf-8") as file:
        file.write(json.dumps([time.time(), safe(text)[:600]]) + "\n")


def since(moment: float) -> list[tuple[float, str]]:
    found = []
    if os.path.exists(path := paths.state(FILE)):
        with open(path, encoding="utf-8", errors="replace") as file:
            for line in file:
                try:
                    at, text = json.loads(line)
                except ValueError:
                    continue  # cut short by a full disk
                found.append((at, text))
    if os.path.exists(path := paths.state(LAUNCH_FILE)):
        with open(path, encoding="utf-8", errors="replace") as file:
            found.append((os.path.getmtime(path), file.read().strip()))
    return sorted(fault for fault in found if fault[0] >= moment)


def archive() -> None:
    for name in (FILE, LAUNCH_FILE):
        if os.path.exists(path := paths.state(name)):
            os.replace(path, path + ".old")
