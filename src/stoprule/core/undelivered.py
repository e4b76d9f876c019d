"""Undelivered messages: what people told a runner's run and no session has acted on. They keep the run open.

A message is added, given to a session, and removed when that session has ended well. So a kill at any step loses none.
"""

from stoprule.core.records import UNFINISHED, Run
from stoprule.record import replace

MESSAGE = "message"  # from `run tell`; an answer goes by its question's label


def added(run: Run, label: str) -> Run:
    is_a_runners = run.restart is not None and run.state in UNFINISHED
    return replace(run, unheard=run.unheard | {label: False}) if is_a_runners else run


def given(run: Run) -> Run:
    return replace(run, unheard=dict.fromkeys(run.unheard, True))


def acted_on(run: Run) -> Run:
    return replace(run, unheard={label: False for label, is_given in run.unheard.items() if not is_given})


def removed(run: Run, labels: list[str]) -> Run:
    return replace(run, unheard={label: is_given for label, is_given in run.unheard.items() if label not in labels})


def is_any_left(run: Run) -> bool:
    """Whether the running session has yet to be given some message."""
    return not all(run.unheard.values())
