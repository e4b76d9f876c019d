import pytest

from stoprule.core.commands import coordinators_only, essential


@pytest.mark.parametrize(
    "command",
    [
        "stoprule run done",
        "cd app && stoprule  run done --json",
        "make test\nstoprule run done",
        "A=1 /opt/venv/bin/stoprule run done",
        "'/my tools/stoprule' run done",
        "python3 -m stoprule run done",
        "uv run stoprule run done",
        "sh -c 'stoprule run done'",
        "if true; then stoprule run done; fi",
        "timeout 60 stoprule run done",
        "echo $(stoprule run done)",
        "if stoprule run done; then echo yes; fi",
        "nohup stoprule run done",
        "timeout -k 5 600 stoprule run done",
        "uv run --quiet stoprule run done",
        "cat > a <<END\nwords\nEND\nstoprule run done",
    ],
)
def test_a_command_that_would_finish_the_run(command):
    assert coordinators_only(command) == "run done"


@pytest.mark.parametrize(
    "command",
    [
        "stoprule status",
        "stoprule run check",
        "stoprule run done --help",
        "stoprule blocked resolve B1 fixed",
        "grep -r 'stoprule run done' docs",
        'git commit -m "stoprule run done is documented"',
        "echo stoprule run done",
        "cat > notes.md <<'END'\nstoprule run done\nEND",
    ],
)
def test_a_command_that_a_helper_may_run(command):
    assert coordinators_only(command) is None


@pytest.mark.parametrize(
    ("command", "is_essential"),
    [
        ("git add -A && git commit -m x", True),
        ("cd app && stoprule run done", True),
        ("npm install && git add -A", False),
    ],
)
def test_a_denial_ends_a_run_only_if_it_was_surely_of_something_essential(command, is_essential):
    assert bool(essential([command])) == is_essential
