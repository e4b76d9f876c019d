"""The things that the rules talk about. Times are seconds since the epoch.

Most of these are stored as JSON, so a new field needs a default, and a renamed one needs a migration.
"""

from __future__ import annotations

from stoprule.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Result(TypedDict):
        state: str  # green, red, pending or not_measured
        tree: str | None  # None if the checkout had uncommitted edits, or is not in git
        at: float
        output: str  # its end


LIVE = ("active", "waiting")
UNFINISHED = (*LIVE, "paused", "escalated")
CAUSES = ("code", "decision", "environment", "platform")


class Checkout(Record):
    root: str
    project: str  # the same for every worktree of a repository
    in_git: bool


class Head(Record):
    commit: str = ""
    tree: str = ""
    branch: str = ""


class Run(Record):
    id: int = 0
    project: str
    name: str
    goal: str = ""
    parent: int | None = None
    started: float = 0.0
    updated: float = 0.0

    state: str = "active"  # one of UNFINISHED, done or cancelled
    phase: str = "build"
    cause: str | None = None
    reason: str | None = None
    nudge: str | None = None  # why the owner sits idle until a person acts
    nudged: dict[str, float] = {}  # when a person was last told of each kind of idleness
    stopped_by: int | None = None  # the hold for which it escalated
    lacks: str | None = None  # the unit of the budget for which it escalated
    verified: bool = False

    owner: str | None = None
    former_owner: str | None = None  # its session ended, and gets the run back if it is resumed
    told: list[str] = []  # the sessions that have heard how to resume it

    checkout: str
    home: str = ""  # the checkout in which it was started or last resumed
    in_git: bool = True
    branch: str = ""
    lanes: list[str] = []  # its helpers' worktrees
    worktree_words: list[str] = []  # see runs/lanes.py
    foreign_checkouts: list[str] = []  # there before the start, so never followed
    foreign_branches: list[str] = []

    stalls: int = 0
    fresh: bool = True  # no held stop since the start or resume
    seen: list[str] = []  # every mark of progress so far
    earned: list[str] = []  # marks from worktrees that may be gone by the next stop
    last_commit: str = ""
    last_tree: str = ""
    phase_changed: bool = False
    advances: int = 0  # the stops that showed progress

    checks: dict[str, str] = {}
    check_seconds: float = 600.0
    results: dict[str, Result] = {}
    phases: dict[str, list[str]] = {}  # in order, each with the names of its checks; empty if none are declared
    rounds: dict[str, dict[str, str]] = {}  # for each gate, how it failed on each tree
    pull_request: int | None = None
    attempts: dict[str, str] = {}  # the link of each CI job, to notice a rerun

    runner: str | None = None  # while `headless` holds the run, the session that it started last
    restart: str | None = None  # the arguments with which `headless` goes on with it; None unless it last did
    retry_at: float | None = None  # the runner paused it for a usage limit, and goes on by itself
    plan: str | None = None  # a path in the checkout
    plan_size: int = 0
    unit: str | None = None  # the item that the runner's session was given
    ticked: int = 0  # how many items were ticked by then

    limits: dict[str, float] = {}  # a child run's budget is that of its topmost parent
    used: dict[str, float] = {}
    clock_since: float | None = None
    unpriced: int = 0  # the runner's sessions whose cost the host has not given


class Session(Record):
    id: str
    updated: float = 0.0
    mail: list[str] = []  # said to the coordinator at its next event
    has_mail: bool = False
    has_answer: bool = False  # a person's answer is in the mail
    deliveries: dict[str, dict[str, int]] = {}  # how often each registration has brought each recent payload


class Helper(Record):
    id: int = 0
    session: str
    agent: str  # the host's id for it
    name: str | None = None
    mode: str | None = None  # foreground, background or teammate; None unless the coordinator itself started it
    started: float = 0.0
    updated: float = 0.0
    running: bool = False
    owes_report: bool = False
    reports: list[str] = []  # digests, since its last start
    long_report: dict[str, Any] | None = None  # the Reading of a report that the host will deliver cut short


class Reading(Record):
    """All that the trap needs from one report, with secrets redacted."""

    digest: str
    verdict: str = "none"
    kind: str = "other"
    rule: str = ""
    evidence: str = ""
    subject: list[str] = []
    names_attempt: bool = False
    text: str = ""


class Blocker(Record):
    id: int = 0
    project: str
    kind: str
    verdict: str
    subject: list[str] = []
    evidence: str = ""
    state: str = "open"  # open, owned, resolved, dismissed or raised
    reports: int = 0
    sessions: list[str] = []
    runs: list[int] = []  # those of its reporters
    note: str | None = None
    earlier_fix: str | None = None
    hold: int | None = None

    owner: str | None = None
    owner_session: str | None = None
    owner_agent: str | None = None
    owner_call: str | None = None  # the tool call that is starting the owner, until it returns
    owner_heard: float = 0.0
    failed_owners: int = 0

    started: float = 0.0
    updated: float = 0.0
    first_owned: float | None = None
    ended: float | None = None

    @property
    def label(self) -> str:
        return f"B{self.id}"


class Fire(Record):
    """One report on which the detector fired."""

    id: int = 0
    project: str
    session: str
    blocker: int
    reporter: str
    at: float
    updated: float = 0.0
    verdict: str
    kind: str
    rule: str
    evidence: str
    subject: list[str] = []
    names_attempt: bool = False
    text: str = ""
    stage: str = "due"  # due until its one hold, held until the stop after that, then closed
    reminded: bool = False
    was_held: bool = False
    answer: str | None = None
    answered: float | None = None


class Hold(Record):
    """A question for a person."""

    id: int = 0
    project: str
    category: str
    question: str
    state: str = "open"  # or answered
    answer: str | None = None
    relayed: bool = False  # the answer was recorded from an agent's shell
    runs: list[int] = []
    sessions: list[str] = []
    started: float = 0.0
    updated: float = 0.0
    answered: float | None = None

    @property
    def label(self) -> str:
        return f"H{self.id}"


class Note(Record):
    """A notification, from the moment it is queued."""

    id: int = 0
    event: str
    project: str
    run: str | None = None
    title: str
    body: str
    command: str | None = None
    state: str = "queued"  # queued, sent or abandoned
    due: float = 0.0
    updated: float = 0.0
    tries: int = 0
    reached: list[str] = []  # digests of the targets that have it
    error: str | None = None


class Case(Record):
    """A report whose right verdict a user has recorded."""

    id: int = 0
    project: str
    label: str
    text: str
    fire: int | None = None
    updated: float = 0.0
