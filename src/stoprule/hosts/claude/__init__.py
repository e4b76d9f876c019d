"""The hook payloads and output of Claude Code 2.1.358."""

from __future__ import annotations

import os
import time

from stoprule.core.host_events import HostEvent
from stoprule.hosts import wire
from stoprule.record import replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.hosts.wire import Payload

ATTENDED = "CLAUDE_CODE_SESSION_ATTENDED"  # 1 in an interactive session, and 0 under -p
# Claude Code calls these a rate limit too, but they have no reset time: `member_level_disabled` and its like.
_SEAT_DISABLED = ("disabled by your admin", "seat type doesn't include")
# How the prompt ends with which Claude Code goes on after a usage limit. No field tells it from a person's.
_GOES_ON = "limit was reached; do not repeat work that is already complete."
_TRANSCRIPT_PATIENCE = 1.0  # seconds; a failure reaches the transcript a moment after its event
_AUDIBLE = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "SessionStart")
_MODES = {"completed": "foreground", "async_launched": "background", "teammate_spawned": "teammate"}
_WAKING_TASKS = ("subagent", "workflow", "MCP task", "cloud session")  # each ends by itself, and wakes the session
_AGENT_TOOLS = ("Agent", "Task")

render = wire.render


def parse(payload: Payload) -> list[HostEvent]:
    if _is_another_hosts(payload):
        return []
    audible = payload["hook_event_name"] in _AUDIBLE
    events = wire.events(payload, _READERS, payload["session_id"], payload.get("agent_id"), audible)
    return [replace(event, attended=os.environ.get(ATTENDED) == "1") for event in events]


def is_seat_disabled(error: str) -> bool:
    return any(words in error for words in _SEAT_DISABLED)


def _is_another_hosts(payload: Payload) -> bool:
    """Cursor and Copilot run Claude Code's entries too. The payload decides: a nested host inherits variables."""
    is_copilots = "timestamp" in payload and (payload.get("transcript_path") or "events.jsonl").endswith("events.jsonl")
    return is_copilots or "cursor_version" in payload


def _is_sandboxed(cwd: str) -> bool:
    """A `--settings` that cannot be read counts as a sandbox, since the hook must not run checks outside one."""
    from stoprule.hosts import lineage
    from stoprule.hosts.claude.setup import SETUP
    from stoprule.hosts.registration import dig, read_settings

    if given := lineage.option("claude", "--settings"):
        settings = wire.json_object(given) or read_settings(given)
        if not settings or dig(settings, "sandbox", "enabled"):
            return True
    return SETUP.may_be_sandboxed(os.environ.get("CLAUDE_PROJECT_DIR") or cwd, "sandbox", "enabled")


def _stop(payload: Payload) -> list[Payload]:
    tasks = [task for task in payload.get("background_tasks") or [] if task.get("status", "running") == "running"]
    crons = payload.get("session_crons") or []
    stop = {
        "kind": "stop",
        "text": payload.get("last_assistant_message") or "",
        "planning": payload.get("permission_mode") == "plan",
        "sandboxed": lambda: _is_sandboxed(payload.get("cwd") or "."),
        "teammates": any(task.get("type") == "teammate" for task in tasks),
        "shells": [task.get("command") or "" for task in tasks if task.get("type") in ("shell", "monitor")],
        "scheduled": [cron["prompt"] for cron in crons if cron.get("prompt")],
        "wakeups": [c["next_fire_at"] / 1000 for c in crons if not c.get("recurring") and c.get("next_fire_at")],
    }
    if "background_tasks" in payload:  # older releases do not say
        stop["running"] = [task.get("id") for task in tasks if task.get("type") in _WAKING_TASKS]
    return [stop]


def _prompt(payload: Payload) -> list[Payload]:
    from stoprule.hosts.claude import envelopes

    if payload["prompt"].endswith(_GOES_ON):
        return [{"kind": "limit_over"}]
    if not envelopes.is_machine_made(payload["prompt"]):
        return [{"kind": "prompt", "text": payload["prompt"].removeprefix("/stoprule:")}]  # /stoprule:pause is pause
    return [
        {"kind": "report", **{name: value for name, value in envelope.fields().items() if name != "route"}}
        for envelope in envelopes.reports(payload["prompt"])
    ]


def _before_tool(payload: Payload) -> list[Payload]:
    if payload["tool_name"] == "Bash":
        return [{"kind": "command", "text": payload["tool_input"].get("command", "")}]
    if payload["tool_name"] in _AGENT_TOOLS and not payload.get("agent_id"):
        return [{"kind": "delegating", **_brief(payload)}]
    return []


