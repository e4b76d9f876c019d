"""Claude Code goes on by itself after a usage limit, so stoprule must not wake the session as well."""

import json
import time
from pathlib import Path

from stoprule.testing.scenarios import START
from stoprule.testing.script import Elsewhere, http_error
from tests.live.conftest import SUBSCRIPTION

# Recorded from the real host, which takes a minute or two to send it.
PROMPT = Path(__file__).parents[1] / "hosts/payloads/claude/user_prompt_submit_limit_over.json"


def test_no_wake_comes_before_the_hosts_own_and_that_ends_the_pause(installed):
    box = installed("claude")
    box.write(box.home / ".config/stoprule/config.toml", "backoff_seconds = 0.01")
    headers = {"status": "rejected", "representative-claim": "five_hour", "reset": f"{time.time() + 3630:.0f}"}
    limit = http_error(429, headers={f"anthropic-ratelimit-unified-{name}": text for name, text in headers.items()})
    prompt = json.dumps(
        json.loads(PROMPT.read_text()) | {"session_id": (session := "0" * 8 + "-0000-4000-8000-" + "0" * 12)}
    )
    box.write(box.home / "prompt", prompt.replace("/home/dev", str(box.home)))
    paused = Elsewhere("until stoprule log | grep -q usage_limit; do sleep 0.2; done")
    keys = ["Go.", paused, Elsewhere("stoprule hook --host claude <../prompt")]
    result = box.interactive(keys, args=["--session-id", session], env=SUBSCRIPTION, main=[START, limit])

    log = {event["kind"]: event for event in json.loads(box.sh("stoprule log --json").stdout)}
    assert "trying again in 1h 0" in box.sh("stoprule log").stdout
    assert (log["resumed"]["rule"], result.model_calls()) == ("host", 2)
