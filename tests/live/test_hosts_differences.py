"""What each host does in its own way."""

import json
import sys
import uuid
from pathlib import Path

import pytest

from stoprule import hosts
from stoprule.hosts.launch import Launch, Outcome
from stoprule.messages.run import WAIT_FOR_HELPER
from stoprule.testing.scenarios import BLOCKED, DONE, FIXED, RUN_HOLD, START, STOP, commit
from stoprule.testing.script import Asked, delegate, http_error, message, report, say, shell, tool
from tests.live.installs import status, steps, trust_codex_hooks, trust_the_project

pytestmark = pytest.mark.hosts

OUTER = dict.fromkeys(("CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "COPILOT_AGENT_SESSION_ID"), "outer")
WAIT = tool("collaboration.wait_agent", {"timeout_ms": 30_000})


@pytest.mark.parametrize("host", ["codex", "gemini", "copilot"])
def test_nested_and_registered_twice_it_finds_its_session_counts_once_and_refuses_a_helper(installed, host):
    box = installed(host, "", "--project")
    trust_the_project(box)
    box.sh("stoprule install --host claude --project")  # Copilot runs these entries too
    ask = shell("stoprule blocked raise money 'May we buy a licence?'")
    result = box.ask(
        "Work.",
        env={**OUTER, "GEMINI_CLI": "1", "d": "/elsewhere"},
        main=[START, delegate("LANE: finish it"), STOP, STOP],
        helpers={"LANE": [DONE, ask, report("Done.")]},
    )

    assert result.saw("`stoprule run done` is not a helper's to run", "LANE")
    assert (result.model_calls(), result.times_told(RUN_HOLD)) == (4, 1)
    assert "May we buy a licence?" in status(box)["reason"]  # so the helper's command found the session


@pytest.mark.parametrize(("host", "wait"), [("codex", WAIT), ("copilot", STOP)])
def test_a_message_sends_the_reporter_back_to_fix_it(installed, host, wait):
    box = installed(host)
    until_owned = shell("until stoprule blocked list | grep -q owned; do sleep 0.2; done")
    box.ask(
        "Work.",
        main=[delegate("LANE: run the smoke test", background=True), wait, message("LANE", "Fix B1."), wait, STOP],
        helpers={"LANE": [BLOCKED, until_owned, FIXED]},
    )

    assert status(box, "blockers")["state"] == "resolved"


def test_codex_runs_the_hooks_once_they_are_trusted_and_doctor_knows(installed):
    box = installed("codex")
    assert "9 of stoprule's are waiting" in steps(box)[0]["text"]
    assert box.ask("Work.", trust=False, main=[START, STOP]).model_calls() == 2

    trust_codex_hooks(box)
    box.sh("stoprule install --host codex")

    assert not steps(box)
    assert box.ask("Work.", trust=False, main=[START, STOP, DONE, STOP]).times_told(RUN_HOLD) == 1


def test_codex_in_its_sandbox_is_told_the_setting_to_ask_for(installed):
    result = installed("codex").ask("Work.", mode="workspace-write", main=[START, STOP])

    assert result.saw("set `[sandbox_workspace_write]`, then `writable_roots = ")


@pytest.mark.parametrize(("mode", "cause"), [(None, "decision"), ("danger-full-access", "code")])
def test_the_hook_runs_a_check_only_if_codex_is_not_sandboxed(installed, mode, cause):
    box = installed("codex")
    start = shell("stoprule run start demo --check 'test ! -e one.txt'")
    box.ask("Work.", mode=mode, main=[start, commit("one"), STOP, STOP, STOP])

    assert status(box)["cause"] == cause


def test_codex_is_held_for_a_helper_that_it_would_lose(installed):
    box = installed("codex")
    result = box.ask(
        "Work.",
        main=[START, delegate("LANE: look", background=True), STOP, WAIT, DONE, STOP],
        helpers={"LANE": [report("All is well.", after=Asked("main", 4))]},
    )

    assert (result.times_told(WAIT_FOR_HELPER), result.times_told("All is well.")) == (1, 1)


def test_a_gemini_policy_still_denies_a_helper_whose_brief_we_add_to(installed):
    box = installed("gemini")
    rule = 'toolName = "invoke_agent"\nargsPattern = "production"\ndecision = "deny"\npriority = 900\n'
    box.write(box.home / ".gemini/policies/helpers.toml", f"[[rule]]\n{rule}")
    result = box.ask("Work.", main=[START, delegate("LANE: go to production"), STOP, DONE, STOP], helpers={"LANE": []})

    assert result.model_calls("LANE") == 0 and result.saw("denied by policy")
    assert status(box)["state"] == "done"  # the helper that never started is not taken for the caller


def test_headless_outlasts_copilots_cap_on_holds(installed):
    box = installed("copilot")
    work = [step for number in range(10) for step in (commit(f"part{number}"), STOP)]
    argv = ["stoprule", "headless", "demo", "--goal", "Ship it", "--host", "copilot", "--", *box.permissions()]
    result = box.execute(argv, main=[*work, DONE, say("Shipped.")])

    assert (result.returncode, status(box)["state"]) == (0, "done")
    assert "part0" in json.dumps(result.requests()[-1].body)  # it is still the first session


def test_a_copilot_helper_that_failed_unheard_is_not_waited_for(installed):
    box = installed("copilot")
    until_failed = shell("until grep -qs 'subagent[.]failed' ~/.copilot/session-state/*/events*; do sleep 0.2; done")
    result = box.ask(
        "Work.",
        args=["--allow-all-paths"],
        main=[START, delegate("LANE: look", background=True), until_failed, STOP, DONE, STOP],
        helpers={"LANE": [http_error(400)]},
    )

    assert result.times_told(RUN_HOLD) == 1


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_the_launcher_resumes_the_session_that_the_host_named(box, host):
    made, launcher = box(host), hosts.launcher(host)

    def turn(launch, reply):
        result, outcome = made.execute(launcher.command(launch), main=[say(reply)]), Outcome()
        for record in result.records:
            launcher.read(record, outcome)
        assert outcome.last_message == reply
        return outcome.session, result

    session, _ = turn(Launch("- Begin.", str(uuid.uuid4()), args=made.permissions()), "Begun.")
    again, result = turn(Launch("Go on.", session, resume=True, args=made.permissions()), "Gone on.")

    assert again == session and result.saw("- Begin.")


@pytest.mark.parametrize(("mode", "holds"), [("plan", 0), ("default", 1)])
def test_a_codex_owner_is_not_held_while_it_plans(installed, mode, holds):
    box = installed("codex")
    trust_codex_hooks(box)
    result = box.execute([sys.executable, Path(__file__).with_name("codex_turn.py"), mode], main=[START, STOP, DONE])

    assert result.saw("Run demo started") and result.times_told(RUN_HOLD) == holds


def test_a_codex_goal_drives_the_agent_on_but_the_run_stays_escalated(installed):
    box = installed("codex")
    trust_codex_hooks(box)
    result = box.execute([sys.executable, Path(__file__).with_name("codex_turn.py"), "goal"], main=[START])

    assert result.times_told(RUN_HOLD) == 2 and result.model_calls() >= 6
    assert status(box)["state"] == "escalated"


def test_copilots_autopilot_is_held_until_task_complete_and_no_hold_is_logged_after_it(installed):
    box = installed("copilot")
    result = box.ask("Work.", args=["--autopilot"], main=[START, STOP, tool("task_complete", {"summary": "Over."})])

    held = [event for event in json.loads(box.sh("stoprule log --json").stdout) if event.get("held")]
    assert result.times_told(RUN_HOLD) == len(held) == 1
    assert status(box)["owner"] is None
