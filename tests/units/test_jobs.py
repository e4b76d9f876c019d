"""Several units at once."""

import json
import signal

import pytest

STAGE = "say='stoprule: blocked stage | the stage login at auth.stage returns 502 | tried: nothing'"
SAME_LINE = "meet A B; echo $unit >app.py; "


def test_a_free_slot_is_filled_at_once_and_dependencies_land_first(shop):
    shop.plan("- [ ] Slow\n- [ ] A\n- [ ] B\n- [ ] Last (after: 1)\n")
    shop.agents(Slow="landed B; land", Last="test -e Slow.txt && land")
    assert shop.run("--jobs", "2")["state"] == "done" and shop.order.split()[2:] == ["B", "Last"]
    dry = shop.world.stoprule("headless", "x", "--plan", "PLAN.md", "--dry-run", "--json").stdout
    assert [unit["after"] for unit in json.loads(dry)["units"]] == [[], [], [], [1]]


def test_of_two_units_that_are_red_together_the_second_is_sent_back(shop):
    shop.plan("A B", check="test -s app.py && ! { test -e A.txt && test -e B.txt; }")
    shop.agents(A="meet B; land", B=["meet A; landed A; land", "git mv B.txt B2.txt; commit"])
    assert shop.run("--jobs", "2")["verified"] and {"A.txt", "B2.txt"} <= shop.files()


def test_a_conflict_goes_back_to_its_unit_and_its_marks_never_land(shop):
    shop.plan("A B")
    resolve = "echo Both >app.py; commit"
    shop.agents(A=SAME_LINE + "land", B=[SAME_LINE + "landed A; land", "cp app.py $HOME/seen; commit", resolve])
    assert shop.run("--jobs", "2")["state"] == "done" and shop.git("show", "HEAD:app.py") == "Both\n"
    assert "conflicts in app.py" in shop.brief("B", 2) and shop.lines("seen")[0].startswith("<<<<<<<")
    assert "conflict marks, in app.py" in shop.brief("B", 3)


def test_units_are_checked_ahead_and_only_the_one_that_breaks_the_check_is_sent_back(shop):
    together = "touch $HOME/at-$STOPRULE_UNIT; until test $(ls $HOME/at-* | wc -l) = 3; do sleep 0.02; done"
    shop.plan("A Red C", check=f'if test -n "$STOPRULE_UNIT"; then {together}; fi; test -s app.py && ! test -e bad')
    first = "await 'test -e $HOME/at-{}'; land"
    shop.agents(Red=["touch bad; " + first.format("A"), "git rm -q bad; commit"], C=first.format("Red"))
    assert shop.run("--jobs", "3")["verified"] and sorted(shop.order.split()) == ["A", "C", "Red", "Red"]
    assert "bad" not in shop.git("log", "--name-only", "--format=")


def test_status_shows_each_unit_at_work_and_ctrl_c_ends_them_all(shop):
    shop.plan("A B C")
    shop.agents(**{unit: ["touch half-$unit; hang", "land"] for unit in "ABC"})
    runner = shop.start("--jobs", "3")
    hosts = [shop.hanging(unit) for unit in "ABC"]
    assert sorted(unit["title"] for unit in shop.world.status()["at_work"]) == ["A", "B", "C"]
    runner.send_signal(signal.SIGINT)
    assert shop.result(runner)["state"] == "paused" and not any(map(shop.world.is_alive, hosts))
    assert shop.run("--jobs", "3")["state"] == "done" and shop.files() >= {"half-A", "half-B", "half-C"}


@pytest.mark.parametrize("how", ["pause", "kill"])
def test_a_pause_or_a_kill_ends_every_session(shop, how):
    shop.plan("A B")
    shop.agents("hang")
    runner = shop.start("--jobs", "2")
    hosts = [shop.hanging(unit) for unit in "AB"]
    runner.kill() if how == "kill" else shop.world.stoprule("run", "pause", "night")
    runner.wait()
    shop.until(lambda: not any(map(shop.world.is_alive, hosts)) and shop.world.status()["state"] == "paused")


