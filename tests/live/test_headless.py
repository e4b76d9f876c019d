"""`stoprule headless` with the real hosts, each time with and without our hooks."""

import json
import shlex

import pytest

from stoprule.testing.box import HOSTS
from stoprule.testing.script import Exists, Tokens, delegate, http_error, report, say, shell

PLAN = "# Login\n\n- [ ] Form\n  - with a label\n- [ ] Session\n- [ ] Logout\n"
every_host = pytest.mark.parametrize(
    "host", [pytest.param(host, marks=[] if host == "claude" else pytest.mark.hosts) for host in HOSTS]
)


@pytest.fixture
def host():
    return "claude"


@pytest.fixture(params=["hooks", "no hooks"])
def box(request, box, host):
    made = box(host)
    made.hooked = request.param == "hooks"
    made.write("PLAN.md", PLAN)
    made.write(made.home / ".config/stoprule/config.toml", "backoff_seconds = 0.01\n")
    made.sh("git add . && git commit -qm Plan" + f" && stoprule install --host {host}" * made.hooked)
    yield made
    assert not (made.home / ".local/state/stoprule/faults.log").exists()


def command(box, *flags):
    mode = "danger-full-access" if box.host == "codex" else None
    return ["stoprule", "headless", "login", *flags, "--host", box.host, "--json", "--", *box.permissions(mode)]


def headless(box, *flags, **options):
    result = box.execute(command(box, *flags), **options)
    assert not [each for each in result.leftovers if "notify.notifier" not in each]  # it leaves in its own time
    return result, json.loads(result.stdout)


def unit(title, **options):
    tick = f"sed -i 's/\\[ ] {title}/[x] {title}/' PLAN.md"
    return [shell(f"touch {title} && {tick} && git add . && git commit -qm {title}", **options), say(f"{title} works.")]


def events(box, kind):
    return [event for event in json.loads(box.sh("stoprule log --json").stdout) if event["kind"] == kind]


@every_host
def test_three_units_take_three_sessions(box):
    script = [*unit("Form"), *unit("Session"), *unit("Logout")]
    result, run = headless(box, "--plan", "PLAN.md", "--check", "test -f Logout", main=script)
    assert (result.returncode, run["state"], run["verified"], result.model_calls()) == (0, "done", True, 6)
    assert len({event["session"] for event in events(box, "session")}) == run["budget"]["starts"]["used"] == 3
    first, second = result.requests()[0].told, result.requests()[2].told
    assert "Unit 1 of 3 in PLAN.md: Form\n  - with a label" in first and "test -f Logout is red" in first
    assert "Unit 2 of 3" in second and 'Done, latest first: "Form"' in second and "Form works." not in second
    assert [event["rule"] for event in events(box, "stop")] == ["checkpoint"] * 3 * (1 + box.hooked)  # ours, the hook's


@pytest.mark.parametrize("work", [("--goal", "Log in"), ("--plan", "PLAN.md")])
def test_a_stuck_run_with_a_red_check_escalates_as_code(box, work):
    result, run = headless(box, *work, "--check", "false", main=[shell("ls"), say("I looked.")] * 8)
    assert (result.returncode, run["state"], run["cause"]) == (1, "escalated", "code")
    assert result.model_calls() <= 6
    assert len(events(box, "escalated")) == 1 and not events(box, "released")


def test_a_429_is_waited_out_and_the_cost_is_counted_once(box):
    dear = Tokens(input=250_000, output=0)
    script = [
        shell("ls", usage=dear),
        http_error(429),
        shell("stoprule run done", usage=dear),
        say("Done.", usage=dear),
    ]
    result, run = headless(box, "--goal", "Log in", main=script)
    assert (result.returncode, run["state"], run["budget"]["starts"]["used"]) == (0, "done", 1)
    assert [event["rule"] for event in events(box, "paused")] == ["usage_limit"]
    before, after = (event["dollars"] for event in events(box, "exited"))
    assert after == pytest.approx(2 * before) and run["budget"]["dollars"]["used"] == pytest.approx(3 * before)
    assert before > 0 and not run["unpriced_sessions"]


