"""A host's process and its log, with a shell script as the host."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stoprule import hosts
from stoprule.errors import BadInput
from stoprule.headless import session_log
from stoprule.headless.host import HostProcess
from stoprule.headless.session_log import SessionLog
from stoprule.hosts.launch import Launch

TOKEN = "ghp_" + "aB3dE6gH9j" * 4
KEY = ["-----BEGIN RSA PRIVATE KEY-----", *["plain words inside"] * 30, "-----END RSA PRIVATE KEY-----"]


class Watched(set):
    watch, forget = set.add, set.remove


def start(script, log=None, reaper=None, prompt="Go.", **fields):
    launcher = hosts.launcher("mine", ["sh", "-c", script, "sh", "{prompt}"])
    return HostProcess(launcher, Launch(prompt, "s", **fields), Watched() if reaper is None else reaper, log)


def finish(host):
    assert not host.listen(3600)
    host.end()
    return host.outcome


@pytest.fixture
def log(tmp_path):
    return SessionLog(str(tmp_path / "logs/1.log"))


def text(log):
    return Path(log.path).read_text()


def test_a_command_gets_its_prompt_folder_and_variables_and_its_last_output_is_its_message(tmp_path):
    (folder := tmp_path / "lane").mkdir()
    script = r'printf "%s|" "$1" "$2" "$PWD" "$UNIT" "$STOPRULE_SESSION_ID" "$(cat)"; printf "\n\033[1mBye\033[0m\n\n"'
    host = start(script, prompt="$(id) {prompt} é", args=["-v"], folder=str(folder), environment={"UNIT": "Form"})
    outcome = finish(host)
    assert outcome.last_message == f"$(id) {{prompt}} é|-v|{folder}|Form|s||\nBye"
    assert (outcome.failure, outcome.session) == (None, None)


@pytest.mark.parametrize("script", ["echo No key. >&2; exit 3", "echo No key.; exit 3"])
def test_a_command_that_exits_with_an_error_has_crashed(log, script):
    outcome = finish(start(script, log))
    assert (outcome.failure, outcome.error) == ("crash", "No key.")
    assert text(log).endswith("ended\n    It exited with code 3.\n    No key.\n")


def test_a_command_needs_a_place_for_the_prompt():
    with pytest.raises(BadInput, match=r"hosts.mine.*\{prompt\}"):
        hosts.launcher("mine", ["opencode", "run"])


def test_hosts_run_side_by_side_and_a_child_left_behind_keeps_none_waiting():
    reaper, script = Watched(), 'tail -f /dev/null & echo "$1"'
    with ThreadPoolExecutor(8) as pool:
        outcomes = pool.map(lambda n: finish(start(script, reaper=reaper, prompt=str(n))), range(24))
        assert [outcome.last_message for outcome in outcomes] == [*map(str, range(24))]
    assert not reaper


def test_no_host_starts_if_the_runner_dies_before_the_reaper_knows_of_it(tmp_path):
    program = """if True:
        import os, types
        from stoprule import hosts
        from stoprule.headless.host import HostProcess
        from stoprule.hosts.launch import Launch
        reaper = types.SimpleNamespace(watch=lambda group: (print(group, flush=True), os._exit(9)))
        HostProcess(hosts.launcher("mine", ["touch", "{prompt}"]), Launch("started", "s"), reaper)"""
    group = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.strip()
    subprocess.run(["sh", "-c", f"while ps -o stat= -p {int(group)} | grep -qv Z; do sleep 0.05; done"], timeout=60)
    assert not (tmp_path / "started").exists()


def test_the_log_can_be_read_while_the_host_works_and_only_by_its_user(log):
    host = start("echo Working; exec tail -f /dev/null", log)
    while "Working" not in text(log):
        assert host.listen(0.05)
    host.end()
    assert host.outcome.failure is None
    assert [line.rpartition("] ")[2] for line in text(log).splitlines()] == (
        ["told", "    Go.", "printed", "    Working", "ended", "    The runner ended it."]
    )
    assert [path.stat().st_mode & 0o777 for path in (Path(log.path), Path(log.path).parent)] == [0o600, 0o700]


@pytest.mark.parametrize(
    ("lines", "secret"),
    [
        (KEY, "inside"),
        (['"name": "DB_PASSWORD",', '"value": "hunter2"'], "hunter2"),
        (["The token:", "x7Kq2mZ9pL4v"], "x7Kq"),
        ([f"{TOKEN[:9]}\x1b[1m{TOKEN[9:]}"], TOKEN[-8:]),
    ],
)
def test_a_secret_is_redacted_whole_or_line_by_line(log, lines, secret):
    for line in ["Before", *lines, "After"]:
        log.write("printed", line)
    log.write("said", "\n".join(["Before", *lines, "After"]))
    assert secret not in text(log) and "\x1b" not in text(log)
    assert text(log).count("Before") == text(log).count("After") == 2


def test_an_output_keeps_its_end_and_no_cut_bares_a_secret(log):
    for padding in range(1960, 2000, 5):
        log.write("output", f"{'start ' * 9999}{TOKEN}\n{'.' * padding}end")
    assert text(log).count(".end") == 8 and TOKEN[-6:] not in text(log) and len(text(log)) < 20_000


def test_text_cannot_pose_as_an_entry(log):
    log.write("output", "a\r\n[12:00:00] told\u2028[12:00:00] told")
    assert sum(line.startswith("[") for line in text(log).splitlines()) == 1


def test_a_long_log_keeps_its_start_and_its_end(log, monkeypatch):
    monkeypatch.setattr(session_log, "SIZE", 4000)
    for number in range(500):
        log.write("said", f"Step {number} é")
        assert os.path.getsize(log.path) <= 4000
    assert "Step 0 " in text(log) and "Step 499 " in text(log) and text(log).count(session_log.CUT) == 1
    assert Path(log.path).stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_does_not_stop_the_session():
    assert finish(start("echo Done", SessionLog("/dev/full"))).last_message == "Done"
