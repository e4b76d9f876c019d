"""Who is held."""

import pytest


def test_a_bystander_gets_no_output_and_changes_nothing(world, a, b):
    a.stoprule("run", "start", "login")
    before = world.json("log")
    assert [b.stop().outputs for _ in range(5)] == [[]] * 5
    assert world.json("log") == before
    assert a.stop().keep_going


def test_a_run_from_a_terminal_holds_nobody_and_says_once_how_to_resume(world, a, b):
    assert "no owner" in world.stoprule("run", "start", "login").stdout
    said = a.stop()
    assert not said.keep_going
    assert "stoprule run resume login" in said.notice
    assert len(said.notice.splitlines()) == 1
    assert not a.stop().outputs
    assert b.stop().notice
    assert not world.session("elsewhere", world.home).stop().outputs


def test_a_blank_id_matches_nothing(world):
    blank = world.session(" ")
    blank.stoprule("run", "start", "login")
    assert world.status()["owner"] is None
    assert not blank.stop().keep_going


@pytest.mark.parametrize("stops", [2, 3])
def test_resuming_takes_the_run_over_with_a_fresh_count(world, a, b, stops):
    a.stoprule("run", "start", "login")
    a.stoprule("run", "phase", "review")
    for _ in range(stops):
        a.stop()
    assert b.stoprule("run", "resume", "login").returncode == 0
    run = world.status()
    assert (run["owner"], run["stalls"], run["state"], run["phase"]) == (b.key, 0, "active", "review")
    assert run["cause"] is None
    assert not a.stop().outputs
    assert [bool(b.stop().keep_going) for _ in range(3)] == [True, True, False]
    assert sum(event["kind"] == "stop" and event["session"] == a.key for event in world.json("log")) == stops


@pytest.mark.parametrize("verb", [("start", "login"), ("resume",)])
def test_an_owner_that_resumes_its_own_run_resets_nothing(a, verb):
    a.stoprule("run", "start", "login")
    a.stop(), a.stop()
    a.stoprule("run", *verb)
    assert "needs a person" in a.stop().notice


def test_a_session_owns_one_run_at_a_time(world, a):
    a.stoprule("run", "start", "first")
    assert "first now has no owner" in a.stoprule("run", "start", "second").stdout
    assert [run["owner"] for run in world.json("status")["runs"]] == [a.key, None]


def test_another_session_cannot_finish_the_run(world, a, b):
    a.stoprule("run", "start", "login")
    assert b.stoprule("run", "done").returncode == 1
    assert world.status()["state"] == "active"


def test_a_session_that_ends_leaves_its_run_unfinished(world, a, b):
    a.stoprule("run", "start", "login")
    a.stop()
    a.fire("SessionEnd", reason="clear")
    run = world.status()
    assert (run["state"], run["owner"], run["owner_gone"]) == ("active", None, True)
    assert "unfinished, owner gone" in world.stoprule("status").stdout
    assert "stoprule run resume login" in b.fire("SessionStart", source="clear").context
    assert not b.stop().outputs


def test_a_resumed_session_gets_its_run_back(a):
    a.stoprule("run", "start", "login")
    a.fire("SessionEnd", reason="other")
    a.fire("SessionStart", source="resume")
    assert a.stop().keep_going


def test_after_compaction_the_owner_hears_its_goal_and_phase(a, b):
    a.stoprule("run", "start", "login", "--goal", "Ship the form")
    context = a.fire("SessionStart", source="compact").context
    assert "Ship the form" in context
    assert "phase: build" in context
    assert not b.fire("SessionStart", source="compact").outputs


def test_two_registrations_count_each_stop_once(world, a):
    world.stoprule("install", "--project", "--host", "claude")
    a.stoprule("run", "start", "login")
    stops = [a.stop("The same words.") for _ in range(3)]
    assert [(len(said.outputs), bool(said.keep_going)) for said in stops] == [(1, True), (1, True), (1, False)]
    assert "registered twice" in world.stoprule("doctor").stdout


def test_the_registration_that_is_left_goes_on_alone(world, a):
    world.stoprule("install", "--project", "--host", "claude")
    a.stoprule("run", "start", "login")
    assert a.stop().keep_going
    world.stoprule("uninstall")
    assert a.stop().keep_going


def test_a_forgotten_run_does_not_free_the_owner(world, a):
    a.stoprule("run", "start", "login")
    world.stoprule("run", "start", "forgotten")
    assert "Run login" in a.stop().keep_going


def test_a_helper_cannot_finish_the_run(world, a):
    a.stoprule("run", "start", "login")
    call = {"tool_name": "Bash", "tool_input": {"command": "make test && stoprule run done"}}
    assert "not a helper's" in a.fire("PreToolUse", agent_id="h1", **call).refusal
    assert not a.fire("PreToolUse", **call).outputs
    assert a.stop().keep_going


def test_plan_mode_a_helpers_stop_and_the_off_switch_hold_nobody(world, a):
    a.stoprule("run", "start", "login")
    assert not a.stop(permission_mode="plan").outputs
    assert not a.stop(agent_id="h1").outputs
    world.env["STOPRULE_OFF"] = "1"
    assert not a.stop().outputs
    world.env["STOPRULE_OFF"] = "False"
    config = world.configure('mode = "off"')
    assert not a.stop().outputs
    config.unlink()
    assert "0 of 2" in a.stop().keep_going


def test_observe_mode_logs_every_verdict_and_says_nothing(world, a):
    world.configure('mode = "observe"')
    a.stoprule("run", "start", "login")
    said = [a.report("h1", "BLOCKED: the stage login returns 401."), *(a.stop() for _ in range(4))]
    assert not any(each.outputs for each in said)
    rules = [event["rule"] for event in world.json("log") if event["kind"] == "stop"]
    assert rules == ["unanswered_blocker", "first_stop", "first_stall", "no_progress"]
    assert "would hold" in world.stoprule("log").stdout


def test_a_second_worktree_cannot_take_a_run_by_starting_one_of_its_name(world, a):
    a.stoprule("run", "start", "login", "--check", "false")
    world.git("worktree", "add", "-q", str(world.home / "other"))
    b = world.session("session-b", world.home / "other")
    refused = b.stoprule("run", "start", "login", "--check", "true")
    assert refused.returncode == 1 and "stoprule run resume login" in refused.stderr
    assert (world.status()["owner"], world.status()["checkout"]) == (a.key, str(world.project))
    b.stoprule("run", "resume", "login")
    assert world.status()["owner"] == b.key


def test_finishing_a_child_of_someone_elses_run_does_not_hand_over_the_parent(world, a, b):
    a.stoprule("run", "start", "parent")
    a.fire("SessionEnd", reason="other")
    assert "has no owner" in b.stop().notice
    b.stoprule("run", "start", "child", "--parent", "parent")
    b.stoprule("run", "done")
    assert [run["owner"] for run in world.json("status")["runs"] if run["name"] == "parent"] == [None]


def test_a_question_asked_before_the_run_began_is_carried_by_its_escalation(world, a):
    a.stoprule("blocked", "raise", "money", "May we buy the SMS plan?")
    a.stoprule("run", "start", "login")
    a.stop()
    assert "May we buy the SMS plan?" in a.stop().notice
    assert world.status()["next"].startswith("stoprule blocked answer H1")
