"""What the runner makes of each way in which a session can end."""

import json

import pytest

from stoprule.core import budget
from stoprule.store.db import Store

DONE = "stoprule run done >&2"
ACTS = """echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Read","input":{}}]}}'"""


def notes():
    return [note.event for note in Store().notes.all()]


def test_sessions_follow_one_another_until_the_agent_finishes(night):
    night.turns("commit", "true", "commit", "true", DONE)
    run = night.run("--goal", "Log in", "--", "--model", "a b")
    assert (run["state"], run["budget"]["starts"]["used"], run["budget"]["dollars"]["used"]) == ("done", 5, 2.5)
    assert len({call[call.index("--session-id") + 1] for call in night.calls}) == 5
    assert night.calls[1][-4:] == ["--max-budget-usd", "49.5000", "--model", "a b"]
    assert "Goal: Log in\nPhase: build" in night.briefs[0] and "Step 1" in night.briefs[1]
    assert ["made no progress" in brief for brief in night.briefs] == [False, False, True, False, True]


def test_an_idle_run_is_judged_by_checks_run_afresh(night):
    night.turns("touch ../broken")
    run = night.run("--check", "test ! -e ../broken")
    assert (run["cause"], len(night.calls), run["next"]) == ("code", 2, "stoprule headless login")


def test_the_last_message_names_the_cause_before_a_red_check(night):
    night.turns("say='The test contradicts the spec.'")
    assert night.run("--check", "false")["cause"] == "decision"


def test_with_hooks_a_stop_counts_once_and_a_person_is_told_once(night, world):
    night.turns("fire Stop; fire Stop; fire StopFailure; fire SessionEnd")
    run = night.run()
    assert (run["state"], run["stalls"], len(night.calls), notes()) == ("escalated", 2, 2, ["escalated"])
    assert (world.home / "hook-answers").read_text().count('"block"') == 1


def test_progress_that_the_hook_saw_counts_for_the_runner(night, world):
    night.turns(*["commit; fire Stop; fire Stop"] * 3, DONE)
    assert night.run()["state"] == "done"


def test_an_open_hold_is_the_question_and_its_answer_reaches_the_next_brief(night):
    night.turns("stoprule blocked raise money 'Buy the large plan?'", DONE)
    run = night.run()
    assert (run["cause"], len(night.calls), run["holds"][0]["question"]) == ("decision", 1, "Buy the large plan?")
    assert "stoprule headless login" in night.world.stoprule("blocked", "answer", "H1", "Only the small one").stdout
    assert night.run()["state"] == "done" and "Only the small one" in night.briefs[1]


def test_an_answer_during_an_idle_session_earns_another(night):
    answer = "env -u STOPRULE_SESSION_ID stoprule blocked answer H1 Yes"
    night.turns("true", f"stoprule blocked raise money 'Buy it?'; {answer}", DONE)
    assert night.run()["state"] == "done"


def test_limits_are_no_stalls_and_use_no_starts(night):
    night.turns("api_error 429", "api_error 529", """api_error 'null,"result":"Connection refused"'""", DONE)
    run = night.run("--goal", "Log in", "--max-starts", "1")
    assert (run["state"], notes()) == ("done", ["done"])


def test_a_limit_that_lasts_escalates(night):
    night.world.configure("backoff_hours = 0.000001")
    night.turns("api_error 429")
    run = night.run()
    assert (run["cause"], len(night.calls)) == ("environment", 4)  # after pauses of 1, 2 and 4 ms


def test_a_session_that_cannot_be_resumed_is_replaced(night):
    night.turns(f"{ACTS}; api_error 429", DONE)
    night.host.write_text(night.host.read_text().replace("\nid=", '\ncase "$*" in *--resume*) exit 1 ;; esac\nid='))
    assert night.run()["state"] == "done"
    assert ["--resume" in call for call in night.calls] == [False, True, False]


def test_the_hosts_cap_on_holds_is_outlasted_while_there_is_progress(night):
    capped = f"""{ACTS}; echo '{{"type":"system","key":"stop-hook-block-cap"}}'"""
    night.turns(f"commit; {capped}; cost=1", f"{capped}; cost=3", f"{DONE}; cost=4")
    run = night.run()
    assert ["--resume" in call for call in night.calls] == [False, True, False]
    assert (run["budget"]["dollars"]["used"], run["budget"]["starts"]["used"]) == (7, 2)


@pytest.mark.parametrize(
    ("turn", "cause", "words"),
    [
        ("echo Segmentation fault >&2; exit 139", "platform", "Segmentation fault"),
        ("kill -9 $$", "platform", "Claude Code failed"),
        ("api_error 400", "platform", "Claude Code failed"),
        ("api_error 401", "environment", "login was rejected"),
        ("commit; api_error 402", "environment", "billing"),
        ("cd ..; rm -rf shop", "environment", "no longer exists"),
    ],
)
def test_a_failure_escalates_at_once(night, turn, cause, words):
    night.turns(turn)
    run = night.run()
    assert (run["cause"], len(night.calls)) == (cause, 1) and words in run["reason"]


