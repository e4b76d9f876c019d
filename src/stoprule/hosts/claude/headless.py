"""Claude Code under `-p`. Some failures are reported as `success`, so neither that nor the exit code is trusted."""

from collections.abc import Mapping
from typing import Any

from stoprule.hosts.claude import is_seat_disabled
from stoprule.hosts.launch import Failure, Launch, Launcher, Outcome, api_failure
from stoprule.hosts.wire import strings

_ERRORS: dict[str, Failure] = {
    "rate_limit": "limit",
    "server_error": "limit",
    "max_output_tokens": "needs_fresh_session",  # Claude Code also uses this for a full context window
    "authentication_failed": "login",
    "billing_error": "login",
    "model_not_found": "environment",
}
_WORDS: dict[Failure, str] = {"environment": r"reached your specified .{0,20}usage limits"}


class ClaudeLauncher(Launcher):
    title, program = "Claude Code", "claude"
    allow_flags = ("--allowedTools", "--allowed-tools")
    all_of_stoprule = r"Bash\(stoprule[: ]?\*\)"

    def command(self, launch: Launch) -> list[str]:
        session = ["--resume" if launch.resume else "--session-id", launch.session]
        # 2.1.358 counts only this process against the flag, though the cost that it reports runs on across a resume.
        dollars = [] if launch.dollars is None else ["--max-budget-usd", f"{max(launch.dollars, 0.0001):.4f}"]
        # The prompt goes first: flags such as --allowedTools take every word after them.
        output = ["--output-format", "stream-json", "--verbose"]
        args = self.narrowed(launch, _rule)
        return ["claude", "-p", launch.prompt, *output, *session, *dollars, *_granting(launch), *args]

    def environment(self, launch: Launch) -> Mapping[str, str]:
        # By default Claude Code kills a helper 10 minutes after the last turn.
        return {**super().environment(launch), "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": f"{launch.seconds * 1000:.0f}"}

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        match record:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                outcome.session, outcome.resting = session, False  # `init` starts every turn
                outcome.billed_key = record.get("apiKeySource", "none") != "none"
            case {"type": "system", "subtype": "permission_denied", "tool_use_id": str(call)}:
                outcome.deny(outcome.calls.get(call))
            case {"type": "system", "subtype": "task_started", "task_type": "local_bash", "tool_use_id": str(call)}:
                outcome.shells[call] = outcome.calls.get(call, "")
            case {"type": "system", "subtype": "task_notification", "tool_use_id": str(call)}:
                outcome.shells.pop(call, None)
            case {"type": "system", "key": "stop-hook-block-cap"}:
                outcome.capped = True
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)}:
                outcome.resets_at = limit.get("resetsAt") if limit.get("status") == "rejected" else None
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                _read_reply(record, blocks, outcome)
            case {"type": "user", "message": {"content": content}}:
                _read_input(content, outcome)
            case {"type": "result"}:
                _read_result(record, outcome)

    def conclude(self, outcome: Outcome, code: int, stderr: str) -> None:
        if code and not outcome.failure and not outcome.error:
            outcome.failure, outcome.error = "crash" if outcome.session else "refused", stderr


def _rule(command: str) -> str:
    return f"Bash({command}:*)"


def _granting(launch: Launch) -> list[str]:
    if not (grant := launch.granted):
        return []
    rules = ["--allowedTools", *map(_rule, [*grant.commands, *grant.verbs])]
    if launch.has_flag("--permission-mode", "--dangerously-skip-permissions"):
        return [*rules, "Edit(./**)"]
    return [*rules, "--permission-mode", "acceptEdits"]


def _read_input(content: object, outcome: Outcome) -> None:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case {"type": "tool_result", "content": list(parts)}:
                outcome.note("output", "\n".join(strings([part.get("text") for part in parts])))
            case {"type": "tool_result", "content": str(text)}:
                outcome.note("output", text)
            case {"type": "text", "text": str(text)} | str(text):
                outcome.note("told", text)


def _read_reply(record: dict[str, Any], blocks: list[Any], outcome: Outcome) -> None:
    is_helpers = bool(record.get("parent_tool_use_id"))
    if not is_helpers:
        outcome.failure = _ERRORS.get(record.get("error", ""))
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                outcome.note("helper said" if is_helpers else "said", text)
                outcome.last_message = outcome.last_message if is_helpers else text
            case {"type": "tool_use", "id": str(call), "name": str(name), "input": dict(given)}:
                outcome.called(call, _describe(name, given))


def _read_result(record: dict[str, Any], outcome: Outcome) -> None:
    """There is a result record for each turn, and an empty one for each queued notification."""
    outcome.resting = True  # the record is not printed until the helpers have ended
    if isinstance(dollars := record.get("total_cost_usd"), (int, float)):
        outcome.dollars = dollars  # cumulative, even across a resume
    outcome.helpers = record.get("subagent_stats", {}).get("spawned", outcome.helpers)
    for denial in record.get("permission_denials") or []:
        outcome.deny(_describe(denial["tool_name"], denial["tool_input"]))
    if not record.get("is_error"):
        outcome.last_message = record.get("result") or outcome.last_message
        return
    outcome.error = record.get("result") or "; ".join(record.get("errors") or []) or "it gave no reason"
    if record.get("subtype") == "error_max_budget_usd":
        outcome.failure = "budget"
    elif is_seat_disabled(outcome.error):
        outcome.failure = "environment"
    elif record.get("stop_reason") == "refusal" or record.get("terminal_reason") in ("prompt_too_long", "image_error"):
        outcome.failure = "needs_fresh_session"
    elif record.get("terminal_reason") == "api_error" or "prompt is too long" in outcome.error.lower():
        outcome.failure = outcome.failure or api_failure(record.get("api_error_status"), outcome.error, _WORDS)
    elif record.get("subtype") != "error_max_turns":  # the user's own limit ends a session like any stop
        outcome.failure = "crash"


def _describe(tool: str, given: dict[str, Any]) -> str:
    return str(given.get("command") or f"{tool} {given.get('file_path') or given.get('description', '')}")[:4000]


LAUNCHER = ClaudeLauncher()