def test_an_answer_lets_its_unit_go_on_while_others_work(shop):
    shop.plan("Ask Slow")
    shop.agents(Ask=["stoprule blocked raise money 'Buy it?' >&2", "land"], Slow="landed Ask; land")
    runner = shop.start("--jobs", "2", "--keep-going")
    shop.until(lambda: shop.log("parked"))
    shop.world.stoprule("blocked", "answer", "H1", "The small one")
    assert shop.result(runner)["state"] == "done" and "The small one" in shop.brief("Ask", 2)


def test_a_message_that_no_session_at_work_has_heard_gets_one_more(shop):
    shop.plan("A B")
    shop.agents("meet A B; await 'test -e $HOME/told'; land", Act=":")
    runner = shop.start("--jobs", "2")
    shop.until(lambda: len(shop.lines("order")) == 2)
    shop.world.stoprule("run", "tell", "night", "Use tabs")
    (shop.home / "told").touch()
    assert shop.result(runner)["state"] == "done" and "Use tabs" in shop.brief("Act")


def test_a_waiting_runner_merges_and_sums_up_before_it_waits(shop):
    shop.plan("Ask B")
    shop.agents(Ask=["stoprule blocked raise money 'Buy it?' >&2", "land"])
    with (shop.root / "out.log").open("w") as log:
        runner = shop.start("--keep-going", "--wait-for-answers", "1h", stderr=log)
    shop.until(lambda: "Waiting up to" in (shop.root / "out.log").read_text())
    assert "1 of 2 units done" in (shop.root / "out.log").read_text() and shop.ticked() == ["B"]
    shop.world.stoprule("blocked", "answer", "H1", "Yes")
    assert shop.result(runner)["state"] == "done" and shop.ticked() == ["Ask", "B"] and "out.log" not in shop.files()


def test_four_units_that_meet_one_blocker_start_one_fixer(shop):
    shop.plan("A B C D")
    fix = 'case $2 in *"you own it"*) echo $unit >>$HOME/fixers; touch login;; esac; test -e login && land'
    shop.agents(**{unit: [f"meet A B C D; {STAGE}", fix] for unit in "ABCD"})
    assert shop.run("--jobs", "4")["state"] == "done"
    assert (len(shop.lines("fixers")), len(shop.lines("order")), shop.world.status("blockers")["state"]) == (
        1,
        8,
        "resolved",
    )


def test_after_three_owners_a_person_is_asked_once(shop):
    shop.plan("A B C D")
    shop.agents(f"meet A B C D; if test -e $HOME/fixed; then land; else {STAGE}; fi")
    run = shop.run("--jobs", "4", "--keep-going")
    assert (len(shop.lines("order")), len(run["holds"]), len(run["parked"])) == (7, 1, 4)
    assert [note["event"] for note in shop.notes("hold")] == ["hold"]
    (shop.home / "fixed").touch()
    shop.world.stoprule("blocked", "answer", "H1", "It is back up")
    assert shop.run("--jobs", "4")["state"] == "done"


def test_a_units_blocker_ends_with_its_cancelled_run(shop):
    shop.plan("A")
    shop.agents(STAGE)
    assert "still blocked" in shop.run()["reason"] and shop.world.status("blockers")["state"] == "open"
    shop.world.stoprule("run", "cancel", "night")
    assert shop.world.status("blockers")["state"] == "dismissed"


def promised(shop, unit, session=1):
    args = shop.args(unit, session)
    return float(args[args.index("--max-budget-usd") + 1])


def test_sessions_at_work_together_are_promised_no_more_than_is_left(shop):
    shop.plan("A B C D")
    shop.agents("meet A B C D; land")
    shop.run("--jobs", "4", "--max-dollars", "10")
    assert [promised(shop, unit) for unit in "ABCD"] == [2.5] * 4


