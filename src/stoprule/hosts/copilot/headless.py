"""Copilot CLI under `-p`. It counts cost in requests, and not in dollars."""

from collections.abc import Sequence
from typing import Any

from stoprule.hosts.launch import Launch, Launcher, Outcome, api_failure


class CopilotLauncher(Launcher):
    hold_cap = 8  # even with tool calls between; it ignores the next hold and exits 0

    def command(self, launch: Launch) -> list[str]:
        session = f"--resume={launch.session}" if launch.resume else f"--session-id={launch.session}"
        return ["copilot", f"--prompt={launch.prompt}", "--output-format", "json", session, *launch.args]

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        match record:
            case {"type": "subagent.started"}:
                outcome.helpers += 1
            case {"type": "tool.execution_start", "data": {"toolName": str(name), "arguments": dict(given)}}:
                outcome.activity = str(given.get("command") or f"{name} {given.get('path', '')}")
            case {"type": "tool.execution_complete", "data": {"error": {"code": "denied"}}}:
                outcome.denied = [*outcome.denied, outcome.activity][-20:]
            case {"agentId": str()}:
                pass  # a helper's words or failure are not the session's
            case {"type": "assistant.turn_start" | "assistant.idle" as kind}:
                outcome.resting = kind == "assistant.idle"  # it then waits for its background shells without end
            case {"type": "assistant.message", "data": {"content": str(text)}} if text:
                outcome.last_message, outcome.failure = text, None
            case {"type": "session.error", "data": dict(error)}:
                outcome.failure, outcome.error = api_failure(error.get("statusCode")), error.get("message", "")
            case {"type": "result", "sessionId": str(session)}:
                outcome.session = session

    def permission_advice(self, commands: Sequence[str], folders: Sequence[str]) -> str:
        # A rule names a program. Only for git can it name a subcommand too.
        names = dict.fromkeys(each if each.startswith("git ") else each.split()[0] for each in commands)
        shells = (f"shell({name}:*)" for name in names)
        return " ".join(f'--allow-tool "{tool}"' for tool in ("write", *shells))


LAUNCHER = CopilotLauncher()
