"""Fires a registered stop command at a throw-away run, through the real guard, and expects a hold."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from stoprule import hosts
from stoprule.install.site import Site
from stoprule.store import faults
from stoprule.system import paths

_SESSION = "stoprule-proof"


def problem(site: Site) -> str | None:
    with tempfile.TemporaryDirectory(prefix="stoprule-") as folder:
        shutil.copy(paths.guard(), folder)
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": os.path.expanduser("~"), "STOPRULE_HOME": folder}
        inherited = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_"))}
        start = [sys.executable, "-P", "-m", "stoprule", "run", "start", "proof"]
        started = _run(start, folder, env | inherited | {hosts.SESSION_VARIABLE: _SESSION})
        payload = json.dumps(site.host.sample_stop(_SESSION, folder))
        fired = _run(["sh", "-c", site.commands()[0]], folder, env, payload)
        if "Run proof is not finished" in fired.stdout:
            return None
        logs = [Path(folder, name) for name in (faults.LAUNCH_FILE, faults.FILE)]
        said = [log.read_text(errors="replace") for log in logs if log.exists()] + [fired.stderr, started.stderr]
        return next(filter(None, said), "it printed no hold").strip()


def _run(argv: list[str], cwd: str, env: dict[str, str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, cwd=cwd, env=env, input=stdin, capture_output=True, errors="replace", timeout=60)
