"""`stoprule headless` with the real hosts, each time with and without our hooks."""

import json
import random
import shlex
import shutil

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
    assert "Item 1 of 3 in PLAN.md: Form\n  - with a label" in first and "test -f Logout is red" in first
    assert "Item 2 of 3" in second and 'Done, latest first: "Form"' in second and "Form works." not in second
    assert [event["rule"] for event in events(box, "stop")] == ["checkpoint"] * 3 * box.hooked


@pytest.mark.parametrize("work", [("--goal", "Log in"), ("--plan", "PLAN.md")])
def test_a_stuck_run_with_a_red_check_escalates_as_code(box, work):
    result, run = headless(box, *work, "--check", "false", main=[shell("ls"), say("I looked.")] * 8)
    assert (result.returncode, run["state"], run["cause"], run["stalls"]) == (1, "escalated", "code", 2)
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
    stuck = shell("echo $CLAUDE_PID >../host; touch ../busy; tail -f /dev/null")
    look = shell("grep -s '^State:.[^Z]' /proc/$(cat ../host)/status >../alive; true")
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
    advised = shlex.split(run["reason"].rpartition(" -- ")[2])
    script = [shell("git commit --allow-empty -m Work"), shell("stoprule run done"), say("Done.")]
    assert box.execute(["stoprule", "headless", "login", "--", *advised], main=script).returncode == 0
    assert box.sh("git log -1 --format=%s").stdout == "Work\n"


def test_a_helper_is_one_start_and_a_dev_server_does_not_keep_the_session(box):
    box.write("PLAN.md", "- [ ] Form\n")
    box.sh("git commit -qam Shorten")
    server = shell("touch ../up; tail -f /dev/null", background=True)
    script = [server, delegate("LOOK"), *unit("Form", after=Exists("../up"))]
    result, run = headless(box, "--plan", "PLAN.md", main=script, helpers={"LOOK": [report("Nothing.")]})
    assert (result.returncode, run["budget"]["starts"]["used"]) == (0, 2)


@every_host
@pytest.mark.parametrize("box", ["no hooks"], indirect=True)
def test_the_printed_permissions_let_the_agent_test_and_commit_in_a_linked_worktree(box):
    box.write("try.sh", "test ! -e ../armed || touch ran")
    box.sh("git add . && git commit -qm Try && git worktree add -q ../lane")
    start = ["stoprule", "headless", "login", "--goal", "Go", "--check", "sh try.sh", "--host", box.host]
    printed = box.execute(start, cwd=box.home / "lane").stdout
    flags = shlex.split(printed.partition("something like: -- ")[2].splitlines()[0])
    trust = {"gemini": ["--skip-trust"], "codex": ["--dangerously-bypass-hook-trust"]}.get(box.host, [])
    (box.home / "armed").touch()  # the results are fresh, so only the agent runs the check before the commit
    steps = [shell(each) for each in ("sh try.sh", "git add ran", "git commit -m Ran", "stoprule run done")]
    result = box.execute([*start, "--", *flags, *trust], cwd=box.home / "lane", main=[*steps, say("Done.")])
    assert result.returncode == 0
    assert "Ran" in box.sh("git log -1 lane").stdout


# Starts the runner again whenever it is killed. Answers when it first waits, and ends its second wait.
PERSON = """
import pathlib, subprocess, sys
answered, code, kills = False, -9, -1
while code == -9:
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as runner:
        pathlib.Path("../runner").write_text(str(runner.pid))
        for line in runner.stdout:
            print(line, end="")
            if "Waiting up to" in line and answered:
                runner.terminate()
            elif "Waiting up to" in line:
                subprocess.run("cp PLAN.md ../at-night; git status -s >../edits", shell=True)
                answered = not subprocess.run(["stoprule", "blocked", "answer", "H1", "The small one"]).returncode
    code, kills = runner.returncode, kills + 1
print("kills:", kills)
sys.exit(code)
"""
# Kills its caller before some of the git calls that move a unit's work, counted over the whole night.
MORTAL_GIT = """#!/bin/sh
case "$*" in *core.splitIndex*)
    echo >>"$HOME/git-calls"
    case " {calls} " in *" $(wc -l <"$HOME/git-calls") "*) kill -KILL $PPID; exit 1 ;; esac
esac
exec {git} "$@"
"""


@pytest.mark.parametrize(("box", "seed"), [("hooks", None), ("no hooks", 1)], indirect=["box"])
def test_a_night_with_a_question_a_stall_a_hang_and_a_limit(box, seed):
    box.write("PLAN.md", "".join(f"- [ ] U{number:02}\n" for number in range(1, 11)))
    box.sh("git commit -qam Ten")
    scripts = {number: unit(f"U{number:02}") for number in range(1, 11)}
    ask = r"printf '\0half' >half.bin; echo more >>README.md; stoprule blocked raise money 'Buy the large plan?'"
    scripts[11], scripts[2] = scripts[2], [shell(ask), say("I have asked.")]
    scripts[4] = [shell("echo draft >draft"), say("I looked."), say("I looked again.")]
    scripts[6][:0] = [shell("kill -STOP $CLAUDE_PID")]
    scripts[8][:0] = [http_error(429)]
    if seed:
        chance = random.Random(seed)
        for number in chance.sample([1, 2, 3, 5, 7, 9, 10, 11], 3):
            scripts[number][:0] = [shell("kill -KILL $(cat ../runner); tail -f /dev/null")]
        calls = " ".join(str(chance.randrange(low, low + 20)) for low in range(1, 100, 20))
        box.write(box.bin / "git", MORTAL_GIT.format(calls=calls, git=shutil.which("git"))).chmod(0o755)
    flags = "--plan", "PLAN.md", "--keep-going", "--wait-for-answers", "1h", "--idle-timeout", "20s"
    argv = ["python", "-c", PERSON, *(word for word in command(box, *flags) if word != "--json")]
    result = box.execute(argv, main=[step for _, script in sorted(scripts.items()) for step in script], timeout=600)

    assert (result.returncode, result.leftovers) == (1, []) and f"kills: {8 if seed else 0}" in result.stdout
    assert (box.home / "at-night").read_text().count("[x]") == 8 and not (box.home / "edits").read_text()
    assert "printed nothing for 20s" in result.stdout
    assert [event["rule"] for event in events(box, "paused")].count("usage_limit") == 1
    assert "The small one" in result.requests()[-1].told
    assert box.sh("git show HEAD:half.bin; git show HEAD:README.md | tail -1").stdout == "\0halfmore\n"
    summary = result.stdout.partition("\nNeeds you\n")[2]
    assert "9 of 10 units done, 1 parked" in summary and "4 U04: parked, stalled" in summary
    box.sh(summary.partition("its files: ")[2].splitlines()[0] + " && grep draft draft")
