import pytest

GIT = "git -c protocol.file.allow=always"


@pytest.fixture
def remote(shop, tmp_path):
    """The checkout has `libs/a`, which has `inner`. Their remotes have gone, as when there is no network."""
    shop.sh(
        f"""cd {tmp_path}; mkdir remote; cd remote
        for name in inner a; do git init -q $name; echo $name >$name/file; echo '*.o' >$name/.gitignore
          git -C $name add .; git -C $name commit -qm Start; done
        cd a; {GIT} submodule -q add ../inner; git commit -qm Inner
        cd {shop.root}; {GIT} submodule -q add --name named {tmp_path}/remote/a libs/a; git commit -qm Add
        {GIT} submodule -q update --init --recursive; echo built >libs/a/x.o; mv {tmp_path}/remote {tmp_path}/gone"""
    )
    return tmp_path / "remote"


def test_submodules_come_from_the_checkout_at_their_recorded_commits_with_their_ignored_files(shop, remote):
    shop.commit({"file": "the user's, not recorded"}, shop.root / "libs/a")
    shop.sh("git -C libs/a config user.name Other")
    tree = shop.pool().take("main", "one")
    assert (
        shop.sh("cd libs/a; git config user.name; git rev-parse --show-toplevel", tree) == f"Other\n{tree.root}/libs/a"
    )
    assert shop.sh("cat libs/a/file libs/a/inner/file libs/a/x.o; git status -s", tree) == "a\ninner\nbuilt"
    assert shop.sh("git -C libs/a remote get-url origin", tree) == f"{remote}/a"


def test_a_submodule_that_the_user_has_not_checked_out_stays_empty(shop, remote, tmp_path):
    shop.sh(f"git clone -q . {tmp_path}/copy")
    assert shop.sh("ls -A libs/a", shop.pool(root=tmp_path.resolve() / "copy").take("main", "one")) == ""


def test_a_units_submodule_commits_reach_the_checkout_and_other_worktrees(shop, remote):
    a, b = (pool := shop.pool()).take("main", "one"), pool.take("main", "two")
    shop.sh(
        "echo new >libs/a/inner/file; for at in libs/a/inner libs/a .; do git -C $at commit -qam New; done",
        a,
    )
    a.save_submodule_commits()
    pool.give_back(a)
    pool.close()
    shop.sh("git submodule -q foreach --recursive git gc -q --prune=now")
    shop.sh("git checkout -q --detach one", b)
    b.sync_submodules()
    assert shop.sh("cat libs/a/inner/file; git status -s", b) == "new"
    assert shop.sh("cat libs/a/inner/file; git status -s") == "inner"


def test_a_reused_worktree_has_clean_submodules_and_follows_their_removal(shop, remote):
    tree = (pool := shop.pool()).take("main", "one")
    shop.write({"libs/a/file": "edited", "libs/a/inner/junk": ""}, tree)
    pool.give_back(tree)
    assert shop.sh("git status -s", pool.take("main", "two")) == ""
    pool.give_back(tree)
    assert shop.sh("ls", pool.take("main~1", "three")) == "work.txt"
    pool.give_back(tree)
    assert shop.sh("cat libs/a/inner/file", pool.take("main", "four")) == "inner"


def test_a_submodule_that_a_unit_adds_outlasts_its_worktree(shop, remote, tmp_path):
    tree = (pool := shop.pool()).take("main", "one")
    shop.sh(
        f"{GIT} submodule -q add {tmp_path}/gone/inner new; echo unit >new/file; "
        "git -C new commit -qam Edit; git commit -qam Add",
        tree,
    )
    tree.save_submodule_commits()
    pool.give_back(tree)
    pool.close()
    assert shop.sh("cat new/file", pool.take("one", None)) == "unit"
    assert shop.sh("git merge -q one; git submodule -q update --init; cat new/file; git status -s") == "unit"
