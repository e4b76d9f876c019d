"""The things that stoprule stores. Times are seconds since the epoch.

They are stored as JSON, so a new field needs a default, and a renamed one needs a migration.
"""

from __future__ import annotations

from stoprule.record import Any, Literal, Record, TypedDict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stoprule.detect.findings import Judgement, Kind, TrueHoldKind


ShownState = Literal["active", "waiting", "paused", "escalated", "done", "cancelled"]
# limited: waiting out a usage limit. ready: resumes once a person's message reaches its owner or runner. People and
# programs see both as paused.
RunState = ShownState | Literal["limited", "ready"]
Cause = Literal["code", "decision", "environment", "platform"]
Resource = Literal["minutes", "starts", "dollars", "reruns"]
Idleness = Literal["api_failure", "permission_prompt", "bad_config", "silent"]
CheckState = Literal["green", "red", "pending", "not_measured"]
UnitKind = Literal["item", "heading"]
# waiting: another unit is fixing its blocker. claimed: its agent says that it is done.
UnitStage = Literal["working", "waiting", "claimed", "parked"]
FlagKind = Literal[
    "changed_tests", "check_cannot_fail", "failing_tests", "flaky", "left_files", "added_units", "no_change"
]
# Why a run or a unit went to a person. These names are in the log.
EscalationRule = (
    Literal["command", "run_park", "true_hold", "budget_spent", "usage_limit", "checkout_lost", "runner_failed"]
    | Literal["login_rejected", "host_setup", "host_failed", "host_missing", "host_hung", "permission_denied"]
    | Literal["tests_denied", "index_lock", "pre_commit_hook", "red_check", "nothing_red", "same_failure", "fix_rounds"]
    | Literal["parked", "units_stalled", "units_crashed", "unit_sessions", "unit_dollars", "blocked", "uncommitted"]
    | Literal["changed_tests", "worktree_failed", "git_failed", "check_timed_out", "other_branch"]
    | Literal["test-contradicts-spec", "left-for-review", "git-awaits-approval", "dirty-tree"]
)
HelperMode = Literal["foreground", "background", "teammate"]
BlockerState = Literal["open", "owned", "raised", "resolved", "dismissed"]
# A detection's stage. due: it will get its one held stop. held: it has had that. put_off: its blocker has no owner, but
# its session is still at work. noticed: a person at the session has been shown a notice.
DetectionStage = Literal["due", "held", "put_off", "noticed", "closed"]
TeamVerb = Literal["answer", "correct", "tell", "assign", "resolved", "dismissed", "split", "merge"]
NoteEvent = (
    Literal["hold", "unowned_blocker", "escalated", "done", "paused", "cancelled", "parked", "owner_gone"]
    | Literal["left_out", "usage_limit", "hook_fault", "reply", "team_message", "test"]
    | Idleness
)
DetectionAnswer = Literal[
    "helper", "message", "assign", "resolved", "dismissed", "raised", "named_hold", "has_owner", "with_a_person"
]


LIVE: tuple[RunState, ...] = ("active", "waiting")
PAUSED: tuple[RunState, ...] = ("paused", "limited", "ready")
UNFINISHED: tuple[RunState, ...] = (*LIVE, *PAUSED, "escalated")
RESOURCES: tuple[Resource, ...] = ("minutes", "starts", "dollars", "reruns")
OPEN_STAGES: tuple[DetectionStage, ...] = ("due", "held", "put_off", "noticed")
CAUSES: tuple[Cause, ...] = ("code", "decision", "environment", "platform")


class CheckResult(TypedDict):
    state: CheckState
    tree: str | None  # None if the checkout had uncommitted edits before or after it, or is not in git
    at: float
    output: str  # the end of the output
    passed: int | None  # how many tests passed, if a test runner's closing line says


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
    worktree_words: list[str] = []  # scrambled words of the run's `git worktree add` commands
    foreign_checkouts: list[str] = []  # these existed before the start, so the run never follows them
    foreign_branches: list[str] = []
    first_commit: str = ""
    users_files: list[str] = []  # uncommitted when a runner started
    users_copy: str = ""  # the ref with a copy of the user's files
    agents_files: list[str] | None = []  # uncommitted when the runner exited; None if it has not


