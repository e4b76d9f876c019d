"""Many processes on one store, and processes that die at any point."""

import importlib
import json
import os
import pkgutil
import random
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import stoprule
from stoprule.config.settings import Settings
from stoprule.hook import main as hook
from stoprule.service import reading, runs
from stoprule.store import faults, history, markers
from stoprule.store.db import Store
from stoprule.system import git

BLOCKED = "<agent-message from='h'>\nBLOCKED: the stage login returns 401, try {}.\n</agent-message>"
STEPS = {"Connection.execute", "Cursor.fetchall", "open", "replace", "mkdir", "unlink", "rmdir", "listdir"}


def start(world, session):
    store = Store()
    runs.start(store, session, runs.RunRequest(git.locate(str(world.project)), session), Settings())
    store.close()


def test_32_sessions_at_once_get_the_right_verdicts_and_lose_no_event(world):
    def play(number):
        session = world.session(f"s{number}")
        session.report("h1", "BLOCKED: the stage login returns 401.")
        return [bool(session.stop().keep_going) for _ in range(4)]

    for number in range(0, 32, 2):
        start(world, f"s{number}")
    with ThreadPoolExecutor(32) as pool:
        results = list(pool.map(play, range(32)))
    assert results == [[True, True, True, False], [True, False, False, False]] * 16
    kinds = [event["kind"] for event in history.events(Store())]
    assert [kinds.count(kind) for kind in ("fire", "stop", "escalated", "blocker")] == [32, 16 * 4 + 16, 16, 1]


def test_32_sessions_can_create_the_store_at_once(world):
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda n: world.session(f"s{n}").report("h1", "BLOCKED: Redis is down."), range(32)))
    assert json.loads(world.stoprule("status", "--json").stdout)["blockers"][0]["reports"] == 32


def fork_hook(payload, die_at):
    """Run the hook in a child that is killed just before its nth call into SQLite or the system."""

    def count(frame, event, function):
        nonlocal die_at
        if event == "c_call" and function.__qualname__ in STEPS:
            die_at -= 1
            if not die_at:
                os.kill(os.getpid(), signal.SIGKILL)

    with tempfile.TemporaryFile("w+") as stdin, open(os.devnull, "w") as stdout:
        json.dump(payload, stdin)
        stdin.seek(0)
        if not (child := os.fork()):
            sys.stdin, sys.stdout, sys.argv = stdin, stdout, ["hook", "--via", "user"]
            sys.setprofile(count)
            hook.main()
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_500_killed_hooks_leave_a_whole_store_and_no_missing_marker(world):
    for module in pkgutil.walk_packages(stoprule.__path__, "stoprule."):
        if module.name.split(".")[1] in ("hook", "core", "service", "messages", "detect"):
            importlib.import_module(module.name)  # once here, so that the children die at work and not while loading
    reading.read(BLOCKED, Settings())
    chance, killed = random.Random(1), 0
    for session in "abc":
        start(world, session)
    while killed < 500:
        event = chance.choice(
            [
                {"hook_event_name": "Stop", "background_tasks": [{"type": "subagent", "id": "h"}]},
                {"hook_event_name": "UserPromptSubmit", "prompt": chance.choice(["stop", "resume"])},
                {"hook_event_name": "UserPromptSubmit", "prompt": BLOCKED.format(killed)},
                {"hook_event_name": chance.choice(["SessionEnd", "SessionStart"])},
            ]
        )
        payload = event | {"session_id": chance.choice("abcd"), "cwd": str(world.project)}
        killed += fork_hook(payload, die_at=chance.randrange(1, 110))
        store = Store()
        store.db.execute("PRAGMA synchronous = OFF")
        present = markers.present()
        for name, text in markers.wanted(store.db).items():
            assert set(text.splitlines()) <= set(present[name].splitlines())
        store.close()
    assert faults.damage() is None
    store = Store()
    fires = [event for event in history.events(store) if event["kind"] == "fire"]
    assert len(fires) == len(store.detections.all()) == sum(each.reports for each in store.blockers.all()) > 0
    start(world, "a")
    assert world.session("a").stop().keep_going
