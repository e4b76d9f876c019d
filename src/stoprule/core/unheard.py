"""What people have said to a runner's run, and no session has acted on. The run is not done while any is left.

A word is added, given to a session, and removed when that session has ended well. So a kill at any step loses none.
"""

from stoprule.core.records import UNFINISHED, Hold, Run, Unit
from stoprule.record import replace

MESSAGE = "message"  # from `run tell`; an answer goes by its hold's label


def added(run: Run, label: str) -> Run:
    is_a_runners = run.restart is not None and run.state in UNFINISHED
    return replace(run, unheard=run.unheard | {label: False}) if is_a_runners else run


def given(run: Run, holds: list[Hold]) -> Run:
    """A session is told them. One that has a unit does only that, so another unit's answer waits for a later one."""
    unit = run.units.current
    others = {hold.label for hold in holds if unit and not is_asked_by(unit, hold)}
    return replace(run, unheard={label: label not in others for label in run.unheard})


def acted_on(run: Run) -> Run:
    return replace(run, unheard={label: False for label, is_given in run.unheard.items() if not is_given})


def is_any_left(run: Run) -> bool:
    """Whether there is one that the session at work has not been given."""
    return not all(run.unheard.values())


def is_asked_by(unit: Unit, hold: Hold) -> bool:
    return hold.id in unit.holds or hold.started >= unit.started
