"""A runner may be killed at any moment, and the next one loses nothing."""

import contextlib
import itertools
import json
import random
import shutil
import time
from types import SimpleNamespace

import pytest

from stoprule.config.settings import Settings
from stoprule.core import runs, units
from stoprule.core.stop import Diagnosis
from stoprule.headless import parking
from stoprule.headless.supervisor import Supervisor
from stoprule.service import plans
from stoprule.service.runs import RunRequest, start
from stoprule.store.db import Store
from stoprule.system import git, parked_work
from tests.headless.test_parked_work import BEFORE, WORK, files, sh


class Killed(BaseException):
    pass


@contextlib.contextmanager
def new_runner():
    with contextlib.closing(Store()) as store:
        yield Supervisor(store, SimpleNamespace(tell=lambda *_, **__: None), None, 1, "session")


def kill_before_each_git_call(world, monkeypatch, step, expected):
    """Each round starts from a copy of the same home, is killed one git call later, and then takes the step again."""
    home, copy, calls = world.home, world.home.with_name("copy"), SimpleNamespace(left=-1)

    def mortal(call):
        def counted(*args):
            calls.left -= 1
            if calls.left == 0:
                raise Killed
            return call(*args)

        return counted

    monkeypatch.setattr(parked_work, "_call", mortal(parked_work._call))
    monkeypatch.setattr(git, "_run", mortal(git._run))
    shutil.copytree(home, copy, symlinks=True)
    for count in itertools.count(1):
        calls.left = count
        with contextlib.suppress(Killed), new_runner() as runner:
            step(runner)
            break
        with new_runner() as runner:
            step(runner)
            assert files(world) == expected, f"killed before git call {count}"
            yield runner.look()
        shutil.rmtree(home)
        shutil.copytree(copy, home, symlinks=True)
    calls.left = -1
    shutil.rmtree(copy)
    assert count > 10 and files(world) == expected


def test_a_kill_before_any_git_call_of_parking_or_returning_loses_nothing(night, monkeypatch):
    world, root = night.world, str(night.world.project)
    night.plan()
    world.configure("", user=True)  # no notification, whose sender would outlive its round
    sh(world, f"rm -r .git/hooks; {BEFORE}")
    plan, before = plans.accept(f"{root}/PLAN.md", git.locate(root), "item", None), files(world)
    with new_runner() as runner:
        start(runner.store, "login", RunRequest(git.locate(root), "session", restart=""), Settings())
        runner.change(lambda run: runs.with_plan(run, plan))
        parking.take_next(runner, plan.items)
        runner.change(lambda run: units.leave(run, Diagnosis(cause="code", rule="red_check", reason="Red"), []))
    sh(world, WORK)
    after, trees = files(world), set()

    for run in kill_before_each_git_call(world, monkeypatch, lambda runner: parking.settle(runner, plan.items), before):
        (unit,) = run.units.parked
        trees.add(world.git("rev-parse", f"{unit.ref}^{{tree}}", f"{unit.commit}^{{tree}}", f"{unit.ref}^2^{{tree}}"))
    assert len(trees) == 1

    with new_runner() as runner:
        runner.change(lambda run: runs.with_another_try(run, at_all=True))
    for run in kill_before_each_git_call(
        world, monkeypatch, lambda runner: parking.take_next(runner, plan.items), after
    ):
        assert (run.units.current.stage, run.units.current.conflicts, run.units.parked) == ("working", [], [])


@pytest.mark.parametrize("seed", range(3))
def test_a_night_ends_the_same_when_its_runner_is_killed_at_random(night, seed):
    world, chance = night.world, random.Random(seed)
    ask = r"printf '\0half' >half; stoprule blocked raise money 'Buy it?'"
    night.by_unit(
        U2=[f"if grep -qa 'The small one' $calls/$n; then git add half && land; else {ask}; fi"],
        U4=["echo draft >draft"],
        U6=["hang", "land"],
        U8=["api_error 429", "land"],
    )
    flags = (
        *night.plan("".join(f"- [ ] U{number}\n" for number in range(1, 11))),
        "--keep-going",
        "--idle-timeout",
        "2s",
    )

    def run_with_kills(kills):
        for _ in range(kills):
            sessions = len(night.calls) + chance.randrange(3)
            runner = night.start(*flags)
            night.until(lambda: runner.poll() is not None or len(night.calls) >= sessions)  # noqa: B023
            time.sleep(chance.uniform(0, 0.5))
            runner.kill()
            runner.wait()
        return night.run(*flags)

    run = run_with_kills(8)
    assert (run["plan"]["ticked"], [unit["title"] for unit in run["parked"]]) == (8, ["U2", "U4"])
    world.stoprule("blocked", "answer", "H1", "The small one")
    run = run_with_kills(3)
    assert (run["plan"]["ticked"], [unit["title"] for unit in run["parked"]], run["uncommitted"]) == (9, ["U4"], [])
    assert world.git("show", "HEAD:half", f"{run['parked'][0]['ref']}:draft") == "\0halfdraft\n"
    assert len(json.loads(world.stoprule("status", "--json").stdout)["holds"]) == 1
