"""What a grant allows, and how each launcher spells it. tests/live/test_permissions.py asks the real hosts."""

import json

import pytest

from stoprule import hosts
from stoprule.core.permissions import Grant, is_grantable, may_run, to_allow
from stoprule.hosts.launch import Launch

ALLOWED = ["make test", "cd web && npm test", "cat list | sh", "pytest -k 'a or b'"]
GRANT = Grant(["make test"], ["gh pr create"])


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        " make  test -j4",
        "cat list | sh",
        "make test && npm test",
        'pytest -k "a or b" -x',
        ["make", "test", "; id"],
        ["sh", "-c", "cd web && npm test"],
        ["gh", "pr", "checks", "--watch"],
    ],
)
def test_an_allowed_command_may_run_with_more_arguments(command):
    assert may_run(command, ALLOWED)


@pytest.mark.parametrize(
    "command",
    [
        *(f"make test{rest}" for rest in ("s", "; id", " && id", " & id", "\nid", " $(id)", ' "`id`"', " >x", " 'a")),
        "",
        "make",
        "sh",
        "X=1 make test",
        [],
        ["sh", "-c", "id"],
        ["sh", "-c", "make test; id"],
        ["gh", "pr", "merge"],
    ],
)
def test_nothing_else_may_run(command):
    assert not may_run(command, ALLOWED)


def test_a_check_gets_a_rule_for_each_plain_part_and_none_for_half_a_pipe():
    checks = [*ALLOWED, "pytest tests/*", "ruff --select A,B", "make || true"]
    added = [each for each in Grant(checks).commands if not each.startswith("git ")]
    assert added == ["make test", "cd web", "npm test", "pytest -k 'a or b'"]
    assert [*map(is_grantable, checks)] == [True, True, False, True, False, False, False]
    assert not is_grantable(" ")


@pytest.mark.parametrize(
    ("denied", "grant", "flags"),
    [
        ("git commit -m 'a; b'", None, "--allow-edits"),
        ("Write /project/a.py", Grant(edits=False), "--allow-edits"),
        ("Write /etc/hosts", GRANT, ""),
        ("npm install && git commit -m x", GRANT, "--allow 'npm install'"),
        ("cd web; npm run build 2>&1 | tail -5", GRANT, "--allow 'npm run build'"),
        ("make a >out && make b", GRANT, "--allow 'make a' --allow 'make b'"),
        ("cat notes", GRANT, "--allow 'cat notes'"),
        ("stoprule run wait --timeout 5m -- make e2e", GRANT, "--allow 'make e2e'"),
        ("stoprule run wait --timeout 5m -- make test", GRANT, ""),
        ("python3 -c 'print(1)'", GRANT, ""),
        ("WebFetch ", GRANT, ""),
    ],
)
def test_a_denial_gives_the_flags_that_were_missing(denied, grant, flags):
    assert to_allow(denied, grant) == flags


def line(host, *args, **fields):
    return " ".join(hosts.launcher(host).command(Launch("Go.", "s", args=args, **fields)))


@pytest.mark.parametrize("host", hosts.NAMES)
def test_nothing_is_granted_unasked(host):
    assert line(host) == line(host, grant=Grant(["make test"], edits=False)) != line(host, grant=GRANT)
    assert not any(word in line(host) for word in ("allow", "sandbox", "mode", "add-dir"))


@pytest.mark.parametrize(
    ("host", "args", "wait"),
    [
        ("claude", ["--allowedTools", "Read", "Bash(stoprule:*)"], "Bash(stoprule run wait -- make test:*)"),
        ("claude", ["--allowed-tools=Read,Bash(stoprule *)"], "Bash(stoprule run wait -- make test:*)"),
        ("gemini", ["--allowed-tools", "Read,run_shell_command(stoprule)"], "(stoprule run wait -- make test)"),
    ],
)
def test_a_rule_for_all_of_stoprule_is_replaced_by_one_for_each_verb(host, args, wait):
    launcher = hosts.launcher(host)
    command = launcher.command(Launch("Go.", "s", args=args, grant=Grant(["make test"], edits=False)))
    assert launcher.narrows(args) and not launcher.narrows(command)
    assert all(text in " ".join(command) for text in ("Read", "stoprule run done", wait))
    assert "git add" not in " ".join(command)


def test_a_rule_that_denies_all_of_stoprule_stays():
    args = ["--allowedTools", "Read", "--disallowedTools", "Bash(stoprule:*)"]
    assert line("claude", *args).endswith(" ".join(args)) and not hosts.launcher("claude").narrows(args)


def test_copilot_keeps_its_rule_for_stoprule_and_is_given_programs():
    assert hosts.launcher("copilot").narrows(args := ["--allow-tool", "shell(stoprule:*)"])
    assert line("copilot", *args).endswith(" ".join(args))
    granted = line("copilot", grant=Grant(["CI=1 npm test"], ["gh pr create --fill", "git push origin"]))
    assert all(f"shell({name}:*)" in granted for name in ("npm", "gh pr", "git push"))
    assert "gh pr" not in line("copilot", grant=Grant(["gh pr checks"]))


@pytest.mark.parametrize(
    ("host", "flag"), [("claude", "--permission-mode"), ("codex", "--sandbox"), ("gemini", "--approval-mode")]
)
def test_the_users_own_mode_is_not_overruled(host, flag):
    assert line(host, f"{flag}=theirs", grant=GRANT).count(flag) == line(host, grant=GRANT).count(flag) == 1


@pytest.fixture
def lane(bare):
    bare.git("worktree", "add", "-q", "../lane")
    return {"folder": str(bare.home / "lane"), "checkout": str(bare.project)}


def test_codex_may_write_a_worktrees_git_folder_only_if_it_may_write_the_checkouts(bare, lane):
    own = f"--add-dir={bare.project}/.git/worktrees/lane"
    assert own in line("codex", "--add-dir", ".git", **lane) and own in line("codex", grant=GRANT, **lane)
    assert f"--add-dir {bare.project}/.git " in line("codex", "--add-dir", ".git", **lane)
    assert "add-dir" not in line("codex", "--sandbox", "workspace-write", **lane)


@pytest.mark.parametrize(
    ("home", "checkout", "variables", "trusted"),
    [
        ("DO_NOT_TRUST", "TRUST_FOLDER", {}, "true"),
        ("TRUST_FOLDER", "DO_NOT_TRUST", {}, "false"),
        ("DO_NOT_TRUST", "TRUST_FOLDER", {"GEMINI_CLI_TRUST_WORKSPACE": "false"}, "false"),
    ],
)
def test_gemini_trusts_a_worktree_as_far_as_its_checkout(bare, lane, monkeypatch, home, checkout, variables, trusted):
    (bare.home / ".gemini").mkdir()
    (bare.home / ".gemini/trustedFolders.json").write_text(
        json.dumps({str(bare.home): home, lane["checkout"]: checkout})
    )
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert hosts.launcher("gemini").environment(Launch("Go.", "s", **lane))["GEMINI_CLI_TRUST_WORKSPACE"] == trusted
