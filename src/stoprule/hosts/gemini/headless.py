"""Gemini CLI under `-p`, which reports no cost."""

import os
from collections.abc import Mapping
from typing import Any

from stoprule.hosts.gemini.setup import SETUP
from stoprule.hosts.launch import Failure, Launch, Launcher, Outcome, api_failure

# For any other API failure, the exit code is the HTTP status modulo 256.
_EXITS: dict[int, Failure | None] = {41: "login", 42: "refused", 52: "refused", 53: None, 55: "refused"}
_WORDS: dict[Failure, str] = {
    "login": r"API key (not valid|expired)",  # with HTTP 400
    "environment": r"limit: 0(?!\.?\d)|spend(ing)? cap|\bmodels?\b.{0,200}not found|entity was not found",
}
_DENIALS = ("tool_not_registered", "policy_violation")


class GeminiLauncher(Launcher):
    title, program = "Gemini CLI", "gemini"
    allow_flags = ("--allowed-tools",)
    all_of_stoprule = r"(?:run_shell_command|ShellTool)\(stoprule\)"

    def command(self, launch: Launch) -> list[str]:
        session = ["--resume" if launch.resume else "--session-id", launch.session]
        args = [*_granting(launch), *self.narrowed(launch, _rule)]
        return ["gemini", f"--prompt={launch.prompt}", "--output-format", "stream-json", *session, *args]

    def environment(self, launch: Launch) -> Mapping[str, str]:
        """Gemini trusts folders by their paths, so it does not know that a worktree belongs to a checkout."""
        if os.path.samefile(launch.folder, launch.checkout):
            return super().environment(launch)
        trust = "true" if SETUP.is_trusted(os.path.realpath(launch.checkout)) else "false"
        return {**super().environment(launch), "GEMINI_CLI_TRUST_WORKSPACE": trust}

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        match record:
            case {"type": "init", "session_id": str(session)}:
                outcome.session = session
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                outcome.last_message += piece
            case {"type": "error", "message": str(message)} if message.startswith("Agent execution blocked"):
                _end_message(outcome)
                outcome.note("told", message)
            case {"type": "error", "severity": "error", "message": str(message)}:
                outcome.error = message
            case {"type": "tool_use", "tool_id": str(call), "tool_name": str(name), "parameters": dict(given)}:
                outcome.helpers += name == "invoke_agent"
                _end_message(outcome)
                outcome.called(call, str(given.get("command") or f"{name} {given.get('file_path', '')}"))
            case {"type": "tool_result", "tool_id": str(call), "error": {"type": kind}} if kind in _DENIALS:
                if call.startswith("run_shell_command"):
                    outcome.deny(outcome.calls.get(call))
            case {"type": "tool_result", "output": str(text)} | {
                "type": "tool_result",
                "error": {"message": str(text)},
            }:
                outcome.note("output", text)
            case {"type": "result", "error": {"message": str(message)}}:
                outcome.error = message
            case {"type": "result", "status": "error"}:  # Gemini exits 0 after a blocked or malformed answer
                outcome.failure = "needs_fresh_session"

    def conclude(self, outcome: Outcome, code: int, stderr: str) -> None:
        outcome.note("said", outcome.last_message)
        if not code:
            return
        if code in _EXITS:
            outcome.failure = _EXITS[code]
        elif outcome.error.startswith("[API Error"):
            status = None if code == 1 else code + 256 if code >= 144 else code + 512
            outcome.fail(api_failure(status, outcome.error, _WORDS), outcome.error)
        elif not outcome.session and "--help" in stderr:  # Gemini buries the reason in its usage text
            outcome.failure, outcome.error = "refused", "it did not accept its arguments; see `gemini --help`"
        else:
            outcome.failure = "crash" if outcome.session else "refused"
        outcome.error = outcome.error or stderr


def _end_message(outcome: Outcome) -> None:
    """A message comes in pieces, and nothing marks the last."""
    outcome.note("said", outcome.last_message)
    outcome.last_message = ""


def _rule(command: str) -> str:
    return f"run_shell_command({command})"


def _granting(launch: Launch) -> list[str]:
    if not (grant := launch.granted):
        return []
    mode = [] if launch.has_flag("--approval-mode", "--yolo", "-y") else ["--approval-mode", "auto_edit"]
    return [*mode, "--allowed-tools=" + ",".join(map(_rule, [*grant.commands, *grant.verbs]))]


LAUNCHER = GeminiLauncher()
