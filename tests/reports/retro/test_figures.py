import re
from pathlib import Path

import pytest

import stoprule
from stoprule.core.events import HostExited, HostStarted
from stoprule.reports import retro, units
from stoprule.reports.retro import html, outline, stories
from stoprule.reports.retro.figures import BlockerFigures, CauseCount, QuestionFigures, Spend
from stoprule.service import blockers, runs
from tools.fortnight import CONTRADICTION, DEV_SERVER, RESEEDED, RESTARTED, STAGE_LOGIN, Fortnight
from tools.simulation import DAY, MINUTE


def changes(retro):
    return {figure.label: figure[1:] for figure in outline.figures(retro)}


def test_runs_are_counted_and_compared_with_the_period_before(team):
    team.agent().start("old").work(10).done()
    team.agent().start("old-and-stuck").work(10).stall()
    team.this_week()
    team.agent().start("a").work(10, 20).spend(2).done()
    team.agent().start("b", checks={"test": "true"}).work(50).spend(4).done()
    retro = team.retro()
    assert (retro.figures.runs_done, retro.figures.runs_unverified) == (2, 1)
    assert retro.figures.spend["delivered"] == Spend(2, 80, 40, 2, 6, 3)
    assert retro.before.spend["escalated"] == Spend(1, 16, 16, 0, None, None)
    assert changes(retro)["Runs done"] == ("2", "up from 1", "good")
    assert changes(retro)["Turns wasted"] == ("0", "down from 2", "good")
    assert [run.name for run in retro.runs] == ["b", "a", "old-and-stuck"]


def test_nothing_is_compared_when_the_history_begins_in_the_period(team):
    team.this_week()
    team.agent().start("a").done()
    assert team.retro().before is None
    assert changes(team.retro())["Runs done"] == ("1", "", "plain")


def test_a_run_that_escalates_resumes_and_finishes(team):
    team.this_week()
    agent = team.agent().start("tax").work(10).stall(turns=1).work(5).stall(CONTRADICTION)
    team.wait(120)
    agent.start("tax").work(6).done()
    retro = team.retro()
    assert (retro.figures.runs_done, retro.figures.runs_escalated) == (1, 1)
    assert retro.figures.causes == [CauseCount("decision", "test-contradicts-spec", 1, 2)]
    assert {name: spend.minutes for name, spend in retro.figures.spend.items()} == {
        "delivered": None,
        "delivered_after_escalation": 30,
        "escalated": None,
    }
    (escalation,) = retro.escalations
    assert "contradicts the spec" in escalation.evidence
    assert escalation.seconds_until(escalation.ended) == 120 * MINUTE
    assert list(html.groups(retro)) == ["Done after escalating"]
    assert [(mark.words, mark.gap, mark.idle) for mark in html.timeline(retro.runs[0])[-5:]] == [
        ("let go: no progress", 100, False),
        ("escalated", 0, False),
        ("resumed", 150, True),
        ("held: progress", 200, False),
        ("done", 0, False),
    ]


def test_two_escalations_of_one_run_each_have_their_wasted_turns(team):
    team.this_week()
    agent = team.agent().start("a", checks={"test": "false"}).work(1).stall()
    agent.start("a").work(1).stall(turns=1).fire("UserPromptSubmit", prompt="Try harder.")
    agent.stall()
    retro = team.retro()
    assert (retro.figures.runs_escalated, retro.figures.escalations) == (1, 2)
    assert [(each.wasted_turns, each.evidence) for each in retro.escalations] == [(3, "Red: test"), (2, "Red: test")]
    assert [advice.title for advice in retro.to_fix] == [
        "Runs stalled on a red check twice, wasting 5 turns",
        "Run a has waited 3d for a person",
    ]
    assert sum(column.escalated for column in html.columns(retro)) == 2


def test_what_began_before_the_period_counts_where_it_ends(team):
    agent = team.agent().start("slow").work(10).stall().blocked(STAGE_LOGIN)
    hold = team.agent().ask("money", "May I buy the plan?")
    team.this_week()
    team.answer(hold, "Yes.")
    agent.start("slow").fix(0, 60, RESEEDED).done()
    now, before = team.retro().figures, team.retro().before
    waited = 7 * DAY - 16 * MINUTE
    assert (now.runs_done, now.runs_escalated, before.runs_done, before.runs_escalated) == (1, 0, 0, 1)
    assert now.spend["delivered_after_escalation"].minutes == 76
    assert (now.blockers, before.blockers) == (
        BlockerFigures(0, 0, 1, 0, waited, waited + 3600),
        BlockerFigures(1, 1, 0, 1, None, None),
    )
    assert (now.holds, before.holds) == (QuestionFigures(0, 1, 0, waited), QuestionFigures(1, 0, 1, None))


