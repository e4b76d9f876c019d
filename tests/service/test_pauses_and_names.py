"""A person's pause, a withdrawn question, and the names of runs."""

import pytest

from stoprule.core import units
from stoprule.store.db import Store


@pytest.mark.parametrize("verb", ["resume", "start"])
def test_an_agent_lifts_a_persons_pause_only_after_a_person_has_typed_in_its_session(world, a, b, verb):
    a.stoprule("run", "start", "login")
    a.fire("UserPromptSubmit", prompt="Use the old style.")
    world.stoprule("run", "pause")
    for session in (a, b):
        refused = session.stoprule("run", verb, "login")
        assert (refused.returncode, world.status()["state"]) == (1, "paused") and "A person paused" in refused.stderr
    for session in (a, b) if verb == "start" else (b, a):
        session.fire("UserPromptSubmit", prompt="Please pick the login work up again.")
        assert session.stoprule("run", verb, "login").returncode == 0 and session.stop().keep_going
        world.stoprule("run", "pause")


def test_an_agent_may_lift_its_own_pause(world, a):
    a.stoprule("run", "start", "login")
    a.stoprule("run", "pause")
    assert a.stoprule("run", "resume").returncode == 0 and world.status()["state"] == "active"


def test_a_true_hold_that_the_owner_declares_after_run_done_is_on_record_and_sent(world, a):
    world.configure('[notify]\ncommand = "true"', user=True)
    a.stoprule("run", "start", "login")
    a.stoprule("run", "done")
    assert not a.stop("It is built.\nstoprule: blocked prod_write | the backfill needs production").keep_going
    assert (world.status("holds")["category"], world.status("holds")["runs"]) == ("prod_write", ["login"])
    assert [note.event for note in Store().notes.all()] == ["done", "hold"]


def test_a_first_stop_with_no_commit_is_not_logged_as_progress(world, a):
    a.stoprule("run", "start", "login")
    assert a.stop().keep_going
    world.commit()
    assert a.stop().keep_going
    assert [event["rule"] for event in world.json("log") if event["kind"] == "stop"] == ["first_stop", "progress"]


def test_only_a_person_withdraws_a_question_and_the_run_that_stopped_for_it_goes_on(world, a):
    a.stoprule("run", "start", "login")
    a.stoprule("blocked", "raise", "money", "Buy it?")
    a.stop()
    a.stop()
    assert "Only a person" in a.stoprule("blocked", "dismiss", "H1", "Never mind").stderr
    assert (world.status()["state"], world.status("holds")["state"]) == ("escalated", "open")
    assert "H1 is withdrawn" in world.stoprule("blocked", "dismiss", "H1", "We have one").stdout
    assert "withdrawn, not decided: We have one" in a.stop().keep_going and world.status()["state"] == "active"
    assert "already closed" in world.stoprule("blocked", "dismiss", "H1", "Again").stderr


def test_a_name_that_would_share_an_unfinished_runs_branch_is_refused(bare):
    bare.stoprule("run", "start", "api-v2")
    for command in [("run", "start", "API-v2"), ("run", "start", "api/v2"), ("headless", "api.v2", "--goal", "Go")]:
        refused = bare.stoprule(*command)
        assert refused.returncode == 1 and "would share its branch with the unfinished run api-v2" in refused.stderr
    bare.stoprule("run", "cancel", "api-v2")
    assert bare.stoprule("run", "start", "api/v2").returncode == 0


def test_every_name_that_is_accepted_makes_a_branch(bare):
    names = ["a..b", "c.lock", "d//e/", "f/.g.", "HEAD", "語" * 64, "𠮷" * 64, "h@{i}"]
    accepted = [name for name in names if bare.stoprule("run", "start", name).returncode == 0]
    assert accepted == names[:-2]
    for run in Store().runs.all():
        bare.git("branch", f"{units.branch_of(run)}-1234567")  # as what an earlier run left is set aside
