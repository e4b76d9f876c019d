"""Pull-request checks, and reruns of CI."""

import pytest

CI = "gh pr checks --required"


def start(world, *flags):
    return world.json("run", "start", "login", "--check", CI, *flags)["checks"][0]


def reruns(world):
    return world.status()["budget"]["reruns"]["used"]


@pytest.mark.parametrize(
    ("jobs", "state"),
    [
        ({"test": "pass", "docs": "skipping"}, "green"),
        ({"test": "pass", "lint": "pending"}, "pending"),
        ({"test": "fail", "lint": "pending"}, "red"),
        ({"test": "cancel"}, "red"),
        ({"test": "a bucket of a later gh"}, "pending"),
        ({f"job{n}": "pass" if n else "fail" for n in range(200)}, "red"),
        ({}, "pending"),
    ],
)
def test_the_buckets_decide(bare, gh, jobs, state):
    gh.jobs(**jobs)
    assert start(bare)["state"] == state


@pytest.mark.parametrize(("verb", "error"), [("checks", "HTTP 502"), ("view", "HTTP 401")])
def test_a_failing_gh_is_not_measured_and_is_no_round(bare, gh, verb, error):
    gh.fail(verb, error)
    assert start(bare)["state"] == "not_measured"
    refused = bare.stoprule("run", "done")
    assert refused.returncode == 1 and error in refused.stderr and not bare.status()["rounds"]


def test_an_old_gh_is_named_by_the_check_and_by_doctor(bare, gh):
    gh.be_old()
    bare.configure(f'[checks]\nci = "{CI}"')
    check = start(bare)
    assert check["state"] == "not_measured" and "gh 2.23.0" in check["output"] and "2.50" in check["output"]
    assert "gh 2.23.0" in bare.stoprule("doctor").stdout


def test_pending_refuses_the_gate_and_is_no_round(bare, gh):
    gh.jobs(test="pending")
    start(bare)
    assert "stoprule run wait" in bare.stoprule("run", "done").stderr and not bare.status()["rounds"]


@pytest.mark.parametrize("state", ["OPEN", "MERGED"])
def test_green_for_an_older_commit_is_not_green(bare, gh, state):
    gh.jobs(test="pass")
    bare.git("switch", "-c", "login")
    gh.pull(state, commit=bare.git("rev-parse", "HEAD").strip())
    bare.commit()
    check = start(bare)
    assert check["state"] == "not_measured" and "push it" in check["output"]


def test_ci_that_turned_red_without_a_commit_is_the_cause_of_a_stall(world, gh, a):
    gh.jobs(test="pending")
    a.stoprule("run", "start", "login", "--check", CI)
    gh.jobs(test="fail")
    assert a.stop().keep_going and a.stop().keep_going and "(code)" in a.stop().notice


def test_the_ship_preset_takes_a_run_from_plan_to_done(bare, gh):
    (bare.project / "Makefile").write_text("test:\n\ttrue\n")
    bare.stoprule("init", "--preset", "ship")
    bare.git("add", ".")
    bare.commit()
    assert bare.json("run", "start", "login")["phases"] == ["plan", "build", "pr", "land", "deploy"]
    gh.jobs(test="fail")
    assert "cannot get past phase pr" in bare.stoprule("run", "phase", "land").stderr
    gh.jobs(test="pass")
    assert bare.json("run", "phase", "land")["phase"] == "land"
    assert "is open, not merged" in bare.stoprule("run", "done").stderr
    gh.pull("MERGED", commit="0" * 40)
    bare.git("update-ref", "refs/remotes/origin/main", "HEAD")
    gh.delete_branch()
    run = bare.json("run", "done")
    assert (run["state"], run["phase"], run["verified"]) == ("done", "deploy", True)


def test_each_rerun_counts_once_however_it_was_started(bare, gh):
    gh.jobs(test="fail", lint="fail")
    start(bare)
    assert bare.stoprule("run", "rerun").returncode == 0 and gh.calls[-1] == "run rerun 55 --failed"
    for attempt, counted in [(2, 1), (3, 2), (3, 2), (6, 5)]:
        gh.jobs(attempt, test="fail", lint="fail")
        bare.stoprule("run", "check")
        assert reruns(bare) == counted
    bare.commit()
    gh.jobs(1, test="fail", lint="fail")
    bare.stoprule("run", "check")
    assert reruns(bare) == 5


def test_a_rerun_past_the_budget_escalates(bare, gh):
    gh.jobs(test="fail")
    start(bare, "--max-reruns", "1")
    assert [bare.stoprule("run", "rerun").returncode for _ in range(2)] == [0, 1]
    run = bare.status()
    assert (run["cause"], run["next"]) == ("decision", "stoprule run resume login --max-reruns 2")
    assert gh.calls.count("run rerun 55 --failed") == 1


def test_a_rerun_that_gh_refuses_is_free(bare, gh):
    gh.jobs(test="fail")
    gh.fail("rerun", "this workflow is already running")
    start(bare)
    assert "already running" in bare.stoprule("run", "rerun").stderr and reruns(bare) == 0
