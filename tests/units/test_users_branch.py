"""The user's files and branch are theirs."""

from pathlib import Path

import pytest

ASK = "echo draft >draft-$unit; stoprule blocked raise money 'Buy it?' >&2"
AS_USER = "(cd $checkout; {})"


@pytest.mark.parametrize("habit", ["git add -A", "git reset -q --hard; git clean -qfdx"])
def test_the_users_uncommitted_work_is_untouched(shop, habit):
    shop.plan("A B")
    for name in ("app.py", "work.txt", "new"):
        (shop.root / name).write_text("mine\n")
    shop.git("add", "work.txt")
    before = shop.git("status", "--porcelain")
    shop.agents(f"{habit}; land")
    assert shop.run()["state"] == "done" and shop.ticked() == ["A", "B"]
    assert shop.git("status", "--porcelain") == before and (shop.root / "app.py").read_text() == "mine\n"
    assert "stoprule-run/night, and main" in shop.said.splitlines()[1] and "app.py, work.txt, new" in shop.said


@pytest.mark.parametrize("ignored", [False, True])
def test_a_file_of_the_users_is_never_overwritten_by_the_fast_forward(shop, ignored):
    shop.plan("A")
    shop.agents(
        A=AS_USER.format("echo mine >A.txt" + "; echo A.txt >>.git/info/exclude" * ignored)
        + "; land; git add -f A.txt; commit"
    )
    run = shop.run()
    assert (run["state"], shop.last.returncode, (shop.root / "A.txt").read_text()) == ("done", 1, "mine\n")
    assert "git merge stoprule-run/night" in run["unmerged"] and "git merge" in shop.notes("done")[0]["body"]
    (shop.root / "A.txt").unlink()
    assert shop.run()["state"] == "done" and (shop.order, shop.ticked()) == ("A", ["A"])


def test_an_uncommitted_file_that_is_just_as_it_has_landed_is_not_in_the_way(shop):
    shop.plan("A")
    (shop.root / "A.txt").write_text("A\n")
    assert not shop.run()["unmerged"] and shop.ticked() == ["A"] and not shop.git("status", "--porcelain")


def test_work_reaches_the_branch_that_the_run_began_on(shop):
    shop.plan("A B")
    shop.agents(A=AS_USER.format("git checkout -qb other") + "; land")
    assert shop.run()["state"] == "done" and shop.last.returncode == 0
    assert (shop.ticked("main"), shop.ticked("other"), shop.git("branch", "--show-current")) == (
        ["A", "B"],
        [],
        "other\n",
    )


def test_no_merge_leaves_the_work_on_the_runs_branch(shop):
    shop.plan("A")
    assert shop.run("--no-merge")["state"] == "done" and shop.last.returncode == 0
    assert (shop.ticked("main"), shop.ticked("stoprule-run/night")) == ([], ["A"])


def test_a_run_can_start_on_a_detached_head_in_a_worktree(shop):
    shop.plan("A")
    shop.git("worktree", "add", "-q", "--detach", "../side")
    assert shop.run(cwd=shop.home / "side")["state"] == "done" and shop.last.returncode == 0
    assert (shop.home / "side/A.txt").exists() and shop.ticked("main") == []


def test_the_users_commits_come_in_and_their_edits_to_the_plan_win(shop):
    shop.plan("# Shop\n- [ ] A\n- [ ] B\n- [ ] Gone\n")
    edit = "printf '# The shop\\n- [ ] A\\n- [ ] B\\n- [ ] New\\n' >PLAN.md; touch theirs; commit"
    shop.agents(B=AS_USER.format(edit) + "; touch B.txt; commit; claim", New="test -e theirs && land")
    assert shop.run()["state"] == "done" and shop.last.returncode == 0
    assert (shop.order, shop.ticked()) == ("A B New", ["A", "B", "New"])


@pytest.mark.parametrize(("edit", "why"), [("touch bad", "turn the check ok red"), ("echo 2 >A.txt", "conflict")])
def test_the_users_commits_are_left_out_if_they_are_red_or_conflict(shop, edit, why):
    shop.plan("A B")
    shop.agents(B=AS_USER.format(f"{edit}; commit") + "; land")
    run = shop.run()
    assert (run["state"], shop.last.returncode, shop.ticked("stoprule-run/night")) == ("done", 1, ["A", "B"])
    assert why in shop.said and why in shop.notes("left_out")[0]["body"]


