"""A plan with units that cannot be finished yet."""

import json
import signal

import pytest

from stoprule.store.db import Store

ASK = "echo half >half; stoprule blocked raise money 'Buy the large plan?' --option Yes"
FINISH = "git add half; land"
PLAN = "- [ ] Billing\n- [ ] Form\n- [ ] Logout\n"


def parked(run):
    return [unit["title"] for unit in run["parked"]]


def landed(world):
    return world.git("log", "--format=%(trailers:key=Stoprule-Unit,valueonly)").split()


def refs(world):
    return world.git("for-each-ref", "--format=%(refname)", "refs/stoprule").split()


def test_a_question_parks_its_unit_and_the_answer_brings_it_back_with_its_files(night):
    world, plan = night.world, night.plan(PLAN)
    (world.project / "mine").write_text("the user's")
    night.by_unit(Billing=[ASK, FINISH], otherwise="test ! -e half && land")
    run = night.run(*plan, "--keep-going")
    assert (run["plan"]["ticked"], parked(run), run["uncommitted"]) == (2, ["Billing"], ["mine"])
    assert "Buy the large plan?" in run["parked"][0]["reason"] and run["next"].startswith("stoprule blocked answer H1")
    assert 'Unit 1, "Billing"' in night.briefs[1] and "stoprule run park REASON" in night.briefs[1]
    assert night.run("--keep-going")["state"] == "escalated" and len(night.calls) == 3
    assert "stoprule headless login --keep-going" in world.stoprule("blocked", "answer", "H1", "Only the small").stdout
    run = night.run("--keep-going")
    assert (run["state"], run["parked"], run["uncommitted"], refs(world)) == ("done", [], ["mine"], [])
    assert "Only the small" in night.briefs[3] and world.git("show", "HEAD:half") == "half\n"


def test_an_answer_waits_for_its_own_unit_while_another_is_at_work(night, world):
    answer = "env -u STOPRULE_SESSION_ID stoprule blocked answer H1 'The small one' >&2"
    night.by_unit(Billing=[ASK, FINISH], Form=[f"{answer}; commit; fire Stop", "land"])
    assert night.run(*night.plan(PLAN), "--keep-going")["state"] == "done"
    assert landed(world) == ["Logout", "Billing", "Form"]
    assert ["The small one" in brief for brief in night.briefs[:4]] == [False, False, False, True]
    assert "The small one" not in (world.home / "hook-answers").read_text()


def test_another_units_question_is_not_why_a_unit_stalls(night):
    night.by_unit(Billing=[ASK], Form=["true"])
    run = night.run(*night.plan(PLAN), "--keep-going")
    assert [unit["holds"] for unit in run["parked"]] == [["H1"], []] and len(night.calls) == 4
    assert [note.event for note in Store().notes.all()] == ["hold", "parked"]
    assert 'the agent said "That is all."' in night.last.stderr and 'all.".' not in night.last.stderr


def test_a_unit_that_depends_on_a_parked_one_goes_on_when_that_lands(night):
    depends = "stoprule run park 'It needs billing' >&2; fire Stop"
    night.by_unit(A=[ASK, FINISH], B=[depends, "land"], C=[depends, "land"], D=[depends, "land"])
    run = night.run(*night.plan("- [ ] A\n- [ ] B\n- [ ] C\n- [ ] D\n- [ ] E\n"), "--keep-going")
    assert (parked(run), run["parked"][1]["reason"], len(night.calls)) == (list("ABCD"), "It needs billing", 5)
    assert "block" not in (night.world.home / "hook-answers").read_text()
    assert night.run("--keep-going", "--answer", "1", "Yes")["state"] == "done"


@pytest.mark.parametrize("command", ["park", "escalate --cause code"])
@pytest.mark.parametrize(("flag", "ticked"), [("--keep-going", 2), ("--no-keep-going", 0)])
def test_an_agent_that_gives_up_stops_the_run_only_without_keep_going(night, command, flag, ticked):
    night.world.configure("keep_going = true", user=True)
    night.by_unit(Billing=[f"stoprule run {command} 'No API' >&2"])
    run = night.run(*night.plan(PLAN), flag)
    assert run["plan"]["ticked"] == ticked and [*run["parked"], run][0]["reason"] == "No API"


def test_there_is_nothing_to_park_outside_a_plan(night):
    night.world.stoprule("run", "start", "login")
    assert "nothing to park" in night.world.stoprule("run", "park", "Why").stderr


def test_three_stalled_units_in_a_row_stop_the_run_but_do_not_bar_the_rest(night):
    night.by_unit(D=["land"], otherwise="true")
    run = night.run(*night.plan("- [ ] A\n- [ ] B\n- [ ] C\n- [ ] D\n"), "--keep-going")
    assert parked(run) == list("ABC") and "3 units in a row" in run["reason"] and not run["plan"]["ticked"]
    run = night.run("--keep-going")
    assert (parked(run), run["plan"]["ticked"], len(night.calls)) == (list("ABC"), 1, 13)


