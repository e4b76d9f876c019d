"""Payloads recorded from Gemini CLI 0.72.0."""

import json
from datetime import UTC, datetime

import pytest


@pytest.fixture
def gemini(replay_for):
    return replay_for("gemini")


def result(text):
    return {"llmContent": text}


def test_our_hold_coming_back_is_no_person_and_a_persons_prompt_is(gemini, bare):
    gemini.start_run()
    for _ in range(2):
        assert not gemini("stop-06", prompt="Another hook's reason.\n" + gemini("stop-07")["reason"])
    assert bare.status()["stalls"] == 1
    gemini("stop-06", prompt="Try the other parser.")
    assert bare.status()["stalls"] == 0


def test_only_the_last_of_all_that_was_said_names_the_cause(gemini, bare):
    said = ["I cannot go on: the dirty working tree is in the way.", "That is all."]
    records = [*({"type": "gemini", "content": text} for text in said), {"$set": {}}]
    (transcript := bare.home / "chat.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    gemini.start_run()
    for _ in range(3):
        gemini("stop-07", prompt_response="\n".join(said), transcript_path=str(transcript))
    assert bare.status()["cause"] == "decision"


def test_a_helpers_brief_gains_the_rule_and_no_permission(gemini):
    output = gemini("subagent-03")
    assert set(output) == {"hookSpecificOutput"}
    assert set(output["hookSpecificOutput"]) == {"hookEventName", "tool_input"}
    briefed = output["hookSpecificOutput"]["tool_input"]
    assert briefed["agent_name"] == "generalist" and briefed["prompt"].startswith("HELPER_TASK\n\n[stoprule] ")


def test_a_shell_command_is_never_rewritten(gemini):
    assert not gemini("stop-03", tool_input={"command": "stoprule run start login"})


def test_a_lane_that_began_before_a_report_does_not_answer_it(gemini):
    other = {"agent_name": "generalist", "prompt": "Write the docs."}
    gemini("subagent-03")
    briefed = gemini("subagent-03", tool_input=other)["hookSpecificOutput"]["tool_input"]
    assert "B1" in gemini("subagent-08")["hookSpecificOutput"]["additionalContext"]
    gemini("subagent-08", tool_input=briefed, tool_response=result("Termination Reason: GOAL\nResult:\nDone."))
    assert "B1" in gemini("subagent-09")["reason"]


def test_a_fix_helper_that_fails_loses_the_blocker(gemini, bare):
    fix = {"agent_name": "generalist", "prompt": "Fix B1."}
    gemini("subagent-08")
    gemini("subagent-03", tool_input=fix)
    assert bare.status("blockers")["state"] == "owned"
    gemini("subagent-08", tool_input=fix, tool_response=result("Subagent 'generalist' failed. Error: 400"))
    assert bare.status("blockers")["state"] == "open"


def test_a_command_asked_for_along_with_a_helper_is_the_coordinators(gemini):
    def finish(asked):
        return gemini("stop-03", tool_input={"command": "stoprule run done"}, timestamp=asked.isoformat())

    gemini.start_run()
    together = datetime.now(UTC)
    gemini("subagent-03")
    assert not finish(together)
    assert finish(datetime.now(UTC))["decision"] == "deny"
    gemini("subagent-08")
    assert not finish(datetime.now(UTC))


def test_status_lines_count_in_any_field_of_a_json_result(gemini, bare):
    fields = {"summary": "Looked.\nstoprule: blocked local | Docker is down | tried: nothing", "trace": ["A step."] * 9}
    gemini("subagent-08", tool_response=result(f"Termination Reason: GOAL\nResult:\n{json.dumps(fields)}"))
    assert bare.status("blockers")["kind"] == "local"
