"""A run is not done before a session has acted on what a person said."""

import json

import pytest

ASK = "stoprule blocked raise prod_write 'Migrate production?'"
DONE = "stoprule run done >&2"
PERSON = "env -u STOPRULE_SESSION_ID stoprule"


def test_a_ticked_unit_with_an_open_question_does_not_land_until_its_answer_is_acted_on(night):
    night.turns(f"{ASK}; land", "true")
    run = night.run(*night.plan("- [ ] Migration\n"))
    assert (run["state"], run["plan"]["ticked"], run["holds"][0]["category"]) == ("escalated", 0, "prod_write")
    night.world.stoprule("blocked", "answer", "H1", "Go ahead")
    assert night.run("--host", "claude")["state"] == "done" and "Go ahead" in night.briefs[1]


def test_an_agents_run_done_with_a_hold_open_stops_for_the_answer(night):
    night.turns(f"{ASK}; {DONE}", DONE)
    runner = night.start("--goal", "Log in", "--wait-for-answers", "10m")
    night.until(lambda: [run["state"] for run in night.world.json("status")["runs"]] == ["escalated"])
    night.world.stoprule("blocked", "answer", "H1", "Go ahead")
    assert json.loads(runner.communicate()[0])["state"] == "done" and "Go ahead" in night.briefs[1]


def test_a_person_can_finish_a_runners_run_with_a_hold_open(night):
    night.turns(f"{ASK}; {PERSON} run done >&2")
    done = night.world.stoprule("headless", "login", "--goal", "Log in")
    assert done.returncode == 1 and "Needs you\n" in done.stdout and "blocked answer H1" in done.stdout
    assert night.world.status()["state"] == "done"


@pytest.mark.parametrize("ending", ["true", DONE])
@pytest.mark.parametrize("word", [f"{ASK}; {PERSON} blocked answer H1", f"{PERSON} run tell login"])
def test_a_word_during_the_last_unit_gets_a_session(night, word, ending):
    night.turns(f"{word} 'Use staging' >&2; land; {ending}", ending)
    assert night.run(*night.plan("- [ ] Migration\n"))["state"] == "done"
    assert len(night.calls) == 2 and "Use staging" in night.briefs[1]


def test_a_word_that_the_hook_delivers_needs_no_further_session(night, world):
    night.turns(f"{PERSON} run tell login 'Use staging' >&2; fire Stop; land")
    assert night.run(*night.plan("- [ ] Migration\n"))["state"] == "done"
    assert len(night.calls) == 1 and "Use staging" in (world.home / "hook-answers").read_text()


def test_a_message_during_the_final_checks_gets_a_session(night):
    check = f"test ! -e unit-1 || test -e $HOME/told || {{ touch $HOME/told; {PERSON} run tell login 'Use staging'; }}"
    night.turns("land", "true")
    assert night.run(*night.plan("- [ ] Migration\n"), "--check", check)["state"] == "done"
    assert "Use staging" in night.briefs[1]


def test_a_correction_for_a_unit_that_has_landed_gets_a_session_after_the_others(night):
    night.turns(ASK, "land", f"{PERSON} blocked answer H1 'No, wait' --replace >&2; land", "land", "true")
    night.run(*night.plan("- [ ] Migration\n- [ ] Form\n- [ ] Logout\n"))
    night.world.stoprule("blocked", "answer", "H1", "Go ahead")
    assert night.run("--host", "claude")["state"] == "done"
    assert len(night.calls) == 5 and "No, wait" in night.briefs[4]


def test_a_word_outlives_a_session_that_crashes_on_it(night):
    night.turns(f"{PERSON} run tell login 'Use staging' >&2; land", "exit 3", "true")
    assert night.run(*night.plan("- [ ] Migration\n"))["state"] == "escalated"
    assert night.run("--host", "claude")["state"] == "done" and "Use staging" in night.briefs[2]
