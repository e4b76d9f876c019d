"""Codex CLI, which speaks OpenAI's Responses API."""

import json
from collections.abc import Sequence
from pathlib import Path

from stoprule.testing.hosts.base import API_KEY, URL, Block, Call, Host, Launch, Reply, event_stream, new_id, text_in
from stoprule.testing.result import Json, Turn
from stoprule.testing.script import Action, Delegate, Message, Report, Say, Shell, Tool, Usage

# The model's name picks the tool set. Like nearly all bundled models, this one has code mode and the v2 helper tools.
CONFIG = f"""\
model = "gpt-6.3-astra"
model_provider = "standin"
check_for_update_on_startup = false
web_search = "disabled"

[model_providers.standin]
name = "standin"
base_url = "{URL}/v1"
env_key = "STANDIN_KEY"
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


class Codex(Host):
    name = "codex"

    def files(self, project: Path) -> dict[str, str]:
        return {".codex/config.toml": CONFIG}

    def env(self, home: Path) -> dict[str, str]:
        return {"STANDIN_KEY": API_KEY}

    def arguments(self, prompt: str, launch: Launch) -> list[str]:
        return ["exec", "--json", *self.permissions(launch), *launch.args, prompt]

    def permissions(self, launch: Launch) -> list[str]:
        """Asking for a mode by name gets the sandbox as a user has it: closed round `.git` and the state folder."""
        flags = ["--sandbox", launch.mode or "workspace-write"]
        if not launch.mode:
            flags += ["--add-dir", str(launch.project / ".git"), "--add-dir", str(launch.home / ".local/state")]
        return [*flags, "--dangerously-bypass-hook-trust"] if launch.trust else flags

    def helper(self, call: Call) -> str | None:
        if "x-openai-subagent" not in call.headers:
            return None
        return str(json.loads(call.headers["x-codex-turn-metadata"])["agent_name"])

    def turns(self, call: Call) -> list[Turn]:
        turns = (Turn(_is_by_model(item), text_in(item)) for item in call.body["input"])
        return [Turn(False, text_in(call.body.get("instructions"))), *turns]

    def blocks(self, action: Action, call: Call) -> list[Block]:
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
            case Report(text):
                return [Say(text)]
            case Message(to, text):
                return [Tool("collaboration.followup_task", {"target": to, "message": text})]
            case _:
                return [action]

    def answer(self, blocks: Sequence[Block], usage: Usage, call: Call) -> Reply:
        response = {"id": new_id("resp")}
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
