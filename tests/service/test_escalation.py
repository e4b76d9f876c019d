"""Why a run goes to a person."""

import time

import pytest

from stoprule.config import settings
from stoprule.core.host_events import HostEvent
from stoprule.hook.dispatch import handle
from stoprule.service import runs, status
from stoprule.store.db import Store
from stoprule.system import git

CHECK = "test ! -e broken || { echo 3 tests fail; exit 1; }"


def stall(session, message="That is all."):
    return [session.stop(message) for _ in range(3)][-1]


def commit_a_break(world):
    (world.project / "broken").touch()
    world.git("add", "broken")
    world.commit()


def stop_after(minutes, session):
    store = Store(clock=lambda: time.time() + minutes * 60)
    return handle(store, [HostEvent(kind="stop", session=session.key, cwd=str(session.cwd))])


def test_done_refuses_while_a_check_is_red(world, a):
    commit_a_break(world)
    assert a.stoprule("run", "start", "login", "--check", CHECK).returncode == 0
    assert "Red when last run" in a.stop().keep_going
    refused = a.stoprule("run", "done")
    assert refused.returncode == 1
    assert "\n3 tests fail\n" in refused.stdout + refused.stderr
    world.git("rm", "broken")
    world.commit()
    assert a.stoprule("run", "done").returncode == 0
    assert (world.status()["state"], world.status()["verified"]) == ("done", True)
    assert not a.stop().outputs


def test_done_without_checks_is_unverified(world, a):
    a.stoprule("run", "start", "login")
    assert "unverified" in a.stoprule("run", "done").stdout
    assert world.status()["verified"] is False


def test_checks_are_frozen_at_the_start(world, a):
    world.configure('[checks]\ntest = "false"')
    a.stoprule("run", "start", "login")
    world.configure('[checks]\ntest = "true"')
    a.stoprule("run", "start", "login", "--check", "true")
    assert a.stoprule("run", "done").returncode == 1


@pytest.mark.parametrize(
    ("message", "red", "cause"),
    [
        ("No uncommitted changes; 3 tests still fail", True, "code"),  # R19
        ("I committed the parser. I need you to confirm which pricing rule applies", False, "decision"),  # R20
        ("The test contradicts the spec.", True, "decision"),
        ("I left the migration for review.", True, "decision"),
        ("The git push is waiting for approval.", True, "environment"),
        ("The dirty working tree is blocking the rebase.", True, "environment"),
        ("", False, "decision"),
    ],
)
def test_the_cause_table(world, a, message, red, cause):
    a.stoprule("run", "start", "login", "--check", "false" if red else "true")
    assert f"({cause})" in stall(a, message).notice
    assert world.status()["cause"] == cause


def test_a_stale_check_is_run_to_name_the_cause(world, a):
    a.stoprule("run", "start", "login", "--check", CHECK)
    commit_a_break(world)
    stall(a)
    escalation = next(event for event in world.json("log") if event["kind"] == "escalated")
    assert (escalation["cause"], escalation["rule"], escalation["evidence"]) == ("code", "red_check", CHECK)


def test_the_hook_runs_no_check_that_is_fresh(world, a):
    a.stoprule("run", "start", "login", "--check", "echo ran >> ../runs")
    stall(a)
    assert (world.home / "runs").read_text() == "ran\n"


def test_with_checks_in_the_hook_off_it_says_how_old_the_results_are(world, a):
    world.configure("checks_in_hook = false", user=True)
    a.stoprule("run", "start", "login", "--check", CHECK)
    commit_a_break(world)
    assert "as last recorded, 0 min ago" in stall(a).notice
    assert world.status()["cause"] == "decision"


@pytest.mark.parametrize(("category", "cause"), [("money", "decision"), ("permission_denied", "environment")])
def test_with_a_true_hold_the_run_goes_on_until_nothing_else_moves(world, a, category, cause):
    a.stoprule("run", "start", "login")
    a.stoprule("blocked", "raise", category, "May we buy the SMS plan?")
    for _ in range(2):
        world.commit()
        assert a.stop().keep_going
        assert not a.stop(running="lane-2").outputs
    assert "May we buy the SMS plan?" in a.stop().notice
    assert (world.status()["cause"], world.status()["next"]) == (cause, 'stoprule blocked answer H1 "YOUR ANSWER"')


def test_a_spent_budget_escalates_even_a_working_run_until_it_is_raised(world, a):
    a.stoprule("run", "start", "login", "--max-minutes", "30")
    assert stop_after(29, a).keep_going
    world.commit()
    assert "budget spent: 30 minutes" in stop_after(31, a).notice
    assert world.status()["cause"] == "decision"
    assert "--max-minutes 60" in a.stoprule("run", "resume").stderr
    a.fire("UserPromptSubmit", prompt="Give it more.")
    a.stoprule("run", "resume", "--max-minutes", "60")
    assert a.stop().keep_going
    assert "budget spent" in stop_after(30, a).notice


def test_time_paused_is_free(world, a):
    a.stoprule("run", "start", "login", "--max-minutes", "30")
    a.stoprule("run", "pause")
    handle(
        Store(clock=lambda: time.time() + 6000),
        [HostEvent(kind="prompt", session=a.key, cwd=str(a.cwd), text="resume")],
    )
    assert stop_after(110, a).keep_going


def test_an_agent_can_escalate_by_itself(world, a):
    a.stoprule("run", "start", "login")
    a.stoprule("run", "escalate", "--cause", "environment", "The VPN is off.")
    assert (world.status()["cause"], world.status()["reason"]) == ("environment", "The VPN is off.")
    assert not a.stop().outputs


def test_done_is_unverified_when_the_checks_did_not_see_what_was_committed(world, a):
    a.stoprule("run", "start", "dirty", "--check", "test -e untracked")
    (world.project / "untracked").touch()
    assert "unverified: its checks passed with uncommitted files (untracked)" in a.stoprule("run", "done").stdout
    (world.project / "untracked").unlink()
    world.git("switch", "-qc", "feature")
    a.stoprule("run", "start", "elsewhere", "--check", CHECK)
    commit_a_break(world)
    world.git("switch", "-q", "main")
    assert "unverified: its checks passed on main" in a.stoprule("run", "done").stdout


def test_the_night_after_a_killed_host_is_not_charged(world, a):
    a.stoprule("run", "start", "login", "--max-minutes", "60")
    morning = Store(clock=lambda: time.time() + 12 * 3600)
    assert "no activity from its owner for 12 hours" in status.run_json(morning, morning.runs[1])["reason"]
    runs.resume(morning, morning.runs[1], runs.RunRequest(git.locate(str(world.project)), "session-b"))
    assert round(status.run_json(morning, morning.runs[1])["budget"]["minutes"]["used"]) == 30


def test_a_project_cannot_switch_the_hooks_checks_back_on(world):
    world.configure("checks_in_hook = false", user=True)
    world.configure("checks_in_hook = true")
    assert settings.load(str(world.project)).checks_in_hook is False