class Progress(Record):
    stalls: int = 0
    why_stalled: str = ""  # for a runner's next session
    fresh: bool = True  # no held stop since the start or resume
    seen: list[str] = []  # every mark of progress so far
    earned: list[str] = []  # marks from worktrees that may be gone by the next stop
    last_commit: str = ""
    last_tree: str = ""
    phase_changed: bool = False
    advances: int = 0  # the stops that showed progress

    commits: bool = True  # if not, the working tree is what counts
    ignored: list[str] = []  # globs of files whose changes are no progress
    base: str = ""  # with no commits or with ignored files, the tree that content is compared with
    content: str = ""  # identifies the content last seen
    phase_moves: list[str] = []  # the content at each of the latest changes of phase
    counted_phase: str | None = None  # the phase in marks, while changes of phase no longer count


class Gates(Record):
    """A run's phases and checks."""

    phase: str = "build"
    phases: dict[str, list[str]] = {}  # in order, each with the names of its checks; empty if none are declared
    checks: dict[str, str] = {}
    folder: str = ""  # where in the checkout the checks run
    check_seconds: float = 600.0
    results: dict[str, CheckResult] = {}
    rounds: dict[str, dict[str, str]] = {}  # for each gate, how it failed on each tree
    pull_request: int | None = None
    attempts: dict[str, str] = {}  # the link of each CI job, to notice a rerun
    starts: dict[str, int] = {}  # how often each workflow run had been started, to count reruns
    awaited: dict[str, dict[str, float]] = {}  # for a check that GitHub has yet to report: since when, by commit
    verified: bool = False
    start: str = ""  # a commit with the tests and recipes as they were at the start
    passed_at_start: dict[str, int | None] = {}
    tests: list[str] = []  # the user's globs for tests that have unusual names
    setup: str = ""  # the command that makes a new worktree ready
    changed_tests: str = ""  # the agent's reason for changing tests
    recipe_question: int | None = None  # the question that asks whether a changed recipe is right
    recipe: str = ""  # identifies the change that was asked about


class Flag(Record):
    """Something about landed work that a person should look at."""

    kind: FlagKind
    text: str


class SessionEntry(Record):
    """One of the sessions that a runner started."""

    id: str
    host: str
    started: float
    log: str | None = None  # the log's path


class Plan(Record):
    """A run's plan, and the branch on which its units land."""

    file: str  # a path in the repository
    unit_kind: UnitKind = "item"
    tag: str | None = None  # a Task Master tag
    size: int = 0
    ticked: int = 0

    branch: str = ""
    start: str = ""  # the commit at which the run began
    tip: str = ""  # the branch's intended commit; stored before the branch moves
    green: dict[str, str] = {}  # for each check that has been green, the last commit at which it was
    passed: dict[str, int | None] = {}  # for each check, how many tests passed there
    was_tried: bool = False  # the checks have run in a worktree, and with the sources emptied
    added: list[str] = []  # the keys of the units that agents added

    users_branch: str = ""  # the branch on which the run began; "" for a detached HEAD
    seen: str = ""  # the user's last commit that was taken in or left out
    edit: str = ""  # a person's commit that is yet to be taken in, as from `review --redo`
    left_out: str | None = None  # why the user's latest commits were not taken in
    merged: str = ""  # the last commit that both branches had
    was_rewritten: bool = False  # the user's branch has dropped commits since, which a merge would bring back
    unmerged: str | None = None  # why the user's branch could not be fast-forwarded

    stalls: int = 0  # units in a row that were parked for a stall
    crashes: int = 0


