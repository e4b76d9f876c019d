"""Waits, pauses and failures: stops that are no stall."""

import time

import pytest

from stoprule.core.host_events import HostEvent
from stoprule.hook.dispatch import handle
from stoprule.service import stop as stop_handler
from stoprule.store.db import Store


@pytest.fixture(autouse=True)
def _one_stall(a):
    a.stoprule("run", "start", "login")
    a.stop(), a.stop()


def task(kind, command=""):
    return [{"id": "t1", "type": kind, "status": "running", "command": command}]


def status_of(world):
    run = world.status()
    return run["state"], run["stalls"]


def test_waiting_for_a_helper_is_no_stall(world, a):
    a.delegate("h1", "Build the form.")
    assert not any(a.stop(running="h1").outputs for _ in range(3))
    assert status_of(world) == ("waiting", 1)


def test_a_queued_report_excuses_one_stop(world, a):
    a.delegate("h1", "Build the form.")
    a.fire("SubagentStop", agent_id="h1", agent_type="general-purpose", last_assistant_message="Built.")
    assert not a.stop().outputs
    assert status_of(world) == ("waiting", 1)
    assert "needs a person" in a.stop().notice


def test_a_delivered_report_excuses_nothing(a):
    a.delegate("h1", "Build the form.")
    a.report("h1", "Built.")
    assert "needs a person" in a.stop().notice


@pytest.mark.parametrize("tasks", [task("shell", "npm run dev"), task("teammate"), task("monitor", "tail -f log")])
def test_a_dev_server_or_an_idle_teammate_excuses_nothing(a, tasks):
    assert "needs a person" in a.stop(background_tasks=tasks).notice


def test_a_background_shell_brings_up_run_wait(world, a):
    world.commit()
    assert "stoprule run wait" in a.stop(background_tasks=task("shell", "npm run dev")).keep_going
    assert not a.stop(background_tasks=task("shell", "stoprule run wait --timeout 5m -- make ci")).outputs
    assert status_of(world) == ("waiting", 0)


@pytest.mark.parametrize(
    ("minutes", "recurring", "state"), [(5, False, "waiting"), (600, False, "escalated"), (5, True, "escalated")]
)
def test_only_a_one_shot_wake_up_that_is_due_soon_is_a_wait(world, a, minutes, recurring, state):
    a.stop(session_crons=[{"recurring": recurring, "next_fire_at": (time.time() + minutes * 60) * 1000}])
    assert world.status()["state"] == state


@pytest.mark.parametrize("error", ["rate_limit", "authentication_failed", "invalid_request"])
def test_an_api_failure_is_recorded_and_is_no_stall(world, a, error):
    a.fire("StopFailure", error=error, last_assistant_message="API Error")
    assert status_of(world) == ("active", 1)
    text = world.stoprule("status").stdout
    assert text.startswith("Needs you")
    assert f"needs a nudge after an API failure ({error}" in text
    a.fire("UserPromptSubmit", prompt="Go on.")
    assert not world.status()["needs_nudge"]


@pytest.mark.parametrize("word", ["stop", "Pause.", " STOP!\n"])
def test_one_word_pauses_the_run(world, a, word):
    a.fire("UserPromptSubmit", prompt=word)
    assert world.status()["state"] == "paused"
    assert not a.stop().outputs
    a.fire("UserPromptSubmit", prompt="continue")
    assert a.stop().keep_going


def test_only_the_owners_person_pauses_and_any_message_resets_the_count(world, a, b):
    a.report("h1", "stop")
    a.fire("UserPromptSubmit", prompt='<agent-message from="h1">\npause\n</agent-message>')
    b.fire("UserPromptSubmit", prompt="stop")
    assert status_of(world) == ("active", 1)
    a.fire("UserPromptSubmit", prompt="Stop using tabs")
    assert status_of(world) == ("active", 0)


def test_a_cancel_that_lands_while_the_hook_decides_stays(world, a, monkeypatch):
    def look_then_cancel(*args):
        seen = git_state(*args)
        assert world.stoprule("run", "cancel").returncode == 0
        return seen

    git_state = stop_handler.git_state
    monkeypatch.setattr(stop_handler, "git_state", look_then_cancel)
    world.commit()
    assert not handle(Store(), [HostEvent(kind="stop", session=a.key, cwd=str(a.cwd))]).keep_going
    assert world.stoprule("run", "cancel").returncode == 0
    assert a.stoprule("run", "resume", "login").returncode == 1
    assert world.status()["state"] == "cancelled"


def test_a_workflow_is_a_wait(world, a):
    assert not a.stop(background_tasks=task("workflow")).outputs
    assert status_of(world) == ("waiting", 1)


def test_the_next_command_shows_that_a_permission_prompt_was_answered(world, a):
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}}
    a.fire("PermissionRequest", **call)
    assert world.status()["needs_nudge"]
    a.fire("PreToolUse", **call)
    assert not world.status()["needs_nudge"]


def test_a_run_resumed_from_a_terminal_still_needs_its_session_prompted(world, a):
    a.stop()
    assert 'type "continue"' in world.stoprule("run", "resume").stdout
    assert world.stoprule("status").stdout.startswith("Needs you")
    assert a.stop().keep_going
