"""The waiter's entry point. The host runs it in the background, and wakes its idle session if it exits 2.

Installed scripts call `main`, so it keeps this name.
"""

import os
import sys

from stoprule import hosts, limits
from stoprule.config import settings
from stoprule.light import json
from stoprule.service import Caller
from stoprule.service.wake import wait
from stoprule.store.db import Store
from stoprule.system import git

WAKE = 2


def main() -> None:
    """Exits 2 only to wake the session. Faults are ignored, since the main hook meets and records the same ones."""
    code = 0
    try:
        if news := _wait(sys.argv[1], sys.argv[2]):
            os.write(2, news.encode() + b"\n")
            code = WAKE
    finally:
        os._exit(code)


def _wait(host: str, session: str) -> str | None:
    events = hosts.adapter(host).parse(json.loads(sys.stdin.buffer.read(limits.PAYLOAD)))
    if not events or events[0].agent or events[0].session != session or settings.switched_off():
        return None
    checkout = git.locate(events[0].cwd)
    if (config := settings.load(checkout.config_folder)).mode != "enforce":
        return None
    os.chdir("/")  # so that it keeps no folder in use
    caller = Caller(store=Store(patience=30), settings=config, checkout=checkout, session=session)
    return wait(caller, events[0], host_pipe=2)
