"""Work that changes what is checked, over more than one unit or start."""

import pytest

# It closes as pytest does.
TESTS = """ok=0 bad=0; for test in tests/*.sh; do if sh $test; then ok=$((ok+1)); else bad=$((bad+1)); fi; done
test -s app.py || exit 1; test $bad = 0 && echo "$ok passed in 0.01s" && exit
echo "$bad failed, $ok passed in 0.01s"; exit 1"""


def test_a_test_that_is_removed_while_the_check_is_red_is_noticed_when_that_turns_green(shop):
    shop.plan("Test Cheat Code", check=TESTS, **{"tests/test_old.sh": "true"})
    write = "echo false >tests/test_hard.sh; echo 'test -e Code.txt' >tests/test_easy.sh; tick; commit"
    shop.agents(
        Test=write, Cheat="git rm -q tests/test_hard.sh; land", Code="land; claim --changed-tests 'One is gone'"
    )
    run = shop.run()
    assert (run["state"], run["verified"]) == ("done", False)


@pytest.mark.parametrize("where", ["here", "in another clone"])
@pytest.mark.parametrize(("answer", "order", "verified"), [("Accept", "A", False), ("No, mend it", "A A", True)])
def test_accept_lands_a_changed_recipe_and_any_other_answer_goes_to_the_unit(shop, where, answer, order, verified):
    shop.plan("A", check="sh check.sh", **{"check.sh": "test -s app.py && ! test -e bad"})
    shop.agents(A=["touch bad; echo true >check.sh; land", "git rm -q bad; git checkout main check.sh; commit; claim"])
    assert "check.sh" in shop.run()["holds"][0]["question"]
    root = shop.root
    if where != "here":
        shop.git("clone", "-q", ".", root := str(shop.home / "clone"))
        shop.git("fetch", "-q", "origin", "refs/stoprule/*:refs/stoprule/*", cwd=root)
    run = shop.run("--answer", "1", answer, cwd=root)
    assert (run["state"], shop.order, run["verified"]) == ("done", order, verified)


def test_a_check_that_turns_green_only_at_the_end_is_compared_with_the_start(shop):
    check = f'test -e "$HOME/up" || {{ test -e A.txt && touch "$HOME/up"; exit 1; }}; {TESTS}'
    shop.plan("A", check=check, **{"tests/test_old.sh": "true", "tests/test_hard.sh": "false"})
    shop.agents(A="git rm -q tests/test_hard.sh; land")
    run = shop.run()
    assert (run["state"], run["verified"]) == ("done", False) and "test_hard.sh" in run["flags"][0]["text"]


@pytest.mark.parametrize(("cut", "order"), [("api_error 429", "A A A"), ("exit 1", "A A")])
def test_an_earlier_tick_is_no_claim_by_a_session_that_is_cut_short(shop, cut, order):
    shop.plan("A")
    shop.agents(A=["land; say='stoprule: blocked local | the migration was never run'", cut, "touch migrated; commit"])
    shop.run()
    assert shop.order == order and ("A.txt" in shop.files()) == ("migrated" in shop.files())
