"""Which run a command means."""

from __future__ import annotations

import os

from stoprule.core.model import UNFINISHED, Checkout, Run
from stoprule.errors import Refusal
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import listed


def find(store: Store, checkout: Checkout, session: str | None, name: str | None) -> Run:
    """The run of that name; else the caller's own; else the only one that it can mean."""
    own = store.run_of(session)
    if own and name in (None, own.name) and (not name or own.project == checkout.project):
        return own
    if name:
        return named(store, checkout, name)
    runs = store.runs.where("project = ?", checkout.project)
    unfinished = [run for run in runs if run.state in UNFINISHED]
    ended_its_own = [run for run in runs[-1:] if session and run.owner == session]
    candidates = (
        ended_its_own or [run for run in unfinished if run.checkout == checkout.root] or unfinished or runs[-1:]
    )
    if not candidates:
        raise Refusal("This project has no run; start one with `stoprule run start NAME`.")
    if len(candidates) > 1:
        raise Refusal(f"Several runs are unfinished ({listed([run.name for run in candidates])}); add `--run NAME`.")
    return candidates[0]


def named(store: Store, checkout: Checkout, name: str) -> Run:
    """NAME in this project, FOLDER:NAME in that one, or else the only unfinished run of that name anywhere."""
    folder, _, name = name.rpartition(":")
    project = git.locate(os.path.expanduser(folder)).project if folder else checkout.project
    if run := store.runs.last("project = ? AND name = ?", project, name):
        return run
    elsewhere = [] if folder else [run for run in store.unfinished_runs() if run.name == name]
    if len(elsewhere) > 1:
        raise Refusal(f"Several projects have a run {name}; write it as FOLDER:{name}.")
    if not elsewhere:
        raise Refusal(f"There is no run {name}; `stoprule status --all` lists the runs.")
    return elsewhere[0]
