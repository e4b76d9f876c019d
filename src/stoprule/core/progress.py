"""Progress is a pair (committed tree, phase) that is new to the run. Such a pair is called a mark."""

from __future__ import annotations

from stoprule.core.model import Checkout, Head, Run


def mark(tree: str, phase: str) -> str:
    return f"{tree[:12]} {phase}"


def child_mark(child: Run, tree: str) -> str:
    return mark(tree, f"{child.id}/{'done' if child.state == 'done' else child.phase}")


def is_progress(run: Run, marks: list[str]) -> bool:
    return not set(run.seen).issuperset([*marks, *run.earned])


def discount(run: Run, marks: list[str]) -> None:
    """From now on these marks are nothing new."""
    run.seen += sorted(set(marks).difference(run.seen))


def use_up(run: Run, marks: list[str], commit: str) -> None:
    """A counted stop has spent all the progress made so far."""
    discount(run, [*marks, *run.earned])
    run.earned, run.fresh, run.last_commit, run.phase_changed = [], False, commit, False


def may_follow_to_checkout(run: Run, checkout: Checkout) -> bool:
    return checkout.in_git and checkout.project == run.project and checkout.root not in run.foreign_checkouts


def may_follow_to_branch(run: Run, head: Head) -> bool:
    return head.branch not in run.foreign_branches


def why_none(run: Run, head: Head, lost: bool, visiting: str | None) -> str:
    """The name of the likeliest reason why a stop showed no progress."""
    if lost:
        return "checkout_lost"
    if visiting:
        return "other_branch"
    if head.commit != run.last_commit:
        return "empty_commit"
    if run.phase_changed:
        return "phase_swing"
    return "no_commit" if run.in_git else "no_phase"
