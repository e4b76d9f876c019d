"""What `--allow-edits` and `--allow` let an agent run, in no host's terms."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

# Left out: what runs a command (rebase, bisect, grep, config), what reaches a remote, and what the user and all units
# share (stash, branch, tag, worktree).
_GIT = (
    "add commit mv rm restore checkout reset revert cherry-pick merge "
    "status diff log show blame ls-files rev-parse merge-base"
)
_VERBS = {
    "run": "done check park escalate phase rerun",
    "blocked": "raise list assign resolve dismiss merge split",
    "fires": "false miss",
}
_CI = "gh pr checks"
# One command with nothing in it that a shell would expand, redirect or run.
_PLAIN = r"""(?:[^'"\\$`;&|<>(){}\n]|'[^']*'|"[^"\\$`]*")+"""
_PART = r"""(?:[^'";&|\n]|'[^']*'|"(?:[^"\\]|\\.)*")+"""
_REDIRECT = r"\s*\d?(?:>&\d|&?>>?\s*[^\s;&|]+)"
_NEEDS_NO_RULE = r"(?:cd|ls|cat|echo|head|tail|grep|wc|pwd|true)\b"


@dataclass(frozen=True)
class Grant:
    checks: Sequence[str] = ()
    allow: Sequence[str] = ()  # the commands given with `--allow`
    edits: bool = True  # False adds no permission, and only narrows the user's own rule for all of stoprule

    @property
    def allowed(self) -> list[str]:
        """What stoprule itself may run for the agent; see `may_run`."""
        return list(dict.fromkeys([*self.checks, *self.allow]))

    @property
    def verbs(self) -> list[str]:
        """The prefixes of the stoprule commands that the agent may run."""
        verbs = [f"{group} {verb}" for group, verbs in _VERBS.items() for verb in verbs.split()]
        waits = [f"run wait -- {command}" for command in _starts([*self.allowed, _CI])]
        return [f"stoprule {verb}" for verb in (*verbs, "status", "log", *waits)]

    @property
    def commands(self) -> list[str]:
        """The prefixes of the other commands that the agent may run."""
        return [*(f"git {verb}" for verb in _GIT.split()), *_starts(self.allowed)]


def may_run(command: str | list[str], allowed: list[str]) -> bool:
    """Whether a shell line, or a program with its arguments, is one of those allowed, perhaps with more arguments."""
    match command:
        case str():
            parts = _plain_parts(command)
            return command.strip() in map(str.strip, allowed) or (
                bool(parts) and all(may_run(shlex.split(part), allowed) for part in parts)
            )
        case ["sh" | "bash", "-c", line] if may_run(line, allowed):
            return True
    starts = (shlex.split(part) for each in (*allowed, _CI) for part in _plain_parts(each))
    return any(command[: len(start)] == start for start in starts)


def is_grantable(command: str) -> bool:
    """Whether every host's rules can express the command. `--allow` refuses others, since they would allow nothing."""
    return bool(parts := _plain_parts(command)) and _starts([command]) == list(dict.fromkeys(parts))


def to_allow(denied: str, grant: Grant | None = None) -> str:
    """The flags that would have allowed a denied command or edit. Empty if none can."""
    edits = "" if grant and grant.edits else "--allow-edits"
    if re.match(r"(?:\w*Edit|Write|create|edit|replace|write_file) ", denied):
        return edits
    given = grant or Grant()
    line = re.sub(rf"{_REDIRECT}|stoprule run wait [^;&|]*?(?<= )-- ", "", denied.partition("<<")[0])
    parts = filter(None, map(str.strip, re.findall(_PART, line)))
    starts = tuple(f"{start} " for start in (*given.commands, *given.verbs))
    missing = [part for part in parts if not f"{part} ".startswith(starts)]
    missing = [part for part in missing if not re.match(_NEEDS_NO_RULE, part)] or missing
    # the pattern matches tool names
    if not all(map(is_grantable, missing)) or re.match(r"[A-Z][a-z]\w* |mcp__", denied):
        return ""
    return " ".join(f"--allow {shlex.quote(part)}" for part in dict.fromkeys(missing)) or edits


def _plain_parts(line: str) -> list[str]:
    """The commands that `&&` joins. None at all if the line has other shell syntax: half of a pipe may be `sh`."""
    parts = [part.strip() for part in line.split("&&")]
    return parts if all(re.fullmatch(_PLAIN, part) for part in parts) else []


def _starts(lines: Sequence[str]) -> list[str]:
    """In a host's rule, a comma or a bracket would end the command and a star would match anything."""
    parts = (part for line in lines for part in _plain_parts(line))
    return [part for part in dict.fromkeys(parts) if not re.search(r"[,()*\n]", part)]