def test_a_plan_that_grows_past_the_limit_in_the_night_is_refused(shop):
    shop.plan("A B")
    grow = "yes 'Some more words.' | head -n 70000 >>PLAN.md"
    shop.agents(A=f"{grow}; touch A.txt; commit; claim", B=AS_USER.format(f"{grow}; commit") + "; land")
    assert shop.run()["state"] == "done" and "past the limit" in shop.said
    assert shop.git("show", "stoprule-run/night:PLAN.md") == "- [x] A\n- [x] B\n"


def test_a_parked_unit_that_leaves_the_plan_keeps_its_work(shop):
    shop.plan("A B")
    shop.agents(A=ASK, New="ls >$HOME/seen; land")
    worktree = shop.run("--keep-going")["parked"][0]["worktree"]
    shop.world.stoprule("blocked", "answer", "H1", "The blue one")
    shop.commit({"PLAN.md": "- [ ] New\n- [x] B\n"})
    assert shop.run("--keep-going")["state"] == "done" and worktree in shop.said
    assert (
        Path(worktree, "draft-A").exists() and "draft-A" not in shop.lines("seen") and "blue" not in shop.brief("New")
    )
    assert shop.git("for-each-ref", "--format=%(refname)", "refs/stoprule").startswith("refs/stoprule/kept/night/1-")


def test_a_cancelled_runs_work_is_kept_and_the_next_starts_afresh(shop):
    shop.plan("A B")
    shop.agents(A=[ASK, "ls >$HOME/seen; land"])
    worktree = shop.run("--keep-going", "--no-merge")["parked"][0]["worktree"]
    assert worktree in shop.world.stoprule("run", "cancel", "night").stdout
    assert shop.run()["state"] == "done" and shop.order == "A B A B" and "draft-A" not in shop.lines("seen")
    assert Path(worktree, "draft-A").exists() and "is now on stoprule-run/night-" in shop.said


def test_two_plans_in_one_checkout_both_land(shop):
    shop.plan("A", **{"OTHER.md": "- [ ] B\n"})
    shop.agents("meet A B; touch $unit.txt; commit; claim")
    runners = [shop.start(), shop.start(name="day", plan="OTHER.md")]
    assert [shop.result(runner)["unmerged"] for runner in runners] == [None, None]
    assert shop.files() >= {"A.txt", "B.txt"} and not shop.git("status", "--porcelain")


def test_an_agent_cannot_take_over_while_the_runner_lives(shop):
    shop.plan("A")
    shop.agents(A="hang")
    shop.start()
    shop.hanging("A")
    refused = shop.world.session("other").stoprule("run", "resume", "night")
    assert refused.returncode == 1 and "its runner is at work" in refused.stderr


def test_later_phases_work_on_the_runs_branch_if_the_users_lacks_the_work(shop):
    shop.plan("A", config='phases = [{name = "build", checks = ["ok"]}, {name = "ship", checks = ["up"]}]')
    shop.commit({"stoprule.toml": (shop.root / "stoprule.toml").read_text() + "up = 'test -e $HOME/branch'"})
    shop.agents("git branch --show-current >$HOME/branch; claim", A="land")
    assert shop.run("--no-merge")["state"] == "done" and shop.lines("branch") == ["stoprule-run/night"]
    assert len(shop.git("worktree", "list").splitlines()) == 1


def test_in_place_units_work_in_the_checkout_and_only_checked_work_lands(shop):
    shop.plan("A Red B")
    shop.agents("pwd >>$HOME/folders; land", Red="touch bad; land")
    run = shop.run("--in-place", "--keep-going")
    assert set(shop.lines("folders")) == {str(shop.root)} and shop.ticked() == ["A", "B"] and len(run["parked"]) == 1
    assert shop.git("status", "--porcelain", "--branch") == "## main\n" and not (shop.root / "bad").exists()
    shop.agents(Red="git rm -q bad; commit; claim")
    assert shop.run("--in-place")["state"] == "done" and "Red.txt" in shop.files()


def test_in_place_a_stuck_unit_with_uncommitted_files_stops_the_run(shop):
    shop.plan("A B")
    shop.agents(A=[ASK, "land"])
    assert shop.run("--in-place", "--keep-going")["state"] == "escalated" and shop.order == "A"
    assert (shop.root / "draft-A").exists()
    assert shop.run("--in-place", "--answer", "1", "Yes")["state"] == "done" and "draft-A" in shop.files()


def test_in_place_needs_a_clean_checkout_and_one_job(shop):
    shop.plan("A")
    command = ("headless", "night", "--plan", "PLAN.md", "--in-place")
    assert "one job" in shop.world.stoprule(*command, "--jobs", "2").stderr
    (shop.root / "mine").touch()
    assert "needs a clean checkout" in shop.world.stoprule(*command).stderr and not shop.order
