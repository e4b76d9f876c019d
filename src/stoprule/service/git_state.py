"""Reads a run's git state, and changes nothing. Call outside a transaction."""

import os

from stoprule.core import progress
from stoprule.core.progress import Checkout, GitState
from stoprule.core.records import Run
from stoprule.light import re
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.text import digest


def git_state(store: Store, run: Run, here: Checkout | None = None) -> GitState:
    """`here` is where the owner is now."""
    place = run.place
    checkout = here.root if here and not run.unit and is_its_own(store, run, here) else place.checkout
    if not git.exists(checkout) and git.exists(place.home):  # the run followed its owner to a worktree that is gone
        checkout = place.home
    head, visiting = git.head(checkout), None
    if head.branch in place.foreign_branches:
        head, visiting = git.head(checkout, f"refs/heads/{place.branch}"), head.branch
    lanes = [lane for lane in {*place.lanes, *_made_by_hand(store, run)} if lane != checkout and git.exists(lane)]
    lanes += git.submodules(checkout)[: progress.MAX_LANES]
    # A removed worktree or branch leaves the last known tree, not a new one.
    content = content_of(run, checkout, head.tree or run.progress.last_tree)
    marks = [progress.own_mark(run, each) for each in (content, *(content_of(run, lane) for lane in lanes))]
    for child in store.runs.descendants(run):
        marks.append(progress.child_mark(child, content_of(child, child.place.checkout) or child.progress.last_tree))
    lost = place.in_git and not git.exists(checkout)
    return GitState(checkout=checkout, head=head, content=content, marks=marks, lost=lost, visiting=visiting)


def content_of(run: Run, root: str, tree: str | None = None) -> str:
    """An id for the content that counts as the run's work in this checkout."""
    tree, rules = git.head(root).tree if tree is None else tree, run.progress
    if (rules.commits and not rules.ignored) or not git.exists(root):
        return tree
    base = rules.base if git.locate(root).project == run.project else ""  # a submodule does not have that tree
    return git.content(root, base, tree if rules.commits else None, rules.ignored)


def is_its_own(store: Store, run: Run, checkout: Checkout) -> bool:
    return checkout.root == run.place.checkout or progress.is_its_own(run, checkout, store.runs.unfinished_with_units())


def scrambled_words(text: str) -> list[str]:
    """A command may contain a secret, so its words are kept only as digests."""
    return [digest(word.encode(errors="replace") * 9)[:8] for word in re.findall(r"[\w.@+-]+", text[:4000])]


def last_commit(run: Run) -> str:
    from stoprule.messages.headless import safe_line

    question = ["log", "-1", "--no-show-signature", "--format=%h %s", (run.plan and run.plan.tip) or "HEAD"]
    return safe_line(git.optional(run.place.checkout, *question)) if run.place.in_git else ""


def _made_by_hand(store: Store, run: Run) -> list[str]:
    """The worktrees whose folder, or the last word of its name, was named in a `git worktree add` of the run's."""
    if not (words := run.place.worktree_words) or not git.exists(run.place.home):
        return []

    def is_named(root: str) -> bool:
        name = os.path.basename(root)
        return any(key in words for key in scrambled_words(f"{name} {re.split('[-_]', name)[-1]}"))

    named = [root for root in git.worktrees(run.place.home) if is_named(root)]
    return [root for root in named if is_its_own(store, run, git.locate(root))][-progress.MAX_LANES :]