def test_what_still_waits_is_listed_however_old(team):
    team.agent().blocked(STAGE_LOGIN)
    team.agent().ask("money", "May I buy the plan?")
    team.agent().start("stuck").work(1).stall()
    assert [(advice.title, advice.command) for advice in team.retro(days=1).to_fix] == [
        ("Question H1 has waited 10d for an answer", "stoprule blocked answer H1 TEXT"),
        ("Run stuck has waited 10d for a person", "stoprule status --all stuck"),
        ("Blocker B1 has waited 10d for an owner", "stoprule blocked assign B1 OWNER"),
    ]


def test_a_timeline_shows_a_unit_parked_and_taken_up_again():
    steps = [("started", ""), ("parked", "Add billing: no progress"), ("unparked", "Add billing")]
    events = [stories.LogEntry("s", at, at, "app", kind, text=text, run=1) for at, (kind, text) in enumerate(steps)]
    assert [(mark.words, mark.text) for mark in html.timeline(stories.tell(events).runs[0])[1:]] == [
        ("unit parked", "Add billing: no progress"),
        ("unit taken up again", "Add billing"),
    ]


def test_a_timeline_shows_a_silence_and_what_a_person_said_as_idle_time():
    kinds = ["started", "silent", "told", "hold_answered", "resumed", "done"]
    events = [stories.LogEntry("s", at, at, "app", kind, run=1) for at, kind in enumerate(kinds)]
    assert [(mark.words, mark.idle) for mark in html.timeline(stories.tell(events).runs[0])[1:]] == [
        ("went silent", False),
        ("a person sent a message", True),
        ("a person answered", True),
        ("resumed", True),
        ("done", False),
    ]


def test_each_rule_that_the_source_escalates_by_has_advice():
    source = (Path(stoprule.__file__).parent / "core/records.py").read_text()  # at run time, the type is only `str`
    rules = {*re.findall(r'"([\w-]+)"', source.partition("\nEscalationRule = (")[2].partition(")")[0])}
    assert {"parked", "host_hung", "red_check"} <= rules
    assert rules - retro._RULES.keys() == set()


def test_a_run_stopped_by_a_hold_asks_for_the_answer_and_not_for_a_resume(team):
    agent = team.agent().start("a").work(1)
    agent.ask("money", "May I?")
    agent.stall(turns=1)
    assert [advice.about for advice in team.retro().to_fix] == ["hold"]


def test_unknown_cost_is_never_zero(team):
    team.this_week()
    team.agent().start("priced").spend(3).done(1)
    team.agent().start("unpriced").done(1)
    team.agent().start("stuck").work(1).stall()
    retro = team.retro()
    assert (retro.figures.spend["escalated"].dollars, retro.figures.spend["delivered"].median_dollars) == (None, 3)
    assert [str(row[4]) for row in outline.spend(retro).rows] == ["$3.00 (1 of 2 runs)", "unknown"]


def test_a_child_run_is_not_paid_for_twice(team):
    team.this_week()
    parent = team.agent().start("parent").spend(5)
    team.agent().start("child", parent=parent.run).done(30)
    parent.done(10)
    figures = team.retro().figures
    assert (figures.runs_done, figures.spend["delivered"]) == (2, Spend(1, 40, 40, 1, 5, 5))


def test_a_cancelled_run_is_neither_done_nor_waiting(team):
    team.this_week()
    runs.cancel(team.store, team.agent().start("a").work(1).stall().run)
    retro = team.retro()
    assert (retro.figures.runs_done, retro.figures.spend["escalated"].runs) == (0, 1)
    assert [advice.about for advice in retro.to_fix] == ["escalation"]


