"""The shell guard starts an interpreter only when the event matters."""

import json
import shutil
import sys

import pytest

REPORT = "<task-notification>\n<task-id>h1</task-id>\n<result>Done.</result>\n</task-notification>"


@pytest.fixture(params=["id in the environment", "id in the payload alone"])
def starts_python(request, world):
    spy, calls, guard = world.home / "spy", world.home / "calls", world.guard
    spy.write_text(f"#!/bin/sh\ncat > '{calls}'\n")
    spy.chmod(0o755)

    def fire(session, event, **fields):
        real = guard.read_text()
        guard.write_text(real.replace("\nroot=", f"\npython='{spy}'\nroot="))
        calls.unlink(missing_ok=True)
        payload = json.dumps({"session_id": session.key, "cwd": str(session.cwd), **fields})
        env = {"CLAUDE_CODE_SESSION_ID": session.key} if "environment" in request.param else {}
        done = world.run(["sh", "-c", world.commands(event, "Bash")[0]], session.cwd, payload, **env)
        guard.write_text(real)
        assert (done.returncode, done.stderr) == (0, "")
        assert not calls.exists() or calls.read_text().strip() == payload
        return calls.exists()

    return fire


def test_with_nothing_open_only_a_report_starts_python(starts_python, a):
    assert not starts_python(a, "Stop")
    assert not starts_python(a, "UserPromptSubmit", prompt="Add a login page")
    assert not starts_python(a, "PreToolUse", tool_input={"command": "stoprule status"})
    assert not starts_python(a, "SessionStart")
    assert starts_python(a, "UserPromptSubmit", prompt=REPORT + " $(touch x) `touch x` \\n\nPAYLOAD\n" + "y" * 9000)
    assert not (a.cwd / "x").exists()


def test_a_long_payload_arrives_whole_and_only_if_it_matters(starts_python, a):
    pasted = "Fix the stoprule ü \\ line.\n" * 40_000
    assert not starts_python(a, "UserPromptSubmit", prompt=pasted)
    assert starts_python(a, "UserPromptSubmit", prompt=REPORT + pasted)
    assert not starts_python(a, "PreToolUse", tool_input={"command": pasted})
    assert starts_python(a, "PreToolUse", tool_input={"command": pasted}, agent_id="h1")


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_neither_the_payloads_layout_nor_the_users_grep_settings_hide_a_report(world, a, shell):
    prompt = REPORT.replace("Done.", "BLOCKED: the stage login returns 401.")
    fields = {"hook_event_name": "UserPromptSubmit", "session_id": a.key, "cwd": str(a.cwd), "prompt": prompt}
    argv, env = [shutil.which(shell), "-c", world.commands("UserPromptSubmit")[0]], {"GREP_OPTIONS": "--color=always"}
    assert "B1" in world.run(argv, stdin=json.dumps(fields, indent=2), PATH=str(world.home), **env).stdout


def test_another_sessions_work_starts_none(starts_python, a, b):
    a.stoprule("run", "start", "login")
    assert starts_python(a, "Stop")
    assert starts_python(a, "UserPromptSubmit", prompt="stop")
    assert not starts_python(b, "Stop")
    assert not starts_python(b, "UserPromptSubmit", prompt="stop")


def test_an_ownerless_run_starts_it_only_in_its_checkout_and_only_once(starts_python, world, a):
    world.stoprule("run", "start", "login")
    (neighbour := world.home / "shop2").mkdir()
    assert not starts_python(world.session("session-c", neighbour), "Stop")
    assert starts_python(a, "Stop")
    a.stop()
    assert not starts_python(a, "Stop")


def test_the_open_folder_goes_with_the_last_thing_open(world, a):
    a.stoprule("run", "start", "login")
    a.report("h1", "BLOCKED: the stage login returns 401.")
    a.stoprule("run", "done")
    assert a.stop().keep_going
    a.stop()
    assert not any((world.state / folder).exists() for folder in ("open", "watch", "mail"))


def test_a_session_id_that_is_no_file_name_still_works(world):
    odd = world.session("../../we ird/ü")
    odd.stoprule("run", "start", "login")
    assert odd.stop().keep_going
    assert [marker.name for marker in (world.state / "open").iterdir()] == [".all"]


@pytest.mark.parametrize(
    ("event", "said"),
    [("Stop", ""), ("UserPromptSubmit", "Done."), ("UserPromptSubmit", "stoprule: blocked local | Redis is down")],
)
def test_the_hook_loads_only_the_cheapest_of_the_standard_library(world, a, event, said):
    def loaded(argv, stdin=""):
        done = world.run([sys.executable, "-IS", "-X", "importtime", "-c", *argv], stdin=stdin)
        return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}, done.stdout

    import stoprule

    world.configure('[checks]\ntest = "true"')
    a.stoprule("run", "start", "login")
    prompt = REPORT.replace("Done.", said)
    payload = json.dumps({"hook_event_name": event, "session_id": a.key, "cwd": str(a.cwd), "prompt": prompt})
    launch = f"import sys; sys.path.append({stoprule.__path__[0][:-9]!r}); from stoprule.hook.main import main; main()"
    a.fire("UserPromptSubmit", prompt="Go on.")  # caches the config
    modules, output = loaded([launch], payload)
    floor, _ = loaded(["import __future__, _json, _sqlite3, fcntl, gc, itertools, os, select, time"])
    assert "functools" not in modules
    assert {name for name in modules - floor if not name.startswith("stoprule")} == set()
    assert ("stoprule.detect.prose" in modules, bool(output)) == (said == "Done.", said != "Done.")
