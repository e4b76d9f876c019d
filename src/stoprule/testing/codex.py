"""Codex CLI, which speaks OpenAI's Responses API."""

import json
from collections.abc import Sequence
from pathlib import Path

from stoprule.testing.model import API_KEY, URL, Block, HostApi, HttpCall, HttpReply, event_stream, new_id, text_in
from stoprule.testing.script import (
    Action,
    ChatTurn,
    Delegate,
    EndHelper,
    Json,
    Say,
    Shell,
    TellHelper,
    Tokens,
    Tool,
)

# The model's name picks the tool set. Like nearly all bundled models, this one has code mode and the v2 helper tools.
CONFIG = f"""\
model = "gpt-6.3-astra"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
unbounded_connection_retries = false

[sandbox_workspace_write]
exclude_slash_tmp = true  # this home may be under /tmp, and a real one is not
"""
CODE_MODE = "exec"  # the tool that takes JavaScript, through which the shell is reached
WAIT_MS = 30_000


class CodexApi(HostApi):
    path = "/v1/responses"

    def files(self, project: Path) -> dict[str, str]:
        return {".codex/config.toml": CONFIG}

    def env(self, home: Path) -> dict[str, str]:
        return {"SCRIPTED_KEY": API_KEY}

    def permissions(self, mode: str | None, trust: bool, writable: Sequence[Path]) -> list[str]:
        """With a named mode the sandbox is as users have it: `.git` and the state folder are read-only."""
        flags = ["--sandbox", mode or "workspace-write"]
        if not mode:
            flags += [f"--add-dir={folder}" for folder in writable]
        return [*flags, "--dangerously-bypass-hook-trust"] if trust else flags

    def helper(self, call: HttpCall) -> str | None:
        if "x-openai-subagent" not in call.headers:
            return None
        return str(json.loads(call.headers["x-codex-turn-metadata"])["agent_name"])

    def turns(self, call: HttpCall) -> list[ChatTurn]:
        turns = (ChatTurn(_is_by_model(item), text_in(item)) for item in call.body["input"])
        return [ChatTurn(False, text_in(call.body.get("instructions"))), *turns]

    def blocks(self, action: Action, call: HttpCall) -> list[Block]:
        match action:
            case Shell(command, background):
                # A command that is still running at the yield time goes on in the background.
                arguments = {"cmd": command, "login": False, "yield_time_ms": 250 if background else WAIT_MS}
                pragma = f"// @exec: {json.dumps({'yield_time_ms': 2 * WAIT_MS})}"  # or the script yields after 10 s
                return [Tool(CODE_MODE, {"code": f"{pragma}\ntext(await tools.exec_command({json.dumps(arguments)}))"})]
            case Delegate(brief, background, extra):
                task = {"task_name": new_id("task"), "message": brief, "fork_turns": "none", **extra}
                spawn = Tool("collaboration.spawn_agent", task)
                return [spawn] if background else [spawn, Tool("collaboration.wait_agent", {"timeout_ms": WAIT_MS})]
            case EndHelper(text):
                return [Say(text)]
            case TellHelper(to, text):
                return [Tool("collaboration.followup_task", {"target": to, "message": text})]
            case _:
                return [action]

    def answer(self, blocks: Sequence[Block], usage: Tokens, ending: str | None, call: HttpCall) -> HttpReply:
        response = {"id": new_id("resp")}
        if ending:
            error = {"code": ending, "message": text_in(list(blocks[0]))}
            return event_stream([{"type": "response.failed", "response": {**response, "error": error}}])
        tokens = {"input_tokens": usage.input, "output_tokens": usage.output, "total_tokens": usage.total}
        phase = "commentary" if any(isinstance(block, Tool) for block in blocks) else "final_answer"
        return event_stream(
            [
                {"type": "response.created", "response": response},
                *({"type": "response.output_item.done", "item": _item(block, phase)} for block in blocks),
                {"type": "response.completed", "response": {**response, "usage": tokens}},
            ]
        )


def _is_by_model(item: Json) -> bool:
    return item.get("role") == "assistant" or item.get("type") in ("function_call", "custom_tool_call")


def _item(block: Block, phase: str) -> Json:
    if isinstance(block, Say):
        content = [{"type": "output_text", "text": block.text}]
        return {"type": "message", "role": "assistant", "id": new_id("msg"), "phase": phase, "content": content}
    namespace, _, name = block.name.rpartition(".")
    call = {"call_id": new_id("call"), "name": name, **({"namespace": namespace} if namespace else {})}
    if block.name == CODE_MODE:
        return {"type": "custom_tool_call", **call, "input": block.input["code"]}
    return {"type": "function_call", **call, "arguments": json.dumps(block.input)}
