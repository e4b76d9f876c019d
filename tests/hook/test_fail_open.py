"""Whatever goes wrong, the hook exits 0 and holds nobody."""

import json
import resource
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from stoprule import limits


@pytest.fixture
def owner(bare):
    bare.stoprule("install", "--host", "claude")
    session = bare.session("session-a")
    session.stoprule("run", "start", "login")
    return session


def stop_payload(session, **fields):
    return json.dumps({"hook_event_name": "Stop", "session_id": session.key, "cwd": str(session.cwd), **fields})


def assert_let_go(done):
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    "stdin",
    ["", "{", "[]", "null", '{"hook_event_name": "Stop"}', '{"hook_event_name": "New", "session_id": "a"}', "[" * 9999],
    ids=range(7),
)
def test_bad_input_is_let_go_and_logged(bare, stdin):
    assert_let_go(bare.stoprule("hook", "--host", "claude", stdin=stdin))
    assert "1 in the last 7 days" in bare.stoprule("doctor").stdout


@pytest.mark.parametrize("flags", [["--bogus"], ["--host"], ["--host", "nobody"], ["--host", "claude", "--x", "y"]])
def test_an_unknown_flag_is_let_go_and_logged(bare, owner, flags):
    assert_let_go(bare.stoprule("hook", *flags, stdin=stop_payload(owner)))
    assert bare.faults()


def test_a_damaged_store_is_set_aside_and_doctor_says_so(bare, owner):
    (bare.state / "stoprule.db").write_bytes(b"not a database" * 999)
    assert not owner.stop().outputs
    (kept,) = bare.state.glob("damaged-*/stoprule.db")
    assert kept.read_bytes() == b"not a database" * 999
    assert f"set aside in {kept.parent}" in bare.stoprule("doctor").stdout
    owner.stoprule("run", "start", "login")
    assert owner.stop().keep_going


def test_a_locked_store_is_let_go(bare, owner):
    lock = sqlite3.connect(bare.state / "stoprule.db")
    lock.execute("BEGIN IMMEDIATE")
    assert not owner.stop().outputs
    assert "locked" in bare.faults()
    lock.close()
    assert "0 of 2" in owner.stop().keep_going


def test_a_full_disk_is_let_go(bare, owner):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    options = {"env": bare.env, "input": stop_payload(owner), "capture_output": True, "text": True}
    assert_let_go(subprocess.run([sys.executable, "-m", "stoprule", "hook"], preexec_fn=no_room, **options))
    assert "0 of 2" in owner.stop().keep_going


def test_a_read_only_store_is_let_go_and_the_cli_names_the_host_setting(bare, owner):
    def read_only(*argv, stdin=""):
        remount = ["unshare", "-rm", "sh", "-c", 'mount -o bind,ro "$0" "$0" && exec "$@"', str(bare.state)]
        return bare.run([*remount, *argv], stdin=stdin, CLAUDE_CODE_SESSION_ID=owner.key)

    if not shutil.which("unshare") or read_only("true").returncode:
        pytest.skip("this machine has no mount namespaces")
    assert_let_go(read_only("sh", "-c", bare.commands("Stop")[0], stdin=stop_payload(owner)))
    refused = read_only("stoprule", "run", "pause")
    assert refused.returncode == 1
    assert "sandbox.filesystem.allowWrite" in refused.stderr


def test_a_bad_config_is_let_go_and_doctor_names_it(bare, owner):
    bare.configure("mode = observe")
    assert not owner.stop().outputs
    assert "stoprule.toml is not valid TOML" in bare.stoprule("doctor").stdout
    assert "a config error" in bare.status()["needs_nudge"]


def test_an_oversized_payload_is_let_go_and_logged(bare, owner):
    assert not owner.stop("x" * limits.PAYLOAD).outputs
    assert bare.faults().count("than the limit") == 1


@pytest.mark.parametrize("gone", ["python", "root"])
def test_a_removed_install_holds_nobody_and_doctor_mends_it(bare, owner, gone):
    guard = bare.guard
    guard.write_text(guard.read_text().replace(f"\n{gone}=", f"\n{gone}=/gone"))
    path, bare.env["PATH"] = bare.env["PATH"], "/usr/bin:/bin"
    assert not owner.stop().outputs
    assert not owner.report("h1", "BLOCKED: the stage login returns 401.").outputs
    bare.env["PATH"] = path
    assert "could not run stoprule" in bare.stoprule("doctor").stdout
    assert bare.stoprule("doctor", "--fix").returncode == 0
    assert owner.stop().keep_going


def test_a_damaged_guard_holds_nobody(bare, owner):
    bare.guard.write_text("if ((( then")
    assert not owner.stop().outputs


def test_a_payload_with_a_bom_and_crlf_gives_the_same_verdict(bare, owner):
    payload = "\ufeff" + json.dumps(json.loads(stop_payload(owner)), indent=1).replace("\n", "\r\n")
    assert "Run login" in bare.run(["sh", "-c", bare.commands("Stop")[0]], stdin=payload).stdout


def test_a_stop_never_opens_the_transcript(bare, owner):
    bare.run(["mkfifo", "transcript"])  # opening it would hang
    assert owner.stop(transcript_path=str(bare.project / "transcript")).keep_going


def test_a_report_that_meets_a_locked_store_is_kept_and_its_stop_is_still_held(bare, owner):
    b, token = bare.session("session-b"), "ghp_" + "a1B2" * 9
    with closing(sqlite3.connect(bare.state / "stoprule.db")) as lock, ThreadPoolExecutor() as pool:
        lock.execute("BEGIN IMMEDIATE")
        start = pool.submit(owner.fire, "SubagentStart", agent_id="h2", agent_type="general-purpose")
        assert not b.report("h1", f"stoprule: blocked stage | the login rejects {token}").outputs
        assert "stoprule: blocked KIND" in start.result().context
    assert not any(token in file.read_text() for file in (bare.state / "spool").iterdir())
    bare.stoprule("hook", stdin=stop_payload(owner))
    assert [bool(b.stop().keep_going) for _ in range(2)] == [True, False]
    assert (bare.status("blockers")["reports"], bare.status()["budget"]["starts"]["used"]) == (1, 2)
    assert not bare.faults() and not list((bare.state / "spool").iterdir())


def test_a_report_is_kept_when_the_store_cannot_even_be_opened(bare):
    bare.stoprule("install", "--host", "claude")
    with closing(sqlite3.connect(bare.state / "stoprule.db")) as unmigrated:
        unmigrated.executescript("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")
        assert not bare.session("a").report("h1", "stoprule: blocked local | Redis is down").outputs
    assert "B1" in bare.session("a").stop().keep_going and not bare.faults()