class UnitWork(Record):
    """What makes a child run a unit of its parent's plan.

    The run's checkout is the unit's worktree, or "" while it has none. The unit has landed when the run is done.
    """

    key: str  # the unit's key in the plan; "" until it has been found there by its title
    title: str
    number: int = 0  # 0 for work after the last unit
    occurrence: int = 0  # how many earlier units have its title
    stage: UnitStage = "working"
    ref: str = ""  # where a copy of its work goes when it is parked
    base: str = ""  # the commit of the plan's branch that the unit last took in
    plan_file: str = ""
    plan_blob: str = ""  # the plan at `base`, so that a hook can see a tick without reading it
    claimed: str = ""  # the unit's last commit, while landing has another checked out in its worktree
    commit: str = ""  # the commit that it landed as
    passed_before: dict[str, int | None] = {}  # for each check, how many tests passed before it landed

    # Since the unit was begun or last unparked:
    turns: int = 0  # sessions and held stops
    most_turns: int = 10
    dollars_before: float = 0.0
    was_asked_to_commit: bool = False

    sent_back: str = ""  # why it was sent back, for its next session
    times_sent_back: int = 0
    conflicts: list[str] = []  # every file that has had a conflict
    blocker: int | None = None  # what its last session said is in the way
    tried_to_fix: list[int] = []

    was_parked: str = ""  # why it was last parked
    after: list[int] = []  # the runs of the units that it may depend on
    is_due: bool = False  # the unit is parked, and will get another try
    advice: list[str] = []  # what people have said about it
    files: int = 0  # how many files it had changed when it was parked
    copy: str = ""  # a commit from which its work has yet to be put into a worktree
    users_files: list[str] | None = None  # 0.2.0 left a unit's work in the checkout, beside these files of the user's


class Author(Record):
    """Who gave an answer or a message, and by which route."""

    name: str
    route: Literal["terminal", "chat", "phone", "team", "web"] = "terminal"
    session: str | None = None  # the agent session from whose shell it came
    unattended: bool = False  # that session's host says that no person is there


class BackOff(Record):
    waited: float = 0.0  # seconds paused for a usage limit since the run last made progress
    told: bool = False  # a person has been told of the long limit


class Escalation(Record):
    cause: Cause
    rule: EscalationRule
    hold: int | None = None  # the id of the question that stopped the run
    for_units: bool = False  # the run goes on when one of its parked units can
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
    waits_for: str | None = None  # while waiting: a blocker's id, or "run wait" if another command follows the wait
    escalation: Escalation | None = None
    nudge: str | None = None  # why the owner sits idle until a person acts
    nudged: dict[Idleness, float] = {}  # when a person was last told of each kind of idleness
    nudged_at: list[str] = []  # the run's marks of progress at that time

    owner: str | None = None
    former_owner: str | None = None  # the owner whose session ended; it gets the run back if it is resumed
    left_by: str | None = None  # the owner that left for another run; it gets this one back when a child run ends
    told: list[str] = []  # the sessions that have been told how to resume the run

    runner: str | None = None  # while `headless` drives the run, the session that it started last
    restart: str | None = None  # the `headless` arguments that continue the run; None unless `headless` drove it last
    taken_over: bool = False  # the run has taken over units that another clone parked
    denied: str = ""  # the last command that the host denied its agent
    paused_by_a_person: float | None = None  # when a person paused the run; no agent may then resume it by itself
    retry_at: float | None = None  # when a run that waits out a usage limit goes on

    back_off: BackOff = BackOff()
    told_by_people: list[str] = []  # the latest texts of `run tell`
    # undelivered messages and answers, by label; true once the runner's session has been given one
    unheard: dict[str, bool] = {}

    sessions: list[SessionEntry] = []
    dollars: float | None = None  # what the sessions cost, as far as their hosts have said
    seconds: float = 0.0  # how long the sessions took
    last_words: str = ""
    flags: list[Flag] = []

    place: Workplace
    progress: Progress = Progress()
    gates: Gates = Gates()
    plan: Plan | None = None
    unit: UnitWork | None = None

    @property
    def is_unit(self) -> bool:
        return self.unit is not None

    @property
    def shown_state(self) -> ShownState:
        return "paused" if self.state == "limited" or self.state == "ready" else self.state


class Budget(Stored):
    """What a run and all its children may use, and have used."""

    id: int = 0
    limits: dict[Resource, float] = {}
    used: dict[Resource, float] = {}
    clock_since: float | None = None  # None while the clock is stopped
    has_runner: bool = False  # a runner updates the time used every few seconds
    promised: dict[str, float] = {}  # the dollars that each session at work may spend, by the id of its run
    unpriced: int = 0  # the runner's sessions whose cost the host has not given


