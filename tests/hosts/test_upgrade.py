"""After a `pip` upgrade with no `stoprule install`, the entries and the guard that 0.1 wrote still work."""

import json
import shlex
import sys
from pathlib import Path

import pytest

import stoprule
from stoprule import hosts

RELEASED = Path(__file__).parent / "release-0.1"
STOP_AND_REPORT = {
    "claude": ("stop_no_last_message", "user_prompt_submit_task_notification_agent"),
    "codex": ("subagent-11", "subagent-09"),
    "gemini": ("stop-07", "subagent-08"),
    "copilot": ("subagent-11", "subagent-10"),
}


@pytest.fixture(params=hosts.NAMES)
def upgraded(request, bare, replay_for):
    guard = (RELEASED / "guard.sh").read_text().replace("@PYTHON@", shlex.quote(sys.executable))
    guard = guard.replace("@ROOT@", shlex.quote(str(Path(stoprule.__file__).parents[1])))
    bare.state.mkdir(parents=True)
    bare.guard.parent.mkdir(parents=True)
    bare.guard.write_text(guard)
    yield replay_for(request.param, json.loads((RELEASED / f"{request.param}.json").read_text())["hooks"])
    assert bare.guard.read_text() == guard


def test_a_runs_owner_is_held_and_a_bystander_is_not(upgraded):
    stop, _ = STOP_AND_REPORT[upgraded.host]
    upgraded.start_run()
    assert not upgraded(stop, session_id="bystander", sessionId="bystander")
    assert "Run login is not finished" in upgraded(stop)["reason"]


def test_a_blocked_report_holds_one_stop(upgraded):
    stop, report = STOP_AND_REPORT[upgraded.host]
    upgraded(report)
    assert "B1" in upgraded(stop)["reason"]
    assert "decision" not in upgraded(stop)


def test_each_released_entry_is_still_registered_in_its_place(upgraded):
    """Projects commit the entries, and Codex stops running one that differs from the one its user trusted."""
    today = upgraded.site.entries()
    assert {event: today[event][: len(entries)] for event, entries in upgraded.entries.items()} == upgraded.entries
