"""Everything that has to be right for the hook to work, each with its fix."""

from __future__ import annotations

import os
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from stoprule import hosts
from stoprule.config import settings
from stoprule.config.settings import switched_off
from stoprule.errors import Refusal
from stoprule.hosts.registration import Setup
from stoprule.install import guard, proof, skills
from stoprule.install.settings_file import SettingsFile
from stoprule.install.site import Site
from stoprule.store import damage, faults, markers
from stoprule.store.db import FILE, Store
from stoprule.system import paths, process
from stoprule.text import short

FIX = "run `stoprule doctor --fix`"
LIVE = "see what works with `stoprule doctor --live`"
RECENT = 7 * 86400


@dataclass
class Finding:
    subject: str
    level: str  # ok, warning or problem; or fixed, once --fix has mended it
    text: str
    fix: str | None = None
    mend: Callable[[], object] | None = None  # what --fix does


def examine(checkout: str) -> list[Finding]:
    findings: list[Finding] = []
    installed: list[Site] = []
    for host in map(hosts.setup, hosts.NAMES):
        about_host, sites = _registrations(host, checkout)
        findings += [*about_host, _version(host)] if sites else about_host
        installed += sites[:1]
    if not findings:
        findings.append(Finding("registration", "problem", "no host has the hooks", "run `stoprule install`"))
    return [*findings, *_interpreter(installed), *_config(checkout), *_store(), _faults()]


def _registrations(host: Setup, checkout: str) -> tuple[list[Finding], list[Site]]:
    findings: list[Finding] = []
    installed: list[Site] = []
    users, projects = Site(host), Site(host, checkout)
    for site in [users] if os.path.realpath(users.path) == os.path.realpath(projects.path) else [users, projects]:
        try:
            file = site.file()
        except Refusal as error:
            findings.append(Finding("registration", "problem", *_split(error)))
            continue
        if file.ours():
            findings += [found for found in (_registration(site, file), *_steps(site)) if found not in findings]
            installed.append(site)
    findings += _switched_off(host, checkout)
    if host.has_plugin(checkout):
        findings.append(Finding("registration", "ok", f"{host.title}, by the plugin"))
        installed.append(Site(host, plugin=True))
    if installed[1:]:
        scopes = " and the ".join(site.scope for site in installed)
        text = f"registered twice in {host.title}, for the {scopes}; each event counts once"
        fix = f"drop one with `stoprule uninstall --host {host.name}`"
        findings.append(Finding("registration", "warning", text, fix))
    return findings, installed


def _switched_off(host: Setup, checkout: str) -> Iterator[Finding]:
    for path in dict.fromkeys([*host.layers(checkout), host.settings_file(checkout), host.settings_file(None)]):
        with suppress(Refusal):  # reported with the registration, if it is a file of ours
            if setting := host.switched_off(SettingsFile(path, host).data):
                yield Finding("registration", "problem", f"{path} sets `{setting}`", "remove that setting")


def _registration(site: Site, file: SettingsFile) -> Finding:
    if file.ours() != site.entries():
        return Finding("registration", "problem", f"entries in {site.path} are missing or changed", FIX, site.install)
    if {"old", "missing"} & set(skills.states(site.skills_folder).values()):
        return Finding("skills", "problem", f"skills in {site.skills_folder} are missing or old", FIX, site.install)
    return Finding("registration", "ok", f"{site.host.title}, in {site.path}")


def _steps(site: Site) -> Iterator[Finding]:
    for step in site.steps():
        level = "problem" if step.vital else "warning"
        yield Finding("your step", level, f"{site.host.title}: {step.why}", "\n".join([f"{step.how}:", *step.lines]))


def version(output: str) -> str | None:
    return found[0] if (found := re.search(r"\d+\.\d+\.\d+", output)) else None


def _version(host: Setup) -> Finding:
    if not (program := shutil.which(host.program)):
        return Finding("host", "warning", f"`{host.program}` is not on PATH", f"install {host.title}")
    found = version(process.run([program, "--version"], "/", 30).output)
    if not found:
        return Finding("host", "warning", f"{host.title} gave no version", f"see why with `{host.program} --version`")
    if tuple(map(int, found.split("."))) < host.oldest_version:
        oldest = ".".join(map(str, host.oldest_version))
        if not host.older_fails:
            return Finding("host", "warning", f"{host.title} {found} is older than {oldest}, the oldest tested", LIVE)
        return Finding("host", "problem", f"{host.title} {found} is too old", f"update it to {oldest} or later")
    return Finding("host", "ok", f"{host.title} {found}")


def _interpreter(installed: list[Site]) -> Iterator[Finding]:
    if not installed:
        return
    if not guard.is_current():
        text = f"{paths.guard()} is missing, or was written by another copy of stoprule"
        yield Finding("interpreter", "problem", text, FIX, guard.write)
    elif why := next(filter(None, map(proof.problem, installed)), None):
        yield Finding("interpreter", "problem", f"a test stop was not held: {short(why)}", "reinstall stoprule")
    else:
        yield Finding("interpreter", "ok", "the registered command held a test stop")
    if not shutil.which("stoprule"):
        yield Finding("command", "warning", "`stoprule` is not on PATH, so agents cannot run it", "add its folder")


def _config(checkout: str) -> Iterator[Finding]:
    try:
        mode = settings.load(checkout).mode
    except Refusal as error:
        yield Finding("config", "problem", *_split(error))
        return
    if switched_off():
        yield Finding("config", "warning", "STOPRULE_OFF is set, so the hook does nothing", "unset it")
    elif mode != "enforce":
        yield Finding("config", "warning", f'mode is "{mode}", so nothing is held', 'set `mode = "enforce"`')
    else:
        yield Finding("config", "ok", "valid")


def _store() -> Iterator[Finding]:
    try:
        if os.path.exists(paths.state(FILE)) and (what := damage.problem()):
            yield Finding("store", "problem", f"damaged: {short(what)}", FIX + " to set it aside", damage.set_aside)
            return
        with closing(Store()) as store:
            store.db.execute("BEGIN IMMEDIATE")
            in_step = markers.wanted(store.db) == markers.present()
            store.db.rollback()
            failed = store.notes.where("state != 'sent' AND updated > ?", store.now - RECENT)
    except (Refusal, OSError, sqlite3.Error) as error:
        yield Finding("store", "problem", f"{paths.state(FILE)}: {error}", "make it writable, or set STOPRULE_HOME")
        return
    if in_step:
        yield Finding("store", "ok", paths.state(FILE))
    else:
        yield Finding("store", "problem", "the marker files do not match the database", FIX, _rebuild_markers)
    for folder in damage.set_aside_so_far():
        yield Finding("store", "warning", f"a damaged store was set aside in {folder}", "move it away once seen")
    if failed := [note for note in failed if note.error]:
        text = f"{len(failed)} not delivered; the last, {failed[-1].title!r}, failed with {failed[-1].error}"
        yield Finding(
            "notifications", "problem", text, f"correct {paths.user_config()}, then `stoprule notify --retry`"
        )


def _rebuild_markers() -> None:
    with closing(Store()) as store, store:
        pass  # every commit brings them into step


def _faults() -> Finding:
    if not (recent := faults.since(time.time() - RECENT)):
        return Finding("hook faults", "ok", "none in the last 7 days")
    text = f"{len(recent)} in the last 7 days, each let go; the last: {recent[-1][1]}"
    return Finding("hook faults", "problem", text, f"mend its cause, then {FIX} to archive the log", faults.archive)


def _split(error: Refusal) -> tuple[str, str]:
    text, _, fix = str(error).rpartition("; ")
    return text, fix.removesuffix(".")
