"""Asks git where a run stands. Call this outside a transaction."""

from __future__ import annotations

from stoprule.core import progress
from stoprule.core.model import Checkout, Head, Run
from stoprule.record import Record
from stoprule.runs import family
from stoprule.store.db import Store
from stoprule.system import git

MAX_LANES = 16  # each costs a git call at every stop


class Survey(Record):
    checkout: str
    head: Head
    marks: list[str] = []
    lost: bool = False
    visiting: str | None = None  # the older branch that the checkout is on, if it has left the run's


def survey(store: Store, run: Run, here: Checkout | None = None) -> Survey:
    """`here` is where the owner is now."""
    checkout = here.root if here and is_its_own(store, run, here) else run.checkout
    if not git.exists(checkout) and git.exists(run.home):  # it had followed its owner to a worktree that is gone
        checkout = run.home
    head, visiting = git.head(checkout), None
    if not progress.may_follow_to_branch(run, head):
        head, visiting = git.head(checkout, f"refs/heads/{run.branch}"), head.branch
    lanes = [lane for lane in {*run.lanes, *_made_by_hand(store, run)} if lane != checkout and git.exists(lane)]
    lost = run.in_git and not git.exists(checkout)
    tree = head.tree or run.last_tree  # a removed worktree or branch leaves the last known tree, not a new one
    marks = [progress.mark(each, run.phase) for each in (tree, *(git.head(lane).tree for lane in lanes))]
    for child in family.descendants(store, run):
        marks.append(progress.child_mark(child, git.head(child.checkout).tree or child.last_tree))
    return Survey(checkout=checkout, head=head, marks=marks, lost=lost, visiting=visiting)


def _made_by_hand(store: Store, run: Run) -> list[str]:
    if not run.worktree_words:
        return []
    from stoprule.runs.lanes import made_by

    return [root for root in made_by(run) if is_its_own(store, run, git.locate(root))][-MAX_LANES:]


def is_its_own(store: Store, run: Run, checkout: Checkout) -> bool:
    """Whether this is the run's checkout, or a worktree made since its start that no other run has taken."""
    if checkout.root in (run.checkout, run.home):
        return True
    taken = any(other.checkout == checkout.root for other in store.unfinished_runs())
    return progress.may_follow_to_checkout(run, checkout) and not taken


def follow(run: Run, seen: Survey) -> None:
    run.checkout, run.in_git = seen.checkout, run.in_git or bool(seen.head.tree)
    run.last_tree = seen.head.tree or run.last_tree
    if seen.head.branch not in ("", "HEAD"):
        run.branch = seen.head.branch


def add_lane(run: Run, worktree: str, tree: str, is_new: bool) -> None:
    """Count a helper's worktree. What it held when the helper began is not the helper's work."""
    run.lanes = [*(lane for lane in run.lanes if lane != worktree), worktree][-MAX_LANES:]
    if is_new:
        progress.discount(run, [progress.mark(tree, run.phase)])
    elif tree:
        run.earned.append(progress.mark(tree, run.phase))
