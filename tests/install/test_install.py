import json
import os
import shutil
import stat
import sys
from pathlib import Path

import pytest

import stoprule
from stoprule.store import faults

THEIRS = {
    "model": "opus ü",
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "Odd": "kept", "Empty": []},
    "env": {"A": "1"},
}


@pytest.fixture
def settings(bare):
    (bare.home / ".claude").mkdir()
    return bare.home / ".claude/settings.json"


def install(world, *flags, **options):
    return world.stoprule("install", "--host", "claude", *flags, **options)


def test_install_twice_and_uninstall_leave_a_linked_file_as_it_was(bare, settings):
    real = bare.home / "dotfiles.json"
    real.write_text(original := json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n")
    real.chmod(0o640)
    settings.symlink_to(real)
    assert "held a test stop" in install(bare).stdout
    once = real.read_text()
    assert install(bare).returncode == 0
    assert real.read_text() == once
    assert ["stoprule" in command for command in bare.commands("Stop")] == [False, True]
    assert len(list(settings.parent.glob("skills/stoprule-*/SKILL.md"))) == 3
    assert bare.json("status", "--all")["runs"] == []
    bare.stoprule("uninstall")
    assert (real.read_text(), settings.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (original, True, 0o640)
    assert not list(settings.parent.glob("skills/*"))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{\n  "a": 1,,\n}', "line 2, column 10"),
        ("[]", "must be a JSON object"),
        ('{"hooks": {"Stop": {}}}', "`hooks.Stop` must be a list"),
        ('{"env": {}, "env": {"A": "1"}}', "`env` twice"),
    ],
)
def test_a_bad_settings_file_is_refused_untouched(bare, settings, text, reason):
    settings.write_text(text)
    refused = install(bare)
    assert refused.returncode
    assert reason in refused.stderr
    assert str(settings) in refused.stderr
    assert (settings.read_text(), os.listdir(settings.parent)) == (text, ["settings.json"])


@pytest.mark.parametrize("locked", ["settings.json", "."])
def test_read_only_settings_are_left_alone_and_print_is_named(bare, settings, locked):
    settings.write_text("{}")
    (settings.parent / locked).chmod(0o555)
    refused = install(bare)
    assert (refused.returncode, settings.read_text()) == (1, "{}")
    assert "read-only" in refused.stderr and "`stoprule install --host claude --print`" in refused.stderr


def test_one_read_only_file_does_not_keep_the_hooks_in_another_host(world):
    world.stoprule("install", "--host", "codex")
    (world.home / ".claude/settings.json").chmod(0o444)
    assert "Claude Code was left as it is" in world.stoprule("uninstall").stderr
    assert "stoprule" not in (world.home / ".codex/hooks.json").read_text()


def test_a_settings_file_from_windows_keeps_its_form(bare, settings):
    settings.write_bytes(original := json.dumps(THEIRS, indent="\t", ensure_ascii=False).encode("utf-8-sig"))
    settings.write_bytes(original := original.replace(b"\n", b"\r\n"))
    install(bare)
    assert len(bare.commands("Stop")) == 2
    bare.stoprule("uninstall")
    assert settings.read_bytes() == original


def test_a_project_entry_holds_no_path_and_is_harmless_without_stoprule(bare):
    install(bare, "--project")
    text = (bare.project / ".claude/settings.json").read_text()
    assert not any(path in text for path in (str(bare.home), sys.prefix, stoprule.__path__[0]))
    shutil.rmtree(bare.home / ".local")
    bare.env["PATH"] = "/usr/bin:/bin"
    for event in json.loads(text)["hooks"]:
        for command in bare.commands(event, "Agent") + bare.commands(event, "Bash"):
            done = bare.run(["sh", "-c", command], stdin="{}")
            assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not bare.state.exists()


def test_a_project_entry_works_for_a_teammate_who_never_ran_install(bare):
    install(bare, "--project")
    shutil.rmtree(bare.home / ".local")
    session = bare.session("session-a")
    assert session.report("h1", "BLOCKED: the stage login returns 401.").context
    assert bare.guard.exists()
    assert session.stop().keep_going


