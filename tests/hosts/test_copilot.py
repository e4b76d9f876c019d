"""Payloads recorded from Copilot CLI 1.0.102."""

import pytest

from stoprule.hosts.copilot.headless import LAUNCHER
from stoprule.hosts.launch import Outcome


@pytest.fixture
def copilot(replay_for):
    return replay_for("copilot")


def test_a_foreground_report_is_seen_twice_and_is_one(copilot, bare):
    for name in ("subagent-03", "subagent-04", "subagent-09"):
        copilot(name)
    assert "B1" in copilot("subagent-10")["additionalContext"]
    assert not copilot("subagent-08")  # the helper's own stop
    assert ["reason" in copilot("subagent-11") for _ in range(2)] == [True, False]
    assert bare.status("blockers")["reports"] == 1


def test_the_session_outlives_an_end_that_comes_while_a_helper_works(copilot, bare):
    copilot.start_run()
    for name in ("background-04", "background-05", "background-06", "background-08"):
        assert "decision" not in copilot(name)
    assert (bare.status()["state"], bare.status()["owner"]) == ("waiting", "session-a")
    assert not copilot("background-10") and not copilot("background-11")
    assert "B1" in copilot("background-13")["reason"]
    copilot("background-14")
    assert bare.status()["owner"] is None


def test_neither_our_hold_nor_a_notification_is_a_person(copilot, bare):
    copilot.start_run()
    for _ in range(2):
        assert not copilot("stop-06", prompt=copilot("subagent-11")["reason"])
    copilot("background-11")
    assert bare.status()["stalls"] == 1
    assert "is paused" in copilot("stop-06", prompt="pause")["additionalContext"]


@pytest.mark.parametrize("folder", ["copilot", "cursor"])
def test_claude_codes_entries_do_nothing_when_another_host_fires_them(replay_for, bare, folder):
    claude = replay_for("claude")
    claude.start_run()
    cursors = {"cursor_version": "2.0", "hook_event_name": "stop", "transcript_path": "t.jsonl"}  # from its docs
    for name in ("claudesettings-01", "claudesettings-02", "claudesettings-06", "claudesettings-07"):
        assert not claude(name, "copilot", **(cursors if folder == "cursor" else {}))
    assert bare.json("status")["blockers"] == []
    assert "held" not in bare.stoprule("log").stdout


def test_headless_takes_a_helpers_failure_and_rest_for_the_helpers_own():
    error = {"type": "session.error", "data": {"message": "slow down", "statusCode": 429}}
    outcome = Outcome()
    for record in (error, {"type": "assistant.idle"}):
        LAUNCHER.read(record | {"agentId": "h1"}, outcome)
    assert (outcome.failure, outcome.resting) == (None, False)
    for record in (error, {"type": "assistant.idle"}):
        LAUNCHER.read(record, outcome)
    assert (outcome.failure, outcome.resting) == ("limit", True)
