"""What counts as silence. The watch runs in the test's process, on a clock that the test moves."""

import os
import time

import pytest

from stoprule.core import runs
from stoprule.messages.notes import trial
from stoprule.notify import watch
from stoprule.record import replace
from stoprule.service import outbox
from stoprule.store.db import Store
from stoprule.system import locks, wake_up


class Night:
    def __init__(self, monkeypatch):
        self.start, self.minutes, self.asleep, self.set_back = time.time(), 0, 0, 0
        self.monkeypatch, self.watch = monkeypatch, watch.Watch()

    def store(self):
        return Store(clock=lambda: self.start + (self.minutes - self.set_back) * 60)

    def told_at(self, minutes):
        self.minutes, ticks = minutes, self.watch.last_look[1]
        awake = self.start + minutes * 60 - self.watch.last_look[0] - self.watch.set_back - self.asleep * 60
        with self.monkeypatch.context() as patch:
            patch.setattr(watch.time, "monotonic", lambda: ticks + awake)
            self.wait, self.asleep = self.watch.step(store := self.store()), 0
        return [note.event for note in store.notes.all()]

    def change(self, **fields):
        with self.store() as store:
            store.save(replace(store.runs[1], **fields))

    def write(self, file, minutes):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.utime(file, (self.start + minutes * 60,) * 2)


@pytest.fixture
def night(world, a, inbox, monkeypatch):
    Store().close()
    with wake_up.WakeUp.listen(outbox.NOTIFIER):  # so that no real notifier starts
        a.stoprule("run", "start", "login")
        yield Night(monkeypatch)


def test_each_silence_is_told_once(night):
    assert night.told_at(59) == []
    assert night.wait.until == pytest.approx(night.store().runs[1].updated + 3600)
    assert night.told_at(61) == night.told_at(500) == ["silent"]
    assert night.wait is None
    night.minutes = 501
    night.change(**vars(runs.wake(night.store().runs[1])))
    assert night.told_at(560) == ["silent"]
    assert night.told_at(562) == ["silent", "silent"]


@pytest.mark.parametrize("name", ["session-a.jsonl", "session-a/subagents/agent-1.jsonl"])
def test_a_growing_transcript_is_life_though_only_an_ordinary_command_named_it(world, a, night, name):
    transcript = world.home / "[logs]/session-a.jsonl"
    a.fire("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, transcript_path=str(transcript))
    assert not (world.state / "mail").exists()
    night.write(transcript.parent / name, minutes=50)
    assert (night.told_at(109), night.told_at(111)) == ([], ["silent"])


def test_a_commit_is_life(world, night):
    world.run(["git", "commit", "--allow-empty", "-m", "More"], GIT_COMMITTER_DATE=f"{night.start + 3000:.0f} +0000")
    assert (night.told_at(109), night.told_at(111)) == ([], ["silent"])


def test_a_live_run_wait_is_no_silence(night):
    with wake_up.present("wait session-a"):
        assert night.told_at(200) == []
    assert (night.told_at(259), night.told_at(261)) == ([], ["silent"])


def test_time_asleep_is_no_silence(night):
    night.asleep = 480
    assert (night.told_at(490), night.told_at(539), night.told_at(541)) == ([], [], ["silent"])


def test_a_clock_that_is_set_back_delays_nothing(world, a, night):
    a.fire("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, transcript_path=str(world.home / "a.jsonl"))
    assert night.told_at(1) == []
    night.write(world.home / "a.jsonl", minutes=10)
    night.set_back = 120
    assert (night.told_at(61), night.told_at(69), night.told_at(71)) == ([], [], ["silent"])
    assert night.told_at(135) == night.told_at(500) == ["silent"]


def test_life_after_a_clock_is_set_back_counts_although_it_seems_older(night):
    assert night.told_at(1) == night.told_at(61)[1:] == []
    night.set_back, night.minutes = 120, 70
    night.change(**vars(runs.wake(night.store().runs[1])))
    assert (night.told_at(129), night.told_at(131)) == (["silent"], ["silent", "silent"])


def test_a_note_that_was_put_off_is_not_delayed_by_a_clock_that_is_set_back(night):
    with night.store() as store:
        store.save(replace(trial("shop"), due=night.start + 900))
    assert not outbox.due(night.store())
    night.set_back, night.minutes = 120, 15
    assert outbox.due(night.store())


def test_a_back_off_is_silence_only_long_after_its_end(night):
    night.change(state="limited", retry_at=night.start + 300 * 60)
    assert (night.told_at(359), night.told_at(361)) == ([], ["silent"])


def test_a_person_who_was_told_of_a_nudge_is_not_told_again(a, night):
    a.fire("PermissionRequest", tool_name="Bash", tool_input={"command": "ls"})
    assert night.told_at(500) == ["permission_prompt"]


def test_a_live_runner_watches_its_own_run_and_a_killed_one_is_told_of(world, night):
    from stoprule.service import runners

    night.change(runner="session-a")
    with locks.Lock(runners.lock_path(str(world.project), "login", "runner")):
        assert night.told_at(500) == []
    assert night.told_at(560) == ["owner_gone"]


def test_nobody_is_told_in_observe_mode(world, night):
    world.configure('mode = "observe"')
    assert night.told_at(61) == []


def test_a_declared_blocker_whose_host_was_killed_is_told_of_once(world, b, night):
    world.stoprule("run", "cancel")
    b.report("h1", "stoprule: blocked local | Redis is down | tried: nothing")
    assert (night.told_at(59), night.told_at(62), night.told_at(500)) == ([], *[["unowned_blocker"]] * 2)


def test_it_wakes_when_a_blockers_owner_is_due_to_lapse(world, b, night):
    world.stoprule("run", "cancel")
    b.report("h1", "stoprule: blocked local | Redis is down | tried: nothing")
    b.stoprule("blocked", "assign", "B1", "h2")
    night.told_at(1)
    night.told_at((night.wait.until - night.start) / 60)
    assert night.store().blockers[1].state == "open"
