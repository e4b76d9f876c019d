import pytest


@pytest.mark.parametrize("flags", [[], ["--jsonl"]])
def test_an_endless_file_is_refused(bare, flags):
    refused = bare.stoprule("classify", *flags, "/dev/zero")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "is longer than" in refused.stderr


def test_every_declared_blocker_is_shown(bare):
    report = "stoprule: blocked local | Docker is down\nstoprule: blocked money | the plan costs $49\n"
    assert bare.stoprule("classify", stdin=report).stdout.splitlines() == [
        "verdict  true_hold",
        "kind     money",
        "rule     status-line",
        "evidence the plan costs $49",
        "declared yes",
        "blockers",
        "  self_fixable, local: Docker is down",
        "  true_hold, money: the plan costs $49",
    ]
