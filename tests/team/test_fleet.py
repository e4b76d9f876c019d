import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

pytestmark = pytest.mark.services


def test_fifty_machines_lose_and_double_nothing_while_the_server_is_killed_three_times(team, ann):
    argv = [sys.executable, "-m", "tools.fleet", str(ann.home), "50", "1000"]
    env = ann.env | {"STOPRULE_TEAM_URL": team.url}
    with subprocess.Popen(argv, cwd=Path(__file__).parents[2], env=env, start_new_session=True) as fleet:
        try:
            for mark in (5_000, 18_000, 31_000):
                team.until(lambda mark=mark: team.value("SELECT count(*) FROM stoprule.events") > mark)
                with team.down():
                    assert fleet.poll() is None
            assert fleet.wait(600) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(fleet.pid, signal.SIGKILL)
    steps = "SELECT count(*), count(DISTINCT data->>'text') FROM stoprule.events WHERE kind = 'phase' GROUP BY machine"
    assert team.sql(steps) == [(1000, 1000)] * 50
    answered = "SELECT count(*) FROM stoprule.events WHERE kind = 'hold_answered' GROUP BY machine"
    assert team.sql(answered) == [(1,)] * 50
    applied = """SELECT count(*), bool_and(text = doc->>'answer') FROM stoprule.messages
        JOIN stoprule.holds USING (machine) WHERE applied GROUP BY machine"""
    assert team.sql(applied) == [(1, True)] * 50
    told = "SELECT data->>'applied', count(*) FROM stoprule.events WHERE kind = 'team_message' GROUP BY 1 ORDER BY 1"
    assert team.sql(told) == [("false", 50), ("true", 50)]
