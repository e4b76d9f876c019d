"""A run's review as data, riskiest first. `review --json` prints it, and the terminal and the pages show it."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Literal, get_args

from msgspec import Struct

from stoprule.core import budget, gates, units
from stoprule.core.flags import RISKIEST_FIRST
from stoprule.core.records import UNFINISHED, CheckState, FlagKind, Question, Run, ShownState
from stoprule.detect.redact import safe
from stoprule.errors import BadInput
from stoprule.plan import Unit
from stoprule.reports.units import count
from stoprule.review import diffs
from stoprule.service import redo, status
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.worktrees import branches

# waiting: for a session, or for a fix of its blocker. done: something other than this run ticked it.
ReviewState = Literal["parked", "working", "checking", "waiting", "landed", "reopened", "open", "dropped", "done"]
_STATES = get_args(ReviewState)


class OpenQuestion(Struct):
    id: str
    category: str
    question: str
    options: list[str]
    asked: float


class ReviewFlag(Struct):
    kind: FlagKind
    text: str


class ReviewSession(Struct):
    id: str
    host: str
    started: float
    log: str | None


class ReviewCheck(Struct):
    name: str
    state: CheckState
    passed_before: int | None
    passed: int | None
    output: str


class UnitReview(Struct, kw_only=True):
    number: int | None  # None if the plan does not have it
    title: str
    state: ReviewState
    id: str  # its name in commands: its number, or an id such as `u17`
    after: list[int] = []
    reason: str | None = None
    questions: list[OpenQuestion] = []
    flags: list[ReviewFlag] = []
    summary: str = ""
    commit: str | None = None
    size: diffs.DiffSize | None = None
    checks: list[ReviewCheck] = []
    dollars: float | None = None
    seconds: float = 0.0
    fix_rounds: int = 0
    sessions: list[ReviewSession] = []
    worktree: str | None = None
    changes: list[diffs.Revisions] = []  # oldest first; a unit that was redone has several
    runs: list[int] = []  # each `unit_run` that it has in `log --json`

    @property
    def needs_a_look(self) -> bool:
        return bool(self.questions or self.flags or self.state == "parked")


class Review(Struct, kw_only=True):
    id: int
    name: str
    project: str
    goal: str
    state: ShownState
    reason: str | None
    rule: str | None  # the rule by which the run escalated
    warnings: list[str]  # about the user's branch
    next: str | None  # the command that continues the run, if it needs a person
    plan: str | None
    branch: str
    started: float
    dollars: float | None
    seconds: float
    verified: bool
    checks: list[ReviewCheck]
    questions: list[OpenQuestion]  # these, and the flags below, belong to the run and not to a unit
    flags: list[ReviewFlag]
    units: list[UnitReview]

    @property
    def is_over(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def is_stopped(self) -> bool:
        """Whether the run needs a person for more than its questions and parked units."""
        return bool(self.next) and self.rule not in ("parked", "true_hold")

    @property
    def heading(self) -> str:
        if not self.plan:
            return self.goal or self.name
        states = Counter(unit.state for unit in self.units if unit.number)
        rest = {"parked": states["parked"], "flagged": sum(bool(unit.flags) for unit in self.units)}
        done = f"{states['landed'] + states['done']} of {count(states.total(), 'unit')} done"
        return ", ".join([done, *(f"{number} {word}" for word, number in rest.items() if number)])

    def unit(self, name: str) -> UnitReview:
        """Find a unit by its id or title."""
        wanted = name.strip().removeprefix("#").casefold()
        found = [unit for unit in self.units if unit.id == wanted]
        found = found or [unit for unit in self.units if unit.title.casefold() == wanted]
        if len(found) != 1:
            problem = "several units called" if found else "no unit"
            raise BadInput(f"Run {self.name} has {problem} {name!r}; give a number from `stoprule review {self.name}`.")
        return found[0]


def of(store: Store, run: Run) -> Review:
    asked: dict[int, list[OpenQuestion]] = defaultdict(list)
    for its_question in store.questions.open():
        for key in its_question.runs:
            asked[key].append(question(its_question))
    children = redo.unit_runs(store, run) if run.plan else []
    found = _of_plan(run, children, asked) if run.plan else [_as_one_unit(run, asked[run.id])]
    first = min((each for each in children if each.state == "done"), key=lambda each: each.updated, default=None)
    of_units = {each.id for unit in found for each in unit.questions}
    used, shown = budget.used(store.budgets[run.family], store.now), status.run_json(store, run)
    return Review(
        id=run.id,
        name=run.name,
        project=run.project,
        goal=run.goal,
        state=run.shown_state,
        reason=shown["reason"],
        rule=run.escalation.rule if run.escalation else None,
        warnings=[*filter(None, [shown["unmerged"], run.plan.left_out if run.plan else None])],
        next=shown["next"],
        plan=run.plan.file if run.plan else None,
        branch=run.plan.branch if run.plan else run.place.branch,
        started=run.started,
        dollars=used.get("dollars"),
        seconds=used["minutes"] * 60,
        verified=run.gates.verified,
        checks=_checks(run, units.work_of(first).passed_before if first else run.gates.passed_at_start),
        questions=[each for each in asked[run.id] if each.id not in of_units],
        flags=_flags([run] if run.plan else []),
        units=sorted(found, key=_risk),
    )


def question(question: Question) -> OpenQuestion:
    return OpenQuestion(question.label, question.category, question.question, question.options, question.started)


def _risk(unit: UnitReview) -> tuple[float, ...]:
    flag = min((RISKIEST_FIRST.index(flag.kind) for flag in unit.flags), default=len(RISKIEST_FIRST))
    return not unit.questions, unit.state != "parked", flag, _STATES.index(unit.state), unit.number or float("inf")


def _of_plan(run: Run, children: list[Run], asked: dict[int, list[OpenQuestion]]) -> list[UnitReview]:
    plan, tries = redo.plan_now(run), defaultdict(list)
    for child in children:
        if (unit := units.find(units.work_of(child), plan)) or child.parent == run.id:
            tries[unit.key if unit else child.id].append(child)
    found = [_unit(run, unit, tries.pop(unit.key, []), asked) for unit in plan.units]
    found += [_unit(run, None, its, asked) for its in tries.values()]
    sizes = diffs.sizes(
        redo.root_of(run), [each.after for unit in found if unit.commit for each in unit.changes], plan.file
    )
    for each in found:
        each.size = diffs.total([sizes.get(change.after) for change in each.changes]) if each.commit else None
    return found


def _unit(run: Run, unit: Unit | None, tries: list[Run], asked: dict[int, list[OpenQuestion]]) -> UnitReview:
    """`tries` are the unit's runs, oldest first."""
    key = str(unit.number) if unit else f"u{tries[0].id}"
    title = safe(unit.title if unit else units.work_of(tries[0]).title)
    found = UnitReview(number=unit.number if unit else None, title=title, state="open", id=key)
    found.after = unit.after if unit else []
    if not tries:
        found.state = "done" if unit and unit.done else "open"
        return found
    last, work, landed = tries[-1], units.work_of(tries[-1]), [each for each in tries if each.state == "done"]
    commits = [commit for each in landed if (commit := units.work_of(each).commit)]
    found.changes = [diffs.Revisions(f"{commit}^", commit) for commit in commits]
    found.commit, found.flags = commits[-1] if commits else None, _flags(landed)
    found.questions, found.worktree = asked[last.id], last.place.checkout or None
    if last.state == "done":  # before landing, a unit has only copies of the plan's results
        found.checks = _checks(last, work.passed_before)
        found.state = "reopened" if unit and not unit.done else "landed"
    elif last.state == "cancelled" or run.state == "cancelled":
        found.state = "done" if unit and unit.done else "dropped"
    elif work.stage == "parked":
        found.state, found.reason = "parked", last.reason
    else:
        found.state = "checking" if work.stage == "claimed" else "working" if last.runner else "waiting"
    if last.state != "done" and work.base:
        # Landing checks out other commits in the worktree, so a unit being checked is read from its branch.
        in_git = {"parked": work.ref, "dropped": work.ref, "checking": f"refs/heads/{units.branch_of(last)}"}
        found.changes.append(diffs.Revisions(work.base, in_git.get(found.state, "" if found.worktree else work.ref)))
    return _with_sessions(found, tries, sum(units.work_of(each).times_sent_back for each in tries))


