"""The table that `doctor --live` plays, against the pinned release of each host."""

import pytest

from stoprule.testing.box import HOSTS
from stoprule.testing.scenarios import SCENARIOS


@pytest.mark.parametrize(
    ("host", "scenario"),
    [
        pytest.param(host, each, id=f"{host}-{each.name}", marks=[] if host == "claude" else pytest.mark.hosts)
        for each in SCENARIOS
        for host in HOSTS
        if each.applies_to(host)
    ],
)
def test_scenario(box, host, scenario):
    assert scenario.problem(box(host)) is None


def test_a_scenario_fails_when_the_host_does_not_run_the_hooks(claude_box):
    claude_box.write(".claude/settings.json", '{"disableAllHooks": true}')
    assert SCENARIOS[0].problem(claude_box) == "model calls: 2, not 5"


@pytest.mark.hosts
def test_doctor_live_plays_the_table_to_the_host_on_path_and_leaves_the_home_alone(bare, box):
    path = f"{box('codex').bin}:{bare.env['PATH']}"
    done = bare.stoprule("doctor", "--live", "--host", "codex", PATH=path)

    assert done.returncode == 0, done.stdout + done.stderr
    titles = [each.title for each in SCENARIOS if each.applies_to("codex")]
    assert [line.partition(": ")[2] for line in done.stdout.splitlines()] == titles
    assert {path.name for path in bare.home.iterdir()} == {".gitconfig", "shop"}
