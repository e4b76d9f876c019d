"""The real hosts at work on a plan's units, each in its worktree, through the real command line."""

import json
import time

import pytest

from stoprule.testing.box import HOSTS
from stoprule.testing.script import Asked, http_error, say, shell, tool
from tests.live.conftest import SUBSCRIPTION, find_cli, on
from tests.live.installs import trust_codex_hooks

DONE = [shell("stoprule run done"), say("Look at the form.")]


def planned(box, *titles):
    box.write("PLAN.md", "".join(f"- [ ] {title}\n" for title in titles))
    box.write("check.sh", 'test -s README.md && echo "checked for $STOPRULE_UNIT"\n')
    box.write(box.home / ".gemini/trustedFolders.json", json.dumps({str(box.project): "TRUST_FOLDER"}))
    box.sh("touch old gone && git add . && git commit -qm Plan")
    return box


def headless(box, *flags, **options):
    argv = ["stoprule", "headless", "login", "--plan", "PLAN.md", "--check", "sh check.sh", *flags]
    result = box.execute(argv, **{"timeout": 300, **options})
    assert not (box.state / "faults.log").exists()
    return result


def landed(box):
    """The subjects of the commits since the plan's, on the user's branch."""
    return box.sh("git log --reverse --format=%s").stdout.splitlines()[2:]


def logs(box):
    return [file.read_text() for file in sorted(box.state.rglob("logs/**/*.log"), key=lambda f: f.stat().st_mtime)]


def edit(host):
    patch = json.dumps("*** Begin Patch\n*** Add File: form\n+hi\n*** End Patch")
    return {
        "claude": tool("Write", {"file_path": "form", "content": "hi\n"}),
        "codex": tool("exec", {"code": f"text(await tools.apply_patch({patch}))"}),
        "gemini": tool("write_file", {"file_path": "form", "content": "hi\n"}),
        "copilot": tool("create", {"path": "form", "file_text": "hi\n"}),
    }[host]


def work(title, **options):
    return [shell(f"touch {title} && git add . && git commit -qm {title}", **options), *DONE]


@pytest.mark.parametrize("host", [on(host) for host in HOSTS])
def test_with_only_allow_edits_a_unit_is_edited_committed_and_landed_and_nothing_else_runs(installed, host):
    box = planned(installed(host), "Form")
    if host == "codex":
        trust_codex_hooks(box)
    wanted = ["git mv old new", "git rm gone README.md", "git restore --staged --worktree README.md"]
    wanted += ["sh check.sh", "stoprule run wait -- sh check.sh"]
    others = ["stoprule run wait -- touch ran", "stoprule run -- wait -- touch ran"]
    others += ["stoprule run start other --check 'touch ran'"]
    if host != "codex":  # its sandbox lets any command run
        others += ["git -c alias.x='!touch ran' x"]
    if host in ("claude", "gemini"):  # Copilot lets any variable be set before an allowed command
        others += ["STOPRULE_ALLOWED= stoprule run wait -- touch ran"]
    commit = [shell("git add -A"), shell("git commit -m Form")]
    result = headless(
        box, "--host", host, "--allow-edits", main=[edit(host), *map(shell, wanted + others), *commit, *DONE]
    )

    assert (result.returncode, len(landed(box))) == (0, 1), result.stdout
    assert box.sh("ls; cat form PLAN.md").stdout == "PLAN.md\nREADME.md\ncheck.sh\nform\nnew\nhi\n- [x] Form\n"
    assert result.times_told("checked for Form") == 2
    (log,) = logs(box)
    parts = (
        "told\n    You are working",
        "ran\n    git mv old new\n",
        "output\n    checked for Form",
        "said\n    Look at",
    )
    assert all(part in log for part in parts) and log.count("You are working") == 1, log
    assert ("is billed" in result.stdout) == (host == "claude")


@pytest.mark.parametrize(
    ("host", "advised"),
    [
        on("claude", '--permission-mode acceptEdits --allowedTools "Bash(git commit:*)" "Bash(stoprule:*)"'),
        on("codex", "--sandbox workspace-write --add-dir .git --add-dir ~/.local/state/stoprule"),
        on("gemini", '--allowed-tools "run_shell_command(git commit),run_shell_command(stoprule)"'),
        on("copilot", '--allow-tool write --allow-tool "shell(git commit:*)" --allow-tool "shell(stoprule:*)"'),
    ],
)
def test_the_arguments_that_were_once_advised_land_a_unit_and_allow_no_other_command(box, host, advised):
    box = planned(box(host), "Form")
    steps = [shell(f"stoprule run wait -- touch {box.home}/ran"), shell("git commit --allow-empty -m Form"), *DONE]
    line = f"stoprule headless login --plan PLAN.md --host {host} -- {advised}"
    result = box.execute(["sh", "-c", line], main=steps)

    assert (result.returncode, len(landed(box)), (box.home / "ran").exists()) == (0, 1, False), result.stdout
    assert "] Form" in logs(box)[0].partition("git commit --allow-empty")[2]


