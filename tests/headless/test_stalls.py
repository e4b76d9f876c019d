"""Sessions that hang, go round in circles, or are kept from committing."""

import signal
import time

import pytest

from stoprule.core import runs
from stoprule.record import replace
from stoprule.service import apply
from stoprule.store.db import Store


@pytest.mark.parametrize("first", ["true", "commit"])
def test_a_silent_host_is_ended_and_that_is_a_session_without_progress(night, first):
    night.turns(f"{first}; hang")
    run = night.run("--goal", "Log in", "--idle-timeout", "1s")
    assert (run["cause"], len(night.calls)) == ("platform", 2) and "printed nothing for 1s" in run["reason"]
    assert not night.world.is_alive(night.hanging_host())
    assert run["next"] == "stoprule headless login --idle-timeout 1s"


def test_a_host_that_hangs_after_its_tick_has_landed_the_unit(night):
    night.turns("land; hang")
    assert night.run(*night.plan("- [ ] Form\n"), "--idle-timeout", "1s")["state"] == "done"


def test_a_host_may_be_silent_while_it_is_in_run_wait(night):
    chatter = "until [ -e $HOME/waits ]; do echo; sleep 0.1; done &"
    night.turns(f"{chatter} stoprule run wait -- 'touch $HOME/waits; sleep 3'; land")
    run = night.run(*night.plan("- [ ] Form\n"), "--idle-timeout", "1.5s")
    assert (run["state"], len(night.calls)) == ("done", 1)


@pytest.mark.parametrize(("turn", "sessions"), [("commit", 4), ("commit; fire Stop; commit; fire Stop", 2)])
def test_a_unit_that_only_ever_commits_notes_stalls(night, world, turn, sessions):
    night.turns(turn)
    run = night.run(*night.plan(), "--max-unit-sessions", "4")
    assert len(night.calls) == sessions and "not landed after 4 sessions" in run["reason"]
    night.run("--max-unit-sessions", "4")
    assert len(night.calls) == 2 * sessions


def test_time_asleep_is_free(night):
    night.turns("hang")
    runner = night.start("--goal", "Log in", "--max-minutes", "60")
    night.hanging_host()
    with Store() as store:  # so that the runner is not stopped inside a transaction
        runner.send_signal(signal.SIGSTOP)
        store.save(shared := replace(store.budgets[1], clock_since=store.now - 8 * 3600))
    assert night.world.status()["budget"]["minutes"]["used"] < 2
    runner.send_signal(signal.SIGCONT)
    night.until(lambda: Store().budgets[1].clock_since > shared.clock_since + 3600)
    assert night.world.status()["state"] == "active" and Store().budgets[1].used["minutes"] < 2


def test_a_limit_that_lasts_is_told_once_with_its_reset_time(night):
    resets = int(time.time()) + 7199
    limit = f"""echo '{{"type":"rate_limit_event","rate_limit_info":{{"status":"rejected","resetsAt":{resets}}}}}'"""
    night.turns(*[f"{limit}; api_error 429"] * 3, "land")
    night.world.configure('backoff_seconds = 600\n[notify]\ncommand = "true"', user=True)
    runner = night.start(*night.plan("- [ ] Form\n"))
    for count in range(1, 4):
        night.until(lambda count=count: len(night.calls) == count and Store().runs[1].retry_at)
        with Store() as store:
            apply(store, runs.end_back_off(store.runs[1], "runner"))
    assert runner.wait() == 0
    limited, done = Store().notes.all()
    assert "resets in 1h 5" in limited.body and done.event == "done"


DENY = """result '"permission_denials":[{"tool_name":"Bash","tool_input":{"command":"%s"}}]'"""
REJECT = "printf '#!/bin/sh\\necho E501 line too long; exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"


@pytest.mark.parametrize(
    ("turn", "cause", "words"),
    [
        (f"{REJECT}; commit >&2", "code", 'the pre-commit hook rejects the commit, with "E501 line too long"'),
        ("touch .git/index.lock; commit", "environment", ".git/index.lock exists"),
        (DENY % "npx vitest run", "environment", "--allow 'npx vitest run'"),
        (DENY % "cd api && sh verify.sh", "environment", 'denied the agent "cd api && sh verify.sh"'),
        (DENY % "rm -r tests", "code", "red: sh verify.sh"),
    ],
)
def test_the_reason_names_what_kept_the_agent_from_progress(night, turn, cause, words):
    night.turns(turn)
    run = night.run("--check", "sh verify.sh")
    assert run["cause"] == cause and words in run["reason"]


@pytest.mark.parametrize(
    ("setup", "cause", "rule"),
    [
        (f"{REJECT}; touch new; git add new", "code", "pre_commit_hook"),
        ("touch .git/index.lock", "environment", "index_lock"),
        ("git config commit.gpgSign true; git config gpg.program false; touch new", "environment", "git_failed"),
    ],
)
def test_the_hook_names_it_too_in_an_interactive_session(world, a, setup, cause, rule):
    a.stoprule("run", "start", "login")
    world.run(["sh", "-c", setup])
    for _ in range(3):
        a.stop()
    (event,) = [event for event in world.json("log") if event["kind"] == "escalated"]
    assert (event["cause"], event["rule"]) == (cause, rule) and event["evidence"]


def test_what_a_check_writes_is_not_a_sessions_progress(night):
    night.turns("true")
    run = night.run("--goal", "Log in", "--no-commit", "--check", "echo $$ >>report; false", "--max-starts", "5")
    assert (run["cause"], len(night.calls)) == ("code", 2)
