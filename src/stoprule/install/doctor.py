"""Everything that has to be right for the hook to work, each with its fix."""

from __future__ import annotations

import os
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stoprule import hosts
from stoprule.config import settings
from stoprule.core.gates import asks_for_ci
from stoprule.core.progress import Checkout
from stoprule.detect.prose import RULES
from stoprule.errors import Refusal
from stoprule.hosts.registration import Setup
from stoprule.install import guard, skills
from stoprule.install.settings_file import SettingsFile
from stoprule.install.site import Site
from stoprule.notify import replies, targets
from stoprule.service import outbox
from stoprule.store import faults, sharing
from stoprule.store.db import FILE, Store
from stoprule.system import paths, process
from stoprule.system.github import GitHub
from stoprule.team import link
from stoprule.text import age, listed, short

FIX = "run `stoprule doctor --fix`"
LIVE = "see what works with `stoprule doctor --live`"
RECENT = 7 * 86400


@dataclass
class Observation:
    subject: str
    level: Literal["ok", "warning", "problem", "fixed"]
    text: str
    fix: str | None = None
    mend: Callable[[], object] | None = None  # what --fix does


def examine(checkout: Checkout) -> list[Observation]:
    findings: list[Observation] = []
    installed: list[Site] = []
    for host in map(hosts.setup, hosts.NAMES):
        about_host, sites = _registrations(host, checkout.root)
        findings += [*about_host, _version(host)] if sites else about_host
        installed += sites[:1]
    if not findings:
        findings.append(Observation("registration", "problem", "no host has the hooks", "run `stoprule install`"))
    return [*findings, *_interpreter(installed), *_config(checkout.config_folder), *_store(), *_team(), _faults()]


def examine_live(only: str | None) -> Iterator[Observation]:
    """Run the scenarios against each host on PATH. Findings come one at a time, since each takes some seconds."""
    from stoprule.testing.isolation import isolation_problem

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


def _play(host: Setup, program: Path) -> Iterator[Observation]:
    from stoprule.testing.scenarios import SCENARIOS, users_box

    with tempfile.TemporaryDirectory(prefix="stoprule-") as folder:
        asked = users_box(host.name, Path(folder, "version"), program).sh(f"{host.program} --version", check=False)
        if not (number := _version_in(asked.stdout)):
            why = f"`{host.program} --version` failed in a temporary home: {short(asked.stderr)}"
            yield Observation(host.title, "problem", why, "put the program itself on PATH, and not a wrapper")
            return
        for index, scenario in enumerate(each for each in SCENARIOS if each.applies_to(host.name)):
            problem = scenario.problem(users_box(host.name, Path(folder, str(index)), program))
            text = f"not so: {scenario.title} ({short(problem, 400)})" if problem else scenario.title
            yield Observation(f"{host.title} {number}", "problem" if problem else "ok", text)


def _registrations(host: Setup, checkout: str) -> tuple[list[Observation], list[Site]]:
    findings: list[Observation] = []
    installed: list[Site] = []
    users, projects = Site(host), Site(host, checkout)
    for site in [users] if os.path.realpath(users.path) == os.path.realpath(projects.path) else [users, projects]:
        try:
            file = site.file()
        except Refusal as error:
            findings.append(Observation("registration", "problem", *_split(error)))
            continue
        if file.ours():
            findings += [found for found in (_registration(site, file), *_steps(site)) if found not in findings]
            installed.append(site)
    if host.has_plugin(checkout):
        findings.append(Observation("registration", "ok", f"{host.title}, by the plugin"))
        installed.append(plugin := Site(host, plugin=True))
        findings += [found for found in _steps(plugin) if found not in findings]
    if installed[1:]:
        scopes = " and the ".join(site.scope for site in installed)
        text = f"registered twice in {host.title}, for the {scopes}; each event counts once"
        fix = f"drop one with `stoprule uninstall --host {host.name}`"
        findings.append(Observation("registration", "warning", text, fix))
    return findings, installed


def _registration(site: Site, file: SettingsFile) -> Observation:
    if file.ours() != site.entries():
        return Observation(
            "registration", "problem", f"entries in {site.path} are missing or changed", FIX, site.install
        )
    if {"old", "missing"} & set(skills.states(site.skills_folder).values()):
        return Observation("skills", "problem", f"skills in {site.skills_folder} are missing or old", FIX, site.install)
    return Observation("registration", "ok", f"{site.host.title}, in {site.path}")


def _steps(site: Site) -> Iterator[Observation]:
    for step in site.steps():
        fix = "\n".join([f"{step.how}:", *step.lines])
        yield Observation("your step", "problem" if step.vital else "warning", f"{site.host.title}: {step.why}", fix)


def _version_in(output: str) -> str | None:
    return found[0] if (found := re.search(r"\d+\.\d+\.\d+", output)) else None


def _version(host: Setup) -> Observation:
    if not (program := shutil.which(host.program)):
        return Observation("host", "warning", f"`{host.program}` is not on PATH", f"install {host.title}")
    found = _version_in(process.run([program, "--version"], "/", 30).output)
    if not found:
        return Observation(
            "host", "warning", f"{host.title} gave no version", f"see why with `{host.program} --version`"
        )
    if tuple(map(int, found.split("."))) < host.oldest_version:
        oldest = ".".join(map(str, host.oldest_version))
        if not host.older_fails:
            return Observation(
                "host", "warning", f"{host.title} {found} is older than {oldest}, the oldest tested", LIVE
            )
        return Observation("host", "problem", f"{host.title} {found} is too old", f"update it to {oldest} or later")
    return Observation("host", "ok", f"{host.title} {found}")


