"""The things that stoprule stores. Times are seconds since the epoch.

They are stored as JSON, so a new field needs a default, and a renamed one needs a migration.
"""

from __future__ import annotations

from stoprule.record import Any, Literal, Record, TypedDict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.detect.findings import HoldKind, Judgement, Kind


RunState = Literal["active", "waiting", "paused", "escalated", "done", "cancelled"]
Cause = Literal["code", "decision", "environment", "platform"]
Resource = Literal["minutes", "starts", "dollars", "reruns"]
Idleness = Literal["api_failure", "permission_prompt", "bad_config", "silent"]
CheckState = Literal["green", "red", "pending", "not_measured"]
UnitKind = Literal["item", "heading"]
HelperMode = Literal["foreground", "background", "teammate"]
BlockerState = Literal["open", "owned", "raised", "resolved", "dismissed"]
# due: it gets its one held stop. held: it has had that. put_off: its blocker has no owner, but its session is still at
# work. noticed: a person who is sitting at the session has been shown a notice.
FireStage = Literal["due", "held", "put_off", "noticed", "closed"]
TeamVerb = Literal["answer", "correct", "tell", "assign", "resolved", "dismissed", "split", "merge"]
NoteEvent = (
    Literal["hold", "unowned_blocker", "escalated", "done", "paused", "cancelled", "parked", "owner_gone"]
    | Literal["usage_limit", "hook_fault", "reply", "team_message", "test"]
    | Idleness
)
FireAnswer = Literal[
    "helper", "message", "assign", "resolved", "dismissed", "raised", "named_hold", "has_owner", "with_a_person"
]


LIVE: tuple[RunState, ...] = ("active", "waiting")
UNFINISHED: tuple[RunState, ...] = (*LIVE, "paused", "escalated")
RESOURCES: tuple[Resource, ...] = ("minutes", "starts", "dollars", "reruns")
OPEN_STAGES: tuple[FireStage, ...] = ("due", "held", "put_off", "noticed")
CAUSES: tuple[Cause, ...] = ("code", "decision", "environment", "platform")


class CheckResult(TypedDict):
    state: CheckState
    tree: str | None  # None if the checkout had uncommitted edits before or after it, or is not in git
    at: float
    output: str  # its end


class Stored(Record):
    """A row of the store, which sets `version` and `updated` as it saves."""

    id: int | str = 0
    version: int = 0  # 0 until it is first saved
    updated: float = 0.0


class Workplace(Record):
    """Where a run's commits count."""

    checkout: str
    home: str = ""  # the checkout in which the run was started or last resumed
    in_git: bool = True
    branch: str = ""
    lanes: list[str] = []  # its helpers' worktrees
    worktree_words: list[str] = []  # scrambled words of its `git worktree add` commands
    foreign_checkouts: list[str] = []  # there before the start, so never followed
    foreign_branches: list[str] = []


class Progress(Record):
    stalls: int = 0
    fresh: bool = True  # no held stop since the start or resume
    seen: list[str] = []  # every mark of progress so far
    earned: list[str] = []  # marks from worktrees that may be gone by the next stop
    last_commit: str = ""
    last_tree: str = ""
    phase_changed: bool = False
    advances: int = 0  # the stops that showed progress

    commits: bool = True  # if not, the working tree is what counts
    ignored: list[str] = []  # globs of files whose changes are no progress
    base: str = ""  # with either of those, the tree against which content is named
    content: str = ""  # the name of the content last seen
    phase_moves: list[str] = []  # the content at each of the latest changes of phase
    counted_phase: str | None = None  # the phase in marks, while changes of phase no longer count


class Gates(Record):
    """A run's phases and checks."""

    phase: str = "build"
    phases: dict[str, list[str]] = {}  # in order, each with the names of its checks; empty if none are declared
    checks: dict[str, str] = {}
    folder: str = ""  # where in the checkout they run
    check_seconds: float = 600.0
    results: dict[str, CheckResult] = {}
    rounds: dict[str, dict[str, str]] = {}  # for each gate, how it failed on each tree
    pull_request: int | None = None
    attempts: dict[str, str] = {}  # the link of each CI job, to notice a rerun
    awaited: dict[str, dict[str, float]] = {}  # for a check that GitHub has yet to report: since when, by commit
    verified: bool = False


