import os
import socket
import sys
import sysconfig
from pathlib import Path

import pytest

from stoprule.errors import BadInput
from stoprule.worktrees import ignored
from stoprule.worktrees.relocate import Move

SITE = f"lib/python{sysconfig.get_python_version()}/site-packages"
SOURCES = ("src/cart/__init__.py", "lib/__init__.py")
MAKEFILE = "out.txt: work.txt\n\tcp work.txt out.txt\n"


def listing(tree):
    found = (path.relative_to(tree.root) for path in Path(tree.root).rglob("*") if not path.is_dir())
    return sorted(str(path) for path in found if path.name not in (".git", ".gitignore", "work.txt"))


def test_ignored_files_come_with_their_modes_and_dates_and_untracked_ones_do_not(shop):
    shop.commit({".gitignore": ".env\nnode_modules/\n__pycache__/\n*.local\n"})
    files = [".env", "node_modules/a/index.js", "conf/x.local", "draft.txt", "__pycache__/a.pyc"]
    shop.write(dict.fromkeys(files, "x"))
    shop.sh("chmod 600 .env; touch -t 202001020304 .env")
    tree = shop.pool().take("main", None)
    assert listing(tree) == [".env", "conf/x.local", "node_modules/a/index.js"]
    ours, theirs = os.stat(f"{tree.root}/.env"), os.stat(shop.root / ".env")
    assert (ours.st_mode, ours.st_mtime_ns) == (theirs.st_mode, theirs.st_mtime_ns)
    asked = [".env", "node_modules/a/index.js", "node_modules/new.js", "conf/new.py", "work.txt"]
    assert list(filter(tree.came_ignored, asked)) == asked[:2]


@pytest.mark.parametrize("text", [".env\ndata/small/\ndraft.txt\n", "\ufeff.env\r\n# note\r\n/data/small \r\n"])
def test_worktreeinclude_picks_among_the_ignored_files_and_hooks_and_settings_always_come(shop, text):
    shop.commit({".gitignore": ".env\ndata/\nother.log\n.codex/\n"})
    always = [".claude/settings.local.json", ".codex/hooks.json", ".husky/_/pre-commit"]
    shop.write(dict.fromkeys([".env", "data/small/a", "data/big/b", "other.log", "draft.txt", *always], "x"))
    shop.write({".worktreeinclude": text, ".husky/_/.gitignore": "*"})
    shop.sh("git config core.hooksPath .husky/_")
    assert listing(shop.pool().take("main", None)) == sorted([".env", "data/small/a", *always])


def test_a_worktreeinclude_that_git_cannot_read_is_refused_and_leaves_no_worktree(shop):
    (shop.root / ".worktreeinclude").write_text(".env\n", "utf-16")
    with pytest.raises(BadInput, match="not UTF-8"):
        shop.pool().take("main", None)
    assert len(shop.sh("git worktree list").splitlines()) == 1


def test_nested_worktrees_sockets_pipes_and_the_state_folder_never_come(shop, monkeypatch):
    shop.commit({".gitignore": "tmp/\n.state/\n"})
    monkeypatch.setenv("STOPRULE_HOME", str(shop.root / ".state"))
    shop.write({"tmp/keep": "", ".state/store.db": ""})
    shop.sh("git worktree add -q tmp/one; git worktree add -q .claude/worktrees/two; mkfifo tmp/pipe")
    monkeypatch.chdir(shop.root)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("tmp/socket")
    tree = shop.pool().take("main", None)
    assert shop.sh("find . -mindepth 1 ! -name .git | sort", tree).split() == [
        "./.gitignore",
        "./tmp",
        "./tmp/keep",
        "./work.txt",
    ]


