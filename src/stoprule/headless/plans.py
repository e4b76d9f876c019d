"""Accepts or refuses the plan that a runner is given."""

import os

from stoprule import limits
from stoprule.core import plan
from stoprule.core.model import Checkout
from stoprule.errors import BadInput
from stoprule.runs import units
from stoprule.system import git, textfile


def accept(file: str, checkout: Checkout, is_new: bool) -> str:
    """The plan's path in the checkout. Once a run is under way, its agent may have left the file half edited."""
    path = os.path.relpath(os.path.realpath(file), checkout.root)
    written = plan.items(textfile.read(file, limits.PLAN)) if is_new else None
    if written == []:
        raise BadInput(f"{file} has no checklist; write each unit of work as a line such as `- [ ] Add the form`.")
    if not checkout.in_git or path.startswith("../"):
        raise BadInput(f"{file} is not in this folder's git repository, where its ticks are read; commit it there.")
    committed = units.committed(checkout.root, path) if git.head(checkout.root).commit else []
    if not committed or (written and _boxes(written) != _boxes(committed)):
        raise BadInput(f"{file} is not committed as it stands, and only committed ticks count; commit it.")
    return path


def _boxes(items: list[plan.Item]) -> list[tuple[str, bool]]:
    return [(item.title, item.ticked) for item in items]