def _as_one_unit(run: Run, questions: list[OpenQuestion]) -> UnitReview:
    states: dict[ShownState, ReviewState] = {"done": "landed", "cancelled": "dropped", "escalated": "parked"}
    state = states.get(run.shown_state, "working" if run.state == "active" else "waiting")
    found = UnitReview(number=1, title=run.goal or run.name, state=state, id="1", reason=run.reason)
    found.questions, found.flags, found.checks = questions, _flags([run]), _checks(run, run.gates.passed_at_start)
    root, first = redo.root_of(run), run.place.first_commit
    if run.place.in_git and (commit := _last_commit(root, run)) not in ("", first):
        found.changes = [diffs.Revisions(first or run.progress.base or diffs.empty_tree(root), commit)]
        found.commit, found.size = commit, diffs.size(root, found.changes[0])
    return _with_sessions(found, [run], len(run.gates.rounds.get(gates.DONE, {})))


def _last_commit(root: str, run: Run) -> str:
    """The branch may have moved since the run ended, so the commit is found by the run's last tree."""
    ref = f"refs/heads/{run.place.branch}" if run.place.branch not in ("", "HEAD") else "HEAD"
    if run.state in UNFINISHED:
        return branches.commit_at(root, ref)
    question = ("log", "-1000", "--no-show-signature", "--format=%T %H", "--ignore-missing", ref, "HEAD", "--")
    by_tree = dict(line.split() for line in git.optional(root, *question).splitlines())
    return by_tree.get(run.progress.last_tree, run.progress.last_commit)


def _with_sessions(found: UnitReview, tries: list[Run], fix_rounds: int) -> UnitReview:
    priced = [run.dollars for run in tries if run.dollars is not None]
    found.dollars, found.seconds = round(sum(priced), 6) if priced else None, sum(run.seconds for run in tries)
    found.sessions = [ReviewSession(**session.fields()) for run in tries for session in run.sessions]
    found.summary, found.fix_rounds, found.runs = tries[-1].last_words, fix_rounds, [run.id for run in tries]
    return found


def _flags(runs: list[Run]) -> list[ReviewFlag]:
    flags = [ReviewFlag(flag.kind, flag.text) for run in runs for flag in run.flags]
    return sorted(flags, key=lambda flag: RISKIEST_FIRST.index(flag.kind))


def _checks(run: Run, before: dict[str, int | None]) -> list[ReviewCheck]:
    results = run.gates.results.items()
    return [ReviewCheck(name, it["state"], before.get(name), it.get("passed"), it["output"]) for name, it in results]
