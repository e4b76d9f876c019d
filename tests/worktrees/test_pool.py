import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stoprule import worktrees
from stoprule.system import git, git_write, paths
from stoprule.worktrees import SetupFailed


def test_a_worktree_is_private_on_its_branch_and_outside_the_checkout(shop):
    shop.write({"work.txt": "the user's edit", "new.txt": "theirs"})
    tree = shop.pool().take("main", "stoprule-unit/night/1")
    assert shop.sh("git status -sb", tree) == "## stoprule-unit/night/1"
    assert shop.sh("git status -s") == "M work.txt\n?? new.txt"
    base = shop.world.home / ".local/share/stoprule-worktrees"
    assert Path(tree.root).is_relative_to(base) and base.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("state", ["elsewhere", "shop/.state", ".local"])
def test_worktrees_lie_outside_a_moved_state_folder_and_the_checkout(shop, monkeypatch, state):
    monkeypatch.setenv("STOPRULE_HOME", str(shop.world.home / state))
    root = Path(shop.pool().take("main", None).root)
    assert not root.is_relative_to(paths.state()) and not root.is_relative_to(shop.root)


def test_a_worktree_that_is_given_back_is_reused_clean_with_three_git_calls(shop, monkeypatch):
    shop.commit({".gitignore": ".env\n"})
    shop.write({".env": "KEY=1", ".claude/settings.local.json": "{}"})
    first = (pool := shop.pool()).take("main", "stoprule-unit/night/1")
    shop.commit({"work.txt": "unit 1", ".env": "KEY=1"}, first)
    shop.write({"junk/deep/a.txt": "", "work.txt": "more"}, first)
    pool.give_back(first)
    shop.sh("git branch -D stoprule-unit/night/1")
    calls = []
    for module, name in ((git, "_run"), (git_write, "run")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, real=real: calls.append(args) or real(*args))
    second = pool.take("main", "stoprule-unit/night/2")
    pool.ready(second, {})
    assert second.root == first.root and len(calls) == 3
    assert sorted(os.listdir(second.root)) == [".claude", ".env", ".git", ".gitignore", "work.txt"]
    assert shop.sh("git status -s", second) == "?? .claude/"


@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick"])
def test_an_open_conflict_does_not_reach_the_next_unit(shop, verb):
    tree = (pool := shop.pool()).take("main", "one")
    shop.commit({"work.txt": "ours"}, tree)
    shop.commit({"work.txt": "theirs"})
    shop.sh(f"! git {verb} main", tree)
    pool.give_back(tree)
    assert git.under_way(pool.take("main", "two").root) == "" and shop.sh("cat work.txt", tree) == "theirs"


@pytest.mark.parametrize(
    "harm", ["git checkout -q --orphan new", "rm .git", "rm -r $PWD", "touch $(git rev-parse --git-dir)/index.lock"]
)
def test_a_worktree_that_an_agent_has_broken_can_be_given_back(shop, harm):
    tree = (pool := shop.pool()).take("main", "one")
    shop.sh(harm, tree)
    pool.give_back(tree)
    shop.sh("git branch -D one")
    assert shop.sh("git status -sb", pool.take("main", "two")) == "## two"


def test_two_runners_with_many_threads_get_worktrees_and_ports_of_their_own(shop):
    pools = [shop.pool("a-1"), shop.pool("b-2")]
    with ThreadPoolExecutor(8) as threads:
        trees = list(threads.map(lambda number: pools[number % 2].take("main", f"unit-{number}"), range(8)))
    assert len({tree.root for tree in trees}) == len({tree.environment["STOPRULE_PORT"] for tree in trees}) == 8


def test_closing_removes_free_worktrees_and_keeps_parked_ones(shop):
    pool = shop.pool()
    free, parked = pool.take("main", "one"), pool.take("main", "two")
    shop.write({"draft.txt": "half"}, parked)
    pool.give_back(free)
    pool.rest(parked)
    pool.close()
    assert git.worktrees(str(shop.root)) == [str(shop.root), parked.root] and not os.path.exists(free.root)
    assert shop.sh("cat draft.txt", parked) == "half"


def test_a_run_that_has_ended_with_nothing_parked_leaves_no_folder(shop):
    shop.commit({".gitignore": "vendor/\n"})
    shop.write({"vendor/read-only/a": ""}, tree := (pool := shop.pool()).take("main", None))
    shop.sh("chmod -R a-w vendor", tree)
    pool.offer(tree)
    pool.give_back(tree)
    pool.close(has_ended=True)
    assert os.listdir(worktrees.folder_of(str(shop.root))) == []


def test_the_next_runner_adopts_a_worktree_with_its_files_port_and_without_stale_locks(shop):
    shop.commit({".gitignore": ".env\n"})
    shop.write({".env": "KEY=1"})
    tree = (pool := shop.pool()).take("main", "stoprule-unit/night/1")
    shop.sh(
        "echo half >draft; for name in index HEAD $(git symbolic-ref HEAD); do "
        "touch $(git rev-parse --git-path $name).lock || true; done",
        tree,
    )
    pool.close()
    again = shop.pool().adopt(tree.root)
    assert (again.copied, again.environment) == ([".env"], tree.environment)
    assert shop.sh("git add draft && git commit -qm Half && git show HEAD:draft", again) == "half"


