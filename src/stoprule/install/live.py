"""Plays the table of scenarios to a host that is installed here, each in a temporary home with no network."""

from __future__ import annotations

import shutil
import site
import tempfile
from collections.abc import Iterator
from pathlib import Path

from stoprule import hosts
from stoprule.errors import Refusal
from stoprule.hosts.registration import Setup
from stoprule.install.doctor import Finding, version
from stoprule.testing.box import Box
from stoprule.testing.isolation import isolation_problem
from stoprule.testing.scenarios import SCENARIOS, STOPRULE
from stoprule.text import short


def examine(only: str | None) -> Iterator[Finding]:
    """Findings come one at a time, since each takes some seconds."""
    names = [only] if only else hosts.NAMES
    programs = {host: found for host in map(hosts.setup, names) if (found := shutil.which(host.program))}
    if not programs:
        raise Refusal(f"There is no host to run; put {' or '.join(f'`{name}`' for name in names)} on PATH.")
    if why := isolation_problem():
        raise Refusal(
            f"No host was started: stoprule runs one only cut off from the network, and {why}. "
            "Here `stoprule doctor` can still prove that the registered command holds a stop, though not that the host "
            "obeys it; for that, use Linux with user namespaces, or a container that allows them."
        )
    for host, program in programs.items():
        yield from _play(host, Path(program))


def _play(host: Setup, program: Path) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory(prefix="stoprule-") as folder:

        def box(name: str) -> Box:
            made = Box(host.name, Path(folder, name), program, cache=Path(folder, "cache"))
            # With another HOME, a `pip install --user` would be found neither by Python nor on PATH.
            launcher = f'#!/bin/sh\nexec {STOPRULE} "$@"\n'
            made.write(made.bin / "stoprule", launcher).chmod(0o755)
            made.env["PYTHONUSERBASE"] = site.getuserbase()
            return made

        asked = box("version").sh(f"{host.program} --version", check=False)
        if not (number := version(asked.stdout)):
            why = f"`{host.program} --version` failed in a temporary home: {short(asked.stderr)}"
            yield Finding(host.title, "problem", why, "put the program itself on PATH, and not a wrapper")
            return
        for index, scenario in enumerate(each for each in SCENARIOS if each.applies_to(host.name)):
            problem = scenario.problem(box(str(index)))
            text = f"not so: {scenario.title} ({short(problem, 400)})" if problem else scenario.title
            yield Finding(f"{host.title} {number}", "problem" if problem else "ok", text)
