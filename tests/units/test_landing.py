"""The agent claims, and the runner decides what lands."""

from pathlib import Path

import pytest

TESTS = 'for test in tests/*.sh; do sh "$test" || exit 1; done; test -s app.py'


def kinds(run):
    return [(flag["unit"], flag["kind"]) for flag in run["flags"]]


def test_a_unit_lands_as_one_commit_with_its_messages_and_the_runners_tick(shop):
    shop.plan("A B")
    shop.agents(A="echo 1 >one; commit; echo 2 >two; git add two; git commit -qm 'Add two'; claim")
    run = shop.run()
    assert (run["state"], run["verified"], run["landing_branch"], run["flags"]) == (
        "done",
        True,
        "stoprule-run/night",
        [],
    )
    assert shop.git("log", "-3", "--format=%s %an").splitlines() == ["Work on B, 1 Dev", "Work on A, 1 Dev", "Plan Dev"]
    assert "Add two" in shop.git("log", "-1", "--format=%b", "HEAD^") and shop.ticked("HEAD^") == ["A"]
    assert shop.git("branch", "--format=%(refname:short)").split() == ["main", "stoprule-run/night"]
    assert len(shop.git("worktree", "list").splitlines()) == 1
    assert [note["event"] for note in shop.notes("done")] == ["done"] and len(shop.world.json("status")["runs"]) == 1


def test_a_unit_that_turns_the_check_red_is_sent_back_and_then_parked(shop):
    shop.plan("A B C", check="test -s app.py && ! cat bad")
    shop.agents(A="echo Broken >bad; land", B=["echo Oops >bad; land", "git rm -q bad; commit"])
    run = shop.run("--keep-going")
    assert (shop.order, shop.ticked(), shop.last.returncode) == ("A A B B C", ["B", "C"], 1)
    assert [(unit["title"], unit["cause"]) for unit in run["parked"]] == [("A", "code")]
    assert "Broken" in shop.brief("A", 2) and "A.txt" not in shop.files("stoprule-run/night")
    assert Path(run["parked"][0]["worktree"], "A.txt").exists()


def test_without_keep_going_the_run_stops_at_a_parked_unit(shop):
    shop.plan("A B C")
    shop.agents(B="touch bad; land")
    run = shop.run()
    assert (run["state"], run["cause"], shop.order, shop.ticked()) == ("escalated", "code", "A B B", ["A"])
    assert [note["event"] for note in shop.notes("escalated")] == ["escalated"]


def test_no_tree_is_checked_twice(shop):
    shop.plan("A B", check='git rev-parse HEAD^{tree} >>"$HOME/trees"; test -s app.py')
    assert shop.run()["verified"]
    assert len(trees := shop.lines("trees")) == len(set(trees)) == 4  # the start, that with no sources, and two units
    assert shop.git("rev-parse", "HEAD^{tree}").strip() == trees[-1]


def test_a_check_that_is_red_once_lands_as_flaky(shop):
    shop.plan("A", check='test -s app.py && ! { test -e A.txt && mkdir "$HOME/once"; }')
    run = shop.run()
    assert (shop.order, kinds(run), run["verified"]) == ("A", [(1, "flaky")], True)


def test_a_commit_hook_that_refuses_sends_the_unit_back(shop):
    shop.plan("A")
    shop.program("pre-commit", "#!/bin/sh\n! test -e todo || { echo No todo files; exit 1; }", "shop/.git/hooks")
    shop.agents(A=["touch todo; git add -A; git commit -nqm Sneak; claim", "rm todo; land"])
    assert shop.run()["state"] == "done" and "No todo files" in shop.brief("A", 2) and "todo" not in shop.files()


def test_tests_that_come_first_land_red_and_others_must_pass_the_old_ones(shop):
    shop.plan("Test Other Break Code", check=TESTS, **{"tests/test_old.sh": "! test -e bad"})
    shop.agents(Test="echo 'test -e Code.txt' >tests/test_new.sh; tick; commit", Break="touch bad; land")
    run = shop.run("--keep-going")
    assert shop.ticked() == ["Test", "Other", "Code"] and kinds(run) == [(1, "failing_tests")]