def _interpreter(installed: list[Site]) -> Iterator[Observation]:
    if not installed:
        return
    if not guard.is_current():
        text = f"{paths.guard()} is missing, or was written by another copy of stoprule"
        yield Observation("interpreter", "problem", text, FIX, guard.write)
    elif why := next(filter(None, map(Site.failed_proof, installed)), None):
        yield Observation("interpreter", "problem", f"a test stop was not held: {short(why)}", "reinstall stoprule")
    else:
        yield Observation("interpreter", "ok", "the registered command held a test stop")
    if not shutil.which("stoprule"):
        yield Observation("command", "warning", "`stoprule` is not on PATH, so agents cannot run it", "add its folder")


def _config(folder: str) -> Iterator[Observation]:
    try:
        mode = (config := settings.load(folder)).mode
    except Refusal as error:
        yield Observation("config", "problem", *_split(error))
        return
    if settings.switched_off():
        yield Observation("config", "problem", "STOPRULE_OFF is set, so the hook does nothing", "unset it")
    elif mode != "enforce":
        text, fix = f'mode is "{mode}", so nothing is held', 'set `mode = "enforce"`'
        yield Observation("config", "problem" if mode == "off" else "warning", text, fix)
    else:
        yield Observation("config", "ok", "valid")
    if unknown := sorted({*config.rules_off} - {rule.name for rule in RULES}):
        text = f"`detector.off` lists names that are no rule, and so switch nothing off: {listed(unknown)}"
        yield Observation("config", "warning", text, "correct them; `stoprule classify` names a report's rule")
    if (notify := targets.configured()).reply and (why := replies.read_fault(notify)):
        text, fix = f"replies from a phone cannot be read: {short(why)}", "check `notify.reply` and `notify.read_token`"
        yield Observation("replies", "problem", text, fix)
    yield from _gh(is_needed=any(map(asks_for_ci, config.checks.values())))


def _gh(is_needed: bool) -> Iterator[Observation]:
    if not shutil.which("gh"):
        if is_needed:
            yield Observation("gh", "problem", "`gh` is not on PATH, and a check needs it", "install GitHub's CLI")
    elif why := GitHub("/", 30).too_old():
        yield Observation("gh", "problem" if is_needed else "warning", *_split(Refusal(why)))


def _store() -> Iterator[Observation]:
    try:
        if os.path.exists(paths.state(FILE)) and (what := faults.damage()):
            yield Observation("store", "problem", f"damaged: {short(what)}", FIX + " to set it aside", faults.set_aside)
            return
        with closing(Store()) as store:
            in_step, failed = store.markers_in_step(), store.notes.failed(since=store.now - RECENT)
    except (Refusal, OSError, sqlite3.Error) as error:
        yield Observation("store", "problem", f"{paths.state(FILE)}: {error}", "make it writable, or set STOPRULE_HOME")
        return
    if in_step:
        yield Observation("store", "ok", paths.state(FILE))
    else:
        yield Observation("store", "problem", "the marker files do not match the database", FIX, _rebuild_markers)
    for folder in faults.set_aside_so_far():
        yield Observation("store", "warning", f"a damaged store was set aside in {folder}", "move it away once seen")
    if not outbox.has_targets(if_unreadable=True):
        fix = f"add `urls` under [notify] in {paths.user_config()}"
        yield Observation("notifications", "warning", "nobody will be notified if a run needs a person", fix)
    elif not failed and outbox.has_targets():
        yield Observation("notifications", "ok", "set up, and none has failed; `stoprule notify` sends a test")
    if failed:
        text = f"{len(failed)} not delivered; the last, {failed[-1].title!r}, failed with {failed[-1].error}"
        yield Observation(
            "notifications", "problem", text, f"correct {paths.user_config()}, then `stoprule notify --retry`"
        )


def _rebuild_markers() -> None:
    with closing(Store()) as store, store:
        pass  # every commit updates the markers


def _team() -> Iterator[Observation]:
    try:
        if not settings.load().shares:
            return
        store = Store()
    except (Refusal, OSError, sqlite3.Error):
        return  # the checks of the config and the store say why
    with closing(store):
        try:
            done = link.sync_once(store)
        except Refusal as error:
            text, fix = _split(error)
            synced, behind = store.memberships.own().synced, sharing.unpushed(store)["events"]
            last = f"last synced {age(store.now - synced)} ago" if synced else "never synced"
            yield Observation("team", "problem", f"{text}; {last}, with {behind} events to push", fix)
            return
        yield Observation("team", "ok", f"in step with the ledger as {store.memberships.own().machine}")
    if done.is_exposed:
        yield Observation("team", "warning", "the connection has no TLS", "add ?sslrootcert=system to the URL")
    if skipped := done.reader.skipped:
        yield Observation("team", "warning", f"malformed rows were skipped: {skipped}", "see who else writes there")


def _faults() -> Observation:
    if not (recent := faults.since(time.time() - RECENT)):
        return Observation("hook faults", "ok", "none in the last 7 days")
    text = f"{len(recent)} in the last 7 days, none of which held a stop; the last: {recent[-1][1]}"
    return Observation("hook faults", "problem", text, f"fix its cause, then {FIX} to archive the log", faults.archive)


def _split(error: Refusal) -> tuple[str, str]:
    text, _, fix = str(error).rpartition("; ")
    return text, fix.removesuffix(".")
