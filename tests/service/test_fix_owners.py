"""One blocker, one owner."""

import time

import pytest

from stoprule.core.host_events import HostEvent
from stoprule.hook.dispatch import handle
from stoprule.store.db import Store

BLOCKED = "BLOCKED: the stage login returns 401."
REWORDED = "I could not run the smoke tests because sign-in on staging is broken."
FIXED = "Fixed: I reseeded the stage user, and the login works again."


@pytest.fixture
def owned(a):
    a.report("h1", BLOCKED)
    a.delegate("fixer", "Fix B1.")


def next_words(session):
    return session.fire("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}).context


def test_the_same_problem_across_lanes_sessions_and_worktrees_is_one_blocker(world, a, owned):
    world.git("worktree", "add", "-q", str(world.home / "other"))
    b = world.session("session-b", world.home / "other")
    for session, text in ((a, REWORDED), (b, "Blocked: cannot log in to the staging environment.")):
        assert "already has an owner, fixer. Do not fix it too" in session.report("h2", text).context
        assert not session.stop().outputs
    (blocker,) = world.json("status")["blockers"]
    assert (blocker["reports"], blocker["owner"]) == (3, "fixer")
    a.report("fixer", FIXED)
    assert "B1 (stage) is resolved" in next_words(b)


def test_different_problems_and_different_projects_stay_apart(world, a, owned):
    assert "ours to fix" in a.report("h2", "BLOCKED: the local Redis is not running.").context
    assert "ours to fix" in world.session("session-c", world.home).report("h3", BLOCKED).context
    assert len(world.json("status", "--all")["blockers"]) == 3


def test_a_foreground_fix_helper_owns_the_problem_while_it_works(a, b):
    a.report("h1", BLOCKED)
    a.fire("PreToolUse", tool_name="Agent", tool_input={"prompt": "Fix B1."}, tool_use_id="call-1")
    assert "already has an owner" in b.report("h2", REWORDED).context


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("", "completed"),
        ("", "failed"),
        ("I read the logs.", "completed"),
        ("BLOCKED: no luck.", "completed"),
        ("Fixed the lint errors. I did not get to B1.", "completed"),
        ("Fixed three typos in the README.", "completed"),
    ],
)
def test_an_owner_that_does_not_fix_it_loses_it_and_everyone_is_told(world, a, b, owned, text, status):
    b.report("h2", REWORDED)
    assert "needs an owner again" in a.report("fixer", text, status).context
    (blocker,) = world.json("status")["blockers"]
    assert (blocker["state"], blocker["owner"], blocker["failed_owners"]) == ("open", None, 1)
    assert "needs an owner again" in b.stop().keep_going
    assert not b.stop().outputs


def test_after_three_owners_it_goes_to_a_person_and_holds_nobody(world, a, b):
    a.report("h1", BLOCKED)
    for owner in ("first", "second", "third"):
        a.delegate(owner, "Fix B1.")
        last = a.report(owner, BLOCKED)
    assert "has gone to a person" in last.context
    assert "already with a person" in b.report("h2", REWORDED).context
    assert not a.stop().outputs
    assert not b.stop().outputs
    assert (world.status("blockers")["state"], len(world.json("status")["holds"])) == ("raised", 1)


def test_a_resumed_reporter_that_says_the_same_again_has_failed(world, a):
    a.report("h1", BLOCKED)
    call = {"tool_name": "SendMessage", "tool_input": {"to": "h1", "message": "You own B1."}}
    a.fire("PostToolUse", **call, tool_response={"success": True, "resumedAgentId": "h1"})
    a.report("h1", BLOCKED)
    assert world.status("blockers")["failed_owners"] == 1
    assert a.stop().keep_going


def test_ownership_lapses_with_the_owners_session(a, b, owned):
    b.report("h2", REWORDED)
    a.fire("SessionEnd", reason="other")
    assert "needs an owner again" in b.stop().keep_going


@pytest.mark.parametrize(("minutes", "told"), [(119, "already has an owner"), (121, "ours to fix")])
def test_ownership_lapses_after_two_silent_hours(b, owned, minutes, told):
    report = HostEvent(kind="report", session=b.key, cwd=str(b.cwd), helper="h2", text=REWORDED, audible=True)
    assert told in handle(Store(clock=lambda: time.time() + minutes * 60), [report]).context


def test_a_blocker_without_an_owner_is_mentioned_again(a):
    a.stoprule("run", "start", "login")
    a.report("h1", BLOCKED)
    a.stop()
    assert "B1 (stage) still has no owner" in a.stop().keep_going
    assert "B1 (stage) still has no owner" in a.report("h2", "BLOCKED: the local Redis is not running.").context


def test_a_misjudged_match_can_be_split_off(world, b, owned):
    assert "stoprule blocked split B1" in b.report("h2", REWORDED).context
    b.stoprule("blocked", "split", "B1")
    assert "B2" in b.stop().keep_going
    assert [(each["state"], each["reports"]) for each in world.json("status")["blockers"]] == [
        ("open", 1),
        ("owned", 1),
    ]


def test_a_fix_is_remembered_when_the_problem_returns(a, b, owned):
    a.report("fixer", FIXED)
    assert "reseeded the stage user" in b.report("h2", REWORDED).context
    assert b.stop().keep_going


def test_a_persons_answer_never_comes_back_as_a_remembered_fix(world, a, b):
    a.report("h1", BLOCKED)
    a.stoprule("blocked", "raise", "prod_write", "May we copy the user?", "--blocker", "B1")
    world.stoprule("blocked", "answer", "H1", "Yes, approved.")
    assert "approved" not in b.report("h2", BLOCKED).context


def test_the_projects_known_fix_rides_along(world, a):
    world.configure('[[fixes]]\nwhen = "Listener"\nfix = "Run make listener."')
    assert "Run make listener." in a.report("h1", "BLOCKED: the local listener is down.").context
    assert "Run make listener." not in a.report("h2", BLOCKED).context


def test_a_second_question_about_a_raised_blocker_is_its_own_hold_and_outlives_the_blocker(world, a):
    a.report("h1", BLOCKED)
    a.stoprule("blocked", "raise", "prod_write", "May we migrate?", "--blocker", "B1")
    a.stoprule("blocked", "raise", "irreversible", "May we drop the table?", "--blocker", "B1")
    a.stoprule("blocked", "resolve", "B1", "Reseeded the user.")
    assert [hold["state"] for hold in world.json("status")["holds"]] == ["open", "open"]


def test_a_true_hold_that_nobody_raised_is_mentioned_again_and_named_in_the_escalation(world, a):
    a.stoprule("run", "start", "login")
    a.report("h1", "BLOCKED: permission to use Bash for git push was denied by the user.")
    a.delegate("h2", "Write the docs.")
    a.report("h2", "Written.")
    assert "B1 reads as a true hold, and no person has been asked" in a.stop().keep_going
    a.stop()
    assert "B1 (permission_denied) is open" in a.stop().notice
    a.stoprule("blocked", "raise", "permission_denied", "May we push?")
    assert world.status("blockers")["state"] == "raised"
