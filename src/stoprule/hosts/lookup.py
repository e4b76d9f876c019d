"""Reads a host's own files for what its payloads leave out. A file that is missing or half-written says nothing."""

from __future__ import annotations

import json
import os
import re

from stoprule import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def first_record(transcript: str | None) -> dict[str, Any]:
    try:
        with open(transcript or "", "rb") as file:
            return _object(file.readline(limits.MB))
    except OSError:
        return {}


def last_records(transcript: str | None, containing: str, within: int = limits.MB) -> Iterator[dict[str, Any]]:
    """The records that hold some text in the last bytes of a transcript, newest first."""
    try:
        with open(transcript or "", "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - within, 0))
            lines = file.read().split(b"\n")
    except OSError:
        return
    wanted = containing.encode()
    yield from filter(None, (_object(line) for line in reversed(lines) if wanted in line))


def settings(path: str) -> dict[str, Any]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return _object(without_comments(file.read(limits.SETTINGS)))
    except OSError:
        return {}


def setting(files: list[str], *keys: str) -> Any:
    """Its value in the first of these settings files that has one."""
    values = (dig(settings(path), *keys) for path in files)
    return next((value for value in values if value is not None), None)


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def without_comments(text: str) -> str:
    """JSON with its comments blanked out, so that lines and columns stay as they are."""
    pattern = r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*[\s\S]*?\*/'
    return re.sub(pattern, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _object(text: str | bytes) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
