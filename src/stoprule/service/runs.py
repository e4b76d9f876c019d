"""Starting, finding, resuming and ending a run on request."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Literal

from stoprule.config.settings import Settings
from stoprule.core import budget, gates, progress, runners, runs, sessions, units
from stoprule.core.progress import Checkout, Layout
from stoprule.core.records import (
    UNFINISHED,
    Author,
    Budget,
    Cause,
    CheckResult,
    Gates,
    Progress,
    Resource,
    Run,
    Workplace,
)
from stoprule.core.stop import Diagnosis
from stoprule.errors import BadInput, Refusal
from stoprule.messages import run as words
from stoprule.record import replace
from stoprule.service import apply, checks
from stoprule.service.answers import require_a_person
from stoprule.service.git_state import git_state
from stoprule.store.db import Store
from stoprule.system import git, wake_up
from stoprule.text import listed

_NAME_BYTES = 200  # a run's name is part of the file name of a ref


@dataclass
class RunRequest:
    """Who asks for a run, from where, and on what terms."""

    checkout: Checkout
    session: str | None
    goal: str = ""
    checks: dict[str, str] = field(default_factory=dict)
    limits: dict[Resource, float] = field(default_factory=dict)
    parent: Run | None = None
    author: Author | None = None  # who is calling, which for a runner is not `session`
    no_commit: bool = False
    restart: str | None = None  # set if a runner asks, for the session that it is about to start

    def asks_for_other_checks(self, run: Run) -> bool:
        return bool(self.checks.items() - run.gates.checks.items())


@dataclass
class Opening:
    run: Run
    what: Literal["started", "resumed", "unchanged"]
    gave_up: Run | None = None  # the run that the session owned before


def start(store: Store, name: str, request: RunRequest, settings: Settings) -> Opening:
    """Start a run, or resume the unfinished one of that name."""
    if not re.fullmatch(r"\w[\w./-]{0,63}", name) or len(name.encode()) > _NAME_BYTES:
        raise BadInput(f"{name!r} cannot name a run; use up to 64 letters, digits, dots, dashes and slashes.")
    layout = git.layout(request.checkout)
    with store:
        if run := store.runs.unfinished_named(request.checkout.project, name):
            if not runs.may_start_again(run, layout, request.session, os.path.isdir(run.place.checkout)):
                raise Refusal(words.name_taken(run))
            return _resume(store, _with_new_gates(run, request, settings), request, layout)
        key, parent, other = store.runs.last_id() + 1, request.parent, store.runs.owned_by(request.session)
        run = Run(
            id=key,
            project=request.checkout.project,
            name=name,
            parent=parent.id if parent else None,
            family=parent.family if parent else key,
            started=store.now,
            place=Workplace(checkout=request.checkout.root),
            progress=Progress(
                commits=settings.commit and not request.no_commit,
                ignored=_from_the_root(settings.ignore_progress, request),
            ),
            gates=_gates(request, settings),
        )
        if twin := next((each for each in store.runs.unfinished() if units.share_a_branch(run, each)), None):
            raise Refusal(f"Run {name} would share its branch with the unfinished run {twin.name}; pick another name.")
        shared = store.budgets[run.family] if parent else Budget(id=key, limits=settings.budget)
        shared = _with_limits(store, shared, request) if parent else budget.with_limits(shared, request.limits)
        run = _on_its_terms(progress.bind(run, layout), request)
        apply(store, runs.start(run, shared, store.runs.ancestors(run), request.session, other))
    return Opening(store.runs[key], "started", other)


def start_and_check(store: Store, name: str, request: RunRequest, settings: Settings) -> Opening:
    """A new run's checks are run at once, so that its owner knows what was red before it began."""
    opening = start(store, name, request, settings)
    if opening.what == "started":
        check_at_start(store, opening.run)
    return Opening(store.runs[opening.run.id], opening.what, opening.gave_up)


def check_at_start(store: Store, run: Run) -> dict[str, CheckResult]:
    """Also notes the tests and recipes as they are, for `run done` to compare with."""
    from stoprule.service.as_they_were import snapshot

    commit = snapshot(run.place.checkout) if run.gates.checks and run.place.in_git else ""
    results = checks.measure(store, run, gates.due(run.gates))
    with store:
        apply(store, gates.at_start(store.runs[run.id], commit))
    return results


