"""The Stop table, row by row: with the facts of a row and of all below it, that row wins."""

import pytest

from stoprule.core.records import Blocker, Progress, Question, Run, Workplace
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
    ({"true_hold": Question(project="p", category="money", question="?")}, "true_hold", False, True),
    ({}, "first_stall", True, False),
]
NOT_LIVE = ("paused", "limited", "ready", "escalated", "done")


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
        *((Facts(run=run(state=state), spent="minutes"), "no_live_run") for state in NOT_LIVE),
        (Facts(run=run(progress=Progress(fresh=False, stalls=1))), "no_progress"),
    ],
)
def test_stops_that_are_let_go(facts, rule):
    assert (decide(facts).rule, decide(facts).keep_going) == (rule, False)


@pytest.mark.parametrize(("progress", "rule"), [(False, "first_stop"), (True, "progress")])
def test_the_first_stop_after_a_start_is_held_under_a_name_that_is_true(progress, rule):
    verdict = decide(Facts(run=run(progress=Progress(fresh=True)), progress=progress))
    assert (verdict.rule, verdict.keep_going, verdict.stalls) == (rule, True, 0)


@pytest.mark.parametrize(
    ("facts", "rule"),
    [({"true_hold": Question(project="p", category="money", question="?")}, "true_hold"), ({}, "no_progress")],
)
def test_a_stuck_session_is_left_to_its_runner_which_escalates(facts, rule):
    stuck = run(runner="s", progress=Progress(fresh=False, stalls=1))
    assert decide(Facts(run=stuck, **facts)).rule == "left_to_runner"
    verdict = decide(Facts(run=stuck, session_over=True, **facts))
    assert (verdict.rule, verdict.escalate) == (rule, True)