class Plan(Record):
    file: str  # a path in the checkout
    unit_kind: UnitKind = "item"
    size: int = 0  # the most units that it has had
    boxes: int = 0  # and the most outermost boxes
    unit: str | None = None  # the item that the runner's session was given
    ticked: int = 0  # how many items were ticked by then


class Unit(Record):
    """A unit of a plan that a runner has begun, and that is not ticked yet."""

    ref: str  # where its work goes if it is parked. This is also its id
    title: str = ""
    namesakes: list[int] = []  # the numbers of all units with this title, its own included
    number: int = 0
    plan_size: int = 0
    stage: Literal["working", "leaving", "parked", "returning"] = "working"

    # Since it was last taken up:
    started: float = 0.0
    sessions: int = 0  # a held stop counts as one
    base: str = ""  # the commit at HEAD
    dirty: list[str] = []  # what was uncommitted, and so is not its work
    green: list[str] = []  # the checks that were green then
    given_up: bool = False  # by `run park` or `run escalate`

    # Why it was last parked, and what it waits for:
    cause: Cause = "decision"
    rule: str = ""
    reason: str = ""
    holds: list[int] = []
    after: list[str] = []  # the refs of the units that it may depend on
    is_due: bool = False  # it gets another try, whatever it waits for
    advice: list[str] = []  # what people have said about it

    commit: str = ""  # the one with its work, while that is out of the checkout
    files: int = 0
    has_commits: bool = False  # before it was parked, it had committed more than changes to the plan
    was_parked: bool = False
    conflicts: list[str] = []  # the files that did not come back whole
    kept: str = ""  # the ref that has those


class Units(Record):
    """How a runner is getting on with its plan."""

    keep_going: bool = False  # a unit that stops is parked
    most_sessions: int = 10
    current: Unit | None = None
    parked: list[Unit] = []
    stalled: int = 0  # units in a row
    only_ticked: list[str] = []  # the titles of those that committed nothing but their tick


class Author(Record):
    """Who gave an answer or a message, and by which route."""

    name: str
    route: Literal["terminal", "chat", "phone", "team"] = "terminal"
    session: str | None = None  # the agent session from whose shell it came
    unattended: bool = False  # its host says that no person is there


class BackOff(Record):
    waited: float = 0.0  # seconds of pauses for a usage limit, since the run last got anywhere
    told: bool = False  # a person knows that it lasts


class Escalation(Record):
    cause: Cause
    rule: str = ""
    hold: int | None = None  # the question that stopped the run
    lacks: Resource | None = None  # what the budget has run out of


class Run(Stored):
    id: int = 0
    project: str
    name: str
    goal: str = ""
    parent: int | None = None
    family: int = 0  # the id of its topmost parent, or its own, which is also the id of their shared Budget
    started: float = 0.0

    state: RunState = "active"
    reason: str | None = None
    waits_for: str | None = None  # while it is waiting: a blocker's id, or "run wait" if a command follows that
    escalation: Escalation | None = None
    nudge: str | None = None  # why the owner sits idle until a person acts
    nudged: dict[Idleness, float] = {}  # when a person was last told of each kind of idleness
    nudged_at: list[str] = []  # the marks of progress that it had then

    owner: str | None = None
    former_owner: str | None = None  # its session ended, and gets the run back if it is resumed
    left_by: str | None = None  # the owner that took up another run, and gets this back when a child of it ends
    told: list[str] = []  # the sessions that have heard how to resume it

    runner: str | None = None  # while `headless` drives the run, the session that it started last
    restart: str | None = None  # the arguments with which `headless` goes on with it; None unless it last did
    taken_over: bool = False  # it has taken up units that another clone parked
    retry_at: float | None = None  # it is paused for a usage limit, and goes on by itself

    back_off: BackOff = BackOff()
    awaits_owner: bool = False  # it is paused only until its owner hears what a person has said
    told_by_people: list[str] = []  # the latest texts of `run tell`
    unheard: dict[str, bool] = {}  # see unheard.py; true for each that the runner's session has been given

    place: Workplace
    progress: Progress = Progress()
    gates: Gates = Gates()
    plan: Plan | None = None
    units: Units = Units()


