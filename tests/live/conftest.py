"""Boxes for the real CLIs. Claude Code comes with `claude-agent-sdk`; `tools/install-hosts` brings the others."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import pytest

from stoprule.testing.box import HOSTS, Box
from stoprule.testing.isolation import isolation_problem

INSTALLED = Path(__file__).parents[2] / ".hosts"
SUBSCRIPTION = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}


def unavailable(reason: str) -> NoReturn:
    if os.environ.get("CI") and sys.platform == "linux":  # nothing else has the namespaces
        pytest.fail(f"live tests may not be skipped in CI: {reason}", pytrace=False)
    pytest.skip(reason)


def on(host, *values):
    """Parameters for a test of one host."""
    return pytest.param(host, *values, marks=[] if host == "claude" else pytest.mark.hosts)


def find_cli(host: str) -> Path:
    if host == "claude":
        sdk = importlib.util.find_spec("claude_agent_sdk")
        if not (sdk and sdk.origin and (cli := Path(sdk.origin).parent / "_bundled/claude").exists()):
            unavailable("Claude Code is missing: install claude-agent-sdk")
    elif not ((cli := INSTALLED / "node_modules/.bin" / host).exists() and shutil.which("node")):
        unavailable(f"{host} is missing: run tools/install-hosts")
    return cli


@pytest.fixture
def box(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Box]:
    """Make a box for a host. A test that names any but Claude Code needs the marker `hosts`."""

    def make(host: str) -> Box:
        if problem := isolation_problem():
            unavailable(problem)
        # Not tmp_path: hosts put sockets under TMPDIR, and a socket's path may have only 107 bytes.
        root = tmp_path_factory.mktemp(host)
        return Box(host, root, find_cli(host), cache=INSTALLED / "cache" if host == "copilot" else None)

    return make


@pytest.fixture
def claude_box(box: Callable[[str], Box]) -> Box:
    return box("claude")


@pytest.fixture(params=[on(host) for host in HOSTS])
def host_box(request: pytest.FixtureRequest, box: Callable[[str], Box]) -> Box:
    return box(request.param)


@pytest.fixture
def installed(box):
    """Make a box in which `install` has run once with each of the flags."""

    def make(host, *flags):
        made = box(host)
        made.sh(" && ".join(f"stoprule install --host {host} {flag}" for flag in flags or [""]))
        return made

    return make
