"""What the adapters share: reading payloads, finding in a transcript what they leave out, and writing the output."""

from __future__ import annotations

import os

from stoprule import limits
from stoprule.core.host_events import HostEvent, Reply
from stoprule.errors import BadInput
from stoprule.light import json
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
    common["transcript"] = payload.get("transcript_path") or payload.get("transcriptPath")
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
    """Gemini and Copilot turn a held stop's message into a prompt, which must not count as a person's."""
    return [] if f"\n{TAG} " in f"\n{prompt}" else [{"kind": "prompt", "text": prompt}]


def helper_key(name: str, brief: str) -> str:
    """An id for a foreground helper that the host gives none: the same before its call and after."""
    return f"{name}-{digest(brief.encode(errors='replace'))[-6:]}"


def reports_in(result: object) -> list[str]:
    """The reports in a JSON result: one for each item of a list, and one for each string that may have a status line.

    Status lines count only at the end of a report, so no other string may be joined on after one.
    """
    found = []
    for item in result if isinstance(result, list) else [result]:
        texts = strings(item)
        found += ["\n".join(text for text in texts if "stoprule" not in text.lower())]
        found += [text for text in texts if "stoprule" in text.lower()]
    return [text for text in found if text]


def strings(value: object) -> list[str]:
    """Every string in a JSON value."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for part in value for text in strings(part)]
    return [value] if isinstance(value, str) else []


def decoded(text: str) -> object:
    """The value that a text spells in JSON, or else the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def saved_text(path: str) -> str:
    """What a host put in a file because it was too long to deliver. Empty once the file is gone."""
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read(limits.PAYLOAD)


def first_record(transcript: str | None) -> Payload:
    try:
        with open(transcript or "", "rb") as file:
            return json_object(file.readline(limits.MB))
    except OSError:
        return {}


def last_records(transcript: str | None, containing: str, within: int = limits.MB) -> Iterator[Payload]:
    """The records that contain some text in the last bytes of a transcript, newest first."""
    try:
        with open(transcript or "", "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - within, 0))
            tail = file.read()
    except OSError:
        return
    start = len(tail)
    while (found := tail.rfind(containing.encode(), 0, start)) >= 0:
        start, end = tail.rfind(b"\n", 0, found) + 1, tail.find(b"\n", found)
        if record := json_object(tail[start : None if end < 0 else end]):
            yield record


def json_object(text: str | bytes) -> Payload:
    """Empty if the text is no JSON object, as in a file that a host is still writing."""
    try:
        found = json.loads(text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
