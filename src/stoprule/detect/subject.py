"""What a blocker is about."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from stoprule.detect.classify import Finding

NAMES = {"staging": "stage", "auth": "login"} | {
    word: word for word in ("stage", "login", "database", "postgres", "redis", "docker", "server", "token")
}


def _names(text: str) -> set[str]:
    return {NAMES[word] for word in re.findall(r"\w+", text.lower()) if word in NAMES}


def subject(finding: Finding) -> list[str]:
    return sorted(_names(finding.evidence or ""))


def same_problem(kind_a: str | None, subject_a: Sequence[str], kind_b: str | None, subject_b: Sequence[str]) -> bool:
    return bool(subject_a) and set(subject_a) == set(subject_b)


def mentions(text: str, subject: Sequence[str]) -> bool:
    return bool(subject) and set(subject) <= _names(text)


def mentions_id(text: str, blocker_id: str) -> bool:
    return blocker_id.lower() in re.findall(r"\w+", text.lower())