def resume(store: Store, run: Run, request: RunRequest) -> Opening:
    layout, here = git.layout(request.checkout), request.checkout
    if not _exists(run) and here.in_git and not os.path.isdir(run.project):
        layout = replace(layout, has_commit=bool(git.optional(here.root, "cat-file", "-t", run.progress.last_commit)))
    with store:
        return _resume(store, store.runs[run.id], request, layout)


def pause(store: Store, run: Run, reason: str | None, session: str | None) -> Run:
    """A unit's agent pauses the whole plan."""
    with store:
        chat, run = store.sessions.or_new(session or ""), store.runs.shown(store.runs[run.id])
        by: Literal["agent", "person"] = "agent" if session else "person"
        apply(store, runs.pause(run, by, reason, store.now, chat.typed > chat.handed_back))
    return store.runs[run.id]


def cancel(store: Store, run: Run, session: str | None = None) -> tuple[Run, list[str]]:
    """Also returns where the work of the run's unfinished units is kept."""
    with store:
        left = store.runs.open_units(run := store.runs.shown(store.runs[run.id]))
        apply(store, runs.cancel(run, by_agent=bool(session)))
    return store.runs[run.id], keep_work(run, left)


def keep_work(run: Run, left: list[Run]) -> list[str]:
    """The run has ended with these units unfinished. Returns where their work is kept."""
    if not left or not git.exists(run.place.checkout):
        return []
    from stoprule.service.parking import retire

    return list(filter(None, (retire(run.place.checkout, unit) for unit in left)))


def escalate(store: Store, run: Run, cause: Cause, reason: str) -> Run:
    with store:
        why = Diagnosis(cause=cause, rule="command", reason=reason, evidence=reason)
        apply(store, runs.escalate(store.runs[run.id], why))
    return store.runs[run.id]


def park(store: Store, run: Run, reason: str) -> Run:
    with store:
        apply(store, units.give_up(store.runs[run.id], reason, store.runs.open_units(store.runs.shown(run))))
    return store.runs[run.id]


def find(store: Store, checkout: Checkout, session: str | None, name: str | None, to_steer: bool = False) -> Run:
    """The run of that name; else the caller's own; else the only one that the caller can mean.

    The run's checks run where its owner works. That place is saved only for a command that steers the run, because any
    other may come from a helper in a worktree that is about to be removed.
    """
    run = _meant(store, checkout, session, name)
    is_owner = bool(session) and run.owner == session
    if to_steer and run.state in UNFINISHED and session and run.owner and not is_owner:
        raise Refusal(words.belongs_to_another(run))
    if run.state not in UNFINISHED or not is_owner:
        return run
    seen = git_state(store, run, checkout)
    if to_steer:
        with store:
            apply(store, progress.follow(store.runs[run.id], seen))
    return progress.follow(store.runs[run.id], seen)


def named(store: Store, checkout: Checkout, name: str) -> Run:
    """NAME in this project, FOLDER:NAME in that one, or else the only unfinished run of that name anywhere."""
    folder, _, name = name.rpartition(":")
    if run := store.runs.named(git.locate(os.path.expanduser(folder)).project if folder else checkout.project, name):
        return run
    elsewhere = [] if folder else [run for run in store.runs.unfinished() if run.name == name]
    if len(elsewhere) > 1:
        raise Refusal(f"Several projects have a run {name}; write it as FOLDER:{name}.")
    if not elsewhere:
        raise Refusal(f"There is no run {name}; `stoprule status --all` lists the runs.")
    return elsewhere[0]


def _meant(store: Store, checkout: Checkout, session: str | None, name: str | None) -> Run:
    own = store.runs.owned_by(session)
    if own and name in (None, own.name) and (not name or own.project == checkout.project):
        return own
    if name:
        return named(store, checkout, name)
    if not (latest := store.runs.latest(checkout.project)):
        raise Refusal("This project has no run; start one with `stoprule headless` or `stoprule run start`.")
    unfinished = [run for run in store.runs.unfinished() if run.project == checkout.project]
    if not unfinished or (session and latest.owner == session):
        return latest
    candidates = [run for run in unfinished if run.place.checkout == checkout.root] or unfinished
    if len(candidates) > 1:
        raise Refusal(f"Several runs are unfinished ({listed([run.name for run in candidates])}); add `--run NAME`.")
    return candidates[0]


