import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from stoprule.cli.main import stoprule
from stoprule.service.outbox import NotifierProcess
from stoprule.testing.stage import Stage, StagedSession

_KEPT = ("PATH", "CI", "TMPDIR", "PYTEST_CURRENT_TEST")
# These play whole nights, or kill processes many times over. `make test-slow` runs them, less those of _SAMPLES.
_SLOW = ("headless/", "units/", "live/", "review/", "done/test_cheats", "store/test_crashes", "test_never_silent")
_SAMPLES = ("units/test_landing", "live/test_units", "live/test_hosts.", "live/test_box")


def pytest_itemcollected(item):
    path = item.path.relative_to(Path(__file__).parent).as_posix()
    if path.startswith(_SLOW) and not path.startswith(_SAMPLES):
        item.add_marker("slow")


def pytest_configure():
    """Under `nohup` or `&`, what a test starts would inherit an ignored signal. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def _unreachable_home(tmp_path, monkeypatch):
    """No test sees the real home folder, this checkout, or the variables of an agent that runs the tests."""
    for name in os.environ.keys() - _KEPT:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _no_notifier_left(tmp_path, _unreachable_home):
    """The config goes first, so that a notifier which is only just starting finds nothing to do."""
    yield
    for config in [*tmp_path.glob("**/config.toml")]:
        with contextlib.suppress(OSError):
            config.rename(config.with_suffix(".ended"))
    for file in [*tmp_path.glob("**/notifier.json")]:
        with contextlib.suppress(OSError):
            notifier = json.loads(file.read_text())
            command = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(notifier["pid"])], capture_output=True)
            if notifier["network"] == NotifierProcess.this().network and b"notify.notifier" in command.stdout:
                os.kill(notifier["pid"], signal.SIGKILL)  # the id of one from a test's own namespace means nothing here


@pytest.fixture(scope="session")
def service_program():
    """Find a program that tools/install-services brings. A test that uses one needs the marker `services`."""

    def find(name):
        if not (program := Path(__file__).parents[1] / ".services/bin" / name).exists():
            reason = f"{name} is missing: run tools/install-services"
            pytest.fail(reason, pytrace=False) if os.environ.get("CI") else pytest.skip(reason)
        return program

    return find


class World(Stage):
    """A temporary home with a git project. Its HOME is also that of the test's own process."""

    @property
    def state(self) -> Path:
        return self.home / ".local/state/stoprule"

    @property
    def guard(self) -> Path:
        return self.home / ".local/share/stoprule/guard.sh"

    def session(self, key, cwd=None):
        return StagedSession(self, key, cwd)

    def json(self, *args, **options):
        if args in (("status",), ("log",), ("fires",)) and not options:  # asked so often that they get no process
            with contextlib.chdir(self.project):
                return json.loads(CliRunner().invoke(stoprule, [*args, "--json"], env=self.env).stdout)
        done = self.stoprule(*args, "--json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def status(self, kind="runs"):
        """The newest run, blocker or hold."""
        return self.json("status")[kind][0]

    def configure(self, text, user=False):
        path = self.home / ".config/stoprule/config.toml" if user else self.project / "stoprule.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def is_alive(self, pid):
        return self.run(["ps", "-o", "stat=", "-p", pid]).stdout.strip()[:1] not in ("", "Z")

    def faults(self):
        logs = [self.state / "faults.log", self.state / "launch-fault"]
        return "".join(log.read_text() for log in logs if log.exists())


@pytest.fixture
def bare(tmp_path):
    """A world in which stoprule is not installed."""
    return World(tmp_path)


@pytest.fixture
def world(bare):
    """A world with the hooks registered for Claude Code. The hook fails open, so a hidden fault fails the test."""
    from stoprule import hosts
    from stoprule.install.site import Site

    Site(hosts.setup("claude")).install()
    yield bare
    assert not bare.faults()


@pytest.fixture
def a(world):
    return world.session("session-a")


@pytest.fixture
def b(world):
    return world.session("session-b")


@pytest.fixture
def gh(bare):
    from tests.fake_gh import Gh

    return Gh(bare)
