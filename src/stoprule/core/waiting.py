"""A session is waiting when something will wake it. Holding it would only burn model calls."""

from __future__ import annotations

import re

from stoprule.core.host_events import HostEvent
from stoprule.core.model import Helper

SOON = 3600  # seconds; the longest wake-up that a host lets an agent set for itself
QUEUED = "a helper's report is on its way"


def waiting_for(stop: HostEvent, helpers: list[Helper], now: float) -> str | None:
    if at_work(stop, helpers):
        return "a helper is running"
    if any(due - now <= SOON for due in stop.wakeups):
        return "a wake-up is due"
    if any(map(is_a_wait, stop.shells)):
        return "`stoprule run wait` is running"
    if any(helper.owes_report for helper in helpers):
        return QUEUED
    return None


def is_a_wait(command: str) -> bool:
    return bool(re.search(r"\bstoprule['\"]?\s+run\s+wait\b", command))


def at_work(stop: HostEvent, helpers: list[Helper]) -> bool:
    if stop.running is None:
        return any(helper.running and helper.mode == "background" for helper in helpers)
    # A host lists an idle teammate as running, so for teammates only our own record tells.
    return bool(stop.running) or (stop.teammates and any(h.running and h.mode == "teammate" for h in helpers))
