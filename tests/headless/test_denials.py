import pytest

from stoprule.rules.commands import essential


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
