"""Reads the log, from the store or from exports, into one story for each run, blocker and question.

A story may lack its beginning, because an export can be cut.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Annotated, Any, BinaryIO, NamedTuple

import msgspec
from msgspec import Struct

from stoprule import limits
from stoprule.errors import BadInput
from stoprule.store import history
from stoprule.store.db import Store

# Events of any other kind are skipped unread, so an export from a newer stoprule does no harm.
STATE_AFTER = {
    **dict.fromkeys(("started", "resumed"), "active"),
    **{state: state for state in ("paused", "escalated", "done", "cancelled")},
}
OF_RUNS = {
    *STATE_AFTER,
    *("stop", "phase", "gate", "rerun", "prompt", "released", "fire", "hold", "session", "exited"),
    *("api_failure", "permission_prompt", "bad_config", "silent", "parked", "unparked", "hold_answered", "told"),
    *("landed", "sent_back"),
}
OF_BLOCKERS = {"blocker", "fire", "split", "merged", "owned", "lapsed", "raised", "resolved", "dismissed"}
OF_HOLDS = {"hold", "hold_answered", "hold_withdrawn"}
_KNOWN = OF_RUNS | OF_BLOCKERS | OF_HOLDS
# The Stop rules that find progress, and those that find none.
ADVANCES = ("progress", "checkpoint")
STALLS = ("first_stall", "no_progress", "true_hold", "left_to_runner")
_RED = ("red_check", "same_failure", "fix_rounds")  # escalations whose evidence is the names of checks
LARGEST_EXPORT = 1024 * limits.MB  # a full store of a million events fits
_START = 4096  # bytes
_BLANK = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"  # with the byte order marks, and the zeros of UTF-16
_REMEDY = "export it again with `stoprule log --json`"

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e10)]  # as a time, this reaches the year 2286


class Spent(Struct, frozen=True):
    minutes: Amount | None = None
    dollars: Amount | None = None


class LogEntry(Struct, gc=False):
    store: str  # the ids of events, runs, blockers and questions are unique only within one store
    id: int
    at: Amount
    repo: str
    kind: str
    rule: str = ""
    session: str | None = None
    text: str | None = None
    source: str = ""  # the name of the export that it came in

    run: int | None = None
    name: str = ""
    goal: str = ""
    parent: int | None = None
    held: bool = False
    observed: bool = False
    cause: str | None = None
    evidence: str = ""
    used: Spent = Spent()
    dollars: Amount | None = None
    stalls: int | None = None
    verified: bool = False
    unit: int | None = None

    blocker: str | None = None
    blocker_kind: str | None = None
    verdict: str | None = None
    subject: tuple[str, ...] = ()
    declared: bool = False
    hold: str | None = None


class Story(Struct, kw_only=True):
    project: str
    source: str
    name: str
    began: float | None = None
    ended: float | None = None

    def seconds_until(self, moment: float | None) -> float | None:
        return None if moment is None or self.began is None else max(0.0, moment - self.began)


class RunStep(Struct, gc=False):
    at: float
    kind: str
    rule: str
    text: str
    held: bool
    observed: bool
    used: Spent
    unit: int | None = None


class EscalationStory(Story, kw_only=True):
    """Named after its run. The escalation ends when a person acts."""

    began: float
    cause: str
    rule: str
    evidence: str
    wasted_turns: int


class RunStory(Story, kw_only=True):
    goal: str = ""
    state: str = "active"
    child: bool = False
    verified: bool = False
    steps: list[RunStep] = []
    escalations: list[EscalationStory] = []


class Sighting(Struct):
    at: float
    session: str | None
    declared: bool  # in a status line


class BlockerStory(Story, kw_only=True):
    kind: str = "other"
    true_hold: bool = False
    subject: tuple[str, ...] = ()
    evidence: str = ""
    declared: bool = False  # by any of its reports
    state: str = "open"
    owned: float | None = None  # for the first time
    note: str | None = None
    reports: list[Sighting] = []


class QuestionStory(Story, kw_only=True):
    category: str = ""
    question: str = ""
    state: str = "open"
    answer: str | None = None


class Stories(NamedTuple):
    runs: list[RunStory]
    blockers: list[BlockerStory]
    holds: list[QuestionStory]


def of_store(store: Store, project: str | None) -> list[LogEntry]:
    rows = history.newest_first(store, project)
    return [msgspec.convert(row, LogEntry) for row in rows if row["kind"] in _KNOWN][::-1]


def check(row: dict[str, Any]) -> bool:
    """Whether a retro reads events of this kind. Raises if this one is malformed."""
    return row["kind"] in _KNOWN and bool(msgspec.convert(row, LogEntry))


def of_exports(exports: Iterable[tuple[str, BinaryIO]]) -> list[LogEntry]:
    """Each event once, in its store's order, however the exports overlap."""
    found: dict[tuple[str, int], LogEntry] = {}
    sources: dict[str, str] = {}
    for path, file in exports:
        for event in _decode(path, _read(path, file)):
            if event.store not in sources:
                name = PurePath(path).stem
                sources[event.store] = f"{name} {event.store[:4]}" if name in sources.values() else name
            event.source = sources[event.store]
            found[event.store, event.id] = event
    return [found[key] for key in sorted(found)]