def _resume(store: Store, run: Run, request: RunRequest, layout: Layout) -> Opening:
    shared, other = store.budgets[run.family], store.runs.owned_by(request.session)
    _require_free(store, run, request)
    if request.session != run.owner:
        shared = budget.forgive_silence(shared, run, store.runs.family(run), store.now)
    shared, exists = _with_limits(store, shared, request), _exists(run)
    apply(store, runs.resume(_on_its_terms(run, request), shared, layout, request.session, other, exists))
    is_unchanged = runs.is_already_resumed(run, request.session)
    run, shared = store.runs[run.id], store.budgets[run.family]
    if not is_unchanged and (lacks := budget.spent(shared, store.now)):
        raise Refusal(f"Run {run.name} has spent its {lacks}; run `{words.raise_budget_command(run, shared, lacks)}`.")
    # the owner's session may be sitting idle
    if run.owner and not run.runner and not request.session and request.author:
        store.wake(wake_up.of_session(run.owner))
        apply(store, sessions.post(store.sessions.or_new(run.owner), words.resumed_by(run, request.author), wakes=True))
    return Opening(run, "unchanged" if is_unchanged else "resumed", other if other and other.id != run.id else None)


def _require_free(store: Store, run: Run, request: RunRequest) -> None:
    """Refuse an agent that would take a plan from its runner, or lift a person's pause."""
    if not (request.author and (session := request.author.session)):
        return
    if run.unit or (run.plan and run.runner and request.restart is None):
        raise Refusal(f"Run {run.name} has a plan, and its runner is at work; leave it to that.")
    is_unattended = request.author.unattended or any(
        each.runner == session for each in store.runs.unfinished_with_units()
    )
    if not sessions.may_resume(store.sessions.or_new(session), run, is_unattended):
        raise Refusal(
            f"A person paused run {run.name}, and none has typed in this session since; leave it paused. "
            f"They can go on with `{words.resume_command(run)}`."
        )


def _exists(run: Run) -> bool:
    return git.exists(run.place.checkout) if run.place.in_git else os.path.isdir(run.place.checkout)


def _with_limits(store: Store, shared: Budget, request: RunRequest) -> Budget:
    if request.author and budget.is_a_rise(shared, request.limits):
        require_a_person(store, request.author)
    return budget.with_limits(shared, request.limits)


def _on_its_terms(run: Run, request: RunRequest) -> Run:
    run = runs.with_goal(runs.without_commits(run) if request.no_commit else run, request.goal)
    return runners.with_runner(run, request.session, request.restart) if request.restart is not None else run


def _gates(request: RunRequest, settings: Settings) -> Gates:
    """`--check` replaces the config's checks, except those that a phase names."""
    phases = {phase["name"]: phase.get("checks", []) for phase in settings.phases}
    gated = {name: settings.checks[name] for names in phases.values() for name in names}
    commands = gated | request.checks if request.checks else settings.checks
    phase = next(iter(phases), Gates.phase)
    folder, seconds = request.checkout.package, settings.check_minutes * 60
    tests = _from_the_root(settings.tests, request)
    return Gates(
        phase=phase,
        phases=phases,
        checks=commands,
        folder=folder,
        check_seconds=seconds,
        tests=tests,
        setup=settings.setup,
    )


def _with_new_gates(run: Run, request: RunRequest, settings: Settings) -> Run:
    """A runner that a person restarts takes the new time limit, and also new checks if no session has worked yet."""
    if request.restart is None or (request.author and request.author.session):
        return run
    new, is_begun = (
        _gates(request, settings),
        bool(run.sessions or run.progress.advances or (run.plan and run.plan.was_tried)),
    )
    if is_begun or not (run.escalation and run.escalation.rule in ("check_timed_out", "worktree_failed")):
        return replace(run, gates=replace(run.gates, check_seconds=new.check_seconds, setup=new.setup))
    return replace(run, gates=new if request.checks or settings.checks else replace(new, checks=run.gates.checks))


def _from_the_root(globs: list[str], request: RunRequest) -> list[str]:
    """In a package of a monorepo, a path counts from there as well as from the root."""
    package = request.checkout.package
    return globs + [f"{package}/{glob.removeprefix('./').lstrip('/')}" for glob in globs if package]