def test_past_the_size_limit_dependencies_come_first_and_the_rest_is_named_once(shop, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_BYTES", 500_000)
    shop.commit({".gitignore": "data/\nnode_modules/\n.env\n"})
    shop.write({"data/a": "x" * 300_000, "node_modules/a": "x" * 400_000, ".env": "x"})
    pool = shop.pool()
    assert [listing(pool.take("main", None)) for _ in range(2)] == [[".env", "node_modules/a"]] * 2
    assert len(shop.told) == 1 and "do not get data:" in shop.told[0] and ".worktreeinclude" in shop.told[0]


@pytest.mark.parametrize("date", ["", "-t 206001010000"])
def test_make_does_not_trust_what_was_built_from_the_users_uncommitted_edit(shop, date):
    shop.commit({".gitignore": "out.txt\n", "Makefile": MAKEFILE, "work.txt": "committed"})
    shop.sh(f"echo edited >work.txt; make -s; touch {date} out.txt")
    assert shop.sh("make -s; cat out.txt", shop.pool().take("main", None)) == "committed"


def test_links_lead_into_the_worktree_or_still_to_the_same_place_outside(shop):
    shop.commit({".gitignore": "links/\n"})
    shop.write({"../sibling/a": "outside"})
    shop.sh("mkdir links; ln -s $PWD/work.txt links/full; ln -s ../work.txt links/near; ln -s ../../sibling links/far")
    tree = shop.pool().take("main", None)
    found = [os.path.realpath(f"{tree.root}/links/{name}") for name in ("full", "near", "far")]
    assert found == [f"{tree.root}/work.txt"] * 2 + [str(shop.root.parent / "sibling")]


def test_a_copy_is_never_written_through_a_tracked_link(shop, tmp_path):
    (tmp_path / "other").mkdir()
    shop.commit({".gitignore": "*.local\n"})
    shop.sh(f"ln -s {tmp_path}/other conf; git add conf; git commit -qm Link; rm conf; git rm -q --cached conf")
    shop.write({"conf/x.local": ""})
    shop.pool().take("main", None)
    assert os.listdir(tmp_path / "other") == []


def test_only_the_checkouts_own_path_is_rewritten(tmp_path):
    (old := tmp_path / "my code/shop").mkdir(parents=True)
    (tmp_path / "link").symlink_to(old.parent)
    move = Move(str(old), "/new")
    for text in (f"{old}", f"#!{old}/bin/python", f"sqlite:///{old}/db", f"-I{old}/a", f"'{tmp_path}/link/shop/a'"):
        assert move.text(text) == text.replace(str(old), "/new").replace(f"{tmp_path}/link/shop", "/new")
    for text in (f"{old}-old/a", f"{old}.git", f"/mnt{old}", f"{old}/.git/hooks", "/shop/cart", f"{tmp_path}/shop"):
        assert move.text(text) == text
    assert move.text(f'{{"url": "{old.as_uri()}"}}') == '{"url": "file:///new"}'


def test_under_a_checkout_such_as_app_a_url_that_looks_like_a_path_stays():
    assert Move("/usr", "/new").text("/usr/bin /usr/login") == "/new/bin /usr/login"


def install(shop, venv, how):
    """Lay out what pip writes for an editable install; the real thing needs a package index."""
    shop.commit({".gitignore": ".venv/\n", **dict.fromkeys(SOURCES, "WHOSE = 'user'")})
    shop.sh(f"{sys.executable} -m venv --without-pip {venv}")
    finder = (
        f"import sys, importlib.util\nMAPPING = {{'cart': '{shop.root}/src/cart'}}\n"
        "class Finder:\n  def find_spec(name, *_):\n    if name in MAPPING:\n"
        "      return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')\n"
        "sys.meta_path.append(Finder)\n"
    )
    files = {"pth": {"cart.pth": f"{shop.root}/src\n"}}
    files["finder"] = {"cart.pth": "import __editable___cart_finder\n", "__editable___cart_finder.py": finder}
    files["renamed"] = {name: text.replace("/src/cart", "/lib") for name, text in files["finder"].items()}
    shop.write(files[how], venv / SITE)
    shop.write({"bin/whose": f"#!{venv}/bin/python -B\nimport cart; print(cart.WHOSE)"}, venv)
    (venv / "bin/whose").chmod(0o755)


@pytest.mark.parametrize("how", ["pth", "finder", "renamed"])
@pytest.mark.parametrize("place", ["shop/.venv", "envs/cart"])
def test_an_editable_install_imports_the_worktrees_code(shop, monkeypatch, how, place):
    install(shop, venv := shop.world.home / place, how)
    monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    tree = shop.pool().take("main", None)
    shop.write(dict.fromkeys(SOURCES, "WHOSE = 'unit'"), tree)
    assert (shop.sh("whose", tree), shop.sh("whose")) == ("unit", "user")
    if place == "shop/.venv":
        assert (
            shop.sh("echo $VIRTUAL_ENV; . .venv/bin/activate; echo $VIRTUAL_ENV", tree).split()
            == [f"{tree.root}/.venv"] * 2
        )
        assert shop.sh("env -i .venv/bin/whose", tree) == "unit"


def test_an_editable_install_made_in_a_worktree_does_not_take_over_the_users_environment(shop, monkeypatch):
    install(shop, venv := shop.world.home / "envs/cart", "pth")
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    tree = (pool := shop.pool(setup=f"echo $PWD/src >{venv}/{SITE}/cart.pth")).take("main", None)
    pool.ready(tree, {})
    shop.write(dict.fromkeys(SOURCES, "WHOSE = 'unit'"), tree)
    assert (shop.sh(f"{venv}/bin/whose", tree), shop.sh(f"{venv}/bin/whose")) == ("unit", "user")


def test_a_parked_unit_gets_what_the_user_has_added_meanwhile_and_keeps_its_own(shop):
    shop.commit({".gitignore": ".env*\nnode_modules/\n"})
    shop.write({".env": "KEY=", ".env.test": "old", "node_modules/a/package.json": "1"})
    tree = (pool := shop.pool()).take("main", None)
    shop.write({".env.test": "the unit's"}, tree)
    pool.rest(tree)
    shop.write({".env": "KEY=1", ".env.test": "newer", ".env.local": "new", "node_modules/b/package.json": "2"})
    pool.ready(pool.adopt(tree.root), {})
    assert shop.sh("cat .env .env.test .env.local node_modules/*/*", tree) == "KEY=1the unit'snew12"
    assert tree.came_ignored(".env.local")


def test_a_file_name_that_is_not_utf8_is_copied_and_remembered(shop):
    shop.commit({".gitignore": "*.log\n"})
    try:
        shop.write({(name := os.fsdecode(b"caf\xe9\n.log")): "x"})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert shop.pool().adopt(shop.pool().take("main", None).root).copied == [name]
