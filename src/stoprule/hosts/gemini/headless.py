"""Gemini CLI under `-p`. It says nothing of cost."""

from collections.abc import Sequence
from typing import Any

from stoprule.hosts.launch import Failure, Launch, Launcher, Outcome, api_failure

# Any other failure of its API comes back as the HTTP status, modulo 256.
_EXITS: dict[int, Failure | None] = {41: "login", 42: "refused", 52: "refused", 53: None, 55: "refused"}
_WORDS: dict[Failure, str] = {
    "login": r"API key (not valid|expired)",  # with HTTP 400
    "environment": r"limit: 0(?!\.?\d)|spend(ing)? cap|\bmodels?\b.{0,200}not found|entity was not found",
}
_DENIALS = ("tool_not_registered", "policy_violation")


class GeminiLauncher(Launcher):
    def command(self, launch: Launch) -> list[str]:
        session = ["--resume" if launch.resume else "--session-id", launch.session]
        return ["gemini", f"--prompt={launch.prompt}", "--output-format", "stream-json", *session, *launch.args]

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        match record:
            case {"type": "init", "session_id": str(session)}:
                outcome.session = session
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                outcome.last_message += piece
            case {"type": "error", "message": str(message)} if message.startswith("Agent execution blocked"):
                outcome.last_message = ""
            case {"type": "error", "severity": "error", "message": str(message)}:
                outcome.error = message
            case {"type": "tool_use", "tool_id": str(call), "tool_name": str(name), "parameters": dict(given)}:
                outcome.helpers += name == "invoke_agent"
                outcome.last_message = ""
                outcome.called(call, str(given.get("command") or f"{name} {given.get('file_path', '')}"))
            case {"type": "tool_result", "tool_id": str(call), "error": {"type": kind}} if kind in _DENIALS:
                if call.startswith("run_shell_command"):
                    outcome.deny(outcome.calls.get(call))
            case {"type": "result", "error": {"message": str(message)}}:
                outcome.error = message
            case {"type": "result", "status": "error"}:  # it exits 0 after a blocked or malformed answer
                outcome.failure = "needs_fresh_session"

    def conclude(self, outcome: Outcome, code: int, stderr: str) -> None:
        if not code:
            return
        if code in _EXITS:
            outcome.failure = _EXITS[code]
        elif outcome.error.startswith("[API Error"):
            status = None if code == 1 else code + 256 if code >= 144 else code + 512
            outcome.fail(api_failure(status, outcome.error, _WORDS), outcome.error)
        elif not outcome.session and "--help" in stderr:  # the reason is buried under its whole usage text
            outcome.failure, outcome.error = "refused", "it did not accept its arguments; see `gemini --help`"
        else:
            outcome.failure = "crash" if outcome.session else "refused"
        outcome.error = outcome.error or stderr

    def permission_advice(self, commands: Sequence[str], folders: Sequence[str], in_git: bool) -> str:
        tools = ",".join(f"run_shell_command({command})" for command in commands)
        return f'--approval-mode auto_edit --allowed-tools "{tools}"'


LAUNCHER = GeminiLauncher()
