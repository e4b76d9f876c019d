"""Gemini CLI, which speaks Google's generateContent API."""

import json
from collections.abc import Sequence
from pathlib import Path

from stoprule.testing.model import API_KEY, URL, Block, HostApi, HttpCall, HttpReply, event_stream, text_in
from stoprule.testing.script import (
    Action,
    ChatTurn,
    Delegate,
    EndHelper,
    Json,
    Say,
    ScriptError,
    Shell,
    TellHelper,
    Tokens,
    Tool,
)

SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
    "model": {"name": "gemini-2.5-pro"},  # with none, each prompt starts with a call that picks one
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "telemetry": {"enabled": False},
}


class GeminiApi(HostApi):
    path = "/v1beta/"

    def files(self, project: Path) -> dict[str, str]:
        return {".gemini/settings.json": json.dumps(SETTINGS, indent=2)}

    def env(self, home: Path) -> dict[str, str]:
        return {"GEMINI_API_KEY": API_KEY, "GOOGLE_GEMINI_BASE_URL": URL}

    def permissions(self, mode: str | None, trust: bool, writable: Sequence[Path]) -> list[str]:
        return ["--approval-mode", mode or "yolo", *(["--skip-trust"] if trust else [])]

    def stock_reply(self, call: HttpCall) -> HttpReply | None:
        return HttpReply('{"totalTokens": 100}') if ":countTokens" in call.path else None

    def is_side(self, call: HttpCall) -> bool:
        return ":generateContent" in call.path

    def helper(self, call: HttpCall) -> str | None:
        offered = {tool["name"] for group in call.body.get("tools", ()) for tool in group["functionDeclarations"]}
        return "generalist" if "complete_task" in offered else None

    def turns(self, call: HttpCall) -> list[ChatTurn]:
        turns = (ChatTurn(item["role"] == "model", text_in(item["parts"])) for item in call.body["contents"])
        return [ChatTurn(False, text_in(call.body.get("systemInstruction"))), *turns]

    def blocks(self, action: Action, call: HttpCall) -> list[Block]:
        match action:
            case Shell(command, background):
                return [Tool("run_shell_command", {"command": command, "is_background": background})]
            case Delegate(brief, False, extra):
                return [Tool("invoke_agent", {"agent_name": "generalist", "prompt": brief, **extra})]
            case EndHelper(text):
                return [Tool("complete_task", {"result": {"response": text}})]
            case Delegate() | TellHelper():
                raise ScriptError(f"Gemini's helpers run in the foreground and take no messages: {action}")
            case _:
                return [action]

    def answer(self, blocks: Sequence[Block], usage: Tokens, ending: str | None, call: HttpCall) -> HttpReply:
        content = {"role": "model", "parts": [_part(block) for block in blocks]}
        tokens = {"promptTokenCount": usage.input, "candidatesTokenCount": usage.output, "totalTokenCount": usage.total}
        response = {"candidates": [{"content": content, "finishReason": ending or "STOP"}], "usageMetadata": tokens}
        return HttpReply(json.dumps(response)) if self.is_side(call) else event_stream([response])


def _part(block: Block) -> Json:
    if isinstance(block, Say):
        return {"text": block.text}
    return {"functionCall": {"name": block.name, "args": block.input}}