@every_host
def test_a_rejected_login_escalates_as_environment(box):
    result, run = headless(box, "--goal", "Log in", main=[http_error(401, "invalid x-api-key")] * 20)
    assert (result.returncode, run["state"], run["cause"]) == (1, "escalated", "environment")
    assert "login was rejected" in run["reason"] and len(events(box, "session")) == 1


def test_a_spent_dollar_budget_escalates_and_can_be_raised(box):
    script = [shell("ls", usage=Tokens(input=400_000))] * 9
    result, run = headless(box, "--goal", "Log in", "--max-dollars", "2", main=script)
    assert (result.returncode, run["cause"], run["reason"]) == (1, "decision", "budget spent: 2 dollars")
    assert result.model_calls() < 9 and run["budget"]["dollars"]["used"] >= 2
    again = box.execute(shlex.split(run["next"]), main=[shell("stoprule run done"), say("Done.")])
    assert again.returncode == 0


def test_a_killed_runner_goes_on_from_its_last_checkpoint(box):
    start = shlex.join(command(box, "--plan", "PLAN.md"))
    night = f"{start} >/dev/null & until [ -e ../busy ]; do sleep 0.02; done; kill -KILL $!; wait; {start}"
    stuck = shell("echo $CLAUDE_PID >~/host; touch ~/busy; tail -f /dev/null")
    look = shell("grep -s '^State:.[^Z]' /proc/$(cat ~/host)/status >~/alive; true")
    result = box.execute(["sh", "-c", night], main=[*unit("Form"), stuck, look, *unit("Session"), *unit("Logout")])
    assert (result.returncode, json.loads(result.stdout)["state"], result.leftovers) == (0, "done", [])
    assert (box.home / "host").read_text().strip() and not (box.home / "alive").read_text()
    assert [event["text"] for event in events(box, "session")] == ["Form", "Session", "Session", "Logout"]
    assert len(events(box, "paused")) == 1


def test_a_full_context_gets_a_fresh_session_and_the_last_notification_is_sent(box):
    box.write(box.home / ".config/stoprule/config.toml", '[notify]\ncommand = "sleep 0.3; cat > inbox"')
    full = http_error(400, "prompt is too long: 250000 tokens > 200000 maximum")
    _, run = headless(box, "--goal", "Log in", "--check", "false", main=[full] * 20)
    assert (run["cause"], run["budget"]["starts"]["used"]) == ("code", 2)
    assert "Prompt is too long" in run["reason"]
    assert json.loads((box.home / "inbox").read_text())["event"] == "escalated"


def test_an_agent_that_may_not_commit_is_reported_with_the_flags_to_add(box):
    script = [shell("git commit --allow-empty -m Work"), say("I could not commit."), say("Still not.")]
    result = box.execute(["stoprule", "headless", "login", "--goal", "Log in", "--json"], main=script)
    run = json.loads(result.stdout)
    assert (run["cause"], run["budget"]["starts"]["used"]) == ("environment", 1)
    advised = shlex.split(run["reason"].rpartition("start again with ")[2].strip("`"))
    script = [shell("git commit --allow-empty -m Work"), shell("stoprule run done"), say("Done.")]
    assert box.execute(advised, main=script).returncode == 0
    assert box.sh("git log -1 --format=%s").stdout == "Work\n"


def test_a_helper_is_one_start_and_a_dev_server_does_not_keep_the_session(box):
    box.write("PLAN.md", "- [ ] Form\n")
    box.sh("git commit -qam Shorten")
    server = shell("touch ~/up; tail -f /dev/null", background=True)
    script = [server, delegate("LOOK"), *unit("Form", after=Exists(box.home / "up"))]
    result, run = headless(box, "--plan", "PLAN.md", main=script, helpers={"LOOK": [report("Nothing.")]})
    assert (result.returncode, run["budget"]["starts"]["used"]) == (0, 2)
