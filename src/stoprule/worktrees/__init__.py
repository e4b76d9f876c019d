"""The git worktrees in which a plan's units work. They lie outside the checkout, one folder for each run."""

import os
import re
import tempfile

from stoprule.errors import Refusal
from stoprule.system import paths, platform
from stoprule.text import digest


class SetupFailed(Refusal):
    pass


def folder_of(project: str, run_label: str = "") -> str:
    """The folder for a run's worktrees and other files, which this does not make. With no label, that of all runs."""
    state = platform.real_path(paths.state())
    places = [os.path.dirname(paths.guard()) + "-worktrees", os.path.expanduser("~/.local/share/stoprule-worktrees")]
    usable = (
        place
        for place in map(platform.real_path, places)
        if not (place + "/").startswith((project + "/", state + "/"))
        and (os.path.isdir(place) or _can_make(os.path.dirname(place)))
    )
    base = next(usable, "") or platform.real_path(f"{tempfile.gettempdir()}/stoprule-worktrees-{os.getuid()}")
    # Another state folder has other runs with the same ids.
    own = f"{plain_name(project)}-{digest(os.fsencode(project + state))}"
    return os.path.join(base, own, run_label.replace("/", "-")).rstrip("/")


def make_folder(project: str, run_label: str) -> str:
    """A worktree has copies of files such as `.env`, so no other user may look into these folders."""
    base = os.path.dirname(folder_of(project))
    os.makedirs(base, 0o700, exist_ok=True)
    if os.stat(base).st_uid != os.getuid():
        raise SetupFailed(f"{base} belongs to another user; remove it, or set XDG_DATA_HOME to a folder of yours.")
    os.chmod(base, 0o700)
    os.makedirs(folder := folder_of(project, run_label), exist_ok=True)
    return folder


def plain_name(path: str) -> str:
    """The path's last part, made safe for a `#!` line, PATH and a Makefile."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(path))[:24].strip("-") or "project"


def _can_make(folder: str) -> bool:
    return os.access(folder, os.W_OK) if os.path.exists(folder) else _can_make(os.path.dirname(folder))