class Session(Stored):
    id: str = ""
    mail: list[str] = []  # pending messages, which the coordinator gets at its next event
    has_answer: bool = False  # a person's answer is among the pending messages
    wakes: bool = False  # a pending message is worth a wake-up
    ended: bool = False  # until it is resumed
    finished: int | None = None  # the run that it has finished since its last stop
    has_waiter: bool = False  # its host has run our waiter, so it can be woken
    typed: float = 0.0  # when a person last typed there, as far as the hook has seen
    handed_back: float = 0.0  # when its agent last stopped or escalated
    scheduled: list[str] = []  # digests of the prompts that it has scheduled for itself
    heard: float = 0.0  # the time of its last event; this and the next two are kept only for the notifier
    transcripts: list[str] = []  # the transcript files of the session and its helpers
    seeks_transcript: bool = False  # it has a run, and no event has named a transcript yet
    deliveries: dict[str, dict[str, int]] = {}  # how often each hook registration has delivered each recent payload
    calls: dict[str, int] = {}  # for each recent call that starts a helper, the last detection before it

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
    after_fire: int | None = None  # the last detection before the helper started; None if its start was not seen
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
    first_fire: int = 0  # the id of its first detection
    aliases: list[str] = []  # the ids of the blockers that were merged into it
    declared: bool = False  # some report named it in a status line
    reports: int = 0
    sessions: list[str] = []
    runs: list[int] = []  # the runs of its reporters
    note: str | None = None
    earlier_fix: str | None = None
    hold: int | None = None  # the id of the question that it was raised as
    stopped_on: list[str] = []  # the sessions that stopped while it had no owner
    told: bool = False  # a person has been told that it has no owner

    owner: str | None = None
    owner_session: str | None = None
    owner_agent: str | None = None
    owner_call: str | None = None  # the tool call that is starting the owner, until it returns
    owner_heard: float = 0.0
    failed_owners: int = 0
    remote_owner: str | None = None  # the blocker on another machine whose owner is fixing the same problem

    @property
    def label(self) -> str:
        return f"B{self.id}"


class Detection(Stored):
    """A detection: one problem in one helper's report, and how the coordinator answered it."""

    id: int = 0
    project: str
    session: str
    blocker: int
    reporter: str
    at: float
    report: int = 0  # the first detection of the same report
    verdict: Judgement
    kind: Kind
    rule: str
    evidence: str
    subject: list[str] = []
    names_attempt: bool = False
    declared: bool = False
    stage: DetectionStage = "due"
    reminded: bool = False
    was_held: bool = False
    answer: DetectionAnswer | None = None
    answered: float | None = None


class DetectionText(Stored):
    """The report behind the detection with this id. It is long, and only `stoprule fires` reads it."""

    id: int = 0
    text: str


class Question(Stored):
    """A question for a person."""

    id: int = 0
    project: str
    category: TrueHoldKind | Literal["fix_failed"]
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
    added: list[str] = []  # what the asker's status lines have said of it since
    subject: list[str] | None = None  # the subject of the first of those lines
    watched_in: str | None = None  # a person is sitting at this session, and the question ends with the session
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
    unless_typed_in: str | None = None  # the note is cancelled if a person types in this session before it is due
    state: Literal["queued", "sent", "abandoned", "cancelled"] = "queued"
    due: float = 0.0
    tries: int = 0
    codes: list[str] = []  # hashes of the one-time codes that it has carried
    replies: list[str] = []  # the ids of the messages that came back with a code
    is_answered: bool = False
    reached: list[str] = []  # digests of the targets that have it
    error: str | None = None


class Case(Stored):
    """A report whose right verdict a user has recorded."""

    id: int = 0
    project: str
    label: Judgement
    text: str
    fire: int | None = None  # the id of the detection that was marked false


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
    heard: float = 0.0  # when its machine last synced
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
    """A person's message about another machine's record, sent from here or received from there."""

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
    """This store's sync state with the team's ledger. There is only one row."""

    id: int = 1
    machine: str = ""
    tokens: list[str] = []  # the ledger has one of these, unless a copy of this store has synced under its name
    pushed: int = 0  # the last event that the ledger has
    synced: float | None = None
    refreshed: float = 0.0  # when the unfinished runs were last sent, changed or not
    pruned: float = 0.0
    skipped: int = 0  # malformed rows in the last pull
    error: str | None = None
