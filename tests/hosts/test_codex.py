"""Payloads recorded from Codex 0.177.3."""

import json

import pytest


@pytest.fixture
def codex(replay_for):
    return replay_for("codex")


def transcript(world, path, depth):
    source = {"subagent": {"thread_spawn": {"depth": depth, "agent_path": path}}}
    (file := world.home / "rollout.jsonl").write_text(json.dumps({"payload": {"source": source}}) + "\n")
    return str(file)


def test_a_report_through_the_v1_tools_is_told_after_the_wait_and_holds_once(codex):
    codex("subagentv1-04")
    assert "stoprule: blocked KIND" in codex("subagentv1-05")["hookSpecificOutput"]["additionalContext"]
    assert not codex("subagentv1-08")
    assert "B1" in codex("subagentv1-09")["hookSpecificOutput"]["additionalContext"]
    assert [set(codex("subagentv1-10")) for _ in range(2)] == [{"decision", "reason"}, set()]


@pytest.mark.parametrize(("path", "depth", "told"), [("/root/smoke", 1, True), ("/root/lane/smoke", 2, False)])
def test_a_v2_helper_goes_by_its_task_name_and_a_helpers_helper_is_not_read(codex, bare, path, depth, told):
    codex("subagent-09", agent_transcript_path=transcript(bare, path, depth))
    assert ("Helper smoke reported" in json.dumps(codex("subagent-10"))) == told


@pytest.mark.parametrize(("name", "state"), [("smoke", "open"), ("fix_b1", "owned")])
def test_an_encrypted_brief_names_nothing_but_its_task_name_can(codex, bare, name, state):
    codex("subagent-09")
    codex("subagent-04", tool_input={"task_name": name, "message": "gAAAA" + "x" * 90 + "-B1-x"})
    assert bare.status("blockers")["state"] == state
    assert not codex("subagent-11")


def test_with_no_transcript_the_shell_counts_as_sandboxed(codex, bare):
    codex.start_run("--check", "echo ran >>../ran")
    bare.commit()
    assert ["decision" in codex("subagent-11", transcript_path=None) for _ in range(3)] == [True, True, False]
    assert (bare.home / "ran").read_text() == "ran\n"  # at the start alone