class Budget(Stored):
    """What a run and all its children may use, and have used."""

    id: int = 0
    limits: dict[Resource, float] = {}
    used: dict[Resource, float] = {}
    clock_since: float | None = None  # None while the clock is stopped
    has_runner: bool = False  # a runner books the time every few seconds
    unpriced: int = 0  # the runner's sessions whose cost the host has not given


class Session(Stored):
    id: str = ""
    mail: list[str] = []  # said to the coordinator at its next event
    has_answer: bool = False  # a person's answer is in the mail
    wakes: bool = False  # the mail is worth waking the session for
    ended: bool = False  # until it is resumed
    has_waiter: bool = False  # its host has run our waiter, so it can be woken
    typed: float = 0.0  # when a person last typed there, as far as the hook has seen
    handed_back: float = 0.0  # when its agent last stopped or escalated
    scheduled: list[str] = []  # digests of the prompts that it has scheduled for itself
    heard: float = 0.0  # its last event; this and the next two are kept only for the notifier
    transcripts: list[str] = []  # the files in which the host writes down its work and its helpers'
    seeks_transcript: bool = False  # it has a run, and no event has named a transcript yet
    deliveries: dict[str, dict[str, int]] = {}  # how often each registration has brought each recent payload
    calls: dict[str, int] = {}  # for each recent call that starts a helper, the last fire before it

    @property
    def has_mail(self) -> bool:
        return bool(self.mail)


class Helper(Stored):
    id: int = 0
    session: str
    agent: str  # the host's id for it
    name: str | None = None
    mode: HelperMode | None = None  # None unless the coordinator itself started it
    started: float = 0.0
    after_fire: int | None = None  # the last fire before its start; None if we did not see it start
    running: bool = False
    owes_report: bool = False
    reports: list[str] = []  # digests, since its last start
    long_report: dict[str, Any] | None = None  # as JSON, a Report that the host will deliver cut short


class Blocker(Stored):
    id: int = 0
    project: str
    kind: Kind
    verdict: Judgement
    subject: list[str] = []
    evidence: str = ""
    state: BlockerState = "open"
    started: float = 0.0
    first_fire: int = 0
    aliases: list[str] = []  # the ids of the blockers that were merged into it
    declared: bool = False  # some report named it in a status line
    reports: int = 0
    sessions: list[str] = []
    runs: list[int] = []  # those of its reporters
    note: str | None = None
    earlier_fix: str | None = None
    hold: int | None = None
    stopped_on: list[str] = []  # the sessions that stopped while it had no owner
    told: bool = False  # a person has been told that it has none

    owner: str | None = None
    owner_session: str | None = None
    owner_agent: str | None = None
    owner_call: str | None = None  # the tool call that is starting the owner, until it returns
    owner_heard: float = 0.0
    failed_owners: int = 0
    remote_owner: str | None = None  # the blocker on another machine whose owner is at the same problem

    @property
    def label(self) -> str:
        return f"B{self.id}"


class Fire(Stored):
    """One problem in one helper's report, and how the coordinator answered it."""

    id: int = 0
    project: str
    session: str
    blocker: int
    reporter: str
    at: float
    report: int = 0  # the first fire of the same report
    verdict: Judgement
    kind: Kind
    rule: str
    evidence: str
    subject: list[str] = []
    names_attempt: bool = False
    declared: bool = False
    stage: FireStage = "due"
    reminded: bool = False
    was_held: bool = False
    answer: FireAnswer | None = None
    answered: float | None = None


