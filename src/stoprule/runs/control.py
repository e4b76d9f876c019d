"""Starting, resuming and ending a run on request."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from stoprule.config.settings import Settings
from stoprule.core import budget, progress
from stoprule.core.model import LIVE, UNFINISHED, Checkout, Run
from stoprule.errors import BadInput, Refusal
from stoprule.messages import notes
from stoprule.messages import run as words
from stoprule.notify import outbox
from stoprule.runs import family, life
from stoprule.store.db import Store
from stoprule.system import git


@dataclass
class Request:
    """Who asks for a run, from where, and on what terms."""

    checkout: Checkout
    session: str | None
    goal: str = ""
    checks: dict[str, str] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)
    parent: Run | None = None
    restart: str | None = None  # set if a runner asks, for the session that it is about to start

    def asks_for_other_checks(self, run: Run) -> bool:
        return bool(self.checks.items() - run.checks.items())


@dataclass
class Outcome:
    run: Run
    what: str  # started, resumed or unchanged
    gave_up: Run | None = None


def start(store: Store, name: str, request: Request, settings: Settings) -> Outcome:
    """Start a run, or resume the unfinished one of that name."""
    if not re.fullmatch(r"\w[\w./-]{0,63}", name):
        raise BadInput(f"{name!r} cannot name a run; use up to 64 letters, digits, dots, dashes and slashes.")
    place = _Place(request.checkout)
    with store:
        if run := store.unfinished_run(request.checkout.project, name):
            return _resume(store, run, request, place)
        run = store.runs.add(
            Run(
                project=request.checkout.project,
                checkout=request.checkout.root,
                name=name,
                goal=request.goal,
                started=store.now,
                checks=checks_for(request, settings),
                phases={phase["name"]: phase.get("checks", []) for phase in settings.phases},
                phase=settings.phases[0]["name"] if settings.phases else Run.phase,
                check_seconds=settings.check_minutes * 60,
                limits={} if request.parent else settings.budget,
                parent=request.parent.id if request.parent else None,
            )
        )
        place.bind(run)
        if run.parent:
            _join_parent(store, run)
        family.budget_holder(store, run).limits |= request.limits
        gave_up = _give(store, run, request, request.session)
        store.log("started", run.project, run.owner, run, goal=run.goal, parent=run.parent)
        return Outcome(run, "started", gave_up)


def checks_for(request: Request, settings: Settings) -> dict[str, str]:
    """`--check` replaces the config's checks, except those that a phase names."""
    gated = {name: settings.checks[name] for phase in settings.phases for name in phase.get("checks", [])}
    return gated | request.checks if request.checks else settings.checks


def resume(store: Store, run: Run, request: Request) -> Outcome:
    place = _Place(request.checkout)
    with store:
        return _resume(store, unfinished(store, run), request, place)


def pause(store: Store, run: Run, reason: str, by_agent: bool) -> Run:
    with store:
        run = unfinished(store, run)
        if run.state in LIVE or run.retry_at:
            life.change(store, run, "paused", "agent" if by_agent else "person", reason or None)
            if by_agent:
                outbox.tell(store, notes.paused_by_agent(run, reason))
    return run


def cancel(store: Store, run: Run, by_agent: bool = False) -> Run:
    with store:
        run = store.runs[run.id]
        if run.state != "cancelled":
            life.finish(store, unfinished(store, run), "cancelled", "command")
            if by_agent:
                outbox.tell(store, notes.cancelled_by_agent(run))
    return run


def escalate(store: Store, run: Run, cause: str, reason: str) -> Run:
    with store:
        run = unfinished(store, run)
        if (run.state, run.cause, run.reason) != ("escalated", cause, reason):
            life.escalate(store, run, cause, "command", reason, reason)
    return run


def unfinished(store: Store, run: Run) -> Run:
    """The run as it stands now, provided that it is not over."""
    run = store.runs[run.id]
    if run.state not in UNFINISHED:
        raise Refusal(f"Run {run.name} is {run.state}; start a new one with `stoprule run start {run.name}`.")
    return run


def _resume(store: Store, run: Run, request: Request, place: _Place) -> Outcome:
    if request.session != run.owner:
        family.forgive_silence(store, run)
    holder = family.budget_holder(store, run)
    holder.limits |= request.limits
    run.goal = request.goal or run.goal
    # A person at a terminal has no session, and takes the run from nobody.
    session = request.session or run.owner
    if run.state in LIVE and session == run.owner:
        if request.session and place.is_elsewhere(run):
            place.bind(run)
        return Outcome(run, "unchanged")
    gave_up = _give(store, run, request, session)
    if unit := budget.spent(holder, store.now):
        raise Refusal(f"Run {run.name} has spent its {unit}; run `{words.raise_budget_command(run, holder, unit)}`.")
    if request.checkout.project == run.project and (request.session or not git.exists(run.checkout)):
        place.bind(run)
    life.activate(store, run, "command")
    if run.owner and not request.session:
        life.needs_a_nudge(run, "a resume from outside its session")
    return Outcome(run, "resumed", gave_up)


def _give(store: Store, run: Run, request: Request, session: str | None) -> Run | None:
    if request.restart is not None:
        run.runner, run.restart = session, request.restart
    return life.give(store, run, session)


def _join_parent(store: Store, run: Run) -> None:
    """A child's mere existence is no progress."""
    ancestor = run
    while ancestor.parent:
        ancestor = unfinished(store, store.runs[ancestor.parent])
        progress.discount(ancestor, [progress.child_mark(run, run.last_tree)])


class _Place:
    """A checkout as git sees it now, read before the transaction."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.head = checkout, git.head(checkout.root)
        self.worktrees = git.worktrees(checkout.root) if checkout.in_git else []
        self.branches = git.branches(checkout.root) if checkout.in_git else []

    def is_elsewhere(self, run: Run) -> bool:
        """Whether the owner has moved to where the run would not follow by itself."""
        foreign = self.checkout.root in run.foreign_checkouts or self.head.branch in run.foreign_branches
        return self.checkout.project == run.project and foreign

    def bind(self, run: Run) -> None:
        run.checkout = run.home = self.checkout.root
        run.in_git, run.branch = self.checkout.in_git, self.head.branch
        run.last_commit, run.last_tree = self.head.commit, self.head.tree
        run.foreign_checkouts = [root for root in self.worktrees if root not in (run.checkout, *run.lanes)]
        run.foreign_branches = [branch for branch in self.branches if branch != run.branch]
        progress.discount(run, [progress.mark(self.head.tree, run.phase)])
