"""Installing into several hosts."""

import hashlib
import json
import re
import sys
from pathlib import Path

import pytest

import stoprule
from stoprule import hosts
from stoprule.install.site import Site

COMMENTED = '{\n  // mine\n  "ui": {"theme": "http://not/a/comment"} /* too */\n}\n'


@pytest.fixture
def machine(bare):
    """It has no host on PATH, whatever this one has."""
    (tools := bare.home / "bin").mkdir()
    for name in ("git", "sh"):
        (tools / name).symlink_to(bare.run(["which", name]).stdout.strip())
    bare.env["PATH"] = str(tools)
    return bare


def installed():
    return [name for name in hosts.NAMES if Site(hosts.setup(name)).has_hooks()]


def write(world, name, text):
    (path := world.home / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_projects_entries_for_codex_never_change():
    """Codex stops running an entry that differs from the one its user trusted."""
    entries = json.dumps([Site(hosts.setup("codex"), project).entries() for project in (None, "/project")])
    assert hashlib.sha256(entries.encode()).hexdigest()[:16] == "ea2e51294d0abdf1"


@pytest.mark.parametrize("host", hosts.NAMES)
def test_each_released_entry_is_still_registered_in_its_place(host):
    """Projects commit the entries, so they outlive a release."""
    released = json.loads((Path(__file__).parent / f"released-entries/{host}.json").read_text())
    today = Site(hosts.setup(host)).entries()
    assert {event: today[event][: len(entries)] for event, entries in released.items()} == released


def test_no_command_has_a_variable_that_gemini_would_replace():
    for command in Site(hosts.setup("gemini")).commands():
        assert not re.search(r"\$\w|\$\{\w+\}|:-", command)


@pytest.mark.parametrize("host", hosts.NAMES)
def test_each_command_exits_0_in_silence_with_stoprule_gone(machine, host):
    for gate in ("open", "watch", "mail"):
        (machine.state / gate).mkdir(parents=True)
    for entry in (entry for entries in Site(hosts.setup(host)).entries().values() for entry in entries):
        done = machine.run(["sh", "-c", entry.get("bash") or entry["hooks"][0]["command"]], stdin="{}")
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("host", "command"), [("codex", "stoprule status"), ("copilot", "stoprule status"), ("gemini", "make test")]
)
def test_a_stop_and_a_command_start_no_python_while_another_session_has_a_run(replay_for, bare, host, command):
    replay = replay_for(host)
    bare.stoprule("run", "start", "login", STOPRULE_SESSION_ID="another")
    guard = bare.guard
    guard.write_text(guard.read_text().replace(sys.executable, "/bin/false"))  # starting it would be a fault
    payload = json.dumps({"session_id": "mine", "cwd": str(bare.project), "tool_input": {"command": command}})
    for registration, registered in zip(replay.site.host.registrations, replay.site.commands(), strict=True):
        if registration.gate != "always":
            assert not bare.run(["sh", "-c", registered], stdin=payload).stdout and not bare.faults()


@pytest.mark.parametrize(
    ("host", "name"), [("codex", "subagent-11"), ("gemini", "stop-07"), ("copilot", "subagent-11")]
)
def test_a_held_stop_loads_none_of_the_slow_modules(replay_for, bare, host, name):
    replay = replay_for(host)
    replay.start_run()
    event, payload = replay.payload(name)
    launch = f"import sys; sys.path.append({stoprule.__path__[0][:-9]!r}); from stoprule.hook.main import main; main()"
    argv = [sys.executable, "-IS", "-X", "importtime", "-c", launch, "--host", host, "--event", event]
    done = bare.run(argv, stdin=json.dumps(payload))
    assert "block" in done.stdout
    assert not {"typing", "dataclasses", "pathlib", "subprocess"} & set(done.stderr.split())


def test_install_finds_the_hosts_by_program_or_folder(machine):
    write(machine, "bin/codex", "").chmod(0o755)
    (machine.home / ".copilot").mkdir()
    done = machine.stoprule("install")
    assert (done.returncode, installed()) == (0, ["codex", "copilot"])
    assert f'    [sandbox_workspace_write]\n    writable_roots = ["{machine.state}"]' in done.stdout
    assert not (machine.home / ".codex/config.toml").exists()


