"""A runner may be killed at any moment, and the next one loses nothing."""

import json
import random
import time

import pytest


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
