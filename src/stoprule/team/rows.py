"""What is pushed to the ledger, and how pulled rows are checked. Both ways, text is redacted, inert and short."""

from __future__ import annotations

import functools
import json
import math
import os
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NotRequired, TypedDict, TypeVar

import msgspec

from stoprule.core import team
from stoprule.core.records import Blocker, BlockerState, Question, RemoteBlocker, Run, RunState, TeamVerb
from stoprule.detect.findings import Judgement, Kind
from stoprule.detect.redact import inert, safe
from stoprule.service import status
from stoprule.store.db import Store
from stoprule.system import remotes
from stoprule.text import digest, short

Row = dict[str, Any]
T = TypeVar("T")

LONGEST = 1000  # characters of one text
MACHINE = r"[a-z0-9][a-z0-9-]{0,39}"
_MOST_ITEMS = 60
_DEEPEST = 5
_TIMES = ("at", "started", "updated", "answered")
# Commands, a worktree's path and a check's output never leave their machine.
_BLANKED = {"next": None, "unmerged": None, "worktree": None, "output": ""}

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]
Moment = Annotated[float, msgspec.Meta(ge=0, le=1e10)]
# These end up in a command that a person is shown. A pattern's `$` would let a final newline through.
Machine = Annotated[str, msgspec.Meta(pattern=rf"^{MACHINE}\Z")]
Name = Annotated[str, msgspec.Meta(pattern=r"^\w[\w./-]{0,199}\Z")]


def origin_of(project: str) -> str:
    """What the project is called in the ledger. Empty if it has no remote."""
    url = remotes.origin(project)
    return normalised(url, project) if url else ""


def normalised(url: str, project: str = "/") -> str:
    """One name for the ssh, scp and https forms of a remote, with no credentials."""
    if url.startswith("file://") or not re.match(r"[^/]+:", url):
        name = os.path.normpath(os.path.join(project, url.removeprefix("file://")))
    else:
        _, has_scheme, rest = url.partition("://") if "://" in url else ("", "", url)
        rest = re.split(r"[?#]", rest.rpartition("@")[2])[0].lower()
        name = re.sub(r"^([^/]*?):\d*(?=/)" if has_scheme else r"^([^/]*?):", r"\1/", rest)
    return inert(re.sub("/+", "/", name).rstrip("/").removesuffix(".git").rstrip("/"))[:300]


def clean(value: Any, shift: float = 0.0, depth: int = 0) -> Any:
    """A bounded copy of some JSON, with `shift` added to its times."""
    if isinstance(value, str):
        return _text(value[: 20 * LONGEST])
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | dict) and depth >= _DEEPEST:
        return None
    if isinstance(value, list):
        return [clean(item, shift, depth + 1) for item in value[:_MOST_ITEMS]]
    if isinstance(value, dict):
        return {_text(key): _field(key, item, shift, depth) for key, item in [*value.items()][:_MOST_ITEMS]}
    return value


def _field(key: str, value: Any, shift: float, depth: int) -> Any:
    if key in _TIMES and type(value) in (int, float):
        return clean(value + shift)
    return _BLANKED[key] if key in _BLANKED else clean(value, shift, depth + 1)


@functools.lru_cache(4096)
def _text(text: str) -> str:
    return short(safe(text), LONGEST)


def question_key(question: Question) -> str:
    """Identifies a question on every machine that takes over the unit that asked it."""
    return digest(f"{question.first_asked or question.started!r} {safe(question.question)}".encode())


def event_up(event: Row, project: str) -> Row:
    columns = {"id": event["id"], "at": event["at"], "project": project, "run": event["run"], "kind": event["kind"]}
    return columns | {name: clean(event[name]) for name in ("rule", "session", "data")}


def record_up(store: Store, record: Run | Blocker | Question, project: str, ahead: float, notifies: bool) -> Row:
    """Its `doc` is what `status --json` shows. `ahead` is how far the server's clock is ahead of this machine's."""
    more: Row = {}
    if isinstance(record, Run):
        doc: Row = {**status.run_json(store, record)}
        doc |= {"checkout": os.path.basename(record.place.checkout), "needs_a_person": bool(doc["next"])}
    elif isinstance(record, Question):
        doc, more = {**status.question_with_runs(store, record)}, {"key": question_key(record)}
    else:
        doc = {**status.blocker_json(record), "subject": record.subject, "told": record.told, "notifies": notifies}

    return {
        "number": record.id,
        "project": project,
        "name": record.name if isinstance(record, Run) else record.label,
        "state": doc["state"],
        "is_over": record.state in status.OVER,
        "changed": record.updated + ahead,
        "doc": clean(doc, ahead) | {"project": project} | more,
        "claimed": isinstance(record, Blocker) and team.is_claimed(record),
        "stopped": isinstance(record, Blocker) and bool(record.stopped_on),
    }


