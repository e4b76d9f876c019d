"""Make text safe to store and show."""

from __future__ import annotations

import re


def redact(text: str) -> str:
    return re.sub(r"\b(?:sk-|ghp_)[\w-]{16,}|(?i:(?<=password=)|(?<=token=))\S+", "[redacted]", text)


def inert(text: str) -> str:
    return "".join(c for c in re.sub(r"\x1b\[[0-9;]*[a-zA-Z]", "", text) if c.isprintable() or c in "\n\t")
