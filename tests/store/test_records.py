import json

import pytest

from stoprule.core import runs
from stoprule.core.records import Run, Session, Workplace
from stoprule.record import replace
from stoprule.store.db import Store
from stoprule.store.tables import StaleRecord


@pytest.fixture
def store():
    with Store() as store:
        store.save(Run(project="shop", name="login", place=Workplace(checkout="shop")))
    return store


def test_changing_a_stale_record_is_an_error_and_loses_nothing(store):
    stale = store.runs[1]
    with store:
        store.save(replace(stale, goal="first"))
    with pytest.raises(StaleRecord), store:
        store.save(replace(stale, goal="second"))
    assert store.runs[1].goal == "first"


def test_a_record_cannot_be_changed_in_place(store):
    with pytest.raises(AttributeError, match="frozen"):
        store.runs[1].state = "done"


def test_fields_of_a_newer_release_survive_a_save(store):
    store.db.execute("UPDATE runs SET doc = json_set(doc, '$.colour', 'red', '$.progress.pace', 3)")
    with store:
        store.save(runs.activate(store.runs[1], "person").after(store.runs[1]))
        store.save(runs.with_goal(store.runs[1], "Ship it"))
    saved = json.loads(store.db.execute("SELECT doc FROM runs").fetchone()[0])
    assert (saved["goal"], saved["colour"], saved["progress"]["pace"]) == ("Ship it", "red", 3)


def test_a_record_is_read_afresh_when_another_process_reuses_a_version_that_was_rolled_back(store):
    with pytest.raises(ZeroDivisionError), store:
        store.save(replace(store.runs[1], goal="rolled back"))
        assert store.runs[1].goal == "rolled back"
        raise ZeroDivisionError
    with Store(clock=lambda: store.now) as other:
        other.save(replace(other.runs[1], goal="kept"))
    assert store.runs[1].goal == "kept"


def test_a_misspelt_field_is_refused():
    with pytest.raises(TypeError, match="Session has no field emded"):
        replace(Session(id="a"), emded=True)
