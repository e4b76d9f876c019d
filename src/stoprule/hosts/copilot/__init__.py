"""The hook payloads and output of Copilot CLI 1.0.102.

Copilot's payloads do not name their event, so the registered command does.
"""

from __future__ import annotations

import os
import re
import time

from stoprule.core.host_events import HostEvent, Reply
from stoprule.hosts import lineage, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.hosts.wire import Payload

_AUDIBLE = ("userPromptSubmitted", "preToolUse", "postToolUse", "sessionStart")
_TRANSCRIPT_PATIENCE = 1.0  # seconds; the transcript is written about 0.1 s after the last event


def parse(payload: Payload) -> list[HostEvent]:
    """A helper's own events have its id as `sessionId`."""
    session, agent = payload.get("parentAgentId") or payload["sessionId"], payload.get("agentId")
    if agent and payload["hook_event_name"] == "preToolUse":
        lineage.note("copilot", session)  # a helper's shell is given an id that no payload has
    audible = payload["hook_event_name"] in _AUDIBLE and not _is_notification(payload)
    return wire.events(payload, _READERS, session, agent, audible)


def render(payload: Payload, answer: Reply) -> Payload:
    """Copilot has no way to show a hook's notice to the person."""
    if answer.keep_going:
        return {"decision": "block", "reason": answer.keep_going}
    if answer.refuse:
        return {"permissionDecision": "deny", "permissionDecisionReason": answer.refuse}
    return {"additionalContext": answer.context} if answer.context else {}


def _stop(payload: Payload) -> list[Payload]:
    if payload.get("agentId"):
        return []
    transcript = payload.get("transcriptPath")

    def sandboxed() -> bool:
        from stoprule.hosts.copilot.setup import SETUP

        applied = any(wire.last_records(transcript, '"sandboxApplied":"true"'))  # by a flag, or a policy
        return applied or SETUP.may_be_sandboxed(payload["cwd"], "sandbox", "enabled")

    text = _last_message(transcript, payload.get("timestamp"))
    # Copilot sends no event when a background helper fails.
    failed = [r["agentId"] for r in wire.last_records(transcript, '"type":"subagent.failed"') if "agentId" in r]
    reports = [{"kind": "report", "helper": helper, "failed": True, "mode": "background"} for helper in failed]
    return reports if _is_exiting(transcript) else [*reports, {"kind": "stop", "text": text, "sandboxed": sandboxed}]


def _is_exiting(transcript: str | None) -> bool:
    """Under `-p --autopilot`, Copilot exits after `task_complete` whatever the hook says, so that is no stop."""
    completed = next(wire.last_records(transcript, '"type":"session.task_complete"'), None)
    answered = next(wire.last_records(transcript, '"type":"assistant.message"'), {})
    is_last = completed and completed["data"].get("success") and completed["timestamp"] >= answered.get("timestamp", "")
    return bool(is_last and lineage.option("copilot", "-p", "--prompt"))


def _last_message(transcript: str | None, stopped: int | None) -> str:
    """The transcript is written late, so wait until it records this hook's start, which follows the last message."""
    if not (transcript and os.path.isdir(os.path.dirname(transcript))):
        return ""
    deadline = time.monotonic() + _TRANSCRIPT_PATIENCE
    while not any(wire.last_records(transcript, f'"timestamp":{stopped}')):
        if time.monotonic() > deadline:
            return ""
        time.sleep(0.02)
    messages = wire.last_records(transcript, '"type":"assistant.message"')
    return next((record["data"].get("content") or "" for record in messages if "agentId" not in record), "")


def _prompt(payload: Payload) -> list[Payload]:
    if payload.get("agentId"):
        return []
    if _is_notification(payload):  # the session goes on, though `sessionEnd` may have been sent
        return [{"kind": "start"}]
    return wire.unless_our_own(payload["prompt"])


def _is_notification(payload: Payload) -> bool:
    """Copilot's own notices arrive as prompts, and it drops any context that the hook answers them with."""
    return bool(payload.get("prompt", "").startswith("<system_notification>"))


def _before_tool(payload: Payload) -> list[Payload]:
    if payload["toolName"] == "bash":
        return [{"kind": "command", "text": payload["toolArgs"].get("command", "")}]
    is_sync_task = _is_coordinators(payload, "task") and payload["toolArgs"].get("mode") != "background"
    return [{"kind": "delegating", **_call(payload)}] if is_sync_task else []


def _after_tool(payload: Payload) -> list[Payload]:
    given, result = payload["toolArgs"], payload["toolResult"].get("textResultForLlm", "")
    if _is_coordinators(payload, "write_agent"):
        sent = {"helper": given.get("agent_id", ""), "text": given.get("message", ""), "resumed": "agent_id" in given}
        return [{"kind": "messaged", **sent}]
    if not _is_coordinators(payload, "task"):
        return [] if payload.get("agentId") else [{"kind": "listening"}]
    call = {"kind": "delegated", "name": given.get("name"), **_call(payload)}
    if started := re.match(r"[^\n]{0,200}\bbackground\b[^\n]{0,200}?agent_id: ([\w-]+)", result):
        return [call | {"helper": started[1], "mode": "background"}]
    if saved := re.match(r"Output too large to read at once \(.{1,20}\)\. Saved to: (.+)", result):
        result = wire.saved_text(saved[1]) or result
    return [call, {"kind": "report", "helper": call["helper"], "text": result}]


def _tool_failed(payload: Payload) -> list[Payload]:
    if not _is_coordinators(payload, "task"):
        return []
    began = not str(payload.get("error")).startswith("Unknown agent_type")
    return [{"kind": "delegation_failed", "call": _call(payload)["call"], "failed": began}]


def _helper_stop(payload: Payload) -> list[Payload]:
    """The report counts only for a background helper. A foreground one's is read from `postToolUse`."""
    said = {"helper": payload["agentId"], "text": payload.get("response") or ""}
    return [{"kind": "helper_stop", **said}, {"kind": "report", "mode": "background", **said}]


def _is_coordinators(payload: Payload, tool: str) -> bool:
    return payload["toolName"] == tool and not payload.get("agentId")


def _call(payload: Payload) -> Payload:
    given = payload["toolArgs"]
    brief = f"{given.get('description', '')}\n{given.get('prompt', '')}"
    key = wire.helper_key(given.get("name", "helper"), brief)
    return {"helper": key, "call": key, "text": brief, "mode": "foreground"}


def _end(payload: Payload) -> list[Payload]:
    """Under `-p`, `sessionEnd` comes after every turn, with the reason `complete`."""
    failure = [{"kind": "failure", "text": "the turn ended in an error"}] if payload.get("reason") == "error" else []
    return [*failure, {"kind": "end", "final": payload.get("reason") != "complete"}]


_READERS: wire.Readers = {
    "agentStop": _stop,
    "userPromptSubmitted": _prompt,
    "preToolUse": _before_tool,
    "postToolUse": _after_tool,
    "postToolUseFailure": _tool_failed,
    "subagentStart": lambda payload: [{"kind": "helper_start", "helper": payload["agentId"]}],
    "subagentStop": _helper_stop,
    "sessionStart": lambda payload: [{"kind": "start", "text": payload.get("source", "")}],
    "sessionEnd": _end,
}
