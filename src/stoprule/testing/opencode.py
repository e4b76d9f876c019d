"""OpenCode, which has no adapter and is run as a command. It speaks the same API as Copilot CLI."""

import json
from collections.abc import Sequence
from pathlib import Path

from stoprule.testing.copilot import CopilotApi
from stoprule.testing.model import API_KEY, URL, Block, HttpCall
from stoprule.testing.script import Action, Shell, Tool

CONFIG = {
    "share": "disabled",
    "enabled_providers": ["scripted"],
    "model": "scripted/model",
    "provider": {
        "scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"model": {}},
            "options": {"baseURL": f"{URL}/v1", "apiKey": API_KEY},
        }
    },
}
_DOWNLOADS = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")


class OpenCodeApi(CopilotApi):
    def env(self, home: Path) -> dict[str, str]:
        offline = {f"OPENCODE_DISABLE_{name}": "1" for name in _DOWNLOADS} | {"npm_config_offline": "true"}
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(CONFIG), "OPENCODE_PURE": "1", **offline}

    def permissions(self, mode: str | None, trust: bool, writable: Sequence[Path]) -> list[str]:
        return []

    def is_side(self, call: HttpCall) -> bool:
        return not call.body.get("tools")

    def blocks(self, action: Action, call: HttpCall) -> list[Block]:
        if isinstance(action, Shell):
            return [Tool("bash", {"command": action.command, "description": "A step"})]
        return super().blocks(action, call)
