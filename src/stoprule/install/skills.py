"""Copies the rule text into a host's skills folder. A skill that the user has edited is theirs, and is left alone."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Literal

import stoprule
from stoprule.text import digest

SOURCE = Path(stoprule.__file__).parent / "skills"
SkillState = Literal["current", "old", "edited", "missing"]


def states(folder: str) -> dict[Path, SkillState]:
    return {target: _state(target, text) for target, text in _wanted(folder).items()}


def add(folder: str) -> list[Path]:
    """Returns the edited files."""
    for target, text in _wanted(folder).items():
        if _state(target, text) in ("old", "missing"):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text, "utf-8")
    return [target for target, state in states(folder).items() if state == "edited"]


def remove(folder: str) -> list[Path]:
    """Returns the edited files."""
    found = states(folder)
    for target, state in found.items():
        if state in ("current", "old"):
            target.unlink()
            with contextlib.suppress(OSError):  # a folder with other files in it stays
                target.parent.rmdir()
                target.parent.parent.rmdir()
    return [target for target, state in found.items() if state == "edited"]


def _wanted(folder: str) -> dict[Path, str]:
    sources = sorted(SOURCE.glob("*/SKILL.md"))
    return {Path(folder, source.relative_to(SOURCE)): _sealed(source.read_text("utf-8")) for source in sources}


def _sealed(text: str) -> str:
    return f"{text}\n<!-- installed by stoprule {digest(text.encode())} -->\n"


def _state(target: Path, wanted: str) -> SkillState:
    if not target.exists():
        return "missing"
    text = target.read_text("utf-8-sig", "replace")
    if text == wanted:
        return "current"
    return "old" if text == _sealed(re.sub(r"\n<!-- installed by stoprule \w+ -->\n\Z", "", text)) else "edited"