def test_child_runs_are_promised_no_more_than_is_left(shop):
    shop.plan("A", **{"OTHER.md": "- [ ] B\n"})
    shop.world.stoprule("run", "start", "all", "--max-dollars", "10")
    shop.agents("meet A B; touch $unit.txt; commit; claim")
    runners = [shop.start("--parent", "all"), shop.start("--parent", "all", name="day", plan="OTHER.md")]
    assert [shop.result(runner)["state"] for runner in runners] == ["done", "done"]
    assert promised(shop, "A") + promised(shop, "B") <= 10


SPEND = (
    'echo \'{"type":"result","subtype":"error_max_budget_usd","is_error":true,"total_cost_usd":\'$((n * 2))}; exit 1'
)


def test_a_session_that_uses_up_its_share_goes_on_while_money_remains(shop):
    shop.plan("A")
    shop.agents(A=[SPEND, SPEND, "land"])
    assert shop.run("--jobs", "4", "--max-dollars", "8")["state"] == "done"


def test_a_unit_that_would_eat_the_night_is_parked(shop):
    shop.plan("Greedy B C D")
    shop.agents(Greedy="echo $n >more; commit; cost=2")
    run = shop.run("--keep-going", "--max-dollars", "16")
    assert shop.order == "Greedy Greedy B C D" and "--max-unit-dollars" in run["parked"][0]["reason"]
    assert (promised(shop, "Greedy"), promised(shop, "Greedy", 2)) == (4, 2)


def test_a_crash_parks_its_unit_and_three_in_a_row_stop_the_run(shop):
    shop.plan("A B C D E F")
    shop.agents("echo Segfault >&2; exit 1", B="land")
    run = shop.run("--keep-going")
    assert (shop.order, run["cause"], len(run["parked"])) == ("A B C D E", "platform", 4)


def test_a_rejected_login_stops_the_run_and_parks_nothing(shop):
    shop.plan("A B C")
    shop.agents(**{unit: ["meet A B; api_error 401", "land"] for unit in "AB"})
    run = shop.run("--keep-going", "--jobs", "2")
    assert (run["cause"], run["parked"], len(shop.lines("order"))) == ("environment", [], 2)
    assert shop.run()["state"] == "done"


def test_a_usage_limit_pauses_all_units_together(shop):
    shop.plan("A B C", config="backoff_seconds = 600")
    shop.agents(A=["meet B; api_error 429", "land"], B="meet A; await 'test -e $HOME/paused'; land")
    runner = shop.start("--jobs", "2")
    shop.until(lambda: shop.log("paused"))
    (shop.home / "paused").touch()
    shop.until(lambda: shop.log("landed"))
    assert shop.world.status()["state"] == "paused" and "C" not in shop.order
    shop.world.stoprule("run", "resume", "night")
    assert shop.result(runner)["state"] == "done"


@pytest.mark.parametrize("status", [429, 401])
def test_the_next_host_takes_over_from_one_that_is_limited_or_spent(shop, status):
    shop.plan("A B")
    shop.agents(f"api_error {status}")
    shop.program(
        "other",
        '#!/bin/sh\necho "$1" >>$HOME/others; touch $STOPRULE_UNIT.txt; '
        "git add -A; git commit -qm Done; stoprule run done",
    )
    shop.configure_user('[hosts.other]\ncommand = ["other", "--fast", "{prompt}"]')
    assert shop.run("--host", "claude,other")["state"] == "done"
    assert (shop.order, shop.lines("others")) == ("A", ["--fast", "--fast"])


def test_units_that_park_for_each_other_get_another_try_at_the_next_start(shop):
    shop.plan("A B")
    waits = ["meet A B; stoprule run park 'It needs the schema' >&2", "land"]
    shop.agents(A=waits, B=waits)
    assert len(shop.run("--jobs", "2", "--keep-going")["parked"]) == 2
    assert shop.run("--jobs", "2", "--keep-going")["state"] == "done"
