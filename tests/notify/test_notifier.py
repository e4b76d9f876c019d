"""The life of the background process, and what it tells of without an event."""

import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from stoprule.core.records import Note
from stoprule.notify import fault as without_store
from stoprule.record import replace
from stoprule.service import outbox
from stoprule.service.outbox import NotifierProcess
from stoprule.store import markers
from stoprule.store.db import Store
from stoprule.system import wake_up
from tests.notify.conftest import notifier_pid, until


@pytest.fixture
def started(monkeypatch):
    """The processes that this one would have started."""
    monkeypatch.setattr(outbox, "_start", lambda module, *_: modules.append(module))
    modules = []
    return modules


def test_it_lives_while_a_run_does_and_has_nothing_of_the_agents(world, a, inbox):
    a.stoprule("run", "start", "login")
    pid = notifier_pid()
    if sys.platform == "linux":
        assert Path(f"/proc/{pid}/cwd").resolve() == world.home
        assert b"session-a" not in Path(f"/proc/{pid}/environ").read_bytes()
    assert a.stop().keep_going
    assert notifier_pid() == pid
    a.stoprule("run", "done")
    until(lambda: not world.is_alive(str(pid)))
    assert [note["event"] for note in inbox()] == ["done"]


@pytest.mark.parametrize(
    "remove", [lambda state: state.rename(state.with_name("moved")), lambda state: shutil.rmtree(state, True)]
)
def test_it_goes_with_its_state_folder(world, a, inbox, remove):
    a.stoprule("run", "start", "login")
    pid = notifier_pid()
    remove(world.state)
    until(lambda: not world.is_alive(str(pid)))


def test_after_a_kill_the_next_event_starts_another_which_sends_what_was_left(world, a, inbox):
    (world.home / "down").touch()
    a.stoprule("run", "start", "login")
    a.stoprule("blocked", "raise", "money", "May we buy the SMS plan?")
    until(lambda: Store().notes.all()[0].tries == 2)
    os.kill(pid := notifier_pid(), signal.SIGKILL)
    until(lambda: not world.is_alive(str(pid)))
    (world.home / "down").unlink()
    a.stop()
    assert inbox(1)[0]["body"] == "May we buy the SMS plan?"


def test_a_failed_notification_is_retried_with_no_further_event(world, a):
    world.configure('[notify]\ncommand = "test -e tried && cat > inbox || { touch tried; false; }"', user=True)
    a.stoprule("run", "start", "login")
    a.stoprule("run", "escalate", "--cause", "code", "The schema is wrong.")
    until(lambda: Store().notes.all()[0].state == "sent")
    assert "The schema is wrong." in (world.home / "inbox").read_text()


@pytest.mark.parametrize(
    ("difference", "from_the_hook", "gives_way"),
    [
        ({"installed_at": 2**63}, False, True),
        ({"network": "another"}, True, True),
        ({"network": "another"}, False, False),
        ({"installed_at": 0}, True, False),
    ],
)
def test_it_gives_way_to_newer_code_and_to_the_hooks_network(
    world, a, inbox, monkeypatch, difference, from_the_hook, gives_way
):
    a.stoprule("run", "start", "login")
    pid, ours = notifier_pid(), replace(NotifierProcess.this(), **difference)
    with monkeypatch.context() as patch:
        patch.setattr(NotifierProcess, "this", lambda: ours)
        outbox.wake_notifier(Store(), from_the_hook)
    if gives_way:
        assert world.is_alive(str(notifier_pid(other_than=pid)))
        until(lambda: not world.is_alive(str(pid)))
    else:
        assert NotifierProcess.running().pid == pid


def test_it_starts_afresh_when_its_own_code_is_replaced(world, a, inbox, tmp_path):
    code = shutil.copytree(Path(outbox.__file__).parents[1], tmp_path / "site/stoprule")
    world.stoprule("run", "start", "login", PYTHONPATH=str(code.parent))
    pid = notifier_pid()
    (code / "service/outbox.py").touch()
    wake_up.wake(outbox.NOTIFIER)
    assert world.is_alive(str(notifier_pid(other_than=pid)))


def test_a_sandboxed_command_only_queues_and_the_hook_then_sends(world, a, inbox, started, monkeypatch):
    world.stoprule("blocked", "raise", "money", "Buy it?", CLAUDE_CODE_SESSION_ID=a.key, SANDBOX_RUNTIME="1")
    monkeypatch.setenv("CODEX_SANDBOX_NETWORK_DISABLED", "1")
    outbox.wake_notifier(Store())
    assert (started, Store().notes.all()[0].tries) == ([], 0)
    a.stop()
    assert inbox(1)[0]["event"] == "hold"


