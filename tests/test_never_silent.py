"""Every way in which a run can stop moving, as docs/never-silent.md lists them: work goes on, or a person is told."""

import json
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from stoprule.store.db import Store
from stoprule.system import wake_up
from tests.headless.conftest import Night
from tests.units.conftest import Shop

ROOT = Path(__file__).parents[1]
GOES_ON = None
STAGE = "stoprule: blocked stage | the stage login returns 401"


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def listen(world, silence=60):
    command = "cat >>told; echo >>told"
    world.configure(f'backoff_seconds = 0.01\n[notify]\ncommand = "{command}"\nsilence_minutes = {silence}', user=True)
    (world.home / "told").touch()


def told(world):
    return [json.loads(line)["event"] for line in (world.home / "told").read_text().splitlines()]


def assert_told_once(world, event):
    """A notifier with nothing left to wait for leaves, and after that nothing more can be sent."""
    until(lambda: (world.home / "told").read_text().endswith("\n"))
    world.stoprule("run", "cancel", "login")
    until(lambda: not wake_up.wake("notifier") and not Store().notes.queued())
    assert told(world) == [event]


def stops(a, times):
    return [a.stop().keep_going for _ in range(times)][-1]


def woken(a, then=lambda: None, event="Stop", **fields):
    with a.start_waiter(event, **fields) as waiter:
        try:
            until(lambda: wake_up.wake(f"session {a.key}") or waiter.poll() is not None)
            then()
            return waiter.wait(90) == 2
        finally:
            waiter.kill()


def works(a):
    stops(a, 2), a.stage.commit()
    return stops(a, 1)


def waits_for_anothers_fix(a):
    b = a.stage.session("session-b")
    b.report("h1", STAGE), b.delegate("fixer", "Fix B1."), a.report("h2", STAGE), stops(a, 1)
    return woken(a, then=lambda: (stops(a, 3), b.report("fixer", "stoprule: fixed B1 | reseeded")))


def spends_its_budget(a):
    a.stoprule("run", "resume", "--max-starts", "1"), a.delegate("h1", "Write the docs."), stops(a, 2)


def fails_its_gate(a):
    for _ in range(2):
        a.stage.commit(), a.stoprule("run", "done")


def meets_a_locked_store(a):
    with closing(sqlite3.connect(a.stage.state / "stoprule.db")) as lock:
        lock.execute("BEGIN IMMEDIATE")
        stops(a, 1)


def meets_a_damaged_store(a):
    a.stage.state.joinpath("stoprule.db").write_bytes(b"not a database" * 999)
    for journal in a.stage.state.glob("stoprule.db-*"):
        journal.unlink()
    stops(a, 2)


def git_fails(a):
    a.stage.project.joinpath(".git/HEAD").write_text("junk")
    stops(a, 2)


IN_A_SESSION = {
    "it stops after progress": (works, GOES_ON),
    "it stops once without": (lambda a: stops(a, 2), GOES_ON),
    "another session owns its blocker": (waits_for_anothers_fix, GOES_ON),
    "a usage limit, with a waiter": (lambda a: woken(a, event="StopFailure", error="rate_limit"), GOES_ON),
    "it stalls": (lambda a: stops(a, 4), "escalated"),
    "it spends its budget": (spends_its_budget, "escalated"),
    "it runs out of fix rounds": (fails_its_gate, "escalated"),
    "it escalates": (lambda a: a.stoprule("run", "escalate", "--cause", "code", "Stuck."), "escalated"),
    "only a question is left": (lambda a: (a.stoprule("blocked", "raise", "money", "Buy it?"), stops(a, 3)), "hold"),
    "a usage limit, with no waiter": (lambda a: a.fire("StopFailure", error="rate_limit"), "api_failure"),
    "a rejected login": (lambda a: a.fire("StopFailure", error="authentication_failed"), "api_failure"),
    "a permission prompt": (
        lambda a: a.fire("PermissionRequest", tool_name="Bash", tool_input={}),
        "permission_prompt",
    ),
    "its agent pauses it": (lambda a: a.stoprule("run", "pause"), "paused"),
    "its agent cancels it": (lambda a: a.stoprule("run", "cancel"), "cancelled"),
    "its session ends": (lambda a: a.fire("SessionEnd", reason="other"), "owner_gone"),
    "the host is killed": (lambda a: None, "silent"),
    "a helper hangs": (lambda a: (a.delegate("h1", "Write the docs."), a.stop(running="h1")), "silent"),
    "the config has a mistake": (lambda a: (a.stage.configure("mode = off"), stops(a, 2)), "bad_config"),
    "the store is locked": (meets_a_locked_store, "hook_fault"),
    "the store is damaged": (meets_a_damaged_store, "hook_fault"),
    "git fails": (git_fails, "hook_fault"),
}

