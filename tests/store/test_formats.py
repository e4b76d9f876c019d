"""A store of every released format opens whole."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stoprule.core.host_events import HostEvent
from stoprule.errors import Refusal
from stoprule.hook.dispatch import handle
from stoprule.service.status import run_json
from stoprule.store import history, migrations
from stoprule.store.db import FORMAT, Store

FORMATS = Path(__file__).parent / "formats"


def restore(world, number):
    """Returns the store, at the time of its last event, and how many rows each table had."""
    world.state.mkdir(parents=True)
    with closing(sqlite3.connect(world.state / "stoprule.db")) as db:
        db.executescript((FORMATS / f"{number}.sql").read_text("utf-8"))
        names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}
        (last,) = db.execute("SELECT max(at) FROM events").fetchone()
    return Store(clock=lambda: last), rows


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_it_opens_whole_and_its_work_goes_on(bare, number):
    store, rows = restore(bare, number)
    for name in ("runs", "sessions", "helpers", "blockers", "fires", "holds", "notes", "cases"):
        assert len([record.fields() for record in store.table(name).all()]) == rows[name] > 0
    assert len(history.events(store)) == rows["events"]
    runs = [(run.name, run.state, run.escalation and run.escalation.cause) for run in store.runs.all()]
    assert runs[:3] == [("search", "done", None), ("tax", "escalated", "code"), ("login", "active", None)]
    assert "reseeded" in store.blockers[1].note
    assert [hold.answer for hold in store.questions.all()[:2]] == [None, "Not before Monday."]

    def stop(session):
        return handle(store, [HostEvent(kind="stop", session=session, cwd=str(bare.project), running=[])])

    assert "B2" in stop("session-a").keep_going
    assert "Not before Monday." in stop("session-b").keep_going


@pytest.mark.parametrize("number", range(3, FORMAT + 1))
def test_its_plan_opens_with_a_landed_and_a_parked_unit(bare, number):
    store, _ = restore(bare, number)
    run = run_json(store, store.runs.named("/home/dev/blog", "night"))
    assert (run["plan"]["ticked"], run["landing_branch"]) == (1, "stoprule-run/night")
    assert [(flag["unit"], flag["kind"]) for flag in run["flags"]] == [(1, "no_change")]
    assert [(unit["title"], unit["holds"], unit["files"]) for unit in run["parked"]] == [("Billing", ["H3"], 1)]


def test_a_new_step_runs_once_and_an_older_stoprule_then_refuses_the_store(bare, monkeypatch):
    store, _ = restore(bare, 1)
    assert len(migrations.STEPS) == FORMAT
    with monkeypatch.context() as newer:
        newer.setattr(
            migrations, "STEPS", [*migrations.STEPS, lambda db: db.execute("ALTER TABLE runs ADD COLUMN colour")]
        )
        for _ in range(2):
            migrations.migrate(store.db, store.path)
    assert store.db.execute("SELECT count(*) FROM runs WHERE colour IS NULL").fetchone() == (3,)
    with pytest.raises(Refusal, match="newer stoprule"):
        Store()