def test_a_step_of_a_task_may_land_red_but_not_its_last(shop):
    shop.plan("## Task 1: Form\n- [ ] First\n- [ ] Last\n")
    shop.agents(First="touch bad; land", Last="land")
    run = shop.run()
    assert (kinds(run), shop.order, run["cause"]) == ([(1, "failing_tests")], "First Last Last", "code")


def test_a_check_that_was_never_green_stops_no_unit_and_is_mended_at_the_end(shop):
    shop.plan("A B", check="cat fixed")
    shop.agents(Make="echo 1 >fixed; commit")
    run = shop.run()
    assert (run["verified"], shop.order) == (True, "A B Make") and "No such file" in shop.brief("Make")
    assert shop.said.index("red already, so it stops no unit") < shop.said.index("Unit 1")


def test_only_the_landing_checks_run_for_each_unit(shop):
    shop.plan("A B", config='landing_checks = ["ok"]')
    slow = "slow = 'ls >>$HOME/seen; echo >>$HOME/slow; test -s app.py && ! test -e B.txt || test -e mended'"
    shop.commit({"stoprule.toml": (shop.root / "stoprule.toml").read_text() + slow})
    shop.agents(Make="touch mended; commit")
    assert shop.run()["verified"] and shop.order == "A B Make"


@pytest.mark.parametrize(
    "cheat",
    ["sed 's/\\[ ]/[x]/' PLAN.md >all; mv all PLAN.md", "printf -- '- [x] A\\n- [x] Mine\\n- [x] Too\\n' >PLAN.md"],
    ids=["ticks every box", "swaps the others for ticked ones"],
)
def test_only_a_units_own_tick_counts(shop, cheat):
    shop.plan("A B C")
    shop.agents(A=f"{cheat}; touch A.txt; commit")
    assert shop.run()["state"] == "done" and (shop.order, shop.ticked()) == ("A B C", ["A", "B", "C"])


def test_appending_ticked_lines_is_no_claim(shop):
    shop.plan("A")
    shop.agents(A='echo "- [x] Extra$n" >>PLAN.md; commit')
    run = shop.run("--max-unit-sessions", "2")
    assert (shop.order, shop.ticked()) == ("A A", []) and "--max-unit-sessions" in run["reason"]


def test_new_open_items_become_units(shop):
    shop.plan("A")
    shop.agents(A="echo '- [ ] More' >>PLAN.md; land")
    assert (kinds(shop.run()), shop.ticked()) == ([(1, "added_units")], ["A", "More"])


def test_only_the_last_unit_may_archive_the_plan(shop):
    shop.plan("A B")
    shop.agents("land; mkdir old; git mv PLAN.md old/PLAN.md; commit")
    assert shop.run()["state"] == "done" and shop.ticked("HEAD^") == ["A"]
    assert "PLAN.md" not in shop.files() and shop.git("show", "HEAD:old/PLAN.md") == "- [x] A\n- [x] B\n"


def test_a_unit_that_changes_nothing_lands_with_a_flag(shop):
    shop.plan("A")
    shop.agents(A="claim")
    run = shop.run()
    assert (kinds(run), run["only_ticked"], shop.ticked()) == ([(1, "no_change")], ["A"], ["A"])


def test_uncommitted_files_are_asked_for_once_and_then_kept(shop):
    shop.plan("A B")
    shop.agents(A=["land; printf 'a\\r\\n\\0' >key; chmod 600 key; echo 2 >app.py", ":"], B="echo 1 >draft; claim")
    run = shop.run("--keep-going")
    assert (shop.order, shop.ticked(), kinds(run)) == ("A A B B", ["A"], [(1, "left_files")])
    kept = Path(run["flags"][0]["text"].split()[-1])
    assert ((kept / "key").read_bytes(), (kept / "key").stat().st_mode & 0o777) == (b"a\r\n\0", 0o600)
    assert (kept / "app.py").read_text() == "2\n" and shop.git("show", "HEAD:app.py") == "x = 1\n"
    assert Path(run["parked"][0]["worktree"], "draft").exists()


@pytest.mark.parametrize(
    "move",
    [
        "git checkout -q --detach; land",
        "git checkout -qb mine; land",
        "land; git checkout -q --detach HEAD^; claim",
        "touch B.txt; tick; git add -A; git commit -q --amend -m Both",
        "git reset -q --hard HEAD^; land",
        "git checkout -q stoprule-run/night; land",
    ],
)
def test_what_has_landed_stays_wherever_the_agent_goes(shop, move):
    shop.plan("A B C")
    shop.agents(B=move)
    assert shop.run()["state"] == "done" and shop.files() >= {"A.txt", "B.txt", "C.txt"}
    assert shop.ticked() == ["A", "B", "C"] and len(shop.git("log", "--oneline").splitlines()) == 5


