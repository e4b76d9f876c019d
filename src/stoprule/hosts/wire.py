"""What the hosts' hook payloads and outputs have in common."""

from __future__ import annotations

import os

from stoprule.core.host_events import HostEvent, Reply
from stoprule.errors import BadInput
from stoprule.text import TAG, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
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
    """For a host that sends a hold's message to the model as a prompt, joined with those of other hooks."""
    return [] if f"\n{TAG} " in f"\n{prompt}" else [{"kind": "prompt", "text": prompt}]


def helper_key(name: str, brief: str) -> str:
    """An id for a foreground helper that the host gives none: the same before its call and after."""
    return f"{name}-{digest(brief.encode(errors='replace'))[-6:]}"
