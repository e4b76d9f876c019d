"""Claude Code under `-p`. It reports several failures as `success`, so neither that nor its exit code is trusted."""

from collections.abc import Mapping
from typing import Any

from stoprule.hosts.launch import Failure, Launch, Launcher, Outcome, api_failure

_ERRORS: dict[str, Failure] = {"authentication_failed": "login", "billing_error": "login", "rate_limit": "limit"}


class Claude(Launcher):
    def command(self, launch: Launch) -> list[str]:
        session = ["--resume" if launch.resume else "--session-id", launch.session]
        dollars = [] if launch.dollars is None else ["--max-budget-usd", f"{max(launch.dollars, 0.0001):.4f}"]
        # The prompt goes first: flags such as --allowedTools take every word after them.
        return [
            "claude",
            "-p",
            launch.prompt,
            "--output-format",
            "stream-json",
            "--verbose",
            *session,
            *dollars,
            *launch.args,
        ]

    def environment(self, launch: Launch) -> Mapping[str, str]:
        # Left alone, it kills a helper 10 minutes after the last turn.
        return {**super().environment(launch), "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": f"{launch.seconds * 1000:.0f}"}

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        match record:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                outcome.session = session
            case {"type": "system", "key": "stop-hook-block-cap"}:
                outcome.capped = True
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                _read_reply(record, blocks, outcome)
            case {"type": "result"}:
                _read_result(record, outcome)

    def conclude(self, outcome: Outcome, code: int, stderr: str) -> None:
        if code and not outcome.failure and not outcome.error:
            outcome.failure, outcome.error = "crash" if outcome.session else "refused", stderr

    def permission_advice(self, state_folder: str, git_folder: str) -> str:
        return '--permission-mode acceptEdits --allowedTools "Bash(git add:*)" "Bash(git commit:*)" "Bash(stoprule:*)"'


def _read_reply(record: dict[str, Any], blocks: list[Any], outcome: Outcome) -> None:
    is_helpers = bool(record.get("parent_tool_use_id"))
    if not is_helpers:
        outcome.failure = _ERRORS.get(record.get("error", ""))
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)} if not is_helpers:
                outcome.last_message = text
            case {"type": "tool_use", "name": str(name), "input": dict(given)}:
                outcome.helpers += name in ("Agent", "Task")
                outcome.activity = str(given.get("command") or f"{name} {given.get('file_path', '')}")


def _read_result(record: dict[str, Any], outcome: Outcome) -> None:
    """There is one for each turn, and an empty one for each queued notification."""
    outcome.dollars = record.get("total_cost_usd", outcome.dollars)  # cumulative, even across a resume
    commands = (denial["tool_input"].get("command") for denial in record.get("permission_denials") or [])
    outcome.denied = list(dict.fromkeys([*outcome.denied, *filter(None, commands)]))[-20:]
    if not record.get("is_error"):
        return
    outcome.error = record.get("result") or "; ".join(record.get("errors") or []) or record["subtype"]
    if record["subtype"] == "error_max_budget_usd":
        outcome.failure = "budget"
    elif record.get("terminal_reason") == "api_error":
        outcome.failure = outcome.failure or api_failure(record.get("api_error_status"))
    elif record["subtype"] != "error_max_turns":  # the user's own limit ends a session like any stop
        outcome.failure = "crash"


LAUNCHER = Claude()
