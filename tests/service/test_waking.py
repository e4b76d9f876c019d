"""The waiter, started by its registered command as the host would start it."""

import contextlib
import json
import subprocess
import time

import pytest

from stoprule.core import blockers
from stoprule.record import replace
from stoprule.store.db import Store
from stoprule.system import wake_up

STAGE = "stoprule: blocked stage | the stage login returns 401 | tried: nothing"
WAKE = "<task-notification>\n<summary>Stop hook feedback</summary>\n</task-notification>"


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def waiter(world):
    """Starts a session's waiter. With `idle`, it returns once that is listening."""
    started = []
    world.env["CLAUDE_CODE_SESSION_ATTENDED"] = "1"

    def start(session, event="Stop", idle=True, env=None, **fields):
        (command,) = world.commands(event, background=True)
        env = world.env | {"CLAUDE_CODE_SESSION_ID": session.key} | (env or {})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(process := subprocess.Popen(["sh", "-c", command], env=env, text=True, **pipes))
        payload = {"hook_event_name": event, "session_id": session.key, "cwd": str(session.cwd), **fields}
        with contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.write(json.dumps(payload))
        if idle:
            until(lambda: wake_up.wake(f"session {session.key}") or process.poll() is not None)
            with Store():  # the waiter begins to listen inside its first transaction
                assert process.poll() is None
        return process

    yield start
    for process in started:
        with process:
            process.kill()


def woken_with(process):
    assert process.wait(90) == 2
    return process.stderr.read()


def left(process):
    return (process.wait(90), process.stderr.read()) == (0, "")


@pytest.fixture
def asked(a):
    """A run that has stopped on its question."""
    a.stoprule("run", "start", "login")
    a.stoprule("blocked", "raise", "money", "Buy the SMS plan?")
    a.stop(), a.stop()


def test_an_answer_wakes_the_session_once_and_its_run_goes_on(world, a, asked, waiter):
    process = waiter(a)
    assert "session has received it" in world.stoprule("blocked", "answer", "H1", "Yes\x1b[2J", USER="ada").stdout
    assert 'The answer from ada, at a terminal: "Yes"' in woken_with(process)
    assert world.status()["state"] == "active"
    assert not a.fire("UserPromptSubmit", prompt=WAKE).outputs
    assert "Yes" not in a.stop().keep_going


def test_an_answer_that_lands_before_the_waiter_starts_is_not_lost(world, a, asked, waiter):
    assert 'type "continue" in its session' in world.stoprule("blocked", "answer", "H1", "Yes").stdout
    assert "Yes" in woken_with(waiter(a, idle=False))


def test_there_is_one_waiter_to_a_session_and_it_leaves_when_nothing_is_left(world, a, asked, waiter):
    first = waiter(a)
    assert left(waiter(a, idle=False)) and first.poll() is None
    world.stoprule("run", "cancel")
    a.fire("UserPromptSubmit", prompt="No.")
    a.stoprule("blocked", "answer", "H1", "No.")
    assert left(first)


@pytest.mark.parametrize("ending", ["SessionEnd", "killed host"])
def test_it_goes_with_its_session(a, asked, waiter, ending):
    process = waiter(a)
    a.fire(ending, reason="clear") if ending == "SessionEnd" else process.stderr.close()
    assert process.wait() == 0


@pytest.mark.parametrize(
    "how",
    [
        {"env": {"CLAUDE_CODE_SESSION_ATTENDED": "0"}},
        {"env": {"AI_AGENT": "claude-code_2-1-99_harness"}},
        {"env": {"STOPRULE_OFF": "1"}},
        {"cursor_version": "2.0"},
        {"session_id": "a nested host's"},
        {"cwd": None, "session_id": None},
    ],
    ids=str,
)
def test_it_leaves_at_once_where_the_host_would_wait_for_it(a, asked, waiter, how):
    assert left(waiter(a, idle=False, **how))


