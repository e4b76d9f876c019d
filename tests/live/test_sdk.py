"""A program on the real Claude Agent SDK switches stoprule on, with nothing installed."""

import json
import sys

import pytest

from stoprule.testing.scenarios import RUN_HOLD, START, STOP

PROGRAM = """
import anyio
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher
import stoprule.api

async def stop(event, *_):
    return stoprule.api.hook(event)

async def main():
    async with ClaudeSDKClient(ClaudeAgentOptions({}, permission_mode="default", allowed_tools=["Bash"])) as client:
        await client.query("Go.")
        async for _ in client.receive_response():
            pass

anyio.run(main)
"""


@pytest.mark.parametrize(
    "option", ["settings=stoprule.api.claude_settings()", "hooks={'Stop': [HookMatcher(hooks=[stop])]}"]
)
def test_a_stuck_owner_is_held_twice_and_the_users_settings_stay_as_they_are(claude_box, option):
    result = claude_box.execute([sys.executable, "-c", PROGRAM.format(option)], main=[START, STOP, STOP, STOP])
    assert (result.returncode, result.times_told(RUN_HOLD)) == (0, 2), result
    assert json.loads(claude_box.sh("stoprule status --json").stdout)["runs"][0]["state"] == "escalated"
    assert not any("stoprule" in file.read_text() for file in claude_box.home.glob("**/.claude/settings*.json"))
