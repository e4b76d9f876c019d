"""Copilot CLI, which speaks OpenAI's Chat Completions API to a provider of the user's choice."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from stoprule.testing.model import URL, Block, HostApi, HttpCall, HttpReply, event_stream, new_id, text_in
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

WAIT_SECONDS = 120  # a command that takes longer goes on in the background


class CopilotApi(HostApi):
    path = "/v1/chat/"
    wakes_for_reports = True
    error_headers = {"retry-after": "0"}  # Copilot tries a 429 or a 500 six times, and would back off in between

    def env(self, home: Path) -> dict[str, str]:
        return {
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        }

    def permissions(self, mode: str | None, trust: bool, writable: Sequence[Path]) -> list[str]:
        return [f"--{mode}"] if mode else ["--allow-all-tools", *(f"--add-dir={folder}" for folder in writable)]

    def helper(self, call: HttpCall) -> str | None:
        """A helper's calls carry no id, so its first message stands in until `_agent_id` looks it up."""
        if call.headers.get("x-interaction-type") != "conversation-subagent":
            return None
        return next(text_in(item["content"]) for item in call.body["messages"] if item["role"] == "user")

    def turns(self, call: HttpCall) -> list[ChatTurn]:
        return [ChatTurn(_is_by_model(item), text_in(item)) for item in call.body["messages"]]

    def blocks(self, action: Action, call: HttpCall) -> list[Block]:
        match action:
            case Shell(command, background):
                how = {"mode": "async"} if background else {"initial_wait": WAIT_SECONDS}
                return [Tool("bash", {"command": command, "description": "A step", **how})]
            case Delegate(brief, background, extra):
                task = {"agent_type": "general-purpose", "name": "helper", "description": "A task", "prompt": brief}
                return [Tool("task", {**task, "mode": "background" if background else "sync", **extra})]
            case EndHelper(text):
                return [Say(text)]
            case TellHelper(to, text):
                return [Tool("write_agent", {"agent_id": _agent_id(to, call), "message": text})]
            case _:
                return [action]

    def answer(self, blocks: Sequence[Block], usage: Tokens, ending: str | None, call: HttpCall) -> HttpReply:
        text = "\n".join(block.text for block in blocks if isinstance(block, Say))
        tools = [block for block in blocks if isinstance(block, Tool)]
        delta = {"role": "assistant", "content": text, "tool_calls": [_tool_call(*pair) for pair in enumerate(tools)]}
        last = {"index": 0, "delta": {}, "finish_reason": ending or ("tool_calls" if tools else "stop")}
        tokens = {"prompt_tokens": usage.input, "completion_tokens": usage.output, "total_tokens": usage.total}
        chunk = {"id": new_id("chat"), "object": "chat.completion.chunk", "created": 1, "model": call.body["model"]}
        return event_stream(
            [
                {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
                {**chunk, "choices": [last], "usage": tokens},
            ],
            end="data: [DONE]\n\n",
        )


def _is_by_model(item: Json) -> bool:
    """Copilot fetches a background helper's report with a `read_agent` call that the model never made."""
    return item["role"] == "assistant" and all(tool["id"].startswith("call_") for tool in item.get("tool_calls", ()))


def _agent_id(first_message: str, call: HttpCall) -> str:
    messages = call.body["messages"]
    results = {item.get("tool_call_id"): text_in(item.get("content")) for item in messages}
    for tool in (tool for item in reversed(messages) for tool in item.get("tool_calls", ())):
        brief = json.loads(tool["function"]["arguments"]).get("prompt")
        if brief and brief in first_message and (found := re.search(r"agent_id: ([\w-]+)", results[tool["id"]])):
            return found[1]
    raise ScriptError("Copilot takes messages only for a helper that the sender started in the background.")


def _tool_call(index: int, tool: Tool) -> Json:
    function = {"name": tool.name, "arguments": json.dumps(tool.input)}
    return {"index": index, "id": new_id("call"), "type": "function", "function": function}
