"""Rules from a user's config."""

from __future__ import annotations

import re

from stoprule.record import Record


class CustomRule(Record):
    name: str
    pattern: str
    kind: str


def pattern_fault(pattern: str) -> str | None:
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        return f"it does not compile ({error})"
    if compiled.search(""):
        return "it matches the empty text"
    if re.search(r"[+*]\)[+*]", pattern):
        return "it nests one repeat in another, which can take very long to match"
    return None
