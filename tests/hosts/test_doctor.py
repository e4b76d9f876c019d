"""`doctor` never passes while no hook can fire. tests/live/test_doctor.py checks the hosts themselves."""

import json

import pytest

from stoprule import hosts
from stoprule.install.site import Site


def vital_steps(world, monkeypatch, host, folder=None):
    monkeypatch.chdir(folder or world.project)
    return [step for step in Site(hosts.setup(host)).steps() if step.vital]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


@pytest.mark.parametrize(
    ("rules", "trusted"),
    [
        ({}, False),
        ({"": "TRUST_FOLDER"}, True),
        ({"/shop/src": "TRUST_PARENT"}, True),
        ({"/sho": "TRUST_FOLDER"}, False),
        ({"": "TRUST_FOLDER", "/shop": "DO_NOT_TRUST"}, False),
        ({"/shop": "TRUST_FOLDER", "": "DO_NOT_TRUST"}, True),
    ],
)
def test_geminis_longest_trust_rule_decides_for_the_users_hooks_too(bare, monkeypatch, rules, trusted):
    write(bare.home / ".gemini/trustedFolders.json", {f"{bare.home}{path}": level for path, level in rules.items()})
    assert bool(vital_steps(bare, monkeypatch, "gemini")) != trusted


def test_a_project_cannot_switch_geminis_folder_trust_off(bare, monkeypatch):
    off = {"security": {"folderTrust": {"enabled": False}}}
    write(bare.project / ".gemini/settings.json", off)
    assert vital_steps(bare, monkeypatch, "gemini")
    write(bare.home / ".gemini/settings.json", off)
    assert not vital_steps(bare, monkeypatch, "gemini")


def test_nobody_is_advised_to_trust_their_home_folder(bare, monkeypatch):
    assert [step.lines for step in vital_steps(bare, monkeypatch, "gemini", bare.home)] == [["stoprule doctor"]]
    write(bare.home / ".gemini/trustedFolders.json", {str(bare.project): "TRUST_FOLDER"})
    assert not vital_steps(bare, monkeypatch, "gemini", bare.home)


def test_a_codex_approval_of_another_hook_in_the_same_position_does_not_count(bare, monkeypatch):
    (site := Site(hosts.setup("codex"))).install()
    (bare.home / ".codex/config.toml").write_text(f'[hooks.state."{site.path}:stop:0:0"]\ntrusted_hash = "sha256:0"')
    assert "9 of stoprule's are waiting" in vital_steps(bare, monkeypatch, "codex")[0].why


def test_a_settings_file_that_cannot_be_read_is_named(bare, monkeypatch):
    write(file := bare.project / ".github/copilot/settings.local.json", {})
    file.write_text('{\n"disableAllHooks": true,,}')
    (step,) = vital_steps(bare, monkeypatch, "copilot")
    assert str(file) in step.why and "line 2" in step.lines[0]


@pytest.mark.parametrize(
    "text", ["sandbox_workspace_write.writable_roots = [1]", 'default_permissions = "a"\npermissions.a.filesystem = 3']
)
def test_a_codex_setting_of_the_wrong_type_opens_no_folder(bare, text):
    write(file := bare.home / ".codex/config.toml", {})
    file.write_text(text)
    assert str(bare.state) in Site(hosts.setup("codex")).steps()[-1].lines[-1]


def test_a_host_without_our_hooks_is_not_examined(world):
    write(world.home / ".gemini/settings.json", {"hooksConfig": {"enabled": False}})
    assert world.json("doctor")["ok"]


@pytest.mark.parametrize(
    ("config", "env", "ok"),
    [
        ('mode = "observe"', {}, True),
        ('mode = "off"', {}, False),
        ("", {"STOPRULE_OFF": "1"}, False),
        ("", {"CLAUDE_CODE_SIMPLE": "1"}, False),
    ],
)
def test_it_fails_while_the_hook_is_switched_off(world, config, env, ok):
    world.configure(config)
    assert world.json("doctor", **env)["ok"] == ok
