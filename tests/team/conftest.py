import contextlib
import json
import os
import shutil
import time

import pytest
from click.testing import CliRunner

from stoprule import hosts
from stoprule.cli.main import stoprule
from stoprule.install.site import Site
from stoprule.service import outbox
from stoprule.store.db import Store
from tests.conftest import World
from tools import postgres
from tools.simulation import Simulation

ORIGIN = "https://github.com/acme/shop.git"


@pytest.fixture(scope="session")
def server():
    if postgres.MISSING:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(postgres.MISSING)
    with postgres.Postgres() as started:
        yield started


class Machine(World):
    """A home folder of its own. What is done through `do` and `agent` runs in this process, and starts no notifier."""

    def __init__(self, root, url, origin):
        super().__init__(root)
        self.configure(f'[team]\nurl = "{url}"\nmachine = "{root.name}"\n', user=True)
        if origin:
            self.git("remote", "add", "origin", origin)

    @contextlib.contextmanager
    def at(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", str(self.home))
            patch.chdir(self.project)
            patch.setattr(outbox, "start_notifier", lambda: None)
            yield

    def do(self, *args, **env):
        with self.at():
            return CliRunner().invoke(stoprule, args, env=env, catch_exceptions=False)

    def ask(self, *args):
        return json.loads(self.do(*args, "--json").stdout)

    def sync(self):
        return self.ask("team", "sync")

    @property
    def name(self):
        return self.ask("team", "status")["machine"]

    def newest(self, kind):
        return self.ask("status")[kind][0]

    @contextlib.contextmanager
    def agent(self, key="session"):
        with self.at():
            simulation = Simulation(self, time.time())
            agent = simulation.agent()
            agent.key = f"{self.home.parent.name}-{key}"
            yield agent
            simulation.store.close()

    @contextlib.contextmanager
    def store(self, **options):
        with self.at(), contextlib.closing(Store(**options)) as store:
            yield store

    def install(self):
        with self.at():
            Site(hosts.setup("claude")).install()
        return self

    def delete(self):
        """Its notifier goes with its state folder."""
        while self.home.exists():
            shutil.rmtree(self.home, ignore_errors=True)


class Team:
    def __init__(self, server, root):
        self.server, self.root, self.database, self.machines = server, root, server.new_database(), []
        self.url = server.url(self.database)

    def machine(self, name, origin=ORIGIN, url=None):
        self.machines.append(Machine(self.root / name, url or self.url, origin))
        return self.machines[-1]

    def sql(self, query, *values):
        return self.server.sql(query, *values, database=self.database)

    def value(self, query, *values):
        return self.sql(query, *values)[0][0]

    def until(self, condition):
        deadline = time.monotonic() + 90
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    @contextlib.contextmanager
    def down(self):
        self.server.kill()
        try:
            yield
        finally:
            self.server.start()


@pytest.fixture
def team(server, tmp_path):
    made = Team(server, tmp_path)
    made.machine("admin").do("team", "init")
    yield made
    faults = "".join(machine.faults() for machine in made.machines)
    for machine in made.machines:
        machine.delete()
    assert not faults


@pytest.fixture
def ann(team):
    return team.machine("ann")


@pytest.fixture
def bob(team):
    return team.machine("bob", "git@GitHub.com:Acme/shop")
