"""A run's plan as it is committed. A tick counts only there, so that nothing uncommitted can pass for done."""

import os
import sys

from stoprule import limits
from stoprule.core import plan
from stoprule.core.progress import Checkout
from stoprule.core.records import Run
from stoprule.errors import BadInput
from stoprule.system import git, textfile


def committed(checkout: str, path: str, commit: str = "HEAD") -> list[plan.Item]:
    if sys.flags.no_site:  # the hook starts without its packages, and reading a plan takes markdown-it
        import site

        site.main()
    content = os.fsencode(git.optional(checkout, "cat-file", "blob", f"{commit}:{path}"))
    return plan.items(content.decode(errors="replace"))


def of(run: Run) -> list[plan.Item]:
    """The items on the run's branch, whatever the checkout is on."""
    return committed(run.place.checkout, run.plan.file, run.progress.last_tree) if run.plan else []


def at_checkpoint(run: Run) -> bool:
    """Whether an item has been ticked since the session got its unit. Agents reword items, so this only counts."""
    return bool(run.plan and run.plan.unit and plan.ticks(of(run)) > run.plan.ticked)


def accept(file: str, checkout: Checkout, is_new: bool) -> str:
    """The plan's path in the checkout. Once a run is under way, its agent may have left the file half edited."""
    path = os.path.relpath(os.path.realpath(file), checkout.root)
    written = plan.items(textfile.read(file, limits.PLAN)) if is_new else None
    if written == []:
        raise BadInput(f"{file} has no checklist; write each unit of work as a line such as `- [ ] Add the form`.")
    if not checkout.in_git or path.startswith("../"):
        raise BadInput(f"{file} is not in this folder's git repository, where its ticks are read; commit it there.")
    in_git = committed(checkout.root, path) if git.head(checkout.root).commit else []
    if not in_git or (written and _boxes(written) != _boxes(in_git)):
        raise BadInput(f"{file} is not committed as it stands, and only committed ticks count; commit it.")
    return path


def _boxes(items: list[plan.Item]) -> list[tuple[str, bool]]:
    return [(item.title, item.ticked) for item in items]
