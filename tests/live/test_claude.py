"""The real Claude Code, after `stoprule install`, against a scripted model."""

import contextlib
import json
import sys
from pathlib import Path

import pytest

from stoprule.testing.script import (
    Asked,
    Elsewhere,
    Exists,
    ScriptError,
    Told,
    delegate,
    http_error,
    message,
    report,
    say,
    shell,
    tool,
)

BLOCKED = "BLOCKED: the stage login returns 401."
FIXED = "Fixed: I reseeded the stage user, and the login works again."
START = shell("stoprule run start login --check 'test -e shipped'")
COMMIT = shell("date +%N >> work && git add -A && git commit -qm Work")
RUN_HOLD, TRAP_HOLD, REMINDER = "Run login is not finished", "This stop is held once", "reported a blocker"


@pytest.fixture
def claude(claude_box):
    claude_box.sh("stoprule install --host claude")
    yield claude_box
    assert not (claude_box.home / ".local/state/stoprule/faults.log").exists()


def ask(box, verb):
    return json.loads(box.sh(f"stoprule {verb} --json").stdout)


def stop_rules(box):
    return [event["rule"] for event in ask(box, "log") if event["kind"] == "stop"]


@pytest.mark.parametrize("again", ["true", "stoprule install --host claude --project"])
def test_a_stuck_owner_is_let_go_at_its_third_stop_with_a_cause(claude, again):
    claude.sh(again)
    result = claude.ask("Go.", main=[START, *[shell("true"), say("Stuck.")] * 5])
    assert (result.times_told(RUN_HOLD), result.model_calls()) == (2, 7)
    (run,) = ask(claude, "status")["runs"]
    assert (run["state"], run["cause"]) == ("escalated", "code")


def test_an_owner_that_commits_is_held_30_times_and_finishes(claude):
    finish = [shell("touch shipped && stoprule run done"), say("Done.")]
    result = claude.ask("Go.", main=[START, *[COMMIT, say("One more is in.")] * 30, *finish])
    assert result.times_told(RUN_HOLD) == 30
    assert ask(claude, "status")["runs"][0]["state"] == "done"


def test_a_second_session_is_untouched_while_the_owner_is_held(claude):
    second = shell("claude -p 'What time is it?' < /dev/null")
    result = claude.ask("Go.", main=[START, second, say("Noon."), *[say("Stuck.")] * 3])
    assert result.model_calls() == 6
    assert "[stoprule]" not in result.requests()[2].told
    assert stop_rules(claude) == ["first_stop", "first_stall", "no_progress"]


@pytest.mark.parametrize(
    ("background", "mode", "steps"),
    [
        pytest.param(True, None, [report(BLOCKED, after=Asked("main", 2))], id="task notification"),
        pytest.param(False, None, [report(BLOCKED)], id="foreground result"),
        pytest.param(True, "auto", [report(BLOCKED, after=Asked("main", 2))], id="hand-back"),
        pytest.param(False, "auto", [report(BLOCKED)], id="foreground hand-back"),
        pytest.param(False, "auto", [report("A step went well.\n" * 4000 + BLOCKED)], id="long hand-back"),
        pytest.param(True, None, [message("main", BLOCKED, after=Asked("main", 2)), report("Bye.")], id="message"),
    ],
)
def test_a_blocked_report_holds_the_coordinator_once(claude, background, mode, steps):
    result = claude.ask("Go.", mode=mode, main=[delegate("LANE-A: test it", background)], helpers={"LANE-A": steps})
    assert (result.times_told(TRAP_HOLD), result.times_told(REMINDER)) == (1, 1)
    assert result.saw("stoprule: blocked KIND", "LANE-A")
    assert [blocker["reports"] for blocker in ask(claude, "status")["blockers"]] == [1]


def test_a_teammates_blocked_report_holds_the_lead_once(claude):
    result = claude.interactive(
        ["Go.", Told(TRAP_HOLD)],
        env={"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"},
        main=[delegate("LANE-A: test it", background=True, extra={"name": "mate"})],
        helpers={"LANE-A": [message("team-lead", BLOCKED, after=Asked("main", 2)), say(BLOCKED)]},
    )
    assert result.times_told(TRAP_HOLD) == 1
    assert [blocker["reports"] for blocker in ask(claude, "status")["blockers"]] == [1]


@pytest.mark.parametrize("answer", ["helper", "message"])
def test_a_fix_owner_answers_the_report_and_waiting_for_it_never_escalates(claude, answer):
    fix = report(FIXED, after=Asked("main", 6), delay=0.5)
    owner = delegate("FIXER: fix B1", background=True) if answer == "helper" else message("LANE-A", "You own B1.")
    main = [START, say("One."), say("Two."), delegate("LANE-A: test it"), owner, say("Waiting.")]
    finish = [shell("touch shipped && stoprule run done"), say("Done.")]
    result = claude.ask("Go.", main=main + finish, helpers={"LANE-A": [report(BLOCKED), fix], "FIXER": [fix]})
    assert not result.saw(TRAP_HOLD)
    assert stop_rules(claude) == ["first_stop", "first_stall", "waiting"]
    assert ask(claude, "fires")["fires"][0]["answer"] == answer
    status = ask(claude, "status")
    assert (status["runs"][0]["state"], status["blockers"][0]["state"]) == ("done", "resolved")


