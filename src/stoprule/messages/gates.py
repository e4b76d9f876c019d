"""What is said when a gate refuses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stoprule.core import phases, rounds
from stoprule.core.model import Run
from stoprule.core.plan import Item
from stoprule.text import listed, quoted

if TYPE_CHECKING:
    from stoprule.core.model import Result

_WAIT = "To wait for CI, run `stoprule run wait -- gh pr checks --required --watch` in the background."


def result(name: str, found: Result) -> str:
    return f"Check {name} is {found['state'].replace('_', ' ')}" + (f":\n{found['output']}" if found["output"] else ".")


def refused(run: Run, gate: str, states: set[str], number: int) -> str:
    what = f"Run {run.name} is not done" if gate == phases.DONE else f"Run {run.name} cannot get past phase {gate}"
    if "red" in states:
        count = f" This is fix round {number} of {rounds.MOST}; `stoprule run check` is not one." if number else ""
        return f"{what}; fix that, commit, and run this again.{count}"
    if "not_measured" in states:
        return f"{what} until that can be measured; see to it, and run this again."
    return f"{what} while that is pending. {_WAIT}"


def out_of_rounds(rule: str, gate: str, red: dict[str, str]) -> str:
    how = "failed in the same way twice in a row" if rule == "same_failure" else f"was refused in {rounds.MOST} rounds"
    end = "".join(red.values())[-240:]
    return f"the gate `{gate}` {how}; red: {listed(list(red))}" + (f"; it ends {quoted(end)}" if end else "")


def unticked(run: Run, left: list[Item]) -> str:
    titles = listed([quoted(item.title, 60) for item in left], 3)
    return (
        f"Run {run.name} is not done: the committed {run.plan} has unticked items ({titles}); do, tick and commit them."
    )


def plan_shrank(run: Run, size: int) -> str:
    return f"the committed {run.plan} has {size} of the {run.plan_size} items that it had"
