import os

import pytest

from stoprule.worktrees import dependencies

SITE = ".venv/lib/python3/site-packages"


@pytest.fixture
def two(shop):
    shop.commit({".gitignore": "node_modules/\n.venv/\nvendor/\nplugins/\nmade/\n*.pid\n"})
    shop.write({"node_modules/old/package.json": "1", "node_modules/old/gone.js": "", ".venv/pyvenv.cfg": ""})
    shop.write({f"{SITE}/six.py": "1", f"{SITE}/six-1.0.dist-info/RECORD": "", f"{SITE}/google/a/__init__.py": ""})
    pool = shop.pool()
    return pool, pool.take("main", "a"), pool.take("main", "b")


@pytest.mark.parametrize(
    "file", ["node_modules/@scope/new/package.json", f"{SITE}/google/b/__init__.py", "vendor/x/y.go", "plugins/z.jar"]
)
def test_what_one_unit_installs_reaches_a_busy_worktree_and_a_new_one_but_not_the_checkout(shop, two, file):
    pool, a, b = two
    shop.write({file: f"in {a.root}"}, a)
    pool.offer(a)
    pool.give_back(a)
    later = shop.pool()
    for each, tree in ((pool, b), (later, later.take("main", "c"))):
        each.ready(tree, {})
        assert shop.sh(f"cat {file}", tree).startswith("in ")
    assert not (shop.root / file).exists()


def test_an_upgrade_replaces_the_old_version_and_scripts_point_into_the_worktree(shop, two):
    pool, a, b = two
    shop.sh(f"rm -r node_modules/old {SITE}/six*", a)
    shop.write(
        {"node_modules/old/package.json": "22", f"{SITE}/six.py": "22", f"{SITE}/six-2.0.dist-info/RECORD": ""}, a
    )
    shop.write({".venv/bin/tool": f"#!{a.root}/.venv/bin/python"}, a)
    pool.offer(a)
    pool.ready(b, {})
    assert shop.sh(f"ls node_modules/old; ls {SITE}; cat {SITE}/six.py .venv/bin/tool", b).split() == [
        *("package.json", "google", "six-2.0.dist-info", "six.py", f"22#!{b.root}/.venv/bin/python")
    ]


def test_two_units_installs_are_merged_and_a_units_own_version_stays(shop, two):
    pool, a, b = two
    for tree, name in ((a, "a"), (b, "b")):
        shop.write({f"node_modules/{each}/package.json": name for each in (name, "both")}, tree)
    pool.offer(a)
    pool.ready(b, {})
    assert shop.sh("cat node_modules/[ab]/* node_modules/both/*", b) == "abb"
    pool.offer(b)
    for tree in (a, b):
        pool.ready(tree, {})
        assert shop.sh("cat node_modules/[ab]/* node_modules/both/*", tree) == "abb"


def test_a_removal_and_a_loose_file_do_not_spread_and_nothing_is_stored_for_them(shop, two):
    pool, a, b = two
    shop.sh(f"rm -r node_modules/old; touch server.pid; mkdir {SITE}/google/a/__pycache__", a)
    pool.offer(a)
    pool.ready(b, {})
    assert shop.sh("ls . node_modules", b).split() == [".:", "node_modules", "work.txt", "node_modules:", "old"]
    assert not [name for name in os.listdir(os.path.dirname(a.root)) if name.startswith("offers")]


def test_make_does_not_trust_what_another_unit_built_and_rebuilds_for_a_new_dependency(shop):
    recipe = "made/out: work.txt vendor/lib\n\tmkdir -p made; cat work.txt vendor/lib >made/out\n"
    shop.commit({".gitignore": "made/\nvendor/\n", "Makefile": recipe, "work.txt": "main "})
    shop.write({"vendor/lib": "1"})
    a, b = (pool := shop.pool()).take("main", "a"), pool.take("main", "b")
    shop.sh("echo unlanded >work.txt; make -s", a)
    pool.offer(a)
    pool.ready(b, {})
    assert shop.sh("make -s; cat made/out; touch -t 202001010000 work.txt made/out", b) == "main 1"
    shop.sh("printf 22 >vendor/lib; touch -t 200101010000 vendor/lib", a)
    pool.offer(a)
    pool.ready(b, {})
    assert shop.sh("make -s; cat made/out", b) == "main 22"


def test_a_dependency_outlasts_a_setup_that_empties_the_folder_and_setups_own_are_not_offered(shop):
    shop.commit({".gitignore": "node_modules/\n"})
    pool = shop.pool(
        setup="rm -rf node_modules; mkdir -p node_modules/a; echo $STOPRULE_UNIT >node_modules/a/package.json"
    )
    pool.ready(a := pool.take("main", "a"), {"STOPRULE_UNIT": "a"})
    shop.write({"node_modules/extra/package.json": "extra"}, a)
    pool.offer(a)
    pool.ready(b := pool.take("main", "b"), {"STOPRULE_UNIT": "b"})
    assert shop.sh("cat node_modules/*/*", b) == "b\nextra"
    assert os.listdir(f"{os.path.dirname(a.root)}/offers/node_modules") == ["extra"]


def test_what_a_build_leaves_beside_tracked_vendored_sources_is_no_dependency(shop):
    recipe = "vendor/z/out: vendor/z/in\n\tcp $< $@\n"
    shop.commit({".gitignore": "out\n", "Makefile": recipe, "vendor/z/in": "main"})
    a, b = (pool := shop.pool()).take("main", "a"), pool.take("main", "b")
    shop.sh("echo unlanded >vendor/z/in; make -s", a)
    pool.offer(a)
    pool.ready(b, {})
    assert shop.sh("make -s; cat vendor/z/out", b) == "main"


def test_what_a_run_keeps_from_unknown_folders_is_bounded_and_dependencies_are_not(shop, two, monkeypatch):
    monkeypatch.setattr(dependencies, "MOST_BYTES", 15)
    pool, a, b = two
    for name in "12":
        shop.write({f"{folder}/{name}": "x" * 10 for folder in ("made", "vendor")}, a)
        pool.offer(a)
    pool.ready(b, {})
    assert shop.sh("echo made/* vendor/*", b) == "made/1 vendor/1 vendor/2"
