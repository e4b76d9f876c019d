"""A run's plan as it is committed. A tick counts only there, so that nothing uncommitted can pass for done."""

from __future__ import annotations

import os
import sys

from stoprule.core import plan
from stoprule.core.model import Run
from stoprule.system import git


def committed(checkout: str, path: str, commit: str = "HEAD") -> list[plan.Item]:
    if sys.flags.no_site:  # the hook starts without its packages, and reading a plan takes markdown-it
        import site

        site.main()
    content = os.fsencode(git.output(checkout, "cat-file", "blob", f"{commit}:{path}"))
    return plan.items(content.decode(errors="replace"))


def of(run: Run) -> list[plan.Item]:
    """The items on the run's branch, whatever the checkout is on."""
    return committed(run.checkout, run.plan, run.last_tree) if run.plan else []


def at_checkpoint(run: Run) -> bool:
    """Whether an item has been ticked since the session got its unit. Agents reword items, so this only counts."""
    return bool(run.unit) and plan.ticks(of(run)) > run.ticked