@pytest.mark.parametrize("turn", ["touch bad; commit", "touch bad"])
def test_a_parked_unit_cannot_leave_a_check_red_for_the_others(night, turn):
    night.by_unit(Billing=[f"{turn}; {ASK}"])
    run = night.run(*night.plan("- [ ] Billing\n- [ ] Form\n"), "--keep-going", "--check", "test ! -e bad")
    assert (parked(run), landed(night.world), run["checks"][0]["state"]) == (["Billing"], ["Form"], "green")


def test_a_conflict_on_the_way_back_is_told_to_the_agent_and_the_work_is_kept(night):
    night.by_unit(
        Billing=[rf"{ASK}; printf '\0mine' >logo", "commit; land", "commit"],
        Form=[r"printf '\0other' >logo; commit; land"],
    )
    night.run(*night.plan("- [ ] Billing\n- [ ] Form\n"), "--keep-going")
    assert night.run("--keep-going", "--answer", "billing", "Yes")["state"] == "done"
    assert "git merge stoprule-run/login" in night.briefs[2] and "with conflicts in logo." in night.briefs[3]
    assert night.world.git("show", "HEAD:logo", "HEAD^:logo") == "\0mine\0other"


def test_a_parked_unit_is_followed_through_edits_of_the_plan_but_not_by_its_place(night):
    night.turns("land", ASK, "land", "test ! -e half && land")
    night.run(*night.plan("- [ ] Test\n- [ ] Test\n- [ ] Test\n"), "--keep-going")
    night.plan("- [x] New\n- [x] Test\n- [ ] Test\n- [x] Test\n")
    assert [unit["number"] for unit in night.run("--keep-going")["parked"]] == [3] and len(night.calls) == 3
    night.plan("- [x] New\n- [x] Test\n- [ ] Search\n- [x] Test\n")
    assert night.run("--keep-going")["state"] == "done" and "large plan" not in night.briefs[3]
    (kept,) = refs(night.world)
    assert kept in night.last.stderr and night.world.git("show", f"{kept}:half") == "half\n"


def test_a_parked_unit_that_a_person_ticks_keeps_its_work(night):
    night.by_unit(Billing=["echo half >half"])
    night.run(*night.plan("- [ ] Billing\n"), "--keep-going")
    night.plan("- [x] Billing\n")
    assert "left alone" not in night.last.stderr
    assert night.run("--keep-going")["state"] == "done"
    (kept,) = refs(night.world)
    assert kept in night.last.stderr and night.world.git("show", f"{kept}:half") == "half\n"


def test_a_fresh_clone_takes_a_unit_up_with_its_question_and_the_budget_spent(night):
    world, elsewhere = night.world, {"STOPRULE_HOME": str(night.world.home / "other-state")}
    night.by_unit(Billing=["land"], Form=["land"], Logout=[ASK, FINISH])
    night.run(*night.plan(PLAN), "--keep-going")
    world.git("clone", "-q", ".", "../clone")
    world.project = world.home / "clone"
    world.git("fetch", "-q", "origin", "refs/stoprule/*:refs/stoprule/*")
    world.git("update-ref", "refs/stoprule/parked/login/junk", "HEAD")
    run = night.run("--plan", "PLAN.md", "--keep-going", **elsewhere)
    assert (parked(run), run["holds"][0]["question"], len(night.calls)) == (["Logout"], "Buy the large plan?", 3)
    assert run["budget"]["dollars"]["used"] == 1.5 and "login/junk is not a parked unit" in night.last.stderr
    wrong = world.stoprule("headless", "login", "--answer", "2", "Yes", **elsewhere)
    assert wrong.returncode == 2 and "give one of the numbers 3" in wrong.stderr
    assert night.run("--answer", "3", "The small one", **elsewhere)["state"] == "done"
    assert "The small one" in night.briefs[3] and world.git("show", "HEAD:half") == "half\n"


def waiting(night, *flags):
    runner = night.start(*flags, "--wait-for-answers", "10m")
    night.until(lambda: [run["state"] for run in night.world.json("status")["runs"]] == ["escalated"])
    return runner


def ending(runner):
    run = json.loads(runner.communicate()[0])
    return runner.returncode, run["state"]


@pytest.mark.parametrize("flags", [("--keep-going",), ()])
def test_a_waiting_runner_uses_no_budget_and_goes_on_with_the_answer(night, flags):
    night.by_unit(Billing=[ASK, FINISH])
    runner = waiting(night, *night.plan(PLAN), *flags)
    assert Store().budgets[1].clock_since is None
    night.world.stoprule("blocked", "answer", "H1", "The small one")
    assert ending(runner) == (0, "done") and night.world.git("show", "HEAD:half") == "half\n"