def _after_tool(payload: Payload) -> list[Payload]:
    if payload["tool_name"] == "SendMessage":
        return _message(payload)
    if payload["tool_name"] not in _AGENT_TOOLS or payload.get("agent_id"):
        return []  # a nested helper's report never reaches the coordinator
    response = payload["tool_response"]
    helper, mode = response.get("agentId") or payload.get("tool_use_id", ""), _MODES.get(response.get("status"))
    delegated = {"kind": "delegated", "helper": helper, "mode": mode, "name": payload["tool_input"].get("name")}
    events = [delegated | _brief(payload)]
    if mode == "foreground":
        blocks = [response["handbackReport"]] if response.get("handbackReport") else response.get("content") or []
        text = "\n".join(block.get("text", "") for block in blocks)
        events.append({"kind": "report", "helper": helper, "text": text, "worktree": response.get("worktreePath")})
    return events


def _message(payload: Payload) -> list[Payload]:
    sent, response, sender = payload["tool_input"], payload["tool_response"], payload.get("agent_id")
    text = sent.get("message") or sent.get("content")
    if not response.get("success") or not isinstance(text, str):  # a failed send is still a PostToolUse
        return []
    recipient = sent.get("to") or sent.get("recipient") or ""
    if sender:  # a message to "main" arrives as a prompt; a teammate's to its lead has no other event
        return [{"kind": "report", "helper": sender, "text": text, "final": False}] if recipient == "team-lead" else []
    resumed = response.get("resumedAgentId")
    text = f"{sent.get('summary', '')}\n{text}"
    return [{"kind": "messaged", "helper": resumed or recipient, "text": text, "resumed": bool(resumed)}]


def _tool_failed(payload: Payload) -> list[Payload]:
    if payload["tool_name"] not in _AGENT_TOOLS or payload.get("agent_id"):
        return []
    began = "terminated early" in payload.get("error", "")
    return [{"kind": "delegation_failed", "call": payload.get("tool_use_id"), "failed": began}]


def _helper_stop(payload: Payload) -> list[Payload]:
    helper, kind = payload["agent_id"], payload.get("agent_type")
    if not kind:  # a compaction, with its summary as the last message
        return []
    said = {"helper": helper, "text": payload.get("last_assistant_message") or ""}
    is_teammate = helper.startswith(f"a{kind}-")  # no other event brings a teammate's last message
    return [{"kind": "helper_stop", **said}, *([{"kind": "report", **said}] if is_teammate else [])]


def _brief(payload: Payload) -> Payload:
    asked = payload["tool_input"]
    return {"call": payload.get("tool_use_id"), "text": f"{asked.get('description', '')}\n{asked.get('prompt', '')}"}


def _failure(payload: Payload) -> list[Payload]:
    error, text = payload.get("error"), payload.get("last_assistant_message", "")
    passes = error in ("rate_limit", "server_error", "overloaded") and not is_seat_disabled(text)
    resets_at = _reset_time(payload.get("transcript_path")) if passes and " resets " in text else None
    return [{"kind": "failure", "text": f"{error}: {text}", "passes": passes, "resets_at": resets_at}]


def _reset_time(transcript: str | None) -> float | None:
    """Read from the transcript, because the payload gives the time only in words, to the minute."""
    deadline = time.monotonic() + _TRANSCRIPT_PATIENCE
    while time.monotonic() < deadline:
        match next(wire.last_records(transcript, '"type":"assistant"'), None):
            case {"quotaLimits": {"resetsAt": int(seconds)}}:
                return seconds
        time.sleep(0.05)
    return None


def _permission(payload: Payload) -> list[Payload]:
    return [{"kind": "permission", "text": f"{payload['tool_name']} {payload['tool_input'].get('command', '')}"}]


_READERS: wire.Readers = {
    "Stop": _stop,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_tool,
    "PostToolUse": _after_tool,
    "PostToolUseFailure": _tool_failed,
    "SubagentStart": lambda payload: [{"kind": "helper_start", "helper": payload["agent_id"]}],
    "SubagentStop": _helper_stop,
    "SessionStart": lambda payload: [{"kind": "start", "text": payload.get("source", "")}],
    "SessionEnd": lambda payload: [{"kind": "end"}],
    "StopFailure": _failure,
    "PermissionRequest": _permission,
}