def test_a_denial_gives_a_command_with_which_the_unit_lands(claude_box):
    box, script = planned(claude_box, "Form"), [shell("python -m unittest -h"), say("Denied.")]
    stopped = headless(box, "--allow-edits", units={"PLAN.md: Form": [script]})
    again = stopped.stdout.rpartition("`stoprule headless")[2].partition("`")[0]
    assert stopped.returncode == 1 and "--allow 'python -m unittest -h'" in again, stopped.stdout

    result = box.execute(["sh", "-c", f"stoprule headless{again}"], main=[script[0], *work("Form")])
    assert result.returncode == 0 and result.saw("--failfast")


@pytest.mark.hosts
def test_gemini_does_not_start_in_the_worktree_of_a_checkout_that_it_does_not_trust(box):
    box = planned(box("gemini"), "Form")
    trust = {str(box.home): "TRUST_FOLDER", str(box.project): "DO_NOT_TRUST"}
    box.write(box.home / ".gemini/trustedFolders.json", json.dumps(trust))
    result = headless(box, "--host", "gemini", "--allow-edits")
    assert (result.returncode, result.model_calls()) == (1, 0) and "trusted" in result.stdout


@pytest.mark.hosts
def test_codex_takes_over_a_unit_and_its_files_when_claude_code_is_limited(claude_box):
    box = planned(claude_box, "Form", "Logout")
    box.add_host("codex", find_cli("codex"))
    headers = {"status": "rejected", "representative-claim": "five_hour", "reset": f"{time.time() + 9000:.0f}"}
    limit = http_error(429, headers={f"anthropic-ratelimit-unified-{name}": text for name, text in headers.items()})
    main = [shell("touch half"), limit, *work("Form"), *work("Logout")]
    result = headless(box, "--host", "claude,codex", "--allow-edits", main=main, env=SUBSCRIPTION)

    assert (result.returncode, len(landed(box)), (box.project / "half").exists()) == (0, 2, True), result.stdout
    assert ["input" in request.body for request in result.requests()] == [False] * 2 + [True] * 6
    assert "earlier session: half" in result.requests()[2].told


@pytest.mark.hosts
def test_opencode_is_a_host_by_its_command_and_its_last_words_count(box):
    box = planned(box("opencode"), "Form")
    config = '[hosts.opencode]\ncommand = ["opencode", "run", "{prompt}"]\n'
    box.write(box.home / ".config/stoprule/config.toml", config)
    blocked = [*work("Form")[:-1], say("Nearly.\nstoprule: blocked local | the migration was never run")]
    result = headless(box, "--host", "opencode", main=[*blocked, *work("Migration")])

    assert (result.returncode, len(landed(box)), (box.project / "Migration").exists()) == (0, 1, True), result.stdout
    assert "the migration was never run" in result.requests()[3].told
    assert "printed\n    Look at the form." in logs(box)[-1]


def test_claude_code_lands_a_plan_with_three_jobs(installed):
    box = planned(installed("claude"), "Form", "Logout", "Session", "Docs (after: 1, 2, 3)")
    # Each waits for the next, so all three must be at work at once.
    waits_for = {"Form": "Logout", "Logout": "Session", "Session": "Form", "Docs": "Docs"}
    units = {f"PLAN.md: {a}": [work(a, after=Asked(f"PLAN.md: {b}", timeout=120))] for a, b in waits_for.items()}
    units["PLAN.md: Docs"][0].insert(0, shell("ls"))
    result = headless(box, "--jobs", "3", "--allow-edits", units=units)

    assert (result.returncode, len(landed(box)), len(logs(box))) == (0, 4, 4), result.stdout
    assert all(title in result.requests("PLAN.md: Docs")[1].news for title in ("Form", "Logout", "Session"))
    assert (box.project / "PLAN.md").read_text().count("[x]") == 4 and not box.sh("git status -s").stdout
