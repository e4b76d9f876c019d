"""How each launcher reads a session's failure. Unless a comment says otherwise, the real host printed these words."""

import time
from datetime import date, datetime
from datetime import time as clock

import pytest

from stoprule import hosts
from stoprule.hosts.launch import Outcome

FRESH = "needs_fresh_session"


def read(host, *records, code=1, stderr=""):
    launcher, outcome = hosts.launcher(host), Outcome()
    for record in records:
        launcher.read(record, outcome)
    launcher.conclude(outcome, code, stderr)
    return outcome


def codex(message):
    return read("codex", {"type": "turn.failed", "error": {"message": message}})


def gemini(message, code):
    return read("gemini", {"type": "result", "error": {"message": f"[API Error: {message}]"}}, code=code)


def copilot(message, status=None, kind="query"):
    data = {"errorType": kind, "message": message, "statusCode": status}
    return read("copilot", {"type": "session.error", "data": data})


@pytest.mark.parametrize(
    ("error", "ending", "failure"),
    [
        ("invalid_request", {"stop_reason": "refusal"}, FRESH),
        ("max_output_tokens", {}, FRESH),
        ("invalid_request", {"terminal_reason": "image_error", "api_error_status": 413}, FRESH),
        ("invalid_request", {"terminal_reason": "prompt_too_long", "api_error_status": 400}, FRESH),
        ("unknown", {"result": "400 You have reached your specified API usage limits."}, "environment"),
        ("model_not_found", {"api_error_status": 404}, "environment"),
        ("billing_error", {"api_error_status": 400}, "login"),
        ("server_error", {}, "limit"),
        ("unknown", {"api_error_status": 400}, "crash"),
        ("unknown", {}, "crash"),
    ],
)
def test_claude_code(error, ending, failure):
    reply = {"type": "assistant", "error": error, "message": {"content": []}}
    result = {"type": "result", "subtype": "success", "is_error": True, "terminal_reason": "api_error", **ending}
    assert read("claude", reply, result).failure == failure


@pytest.mark.parametrize(
    ("message", "failure"),
    [
        ("exceeded retry limit, last status: 429 Too Many Requests", "limit"),
        ("We’re currently experiencing high demand, which may cause temporary errors.", "limit"),
        ("Selected model is at capacity. Please try a different model.", "limit"),
        ("stream disconnected before completion: the proxy closed it", "limit"),
        ("Connection failed: error sending request", "limit"),
        ("Quota exceeded. Check your plan and billing details.", "environment"),
        ("The model `x` does not exist", "environment"),
        ('{"error": {"code": null, "message": "The \'x\' model is not supported"}}', "environment"),
        ("Missing environment variable: `KEY`.", "environment"),
        ("unexpected status 401 Unauthorized: bad, url: http://127.0.0.1:8099/v1/responses", "login"),
        ("Your access token could not be refreshed because your refresh token has expired.", "login"),  # its source
        ("This request has been flagged for possible cybersecurity risk.", FRESH),
        ("Codex ran out of room in the model's context window.", FRESH),
        ("unexpected status 413 Payload Too Large: big", FRESH),
        ('{"error": {"code": 400, "message": "bad"}}', "crash"),
        ("internal error; agent loop died unexpectedly", "crash"),  # its source
    ],
)
def test_codex(message, failure):
    outcome = codex(message)
    assert (outcome.failure, outcome.error) == (failure, message)


@pytest.mark.parametrize(
    ("message", "code", "failure"),
    [
        ("failed", 0, None),
        ("failed", 53, None),
        ("failed", 55, "refused"),
        ("failed", 145, "login"),
        ("failed", 173, "limit"),
        ("failed", 244, "limit"),
        ("exception TypeError: fetch failed sending request", 1, "limit"),
        ("API key not valid. Please pass a valid API key.", 144, "login"),
        ("models/x is not found", 1, "environment"),
        ("Quota exceeded, limit: 0", 173, "environment"),
        ("Quota exceeded, limit: 0.5", 173, "limit"),
        ("The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).", 144, FRESH),
        ("failed", 144, "crash"),
        ("failed", 1, "crash"),
    ],
)
def test_gemini_gives_the_http_status_as_its_exit_code(message, code, failure):
    assert gemini(message, code).failure == failure


def test_gemini_exits_0_after_a_blocked_answer():
    blocked = {"type": "error", "severity": "error", "message": "The model response was blocked."}
    outcome = read("gemini", blocked, {"type": "result", "status": "error"}, code=0)
    assert (outcome.failure, outcome.error) == (FRESH, blocked["message"])


@pytest.mark.parametrize(
    ("error", "failure"),
    [
        (("429 slow", 429, "rate_limit"), "limit"),
        (("Could not connect to local model provider.",), "limit"),
        (("400 This model's maximum context length is 1000 tokens", 400), FRESH),
        (("The provider rejected the prompt as too long, but automatic recovery could not reduce it.",), FRESH),
        (("Too much.", 400, "context_limit"), FRESH),  # its schema
        (("None left.", 429, "quota"), "environment"),  # its schema
        (("Model 'x' not found on provider", 404), "environment"),
        (("Execution failed: Invalid native model HTTP root certificate",), "crash"),
    ],
)
def test_copilot(error, failure):
    assert copilot(*error).failure == failure


@pytest.mark.parametrize(
    ("outcome", "seconds"),
    [
        (lambda: gemini("Your quota will reset after 2h3m4s.", 173), 7384),
        (lambda: gemini("Please retry in 9000.5s.", 173), 9000.5),
        (lambda: gemini("Please retry in 250ms.", 173), 0),
        (lambda: copilot("Please wait for your limit to reset in 1 day and 5 minutes.", 429, "rate_limit"), 86700),
    ],
)
def test_a_delay_in_the_hosts_words_is_a_reset_time(outcome, seconds):
    before, resets_at = time.time(), outcome().resets_at
    assert before + seconds <= resets_at <= time.time() + seconds


def test_a_limit_with_no_time_has_none():
    assert codex("You’ve hit your usage limit. Try again later.").resets_at is None
    assert copilot("Please try again in a moment.", 429).resets_at is None


def test_codex_gives_a_reset_time_on_the_local_clock():
    later = codex("You’ve hit your usage limit. Try again at Dec 2nd, 2026 8:51 PM.")
    assert (later.failure, later.resets_at) == ("limit", datetime(2026, 12, 2, 20, 51).timestamp())
    first_day, today = date.today(), codex("You’ve hit your usage limit. Try again at 12:01 AM.")
    assert today.resets_at in [datetime.combine(day, clock(0, 1)).timestamp() for day in (first_day, date.today())]


def test_a_denial_names_its_own_call_among_several():
    commands = {"run_shell_command_1": "make test", "run_shell_command_2": "ls"}
    uses = [
        {"type": "tool_use", "tool_id": call, "tool_name": "run_shell_command", "parameters": {"command": command}}
        for call, command in commands.items()
    ]
    denial = {"type": "tool_result", "tool_id": "run_shell_command_1", "error": {"type": "policy_violation"}}
    assert read("gemini", *uses, denial).denied == ["make test"]

    starts = [{"toolCallId": call, "toolName": "bash", "arguments": {"command": c}} for call, c in commands.items()]
    records = [{"type": "tool.execution_start", "data": data} for data in starts]
    ended = {"toolCallId": "run_shell_command_1", "error": {"code": "denied"}}
    assert read("copilot", *records, {"type": "tool.execution_complete", "data": ended}).denied == ["make test"]
