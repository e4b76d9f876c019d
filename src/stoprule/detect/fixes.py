"""What a report says about fixes."""

from __future__ import annotations


def names_attempt(text: str) -> bool:
    return any(word in text.lower() for word in ("tried", "restarted", "attempted"))


def claimed_fix(text: str) -> str | None:
    return next((s for s in text.splitlines() if "fixed" in s.lower() and "not" not in s.lower()), None)
