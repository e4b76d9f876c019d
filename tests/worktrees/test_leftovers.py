import os
from pathlib import Path

import pytest

from stoprule.worktrees import folder_of, leftovers
from stoprule.worktrees.leftovers import RunStates

UNIT = "stoprule-unit/night"


def clean(shop, force=False, in_use=(), landed=()):
    project, runs = str(shop.root), RunStates(in_use.__contains__, landed.__contains__, in_use.__contains__)
    found = leftovers.find(project, runs)
    leftovers.remove(project, [each for each in found if force or not each.has_work], runs)
    return {each.name: each.has_work for each in found}


def branches(shop):
    return shop.sh("git branch --format='%(refname:short)'").split()


@pytest.mark.parametrize(
    "work",
    [
        "echo draft >new",
        "git commit -q --allow-empty -m Work",
        "git checkout -q --detach; git commit -q --allow-empty -m Work",
        "rm .git",
    ],
)
def test_unlanded_work_goes_only_by_force_and_an_untouched_worktree_at_once(shop, work):
    shop.write({".claude/settings.local.json": "{}"})
    pool = shop.pool()
    used, untouched = pool.take("main", f"{UNIT}/2"), pool.take("main", f"{UNIT}/3")
    shop.sh(work, used)
    found = clean(shop)
    assert (found[used.root], found[untouched.root]) == (True, False)
    assert os.path.exists(used.root) and not os.path.exists(untouched.root) and f"{UNIT}/3" not in branches(shop)
    clean(shop, force=True)
    assert branches(shop) == ["main"] and os.listdir(folder_of(str(shop.root))) == []
    assert len(shop.sh("git worktree list").splitlines()) == 1


def test_nothing_of_an_unfinished_run_or_that_the_user_has_checked_out_is_touched(shop):
    shop.pool().take("main", f"{UNIT}/2")
    shop.sh(f"git branch {UNIT}/3; git branch stoprule-run/night; git checkout -qb stoprule-unit/old/9")
    assert clean(shop, force=True, in_use=[1, 2, 3, "stoprule-run/night"]) == {}


def test_a_landed_units_branch_and_a_merged_runs_go_but_never_a_result_that_is_not_merged(shop):
    shop.sh("git branch stoprule-run/merged")
    for branch in ("stoprule-run/night", f"{UNIT}/2"):
        shop.sh(f"git branch {branch} $(git commit-tree -p main -m {branch} main^{{tree}})")
    assert clean(shop, force=True, landed=[2]) == {"stoprule-run/merged": False, f"{UNIT}/2": False}
    assert branches(shop) == ["main", "stoprule-run/night"]


def test_files_that_a_unit_left_are_work_and_shared_dependencies_are_not(shop):
    shop.write({"left/1/notes.txt": "12345", "offers/vendor/a": ""}, run := Path(folder_of(str(shop.root), "night-1")))
    assert clean(shop) == {f"{run}/left": True, f"{run}/offers": False}
    assert shop.world.json("clean")["leftovers"] == [
        {"kind": "files", "name": f"{run}/left", "bytes": 5, "unlanded": True, "removed": False}
    ]


def test_the_command_leaves_a_run_alone_until_it_has_ended_and_then_names_the_flag(shop):
    shop.world.stoprule("run", "start", "night", "--goal", "Work", CLAUDE_CODE_SESSION_ID="a").check_returncode()
    shop.write({"draft": "half"}, tree := shop.pool("night-1").take("main", None))
    assert shop.world.stoprule("clean", "--force").stdout == "Ended runs have left nothing.\n"
    shop.world.stoprule("run", "cancel", "night").check_returncode()
    first, last = shop.world.stoprule("clean").stdout.splitlines()
    assert first.split()[::3] == ["kept", "worktree"] and first.endswith(tree.root) and "clean --force" in last
    assert shop.world.stoprule("clean", "--force").stdout.startswith("removed") and not os.path.exists(tree.root)