def test_a_problem_that_comes_back_leads_the_retro(team):
    team.agent().blocked(STAGE_LOGIN).fix(30, 30, RESEEDED)
    team.this_week()
    first = team.agent().blocked(STAGE_LOGIN)
    team.agent().blocked("I am blocked: signing in to staging fails with a 401.")
    first.fix(2, 8, RESEEDED).blocked(DEV_SERVER).fix(4, 16, RESTARTED)
    team.agent().start("a").work(1).stall()
    retro = team.retro()
    assert retro.figures.blockers_by_kind == {
        "stage": BlockerFigures(1, 2, 1, 0, 120, 600),
        "dev_server": BlockerFigures(1, 1, 1, 0, 240, 1200),
    }
    assert changes(retro)["Time to a fix"] == ("15m", "down from 1h", "good")
    (repeat,) = retro.repeats
    assert (repeat.reports, repeat.reports_ever, repeat.sessions, repeat.returns) == (2, 3, 3, 1)
    assert (repeat.first_seen, repeat.last_seen) == (team.today - 10 * DAY, team.today - 3 * DAY)
    assert "reseeded" in repeat.last_fix
    assert retro.to_fix[0].title.startswith("The same stage problem was reported 3 times")


def test_a_dismissed_blocker_is_no_fix_and_no_offender(team):
    team.this_week()
    team.agent().blocked(STAGE_LOGIN).blocked(STAGE_LOGIN)
    blockers.close(team.store, team.store.blockers[1], "dismissed", "Not ours.", None)
    retro = team.retro()
    assert (retro.figures.blockers, retro.repeats, retro.to_fix) == (BlockerFigures(1, 2, 0, 0, None, None), [], [])


def test_a_split_takes_its_report_along(team):
    team.this_week()
    team.agent().blocked(STAGE_LOGIN)
    second = team.agent().blocked(STAGE_LOGIN)
    blockers.split(team.store, team.store.blockers[1], second.key)
    found = {blocker.name: [report.session for report in blocker.reports] for blocker in team.retro().blockers}
    assert found == {"B1": ["session-1"], "B2": [second.key]}


def test_a_declared_blocker_merged_into_one_from_prose(team):
    team.this_week()
    team.agent().blocked(STAGE_LOGIN)
    team.agent().blocked("stoprule: blocked local | the identity emulator is down | tried: nothing")
    assert {each.name: each.declared for each in team.retro().blockers} == {"B1": False, "B2": True}
    blockers.merge(team.store, team.store.blockers[1], team.store.blockers[2], None)
    assert [(each.name, each.declared, len(each.reports)) for each in team.retro().blockers] == [("B1", True, 2)]


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(None, "–"), (0, "0s"), (59.7, "1m"), (3599, "1h"), (36000 + 600, "10h 10m"), (2 * DAY, "2d"), (200_000, "2d 8h")],
)
def test_spans(seconds, words):
    assert units.span(seconds) == words


def test_the_two_weeks_of_the_picture(team):
    team.now = team.today - 14 * DAY
    Fortnight(team).play()
    retro = team.retro()
    assert outline.heading(retro) == "10 runs done, 4 escalated"
    assert [advice.about for advice in retro.to_fix] == ["repeat", "escalation", "repeat", "hold", "run"]


@pytest.mark.parametrize(("costs", "total"), [((1.0, 2.0), 3), ((None, 2.0), None), ((1.0, None), None)])
def test_the_last_headless_session_is_paid_for_after_the_run_is_done(team, costs, total):
    team.this_week()
    agent = team.agent().start("a")

    def log(kind, **data):
        with team.store as store:
            store.log(kind(run=agent.run, session=agent.key, **data))

    for number, cost in enumerate(costs):
        log(HostStarted)
        if number:
            agent.done()
        if cost:
            agent.spend(cost)
        log(HostExited, dollars=cost)
    assert team.retro().figures.spend["delivered"].dollars == total


def test_a_plan_is_one_run_with_its_units_in_its_timeline():
    steps = [
        ("started", "", None),
        ("step", "next_unit", 1),
        ("session", "", 1),
        ("stop", "first_stall", 2),
        ("sent_back", "red_check", 1),
    ]
    steps += [
        ("stop", "first_stall", 1),
        ("landed", "green", 1),
        ("stop", "no_progress", 2),
        ("escalated", "parked", None),
    ]
    events = [
        stories.LogEntry("s", at, at, "app", kind, rule, run=1, unit=n) for at, (kind, rule, n) in enumerate(steps)
    ]
    [run] = stories.tell(events).runs
    marks = [(mark.words, mark.text) for mark in html.timeline(run) if "go" not in mark.words]
    assert marks == [("started", ""), ("sent back", "unit 1"), ("landed", "unit 1"), ("escalated", "")]
    assert (html.summary(run), run.escalations[0].wasted_turns) == ("1 landed", 2)
