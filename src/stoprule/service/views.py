"""The shapes of `status --json` and `stoprule.api.status`. They are public, and a team's ledger carries them."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from stoprule.core.records import BlockerState, Cause, CheckState, FlagKind, Resource, ShownState, UnitStage
from stoprule.detect.findings import Judgement, Kind


class CommitView(TypedDict):
    id: str
    at: int
    subject: str


class CheckView(TypedDict):
    name: str
    state: CheckState
    due: bool
    # Once it has run:
    tree: NotRequired[str | None]
    at: NotRequired[float]
    output: NotRequired[str]
    passed: NotRequired[int | None]


class PlanView(TypedDict):
    file: str
    items: int
    ticked: int
    unit: str | None  # the title of the first unit at work


class UnitView(TypedDict):
    number: int  # 0 for work after the last unit
    title: str
    stage: UnitStage
    sessions: int
    worktree: str | None


class ParkedView(UnitView):
    reason: str | None
    cause: Cause
    holds: list[str]
    ref: str
    files: int


class FlagView(TypedDict):
    unit: int | None
    kind: FlagKind
    text: str


class LimitView(TypedDict):
    used: float | None  # None while no host has reported a cost
    limit: float


class RecordView(TypedDict):
    project: str
    started: float
    updated: float
    machine: NotRequired[str]  # with `--team`


class RunView(RecordView):
    id: NotRequired[str]  # NAME@MACHINE, for another machine's run
    name: str
    goal: str
    state: ShownState
    cause: Cause | None
    reason: str | None
    next: str | None  # the command that continues the run, if it needs a person
    holds: list[str]
    owner: str | None
    owner_gone: bool
    needs_nudge: str | None
    headless: bool
    parent: str | None
    stalls: int

    checkout: str
    checkout_missing: bool
    branch: str
    commit: CommitView | None

    phase: str
    phases: list[str]
    checks: list[CheckView]
    rounds: dict[str, int]
    verified: bool
    flags: list[FlagView]

    plan: PlanView | None
    landing_branch: str | None
    unmerged: str | None  # why what has landed is not on the user's branch, and how to get it there
    at_work: list[UnitView]
    parked: list[ParkedView]

    budget: dict[Resource, LimitView]
    unpriced_sessions: int


class BlockerView(RecordView):
    id: str
    kind: Kind
    verdict: Judgement
    state: BlockerState
    evidence: str
    declared: bool
    reports: int
    owner: str | None
    failed_owners: int
    note: str | None
    hold: str | None


class QuestionView(RecordView):
    id: str
    category: str
    state: str
    question: str
    options: list[str]
    added: list[str]
    answer: str | None
    answered_by: str | None
    route: str | None
    corrected: bool
    next: str | None
    runs: NotRequired[list[str]]  # their names


class StatusView(TypedDict):
    runs: list[RunView]
    blockers: list[BlockerView]
    holds: list[QuestionView]
