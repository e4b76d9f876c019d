"""A temporary home and repository, and a session that calls the hooks registered there as Claude Code would."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any


class Stage:
    def __init__(self, root: Path) -> None:
        self.home = root.resolve() / "home"
        self.project = self.home / "shop"
        self.project.mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n")
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
        # With another HOME, Python would not find a `pip install --user` by itself.
        self.env = {"HOME": str(self.home), "PATH": path, "PYTHONPATH": os.pathsep.join(sys.path[1:])}
        self.env |= {"GIT_CONFIG_NOSYSTEM": "1"}
        self.git("init", "-q", "-b", "main")
        self.commit()

    def run(
        self, argv: list[str], cwd: Path | None = None, stdin: str = "", **env: str
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            argv, cwd=cwd or self.project, env=self.env | env, input=stdin, capture_output=True, encoding="utf-8"
        )

    def git(self, *args: str, cwd: Path | None = None) -> str:
        done = self.run(["git", *args], cwd)
        done.check_returncode()
        return done.stdout

    def commit(self, cwd: Path | None = None) -> None:
        ((cwd or self.project) / "work.txt").write_text(uuid.uuid4().hex)
        self.git("add", "work.txt", cwd=cwd)
        self.git("commit", "-qm", "Work", cwd=cwd)

    def stoprule(self, *args: str, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.run([sys.executable, "-P", "-m", "stoprule", *args], **options)

    def commands(self, event: str, tool: str = "", background: bool = False) -> list[str]:
        files = [folder / ".claude/settings.json" for folder in (self.home, self.project)]
        settings = [json.loads(file.read_text("utf-8-sig")) for file in files if file.exists()]
        groups = [group for each in settings for group in each.get("hooks", {}).get(event, [])]
        matching = [group for group in groups if re.fullmatch(group.get("matcher", ".*"), tool)]
        return [
            hook["command"] for group in matching for hook in group["hooks"] if ("asyncRewake" in hook) == background
        ]


class Said:
    """What the hooks answered to one event."""

    def __init__(self, outputs: list[dict[str, Any]]) -> None:
        specific = [output.get("hookSpecificOutput", {}) for output in outputs]
        self.outputs = outputs
        self.keep_going = "".join(output["reason"] for output in outputs if output.get("decision") == "block")
        self.notice = "".join(output.get("systemMessage", "") for output in outputs)
        self.context = "".join(part.get("additionalContext", "") for part in specific)
        self.refusal = "".join(part.get("permissionDecisionReason", "") for part in specific)


class StagedSession:
    def __init__(self, stage: Stage, key: str, cwd: Path | None = None) -> None:
        self.stage, self.key, self.cwd = stage, key, cwd or stage.project

    def stoprule(self, *args: str) -> subprocess.CompletedProcess[str]:
        return self.stage.stoprule(*args, cwd=self.cwd, CLAUDE_CODE_SESSION_ID=self.key)

    def fire(self, event: str, **fields: Any) -> Said:
        payload = json.dumps({"hook_event_name": event, "session_id": self.key, "cwd": str(self.cwd), **fields})
        outputs = []
        for command in self.stage.commands(event, fields.get("tool_name", "")):
            done = self.stage.run(["sh", "-c", command], self.cwd, payload, CLAUDE_CODE_SESSION_ID=self.key)
            done.check_returncode()
            outputs += [json.loads(done.stdout)] if done.stdout else []
        return Said(outputs)

    def stop(self, message: str = "That is all for now.", running: str | None = None, **fields: Any) -> Said:
        tasks = [{"id": running, "type": "subagent", "status": "running"}] if running else []
        return self.fire("Stop", **{"last_assistant_message": message, "background_tasks": tasks, **fields})

    def start_waiter(self, event: str = "Stop", **fields: Any) -> subprocess.Popen[str]:
        """Start the entry that an interactive session runs in the background."""
        env = self.stage.env | {"CLAUDE_CODE_SESSION_ID": self.key, "CLAUDE_CODE_SESSION_ATTENDED": "1"}
        argv, pipe = ["sh", "-c", *self.stage.commands(event, background=True)], subprocess.PIPE
        waiter = subprocess.Popen(argv, env=env, stdin=pipe, stderr=pipe, encoding="utf-8")
        assert waiter.stdin
        with waiter.stdin:
            json.dump({"hook_event_name": event, "session_id": self.key, "cwd": str(self.cwd), **fields}, waiter.stdin)
        return waiter

    def delegate(self, helper: str, brief: str) -> Said:
        """Start a background helper."""
        call = {"tool_name": "Agent", "tool_input": {"prompt": brief}, "tool_use_id": uuid.uuid4().hex}
        self.fire("PreToolUse", **call)
        self.fire("SubagentStart", agent_id=helper, agent_type="general-purpose")
        return self.fire("PostToolUse", **call, tool_response={"status": "async_launched", "agentId": helper})

    def report(self, helper: str, text: str, status: str = "completed") -> Said:
        result = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        parts = {"task-id": helper, "status": status, "summary": 'Agent "Helper" finished', "result": result}
        body = "\n".join(f"<{tag}>{value}</{tag}>" for tag, value in parts.items())
        return self.fire("UserPromptSubmit", prompt=f"<task-notification>\n{body}\n</task-notification>")
