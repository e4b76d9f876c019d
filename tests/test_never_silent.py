"""Every way in which a run can stop moving, as docs/waking.md lists them: work goes on, or a person is told once."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from stoprule.store.db import Store
from stoprule.system import bell
from tests.headless.conftest import Night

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
    until(lambda: not bell.ring("notifier") and not Store().notes.queued())
    assert told(world) == [event]


def stops(a, times):
    return [a.stop().keep_going for _ in range(times)][-1]


def woken(a, then=lambda: None, event="Stop", **fields):
    with a.start_waiter(event, **fields) as waiter:
        try:
            until(lambda: bell.ring(f"session {a.key}") or waiter.poll() is not None)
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
