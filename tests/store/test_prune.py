import time

from stoprule.core.events import PersonTyped
from stoprule.core.records import Helper
from stoprule.store import db, faults, history, prune
from stoprule.store.db import Store
from stoprule.system import wake_up


def test_old_history_goes_and_unfinished_runs_and_open_holds_stay(world, a, b):
    a.stoprule("run", "start", "unfinished")
    a.stoprule("blocked", "raise", "money", "Buy it?")
    b.stoprule("run", "start", "finished")
    b.stoprule("run", "done")
    b.report("h1", "BLOCKED: Redis is down.")
    store = Store(clock=lambda: time.time() + 365 * prune.DAY)
    with store:
        for _ in range(db.PRUNE_EVERY):
            store.log(PersonTyped(project="elsewhere"))
    assert [run["name"] for run in world.json("status")["runs"]] == ["unfinished"]
    assert world.status("holds")["state"] == "open"
    assert {event.get("name") for event in world.json("log")} == {"unfinished"}
    assert [marker.name for marker in (world.state / "open").iterdir()] == [a.key]
    assert a.stop().keep_going


def test_the_number_of_events_is_capped(bare, monkeypatch):
    monkeypatch.setattr(prune, "MAX_EVENTS", 100)
    with Store() as store:
        for _ in range(3 * db.PRUNE_EVERY):
            store.log(PersonTyped(project="shop"))
    assert len(history.events(store)) == 100


def test_helpers_that_leave_no_event_are_pruned_too(bare):
    for days in (0, 30):
        with Store(clock=lambda days=days: days * prune.DAY) as store:
            for number in range(db.PRUNE_EVERY):
                store.save(Helper(session=f"day-{days}", agent=str(number)))
    assert {helper.session for helper in store.helpers.all()} == {"day-30"}


def test_the_fault_log_is_rotated(bare):
    for _ in range(1500):
        faults.record("x " * 300)
    assert sum(file.stat().st_size for file in bare.state.iterdir()) < 300_000


def test_old_bells_go_unless_someone_is_listening(bare):
    wake_up.WakeUp.listen("old").close()
    with wake_up.WakeUp.listen("in use"):
        wake_up.remove_unused(made_before=time.time() + 1)
        assert len(list((bare.state / "bells").iterdir())) == 2 and wake_up.wake("in use")
