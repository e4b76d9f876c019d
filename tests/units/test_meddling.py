"""People and agents go on using git and the disk while a run is under way."""

import shutil
from pathlib import Path

import pytest

ASK = "echo draft >draft-$unit; stoprule blocked raise money 'Buy it?' >&2"
AS_USER = "(cd $checkout; {})"


@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_unit_whose_worktree_is_deleted_goes_on_from_its_copy_and_shares_none(shop, whole_folder):
    shop.plan("A B")
    shop.agents(A=[ASK, "land"], B=[ASK.replace("Buy it", "Rent a van"), "land"])
    worktree = Path(shop.run()["parked"][0]["worktree"])
    shutil.rmtree(worktree.parent if whole_folder else worktree)
    assert shop.run()["parked"][0]["worktree"] is None
    shop.run("--keep-going")
    shop.run("--keep-going", "--answer", "1", "Yes")
    assert shop.ticked() == ["A"] and {"draft-A", "draft-B"} & shop.files() == {"draft-A"}


def test_in_place_a_unit_does_not_go_on_in_a_checkout_that_the_user_has_taken_back(shop):
    shop.plan("A")
    shop.agents(A=[ASK, "git branch --show-current >$HOME/branch; land"])
    shop.run("--in-place")
    shop.git("stash", "-qu")
    shop.git("checkout", "-q", "main")
    (shop.root / "mine").touch()
    assert (
        "needs a clean checkout" in shop.world.stoprule("headless", "night", "--in-place", "--answer", "1", "Y").stderr
    )
    (shop.root / "mine").unlink()
    assert shop.run("--in-place", "--answer", "1", "Yes")["state"] == "done"
    assert shop.lines("branch")[0].startswith("stoprule-unit/") and "draft-A" in shop.files()


def test_in_place_files_that_the_user_edits_while_the_runner_waits_stay_theirs(shop):
    shop.plan("A")
    shop.agents(A=["stoprule blocked raise money 'Buy it?' >&2", "land"])
    runner = shop.start("--in-place", "--wait-for-answers", "10m")
    shop.until(lambda: shop.order and shop.git("branch", "--show-current") == "main\n")
    (shop.root / "mine").touch()
    shop.world.stoprule("blocked", "answer", "H1", "Yes")
    assert "clean checkout" in shop.result(runner)["reason"]
    assert shop.git("status", "--porcelain", "--branch") == "## main\n?? mine\n"


def test_a_user_who_has_the_runs_branch_checked_out_sees_units_land(shop):
    shop.plan("A B")
    shop.agents(B=AS_USER.format("git checkout -q stoprule-run/night") + "; land")
    assert shop.run("--no-merge")["state"] == "done"
    assert (shop.root / "B.txt").exists() and not shop.git("status", "--porcelain")


@pytest.mark.parametrize("file", ["theirs", "bad"])
def test_a_users_commit_on_the_runs_branch_is_checked_and_never_lost(shop, file):
    shop.plan("A B C")
    shop.agents(B=AS_USER.format(f"git checkout -q stoprule-run/night; touch {file}; commit") + "; land")
    assert shop.run()["state"] == "done" and shop.ticked() == shop.ticked("stoprule-run/night") == ["A", "B", "C"]
    assert (file in shop.files()) == (file == "theirs")
    assert file in shop.files("HEAD") and not shop.git("status", "--porcelain")


def test_what_an_agent_commits_on_the_runs_branch_is_only_its_units_work(shop):
    shop.plan("A B")
    shop.agents(B=["git checkout -q stoprule-run/night; touch bad; land", ":"])
    assert shop.run()["state"] == "escalated" and shop.ticked("stoprule-run/night") == ["A"]


@pytest.mark.parametrize("rewrite", ["git reset -q --hard HEAD^", "git rm -q secret; touch ok; commit_again"])
@pytest.mark.parametrize("made", ["before the run", "in the night"])
def test_a_commit_that_the_user_has_dropped_does_not_come_back(shop, rewrite, made):
    shop.plan("A B")
    rewrite = rewrite.replace("commit_again", "git add ok; git commit -q --amend --no-edit")
    if made == "before the run":
        shop.commit({"secret": "1"})
    make = AS_USER.format("touch secret; commit") if made == "in the night" else ":"
    shop.agents(A=f"{make}; land", B=AS_USER.format(rewrite) + "; land")
    shop.run()
    run = shop.run()
    assert "secret" not in shop.git("log", "--name-only", "--format=", "main")
    assert (shop.last.returncode, shop.ticked("stoprule-run/night")) == (1, ["A", "B"])
    assert "dropped" in run["unmerged"] and "git merge" not in run["unmerged"]
    shop.git(*run["unmerged"].split("`")[1].split()[1:])
    assert shop.ticked() == ["A", "B"] and "secret" not in shop.files()
    assert shop.world.json("status")["runs"][0]["unmerged"] is None


def test_a_rebase_that_drops_nothing_is_taken_in(shop):
    shop.plan("A B")
    shop.agents(B=[ASK, "land"])
    shop.run()
    shop.git("checkout", "-qb", "upstream", "HEAD^")
    shop.commit({"theirs": "1"})
    shop.git("rebase", "-q", "upstream", "main")
    assert shop.run("--answer", "2", "Yes")["state"] == "done" and shop.last.returncode == 0
    assert shop.ticked() == ["A", "B"] and "theirs" in shop.files()


def test_a_person_who_finishes_the_plan_by_hand_is_told_where_parked_work_is_and_it_never_comes_back(shop):
    shop.plan("A")
    shop.agents(A=[ASK, "land"])
    worktree = shop.run()["parked"][0]["worktree"]
    shop.commit({"PLAN.md": "- [x] A\n"})
    assert worktree in shop.world.stoprule("run", "done", "night").stdout
    assert shop.git("for-each-ref", "--format=%(refname)", "refs/stoprule").startswith("refs/stoprule/kept/")


def test_in_place_a_cancel_names_the_branch_that_has_the_units_commits(shop):
    shop.plan("A")
    shop.agents(A="touch one; commit; hang")
    runner = shop.start("--in-place")
    shop.hanging("A")
    branch = shop.world.stoprule("run", "cancel", "night").stdout.split()[-1].rstrip(".")
    assert shop.result(runner)["state"] == "cancelled" and "one" in shop.files(branch) - shop.files()
