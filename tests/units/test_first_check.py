"""What would spoil the whole night is found before anything is spent, and stops the run once."""

import sys

import pytest


@pytest.mark.parametrize(
    ("check", "config", "words"),
    [
        ("true", "setup = 'echo No network; exit 3'", ["No network", "`setup`", "--in-place"]),
        ("test -d .git", "", ["green in the checkout", "`setup`", "--in-place"]),
        ("tail -f /dev/null", "check_minutes = 0.005", ["check_minutes"]),
    ],
    ids=["setup fails", "red only in a worktree", "watch mode"],
)
def test_a_worktree_that_does_not_work_stops_the_run_with_nothing_spent(shop, check, config, words):
    shop.plan("A", check=check, config=config)
    run = shop.run("--keep-going")
    assert (run["cause"], shop.order, run["budget"]["starts"]["used"]) == ("environment", "", 0)
    assert all(each in run["reason"] for each in words)
    shop.plan("A")
    assert shop.run()["verified"]


def test_checks_that_do_not_test_the_worktree_are_flagged(shop):
    shop.plan("A", check="test -s $HOME/shop/app.py")
    run = shop.run()
    assert (run["verified"], [(flag["unit"], flag["kind"]) for flag in run["flags"]]) == (
        False,
        [(None, "check_cannot_fail")],
    )
    assert shop.said.index("--in-place") < shop.said.index("Unit 1")


@pytest.mark.parametrize("locked_by", ["the start", "A"])
def test_a_locked_signer_is_one_stop(shop, locked_by):
    shop.plan("A B C")
    signed = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature"
    shop.program("signer", f"#!/bin/sh\ntest -e $HOME/locked && exit 2\n{signed}\n")
    shop.git("config", "commit.gpgSign", "true")
    shop.git("config", "gpg.program", "signer")
    shop.agents(A=["land; touch $HOME/locked"]) if locked_by == "A" else (shop.home / "locked").touch()
    run = shop.run("--keep-going")
    assert (run["cause"], run["parked"], len(shop.order.split())) == ("environment", [], int(locked_by == "A"))
    (shop.home / "locked").unlink()
    assert (
        shop.run()["state"] == "done" and shop.order == "A B C" and "gpgsig" in shop.git("cat-file", "commit", "HEAD")
    )


def test_a_commit_hook_that_hangs_stops_the_run_with_nothing_lost(shop):
    shop.plan("A", config="check_minutes = 0.1")
    shop.program("pre-commit", '#!/bin/sh\ntest -n "$STOPRULE_SESSION_ID" || exec tail -f /dev/null', "shop/.git/hooks")
    run = shop.run()
    assert run["cause"] == "environment" and "did not end" in shop.notes("escalated")[0]["body"]
    (shop.root / ".git/hooks/pre-commit").unlink()
    assert shop.run()["state"] == "done" and shop.order == "A"


def test_a_git_filter_that_hangs_stops_the_run_and_the_person_is_told(shop):
    shop.plan("A", config="check_minutes = 0.1", **{".gitattributes": "app.py filter=hang\n"})
    shop.git("config", "filter.hang.smudge", "tail -f /dev/null")
    assert shop.run()["cause"] == "environment" and "a filter" in shop.notes("escalated")[0]["body"]
    shop.git("config", "--unset", "filter.hang.smudge")
    shop.plan("A")
    assert shop.run()["state"] == "done" and shop.order == "A"


def test_a_service_outlives_sessions_and_ends_with_the_runner(shop):
    server = f"echo $$ >>$HOME/servers; exec {sys.executable} -m http.server --bind 127.0.0.1 $STOPRULE_PORT"
    fetch = "import sys, urllib.request as u; assert u.urlopen(sys.argv[1]).read()"
    check = f'{sys.executable} -c "{fetch}" http://127.0.0.1:$STOPRULE_PORT/app.py'
    shop.plan("A B", check=check, config=f"services.web = '{server}'")
    assert shop.run()["verified"] and "do not start them: web" in shop.brief("A")
    assert not any(map(shop.world.is_alive, shop.lines("servers")))


def test_a_dependency_that_one_unit_installs_is_there_for_the_next(shop):
    shop.plan("## First\n- [ ] A\n- [ ] B\n\n## Later\n- [ ] C\n- [ ] D\n", **{".gitignore": "node_modules\n"})
    install = "mkdir -p node_modules/pad; touch node_modules/pad/index.js"
    shop.agents("meet C D; test -e node_modules/pad/index.js && land", A=f"meet B; {install}; land", B="meet A; land")
    assert shop.run("--jobs", "2")["state"] == "done"


def test_more_units_than_starts_are_named_at_the_start(shop):
    shop.plan("A B")
    warning = "2 open units, and the budget has 1 starts"
    assert (
        warning
        in shop.world.stoprule("headless", "night", "--plan", "PLAN.md", "--dry-run", "--max-starts", "1").stdout
    )
    assert "budget spent" in shop.run("--max-starts", "1")["reason"] and warning in shop.said and shop.ticked() == ["A"]