def test_with_no_host_found_it_says_so_and_installs_for_claude_code(machine):
    assert "No agent CLI was found" in machine.stoprule("install").stdout
    assert installed() == ["claude"]


@pytest.mark.parametrize(("text", "reason"), [(COMMENTED, "has comments"), ("// mine\n{,}", "line 2, column 2")])
def test_one_file_that_is_refused_leaves_every_file_alone(machine, text, reason):
    (machine.home / ".claude").mkdir()
    path = write(machine, ".gemini/settings.json", text)
    done = machine.stoprule("install")
    assert (done.returncode, path.read_text()) == (2, text) and reason in done.stderr
    assert not list((machine.home / ".claude").iterdir())


def test_a_codex_config_that_is_not_toml_is_named(machine):
    write(machine, ".codex/config.toml", "model = \n")
    assert "line 1, column 9" in machine.stoprule("install").stdout


def test_entries_pasted_into_a_file_with_comments_are_accepted(machine):
    printed = machine.stoprule("install", "--host", "gemini", "--print").stdout
    assert not (machine.home / ".gemini").exists()
    path = write(machine, ".gemini/settings.json", text := f"// mine\n{printed}")
    assert "already in" in machine.stoprule("install").stdout
    assert machine.json("doctor", GEMINI_CLI_TRUST_WORKSPACE="true")["ok"] and path.read_text() == text


def test_shared_skills_go_with_the_last_host_that_reads_them(machine):
    for host in ("codex", "copilot"):
        machine.stoprule("install", "--host", host)
    machine.stoprule("uninstall", "--host", "copilot")
    assert not (machine.home / ".copilot/hooks/stoprule.json").exists()
    assert len(list((machine.home / ".agents/skills").iterdir())) == 3
    machine.stoprule("uninstall", "--host", "codex")
    assert not (machine.home / ".agents/skills").exists()


@pytest.mark.parametrize(
    ("host", "variable", "files"),
    [
        ("codex", "CODEX_HOME", ["hooks.json"]),
        ("gemini", "GEMINI_CLI_HOME", [".gemini/settings.json", ".agents/skills"]),
        ("copilot", "COPILOT_HOME", ["hooks/stoprule.json", "skills"]),
    ],
)
def test_a_hosts_own_variable_moves_its_files(machine, host, variable, files):
    machine.stoprule("install", "--host", host, **{variable: str(machine.home / "moved")})
    assert all((machine.home / "moved" / name).exists() for name in files) and not installed()


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude", ".claude/settings.json", '{"sandbox": {"enabled": true}}'),
        ("claude", "shop/.claude/settings.local.json", '{"sandbox": {"enabled": true}}'),
        ("claude", "shop/.claude/settings.local.json", '{"sandbox": {"enabled": true},}'),
        ("gemini", "shop/.gemini/settings.json", '{"security": {"toolSandboxing": true}} // on'),
        ("copilot", ".copilot/settings.json", '{"sandbox": {"enabled": true}}'),
    ],
)
def test_a_sandbox_setting_is_looked_up_only_when_asked_for(bare, host, name, text):
    setup = hosts.setup(host)
    payload = {"hook_event_name": setup.registrations[0].event, **setup.sample_stop("s", str(bare.project))}
    (stop,) = hosts.adapter(host).parse(payload)
    assert not stop.sandboxed()
    write(bare, name, text)
    assert stop.sandboxed()


def test_doctor_live_says_what_it_cannot_do(machine):
    assert "There is no host to run" in machine.stoprule("doctor", "--live").stderr
    write(machine, "bin/codex", "#!/bin/sh\n: >~/started").chmod(0o755)
    done = machine.stoprule("doctor", "--live")  # `unshare` is not on this PATH
    assert done.returncode == 1 and "No host was started" in done.stderr and "can still prove" in done.stderr
    assert not (machine.home / "started").exists()
