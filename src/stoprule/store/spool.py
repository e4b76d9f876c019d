"""Events that could not be written because the store was locked. A file holds those of one payload."""

import fcntl
import os
import time
from collections.abc import Callable

from stoprule.core.host_events import HostEvent
from stoprule.detect.redact import safe
from stoprule.light import json
from stoprule.store import markers
from stoprule.system import paths


def keep(events: list[HostEvent]) -> None:
    """Its session gets every marker, so that its next event starts the hook."""
    name = markers.file_name(events[0].session)
    kept = [vars(event) | {"text": safe(event.text), "audible": False, "sandboxed": None} for event in events]
    os.makedirs(paths.state(markers.SPOOL), mode=0o700, exist_ok=True)
    paths.write_whole(paths.state(markers.SPOOL, f"{time.time_ns()} {os.getpid()} {name} kept"), json.dumps(kept))
    for folder in markers.FOLDERS:
        os.makedirs(paths.state(folder), exist_ok=True)
        paths.write_whole(paths.state(folder, name), "")


def take_in(handle: Callable[[list[HostEvent]], object]) -> None:
    """Oldest first, and by one process at a time. What `handle` fails on stays for the next."""
    lock = os.open(paths.state(markers.SPOOL), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name in markers.spooled():
            with open(path := paths.state(markers.SPOOL, name), "rb") as file:
                handle([HostEvent(**fields) for fields in json.loads(file.read())])
            os.unlink(path)
    finally:
        os.close(lock)
