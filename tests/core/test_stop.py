"""The Stop table, row by row: with the facts of a row and of all below it, that row wins."""

import pytest

from stoprule.core.records import Blocker, Hold, Progress, Run, Unit, Units, Workplace
from stoprule.core.stop import Diagnosis, Facts, decide

ROWS = [
    ({"exempt": "plan mode"}, "exempt", False, False),
    ({"unanswered_report": True}, "unanswered_blocker", True, False),
    ({"undelivered_answer": True}, "person_answered", True, False),
    ({"failure": Diagnosis(cause="environment", rule="login_rejected")}, "host_failed", False, True),
    ({"checkpoint": True}, "checkpoint", False, False),
    ({"spent": "minutes"}, "budget_spent", False, True),
    ({"would_lose_helper": True}, "would_lose_helper", True, False),
    ({"waiting": "a helper is running"}, "waiting", False, False),
    ({"progress": True}, "progress", True, False),
    ({"awaited_fix": Blocker(project="p", kind="stage", verdict="self_fixable")}, "waiting", False, False),
    ({"denied": Diagnosis(cause="environment", rule="permission_denied")}, "permission_denied", False, True),
    ({"true_hold": Hold(project="p", category="money", question="?")}, "true_hold", False, True),
    ({}, "first_stall", True, False),
]


def run(**fields):
    return Run(
        **{"project": "p", "name": "login", "place": Workplace(checkout="p"), "progress": Progress(fresh=False)}
        | fields
    )


@pytest.mark.parametrize("row", range(len(ROWS)), ids=[row[1] for row in ROWS])
def test_the_first_row_that_applies_wins(row):
    facts = {name: value for facts, *_ in ROWS[row:] for name, value in facts.items()}
    verdict = decide(Facts(run=run(), unowned_run=True, **facts))
    assert (verdict.rule, verdict.keep_going, verdict.escalate) == ROWS[row][1:]


@pytest.mark.parametrize(
    ("facts", "rule"),
    [
        (Facts(unowned_run=True), "unowned_run"),
        (Facts(), "no_live_run"),
        *((Facts(run=run(state=state), spent="minutes"), "no_live_run") for state in ("paused", "escalated", "done")),
        (Facts(run=run(progress=Progress(fresh=False, stalls=1))), "no_progress"),
    ],
)
def test_stops_that_are_let_go(facts, rule):
    assert (decide(facts).rule, decide(facts).keep_going) == (rule, False)


@pytest.mark.parametrize(
    ("unit", "facts", "rule"),
    [
        ({"given_up": True}, {"progress": True, "waiting": "CI"}, "unit_given_up"),
        ({"sessions": 10}, {"progress": True}, "unit_sessions"),
        ({}, {"true_hold": Hold(project="p", category="money", question="?")}, "true_hold"),
        ({}, {}, "no_progress"),
    ],
)
@pytest.mark.parametrize("keep_going", [True, False])
def test_a_stuck_unit_is_left_to_the_runner_which_parks_it_or_escalates(unit, facts, rule, keep_going):
    units = Units(keep_going=keep_going, current=Unit(ref="r", **unit))
    stuck = run(runner="s", units=units, progress=Progress(fresh=False, stalls=1))
    assert decide(Facts(run=stuck, **facts)).rule == "left_to_runner"
    verdict = decide(Facts(run=stuck, session_over=True, **facts))
    assert (verdict.rule, verdict.park, verdict.escalate) == (rule, keep_going, not keep_going)
    assert not decide(Facts(run=stuck, session_over=True, spent="dollars", **facts)).park
