"""Copilot CLI under `-p`. Copilot counts cost in requests, and not in dollars."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stoprule.hosts.launch import Failure, Launch, Launcher, Outcome, api_failure

# Errors of any other type, and most from the user's own provider, are judged by their status and text.
_ERROR_TYPES: dict[str, Failure] = {
    "rate_limit": "limit",
    "context_limit": "needs_fresh_session",
    "authentication": "login",
    "authorization": "login",
    "quota": "environment",
    "policy": "environment",
}
_LONGEST_WAIT = 2_000_000  # seconds; the limit of a JavaScript timer


class CopilotLauncher(Launcher):
    title, program = "Copilot CLI", "copilot"
    allow_flags = ("--allow-tool",)
    all_of_stoprule = r"shell\(stoprule(?::\*)?\)"  # Copilot has no rule for one verb, so this one has to stay
    most_held_stops = 8  # even with tool calls between; Copilot then ignores the next held stop and exits 0

    def command(self, launch: Launch) -> list[str]:
        session = f"--resume={launch.session}" if launch.resume else f"--session-id={launch.session}"
        return [
            "copilot",
            f"--prompt={launch.prompt}",
            "--output-format",
            "json",
            session,
            *_granting(launch),
            *launch.args,
        ]

    def environment(self, launch: Launch) -> Mapping[str, str]:
        # By default Copilot kills a background helper some minutes after the last turn.
        wait = f"{min(launch.seconds, _LONGEST_WAIT):.0f}"
        return {**super().environment(launch), "COPILOT_TASK_WAIT_TIMEOUT_SECONDS": wait}

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        match record:
            case {"type": "subagent.started"}:
                outcome.helpers += 1
            case {"type": "tool.execution_start", "data": {"toolCallId": str(call), "arguments": dict(given)}}:
                name = record["data"].get("toolName")
                outcome.called(call, str(given.get("command") or f"{name} {given.get('path', '')}"))
            case {"type": "tool.execution_complete", "data": {"toolCallId": str(call), "error": {"code": "denied"}}}:
                outcome.deny(outcome.calls.get(call))
            case {"type": "tool.execution_complete", "data": {"result": {"content": str(text)}}}:
                outcome.note("output", text)
            case {"type": "tool.execution_complete", "data": {"error": {"message": str(text)}}}:
                outcome.note("output", text)
            case {"type": "assistant.message", "agentId": str(), "data": {"content": str(text)}}:
                outcome.note("helper said", text)
            case {"agentId": str()}:
                pass  # a helper's text or failure is not the session's
            case {"type": "user.message", "data": {"content": str(text)}}:
                outcome.note("told", text)
            case {"type": "assistant.turn_start" | "assistant.idle" as kind}:
                outcome.resting = kind == "assistant.idle"  # Copilot then waits for ever for its background shells
            case {"type": "assistant.message", "data": {"content": str(text)}} if text:
                outcome.note("said", text)
                outcome.last_message, outcome.failure = text, None
            case {"type": "session.error", "data": dict(error)}:
                words, typed = error.get("message", ""), _ERROR_TYPES.get(error.get("errorType", ""))
                outcome.fail(typed or api_failure(error.get("statusCode"), words, {}), words)
            case {"type": "result", "sessionId": str(session)}:
                outcome.session = session


def _granting(launch: Launch) -> list[str]:
    if not (grant := launch.granted):
        return []
    # A rule for the check `gh pr checks` would allow `gh pr merge`. The agent can run it through stoprule.
    commands = replace(grant, checks=[check for check in grant.checks if "gh" not in check.split()]).commands
    shells = (f"shell({name}:*)" for name in dict.fromkeys([*map(_rule_name, commands), "stoprule"]))
    return [f"--allow-tool={tool}" for tool in ("write", *shells)]


def _rule_name(command: str) -> str:
    """A rule names a program. Only for git and gh can it name one more word, whatever Copilot's help says."""
    words = list(itertools.dropwhile(lambda word: "=" in word, command.split())) or [command]
    return " ".join(words[: 2 if words[0] in ("git", "gh") else 1])


LAUNCHER = CopilotLauncher()