def _read(path: str, file: BinaryIO) -> bytes:
    """A device or a pipe may never end, so stop early if the data does not start like an export."""
    data = file.read(_START)
    if len(data) == _START and not data.lstrip(_BLANK).startswith(b"["):
        raise BadInput(f"{path} is not a list of events; {_REMEDY}.")
    data += file.read(LARGEST_EXPORT)
    if len(data) > LARGEST_EXPORT:
        raise BadInput(f"{path} is larger than the limit of 1 GB; export less with `stoprule log --json --since 30d`.")
    return data


def _decode(path: str, data: bytes) -> list[LogEntry]:
    try:
        rows = msgspec.convert(json.loads(data), list[dict[str, Any]])
    except msgspec.ValidationError:
        raise BadInput(f"{path} is not a list of events; {_REMEDY}.") from None
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON at line {error.lineno}" if error.doc.strip() else "is empty"
        raise BadInput(f"{path} {problem}; {_REMEDY}.") from None
    except (ValueError, RecursionError):
        raise BadInput(f"{path} is not JSON in UTF-8; {_REMEDY}.") from None
    events = []
    for number, row in enumerate(rows, 1):
        if isinstance(kind := row.get("kind"), str) and kind not in _KNOWN:
            continue
        try:
            events.append(msgspec.convert(row, LogEntry))
        except msgspec.ValidationError as error:
            raise BadInput(f"Event {number} of {path} is not one of stoprule's ({error}); {_REMEDY}.") from None
    return events


def tell(events: list[LogEntry]) -> Stories:
    runs = _grouped((event for event in events if event.kind in OF_RUNS), lambda event: event.run)
    questions = _grouped((event for event in events if event.kind in OF_HOLDS), lambda event: event.hold)
    return Stories([_run(each) for each in runs], _blockers(events), [_question(each) for each in questions])


def _grouped(events: Iterable[LogEntry], key: Callable[[LogEntry], object]) -> list[list[LogEntry]]:
    groups: dict[object, list[LogEntry]] = {}
    for event in events:
        if key(event):
            groups.setdefault((event.store, key(event)), []).append(event)
    return list(groups.values())


def _run(events: list[LogEntry]) -> RunStory:
    run, wasted = RunStory(project=events[0].repo, source=events[0].source, name=events[0].name), Counter[int | None]()
    for event in events:
        text = ": ".join(filter(None, [f"unit {event.unit}" if event.unit else "", event.text]))
        run.steps.append(
            RunStep(event.at, event.kind, event.rule, text, event.held, event.observed, event.used, event.unit)
        )
        if event.kind in STATE_AFTER:
            _change(run, event, wasted.total())
        if event.kind == "stop" and event.rule in STALLS:
            wasted[event.unit] += 1
        elif event.kind in ("resumed", "escalated"):
            wasted.clear()
        elif event.kind == "landed" or event.rule in ADVANCES:  # one unit's progress says nothing of another's
            del wasted[event.unit]
    _settle_costs(run.steps, events)
    return run