# The fields that this release reads. Others are passed on to `--json` unread.


class _Share(TypedDict):
    used: Amount | None
    limit: Amount


class _Commit(TypedDict):
    id: str
    at: Moment
    subject: str


class _PlanDoc(TypedDict):
    file: str
    items: int
    ticked: int
    unit: str | None


class _CheckDoc(TypedDict):
    name: str
    state: str
    due: bool


class _UnitDoc(TypedDict):
    number: int
    title: str
    stage: NotRequired[str]
    sessions: NotRequired[int]


class _ParkedDoc(_UnitDoc):
    reason: str | None
    cause: str
    holds: list[Name]
    ref: str
    files: int


class _FlagDoc(TypedDict):
    unit: int | None
    kind: str
    text: str


class RunDoc(TypedDict):
    state: RunState
    goal: str
    owner: str | None
    parent: str | None
    cause: str | None
    reason: str | None
    phase: str
    phases: list[str]
    checkout: str
    checkout_missing: bool
    branch: str
    commit: _Commit | None
    holds: list[Name]
    headless: bool
    verified: bool
    needs_a_person: bool
    stalls: int
    plan: _PlanDoc | None
    parked: list[_ParkedDoc]
    at_work: NotRequired[list[_UnitDoc]]
    flags: NotRequired[list[_FlagDoc]]
    landing_branch: NotRequired[str | None]
    checks: list[_CheckDoc]
    rounds: dict[str, int]
    budget: dict[str, _Share]
    unpriced_sessions: int
    started: Moment


class BlockerDoc(TypedDict):
    state: BlockerState
    kind: Kind
    verdict: Judgement
    subject: list[str]
    evidence: str
    owner: str | None
    note: str | None
    hold: Name | None
    reports: int
    told: bool
    notifies: bool
    started: Moment


class QuestionDoc(TypedDict):
    state: str
    category: str
    question: str
    answer: str | None
    runs: list[str]
    options: list[str]
    added: NotRequired[list[str]]
    answered_by: str | None
    route: str | None
    corrected: bool
    started: Moment


class IncomingMessage(msgspec.Struct):
    id: str
    author: str
    project: str
    machine: str
    target: Name
    verb: TeamVerb
    text: Annotated[str, msgspec.Meta(min_length=1, max_length=4000)]
    key: str | None = None  # of the question, if the message was sent to a machine that had it before


class Reader:
    """Skips the rows that are malformed, and counts them."""

    def __init__(self) -> None:
        self.skipped = 0

    def each(self, rows: Iterable[Row], read: Callable[[Row], T]) -> list[T]:
        found = []
        for row in rows:
            try:
                found.append(read(row))
            except (ValueError, TypeError, OverflowError, RecursionError, msgspec.ValidationError):
                self.skipped += 1
        return found


def doc_down(row: Row, shape: type, behind: float) -> Row:
    """`behind` is added to the server's times to give this machine's."""
    msgspec.convert([row["machine"], row["seen"]], tuple[Machine, Moment])
    doc: Row = clean(json.loads(row["doc"]), behind)
    msgspec.convert(doc, shape)
    return doc


def blocker_down(row: Row, machine: str, behind: float) -> RemoteBlocker:
    doc = doc_down(row, BlockerDoc, behind)
    msgspec.convert([row["changed"], row["claimed"], row["stopped"]], tuple[Moment, Moment | None, Moment | None])
    return RemoteBlocker(
        **{name: doc[name] for name in ("kind", "verdict", "subject", "evidence", "state", "note", "told", "notifies")},
        label=f"B{row['number']}@{row['machine']}",
        owner=doc["owner"],
        changed=row["changed"] + behind,
        heard=row["seen"] + behind,
        claim=row["claimed"],
        stop=row["stopped"],
        own=row["number"] if row["machine"] == machine else None,
    )
