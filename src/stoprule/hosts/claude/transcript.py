"""Claude Code's transcripts. Only the fields named here are built; the rest of a line is checked and passed over."""

from __future__ import annotations

import os
from typing import Annotated, Any

import msgspec

from stoprule.hosts.claude import envelopes
from stoprule.hosts.claude.setup import SETUP
from stoprule.hosts.transcript import Items, Part, TokenUsage, TranscriptItem, clipped, type_of

Count = Annotated[int, msgspec.Meta(ge=0, le=2**32)]


class _ToolInput(Part):
    """Any tool may use these names, for values of any type."""

    prompt: Any = ""
    to: Any = ""
    recipient: Any = ""
    summary: Any = ""
    message: Any = ""
    content: msgspec.Raw = msgspec.Raw(b'""')  # a whole file, if the tool is Write
    command: Any = ""


class _ContentBlock(Part):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: _ToolInput | str | None = None
    tool_use_id: str = ""


class _CallTokens(Part):
    input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    cache_read_input_tokens: Count | None = 0
    output_tokens: Count | None = 0


class _ApiMessage(Part):
    id: str = ""
    model: str = ""
    content: str | list[_ContentBlock] = ""
    stop_reason: str | None = None
    usage: _CallTokens | None = None


class _ToolResult(Part, rename="camel"):
    agent_id: Any = None
    resumed_agent_id: Any = None
    resolved_model: Any = None  # from 2.1.178 at the latest
    name: Any = None
    status: Any = None
    success: Any = None
    content: msgspec.Raw = msgspec.Raw(b"[]")
    handback_report: _ContentBlock | None = None


class _Attachment(Part):
    type: str = ""
    prompt: str | list[_ContentBlock] = ""


class _ClaudeLine(Part, rename="camel"):
    type: str = ""
    timestamp: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    message: _ApiMessage | None = None
    attachment: _Attachment | None = None
    tool_use_result: _ToolResult | list[msgspec.Raw] | str | None = None


_decode = msgspec.json.Decoder(_ClaudeLine).decode


def folders() -> list[str]:
    return [os.path.join(SETUP.folder(), "projects")]


def read(line: bytes) -> Items:
    try:
        record = _decode(line)
    except msgspec.ValidationError:
        if type_of(line) in ("user", "assistant"):
            raise
        return []  # each release adds kinds of record, with their own uses for these names
    if record.type == "assistant" and record.message:
        return _assistant(record, record.message)
    if record.is_sidechain:  # a helper's report counts where the coordinator gets it
        return []
    if record.type == "user" and record.message and not record.is_compact_summary:
        return _user(record, record.message.content)
    if record.attachment and record.attachment.type == "queued_command":
        return _reports(_text(record.attachment.prompt), record.timestamp)
    return []


def _assistant(record: _ClaudeLine, message: _ApiMessage) -> Items:
    found: Items = []
    time = record.timestamp
    if message.model == "<synthetic>":  # text from the host itself, such as an API error
        return found
    if tokens := message.usage:
        cached = (tokens.cache_creation_input_tokens or 0) + (tokens.cache_read_input_tokens or 0)
        found.append(
            TokenUsage(message.id or time, time, (tokens.input_tokens or 0) + cached, tokens.output_tokens or 0)
        )
    if record.is_sidechain:
        return found
    content = message.content
    for block in [_ContentBlock("text", content)] if isinstance(content, str) else content:
        if block.type == "tool_use":
            found += TranscriptItem("worked"), *_call(block, time)
        elif block.type == "text" and message.stop_reason != "tool_use":
            found.append(TranscriptItem("said", time, clipped(block.text), origin=time))
    return found


def _call(block: _ContentBlock, time: str) -> list[TranscriptItem]:
    if not isinstance(given := block.input, _ToolInput):
        return []
    if block.name == "Bash" and isinstance(given.command, str) and "stoprule" in given.command:
        return [TranscriptItem("command", time, clipped(given.command))]
    if block.name in ("Agent", "Task") and isinstance(given.prompt, str):
        return [TranscriptItem("delegating", time, clipped(given.prompt), call=block.id)]
    if block.name == "SendMessage":
        text = f"{given.summary}\n{given.message or msgspec.json.decode(given.content)}"
        return [TranscriptItem("messaging", time, clipped(text), str(given.to or given.recipient), call=block.id)]
    return []


def _user(record: _ClaudeLine, content: str | list[_ContentBlock]) -> Items:
    time = record.timestamp
    if not isinstance(content, str) and content and content[0].type == "tool_result":
        result = record.tool_use_result
        return _result(result, content[0].tool_use_id, time) if isinstance(result, _ToolResult) else []
    text = _text(content)
    if text.startswith("Another Claude session"):  # a line that the hook's copy of the prompt does not have
        text = text.partition("\n")[2]
    if envelopes.is_machine_made(text) or text.startswith("Stop hook feedback:"):
        return [TranscriptItem("woken", time), *_reports(text, time)]
    if text.startswith("[Request interrupted"):
        return [TranscriptItem("worked")]
    return [] if record.is_meta else [TranscriptItem("prompt", time)]


def _result(result: _ToolResult, call: str, time: str) -> Items:
    helper = str(result.agent_id or result.resumed_agent_id or "")
    if result.status == "teammate_spawned":
        helper = str(result.name or helper)  # a teammate signs its messages with its name
    elif not (helper or result.success is True):
        return []
    model = str(result.resolved_model or "").partition("[")[0]  # "[1m]" is the size of its context
    found: Items = [TranscriptItem("accepted", time, helper=helper, call=call, model=model)]
    if result.agent_id and result.status == "completed":
        handed = result.handback_report
        text = _text([handed] if handed else msgspec.json.decode(result.content, type=str | list[_ContentBlock]))
        if not envelopes.is_pointer(text):
            found.append(
                TranscriptItem("report", time, text, helper, "hand_back" if handed else "foreground", origin=time)
            )
    return found


def _reports(prompt: str, time: str) -> Items:
    return [
        TranscriptItem("report", time, each.text, each.helper, each.route, origin=time)
        for each in envelopes.reports(prompt)
    ]


def _text(content: str | list[_ContentBlock]) -> str:
    return clipped(content if isinstance(content, str) else "\n".join(block.text for block in content))
