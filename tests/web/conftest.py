import os

import pytest

from tests.review.conftest import morning  # noqa: F401
from tools import browser


@pytest.fixture
def address(bare, capfd):
    with browser.served(bare, "--no-open", USER="ana") as (address, _):
        yield address
    assert "Traceback" not in capfd.readouterr().err


@pytest.fixture
def page(address):
    """A tab of the real Chromium. A script's error, or anything that the page's policy blocks, fails the test."""
    if not (program := browser.chromium()):
        reason = "Chromium is not on PATH: install it, or on Debian run tools/install-services as root"
        pytest.fail(reason, pytrace=False) if os.environ.get("CI") else pytest.skip(reason)
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    with browser.browser(program) as chromium:
        page, faults = chromium.new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.goto(address)
        yield page
    assert not faults