def test_an_edited_skill_is_kept(bare):
    install(bare)
    skill = bare.home / ".claude/skills/stoprule-run/SKILL.md"
    skill.write_text(edited := skill.read_text().replace("Commit each", "Push each"))
    assert "Kept your edited" in install(bare).stdout
    bare.stoprule("uninstall")
    assert skill.read_text() == edited


def test_it_works_under_odd_paths_and_moved_folders(bare):
    odd = bare.home / "Zoë's $tools dir"
    shutil.copytree(stoprule.__path__[0], odd / "lib/stoprule")
    bare.env |= {"STOPRULE_HOME": str(odd / "state"), "CLAUDE_CONFIG_DIR": str(odd / "claude")}
    bare.env["PYTHONPATH"] = str(odd / "lib")
    assert "held a test stop" in install(bare).stdout
    assert "$tools dir/lib" in (odd / "state/guard.sh").read_text()
    assert (odd / "claude/settings.json").exists()
    assert not bare.state.exists()
    assert not (bare.home / ".claude").exists()


def test_the_store_is_private(world, a):
    a.stoprule("run", "start", "login")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (world.state, world.state / "stoprule.db")] == [0o700, 0o600]


def test_doctor_names_each_problem_and_mends_it(bare):
    assert "stoprule install" in bare.stoprule("doctor").stdout
    install(bare)
    session = bare.session("session-a")
    session.stoprule("run", "start", "login")
    shutil.rmtree(bare.state / "open")
    shutil.rmtree(bare.home / ".claude/skills")
    file = bare.home / ".claude/settings.json"
    file.write_text(file.read_text().replace('"SubagentStop"', '"Renamed"'))
    problems = [f["subject"] for f in bare.json("doctor")["findings"] if f["level"] == "problem" and f["fix"]]
    assert problems == ["registration", "store"]
    assert bare.stoprule("doctor", "--fix").returncode == 0
    assert session.stop().keep_going
    assert "Renamed" not in file.read_text()


@pytest.mark.parametrize(("version", "code"), [("2.1.131", 1), ("2.1.132", 0)])
def test_doctor_checks_the_hosts_version(world, version, code):
    program = Path(world.home, "claude")
    program.write_text(f"#!/bin/sh\necho '{version} (Claude Code)'\n")
    program.chmod(0o755)
    world.env["PATH"] = f"{world.home}:{world.env['PATH']}"
    done = world.stoprule("doctor")
    assert (done.returncode, "2.1.132" in done.stdout) == (code, True)


@pytest.mark.parametrize(
    ("name", "text", "check"),
    [("Makefile", "test: build\n", "make test"), ("package.json", '{"scripts": {"test": "jest"}}', "npm test")],
)
def test_init_writes_the_projects_test_command_and_overwrites_nothing(bare, name, text, check):
    (bare.project / name).write_text(text)
    bare.stoprule("init")
    assert f'test = "{check}"' in (bare.project / "stoprule.toml").read_text()
    assert bare.stoprule("run", "start", "login").returncode == 0
    assert bare.stoprule("init").returncode == 1


def test_doctor_sees_hooks_switched_off_in_the_local_settings(world):
    (world.project / ".claude").mkdir()
    (world.project / ".claude/settings.local.json").write_text('{"disableAllHooks": true}')
    assert "settings.local.json sets `disableAllHooks`" in world.stoprule("doctor").stdout


def test_an_unknown_name_in_detector_off_is_mentioned_and_stops_nothing(world, a):
    world.configure('[detector]\noff = ["made-do"]')
    a.stoprule("run", "start", "login")
    assert a.stop().keep_going
    assert "switch nothing off: made-do" in world.stoprule("doctor").stdout


def test_faults_are_still_counted_after_their_log_has_rotated(bare):
    for _ in range(300):  # 180 KB
        faults.record("It failed. " * 60)
    assert len(faults.since(0)) == 300
    faults.archive()
    assert not faults.since(0)
