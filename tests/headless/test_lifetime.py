"""A runner beside other processes: signals, a second runner, bystanders and child runs."""

import json
import signal

import pytest

from stoprule.record import replace
from stoprule.store.db import Store

DONE = "stoprule run done >&2"


@pytest.mark.parametrize(("name", "in_a_plan"), [("SIGINT", True), ("SIGTERM", False), ("SIGHUP", True)])
def test_a_signal_ends_the_hosts_group_and_pauses_the_run_and_only_ctrl_c_tells_nobody(night, name, in_a_plan):
    night.turns("tail -f /dev/null & echo $! >$HOME/left; hang")
    runner = night.start(*(night.plan() if in_a_plan else ()))
    host = night.hanging_host()
    runner.send_signal(signal.Signals[name])
    run = json.loads(runner.communicate()[0])
    assert (runner.returncode, run["state"], run["next"]) == (1, "paused", "stoprule headless login")
    assert not night.world.is_alive(host) and not night.world.is_alive((night.world.home / "left").read_text().strip())
    told = [(note.event, note.state, name in note.body, note.command) for note in Store().notes.all()]
    assert told == ([] if name == "SIGINT" else [("owner_gone", "sent", True, "stoprule headless login")])


@pytest.mark.parametrize(("verb", "state"), [("pause", "paused"), ("cancel", "cancelled")])
@pytest.mark.parametrize("turn", ["hang", "api_error 429"])
def test_a_command_from_another_shell_ends_the_runner(night, verb, state, turn):
    night.world.configure("backoff_seconds = 600")
    night.turns(turn)
    runner = night.start()
    night.until(lambda: night.calls and (turn == "hang" or night.world.status()["state"] == "paused"))
    assert night.world.status()["next"] is None
    night.world.stoprule("run", verb)
    assert (runner.wait(), night.world.status()["state"], len(night.calls)) == (1, state, 1)


@pytest.mark.parametrize("how", ["pause", "kill"])
def test_a_long_check_ends_with_the_runner(night, how):
    runner = night.start("--check", "echo $$ >../pid; mv ../pid ../hanging; exec tail -f /dev/null")
    check = night.hanging_host()
    if how == "kill":
        runner.kill()
    else:
        night.world.stoprule("run", "pause")
    runner.wait()
    night.until(lambda: not night.world.is_alive(check))
    assert night.world.status()["state"] == "paused" and not night.calls


def test_a_resume_cuts_a_back_off_short(night):
    night.world.configure("backoff_seconds = 600")
    night.turns("api_error 429", DONE)
    runner = night.start()
    night.until(lambda: night.calls and night.world.status()["state"] == "paused")
    assert Store().budgets[1].clock_since is None
    night.world.stoprule("run", "resume")
    assert runner.wait() == 0


def test_a_runners_run_is_not_offered_to_others_and_its_clock_runs(night, b):
    night.turns("fire SessionEnd; hang")
    night.start()
    night.hanging_host()
    assert not b.stop().outputs and not b.fire("SessionStart", source="startup").outputs
    second = night.world.stoprule("headless", "login", "--max-starts", "9")
    assert second.returncode == 1 and "already has a runner" in second.stderr
    run = Store().runs[1]
    assert (run.state, Store().budgets[1].limits["starts"], len(night.calls)) == ("active", 200, 1) and Store().budgets[
        1
    ].clock_since


def test_a_session_that_takes_the_run_over_ends_the_runner(night, b):
    night.turns("hang")
    runner = night.start()
    host = night.hanging_host()
    b.stoprule("run", "resume", "login")
    assert runner.wait() == 1 and not night.world.is_alive(host)
    assert night.world.status()["owner"] == b.key and b.stop().keep_going


def test_a_killed_runner_leaves_no_host_beside_the_next(night):
    look = 'ps -o stat= -p "$(cat $HOME/first)" | grep -v Z >$HOME/alive'
    night.turns("tick", "trap '' TERM; echo $$ >$HOME/first; hang", f"{look}; tick")
    runner = night.start(*night.plan())
    night.hanging_host()
    runner.kill()
    runner.wait()
    assert night.run("--host", "claude")["state"] == "done" and "Unit 2 of 2" in night.briefs[2]
    assert not (night.world.home / "alive").read_text()


def test_the_time_since_the_machine_went_down_is_free(night):
    night.world.stoprule("run", "start", "login")
    with Store() as store:
        store.save(replace(store.runs[1], runner="gone", owner="gone", restart=""))
        store.save(replace(store.budgets[1], clock_since=store.now - 86400))
    run = night.world.status()
    assert (run["state"], run["reason"], run["owner"]) == ("paused", "its runner was killed", None)
    assert run["budget"]["minutes"]["used"] == 0


def test_a_parents_runner_waits_for_its_childs_and_they_share_a_budget(night):
    api = night.world.home / "api"
    night.world.git("clone", "-q", ".", str(api))
    night.turns(f"until [ -e $HOME/go ]; do sleep 0.02; done; {DONE}")
    night.world.stoprule("run", "start", "login")
    night.start("--goal", "Serve it", "--parent", "login", name="api", cwd=api)
    night.until(lambda: night.calls)
    parent = night.start(*night.plan("- [x] Form\n"))
    night.until(lambda: "waiting for child run api" in night.world.stoprule("status").stdout)
    (night.world.home / "go").touch()
    run = json.loads(parent.communicate()[0])
    assert (run["state"], run["budget"]["starts"]["used"], len(night.calls)) == ("done", 1, 1)


def test_an_agent_may_leave_for_a_child_run_and_the_next_session_is_told(night, world):
    api = world.home / "api"
    world.git("clone", "-q", ".", str(api))
    there = "cd ../api; stoprule run start api --parent login >&2; commit; fire SessionEnd"
    night.turns(there, f"cd ../api; stoprule run resume api >&2; {DONE}; cd ../shop; {DONE}")
    assert night.run()["state"] == "done"
    assert f"stoprule run resume {api}:api" in night.briefs[1] and "made no progress" not in night.briefs[1]
    assert [note.event for note in Store().notes.all()] == ["done", "done"]
