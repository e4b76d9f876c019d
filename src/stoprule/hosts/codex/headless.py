"""`codex exec`. Codex chooses the session's id itself, and reports neither cost nor denied commands."""

import itertools
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from typing import Any

from stoprule.hosts.launch import Failure, Launch, Launcher, Outcome, api_failure
from stoprule.system import git, paths

# Codex prints no error code, only its own sentences (codex-rs/protocol/src/error.rs) or the API's.
_WORDS: dict[Failure, str] = {
    "limit": r"hit your usage limit|^rate limit exceeded|is at capacity|high demand|^Error while reading the server",
    "needs_fresh_session": r"\bflagged\b|invalid prompt|usage polic|^Image poisoning",
    "login": r"token could not be refreshed|(log|sign) in again",
    "environment": r"^Quota exceeded|out of credits|spend cap|upgrade to Plus|^Missing environment variable"
    r"|\bmodel\b.{0,200}(does not exist|is not supported|not found)",
}
_OUTSIDE_GIT = "--skip-git-repo-check"
_SANDBOX_FLAGS = ("-s", "--sandbox", "--approve-for-me", "--yolo", "--dangerously-bypass-approvals-and-sandbox")


class CodexLauncher(Launcher):
    title, program = "Codex", "codex"

    def command(self, launch: Launch) -> list[str]:
        resume = ["resume", launch.session] if launch.resume else []
        return ["codex", "exec", "--json", *_granting(launch), *_anchored(launch), *resume, "--", launch.prompt]

    def environment(self, launch: Launch) -> Mapping[str, str]:
        return {}

    def read(self, record: dict[str, Any], outcome: Outcome) -> None:
        match record:
            case {"type": "thread.started", "thread_id": str(session)}:
                outcome.session = session
            case {"type": "item.started", "item": {"id": str(call), "command": str(command)}}:
                outcome.called(call, _without_shell(command))
            case {"type": "item.completed", "item": {"aggregated_output": str(output)}}:
                outcome.note("output", output)
            case {"type": "item.completed", "item": {"id": str(call), "changes": list(changes)}}:
                outcome.called(call, "\n".join(f"{change['kind']} {change['path']}" for change in changes))
            case {"type": "item.started", "item": {"tool": "spawn_agent"}}:
                outcome.helpers += 1
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                outcome.note("said", text)
                outcome.last_message = text
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                status = re.search(r'(?:status:? |"code": ?)(\d{3})\b', message)
                outcome.fail(api_failure(int(status[1]) if status else None, message, _WORDS), message)
                outcome.resets_at = _reset_time(message) or outcome.resets_at

    def conclude(self, outcome: Outcome, code: int, stderr: str) -> None:
        if code and not outcome.session and _OUTSIDE_GIT in stderr:
            outcome.fail("environment", f"it does not start outside git unless you pass -- {_OUTSIDE_GIT}")
        super().conclude(outcome, code, stderr)


def _granting(launch: Launch) -> list[str]:
    """Codex has no rules for commands on its command line. Its sandbox lets any run, and limits what they write."""
    if not launch.granted and os.path.samefile(launch.folder, launch.checkout):
        return []
    # The sandbox keeps a worktree's own git folder read-only, even inside a common one that is writable.
    folders = git.optional(launch.folder, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir")
    writable = [f"--add-dir={folder}" for folder in dict.fromkeys(folders.splitlines())]
    if not launch.granted:
        return writable if any(re.search(r"\.git\b", word) for word in launch.args) else []
    sandbox = [] if launch.has_flag(*_SANDBOX_FLAGS) else ["--sandbox", "workspace-write"]
    outside_git = [] if folders or launch.has_flag(_OUTSIDE_GIT) else [_OUTSIDE_GIT]
    return [*sandbox, *writable, f"--add-dir={paths.state()}", *outside_git]


def _anchored(launch: Launch) -> Iterator[str]:
    """The user's `--add-dir .git` means the checkout's. In a worktree that is a file, and no command would start."""
    for before, word in itertools.pairwise(["", *launch.args]):
        flag = "--add-dir=" if word.startswith("--add-dir=") else ""
        is_folder = flag or before == "--add-dir"
        yield flag + os.path.join(launch.checkout, word.removeprefix(flag)) if is_folder else word


def _without_shell(command: str) -> str:
    """Codex reports `ls` as `/bin/bash -lc ls`."""
    return shlex.split(command)[-1] if re.match(r"\S+sh -l?c ", command) else command


def _reset_time(message: str) -> float | None:
    """Codex gives local time, as in "3:05 PM" for today and "Dec 29th, 2026 3:05 PM" for a later day."""
    if not (found := re.search(r"again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", message)):
        return None
    day = f"{found[1]} {found[2]}" if found[1] else f"{date.today():%b %d %Y}"
    return datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p").timestamp()


LAUNCHER = CodexLauncher()
