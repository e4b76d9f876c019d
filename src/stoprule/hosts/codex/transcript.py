"""Codex's rollouts. It has two sets of helper tools, v1 and v2, and the model decides which is used."""

from __future__ import annotations

import os
from typing import Annotated, Any

import msgspec

from stoprule.hosts.codex.setup import SETUP
from stoprule.hosts.transcript import Items, Part, Reader, TokenUsage, TranscriptItem, clipped, type_of

Count = Annotated[int, msgspec.Meta(ge=0, le=2**48)]
_NOTIFICATION = "<subagent_notification>"
_MESSAGING = ("send_input", "send_message", "followup_task")
_SHORT = 300  # bytes; no result of a helper tool that succeeded is longer


class _PayloadPart(Part):
    type: str = ""
    text: str | None = None
    id: str | None = None
    agent_path: str | None = None


class _TokenCount(Part):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    output_tokens: Count = 0


class _TokenInfo(Part):
    total_token_usage: _TokenCount | None = None
    last_token_usage: _TokenCount | None = None


class _Payload(Part):
    type: str = ""
    id: str | None = None
    turn_id: str | None = None
    call_id: str | None = None
    name: str | None = None
    author: str | None = None
    new_thread_id: str | None = None
    model: Any = None
    source: Any = None
    arguments: Any = None
    input: Any = None
    output: msgspec.Raw = msgspec.Raw(b"null")
    content: list[_PayloadPart] | str | None = None
    item: _PayloadPart | None = None
    info: _TokenInfo | None = None
    statuses: dict[str, Any] | None = None
    last_agent_message: str | None = None


class _CodexLine(Part):
    type: str = ""
    timestamp: str = ""
    payload: _Payload | None = None


_decode = msgspec.json.Decoder(_CodexLine).decode


def folders() -> list[str]:
    return [os.path.join(SETUP.folder(), name) for name in ("sessions", "archived_sessions")]


def reader_for(first_line: bytes) -> Reader | None:
    """The reader for a file with this first line, or None if the file is no rollout."""
    payload = _decode(first_line).payload
    if not payload:
        return None
    return _read_helper if isinstance(payload.source, dict) and "subagent" in payload.source else read


def _read_helper(line: bytes) -> Items:
    """A helper's report counts where the coordinator gets it."""
    return [item for item in read(line) if isinstance(item, TokenUsage)]


def read(line: bytes) -> Items:
    try:
        record = _decode(line)
    except msgspec.ValidationError:
        if type_of(line) == "response_item":
            raise
        return []  # each release adds kinds of record, with their own uses for these names
    if record.payload and record.type == "event_msg":
        return _event(record.payload, record.timestamp)
    if record.payload and record.type == "response_item":
        return _response(record.payload, record.timestamp)
    return []


def _event(event: _Payload, time: str) -> Items:
    match event:
        case _Payload(type="token_count", info=_TokenInfo(_TokenCount() as total, _TokenCount() as last)):
            # A call has no id. The running total stands in for one: a repeat or a fork has the same.
            return [TokenUsage(f"{total}{last}", time, last.input_tokens, last.output_tokens)]
        case _Payload(type="user_message") | _Payload(type="item_completed", item=_PayloadPart(type="UserMessage")):
            return [TranscriptItem("prompt", time)]
        case _Payload(
            type="item_completed", item=_PayloadPart(type="SubAgentActivity", id=str(call), agent_path=helper)
        ):
            # The helper is named by its path here, though the call may have given a thread's id.
            return [TranscriptItem("accepted", time, helper=_name(helper), call=call)]
        case _Payload(type="collab_agent_spawn_end", call_id=str(call), new_thread_id=str(helper), model=str(model)):
            return [TranscriptItem("accepted", time, helper=helper, call=call, model=model)]
        case _Payload(type="task_complete"):
            return [TranscriptItem("said", time, clipped(event.last_agent_message or ""), origin=event.turn_id or time)]
        case _Payload(type="collab_waiting_end", statuses=dict(statuses)):
            return [item for helper, status in statuses.items() for item in _completed(helper, status, "wait", time)]
    return []


def _response(item: _Payload, time: str) -> Items:
    if item.type in ("function_call", "custom_tool_call"):
        return [TranscriptItem("worked"), *_call(item, time)]
    if item.type == "function_call_output" and len(item.output) < _SHORT:
        output = msgspec.json.decode(item.output)  # a failure is a sentence
        return [TranscriptItem("accepted", time, call=item.call_id or "")] if output == "" or _fields(output) else []
    text = "\n".join(block.text or "" for block in item.content) if isinstance(item.content, list) else ""
    if item.type == "agent_message":
        header, _, report = clipped(text).partition("Payload:\n")
        route = "final_answer" if "FINAL_ANSWER" in header else "message"
        return [TranscriptItem("report", time, report, _name(item.author), route, origin=item.id or time)]
    if item.type == "message" and text.startswith(_NOTIFICATION):
        told = _fields(text.removeprefix(_NOTIFICATION).rpartition("</")[0])
        return _completed(told.get("agent_path") or told.get("agent_id"), told.get("status"), "notification", time)
    return []


def _call(call: _Payload, time: str) -> list[TranscriptItem]:
    if call.name == "spawn_agent" or call.name in _MESSAGING:
        asked = _fields(call.arguments)
        text, recipient = clipped(str(asked.get("message", ""))), _name(asked.get("target") or asked.get("id"))
        is_start = call.name == "spawn_agent"
        return [
            TranscriptItem("delegating" if is_start else "messaging", time, text, recipient, call=call.call_id or "")
        ]
    command = call.arguments or call.input
    return (
        [TranscriptItem("command", time, clipped(command))]
        if isinstance(command, str) and "stoprule" in command
        else []
    )


def _completed(helper: object, status: object, route: str, time: str) -> Items:
    match status:
        case {"completed": str(report)}:
            return [TranscriptItem("report", time, clipped(report), _name(helper), route)]
    return []


def _name(helper: object) -> str:
    """v2 takes `/root/review` and `review` for the same helper."""
    return str(helper or "").removeprefix("/root/")


def _fields(text: object) -> dict[str, Any]:
    """A JSON object inside a string. Models write these, so a broken one is no fault of the line."""
    try:
        return msgspec.json.decode(text, type=dict[str, Any]) if isinstance(text, str) else {}
    except msgspec.DecodeError:
        return {}