def test_any_parked_units_answer_ends_the_wait(night):
    night.by_unit(Billing=[ASK], Form=["stoprule blocked raise money 'And this?'", "land"])
    waiting(night, *night.plan(PLAN), "--keep-going")
    night.world.stoprule("blocked", "answer", "H2", "Yes")
    night.until(lambda: (run := night.world.status())["plan"]["ticked"] == 2 and run["state"] == "escalated")
    assert parked(night.world.status()) == ["Billing"]


def test_run_tell_gives_a_stalled_unit_another_try_and_reaches_its_brief(night):
    night.by_unit(Billing=["true", "true", "land"])
    runner = waiting(night, *night.plan(PLAN), "--keep-going")
    assert night.world.status()["next"].startswith("stoprule run tell login")
    (escalated,) = [note for note in Store().notes.all() if note.event == "escalated"]
    assert escalated.command == 'stoprule run tell login "WHAT TO DO"'
    night.world.stoprule("run", "tell", "login", "Use the sandbox key")
    assert ending(runner) == (0, "done") and "Use the sandbox key" in night.briefs[-1]


@pytest.mark.parametrize("end", ["interrupt", "pause", "cancel"])
def test_a_wait_can_be_ended(night, end):
    night.by_unit(Billing=[ASK, FINISH])
    runner = waiting(night, *night.plan("- [ ] Billing\n"), "--keep-going")
    if end == "interrupt":
        runner.send_signal(signal.SIGINT)
    else:
        night.world.stoprule("run", end, "login")
    assert ending(runner) == (1, {"interrupt": "escalated", "pause": "paused", "cancel": "cancelled"}[end])
    if end == "cancel":
        (kept,) = refs(night.world)
        assert "/kept/" in kept and night.world.git("show", f"{kept}:half") == "half\n"
    else:
        assert night.run("--plan", "PLAN.md", "--answer", "1", "Yes")["state"] == "done"


def test_a_wait_runs_out(night):
    night.world.configure('wait_for_answers = "0.05s"', user=True)
    night.turns(ASK)
    assert night.run()["state"] == "escalated" and "Waiting up to" in night.last.stderr


@pytest.mark.parametrize("asking", [(5,), (2, 4, 6, 8, 10, 12)])
def test_the_summary_of_thirty_units_fits_one_screen(night, asking):
    titles = [f"U{number} {'has a long title ' * 9}" for number in range(1, 31)]
    marks = {number: " " if number in (*asking, 7, 9) else "x" for number in range(1, 31)}
    plan = night.plan("".join(f"- [{marks[number]}] {title}\n" for number, title in enumerate(titles, 1)))
    ask = f"""touch half; stoprule blocked raise money "$n {"Is it worth it? " * 20}" """
    night.by_unit(U7=["touch half"], U9=["mark; git commit -qam Tick"], otherwise=ask)
    printed = night.world.stoprule("headless", "login", *plan, "--keep-going").stdout
    lines = printed[printed.index("\nNeeds you") :].splitlines()
    assert sum(len(line) // 81 + 1 for line in lines) < 24
    assert all(len(line) <= 80 or line.startswith("    its work: ") for line in lines)
    assert f"{29 - len(asking)} of 30 units done, {len(asking) + 1} parked" in lines[2]
    assert any("changed nothing but their tick (no_change): 9" in line for line in lines) and any(
        "cost" in line for line in lines
    )
    assert '    stoprule blocked answer H1 "YOUR ANSWER"' in lines
    assert lines[-3:-1] == ["  To go on, with another try at 7:", "    stoprule headless login --keep-going"]


@pytest.mark.parametrize("then", ["true", "git commit -qm Scaffold .gitignore"])
def test_a_unit_that_overwrites_the_ignore_rules_does_not_take_the_users_ignored_files(night, then):
    world = night.world
    world.run(["sh", "-ec", "printf '.env\\ndata/\\n' >.gitignore; git add .gitignore; mkdir data; touch .env data/db"])
    night.by_unit(Billing=[f"echo build >.gitignore; {then}; {ASK}"])
    run = night.run(*night.plan(PLAN), "--keep-going")
    assert (world.project / ".env").exists() and (world.project / "data/db").exists()
    assert "half" not in run["uncommitted"] and ".env" not in world.git("ls-tree", "-r", *refs(world))


def test_a_ref_from_another_plan_is_not_taken_for_the_unit_in_its_place(night):
    night.by_unit(Billing=[ASK])
    night.run(*night.plan("- [ ] Billing\n"), "--keep-going")
    run = night.run(*night.plan("- [ ] Typo\n"), "--keep-going", STOPRULE_HOME=str(night.world.home / "other-state"))
    assert (run["state"], run["uncommitted"]) == ("done", []) and 'no unit 1 ("Billing")' in night.last.stderr
