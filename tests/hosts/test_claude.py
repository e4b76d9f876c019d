"""Payloads recorded from Claude Code 2.1.358."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoprule.hosts.claude import envelopes, parse

PAYLOADS = Path(__file__).parent / "payloads/claude"


def recorded(name):
    return json.loads((PAYLOADS / f"{name}.json").read_text())


def replay(session, name):
    fields = recorded(name) | {"session_id": session.key, "cwd": str(session.cwd)}
    return session.fire(fields.pop("hook_event_name"), **fields)


@pytest.mark.parametrize(
    "name",
    [
        "user_prompt_submit_task_notification_agent",
        "post_tool_use_agent_foreground",
        "user_prompt_submit_agent_message_handback",
        "user_prompt_submit_agent_message_handback_escaped",
        "post_tool_use_agent_foreground_handback",
        "user_prompt_submit_agent_message_sendmessage",
    ],
)
def test_each_route_gives_a_reminder_and_a_report_seen_twice_is_one(world, a, name):
    assert "B1" in replay(a, name).context
    assert not replay(a, name).outputs
    assert [bool(a.stop().keep_going) for _ in range(2)] == [True, False]
    assert world.status("blockers")["reports"] == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_foreground_hand_back_arrives_by_two_routes_and_is_one_report(world, a, order):
    for name in ["post_tool_use_agent_foreground_handback", "user_prompt_submit_agent_message_handback"][::order]:
        replay(a, name)
    assert world.status("blockers")["reports"] == 1
    assert a.stop().keep_going


@pytest.mark.parametrize("name", ["post_tool_use_sendmessage_teammate_to_lead", "subagent_stop_teammate"])
def test_a_teammates_report_says_nothing_to_the_teammate_and_holds_the_lead(a, name):
    assert not replay(a, name).outputs
    assert "BLOCKED team" in a.stop().keep_going
    assert not a.stop().outputs


@pytest.mark.parametrize(
    "name",
    [
        "subagent_stop_compaction",
        "user_prompt_submit_task_notification_bash_failed",
        "user_prompt_submit_task_notification_monitor_event",
        "post_tool_use_sendmessage_unknown_recipient",
        "post_tool_use_sendmessage_helper_to_main",
    ],
)
def test_a_compaction_a_background_shell_or_a_failed_send_is_no_event(name):
    text = json.dumps(recorded(name)).replace("summary>s<", "summary>BLOCKED: stage is down<")
    assert parse(json.loads(text.replace("Run a step", "BLOCKED: stage is down"))) == []


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("user_prompt_submit_task_notification_agent", {"text": 'BLOCKED: a <b> & "x" </result> done\nline 2'}),
        ("user_prompt_submit_agent_message_handback", {"text": "BLOCKED F", "helper": "a4f0a6876ec9f575a"}),
        ("user_prompt_submit_agent_message_sendmessage", {"text": "BLOCKED early <x>", "final": False}),
        ("user_prompt_submit_task_notification_agent_failed", {"failed": True, "text": ""}),
        (
            "user_prompt_submit_task_notification_worktree",
            {"worktree": "/home/dev/project/.claude/worktrees/agent-adc6dc9b4b263f1a0"},
        ),
        ("user_prompt_submit_human", {"kind": "prompt", "text": "Ship the feature"}),
        ("post_tool_use_agent_background", {"kind": "delegated", "mode": "background"}),
        ("post_tool_use_agent_teammate", {"mode": "teammate", "name": "lane1"}),
        ("post_tool_use_sendmessage_finished", {"kind": "messaged", "resumed": True}),
        ("post_tool_use_sendmessage_running", {"kind": "messaged", "resumed": False}),
        ("post_tool_use_failure_agent_api_error", {"kind": "delegation_failed", "failed": True}),
        ("post_tool_use_failure_agent_unknown_type", {"kind": "delegation_failed", "failed": False}),
        ("subagent_stop_handback", {"kind": "helper_stop", "audible": False}),
        ("stop_background_subagent", {"running": ["adebddb88b5238eeb"]}),
        ("stop_background_shell", {"running": [], "teammates": False}),
        ("stop_idle_teammate", {"running": [], "teammates": True}),
        ("stop_monitor_and_cron", {"wakeups": []}),
        ("stop_no_last_message", {"text": ""}),
        ("stop_failure_rate_limit", {"kind": "failure"}),
    ],
)
def test_what_a_payload_means(name, fields):
    (event,) = parse(recorded(name))
    assert {field: getattr(event, field) for field in fields} == fields


def test_a_person_who_pastes_a_notification_is_still_a_person():
    payload = recorded("user_prompt_submit_task_notification_agent")
    (event,) = parse(payload | {"prompt": "What is this?\n" + payload["prompt"]})
    assert event.kind == "prompt"


def workflow(result, output_file="/nowhere"):
    parts = {"task-id": "w1", "output-file": output_file, "summary": 'Dynamic workflow "d" completed', "result": result}
    body = "".join(f"<{tag}>{text}</{tag}>\n" for tag, text in parts.items())
    return {each.helper: each.text for each in envelopes.reports(f"<task-notification>{body}</task-notification>")}


@pytest.mark.parametrize(
    ("result", "reports"),
    [
        ("One.\nTwo.", {"w1": "One.\nTwo."}),
        (None, {"w1": ""}),
        ([{"lane": "a", "ok": False, "said": "No."}, "Yes."], {"w1": "a\nNo.", "w1-2": "Yes."}),
        (
            {"lanes": ["stoprule: clear", "stoprule: blocked stage"], "note": "Bye."},
            {"w1": "Bye.", "w1-2": "stoprule: clear", "w1-3": "stoprule: blocked stage"},
        ),
    ],
)
def test_each_part_of_a_workflows_result_is_a_report(result, reports):
    assert workflow(json.dumps(result)) == reports


def test_a_workflows_cut_result_is_read_from_its_file_while_that_exists(tmp_path):
    cut = f'"The begi\n... (truncated 9 chars, full result in {(file := tmp_path / "w1.output")})'
    assert workflow(cut, file) == {"w1": cut}
    file.write_text(json.dumps({"result": "The beginning and the end."}))
    assert workflow(cut, file) == {"w1": "The beginning and the end."}


def test_a_cloud_session_is_work_under_way():
    tasks = [{"id": "c1", "type": "cloud session", "status": "running"}]
    assert parse(recorded("stop_no_last_message") | {"background_tasks": tasks})[0].running == ["c1"]


PIECES = ["<task-notification>", "</task-notification>", '<agent-message from="a">', "</agent-message>", "<result>"]
PIECES += ["</result>", "<summary>Agent ", "[Subagent hand-back]", "The report follows:", "<", ">", "&", "\n", "lt;"]
SOUP = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=25).map("".join)


@settings(derandomize=True, deadline=None)
@given(SOUP)
def test_any_text_survives_its_envelope_and_any_envelope_parses(text):
    assert all(len(envelope.text) <= len(text) for envelope in envelopes.reports(text))
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    prompt = f"<task-notification><summary>Agent x</summary><result>{escaped}</result></task-notification>\n"
    assert [envelope.text for envelope in envelopes.reports(prompt * 2)] == [text, text]


def test_a_seat_that_an_admin_has_disabled_does_not_pass_with_time():
    limited = recorded("stop_failure_rate_limit")
    disabled = limited | {"last_assistant_message": "Your usage allocation has been disabled by your admin"}
    assert [parse(payload)[0].passes for payload in (limited, disabled)] == [True, False]


def test_its_own_prompt_after_a_usage_limit_is_not_a_persons_word(world, a):
    a.stoprule("run", "start", "login"), a.stoprule("blocked", "raise", "money", "Buy it?")
    replay(a, "user_prompt_submit_limit_over")
    assert "none has typed" in a.stoprule("blocked", "answer", "H1", "Yes").stderr
