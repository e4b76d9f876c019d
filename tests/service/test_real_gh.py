"""Pull-request checks through the real gh, against a mock of GitHub."""

import contextlib
import json
import os
import shutil
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from stoprule.cli.main import stoprule
from stoprule.core import pull_requests
from tests.mock_github import REMOTE, MockGitHub

pytestmark = pytest.mark.services

CI = "gh pr checks --required"
GH = shutil.which("gh", path=f"{Path(__file__).parents[2] / '.services/bin'}:{os.environ['PATH']}")


@pytest.fixture
def hub(bare):
    """Pull request 7, with the last commit of the branch `login`."""
    if not GH:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("gh is missing; run `make test-services`")
    bare.git("remote", "add", "origin", REMOTE)
    bare.git("update-ref", "refs/remotes/origin/main", "HEAD")
    bare.git("switch", "-qc", "login")
    bare.commit()
    bare.git("update-ref", "refs/remotes/origin/login", "HEAD")
    with MockGitHub() as mock:
        mock.head = bare.git("rev-parse", "HEAD").strip()
        bare.env |= mock.env | {"PATH": f"{Path(GH).parent}:{bare.env['PATH']}"}
        yield mock
        mock.shutdown()


def cli(world, *args):
    with contextlib.chdir(world.project):
        return CliRunner().invoke(stoprule, args, env=world.env)


def start(world, check=CI):
    (found,) = json.loads(cli(world, "run", "start", "login", "--check", check, "--json").stdout)["checks"]
    return found["state"], found["output"]


def again(world):
    cli(world, "run", "check")
    (found,) = world.status()["checks"]
    return found["state"], found["output"]


def test_a_required_job_that_does_not_exist_yet_is_waited_for(bare, hub):
    hub.protected, hub.jobs = ["lint", "all"], {"lint": "SUCCESS", "unit": "FAILURE", "e2e": "IN_PROGRESS"}
    assert start(bare)[0] == "pending"
    hub.jobs["e2e"] = "SUCCESS"
    state, output = again(bare)
    assert state == "red" and "not reported: all" in output
    hub.jobs["all"] = "SKIPPED"
    assert again(bare)[0] == "red"
    hub.jobs |= {"unit": "SUCCESS", "all": "SUCCESS"}
    assert again(bare)[0] == "green"


@pytest.mark.parametrize("readable", [True, False])
def test_an_absent_check_of_a_ruleset_is_not_green(bare, hub, readable):
    hub.ruleset, hub.jobs = ["lint", "scan"], {"lint": "SUCCESS"}
    hub.rules_readable, hub.merge_state = readable, "BLOCKED"
    state, output = start(bare)
    assert state == "pending" and ("not reported: scan" if readable else "may be absent") in output


def test_no_checks_just_after_a_push_is_pending_for_a_grace_period(bare, hub, monkeypatch):
    assert start(bare)[0] == "pending"
    monkeypatch.setattr(pull_requests, "GRACE", 1e-6)
    assert again(bare)[0] == "not_measured"
    bare.commit()
    hub.head = bare.git("rev-parse", "HEAD").strip()
    assert again(bare)[0] == "pending"


@pytest.mark.parametrize(("ending", "code"), [("SUCCESS", 0), ("FAILURE", 1)])
def test_the_advised_wait_lasts_until_the_checks_have_come_and_ended(bare, hub, monkeypatch, ending, code):
    start(bare)
    advice = str(cli(bare, "run", "done").exception).split("`")[1].split()
    later = [{"unit": "QUEUED"}, {"unit": "SUCCESS"}, {"unit": "SUCCESS", "all": ending}]
    hub.protected = ["all"]
    monkeypatch.setattr("stoprule.service.github.time", Hurried(lambda: setattr(hub, "jobs", later.pop(0))))
    done = cli(bare, *advice[1:])
    assert (done.exit_code, later) == (code, []) and ("are red" in str(done.exception)) == bool(code)


class Hurried:
    """A clock whose sleep lets the next thing happen instead."""

    monotonic = staticmethod(time.monotonic)

    def __init__(self, happen):
        self.sleep = lambda _: happen()


@pytest.mark.parametrize("state", ["STALE", "STARTUP_FAILURE"])
def test_a_job_that_will_never_end_is_red(bare, hub, state):
    hub.protected, hub.jobs = ["unit"], {"unit": state}
    found, output = start(bare)
    assert found == "red" and f"{state.lower()}: unit" in output


def test_a_merge_counts_only_for_work_that_is_in_it(bare, hub):
    hub.state, hub.head = "MERGED", "1" * 40
    state, output = start(bare, "gh:merged")
    assert state == "not_measured" and "git fetch" in output and "push" not in output
    bare.git("switch", "-q", "main")
    assert again(bare)[0] == "green"
    bare.commit()
    assert again(bare)[0] == "not_measured"


def test_the_rerun_that_started_counts_though_another_was_refused(bare, hub):
    hub.jobs, hub.runs, hub.refused_reruns = {"unit": "FAILURE", "docs": "FAILURE"}, {"docs": 56}, [55]
    start(bare, "gh pr checks")
    done = bare.stoprule("run", "rerun")
    assert done.returncode == 1 and "already running" in done.stderr and "56 did start" in done.stderr
    assert (hub.reruns, bare.status()["budget"]["reruns"]["used"]) == ([56], 1)
