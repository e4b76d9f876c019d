"""What must hold over any sequence of events. The real handlers run on a real store, with git's answers scripted."""

import os
import tempfile
from contextlib import suppress
from unittest import mock

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from stoprule.config.settings import Settings
from stoprule.core.host_events import HostEvent
from stoprule.core.progress import Head
from stoprule.errors import Refusal
from stoprule.hook.dispatch import handle
from stoprule.service import blockers, runs
from stoprule.store import history, markers
from stoprule.store.db import Store
from stoprule.system import git

SESSIONS = st.sampled_from(["a", "a", "a", "b"])
HELPERS = st.sampled_from(["h1", "h2", "h3"])
REPORTS = st.sampled_from(["BLOCKED: the stage login returns 401.", "BLOCKED: Redis is down.", "Fixed: it works.", ""])
REPLIES = st.sampled_from(["", "Done.", "The test contradicts the spec.", "The git push is waiting for approval."])


class Sessions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.tree, self.now = 0, 1000.0
        self.patches = [
            mock.patch.dict(os.environ, STOPRULE_HOME=self.folder.name),
            mock.patch.object(git, "head", lambda *_: Head(commit="c", tree=str(self.tree), branch="main")),
        ]
        for patch in self.patches:
            patch.start()
        self.store, self.checkout = Store(clock=lambda: self.now), git.locate(self.folder.name)
        self.counted, self.seen_trees, self.cancelled, self.reports, self.trap_holds = 0, {0}, False, 0, 0

    def teardown(self):
        self.store.close()
        for patch in self.patches:
            patch.stop()
        self.folder.cleanup()

    def send(self, kind, session, **fields):
        self.now += 1
        return handle(self.store, [HostEvent(kind=kind, session=session, cwd=self.folder.name, **fields)])

    def the_run(self):
        self.store.refresh()
        return self.store.runs[1]

    @initialize()
    def start(self):
        runs.start(self.store, "login", runs.RunRequest(self.checkout, "a"), Settings())

    @rule(tree=st.integers(0, 4))
    def commit(self, tree):
        self.tree = tree

    @rule(session=SESSIONS)
    def resume(self, session):
        before = self.the_run()
        with suppress(Refusal):
            runs.resume(self.store, before, runs.RunRequest(self.checkout, session))
            if before.owner != session or before.state in ("paused", "escalated"):
                self.counted = 0

    @rule(really=st.integers(0, 5))
    def cancel(self, really):
        if really == 5:
            runs.cancel(self.store, self.the_run())
            self.cancelled = True

    @rule(session=SESSIONS, text=st.sampled_from(["stop", "continue", "Try again."]))
    def prompt(self, session, text):
        self.send("prompt", session, text=text, audible=True)
        if self.the_run().owner == session:
            self.counted = 0

    @rule(session=SESSIONS, helper=HELPERS, text=REPORTS, audible=st.booleans())
    def report(self, session, helper, text, audible):
        self.send("report", session, helper=helper, text=text, audible=audible)
        self.reports += "BLOCKED" in text

    @rule(session=SESSIONS, helper=HELPERS, text=st.sampled_from(["Fix B1.", "Write docs."]))
    def delegate(self, session, helper, text):
        self.send("delegated", session, helper=helper, text=text, mode="background", audible=True)

    @rule(session=SESSIONS, what=st.sampled_from(["end", "start", "failure", "hold"]))
    def interrupt(self, session, what):
        if what == "hold":
            blockers.raise_question(self.store, self.checkout, session, "money", "Buy it?")
        else:
            self.send(what, session)

    @rule(session=SESSIONS, text=REPLIES, running=st.sampled_from([[], [], ["h1"]]), times=st.integers(1, 4))
    def stop(self, session, text, running, times):
        for _ in range(times):
            before = self.the_run()
            hold = self.send("stop", session, text=text, running=running).keep_going or ""
            self.trap_holds += "held once" in hold
            if before.owner != session:
                assert "Run login is not finished" not in hold
                unstamped = {"told": None, "updated": None, "version": None}
                assert self.the_run().fields() | unstamped == before.fields() | unstamped
            elif "Run login is not finished" in hold:
                self.counted = self.counted + 1 if self.tree in self.seen_trees else 1
                self.seen_trees.add(self.tree)
                assert self.counted <= 2

    @invariant()
    def a_report_holds_at_most_once(self):
        assert self.trap_holds <= sum(fire.was_held for fire in self.store.detections.all()) <= self.reports

    @invariant()
    def a_cancelled_run_stays_cancelled(self):
        assert not self.cancelled or self.the_run().state == "cancelled"

    @invariant()
    def every_stall_has_a_permitted_cause(self):
        for event in history.events(self.store):
            if event["kind"] == "escalated" and event["text"].startswith("no progress"):
                assert event["cause"] == ("environment" if "approval" in event["evidence"] else "decision")

    @invariant()
    def the_markers_follow_the_database(self):
        assert markers.present() == markers.wanted(self.store.db)


TestSessions = Sessions.TestCase
TestSessions.settings = settings(
    derandomize=True, max_examples=60, stateful_step_count=40, deadline=None, suppress_health_check=list(HealthCheck)
)
