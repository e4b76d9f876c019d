"""What a line of a transcript says, in words that belong to no host."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from stoprule import limits


class Part(msgspec.Struct, gc=False):
    """A part of a line. Parts form no cycles, so the garbage collector need not track them."""


class _AnyLine(Part):
    type: Any = None


class TranscriptItem(Part):
    """One thing that happened in a coordinator's session. Each kind uses the fields that are listed for it.

    said        text: the coordinator's words, which are a last message unless it goes on
    worked      it called a tool, or was interrupted
    prompt      a person typed something
    woken       the host gave it another turn
    report      helper, route, text
    delegating  call, text (the brief)
    messaging   call, helper (the recipient), text
    accepted    call: it succeeded. helper: the one that it started or resumed. model: the helper's, if known
    command     text: a shell command that mentions stoprule
    """

    kind: Literal["said", "worked", "prompt", "woken", "report", "delegating", "messaging", "accepted", "command"]
    time: str = ""  # ISO 8601
    text: str = ""
    helper: str = ""
    route: str = ""
    call: str = ""
    model: str = ""
    origin: str = ""  # the same in every copy of the line, as in a resumed or forked session


class TokenUsage(Part):
    """The tokens of one model call. A transcript may repeat it, with growing numbers."""

    call: str
    time: str
    input: int
    output: int


Items = list[TranscriptItem | TokenUsage]
# Takes one line. Raises msgspec.DecodeError if it is damaged.
Reader = Callable[[bytes], Items]


def type_of(line: bytes) -> object:
    """The `type` of a line whose other fields did not decode."""
    return msgspec.json.decode(line, type=_AnyLine).type


def clipped(text: str) -> str:
    """Both ends of a text that is too long for the detector."""
    end = limits.REPORT // 4
    return text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}"
