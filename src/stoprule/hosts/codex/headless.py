"""`codex exec`. It chooses the session's id itself, and says nothing of cost."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from stoprule.hosts.launch import Launch, Launcher, Outcome, api_failure


class CodexLauncher(Launcher):
    def command(self, launch: Launch) -> list[str]:
        resume = ["resume", launch.session] if launch.resume else []
        return ["codex", "exec", "--json", *launch.args, *resume, "--", launch.prompt]

    def environment(self, launch: Launch) -> Mapping[str, str]:
        return {}

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        match record:
            case {"type": "thread.started", "thread_id": str(session)}:
                outcome.session = session
            case {"type": "item.started", "item": {"command": str(command)}}:
                outcome.activity = command
            case {"type": "item.started", "item": {"tool": "spawn_agent"}}:
                outcome.helpers += 1
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                outcome.last_message = text
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                status = re.search(r'(?:status:? |"code": ?)(\d{3})\b', message)
                outcome.failure, outcome.error = api_failure(int(status[1]) if status else None), message

    def permission_advice(self, commands: Sequence[str], folders: Sequence[str]) -> str:
        return shlex.join(["--sandbox", "workspace-write", *(word for each in folders for word in ("--add-dir", each))])


LAUNCHER = CodexLauncher()