def _settle_costs(steps: list[RunStep], events: list[LogEntry]) -> None:
    """A host reports a session's cost at its exit, after `run done`. If one cost is missing, the sum is unknown."""
    change, used, unpriced = None, Spent(), 0
    for step, event in zip(steps, events, strict=True):
        if event.kind in STATE_AFTER:
            change, used = step, event.used
        elif event.kind == "session":
            unpriced += 1
        elif event.kind == "exited" and event.dollars is not None:
            used, unpriced = Spent(used.minutes, (used.dollars or 0) + event.dollars), max(0, unpriced - 1)
        if change:
            change.used = Spent(used.minutes) if unpriced else used


def _change(run: RunStory, event: LogEntry, wasted: int) -> None:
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
            EscalationStory(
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


def _blockers(events: list[LogEntry]) -> list[BlockerStory]:
    found: dict[tuple[str, str], BlockerStory] = {}

    def story(event: LogEntry, name: str) -> BlockerStory:
        if (event.store, name) not in found:
            found[event.store, name] = BlockerStory(project=event.repo, source=event.source, name=name)
        return found[event.store, name]

    for event in events:
        if event.kind not in OF_BLOCKERS or not event.blocker:
            continue
        blocker = story(event, event.blocker)
        other = (event.text or "").partition(" ")[2]  # after "from" or "into"
        if event.kind == "split" and (old := found.get((event.store, other))) and old.reports:
            moved = ([report for report in old.reports if report.session == event.session] or old.reports)[-1]
            old.reports.remove(moved)
            blocker.reports.append(moved)
        elif event.kind == "merged" and other:
            _merge(found.pop((event.store, event.blocker)), story(event, other))
        else:
            _advance(blocker, event)
    for blocker in found.values():
        blocker.reports.sort(key=lambda report: report.at)
        blocker.declared = any(report.declared for report in blocker.reports)
    return list(found.values())


def _merge(gone: BlockerStory, kept: BlockerStory) -> None:
    """Both blockers were one problem, so the story begins with the earlier one."""
    kept.reports += gone.reports
    kept.began = kept.began and gone.began and min(kept.began, gone.began)
    kept.owned = min(filter(None, (kept.owned, gone.owned)), default=None)
    if not kept.evidence:
        kept.kind, kept.true_hold, kept.subject, kept.evidence = gone.kind, gone.true_hold, gone.subject, gone.evidence


def _advance(blocker: BlockerStory, event: LogEntry) -> None:
    if event.blocker_kind and not blocker.evidence:
        blocker.kind, blocker.evidence = event.blocker_kind, event.text or ""
        blocker.true_hold = event.verdict == "true_hold"
    match event.kind:
        case "blocker":
            blocker.began, blocker.subject = event.at, event.subject
        case "fire":
            blocker.reports.append(Sighting(event.at, event.session, event.declared))
        case "owned":
            blocker.state, blocker.owned = "owned", blocker.owned or event.at
        case "lapsed":
            blocker.state = "open"
        case "raised":
            blocker.state = "raised"
        case "resolved" | "dismissed":
            blocker.state, blocker.ended, blocker.note = event.kind, blocker.ended or event.at, event.text


def _question(events: list[LogEntry]) -> QuestionStory:
    question = QuestionStory(
        project=events[0].repo, source=events[0].source, name=events[0].hold or "", category=events[0].rule
    )
    for event in events:
        if event.kind == "hold":
            question.began, question.question = event.at, event.text or ""
        else:
            question.state, question.ended, question.answer = event.kind.removeprefix("hold_"), event.at, event.text
    return question