def test_without_a_target_it_never_starts_and_the_user_is_warned(world, a, started):
    assert a.stoprule("run", "start", "login").stdout.count("Nobody will be notified") == 1
    assert world.stoprule("doctor").stdout.count("nobody will be notified") == 1
    outbox.wake_notifier(Store(), from_the_hook=True)
    assert started == []
    world.configure('[notify]\ncommand = "true"', user=True)
    outbox.wake_notifier(Store(), from_the_hook=True)
    assert started == ["stoprule.notify.notifier"]
    assert "ok       notifications" in world.stoprule("doctor").stdout


def test_headless_warns_once_that_nobody_will_be_notified(bare):
    (host := bare.home / "claude").write_text("#!/bin/sh\nexit 1\n")
    host.chmod(0o755)
    done = bare.stoprule("headless", "login", "--goal", "Log in", PATH=f"{bare.home}:{bare.env['PATH']}")
    assert (done.stdout + done.stderr).count("Nobody will be notified") == 1


def test_a_killed_host_is_told_of_and_then_nothing_is_left_running(world, a, inbox, started):
    with (world.home / ".config/stoprule/config.toml").open("a") as config:
        config.write("silence_minutes = 0.01")
    a.stoprule("run", "start", "login")
    (note,) = inbox(1)
    assert (note["event"], note["command"]) == ("silent", "stoprule run resume login")
    assert "no activity" in world.status()["needs_nudge"]
    until(lambda: not NotifierProcess.running())
    outbox.wake_notifier(Store())
    assert started == []


@pytest.mark.parametrize("fault", ["locked", "not a database"])
def test_a_hook_that_fails_on_an_owner_is_told_of_once_without_the_store(bare, inbox, started, fault):
    bare.stoprule("install", "--host", "claude")
    owner = bare.session("session-a")
    bare.stoprule("run", "start", "login", CLAUDE_CODE_SESSION_ID=owner.key, SANDBOX_RUNTIME="1")
    if fault == "locked":
        (lock := sqlite3.connect(bare.state / "stoprule.db")).execute("BEGIN IMMEDIATE")
    else:
        (bare.state / "stoprule.db").write_bytes(b"not a database" * 999)
    assert not owner.stop().outputs
    (note,) = inbox(1)
    assert (note["event"], note["project"]) == ("hook_fault", str(bare.project))
    assert fault in note["body"]
    outbox.tell_of_a_fault(owner.key, ".", "again", is_a_stop=True)
    assert started == []
    os.utime(bare.state / "hook-fault-told", (0, 0))
    outbox.tell_of_a_fault(owner.key, ".", "much later", is_a_stop=True)
    assert started == ["stoprule.notify.fault"]
    assert fault != "locked" or lock.in_transaction


def test_a_config_error_is_no_hook_fault(bare, inbox):
    bare.stoprule("install", "--host", "claude")
    (owner := bare.session("session-a")).stoprule("run", "start", "login")
    bare.configure("mode = observe")
    owner.stop()
    assert inbox(1)[0]["event"] == "bad_config"
    assert not (bare.state / "hook-fault-told").exists()


def test_a_permission_prompt_says_where_to_go_with_a_short_redacted_command(world, a, inbox):
    a.stoprule("run", "start", "login")
    command = "curl -H 'Authorization: Bearer abcDEF123456ghiJKL789' localhost" + " --flag" * 500
    a.fire("PermissionRequest", tool_name="Bash", tool_input={"command": command})
    body = inbox(1)[0]["body"]
    assert "curl -H" in body and f"session session-a, in {world.project}" in body
    assert "abcDEF" not in body and len(body) < 600


def test_a_question_that_met_a_locked_store_is_sent_with_no_further_event(world, a, inbox):
    Store().close()
    with closing(sqlite3.connect(world.state / "stoprule.db")) as lock:
        lock.execute("BEGIN IMMEDIATE")
        a.report("h1", "stoprule: blocked money | May we buy the SMS plan?")
        a.fire("SessionEnd", reason="other")
        assert len(markers.spooled()) == 2
    assert "May we buy the SMS plan?" in inbox(1)[0]["body"]


def test_a_token_and_an_escape_never_leave_in_a_notification(inbox):
    text = "Use ghp_" + "a1B2" * 9 + " on \x1b]0;x\x07a.txt"
    without_store.send_without_store(
        Note(event="parked", project="/\x1b[2Jshop", title=text, body=text, command="a\x1b[2J")
    )
    (note,) = inbox(1)
    assert [note[key] for key in ("title", "body", "project", "command")] == [
        *["Use [redacted] on a.txt"] * 2,
        "/shop",
        "a",
    ]


def test_a_note_can_be_sent_while_no_file_can_be_written(bare):
    os.mkfifo(fifo := bare.home / "inbox")
    bare.configure('[notify]\ncommand = "cat >inbox"', user=True)
    script = "from stoprule.notify import fault; from stoprule.messages.notes import trial\n"
    script += "fault.send_without_store(trial('shop'))"
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as arrived:
        bare.run(["sh", "-c", 'ulimit -f 0; "$0" -B -c "$1"', sys.executable, script]).check_returncode()
        assert "Notifications reach you here." in arrived.read()