@pytest.mark.parametrize("broken", ["python=", "root=", "case"])
def test_a_removed_or_damaged_install_wakes_nobody(world, a, asked, waiter, broken):
    world.stoprule("blocked", "answer", "H1", "Yes")
    script = world.guard.with_name("waiter.sh")
    script.write_text(script.read_text().replace(f"\n{broken}", f"\n{broken}/gone"))
    assert waiter(a, idle=False).wait() == 0


def test_a_message_wakes_an_escalated_run_with_a_fresh_count(world, a, waiter):
    a.stoprule("run", "start", "login")
    a.stop(), a.stop(), a.stop()
    process = waiter(a)
    world.stoprule("run", "tell", "login", "Try the other library.")
    assert "Try the other library." in woken_with(process)
    assert [bool(a.stop().keep_going) for _ in range(3)] == [True, True, False]


def test_a_resume_from_a_terminal_wakes_the_owner(world, a, waiter):
    a.stoprule("run", "start", "login")
    world.stoprule("run", "pause")
    process = waiter(a)
    assert "has been woken" in world.stoprule("run", "resume").stdout
    assert "was resumed by" in woken_with(process) and world.status()["next"] is None


def test_a_run_that_a_person_paused_stays_paused(world, a, asked, waiter):
    process = waiter(a)
    world.stoprule("run", "pause")
    for command in (("blocked", "answer", "H1", "Yes"), ("run", "tell", "login", "Later.")):
        assert "is paused. To go on, run `stoprule run resume login`" in world.stoprule(*command).stdout
    a.fire("SessionEnd", reason="other")
    assert left(process) and world.status()["state"] == "paused"


@pytest.mark.parametrize(
    ("outcome", "words"), [("stoprule: fixed B1 | reseeded", "is resolved"), ("", "needs an owner")]
)
def test_a_run_waits_for_a_blocker_that_another_session_owns(world, a, b, waiter, outcome, words):
    b.report("h1", STAGE)
    b.delegate("fixer", "Fix B1.")
    a.stoprule("run", "start", "login")
    a.report("h2", STAGE)
    a.stop()
    process = waiter(a)
    assert not any(a.stop().outputs for _ in range(3))
    assert (world.status()["state"], world.status()["reason"]) == ("waiting", "B1 is being fixed by fixer")
    b.report("fixer", outcome)
    assert words in woken_with(process) and world.status()["state"] == "active"


def test_the_waiter_itself_ends_a_wait_for_an_owner_that_has_gone_silent(world, a, b, waiter):
    b.report("h1", STAGE)
    b.delegate("fixer", "Fix B1.")
    a.stoprule("run", "start", "login")
    a.report("h2", STAGE)
    process = waiter(a)
    a.stop(), a.stop()
    with Store() as store:
        store.save(replace(store.blockers[1], owner_heard=store.now - blockers.SILENCE + 0.5))
        store.wake(f"session {a.key}")
    assert "has been silent for two hours" in woken_with(process)


def test_a_usage_limit_is_waited_out_and_nobody_is_paged_until_it_has_lasted_too_long(world, a, waiter):
    world.configure('backoff_seconds = 0.02\nbackoff_hours = 0.00001\n[notify]\ncommand = "true"', user=True)
    a.stoprule("run", "start", "login")
    for _ in range(2):
        a.fire("StopFailure", error="rate_limit")
        assert "limit is over" in woken_with(waiter(a, "StopFailure", idle=False, error="rate_limit"))
        assert world.status()["state"] == "active"
    waiter(a, "StopFailure", error="rate_limit")
    assert until(lambda: world.status()["cause"]) == "environment"
    assert [note.event for note in Store().notes.all() if note.state != "cancelled"] == ["escalated"]


def test_a_persons_prompt_cancels_a_back_off_and_a_rejected_login_starts_none(world, a, waiter):
    world.configure("backoff_seconds = 600")
    a.stoprule("run", "start", "login")
    waiter(a, "StopFailure", error="authentication_failed")
    assert world.status()["state"] == "active"
    assert left(waiter(a, "StopFailure", idle=False, error="rate_limit"))
    assert (world.status()["state"], world.status()["next"]) == ("paused", None)
    a.fire("UserPromptSubmit", prompt="Use the other model.")
    assert (world.status()["state"], Store().runs[1].retry_at) == ("active", None)


