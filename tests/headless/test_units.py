"""A plan under the runner."""

import pytest


def test_each_item_gets_a_session_and_the_runner_finishes(night):
    night.turns("tick")
    run = night.run(*night.plan("\ufeff1. [X] Start\r\n2. [ ] Form\r\n   Use the old style.\r\n3. [ ] Logout\r\n"))
    assert (run["state"], run["plan"]["ticked"], len(night.calls)) == ("done", 3, 2)
    assert "Unit 2 of 3 in PLAN.md: Form\n   Use the old style.\n" in night.briefs[0]


def test_a_tick_counts_only_once_it_is_committed(night):
    night.turns("mark")
    run = night.run(*night.plan("- [ ] Form\n"))
    assert (run["state"], run["plan"]["ticked"], run["parked"][0]["files"]) == ("escalated", 0, 1)
    night.turns("commit")
    assert night.run("--host", "claude")["state"] == "done" and "Unit 1 of 1" in night.briefs[2]


def test_removing_units_does_not_finish_a_plan(night):
    night.turns("echo '- [x] Form' >PLAN.md; commit; stoprule run done", "true")
    run = night.run(*night.plan())
    assert (run["state"], run["parked"][0]["title"]) == ("escalated", "Logout")
    assert night.world.git("show", "HEAD:PLAN.md") == "- [x] Form\n- [ ] Logout\n"


def test_the_hook_holds_a_working_unit_and_lets_go_at_its_checkpoint(night, world):
    night.turns("commit; fire Stop; tick; fire Stop")
    assert night.run(*night.plan("- [ ] Form\n"))["state"] == "done"
    assert [event["rule"] for event in world.json("log") if event["kind"] == "stop"] == [
        "progress",
        "checkpoint",
        "checkpoint",
    ]
    assert "run `stoprule run done`" in (world.home / "hook-answers").read_text()


def test_a_red_check_after_the_last_item_gets_a_session(night):
    night.turns("tick", "touch fixed; commit")
    run = night.run(*night.plan("- [ ] Form\n"), "--check", "ls fixed")
    assert run["verified"] and "Every unit of PLAN.md has landed" in night.briefs[1] and "No such" in night.briefs[1]


def test_mending_a_check_after_the_last_unit_counts_fix_rounds(night):
    night.turns("tick", "commit")
    run = night.run(*night.plan("- [ ] Form\n"), "--check", "false")
    assert (run["cause"], len(night.calls)) == ("code", 3) and "same way twice" in run["reason"]


def test_the_last_item_finishes_the_run_though_it_spent_the_budget(night):
    night.turns("tick; cost=60")
    assert night.run(*night.plan("- [ ] Form\n"))["state"] == "done"


def test_the_runner_takes_a_ticked_plan_through_its_phases(night):
    phases = 'phases = [{name = "a", checks = ["test"]}, {name = "b", checks = ["up"]}]'
    night.world.configure(f'{phases}\n[checks]\ntest = "test -s work.txt"\nup = "ls $HOME/up"')
    night.turns("touch $HOME/up")
    assert night.run(*night.plan("- [x] Form\n"))["state"] == "done"
    assert "Phase: b (of a, b;" in night.briefs[0]


def test_the_runner_waits_for_ci_without_a_session(night, gh):
    night.turns("true")
    gh.jobs(test="pending")
    runner = night.start(*night.plan("- [x] Form\n"), "--check", "gh pr checks --required")
    night.until(lambda: "waiting for CI" in night.world.stoprule("status").stdout)
    assert night.world.status()["next"] is None and not night.calls and runner.poll() is None


@pytest.mark.parametrize(
    ("text", "file", "words"),
    [
        ("# Ideas\n- one\n", "PLAN.md", "line 1: this plan has no units"),
        ("- [ ] Form\n- [ ] More\n", "PLAN.md", "is not committed"),
        ("- [ ] Form\n", "NEW.md", "is not committed"),
        ("- [ ] Form\n", "../PLAN.md", "is not in this folder's git repository"),
        (None, "GONE.md", "cannot be read"),
    ],
)
def test_a_bad_plan_is_refused_and_starts_nothing(night, text, file, words):
    night.plan("- [ ] Form\n")
    if text:
        (night.world.project / file).write_text(text)
    done = night.world.stoprule("headless", "login", "--plan", file)
    assert done.returncode == 2 and f"{file} {words}" in done.stderr
    assert not night.world.json("status")["runs"]


def test_with_ci_pending_an_open_hold_waits_as_it_does_in_the_hook(night, gh):
    night.turns("stoprule blocked raise money 'Buy it?'")
    gh.jobs(test="pending")
    runner = night.start("--goal", "Log in", "--check", "gh pr checks --required")
    night.until(lambda: runner.poll() is not None or "waiting for CI" in night.world.stoprule("status").stdout)
    assert (night.world.status()["state"], len(night.calls)) == ("waiting", 1)