def test_adopting_a_removed_worktree_forgets_only_that_one(shop, tmp_path):
    shop.sh(f"git worktree add -q {tmp_path}/unmounted && rm -r {tmp_path}/unmounted")
    shutil.rmtree(root := shop.pool().take("main", "one").root)
    assert shop.pool().adopt(root) is None
    assert git.worktrees(str(shop.root)) == [str(shop.root), str(tmp_path.resolve() / "unmounted")]


def test_a_killed_runners_worktrees_are_reused_unless_they_hold_work_or_are_half_made(shop):
    killed = shop.pool()
    free, busy, dirty, half = (killed.take("main", f"unit-{number}") for number in range(4))
    killed.give_back(free)
    shop.pools.remove(killed)
    shop.write({"draft.txt": "half"}, dirty)
    os.remove(f"{half.records}/memory.json")
    (pool := shop.pool()).recover([busy.root])
    assert not os.path.exists(half.root) and pool.take("main", None).root == free.root
    assert pool.take("main", None).root not in (busy.root, dirty.root) and shop.sh("cat draft.txt", dirty) == "half"


def test_setup_runs_once_and_again_when_a_lock_file_has_changed(shop, tmp_path):
    shop.commit({"web/package-lock.json": "1"})
    pool = shop.pool(
        setup=f"echo $STOPRULE_UNIT $STOPRULE_PORT $(basename $PWD) >>{tmp_path}/ran; touch made", folder="web"
    )
    for unit in ("one", "two", "three"):
        if unit == "three":
            shop.commit({"web/package-lock.json": "2"})
        pool.ready(tree := pool.take("main", unit), {"STOPRULE_UNIT": unit})
        assert os.path.exists(f"{tree.root}/web/made") and tree.came_ignored("web/made")
        pool.give_back(tree)
    port = tree.environment["STOPRULE_PORT"]
    assert (tmp_path / "ran").read_text() == f"one {port} web\nthree {port} web\n"


@pytest.mark.parametrize(
    ("setup", "words"), [("echo no network; exit 7", "exited 7.*\nno network"), ("sleep 600", "did not end")]
)
def test_a_setup_that_fails_says_how_and_is_tried_again(shop, setup, words):
    tree = (pool := shop.pool(setup=setup, seconds=0.1 if "sleep" in setup else 120)).take("main", None)
    for _ in range(2):
        with pytest.raises(SetupFailed, match=words):
            pool.ready(tree, {})


def test_in_place_nothing_of_the_users_is_removed_or_overwritten(shop):
    shop.sh("git checkout -qb other")
    other = shop.commit({".env": "committed"})
    shop.sh("git checkout -q main")
    shop.commit({".gitignore": ".env\n"})
    shop.write({".env": "mine"})
    tree = (pool := shop.pool(in_place=True)).take("main", "one")
    shop.write({"notes.txt": "mine", "work.txt": "edited"})
    pool.ready(tree, {})
    pool.offer(tree)
    pool.give_back(tree)
    with pytest.raises(git.GitFailed, match=r"\.env"):
        pool.take(other, "two")
    pool.close()
    assert tree.root == str(shop.root) and tree.copied == []
    assert shop.sh("cat .env notes.txt work.txt") == "minemineedited"


def test_a_start_in_a_linked_worktree_on_a_detached_head_gets_that_folders_files(shop, tmp_path):
    commit = shop.commit({".gitignore": ".env\n"})
    shop.sh(f"git worktree add -q --detach {tmp_path}/side && echo side >{tmp_path}/side/.env")
    assert shop.sh("cat .env", shop.pool(root=tmp_path.resolve() / "side").take(commit, "one")) == "side"


def test_a_sparse_shallow_checkout_gives_a_sparse_worktree(shop, tmp_path):
    shop.commit({"in/a": "a", "out/b": "b"})
    shop.sh(
        f"git clone -q --depth 1 --sparse file://{shop.root} {tmp_path}/c && git -C {tmp_path}/c sparse-checkout set in"
    )
    tree = shop.pool(root=tmp_path.resolve() / "c").take("main", "one")
    assert shop.sh("ls; git status -s", tree) == "in\nwork.txt"


def test_filters_run_but_a_failing_checkout_hook_stops_nothing(shop):
    shop.commit({".gitattributes": "big filter=store\n", "big": "pointer"})
    shop.sh("git config filter.store.smudge 'echo content'; git config filter.store.clean 'printf pointer'")
    shop.sh("printf '#!/bin/sh\nexit 1' >.git/hooks/post-checkout; chmod +x .git/hooks/post-checkout")
    assert shop.sh("cat big; git status -s", shop.pool().take("main", "one")) == "content"
