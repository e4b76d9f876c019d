"""Phases, fix rounds, a check's limits, and child runs."""

import json
import signal
import subprocess
import sys

import pytest

PHASES = """
[checks]
test = "ls ../built"
live = "ls ../live"

[[phases]]
name = "plan"
[[phases]]
name = "build"
checks = ["test"]
[[phases]]
name = "deploy"
checks = ["live"]
"""


def fail_with(world, output):
    (world.home / "output").write_text(output)
    world.commit()
    return world.stoprule("run", "done").stderr


@pytest.fixture
def failing(bare):
    bare.stoprule("run", "start", "login", "--check", "cat ../output; false")
    return bare


def test_going_forward_passes_every_gate_on_the_way_and_going_back_is_free(bare):
    bare.configure(PHASES)
    assert bare.json("run", "start", "login")["phase"] == "plan"
    assert "cannot get past phase build" in bare.stoprule("run", "phase", "deploy").stderr
    (bare.home / "built").touch()
    assert bare.json("run", "phase", "deploy")["phase"] == "deploy"
    assert bare.json("run", "phase", "plan")["phase"] == "plan"
    unknown = bare.stoprule("run", "phase", "ship")
    assert unknown.returncode == 2 and "plan, build, deploy" in unknown.stderr


def test_done_needs_every_check_even_of_a_phase_that_was_passed(bare):
    bare.configure(PHASES)
    (bare.home / "built").touch()
    bare.stoprule("run", "start", "login", "--check", "true")
    assert "Check live is red" in bare.stoprule("run", "done").stderr
    bare.stoprule("run", "phase", "deploy")
    (bare.home / "built").rename(bare.home / "live")
    assert "Check test is red" in bare.stoprule("run", "done").stderr


def test_a_later_phases_red_check_is_no_cause(world, a):
    world.configure(PHASES)
    (world.home / "built").touch()
    a.stoprule("run", "start", "login")
    assert [a.stoprule("run", "check", *flags).returncode for flags in [(), ("--all",)]] == [0, 1]
    held = a.stop().keep_going
    assert "Red" not in held and "stoprule run phase build" in held
    assert a.stop().keep_going and "(decision)" in a.stop().notice


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PHASES.replace('["test"]', '["tests"]'), "lists `tests`, which is not under [checks]; write `test`"),
        (PHASES.replace('"deploy"', '"plan"'), "has `plan` twice"),
        (PHASES.replace('"deploy"', '"done"'), "`phases.name` must be one word"),
        (PHASES.replace('["test"]', '"test"'), "`phases.checks` must be a list"),
        ('phases = ["plan"]', "start each with a line [[phases]]"),
    ],
)
def test_bad_phases_are_refused(bare, text, words):
    file = bare.configure(text)
    refused = bare.stoprule("run", "start", "login")
    assert refused.returncode == 2 and words in refused.stderr and str(file) in refused.stderr


def test_three_rounds_escalate_and_a_resume_gives_three_more(failing):
    assert "round 1 of 3" in fail_with(failing, "5 failed")
    assert "round 2 of 3" in fail_with(failing, "3 failed")
    assert "needs a person (code)" in fail_with(failing, "5 failed")
    failing.stoprule("run", "resume")
    assert "round 1 of 3" in fail_with(failing, "5 failed")


def test_two_equivalent_failures_escalate(failing):
    fail_with(failing, "/tmp/a1/test_form.py:12: AssertionError in 0.31s")
    assert "same way twice" in fail_with(failing, "/tmp/b2/test_form.py:19: AssertionError in 1.02s")
    assert failing.status()["cause"] == "code"


def test_neither_the_same_tree_nor_run_check_is_a_round(failing):
    fail_with(failing, "1 failed")
    failing.git("commit", "--allow-empty", "-m", "Nothing")
    assert "round 1 of 3" in failing.stoprule("run", "done").stderr
    failing.commit()
    failing.stoprule("run", "check")
    assert failing.status()["rounds"] == {"done": 1}


def test_a_check_that_runs_out_of_time_is_not_measured(bare):
    bare.configure("check_minutes = 0.001")
    check = bare.json("run", "start", "login", "--check", "yes")["checks"][0]
    assert check["state"] == "not_measured" and len(check["output"]) < 5000


