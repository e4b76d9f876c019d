import json
import os
import queue
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from stoprule.core.records import Note
from stoprule.notify import sender, targets
from stoprule.store.db import Store
from tests.notify.conftest import until


@pytest.fixture
def server(world):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.answering.wait(30)
            self.send_response(status := server.status)
            self.end_headers()
            server.inbox.put((status, message))

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.status, server.inbox, server.answering = 200, queue.Queue(), threading.Event()
    server.answering.set()
    server.url = f"json://127.0.0.1:{server.server_port}/secret-path"
    world.configure(f'[notify]\nurls = ["{server.url}"]', user=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def settled(tries):
    """The notes, once the notifier has made this many tries."""
    until(lambda: sum(note.tries for note in Store().notes.all()) >= tries)
    return Store().notes.all()


def test_a_true_hold_reaches_the_person_once_and_nobody_waits_for_delivery(world, a, server):
    a.stoprule("run", "start", "login")
    server.answering.clear()
    for _ in range(2):
        a.stoprule("blocked", "raise", "money", "May we buy the SMS plan?")
    assert a.stop().keep_going
    assert server.inbox.empty()
    server.answering.set()
    _, message = server.inbox.get(timeout=30)
    assert message["title"] == "shop: H1 needs your decision (money)"
    for part in ("May we buy the SMS plan?", str(world.project), "Run: login", "stoprule blocked answer H1"):
        assert part in message["message"]
    assert [note.state for note in settled(1)] == ["sent"]


def test_a_failed_delivery_is_shown_by_doctor_and_retried_on_request(world, a, server):
    server.status = 500
    a.stoprule("run", "start", "login")
    a.stoprule("blocked", "raise", "money", "May we buy the SMS plan?")
    settled(2)
    report = world.stoprule("doctor").stdout
    assert "1 not delivered" in report
    assert "secret-path" not in report
    server.status = 200
    assert world.stoprule("notify", "--retry").returncode == 0
    assert [note.state for note in settled(3)] == ["sent"]
    assert world.status("holds")["state"] == "open"


def test_a_retry_skips_the_targets_that_have_it(world, server):
    world.configure(f'[notify]\nurls = ["{server.url}"]\ncommand = "test -e ready"', user=True)
    with Store() as store:
        store.save(Note(event="done", project="shop", title="Done", body="All green."))
    sender.flush(store)
    (world.home / "ready").touch()
    assert world.stoprule("notify", "--retry").returncode == 0
    assert (server.inbox.qsize(), settled(2)[0].state) == (1, "sent")


@pytest.mark.parametrize(
    ("act", "event"),
    [
        (lambda a: a.stoprule("run", "done"), "done"),
        (lambda a: a.stoprule("run", "pause"), "paused"),
        (lambda a: a.stoprule("run", "cancel"), "cancelled"),
        (lambda a: [a.stop() for _ in range(2)], "escalated"),
        (lambda a: a.fire("StopFailure", error="rate_limit"), "api_failure"),
        (lambda a: a.fire("PermissionRequest", tool_name="Bash", tool_input={}), "permission_prompt"),
        (lambda a: a.fire("SessionEnd", reason="other"), "owner_gone"),
    ],
)
def test_a_command_gets_each_event_once_as_json(world, a, act, event):
    world.configure('[notify]\ncommand = "cat >> inbox"', user=True)
    a.stoprule("run", "start", "login")
    act(a), act(a)
    assert len(settled(1)) == 1
    message = json.loads((world.home / "inbox").read_text())
    assert (message["event"], message["run"], message["project"]) == (event, "login", str(world.project))
    assert message["command"].startswith("stoprule ")


def test_a_persons_own_pause_notifies_nobody(world, a):
    world.configure('[notify]\ncommand = "cat >> inbox"', user=True)
    a.stoprule("run", "start", "login")
    world.stoprule("run", "pause")
    assert settled(0) == []


def test_the_test_message_says_which_target_failed(world, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        urls = [server.url, f"json://127.0.0.1:{closed.getsockname()[1]}", "nonsense"]
        world.configure(f"[notify]\nurls = {json.dumps(urls)}", user=True)
        assert [target["sent"] for target in world.json("notify")] == [True, False, False]
    assert server.inbox.get_nowait()[1]["title"] == "shop: stoprule test"


@pytest.mark.parametrize(("ending", "error"), [("", None), ("; wait", "no answer in 1 seconds")])
def test_a_notifier_that_leaves_a_child_returns_and_the_child_is_ended(bare, monkeypatch, ending, error):
    monkeypatch.setattr(targets, "SECONDS", 1 if error else 30)
    os.mkfifo(alive := bare.home / "alive")
    watcher = os.open(alive, os.O_RDONLY | os.O_NONBLOCK)
    target = targets.Target("test", command=f"exec 9> alive; sleep 600 & true{ending}")
    assert target.send(Note(event="test", project="shop", title="", body="")) == error
    os.set_blocking(watcher, True)
    assert os.read(watcher, 1) == b""  # it ends only when no process holds the pipe


def test_an_answer_makes_the_run_resumable_and_reaches_the_agent_at_its_next_event(world, a):
    a.stoprule("run", "start", "login")
    a.stoprule("blocked", "raise", "money", "May we buy the SMS plan?")
    a.stop(), a.stop()
    assert world.stoprule("status").stdout.startswith("Needs you\n  H1")
    assert world.stoprule("blocked", "answer", "H1", "No, use email.", cwd=world.home).returncode == 0
    assert (world.status()["state"], world.status("holds")["state"]) == ("paused", "answered")
    assert "No, use email." in a.fire("UserPromptSubmit", prompt="continue").context
    assert "No, use email." not in a.stop().keep_going
    assert world.status()["state"] == "active"


def test_an_answer_whose_next_event_is_a_stop_holds_it_once(world, a):
    a.stoprule("blocked", "raise", "money", "May we buy the SMS plan?")
    world.stoprule("blocked", "answer", "H1", "No, use email.")
    assert "No, use email." in a.stop().keep_going
    assert not a.stop().outputs


def test_one_kind_of_idleness_does_not_mute_another(world, a):
    world.configure('[notify]\ncommand = "true"', user=True)
    a.stoprule("run", "start", "login")
    a.fire("PermissionRequest", tool_name="Bash", tool_input={})
    a.fire("StopFailure", error="rate_limit")
    assert [note.event for note in settled(2)] == ["permission_prompt", "api_failure"]
