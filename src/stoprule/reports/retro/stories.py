"""Folds events into one story for each run, blocker and hold. A story may lack its beginning: exports can be cut."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct

from stoprule.reports.retro.events import OF_BLOCKERS, OF_HOLDS, OF_RUNS, STATE_AFTER, Event, Used

# The Stop rules that find progress, and those that find none.
ADVANCES = ("progress", "checkpoint")
STALLS = ("first_stall", "no_progress", "true_hold", "left_to_runner")
_RED = ("red_check", "same_failure", "fix_rounds")  # escalations whose evidence is the names of checks


class Story(Struct, kw_only=True):
    project: str
    source: str
    name: str
    began: float | None = None
    ended: float | None = None

    def seconds_until(self, moment: float | None) -> float | None:
        return None if moment is None or self.began is None else max(0.0, moment - self.began)


class Step(Struct, gc=False):
    at: float
    kind: str
    rule: str
    text: str
    held: bool
    observed: bool
    used: Used


class Escalation(Story, kw_only=True):
    """It has its run's name, and ends when a person acts."""

    began: float
    cause: str
    rule: str
    evidence: str
    wasted_turns: int


class Run(Story, kw_only=True):
    goal: str = ""
    state: str = "active"
    child: bool = False
    verified: bool = False
    steps: list[Step] = []
    escalations: list[Escalation] = []


class Sighting(Struct):
    at: float
    session: str | None


class Blocker(Story, kw_only=True):
    kind: str = "other"
    true_hold: bool = False
    subject: tuple[str, ...] = ()
    evidence: str = ""
    state: str = "open"
    owned: float | None = None  # for the first time
    note: str | None = None
    reports: list[Sighting] = []


class Hold(Story, kw_only=True):
    category: str = ""
    question: str = ""
    state: str = "open"
    answer: str | None = None


class Stories(NamedTuple):
    runs: list[Run]
    blockers: list[Blocker]
    holds: list[Hold]


def tell(events: list[Event]) -> Stories:
    runs = _grouped((event for event in events if event.kind in OF_RUNS), lambda event: event.run)
    holds = _grouped((event for event in events if event.kind in OF_HOLDS), lambda event: event.hold)
    return Stories([_run(each) for each in runs], _blockers(events), [_hold(each) for each in holds])


def _grouped(events: Iterable[Event], key: Callable[[Event], object]) -> list[list[Event]]:
    groups: dict[object, list[Event]] = {}
    for event in events:
        if key(event):
            groups.setdefault((event.store, key(event)), []).append(event)
    return list(groups.values())


def _run(events: list[Event]) -> Run:
    run, wasted = Run(project=events[0].repo, source=events[0].source, name=events[0].name), 0
    for event in events:
        run.steps.append(
            Step(event.at, event.kind, event.rule, event.text or "", event.held, event.observed, event.used)
        )
        if event.kind in STATE_AFTER:
            _change(run, event, wasted)
        if event.kind == "stop" and event.rule in STALLS:
            wasted += 1
        elif event.kind in ("resumed", "escalated") or event.rule in ADVANCES:
            wasted = 0
    _settle_costs(run.steps, events)
    return run


def _settle_costs(steps: list[Step], events: list[Event]) -> None:
    """A host gives a session's cost at its exit, which is after `run done`. While one is missing, so is the sum."""
    change, used, unpriced = None, Used(), 0
    for step, event in zip(steps, events, strict=True):
        if event.kind in STATE_AFTER:
            change, used = step, event.used
        elif event.kind == "session":
            unpriced += 1
        elif event.kind == "exited" and event.dollars is not None:
            used, unpriced = Used(used.minutes, (used.dollars or 0) + event.dollars), max(0, unpriced - 1)
        if change:
            change.used = Used(used.minutes) if unpriced else used


def _change(run: Run, event: Event, wasted: int) -> None:
    if run.state == "escalated":
        run.escalations[-1].ended = event.at
    run.state, run.goal, run.verified = STATE_AFTER[event.kind], event.goal, event.verified
    run.child = run.child or event.parent is not None
    if event.kind == "started":
        run.began = event.at
    elif event.kind in ("done", "cancelled"):
        run.ended = event.at
    elif event.kind == "escalated":
        evidence = f"Red: {event.evidence}" if event.rule in _RED else event.evidence
        run.escalations.append(
            Escalation(
                project=run.project,
                source=run.source,
                name=run.name,
                began=event.at,
                cause=event.cause or "decision",
                rule=event.rule,
                evidence=evidence or event.text or "",
                wasted_turns=max(wasted, event.stalls or 0),  # without a hook, only the runner has counted
            )
        )


def _blockers(events: list[Event]) -> list[Blocker]:
    found: dict[tuple[str, str], Blocker] = {}
    for event in events:
        if event.kind not in OF_BLOCKERS or not event.blocker:
            continue
        if (key := (event.store, event.blocker)) not in found:
            found[key] = Blocker(project=event.repo, source=event.source, name=event.blocker)
        if event.kind != "split":
            _advance(found[key], event)
        elif (old := found.get((event.store, (event.text or "").removeprefix("from ")))) and old.reports:
            moved = ([report for report in old.reports if report.session == event.session] or old.reports)[-1]
            old.reports.remove(moved)
            found[key].reports.append(moved)
    return list(found.values())


def _advance(blocker: Blocker, event: Event) -> None:
    if event.blocker_kind and not blocker.evidence:
        blocker.kind, blocker.evidence = event.blocker_kind, event.text or ""
        blocker.true_hold = event.verdict == "true_hold"
    match event.kind:
        case "blocker":
            blocker.began, blocker.subject = event.at, event.subject
        case "fire":
            blocker.reports.append(Sighting(event.at, event.session))
        case "owned":
            blocker.state, blocker.owned = "owned", blocker.owned or event.at
        case "lapsed":
            blocker.state = "open"
        case "raised":
            blocker.state = "raised"
        case "resolved" | "dismissed":
            blocker.state, blocker.ended, blocker.note = event.kind, blocker.ended or event.at, event.text


def _hold(events: list[Event]) -> Hold:
    hold = Hold(project=events[0].repo, source=events[0].source, name=events[0].hold or "", category=events[0].rule)
    for event in events:
        if event.kind == "hold":
            hold.began, hold.question = event.at, event.text or ""
        else:
            hold.state, hold.ended, hold.answer = event.kind.removeprefix("hold_"), event.at, event.text
    return hold