def test_a_chained_wait_counts_only_while_it_lives_and_its_end_wakes_the_session(world, a, waiter):
    command = "stoprule run wait -- 'until test -e ../go; do sleep 0.05; done' && sleep 0"
    shells = [{"type": "shell", "status": "running", "command": command}]
    a.stoprule("run", "start", "login")
    assert a.stop(background_tasks=shells).keep_going
    process = waiter(a)
    env = world.env | {"CLAUDE_CODE_SESSION_ID": a.key}
    with subprocess.Popen(["sh", "-c", command], env=env, cwd=world.project):
        try:
            until(lambda: wake_up.is_present(f"wait {a.key}"))
            assert not a.stop(background_tasks=shells).outputs
        finally:
            (world.home / "go").touch()
    assert "has ended" in woken_with(process)
    assert a.stop(background_tasks=shells).keep_going


def sleeps_on(session, process):
    session.fire("SessionEnd", reason="other")
    return left(process)


def test_after_a_takeover_an_answer_wakes_only_the_new_owner(world, a, b, asked, waiter):
    old = waiter(a)
    b.stoprule("run", "resume", "login")
    b.stop(), b.stop()
    new = waiter(b)
    world.stoprule("blocked", "answer", "H1", "Yes")
    assert "Yes" in woken_with(new) and not a.stop().keep_going and sleeps_on(a, old)


def test_after_a_takeover_the_new_owner_hears_of_the_fix_that_its_run_waits_for(world, a, b, waiter):
    b.report("h1", STAGE), b.delegate("fixer", "Fix B1.")
    a.stoprule("run", "start", "login"), a.report("h2", STAGE), a.fire("SessionEnd", reason="clear")
    (c := world.session("session-c")).stoprule("run", "resume", "login")
    process = waiter(c)
    c.stop(), c.stop()
    b.report("fixer", "stoprule: fixed B1 | reseeded")
    assert "is resolved" in woken_with(process)
    assert [marker.name for marker in (world.state / "open").iterdir()] == [c.key]


def test_the_command_in_a_nudges_notification_wakes_the_session(world, a, waiter):
    a.stoprule("run", "start", "login")
    a.fire("StopFailure", error="authentication_failed")
    process = waiter(a)
    assert "has been woken" in world.stoprule(*world.status()["next"].split()[1:]).stdout
    assert woken_with(process) and world.status()["next"] is None


def test_an_answer_to_any_of_its_questions_lets_a_run_go_on(world, a, asked, waiter):
    a.stoprule("blocked", "raise", "prod_write", "May we migrate?")
    process = waiter(a)
    world.stoprule("blocked", "answer", "H2", "Yes")
    assert woken_with(process) and world.status()["state"] == "active"


@pytest.mark.parametrize("ending", [("run", "cancel"), ("run", "escalate", "--cause", "code", "Stuck.")], ids=" ".join)
def test_an_answer_wakes_no_session_whose_run_stays_stopped(world, a, asked, waiter, ending):
    process = waiter(a)
    world.stoprule(*ending)
    assert "No live session received it" in world.stoprule("blocked", "answer", "H1", "Yes").stdout
    assert sleeps_on(a, process)


def test_cancelling_a_child_wakes_its_owner_for_the_parent(world, a, waiter):
    a.stoprule("run", "start", "parent"), a.stoprule("run", "start", "child", "--parent", "parent")
    process = waiter(a)
    world.stoprule("run", "cancel", "child")
    assert "Run parent is not finished" in woken_with(process)


def test_an_answer_is_kept_for_the_next_session_if_the_host_has_gone(world, a, asked, waiter):
    process = waiter(a)
    with Store() as store:  # the waiter cannot look until the host is gone and the answer is there
        process.stderr.close()
        store.save(replace(store.sessions[a.key], mail=["The answer."], wakes=True))
    assert (process.wait(90), Store().sessions[a.key].mail) == (0, ["The answer."])