DONE = "stoprule run done >&2"
UNDER_HEADLESS = {
    "a session ends": (["commit", "true", DONE], "done"),
    "a usage limit": (["api_error 429", DONE], "done"),
    "the host hangs": (["hang", f"while :; do echo busy; sleep 0.2; done & {DONE}; kill $!"], "done"),
    "it stalls": (["true"], "escalated"),
    "only a question is left": (["stoprule blocked raise money 'Buy it?'"], "hold"),
    "a rejected login": (["api_error 401"], "escalated"),
    "the host is killed": (["kill -9 $$"], "escalated"),
    "the runner is killed": (["kill -9 $PPID"], "owner_gone"),
    "the runner gets SIGHUP": (["kill -HUP $PPID; hang"], "owner_gone"),
    "the runner gets SIGTERM": (["kill -TERM $PPID; hang"], "owner_gone"),
}

MINE = 'cd $checkout; echo mine >"$unit.txt"'
IN_ITS_CHECK = "test -s app.py && if test -e A.txt; then {}; fi"
# For each row: what unit A's agent does, what else the project has, and what is sent. Unit B needs nothing.
UNDER_A_PLAN = {
    "A unit asks a question": ("stoprule blocked raise money 'Buy it?'", {}, "hold"),
    "A unit stalls": ("true", {}, "parked escalated"),
    "A unit never finishes": ("echo $n >>work.txt; commit", {"config": "max_unit_sessions = 2"}, "parked escalated"),
    "A unit reaches its share of the money": (
        "commit; cost=20",
        {"config": "max_unit_dollars = 5"},
        "parked escalated",
    ),
    "A unit waits for another, which does not help": ("stoprule run park 'Needs B.'", {}, "parked escalated"),
    "A unit cannot fix its blocker": (f"say='{STAGE} | tried: a reseed'", {}, "parked escalated"),
    "A unit's host crashes": ("kill -9 $$", {}, "parked escalated"),
    "A unit's worktree is deleted": (['cd ..; rm -rf "$OLDPWD"', "land"], {}, "done"),
    "A unit commits nothing": ("touch draft; claim", {}, "parked escalated"),
    "A unit stays red": ("touch bad; land", {}, "parked escalated"),
    "A unit makes a check hang": (
        "land",
        {"check": IN_ITS_CHECK.format("tail -f /dev/null"), "config": "check_minutes = 0.05"},
        "parked escalated",
    ),
    "A unit changes what a check runs": (
        "touch bad; echo true >check.sh; land",
        {"check": "sh check.sh", "check.sh": "test -s app.py && ! test -e bad"},
        "hold",
    ),
    "The runner is killed during a landing": (
        "echo $PPID >~/runner; land",
        {"check": IN_ITS_CHECK.format("kill -9 $(cat ~/runner)")},
        "owner_gone",
    ),
    "Your new commits conflict or are red": (
        "land; cd $checkout; touch bad; git add bad; git commit -qm Mine",
        {},
        "left_out done",
    ),
    "Your branch cannot be fast-forwarded": (f"land; {MINE}", {}, "done"),
    "`setup` fails": ("land", {"config": "setup = 'exit 3'"}, "escalated"),
    "A service does not start": ("land", {"config": "services.web = 'exit 3'"}, "escalated"),
}