def test_a_crash_after_progress_gets_a_fresh_session(night):
    night.turns("commit; exit 3", DONE)
    run = night.run()
    assert (run["state"], run["unpriced_sessions"]) == ("done", 1)
    assert "at least 0.5 of 50 dollars" in night.world.stoprule("status", run["name"]).stdout


def test_a_missing_host_escalates_as_platform(night):
    night.host.unlink()
    (night.host.parent / "git").symlink_to(night.world.run(["sh", "-c", "command -v git"]).stdout.strip())
    run = night.run(PATH=str(night.host.parent))
    assert (run["cause"], run["budget"]["dollars"]["used"]) == ("platform", None) and "not on PATH" in run["reason"]


@pytest.mark.parametrize(("unit", "limit"), [("starts", "2"), ("dollars", "1")])
def test_a_spent_budget_stays_spent_until_it_is_raised(night, unit, limit):
    night.turns("commit", "commit", DONE)
    run = night.run("--goal", "Log in", f"--max-{unit}", limit, "--", "--model", "a b")
    assert (run["cause"], len(night.calls)) == ("decision", 2)
    assert run["next"] == f"stoprule headless login --max-{unit} {int(limit) * 2} -- --model 'a b'"
    assert night.world.stoprule("headless", "login").returncode == 1 and len(night.calls) == 2
    assert night.run(f"--max-{unit}", "9")["budget"]["starts"]["used"] == 3


def test_a_host_is_ended_when_the_minutes_run_out(night):
    night.turns("hang")
    runner = night.start()
    host = night.hanging_host()
    with Store() as store:
        store.save(budget.charge(store.budgets[1], "minutes", 720))
    assert runner.wait() == 1 and not night.world.is_alive(host)
    assert night.world.status()["reason"] == "budget spent: 720 minutes"


def test_inherited_session_ids_are_cleared(night):
    night.turns(f"env >../env; {DONE}")
    run = night.run(CLAUDE_CODE_SESSION_ID="outer", STOPRULE_SESSION_ID="outer", GEMINI_CLI_STOPRULE_SESSION_ID="outer")
    seen = (night.world.home / "env").read_text()
    assert "=outer" not in seen and f"STOPRULE_SESSION_ID={run['owner']}" in seen


def test_a_host_that_picks_its_own_id_is_handed_the_run(night):
    owned = "until stoprule status --json | grep -q theirs; do :; done"
    night.turns(f"{owned}; CLAUDE_CODE_SESSION_ID=theirs {DONE}")
    run = night.run(OWN_ID="theirs")
    assert (run["state"], run["owner"], run["budget"]["starts"]["used"]) == ("done", "theirs", 1)


def test_odd_output_is_skipped_and_secrets_are_not_shown(night):
    junk = r"""printf 'plain\n\377\n[1]\n{"type":"result","is_error":true}\n{"cut'"""
    night.turns(rf"{junk}; printf '\033[2J token ghp_{'a1B2' * 9}' >&2; exit 1")
    assert night.run()["cause"] == "platform"
    assert "ghp_" not in night.last.stdout and "u001b" not in night.last.stdout


def test_it_says_early_what_would_keep_the_agent_from_working(night):
    night.world.git("config", "user.name", "")
    night.turns(DONE)
    lines = night.world.stoprule("headless", "login", "--goal", "[red]Log in").stdout.splitlines()
    assert "grants nothing unasked" in lines[1] and "cannot commit" in lines[2] and "Session 1" in lines[3]
    assert "    goal     [red]Log in" in lines


@pytest.mark.parametrize("args", [(), ("--goal", "x", "stray"), ("--goal", "x", "--max-dollars", "0")])
def test_wrong_usage_starts_nothing(night, args):
    assert night.world.stoprule("headless", "login", *args).returncode == 2
    assert not night.world.json("status")["runs"]


def test_a_sessions_own_status_lines_count_without_hooks(night):
    night.turns(
        "say='stoprule: blocked local | Redis is down'", "say='stoprule: blocked money | we need the large plan'"
    )
    run = night.run()
    assert "Redis is down" in night.briefs[1] and "ours to fix" in night.briefs[1]
    assert (run["holds"][0]["category"], run["next"][:26]) == ("money", "stoprule blocked answer H1")


def test_a_true_hold_that_is_declared_after_run_done_goes_on_record(night):
    night.turns("commit; stoprule run done >&2; say='stoprule: blocked prod_write | the backfill needs production'")
    done = night.world.stoprule("headless", "login", "--json", "--goal", "Log in")
    run = json.loads(done.stdout)
    assert (done.returncode, run["state"], run["holds"][0]["category"]) == (1, "done", "prod_write")
