"""The hook payloads and output of Gemini CLI 0.72.0.

A helper is a tool call, with no events or id of its own.
"""

from __future__ import annotations

from stoprule.core.host_events import HostEvent, Reply
from stoprule.hosts import lineage, wire
from stoprule.text import TAG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.hosts.wire import Payload

# BeforeTool takes no context. AfterTool is registered only for `invoke_agent`, which only the coordinator can call.
_AUDIBLE = ("BeforeAgent", "AfterTool", "SessionStart")


def parse(payload: Payload) -> list[HostEvent]:
    name = payload["hook_event_name"]
    if name in ("SessionStart", "BeforeTool"):
        # The agent's shell is given no session id.
        lineage.note("gemini", payload["session_id"], payload.get("cwd") if name == "BeforeTool" else None)
    return wire.events(payload, _READERS, payload["session_id"], None, name in _AUDIBLE)


def render(payload: Payload, answer: Reply) -> Payload:
    if answer.refuse:
        return {"decision": "deny", "reason": answer.refuse}
    if answer.context and payload["hook_event_name"] == "BeforeTool":
        # A helper can be told only through its brief. No `decision` is given, so the user's policy still applies.
        given = payload["tool_input"]  # 0.72.0 replaces the input, though its docs say that it merges
        briefed = given | {"prompt": f"{given['prompt']}\n\n{answer.context}"}
        return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": briefed}}
    return wire.render(payload, answer)


def _stop(payload: Payload) -> list[Payload]:
    def sandboxed() -> bool:
        """Only this setting leaves the hook outside the sandbox; `--sandbox` encloses the hook too."""
        from stoprule.hosts.gemini.setup import SETUP

        return SETUP.may_be_sandboxed(payload["cwd"], "security", "toolSandboxing")

    # `prompt_response` is all that was said since the person's prompt, across held stops.
    records = wire.last_records(payload.get("transcript_path"), '"gemini"')
    last = next((record.get("content") for record in records if record.get("type") == "gemini"), None)
    said = payload.get("prompt_response") or ""
    is_current = isinstance(last, str) and said.rstrip().endswith(last.rstrip())
    return [{"kind": "stop", "text": last if is_current else said, "sandboxed": sandboxed}]


def _before_tool(payload: Payload) -> list[Payload]:
    if payload["tool_name"] == "invoke_agent":
        call = _call(payload)
        return [{"kind": "delegating", **call}, {"kind": "helper_start", "helper": call["helper"]}]
    if payload["tool_name"] != "run_shell_command":
        return []
    from datetime import datetime

    asked = datetime.fromisoformat(payload["timestamp"]).timestamp() if "timestamp" in payload else None
    return [{"kind": "command", "text": payload["tool_input"]["command"], "unsigned_at": asked}]


def _after_tool(payload: Payload) -> list[Payload]:
    if payload["tool_name"] != "invoke_agent":
        return []
    call, content = _call(payload), payload["tool_response"].get("llmContent") or ""
    outcome = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    heading, has_result, result = outcome.partition("\nResult:\n")
    if not has_result:
        failed = {"kind": "delegation_failed", "call": call["call"], "failed": True}
        return [{"kind": "helper_stop", "helper": call["helper"]}, failed]
    text = "\n".join(wire.reports_in(wire.decoded(result)))  # an agent with an output schema answers in JSON
    report = {"helper": call["helper"], "text": text, "failed": not heading.endswith("GOAL")}
    return [{"kind": "delegated", **call}, {"kind": "report", **report}]


def _call(payload: Payload) -> Payload:
    given = payload["tool_input"]
    brief = given.get("prompt", "").partition(f"\n\n{TAG} ")[0]  # without what `render` added
    key = wire.helper_key(given.get("agent_name", "helper"), brief)
    return {"helper": key, "call": key, "text": brief, "mode": "foreground"}


def _notification(payload: Payload) -> list[Payload]:
    asks = payload.get("notification_type") == "ToolPermission"
    return [{"kind": "permission", "text": payload.get("message", "")}] if asks else []


_READERS: wire.Readers = {
    "AfterAgent": _stop,
    "BeforeAgent": lambda payload: wire.unless_our_own(payload["prompt"]),
    "BeforeTool": _before_tool,
    "AfterTool": _after_tool,
    "SessionStart": lambda payload: [{"kind": "start", "text": payload.get("source", "")}],
    "SessionEnd": lambda payload: [{"kind": "end"}],
    "Notification": _notification,
}