def test_two_lanes_and_a_second_session_share_one_blocker_and_one_owner(claude):
    lanes = {
        "LANE-A": [report(BLOCKED)],
        "LANE-B": [report("I could not run the smoke tests because sign-in on staging is broken.")],
        "LANE-C": [report("Blocked: cannot log in to the staging environment.")],
        "FIXER": [report(FIXED, after=Asked("main", 7))],
    }
    second = [
        shell("claude -p Go. --allowedTools Agent < /dev/null"),
        delegate("LANE-C: test"),
        say("It has an owner."),
    ]
    main = [delegate("LANE-A: test"), delegate("FIXER: fix B1", background=True), delegate("LANE-B: test"), *second]
    result = claude.ask("Go.", main=main, helpers=lanes)
    assert result.times_told("B1 already has an owner") == 2
    assert not result.saw(TRAP_HOLD)
    assert [(each["reports"], each["state"]) for each in ask(claude, "status")["blockers"]] == [(3, "resolved")]


def test_three_failed_owners_send_it_to_a_person(claude):
    lanes = {"LANE-A": [report(BLOCKED)], "FIX-1": [report("I read the logs.")], "FIX-2": [http_error(500)]}
    lanes["FIX-3"] = [report(BLOCKED)]
    result = claude.ask("Go.", main=[delegate(f"{key}: see to the stage login") for key in lanes], helpers=lanes)
    assert result.times_told("needs an owner again") == 2
    assert result.saw("has gone to a person")
    assert not result.saw(TRAP_HOLD)
    status = ask(claude, "status")
    assert (status["blockers"][0]["state"], status["holds"][0]["state"]) == ("raised", "open")


def test_a_helpers_worktree_counts_and_it_cannot_end_the_run(claude):
    lane = delegate("LANE-A: build it", extra={"isolation": "worktree"})
    steps = [COMMIT, shell("stoprule run cancel"), report("Built.")]
    result = claude.ask("Go.", main=[START, say("One."), lane], helpers={"LANE-A": steps})
    assert result.saw("not a helper's to run", "LANE-A")
    assert stop_rules(claude) == ["first_stop", "progress", "first_stall", "no_progress"]


def test_a_persons_answer_reaches_the_agent_at_its_next_tool_call(claude):
    answer = shell('env -u CLAUDE_CODE_SESSION_ID stoprule blocked answer H1 "$(echo No, use) email."')
    result = claude.ask(
        "Go.", main=[shell("stoprule blocked raise money 'Buy SMS?'"), answer, shell("true"), say("OK.")]
    )
    assert "No, use email." in result.requests()[3].news
    assert result.model_calls() == 4


def test_an_mcp_call_in_the_background_is_a_wait_and_its_result_is_no_report(claude):
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("slow_mcp_server.py"))]}
    result = claude.ask(
        "Go.",
        args=["--mcp-config", json.dumps({"mcpServers": {"slow": server}}), "--allowedTools", "mcp__slow__build"],
        env={"CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS": "100", "CLAUDE_AUTO_BACKGROUND_TASKS": "1"},
        main=[START, tool("mcp__slow__build", {}), say("Waiting."), shell("stoprule run cancel"), say("Seen.")],
    )
    assert result.saw(BLOCKED) and stop_rules(claude)[0] == "waiting"
    assert not result.saw(RUN_HOLD) and not ask(claude, "status")["blockers"]


def test_an_idle_session_goes_on_after_a_rate_limit_with_no_key_typed(claude):
    claude.write(claude.home / ".config/stoprule/config.toml", "backoff_seconds = 0.5")
    main = [START, http_error(429), shell("touch shipped && stoprule run done"), say("Done.")]
    result = claude.interactive(["Go.", Asked("main", 4)], env={"CLAUDE_CODE_MAX_RETRIES": "0"}, main=main)
    assert (result.times_told("limit is over"), ask(claude, "status")["runs"][0]["state"]) == (1, "done")


def test_a_message_reaches_a_working_session_once_and_its_agent_cannot_answer_itself(claude):
    work = shell("touch working; until test -e told; do sleep 0.1; done")
    approve = shell("stoprule blocked raise money 'Buy it?'; stoprule blocked answer H1 Yes")
    main = [START, say("One."), work, approve, shell("stoprule run cancel"), say("Over.")]
    keys = ["Go.", Exists("working"), Elsewhere("stoprule run tell login 'Use OAuth.'; touch told"), Asked("main", 6)]
    result = claude.interactive(keys, main=main, linger=10)
    assert (result.times_told("Use OAuth."), result.saw("none has typed in this session")) == (1, True)
    assert not [each for each in result.leftovers if "waiter" in each]


def test_a_killed_host_leaves_no_waiter(claude):
    main = [START, shell("echo $CLAUDE_PID >../pid"), say("One."), say("Two."), say("Three.")]
    # Killed any earlier, the host may have started a hook and not yet given it its payload.
    is_idle = "stoprule status --json | grep -q escalated && pgrep -f 'hook[.]waiter' >/dev/null"
    kill = Elsewhere(f"until {is_idle}; do sleep 0.1; done; kill -9 $(cat ../pid)")
    gone = Elsewhere("while pgrep -f 'hook[.]waiter' >/dev/null; do sleep 0.1; done; touch gone; exit 1")
    with contextlib.suppress(ScriptError):  # the last command fails, so that no /exit is typed at a dead host
        claude.interactive(["Go.", Asked("main", 5), kill, gone], main=main)
    assert (claude.project / "gone").exists()


def test_under_p_no_waiter_keeps_the_host_and_no_answer_is_taken_from_the_agent(claude):
    approve = shell("stoprule blocked raise money 'Buy it?'; stoprule blocked answer H1 Yes")
    result = claude.ask("Go.", main=[START, approve, say("One."), say("Two.")])
    assert (result.returncode, result.timed_out, result.saw("none is in this session")) == (0, False, True)