class FireText(Stored):
    """The report of the fire with this id. It is long, and only `stoprule fires` reads it."""

    id: int = 0
    text: str


class Hold(Stored):
    """A question for a person."""

    id: int = 0
    project: str
    category: HoldKind | Literal["fix_failed"]
    question: str
    state: Literal["open", "answered"] = "open"
    answer: str | None = None
    options: list[str] = []  # answers that the asker offers
    author: Author | None = None  # of the answer
    relayed: bool = False  # the answer was recorded from an agent's shell
    corrected: bool = False
    runs: list[int] = []
    sessions: list[str] = []
    first_asked: float | None = None  # when another machine asked it, if it came here with a parked unit
    joined: dict[str, float] = {}  # when each of those sessions asked
    subject: list[str] | None = None  # of the owner's status line that stands for this question
    watched_in: str | None = None  # a person is sitting at this session, and the hold ends with it
    started: float = 0.0
    answered: float | None = None

    @property
    def label(self) -> str:
        return f"H{self.id}"


class Note(Stored):
    """A notification, from the moment it is queued."""

    id: int = 0
    event: NoteEvent
    project: str
    run: str | None = None
    title: str
    body: str
    command: str | None = None
    about: str = ""  # such as "H3", "B2" or "run 5"
    unless_typed_in: str | None = None  # it is cancelled if a person types in this session before it is due
    state: Literal["queued", "sent", "abandoned", "cancelled"] = "queued"
    due: float = 0.0
    tries: int = 0
    codes: list[str] = []  # hashes of the one-time codes that it has carried
    replies: list[str] = []  # the ids of the messages that came back with one
    is_answered: bool = False
    reached: list[str] = []  # digests of the targets that have it
    error: str | None = None


class Case(Stored):
    """A report whose right verdict a user has recorded."""

    id: int = 0
    project: str
    label: Judgement
    text: str
    fire: int | None = None


class RemoteBlocker(Record):
    """A blocker as the team's ledger last had it. Its times are on this machine's clock."""

    label: str  # such as B3@build-4f2a9c
    kind: Kind
    verdict: Judgement
    subject: list[str] = []
    evidence: str = ""
    state: BlockerState = "open"
    note: str | None = None
    owner: str | None = None
    changed: float = 0.0
    heard: float = 0.0  # from its machine
    claim: float | None = None  # its place in the order in which claims reached the ledger
    stop: float | None = None  # the same for stops that left it without an owner
    told: bool = False
    notifies: bool = False  # its machine has somebody to tell
    own: int | None = None  # its id here, if it is this machine's


class SharedProject(Stored):
    """What this machine knows of a project from the team's ledger. Its id is the project's folder."""

    id: str = ""
    origin: str = ""  # kept, because the folder may be gone before its last events are pushed
    visited: float = 0.0  # when a session or a helper last started in it
    blockers: list[RemoteBlocker] = []


class TeamMessage(Stored):
    """A person's word about another machine's record, or one that has come from another machine."""

    id: str = ""
    machine: str
    target: str  # the record's id on that machine, or a run's name
    verb: TeamVerb
    text: str
    folder: str = ""  # the project in which it was typed
    project: str = ""  # that project's name in the ledger
    is_watched: bool = False  # the command that sent it is waiting to print the outcome
    state: Literal["queued", "sent", "closed", "received"] = "queued"
    applied: bool = False
    outcome: str | None = None


class Membership(Stored):
    """Where this store stands with the team's ledger. There is one."""

    id: int = 1
    machine: str = ""
    tokens: list[str] = []  # the ledger has one of these, unless a copy of this store has synced under its name
    pushed: int = 0  # the last event that the ledger has
    synced: float | None = None
    refreshed: float = 0.0  # when the unfinished runs were last sent, changed or not
    pruned: float = 0.0
    skipped: int = 0  # malformed rows in the last pull
    error: str | None = None
