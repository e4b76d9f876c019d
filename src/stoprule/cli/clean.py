"""`stoprule clean`."""

import click

from stoprule.cli.common import here, json_flag, open_store
from stoprule.core import units
from stoprule.core.records import UNFINISHED
from stoprule.errors import Refusal
from stoprule.service import runners
from stoprule.store.db import Store
from stoprule.system import locks
from stoprule.system.screen import say, say_json
from stoprule.worktrees import files, leftovers


@click.command("clean")
@click.option("--force", is_flag=True, help="Also remove work that has not landed. It cannot be got back.")
@json_flag
def clean(force: bool, as_json: bool) -> None:
    """List what this project's ended runs have left on disk, and remove what has no unlanded work."""
    if not (checkout := here()).in_git:
        raise Refusal("This folder is in no git repository; run this in the project that you want to clean.")
    found = leftovers.find(checkout.project, runs := _states(open_store(), checkout.project))
    leftovers.remove(checkout.project, [each for each in found if force or not each.has_work], runs)
    if as_json:
        rows = [(each.kind, each.name, each.size, each.has_work, force or not each.has_work) for each in found]
        keys = ("kind", "name", "bytes", "unlanded", "removed")
        return say_json({"leftovers": [dict(zip(keys, row, strict=True)) for row in rows]})
    for each in found:
        size = "" if each.kind == "branch" else files.in_words(each.size)
        say(f"{'kept' if each.has_work and not force else 'removed':8}{size:>8}  {each.kind:13}{each.name}")
    if not found:
        say("Ended runs have left nothing.")
    elif not force and any(each.has_work for each in found):
        say("What is kept has work that has not landed. To remove it for good, run `stoprule clean --force`.")


def _states(store: Store, project: str) -> leftovers.RunStates:
    def is_open(key: int) -> bool:
        """The runner of a run that has just ended may still be tidying up."""
        with store:
            if not (run := store.runs.get(key)) or run.project != project:
                return False
            name = store.runs.shown(run).name
            return run.state in UNFINISHED or locks.is_taken(runners.lock_path(project, name, "runner"))

    return leftovers.RunStates(
        is_open,
        has_landed=lambda key: bool((run := store.runs.get(key)) and run.project == project and run.state == "done"),
        lands_on=lambda branch: any(
            run.project == project and units.branch_of(run) == branch for run in store.runs.unfinished()
        ),
    )
