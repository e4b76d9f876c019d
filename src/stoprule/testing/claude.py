"""Claude Code, which speaks Anthropic's Messages API."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from stoprule.testing.model import API_KEY, URL, Block, HostApi, HttpCall, HttpReply, event_stream, new_id, text_in
from stoprule.testing.script import (
    Action,
    ChatTurn,
    Delegate,
    EndHelper,
    HttpError,
    Json,
    Say,
    Shell,
    TellHelper,
    Tokens,
    Tool,
)

TOOLS = "Bash,Agent,SendMessage,Read,Write,Edit,Skill"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class ClaudeApi(HostApi):
    path = "/v1/messages"
    wakes_for_reports = True

    def files(self, project: Path) -> dict[str, str]:
        first_run_answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [API_KEY[-20:]], "rejected": []},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        return {".claude/.claude.json": json.dumps(first_run_answers)}

    def env(self, home: Path) -> dict[str, str]:
        return {
            "ANTHROPIC_API_KEY": API_KEY,
            "ANTHROPIC_BASE_URL": URL,
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            # Auto mode then has tool calls graded in a request of their own. 2.1.358 says this ends on 2027-02-16.
            "CLAUDE_CODE_AUTO_MODE_SERVER": "0",
        }

    def permissions(self, mode: str | None, trust: bool, writable: Sequence[Path]) -> list[str]:
        # Claude Code refuses bypass mode to root
        return ["--allowedTools", TOOLS, "--permission-mode", mode or "manual"]

    def stock_reply(self, call: HttpCall) -> HttpReply | None:
        if call.path.partition("?")[0] != "/v1/messages":
            return HttpReply('{"input_tokens": 100}')
        if self.is_side(call) and "<severity>N<" in text_in(call.body["messages"][-1]):
            return self.answer([Say("<severity>0</severity>")], Tokens(), None, call)
        return None

    def is_side(self, call: HttpCall) -> bool:
        return not call.body.get("tools")

    def helper(self, call: HttpCall) -> str | None:
        # A teammate's id is name@team, and SendMessage takes only the name.
        return unquote(call.headers.get("x-claude-code-agent-id", "")).partition("@")[0] or None

    def turns(self, call: HttpCall) -> list[ChatTurn]:
        turns = (ChatTurn(item["role"] == "assistant", text_in(item["content"])) for item in call.body["messages"])
        return [ChatTurn(False, text_in(call.body.get("system"))), *turns]

    def blocks(self, action: Action, call: HttpCall) -> list[Block]:
        match action:
            case Shell(command, background):
                return [Tool("Bash", {"command": command, "description": "A step", "run_in_background": background})]
            case Delegate(brief, background, extra):
                task = {"description": "A task", "subagent_type": "general-purpose", "prompt": brief}
                return [Tool("Agent", {**task, "run_in_background": background, **extra})]
            case EndHelper(text):
                hands_back = any(tool["name"] == "SubagentHandback" for tool in call.body["tools"])
                return [Tool("SubagentHandback", {"message": text}) if hands_back else Say(text)]
            case TellHelper(to, text):
                return [Tool("SendMessage", {"to": to, "summary": "A message", "message": text})]
            case _:
                return [action]

    def answer(self, blocks: Sequence[Block], usage: Tokens, ending: str | None, call: HttpCall) -> HttpReply:
        message = {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": call.body["model"],
            "content": [_content(block) for block in blocks],
            "stop_reason": ending or ("tool_use" if any(isinstance(block, Tool) for block in blocks) else "end_turn"),
            "stop_sequence": None,
            "usage": {"input_tokens": usage.input, "output_tokens": usage.output},
        }
        return event_stream(_events(message)) if call.body.get("stream") else HttpReply(json.dumps(message))

    def error(self, failure: HttpError) -> Json:
        kind = ERROR_TYPES.get(failure.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": failure.message, **failure.fields}}


def _content(block: Block) -> Json:
    if isinstance(block, Say):
        return {"type": "text", "text": block.text}
    return {"type": "tool_use", "id": new_id("toolu"), "name": block.name, "input": block.input}


def _events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}
