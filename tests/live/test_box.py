"""The test rig itself: each real CLI does what a script says, and nothing gets out of a box."""

import pytest

from stoprule.testing.box import Box
from stoprule.testing.script import Asked, Exists, ScriptError, delegate, http_error, report, say, shell


def test_the_agent_commits_and_writes_state(host_box: Box) -> None:
    work = "touch ~/.local/state/mark && git commit -qm Work --allow-empty && echo ran-$((6 * 7))"
    result = host_box.ask("Work.", main=[shell(work), shell("true"), say("All done.")])

    assert (result.returncode, result.model_calls(), result.times_told("ran-42")) == (0, 3, 1), result
    assert "All done." in result.stdout
    assert (host_box.home / ".local/state/mark").exists()
    assert host_box.sh("git log -1 --format=%s").stdout == "Work\n"


def test_a_helper_takes_its_script_and_reports(host_box: Box) -> None:
    result = host_box.ask(
        "Have LANE-A look.",
        main=[delegate("LANE-A: look at the login"), say("Seen.")],
        helpers={"LANE-A": [shell("echo ran-$((6 * 7))"), report("The login is down.")]},
    )

    assert (result.returncode, result.model_calls(), result.model_calls("LANE-A")) == (0, 2, 2), result
    assert result.saw("ran-42", "LANE-A")
    assert result.times_told("The login is down.") == 1


def test_an_api_error_ends_the_session(host_box: Box) -> None:
    status = 403 if host_box.host == "copilot" else 401  # no status is final on every host
    result = host_box.ask("Work.", main=[http_error(status)])

    assert result.returncode > 0 and not result.timed_out
    assert result.model_calls() == 1


def test_a_background_helper_hands_back_in_auto_mode(claude_box: Box) -> None:
    result = claude_box.ask(
        "Work.",
        mode="auto",
        main=[delegate("LANE-A: look at the login", background=True), say("Waiting."), say("Seen.")],
        helpers={"LANE-A": [report("The login is down.", after=Asked("main", 2))]},
    )

    delivery = result.requests()[2].news
    assert "[Subagent hand-back]" in delivery and "The login is down." in delivery


def test_a_wait_in_vain_fails_the_run(claude_box: Box) -> None:
    with pytest.raises(ScriptError, match="waited in vain"):
        claude_box.ask("Work.", main=[say("Never said.", after=Exists("missing", timeout=0.1))])


def test_a_run_has_only_loopback_and_leaves_no_process(claude_box: Box) -> None:
    detach = "setsid flock lock sh -c 'touch locked; sleep 600' & until [ -e locked ]; do sleep 0.01; done"
    result = claude_box.sh(f"{detach}; tail -n +3 /proc/net/dev | cut -d: -f1")

    assert result.stdout.split() == ["lo"]
    assert any("sleep 600" in command for command in result.leftovers)
    assert claude_box.sh("flock --nonblock lock true", check=False).returncode == 0
