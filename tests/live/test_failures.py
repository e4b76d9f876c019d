"""What the launchers make of the real hosts' failures. tests/hosts/test_failures.py has many more wordings."""

import json
import time
import uuid
from dataclasses import replace

import pytest

from stoprule import hosts
from stoprule.core.permissions import Grant
from stoprule.hosts.launch import Launch, Outcome
from stoprule.testing.scenarios import DONE, STOP
from stoprule.testing.script import Tokens, delegate, http_error, report, say, shell
from tests.live.conftest import SUBSCRIPTION, on

FRESH = "needs_fresh_session"
SPENT = "You have reached your specified API usage limits."


def outcome_of(box, main, args=None, more=None, **options):
    launcher, outcome = hosts.launcher(box.host), Outcome()
    launch = Launch("Work.", str(uuid.uuid4()), args=args or box.permissions())
    result = box.execute(launcher.command(replace(launch, **more or {})), main=main, **options)
    for record in result.records:
        launcher.read(record, outcome)
    launcher.conclude(outcome, result.returncode, result.stderr)
    return outcome


@pytest.mark.parametrize(
    ("host", "step", "failure"),
    [
        on("claude", say("No.", ending="refusal"), FRESH),
        on("claude", say("So", ending="model_context_window_exceeded"), FRESH),
        on("claude", say("So", ending="max_tokens"), FRESH),
        on("claude", http_error(413), FRESH),
        on("codex", say("None left.", ending="insufficient_quota"), "environment"),
        on("codex", http_error(404, "The model `x` does not exist", fields={"code": "model_not_found"}), "environment"),
        on("codex", http_error(400, "", fields={"code": "cyber_policy"}), FRESH),
        on("codex", say("Too much.", ending="context_length_exceeded"), FRESH),
        on("gemini", http_error(400, "API key not valid. Please pass a valid API key."), "login"),
        on("copilot", http_error(413), FRESH),
    ],
)
def test_a_failure_that_time_does_not_mend_is_no_limit(box, host, step, failure):
    assert outcome_of(box(host), [step] * 12).failure == failure


@pytest.mark.parametrize("host", [on("claude"), on("codex")])
def test_a_usage_limit_gives_its_reset_time(box, host):
    reset = (int(time.time()) // 60 + 5000) * 60
    headers = {"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": str(reset)}
    headers["anthropic-ratelimit-unified-representative-claim"] = "seven_day"
    limit = http_error(429, "Wait.", headers, {"type": "usage_limit_reached", "code": None, "resets_at": reset})
    outcome = outcome_of(box(host), [limit], env=SUBSCRIPTION)
    assert (outcome.failure, outcome.resets_at) == ("limit", reset)


@pytest.mark.parametrize(("resets", "failure"), [(False, "environment"), (True, "limit")])
def test_a_disabled_seat_is_no_limit_unless_only_its_extra_usage_is_disabled(claude_box, resets, failure):
    headers = {"status": "rejected", "overage-status": "rejected", "overage-disabled-reason": "member_level_disabled"}
    headers |= {"representative-claim": "five_hour", "reset": f"{time.time() + 3600:.0f}"} if resets else {}
    limit = http_error(429, headers={f"anthropic-ratelimit-unified-{name}": text for name, text in headers.items()})
    outcome = outcome_of(claude_box, [limit], env=SUBSCRIPTION)
    assert (outcome.failure, outcome.billed_key) == (failure, False)


def test_a_resumed_session_may_spend_its_dollars_on_top_of_what_it_has_spent(claude_box):
    dear = shell("true", usage=Tokens(100_000, 0))
    first = outcome_of(claude_box, [dear] * 3 + [STOP])
    more = {"session": first.session, "resume": True, "dollars": first.dollars / 2}
    second = outcome_of(claude_box, [dear] * 9, more=more)
    assert (first.billed_key, second.failure) == (True, "budget")
    assert second.dollars == pytest.approx(first.dollars * 5 / 3, rel=0.01)


@pytest.mark.parametrize("host", [on("claude"), on("gemini"), on("copilot")])
def test_a_denied_check_is_named(box, host):
    more = {"args": ["--skip-trust"] * (host == "gemini"), "grant": Grant(["cmake"])}
    assert outcome_of(box(host), [shell("make test"), shell("cmake"), STOP], more=more).denied == ["make test"]


def headless(box, *args, **options):
    result = box.execute(["stoprule", "headless", "demo", "--goal", "Go", "--host", box.host, *args], **options)
    return result, json.loads(box.sh("stoprule status --json", False, options.get("cwd")).stdout)["runs"][0]


def test_a_spent_limit_escalates_at_once_in_the_hosts_words(claude_box):
    _, run = headless(claude_box, main=[http_error(400, SPENT)] * 20)
    assert (run["cause"], run["budget"]["starts"]["used"]) == ("environment", 1) and SPENT in run["reason"]


def test_a_refused_conversation_is_not_resumed(claude_box):
    main = [shell("echo first-$((6 * 7))"), *[say("No.", ending="refusal")] * 2, DONE, STOP]
    result, run = headless(claude_box, "--", *claude_box.permissions(), main=main)
    assert run["state"] == "done" and "first-42" not in result.requests()[-1].told


@pytest.mark.hosts
def test_outside_git_codex_needs_its_flag_which_allow_edits_passes(box):
    codex = box("codex")
    (plain := codex.home / "plain").mkdir()
    _, run = headless(codex, cwd=plain)
    assert run["cause"] == "environment" and "pass -- --skip-git-repo-check" in run["reason"]
    again = codex.execute(["stoprule", "headless", "demo", "--host", "codex", "--allow-edits"], cwd=plain, main=[DONE])
    assert again.returncode == 0


@pytest.mark.hosts
def test_copilot_waits_for_a_background_helper_as_long_as_the_budget_lasts(box):
    copilot, main = box("copilot"), [delegate("LANE: look", background=True), STOP, DONE, STOP]
    options = {
        "helpers": {"LANE": [report("All is well.", delay=3)]},
        "env": {"COPILOT_TASK_WAIT_TIMEOUT_SECONDS": "1"},
    }
    _, run = headless(copilot, "--", *copilot.permissions(), main=main, **options)
    assert (run["state"], run["budget"]["starts"]["used"]) == ("done", 2)  # one session and its helper
