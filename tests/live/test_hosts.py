"""The table that `doctor --live` plays, against the pinned release of each host."""

import pytest

from stoprule.standin.hosts import HOSTS
from stoprule.standin.scenarios import SCENARIOS


@pytest.mark.parametrize(
    ("host", "scenario"),
    [
        pytest.param(host, each, id=f"{host}-{each.name}", marks=[] if host == "claude" else pytest.mark.hosts)
        for each in SCENARIOS
        for host in HOSTS
        if each.applies_to(host)
    ],
)
def test_scenario(box, host, scenario):
    assert scenario.problem(box(host)) is None