ELSEWHERE = {
    "A unit conflicts with what has landed": "test_a_conflict_goes_back_to_its_unit_and_its_marks_never_land",
    "Several units meet one blocker": "test_after_three_owners_a_person_is_asked_once",
    "Three units in a row stall or crash": "test_a_crash_parks_its_unit_and_three_in_a_row_stop_the_run",
    "The commit signer is locked": "test_a_locked_signer_is_one_stop",
    "A commit hook or a git filter hangs": "test_a_commit_hook_that_hangs_stops_the_run_with_nothing_lost",
    "A service dies": "test_a_service_that_dies_is_started_again_by_itself_and_is_up_after_ready",
    "The plan has more units than the budget has starts": "test_more_units_than_starts_are_named_at_the_start",
    "The plan grows past its size limit": "test_a_plan_that_grows_past_the_limit_in_the_night_is_refused",
    "The state folder's disk stays full": (
        "test_a_runner_whose_state_disk_stays_full_tells_the_person_without_the_store"
    ),
    "A question meets a locked store": "test_a_question_that_met_a_locked_store_is_sent_with_no_further_event",
    "The clock is set back": "test_a_clock_that_is_set_back_delays_nothing",
    "You reply to a `parked` notification": "test_a_reply_to_a_parked_unit_reaches_that_unit_alone",
    "An admin has disabled the seat": "test_a_seat_that_an_admin_has_disabled_does_not_pass_with_time",
    "The host bills an API key": "test_one_line_says_that_an_api_key_is_billed",
    "A title holds a token, or a file's name an escape": (
        "test_a_token_in_a_title_and_escapes_in_a_files_name_are_shown_nowhere"
    ),
}


@pytest.mark.parametrize("way", IN_A_SESSION)
def test_in_a_session(bare, way):
    act, event = IN_A_SESSION[way]
    bare.stoprule("install", "--host", "claude")
    (a := bare.session("session-a")).stoprule("run", "start", "login", "--check", "false")
    listen(bare)
    went_on = act(a)
    if event is GOES_ON:
        assert went_on and bare.status()["state"] == "active" and not Store().notes.all()
        return
    if event == "silent":
        listen(bare, silence=0.002)
        bare.stoprule("status")
    assert_told_once(bare, event)


@pytest.mark.parametrize("way", UNDER_HEADLESS)
def test_under_headless(bare, way):
    turns, event = UNDER_HEADLESS[way]
    Night(bare).turns(*turns)
    listen(bare)
    bare.stoprule("headless", "login", "--goal", "Log in", *["--idle-timeout", "3s"] * (way == "the host hangs"))
    assert_told_once(bare, event)


@pytest.mark.parametrize("way", UNDER_A_PLAN)
def test_under_a_plan(bare, way):
    turns, project, events = UNDER_A_PLAN[way]
    (shop := Shop(bare)).plan("A B", **project)
    shop.agents(A=turns)
    listen(bare)
    bare.stoprule("headless", "login", "--plan", "PLAN.md", "--keep-going")
    until(lambda: (bare.home / "told").read_text().endswith("\n"))
    is_unmerged = bool(bare.status()["unmerged"])
    bare.stoprule("run", "cancel", "login")
    if "blocker" in way:  # the notifier would go on watching it
        bare.stoprule("blocked", "dismiss", "B1", "The run is cancelled.")
    until(lambda: not wake_up.wake("notifier") and not Store().notes.queued())
    assert sorted(told(bare)) == sorted(events.split())
    assert not is_unmerged or "git merge stoprule-run/login" in (bare.home / "told").read_text()
    assert is_unmerged == way.startswith("Your")


def test_each_row_of_the_later_tables_has_its_test():
    page = (ROOT / "docs/never-silent.md").read_text().partition("## Units")[2]
    rows = dict(re.findall(r"(?m)^\| (?!What happens)(.*?) \|.*\| (.*?) ?\|$", page))
    assert rows.keys() == UNDER_A_PLAN.keys() | ELSEWHERE.keys()
    for way, (_, _, events) in UNDER_A_PLAN.items():
        assert re.findall(r"`(\w+)`", rows[way]) == events.split(), way
    tests = "".join(file.read_text() for file in ROOT.glob("tests/*/test_*.py"))
    assert [name for name in ELSEWHERE.values() if f"def {name}(" not in tests] == []
