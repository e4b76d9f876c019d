"""A report that fires joins a blocker, or opens one."""

from __future__ import annotations

from stoprule.core import blockers as rules
from stoprule.core.model import Blocker, Fire, Reading
from stoprule.errors import Refusal
from stoprule.store.db import Store
from stoprule.trap import fires, holds


def file(store: Store, project: str, session: str, reporter: str, reading: Reading, known: Blocker | None) -> Fire:
    """`known` is the blocker that this report is already known to be about."""
    current = store.blockers.where("state IN ('open', 'owned', 'raised') AND project = ?", project)
    matches = [blocker for blocker in current if rules.same(blocker, reading)]
    blocker = known or (matches[-1] if matches else _open(store, project, reading))
    facts = {name: value for name, value in reading.fields().items() if name != "digest"}
    fire = Fire(project=project, session=session, blocker=blocker.id, reporter=reporter, at=store.now, **facts)
    store.fires.add(fire)
    _count(store, blocker, session)
    about = {"blocker": blocker.label, "blocker_kind": fire.kind, "verdict": fire.verdict, "text": fire.evidence}
    store.log("fire", project, session, store.run_of(session), fire.rule, fire=fire.id, **about)
    if blocker.state == "raised":
        holds.join(store.holds[blocker.hold], session, store.run_of(session))
    if blocker.state != "open":
        fires.answer(store, fire, "has_owner" if blocker.state == "owned" else "with_a_person")
    return fire


def split(store: Store, blocker: Blocker, session: str | None) -> Blocker:
    """Undo a wrong match: the latest report, of this session if it has one, becomes a blocker of its own."""
    reports = store.fires.where("blocker = ?", blocker.id)
    if len(reports) < 2:
        raise Refusal(f"{blocker.label} has only one report, so there is nothing to split off.")
    fire = ([each for each in reports if each.session == session] or reports)[-1]
    reading = Reading(digest="", verdict=fire.verdict, kind=fire.kind, evidence=fire.evidence, subject=fire.subject)
    new = _open(store, blocker.project, reading)
    _count(store, new, fire.session)
    blocker.reports -= 1
    blocker.sessions = list(dict.fromkeys(each.session for each in reports if each is not fire))
    fire.blocker = new.id
    fires.reopen(fire)
    store.log("split", new.project, session, blocker=new.label, text=f"from {blocker.label}")
    return new


def _open(store: Store, project: str, reading: Reading) -> Blocker:
    resolved = store.blockers.where("state = 'resolved' AND project = ?", project, newest=200)
    notes = [old.note for old in resolved if old.note and old.verdict != "true_hold" and rules.same(old, reading)]
    blocker = Blocker(
        project=project,
        kind=reading.kind,
        verdict=reading.verdict,
        subject=reading.subject,
        evidence=reading.evidence,
        earlier_fix=notes[-1] if notes else None,
        started=store.now,
    )
    store.blockers.add(blocker)
    about = {"blocker": blocker.label, "blocker_kind": blocker.kind, "subject": blocker.subject}
    store.log("blocker", project, None, verdict=blocker.verdict, text=blocker.evidence, **about)
    return blocker


def _count(store: Store, blocker: Blocker, session: str) -> None:
    blocker.reports += 1
    if session not in blocker.sessions:
        blocker.sessions.append(session)
    if (run := store.run_of(session)) and run.id not in blocker.runs:
        blocker.runs.append(run.id)
