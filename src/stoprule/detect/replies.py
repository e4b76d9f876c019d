"""What a coordinator's own message says."""

from __future__ import annotations

from stoprule.detect.kinds import TRUE_HOLDS


def named_hold(reply: str) -> tuple[str, str] | None:
    for line in reply.splitlines():
        named = [kind for kind in TRUE_HOLDS if kind in line.replace("write to production", "prod_write")]
        if "true hold" in line and len(named) == 1:
            return named[0], line
    return None


def stall_reason(message: str) -> tuple[str, str, str] | None:
    for cue, cause, rule in (
        ("contradicts", "decision", "test-contradicts-spec"),
        ("for review", "decision", "left-for-review"),
        ("approval", "environment", "git-awaits-approval"),
        ("dirty", "environment", "dirty-tree"),
    ):
        for line in message.splitlines():
            if cue in line:
                return cause, rule, line
    return None