def test_a_child_that_holds_a_checks_output_open_is_ended(bare):
    check = bare.json("run", "start", "login", "--check", "tail -f /dev/null & echo $!")["checks"][0]
    assert check["state"] == "green" and not bare.is_alive(check["output"])


def test_a_terminated_wait_takes_its_command_with_it(bare):
    argv = [sys.executable, "-m", "stoprule", "run", "wait", "--", "echo $$; exec tail -f /dev/null"]
    with subprocess.Popen(argv, env=bare.env, stdout=subprocess.PIPE, text=True) as wait:
        pid = wait.stdout.readline().strip()
        wait.terminate()
    assert not bare.is_alive(pid)


def test_a_child_in_another_repository_shares_budget_and_progress(world, a):
    api = world.home / "api"
    world.git("clone", "-q", ".", str(api))
    b = world.session("session-b", api)
    a.stoprule("run", "start", "login", "--max-starts", "7")
    b.stoprule("run", "start", "api", "--parent", "login")
    assert world.json("status", cwd=api)["runs"][0]["budget"]["starts"] == {"used": 2, "limit": 7}
    for _ in range(3):
        world.commit(api)
        assert "stops without progress: 0" in a.stop().keep_going
    assert "finish or cancel api" in a.stoprule("run", "done").stderr
    b.stoprule("run", "done")
    assert a.stoprule("run", "done").returncode == 0


@pytest.mark.parametrize("check", ["echo mended >work.txt", "echo mended >work.txt; git commit -qam Mend"])
def test_a_check_that_rewrites_a_tracked_file_verifies_nothing(world, a, check):
    a.stoprule("run", "start", "login", "--check", f"test ! -e ../armed || {{ {check}; }}")
    (world.home / "armed").touch()
    assert "tracked files changed while its checks ran" in a.stoprule("run", "done").stdout
    assert (world.status()["state"], world.status()["verified"]) == ("done", False)


def test_a_check_that_leaves_an_untracked_file_still_verifies(world, a):
    a.stoprule("run", "start", "login", "--check", "test ! -e ../armed || touch coverage.xml")
    (world.home / "armed").touch()
    a.stoprule("run", "done")
    assert world.status()["verified"]


@pytest.mark.parametrize("hide", ["git config status.showUntrackedFiles no", "echo junk >.git/index"])
def test_a_file_that_git_status_hides_or_fails_on_is_never_taken_for_committed(world, a, hide):
    a.stoprule("run", "start", "login", "--check", "test -e fixture")
    world.run(["sh", "-c", f"touch fixture; {hide}"])
    a.stoprule("run", "done")
    assert (world.status()["state"], world.status()["verified"]) == ("done", False)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", [["run", "done"], ["hook"]], ids=" ".join)
def test_a_signal_ends_the_check_that_a_command_or_the_hook_is_running(bare, command, number):
    a = bare.session("session-a")
    a.stoprule(
        "run", "start", "login", "--check", "test ! -e ../armed || { echo $$ >../pipe; exec tail -f /dev/null; }"
    )
    stop = json.dumps({"hook_event_name": "Stop", "session_id": a.key, "cwd": str(a.cwd)})
    bare.run(["sh", "-c", "touch ../armed; mkfifo ../pipe"]), bare.commit()
    bare.stoprule("hook", stdin=stop), bare.stoprule("hook", stdin=stop)
    argv = [sys.executable, "-m", "stoprule", *command]
    with subprocess.Popen(argv, cwd=a.cwd, env=bare.env, stdin=subprocess.PIPE, text=True) as process:
        process.stdin.write(stop), process.stdin.close()
        check = (bare.home / "pipe").read_text().strip()
        process.send_signal(number)
        process.wait(timeout=90)  # well before the check's own time limit would end it
    assert not bare.is_alive(check)


def test_two_checks_that_read_alike_once_redacted_both_count(bare):
    prices = "price_1MoBy5LkdIwHu7ixZhnattbh", "price_1NqRs7KjhGtFd3wxYbcVmpLe"
    bare.stoprule("run", "start", "shop", *(f"--check=test {price} = {prices[1]}" for price in prices))
    assert [check["state"] for check in bare.status()["checks"]] == ["red", "green"]
    assert bare.stoprule("run", "done").returncode == 1 and "price_1" not in bare.stoprule("status", "shop").stdout
