"""Where a real host runs no hook, `doctor` fails; and what it advises works."""

import json
import shutil
from pathlib import Path

import pytest

import stoprule
from stoprule.testing.scenarios import DONE, RUN_HOLD, START, STOP, commit
from stoprule.testing.script import shell
from tests.live.conftest import INSTALLED, on
from tests.live.installs import status, steps, trust_codex_hooks, trust_the_project

MANAGED_ONLY = '{"allowManagedHooksOnly": true}'
HOOKS_OFF = '{"disableAllHooks": true}'


def own_etc(box):
    """The start of a command line that puts the box's folder `etc` over /etc, in the run's private mount namespace."""
    for name in ("passwd", "group", "hosts", "ssl/certs/ca-certificates.crt"):
        if Path("/etc", name).exists():
            shutil.copy(Path("/etc", name), box.write(box.root / "etc" / name, ""))
    return ["sh", "-c", 'mount --bind "$0" /etc && exec "$@"', str(box.root / "etc")]


def sandbox_advice(box):
    findings = json.loads(box.sh("stoprule doctor --json", check=False).stdout)["findings"]
    return [line for each in findings if "cannot start a run" in each["text"] for line in each["fix"].split("\n")[1:]]


def is_held(box, prefix=(), trust=True, **options):
    result = box.execute([*prefix, *box.command("Work.", trust=trust)], main=[START, STOP, DONE, STOP], **options)
    assert result.saw("Run demo started"), result
    return result.saw(RUN_HOLD)


@pytest.mark.parametrize(
    ("host", "file", "text", "setting"),
    [
        on("claude", "../../etc/claude-code/managed-settings.json", MANAGED_ONLY, "allowManagedHooksOnly"),
        on(
            "claude",
            "../../etc/claude-code/managed-settings.d/1.json",
            '{"strictPluginOnlyCustomization": true}',
            "strict",
        ),
        on("codex", "../../etc/codex/requirements.toml", "allow_managed_hooks_only = true", "allow_managed_hooks_only"),
        on("gemini", "../../etc/gemini-cli/settings.json", '{"hooksConfig": {"enabled": false}}', "hooksConfig"),
        on("copilot", "../../etc/github-copilot/managed-settings.json", MANAGED_ONLY, "allowManagedHooksOnly"),
        on("copilot", ".github/copilot/settings.local.json", HOOKS_OFF, "disableAllHooks"),
        on("copilot", ".claude/settings.json", HOOKS_OFF, "disableAllHooks"),
    ],
)
def test_doctor_names_the_setting_that_switches_the_hooks_off(installed, host, file, text, setting):
    box = installed(host)
    box.write(box.home / ".copilot/config.json", json.dumps({"trustedFolders": [str(box.project)]}))
    box.write(file, text)
    doctor = box.execute([*own_etc(box), "stoprule", "doctor"])

    assert not is_held(box, own_etc(box))
    assert doctor.returncode == 1 and f"{Path(file).name} sets `{setting}" in doctor.stdout


@pytest.mark.hosts
def test_gemini_runs_no_hook_in_a_distrusted_folder_under_a_trusted_one(installed):
    box = installed("gemini")
    rules = {str(box.home): "TRUST_FOLDER", str(box.project): "DO_NOT_TRUST"}
    box.write(box.home / ".gemini/trustedFolders.json", json.dumps(rules))
    assert box.ask("Work.", trust=False).returncode == 55  # without a terminal it does not even start

    (step,) = steps(box)
    box.write(box.home / ".gemini/trustedFolders.json", json.dumps(rules | json.loads(step["fix"].split("\n")[1])))
    assert not steps(box) and is_held(box, trust=False)


@pytest.mark.hosts
def test_a_project_install_from_a_linked_worktree_reaches_codex(box):
    codex = box("codex")
    lane = codex.home / "lane"
    printed = codex.sh("git worktree add -q ../lane && cd ../lane && stoprule install --host codex --project").stdout
    assert f"{codex.project}/.codex/hooks.json" in printed
    trust_the_project(codex, lane)
    trust_codex_hooks(codex)
    (step,) = steps(codex, lane)
    codex.sh(step["fix"].split("\n")[1])

    assert not steps(codex, lane) and is_held(codex, trust=False, cwd=lane)


@pytest.mark.hosts
@pytest.mark.parametrize("profile", ["mine", ":read-only"])
def test_the_lines_advised_for_a_codex_permission_profile_open_the_state_folder(installed, profile):
    box = installed("codex")
    file = box.home / ".codex/config.toml"
    rest = file.read_text().partition("[sandbox_workspace_write]")[0] + '[permissions.mine]\nextends = ":read-only"\n'
    file.write_text(f'default_permissions = "{profile}"\n{rest}')

    *top, table, setting = sandbox_advice(box)
    first = top[0] if top else f'default_permissions = "{profile}"'
    file.write_text(f"{first}\n{rest}{table}\n{setting}\n")
    assert not sandbox_advice(box)
    assert box.execute(["codex", "exec", "Work."], main=[START, STOP]).saw("Run demo started")


@pytest.mark.hosts
def test_in_geminis_tool_sandbox_the_advice_works_and_the_run_has_its_owner(installed):
    box = installed("gemini")
    (box.bin / "bwrap").symlink_to(next(INSTALLED.glob("node_modules/@openai/*/vendor/*/codex-resources/bwrap")))
    settings = json.loads((file := box.home / ".gemini/settings.json").read_text())
    settings["security"]["toolSandboxing"] = True
    # The sandbox hides /tmp, and shows the rest read-only. Show it what a test has there in the same way.
    readable = [box.home, Path(stoprule.__file__).parents[2]]
    file.write_text(json.dumps(settings | {"context": {"includeDirectories": list(map(str, readable))}}))
    assert box.ask("Work.", main=[START, STOP]).saw("ask the user to run `stoprule doctor`")
    box.write(box.home / ".gemini/policies/sandbox.toml", "\n".join(sandbox_advice(box)))

    assert not sandbox_advice(box)
    assert is_held(box)


@pytest.mark.parametrize(
    ("file", "start", "cause"),
    [
        ("notes.json", "../lane", "code"),
        (".claude/settings.local.json", "../lane", "decision"),
        (".claude/settings.local.json", "src", "decision"),
        ("../../etc/claude-code/managed-settings.d/1.json", ".", "decision"),
    ],
)
def test_the_hook_runs_no_check_wherever_claude_code_finds_a_sandbox_setting(installed, file, start, cause):
    box = installed("claude")
    box.sh("git worktree add -q ../lane && mkdir src")
    box.write(file, '{"sandbox": {"enabled": true, "excludedCommands": ["*"]}}')
    begin = shell("stoprule run start demo --check '! git ls-files | grep -q one.txt'")
    box.execute([*own_etc(box), *box.command("Work.")], cwd=start, main=[begin, commit("one"), STOP, STOP, STOP])

    assert status(box)["cause"] == cause
