"""The plugin, installed from this repository into the real Claude Code."""

import json
import sys
from pathlib import Path

import pytest

import stoprule
from stoprule import hosts
from stoprule.install.site import Site
from stoprule.testing.scenarios import RUN_HOLD, START, STOP

REPOSITORY = Path(__file__).parents[2]
MISSING = "does nothing until the `stoprule` command is on PATH"


@pytest.fixture
def plugged(claude_box):
    claude_box.sh(f"claude plugin marketplace add '{REPOSITORY}' && claude plugin install stoprule@stoprule")
    return claude_box


def doctor(box):
    return {(row["level"], row["text"]) for row in json.loads(box.sh("stoprule doctor --json").stdout)["findings"]}


def test_its_files_are_in_step_with_the_package():
    """To write the first afresh: `stoprule install --host claude --print`, with `plugin` in place of `user`."""
    hooks = json.loads((REPOSITORY / "plugin/hooks/hooks.json").read_text())
    assert hooks == {"hooks": Site(hosts.setup("claude"), plugin=True).entries()}
    assert json.loads((REPOSITORY / "plugin/.claude-plugin/plugin.json").read_text())["version"] == stoprule.__version__
    assert (REPOSITORY / "plugin/skills").resolve() == REPOSITORY.resolve() / "src/stoprule/skills"


def test_it_holds_a_run_and_brings_the_skills_and_commands(plugged):
    started = plugged.ask("/stoprule:start the login page", main=[START, STOP, STOP, STOP])

    assert (started.model_calls(), started.times_told(RUN_HOLD)) == (4, 2)
    assert started.saw("Work unattended on this, by the skill `stoprule:stoprule-run`: the login page")
    assert {f"stoprule:stoprule-{name}" for name in ("run", "worker", "coordinator")} <= {
        skill for record in started.records for skill in record.get("skills", [])
    }
    assert plugged.ask("/stoprule:status", main=[STOP]).saw("no progress: nothing new was committed")
    assert ("ok", "Claude Code, by the plugin") in doctor(plugged)
    assert MISSING not in started.stdout


def test_its_pause_command_pauses_without_the_models_help(plugged):
    session = "7b0c1c1e-5b0e-4c57-9d55-0d6a3f1f2a10"
    plugged.sh(f"STOPRULE_SESSION_ID={session} stoprule run start demo")
    paused = plugged.ask("/stoprule:pause", args=["--session-id", session], main=[STOP])

    assert paused.model_calls() == 1 and paused.saw("Run demo is paused")


def test_beside_an_install_each_stop_counts_once(plugged):
    plugged.sh("stoprule install --host claude")
    result = plugged.ask("Work.", main=[START, STOP, STOP, STOP])

    assert (result.model_calls(), result.times_told(RUN_HOLD)) == (4, 2)
    assert any(level == "warning" and "the user and the plugin" in text for level, text in doctor(plugged))
    assert "/plugin uninstall" in plugged.sh("stoprule uninstall").stdout


def test_without_the_package_it_says_so_once_and_holds_nobody(plugged):
    path = ":".join(folder for folder in plugged.env["PATH"].split(":") if folder != str(Path(sys.executable).parent))
    first, second = (plugged.ask("Work.", main=[START, STOP], env={"PATH": path}) for _ in range(2))

    assert [(MISSING in each.stdout, each.model_calls()) for each in (first, second)] == [(True, 2), (False, 2)]
    assert "hook-error" not in first.stdout and not plugged.state.exists()