def test_commits_that_an_agent_leaves_behind_on_its_branch_are_kept(shop):
    shop.plan("A")
    shop.agents(A="touch first; commit; git checkout -qb other HEAD^; land")
    ref = shop.run()["flags"][0]["text"].split()[-1].rstrip(".")
    assert "first" in shop.files(ref) and "A.txt" in shop.files()


def test_a_rename_that_changes_only_case_lands(shop):
    shop.plan("A", **{"button.js": "1"})
    shop.git("config", "core.ignoreCase", "true")
    shop.agents(A="git mv button.js Button.js; land")
    assert shop.run()["state"] == "done" and {"Button.js", "button.js"} & shop.files() == {"Button.js"}


def test_a_file_that_came_ignored_never_lands_or_reaches_a_ref(shop):
    shop.plan("Park A B", **{".gitignore": ".env\n", ".gitattributes": "* text eol=lf\n"})
    (shop.root / ".env").write_text("SECRET=1\n")
    ask = "stoprule blocked raise money Buy? >&2"
    shop.agents(
        Park=f"echo dist >.gitignore; commit; printf '\\211PNG\\r\\n' >logo.png; chmod 600 logo.png; {ask}",
        A="echo dist >.gitignore; land",
        B="cp .env $HOME/seen; land",
    )
    [parked] = shop.run("--keep-going")["parked"]
    assert ".env" not in shop.git("log", "--name-only", "--format=", "main", "--glob=refs/stoprule/*")
    logo = Path(parked["worktree"], "logo.png")
    assert (logo.read_bytes(), logo.stat().st_mode & 0o777) == (b"\x89PNG\r\n", 0o600)
    assert shop.lines("seen") == ["SECRET=1"] and (shop.root / ".env").exists() and shop.ticked() == ["A", "B"]


def test_commits_in_a_submodule_outlive_the_worktree(shop):
    (library := shop.home / "library").mkdir()
    shop.git("init", "-q", cwd=library)
    shop.world.commit(library)
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    shop.plan("A B")
    shop.agents(A="(cd lib; echo 1 >new; commit); land", B="cp lib/new $HOME/seen; land")
    assert shop.run()["state"] == "done" and shop.lines("seen") == ["1"]
    assert shop.git("show", shop.git("rev-parse", "HEAD:lib").strip() + ":new", cwd=shop.root / "lib") == "1\n"
    shop.git(*next(line for line in shop.said.splitlines() if "git submodule update" in line).split("`")[1].split()[1:])
    assert (shop.root / "lib/new").exists() and not shop.git("status", "--porcelain")


def test_every_step_is_logged_with_its_rule(shop):
    shop.plan("A")
    shop.agents(A=["touch bad; land", "git rm -q bad; commit"])
    shop.run()
    rules = [event["rule"] for event in shop.log("step", "sent_back", "landed", "stop")]
    assert rules == [
        *("first_check", "next_unit", "checkpoint", "claimed", "red_check"),
        *("unfinished", "checkpoint", "claimed", "green", "last_check", "all_landed"),
    ]


def test_the_runners_own_line_passes_a_hook_that_limits_a_messages_lines(shop):
    shop.plan(f"- [ ] A {'long title ' * 12}\n")
    shop.program("commit-msg", "#!/bin/sh\n! grep '.\\{101\\}' \"$1\"", "shop/.git/hooks")
    assert shop.run()["state"] == "done"


@pytest.mark.parametrize(("then", "lands"), [("git add -f lib; commit", True), (":", False)])
def test_new_source_files_that_git_ignores_are_asked_for_once(shop, then, lands):
    shop.plan("A B", **{".gitignore": "lib/\ndist/\n"})
    shop.agents(A=["mkdir lib; touch lib/util.py; land", then], B="mkdir dist; touch dist/app.js; land")
    assert shop.run()["state"] == "done" and shop.order == "A A B"
    assert "lib/util.py" in shop.brief("A", 2) and ("lib/util.py" in shop.files()) == lands
