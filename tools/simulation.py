"""Makes a history by driving the real hook handlers and run functions in this process, on a clock that we move."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

from stoprule import hosts
from stoprule.config import settings
from stoprule.core import budget
from stoprule.core.records import Author
from stoprule.hook.dispatch import handle
from stoprule.service import answers, apply, blockers, gates, runs
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.testing.stage import Said, Stage, StagedSession

MINUTE, HOUR, DAY = 60, 3600, 86400


class Simulation:
    """The caller has pointed HOME, or STOPRULE_HOME, at a temporary folder."""

    def __init__(self, stage: Stage, now: float) -> None:
        self.stage, self.now, self.numbers = stage, now, itertools.count(1)
        self.store = Store(clock=lambda: self.now)

    def wait(self, minutes: float) -> None:
        self.now += minutes * MINUTE

    def agent(self, folder: Path | None = None) -> Agent:
        return Agent(self, f"session-{next(self.numbers)}", folder)

    def answer(self, hold: int, text: str) -> None:
        answers.answer(self.store, self.store.questions[hold], text, Author(name="dev"))


class Agent(StagedSession):
    def __init__(self, simulation: Simulation, key: str, folder: Path | None) -> None:
        super().__init__(simulation.stage, key, folder)
        self.simulation, self.store, self.checkout = simulation, simulation.store, git.locate(str(self.cwd))

    def fire(self, event: str, **fields: Any) -> Said:
        adapter = hosts.adapter("claude")
        payload = {"hook_event_name": event, "session_id": self.key, "cwd": str(self.cwd), **fields}
        self.store.refresh()
        return Said([adapter.render(payload, handle(self.store, adapter.parse(payload)))])

    def start(self, name: str, goal: str = "", **terms: Any) -> Agent:
        """Start the run, or resume it."""
        request = runs.RunRequest(self.checkout, self.key, goal, **terms)
        self.run = runs.start(self.store, name, request, settings.load(self.checkout.root)).run
        return self

    def work(self, *minutes: float) -> Agent:
        """For each length of time, a turn that ends in a commit."""
        for length in minutes:
            self.simulation.wait(length)
            self.stage.commit(self.cwd)
            self.stop()
        return self

    def stall(self, message: str = "I am stuck.", turns: int = 2, minutes: float = 3) -> Agent:
        for _ in range(turns):
            self.simulation.wait(minutes)
            self.stop(message)
        return self

    def spend(self, dollars: float) -> Agent:
        with self.store as store:
            apply(store, budget.charge(store.budgets[self.run.family], "dollars", dollars))
        return self

    def done(self, minutes: float = 0) -> None:
        self.simulation.wait(minutes)
        gates.done(self.store, self.store.runs[self.run.id])

    def blocked(self, report: str) -> Agent:
        self.report(f"lane-{next(self.simulation.numbers)}", report)
        return self

    def fix(self, to_owner: float, to_fix: float, note: str) -> Agent:
        """Send a helper to the blocker that this session last heard of, and take its report."""
        blocker = [fire for fire in self.store.detections.all() if fire.session == self.key][-1].blocker
        helper = f"fix-{next(self.simulation.numbers)}"
        self.simulation.wait(to_owner)
        self.delegate(helper, f"Fix B{blocker}.")
        self.stop(running=helper)
        self.simulation.wait(to_fix)
        self.report(helper, note)
        return self

    def ask(self, category: str, question: str) -> int:
        return blockers.raise_question(self.store, self.checkout, self.key, category, question).id
