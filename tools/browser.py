"""`stoprule web` and a Chromium to look at it with, for the tests and the pictures."""

from __future__ import annotations

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Iterator

from stoprule.testing.stage import Stage

FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


def chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextlib.contextmanager
def browser(program: str) -> Iterator:
    from playwright.sync_api import sync_playwright

    flags = [f"--{flag}" for flag in [*FLAGS.split(), "disable-lcd-text"]]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as started:
        yield started


@contextlib.contextmanager
def served(stage: Stage, *flags: str, **env: str) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """Gives the address that it prints, and its process."""
    argv, pipe = [sys.executable, "-P", "-m", "stoprule", "web", *flags], subprocess.PIPE
    with subprocess.Popen(argv, cwd=stage.home, env=stage.env | env, stdout=pipe, text=True) as server:
        try:
            yield server.stdout.readline().strip(), server
        finally:
            server.terminate()
