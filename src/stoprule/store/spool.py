"""Events that could not be written because the store was locked. Each file has the events of one payload."""

import contextlib
import os
import time
from collections.abc import Callable

from stoprule.core.host_events import HostEvent
from stoprule.detect.redact import safe
from stoprule.light import json
from stoprule.store import markers
from stoprule.system import locks, paths


def keep(events: list[HostEvent]) -> None:
    """The session gets every marker, so that its next event starts the hook."""
    name = markers.file_name(events[0].session)
    kept = [vars(event) | {"text": safe(event.text), "audible": False, "sandboxed": None} for event in events]
    os.makedirs(paths.state(markers.SPOOL), mode=0o700, exist_ok=True)
    paths.write_whole(paths.state(markers.SPOOL, f"{time.time_ns()} {os.getpid()} {name} kept"), json.dumps(kept))
    for folder in markers.FOLDERS:
        while not os.path.exists(marker := paths.state(folder, name)):
            with contextlib.suppress(FileNotFoundError, FileExistsError):  # the folder is removed whenever it is empty
                os.makedirs(paths.state(folder), exist_ok=True)
                open(marker, "ab").close()


def take_in(handle: Callable[[list[HostEvent]], object], patient: bool) -> bool:
    """Process the spool oldest first, one process at a time. If `handle` fails, the file stays for the next try."""
    if not (lock := (locks.Lock if patient else locks.if_free)(paths.state(markers.SPOOL))):
        return False
    with lock:
        for name in markers.spooled():
            with open(path := paths.state(markers.SPOOL, name), "rb") as file:
                handle([HostEvent(**fields) for fields in json.loads(file.read())])
            os.unlink(path)
    return True
