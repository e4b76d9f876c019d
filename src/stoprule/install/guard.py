"""The command that hosts run, and the shell guard behind it.

The command has no path of this machine, so it can be committed, and it does not change between releases, so a host's
trust in it lasts. Everything that does vary is in the installed `guard.sh`.
"""

from __future__ import annotations

import os
import sys

import stoprule
from stoprule.store.markers import FOLDERS
from stoprule.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.hosts.registration import Registration

SIGNATURE = "stoprule hook --host"
SCRIPTS = ("guard.sh", "waiter.sh")


def command(host: str, registration: Registration, via: str) -> str:
    """Gemini replaces `$NAME`, `${NAME}` and `${NAME:-DEFAULT}` as it reads its settings, so none is used here."""
    gate, event = registration.gate, registration.event
    folder = "watch" if gate == "wake" else gate
    leave_early = f'[ -e "${{d-}}/{folder}" ] || exit 0; ' if folder in FOLDERS else ""
    script, otherwise = "guard.sh", f"{SIGNATURE} {host} --via {via} --event {event} 2>/dev/null"
    if gate == "wake":  # hosts trust an entry by its text, so the waiter keeps its own script
        script, otherwise = "waiter.sh", f": {SIGNATURE} {host} has no waiter yet"
    return (
        'd=${STOPRULE_HOME-} x=${XDG_STATE_HOME-}; : "${d:=${x:=${HOME-}/.local/state}/stoprule}"; '
        f'{leave_early}trap "exit 0" EXIT; set -- {host} {gate} {via} {event}; '
        'g=${STOPRULE_HOME-} x=${XDG_DATA_HOME-}; : "${g:=${x:=${HOME-}/.local/share}/stoprule}"; '
        f'if [ -r "${{g-}}/{script}" ]; then . "${{g-}}/{script}"; else {otherwise}; fi'
    )


def text(script: str) -> str:
    """The script for this copy of stoprule."""
    import shlex

    with open(os.path.join(os.path.dirname(__file__), script), encoding="utf-8") as file:
        template = file.read()
    root = os.path.dirname(os.path.dirname(stoprule.__file__))
    return template.replace("@PYTHON@", shlex.quote(sys.executable)).replace("@ROOT@", shlex.quote(root))


def is_current() -> bool:
    return all(os.path.exists(path := paths.guard(name)) and _read(path) == text(name) for name in SCRIPTS)


def write() -> None:
    for folder in (paths.state(), os.path.dirname(paths.guard())):
        os.makedirs(folder, mode=0o700, exist_ok=True)
    for name in SCRIPTS:
        paths.write_whole(paths.guard(name), text(name))


def write_if_missing() -> None:
    """A teammate who got the entries from the project has never run `install`."""
    try:
        if not all(os.path.exists(paths.guard(name)) for name in SCRIPTS):
            write()
    except OSError:
        pass  # a sandboxed shell cannot write it; the registered command then falls back on `stoprule hook`


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())
