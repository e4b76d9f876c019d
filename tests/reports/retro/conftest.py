import time

import pytest

from stoprule.reports.retro import build, stories
from tools.simulation import DAY, Simulation


class Team(Simulation):
    """Its clock starts ten days ago, which is in the period before a week's retro."""

    def __init__(self, stage):
        self.today = int(time.time())
        super().__init__(stage, self.today - 10 * DAY)

    def this_week(self):
        self.now = self.today - 3 * DAY

    def retro(self, days=7):
        return build(stories.of_store(self.store, None), self.today, days * DAY)


@pytest.fixture
def team(bare):
    team = Team(bare)
    yield team
    team.store.close()
