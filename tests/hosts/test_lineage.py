"""Which session a command belongs to, when hosts start one another or give their shells no id."""

import json
import shutil

import pytest

from stoprule import hosts
from stoprule.hosts import lineage

VARIABLES = {
    "claude": "CLAUDE_CODE_SESSION_ID=of-claude",
    "codex": "CODEX_SESSION_ID=of-codex",
    "gemini": "GEMINI_CLI=1",
    "copilot": "COPILOT_AGENT_SESSION_ID=of-copilot",
}


def within(world, host, script, session="of-gemini"):
    """A shell that is named like the host, and sets its variable. Gemini fires its start hook first."""
    (world.home / host).unlink(missing_ok=True)
    (world.home / host).symlink_to(shutil.which("sh"))
    start = json.dumps({"hook_event_name": "SessionStart", "session_id": session, "cwd": str(world.project)})
    hook = f"echo '{start}' | stoprule hook --host gemini" if host == "gemini" else ""
    (file := world.home / f"{len(script)}-{session}.sh").write_text(f"{hook}\nexport {VARIABLES[host]}\n{script}\n:")
    return f"'{world.home / host}' '{file}'"


def owners(world):
    return {run["name"]: run["owner"] for run in world.json("status")["runs"]}


@pytest.mark.parametrize("chain", ["claude codex", "codex claude", "copilot gemini", "gemini claude", "codex copilot"])
def test_the_inner_host_owns_the_run(bare, chain):
    outer, inner = chain.split()
    bare.run(["sh", "-c", within(bare, outer, within(bare, inner, "stoprule run start login"))])
    assert owners(bare) == {"login": f"of-{inner}"}


def test_two_gemini_sessions_in_one_folder_each_own_theirs(bare):
    second = within(bare, "gemini", "stoprule run start two", "second")
    bare.run(["sh", "-c", within(bare, "gemini", f"{second}\nstoprule run start one", "first")])
    assert owners(bare) == {"one": "first", "two": "second"}


def test_a_gemini_without_our_hooks_does_not_borrow_the_outer_session(bare):
    inner = within(bare, "gemini", "stoprule run start login")
    bare.run(["sh", "-c", within(bare, "claude", inner)], STOPRULE_OFF="1")
    assert owners(bare) == {"login": None}


def test_a_shell_that_may_not_list_processes_finds_its_session_by_its_folder(bare, monkeypatch):
    monkeypatch.setattr(lineage, "_ancestors", lambda: iter(()))
    (folder := bare.project / "src").mkdir()
    lineage.note("gemini", "mine", str(bare.project))
    lineage.note("gemini", "elsewhere", str(bare.home / "other"))
    assert lineage.noted("gemini") is None
    monkeypatch.chdir(folder)
    assert lineage.noted("gemini") == "mine"


@pytest.mark.parametrize(
    ("flags", "sandboxed"),
    [
        (["--settings", '{"model": "opus"}'], False),
        (['--settings={"sandbox": {"enabled": true}}'], True),
        (["--settings", "plain.json"], False),
        (["--settings", "missing.json"], True),
    ],
)
def test_claude_codes_settings_flag_is_read_and_counts_as_a_sandbox_if_it_cannot_be(
    tmp_path, monkeypatch, flags, sandboxed
):
    (tmp_path / "plain.json").write_text('{"model": "opus"}')
    monkeypatch.setattr(lineage, "_ancestors", lambda: iter([(7, ["claude", *flags])]))
    (stop,) = hosts.adapter("claude").parse({"hook_event_name": "Stop", "session_id": "s", "cwd": str(tmp_path)})
    assert stop.sandboxed() == sandboxed
