"""The hook payloads and output of Codex 0.177.3.

The model decides which of two sets of helper tools is in use, v1 or v2.
"""

from __future__ import annotations

import json

from stoprule import limits
from stoprule.core.host_events import HostEvent
from stoprule.hosts import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.hosts.wire import Payload

_AUDIBLE = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "SessionStart")

render = wire.render


def parse(payload: Payload) -> list[HostEvent]:
    audible = payload["hook_event_name"] in _AUDIBLE
    return wire.events(payload, _READERS, payload["session_id"], payload.get("agent_id"), audible)


def _stop(payload: Payload) -> list[Payload]:
    """Only the transcript gives the sandbox and plan modes. If it cannot be read, assume a sandbox."""
    records = wire.last_records(payload.get("transcript_path"), '"turn_context"', 16 * limits.MB)
    turn: Payload = next((record["payload"] for record in records if record.get("type") == "turn_context"), {})
    sandbox, mode = turn.get("sandbox_policy") or {}, turn.get("collaboration_mode") or {}
    stop = {
        "kind": "stop",
        "text": payload.get("last_assistant_message") or "",
        "planning": "plan" in (mode.get("mode"), payload.get("permission_mode")),
        "sandboxed": lambda: sandbox.get("type") != "danger-full-access",
        "loses_helpers": True,
    }
    return [stop]


def _before_tool(payload: Payload) -> list[Payload]:
    return [{"kind": "command", "text": payload["tool_input"]["command"]}] if payload["tool_name"] == "Bash" else []


def _after_tool(payload: Payload) -> list[Payload]:
    """PostToolUse comes only for a call that succeeded."""
    tool, given = payload["tool_name"], payload["tool_input"]
    if payload.get("agent_id"):
        return []
    if tool.endswith("spawn_agent"):
        started = json.loads(payload["tool_response"])
        helper = _short(started.get("task_name") or started["agent_id"])
        brief = f"{given.get('task_name', '').replace('_', ' ')}\n{_readable(given)}"
        return [{"kind": "delegated", "helper": helper, "mode": "background", "text": brief}]
    if tool.endswith(("followup_task", "send_message", "send_input")):
        helper, resumed = _short(given.get("target") or given["id"]), not tool.endswith("send_message")
        return [{"kind": "messaged", "helper": helper, "text": _readable(given), "resumed": resumed}]
    return [{"kind": "listening"}]


def _helper_stop(payload: Payload) -> list[Payload]:
    """No event brings a report to the coordinator, so it is read here."""
    helper, depth = _helper(payload, "agent_transcript_path")
    said = {"helper": helper, "text": payload.get("last_assistant_message") or ""}
    return [{"kind": kind, **said} for kind in (("helper_stop", "report") if depth == 1 else ("helper_stop",))]


def _helper(payload: Payload, transcript: str) -> tuple[str, int]:
    """What the coordinator calls a helper, and how far below the coordinator it is. Only its transcript says."""
    match wire.first_record(payload.get(transcript)):
        case {"payload": {"source": {"subagent": {"thread_spawn": dict(spawn)}}}}:
            return _short(spawn.get("agent_path") or payload["agent_id"]), spawn.get("depth", 1)
    return payload["agent_id"], 1


def _short(path: str) -> str:
    return path.removeprefix("/root/")


def _readable(given: Payload) -> str:
    """OpenAI's own backend encrypts a v2 message. Ciphertext is dropped, since it may contain `B1` by chance."""
    text = given.get("message") or ""
    return "" if len(text) > 80 and " " not in text else text


_READERS: wire.Readers = {
    "Stop": _stop,
    "UserPromptSubmit": lambda payload: [{"kind": "prompt", "text": payload["prompt"]}],
    "PreToolUse": _before_tool,
    "PostToolUse": _after_tool,
    "SubagentStart": lambda payload: [{"kind": "helper_start", "helper": _helper(payload, "transcript_path")[0]}],
    "SubagentStop": _helper_stop,
    "SessionStart": lambda payload: [{"kind": "start", "text": payload.get("source", "")}],
    "SessionEnd": lambda payload: [{"kind": "end"}],
}
