"""What the adapters share: reading payloads, finding in a transcript what they leave out, and writing the output."""

from __future__ import annotations

import json
import os

from stoprule import limits
from stoprule.core.host_events import HostEvent, Reply
from stoprule.errors import BadInput
from stoprule.text import TAG, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

    Payload = dict[str, Any]
    Readers = Mapping[str, Callable[[Payload], list[Payload]]]  # by event name; each gives the fields of some Events


def events(
    payload: Payload, readers: Readers, session: str | None, agent: str | None, audible: bool
) -> list[HostEvent]:
    name = payload["hook_event_name"]
    if name not in readers:
        raise BadInput(f"The hook does not handle the event {name!r}; run `stoprule doctor --fix`.")
    common: Payload = {"session": session or "", "cwd": payload.get("cwd") or os.getcwd(), "agent": agent or None}
    return [HostEvent(**common, audible=audible and not agent, **fields) for fields in readers[name](payload)]


def render(payload: Payload, answer: Reply) -> Payload:
    """The output that Claude Code defined. Codex drops the whole of it if it has any other key."""
    output: Payload = {"systemMessage": answer.notice} if answer.notice else {}
    event = {"hookEventName": payload["hook_event_name"]}
    if answer.keep_going:
        output |= {"decision": "block", "reason": answer.keep_going}
    elif answer.refuse:
        output["hookSpecificOutput"] = event | {"permissionDecision": "deny", "permissionDecisionReason": answer.refuse}
    elif answer.context:
        output["hookSpecificOutput"] = event | {"additionalContext": answer.context}
    return output


def unless_our_own(prompt: str) -> list[Payload]:
    """Gemini and Copilot turn a refused stop's message into a prompt, which must not count as a person's."""
    return [] if f"\n{TAG} " in f"\n{prompt}" else [{"kind": "prompt", "text": prompt}]


def helper_key(name: str, brief: str) -> str:
    """An id for a foreground helper that the host gives none: the same before its call and after."""
    return f"{name}-{digest(brief.encode(errors='replace'))[-6:]}"


def decoded(report: str) -> str:
    """An agent with an output schema answers in JSON, whose strings are its report."""
    try:
        return strings(json.loads(report))
    except ValueError:
        return report


def strings(value: object) -> str:
    """Every string in a JSON value, one a line."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(strings, value)))
    return value if isinstance(value, str) else ""


def first_record(transcript: str | None) -> Payload:
    try:
        with open(transcript or "", "rb") as file:
            return json_object(file.readline(limits.MB))
    except OSError:
        return {}


def last_records(transcript: str | None, containing: str, within: int = limits.MB) -> Iterator[Payload]:
    """The records that hold some text in the last bytes of a transcript, newest first."""
    try:
        with open(transcript or "", "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - within, 0))
            lines = file.read().split(b"\n")
    except OSError:
        return
    wanted = containing.encode()
    yield from filter(None, (json_object(line) for line in reversed(lines) if wanted in line))


def json_object(text: str | bytes) -> Payload:
    """Empty if the text is no JSON object, as in a file that a host is still writing."""
    try:
        found = json.loads(text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
