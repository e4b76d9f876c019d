"""Progress is a pair (committed tree, phase) that is new to the run. Such a pair is called a mark."""

from __future__ import annotations

from stoprule.core.records import UNFINISHED, BackOff, Progress, Run
from stoprule.record import Literal, Record, replace

Stall = Literal[
    "checkout_lost", "other_branch", "empty_commit", "phase_swing", "no_commit", "no_phase", "no_change", "busywork"
]

MAX_LANES = 16  # each costs a git call at every stop
FREE_PHASES = 5  # undeclared changes of phase in a row that count without a commit
_KEPT_WORDS = 200


class Checkout(Record):
    root: str
    project: str  # the same for every worktree of a repository
    in_git: bool
    package: str = ""  # the folder with the nearest stoprule.toml, if that is below the root

    @property
    def config_folder(self) -> str:
        return f"{self.root}/{self.package}" if self.package else self.root


class Head(Record):
    commit: str = ""
    tree: str = ""
    branch: str = ""


class GitState(Record):
    """The git state of a run."""

    checkout: str
    head: Head
    content: str = ""  # identifies the content that counts as progress: usually the committed tree
    marks: list[str] = []
    lost: bool = False
    visiting: str | None = None  # the older branch that the checkout is on, if it has left the run's


class Layout(Record):
    """A repository at the moment when a run is started or resumed in one of its checkouts."""

    checkout: Checkout
    head: Head
    worktrees: list[str] = []
    branches: list[str] = []
    has_commit: bool = False  # the repository has the run's last commit, though the run's own checkout is gone


def mark(tree: str, phase: str) -> str:
    return f"{tree[:12]} {phase}"


def own_mark(run: Run, content: str) -> str:
    return mark(content, run.progress.counted_phase or run.gates.phase)


def phase_entered(run: Run) -> Progress:
    """Call before the phase changes. Changes of phase alone must not keep a run going for ever."""
    progress = run.progress
    moves = [*progress.phase_moves, progress.content][-FREE_PHASES - 1 :]
    is_busywork = run.place.in_git and not run.gates.phases and moves.count(progress.content) > FREE_PHASES
    counted = (progress.counted_phase or run.gates.phase) if is_busywork else None
    return replace(progress, phase_changed=True, phase_moves=moves, counted_phase=counted)


def child_mark(child: Run, tree: str) -> str:
    return mark(
        tree, f"{child.id}/{'done' if child.state == 'done' else child.progress.counted_phase or child.gates.phase}"
    )


def is_new(run: Run, seen: GitState) -> bool:
    return not set(run.progress.seen).issuperset([*seen.marks, *run.progress.earned])


def why_none(run: Run, seen: GitState) -> Stall:
    """The likeliest reason why a stop showed no progress."""
    if seen.lost:
        return "checkout_lost"
    if seen.visiting:
        return "other_branch"
    if run.progress.commits and seen.head.commit != run.progress.last_commit:
        return "empty_commit"
    if run.progress.phase_changed:
        return "busywork" if run.progress.counted_phase else "phase_swing"
    return "no_phase" if not run.place.in_git else "no_commit" if run.progress.commits else "no_change"


def discount(run: Run, marks: list[str]) -> Run:
    """Record these marks as seen, so that they never count as progress."""
    old = run.progress.seen
    return replace(run, progress=replace(run.progress, seen=old + sorted(set(marks).difference(old))))


def use_up(run: Run, seen: GitState) -> Run:
    """Count the progress made so far, so that it cannot keep the run going twice."""
    advances = run.progress.advances + is_new(run, seen)
    progress = discount(run, [*seen.marks, *run.progress.earned]).progress
    progress = replace(progress, earned=[], fresh=False, last_commit=seen.head.commit, phase_changed=False)
    return replace(run, progress=replace(progress, advances=advances), back_off=BackOff())


def count_any(run: Run, seen: GitState) -> Run:
    return use_up(follow(run, seen), seen) if is_new(run, seen) else follow(run, seen)


def with_stalls(run: Run, stalls: int) -> Run:
    return replace(run, progress=replace(run.progress, stalls=stalls))


def follow(run: Run, seen: GitState) -> Run:
    """Move the run to the checkout and branch where its owner now works."""
    if run.state not in UNFINISHED:
        return run
    branch = run.place.branch if seen.head.branch in ("", "HEAD") else seen.head.branch
    place = replace(run.place, checkout=seen.checkout, in_git=run.place.in_git or bool(seen.head.tree), branch=branch)
    progress = replace(run.progress, last_tree=seen.head.tree or run.progress.last_tree, content=seen.content)
    return replace(run, place=place, progress=progress)


def bind(run: Run, layout: Layout) -> Run:
    """Make this checkout the run's home. What is there already is not its progress."""
    root, head = layout.checkout.root, layout.head
    place = replace(
        run.place,
        checkout=root,
        home=root,
        in_git=layout.checkout.in_git,
        branch=head.branch,
        first_commit=run.place.first_commit or head.commit,
        foreign_checkouts=[other for other in layout.worktrees if other not in (root, *run.place.lanes)],
        foreign_branches=[other for other in layout.branches if other != head.branch],
    )
    progress = replace(run.progress, last_commit=head.commit, last_tree=head.tree, base=run.progress.base or head.tree)
    return discount(replace(run, place=place, progress=progress), [own_mark(run, head.tree)])


def is_its_own(run: Run, checkout: Checkout, others: list[Run]) -> bool:
    """Whether this is the run's checkout, or a worktree made since its start that no other run has taken."""
    if checkout.root in (run.place.checkout, run.place.home):
        return True
    is_new = checkout.in_git and checkout.project == run.project and checkout.root not in run.place.foreign_checkouts
    return is_new and not any(other.place.checkout == checkout.root for other in others)


def add_lane(run: Run, worktree: str, tree: str, is_new: bool) -> Run:
    """Count a helper's worktree. What it contained when the helper began is not the helper's work."""
    if run.state not in UNFINISHED:
        return run
    lanes = [*(lane for lane in run.place.lanes if lane != worktree), worktree][-MAX_LANES:]
    run, found = replace(run, place=replace(run.place, lanes=lanes)), own_mark(run, tree)
    if is_new:
        return discount(run, [found])
    return replace(run, progress=replace(run.progress, earned=[*run.progress.earned, found])) if tree else run


def note_worktree_words(run: Run, words: list[str]) -> Run:
    """A host does not say where a command ran, so a worktree is the run's if the run's `git worktree add` named it."""
    kept = list(dict.fromkeys([*run.place.worktree_words, *words]))[-_KEPT_WORDS:]
    return replace(run, place=replace(run.place, worktree_words=kept))
