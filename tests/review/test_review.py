"""`stoprule review` of what the real runner did."""

from pathlib import Path

from tests.review.conftest import ASKS, CHANGES_A_TEST, CHECKED
from tools.night import says


def test_a_night_is_shown_riskiest_first_with_each_units_facts(morning):
    morning.plan("Form", "Value", "Stuck", "Billing", "Receipt\n  after: 4", **CHECKED)
    morning.unit("Form", "echo 3 >value.py; land", f"echo 1 >value.py; seq 3 >form; {says('Check the labels.')}; land")
    morning.unit("Value", CHANGES_A_TEST)
    morning.unit("Stuck", "true")
    morning.unit("Billing", ASKS)
    review = morning.run()
    billing, stuck, value, form, receipt = review["units"]
    assert [(unit["number"], unit["state"]) for unit in review["units"]] == [
        (4, "parked"), (3, "parked"), (2, "landed"), (1, "landed"), (5, "open"),
    ]  # fmt: skip
    assert (review["name"], review["state"], review["questions"]) == ("night", "escalated", [])
    assert [(it["id"], it["options"]) for it in billing["questions"]] == [("H1", ["Yes", "No"])]
    assert stuck["reason"] and [flag["kind"] for flag in value["flags"]] == ["changed_tests"]
    assert (form["fix_rounds"], form["summary"]) == (1, "Check the labels.")
    assert sum(unit["dollars"] or 0 for unit in review["units"]) == review["dollars"] and value["dollars"] == 0.5
    assert form["size"] == {"files": 1, "added": 3, "removed": 0} and receipt["after"] == [4]
    assert [(it["passed_before"], it["passed"]) for it in form["checks"]] == [(1, 1)]
    assert morning.world.git("show", f"{form['commit']}:form") == "1\n2\n3\n"
    assert "Check the labels." in Path(form["sessions"][-1]["log"]).read_text()

    text = morning.review()
    order = [
        "2 of 5 units done, 2 parked, 1 flagged",
        "stoprule blocked answer H1",
        "3 Stuck",
        "It is 2 now",
        "> Check the",
    ]
    assert sorted(order, key=text.index) == order and "Not begun: 5" in text
    diff = morning.review("--diff", "value")
    assert diff.index("tests/test_value.sh") < diff.index("\n-1\n+2\n") < diff.index("PLAN.md")
    assert "+half" in morning.review("--diff", "4") and "no changes" in morning.review("--diff", "5")
    assert "Check the labels." in morning.review("--log", "1")
    assert "has no unit '9'" in morning.review("--log", "9", code=2)
    assert "only one of" in morning.review("--log", "1", "--json", code=2)


def test_other_peoples_text_stays_text_in_the_terminal_and_the_saved_page(morning):
    morning.plan(title := "Fix <b>it</b> & more")
    hostile = "<script>alert(1)</script>"
    files = f"printf '{hostile}\\033[2J\\n' >\"$(printf '<img src=x>\\033[31m\\377.html')\""
    morning.unit(None, f"{files}; {says(hostile + chr(27) + '[2J')}; land")
    assert morning.run()["units"][0]["title"] in (title, "Fix it & more")
    for args in ([], ["--diff", "1"], ["--log", "1"]):
        assert "\x1b" not in (text := morning.review(*args)) and hostile in text
    morning.review("--html", "night.html")
    page = (morning.world.project / "night.html").read_text()
    assert "&lt;img src=x&gt;\\x1b[31m" in page and "default-src 'none'" in page
    assert not [tag for tag in ("<script", "<img", "<b>it", "<form", "://") if tag in page]


def test_a_run_without_a_plan_is_one_unit(morning):
    morning.unit(None, "seq 2 >one; commit", f"seq 3 >two; {says('Both are in.')}; land")
    morning.start("--goal", "Add two files").wait()
    [unit] = morning.world.json("review")["units"]
    assert (unit["title"], unit["state"], unit["summary"]) == ("Add two files", "landed", "Both are in.")
    assert unit["size"] == {"files": 2, "added": 5, "removed": 0} and "two  +3 -0" in morning.review("--diff", "1")
    assert "Only a unit of a plan" in morning.review("--redo", "1", "Again", code=1)
    morning.review("--html", "night.html")
    assert "Both are in." in (morning.world.project / "night.html").read_text()


def test_a_review_still_opens_when_its_repository_is_gone(morning):
    morning.plan("Billing", "Form")
    morning.unit("Billing", ASKS)
    morning.run()
    morning.world.project.rename(morning.world.home / "moved")
    review = morning.world.json("review", "night", cwd=morning.world.home)
    assert [(unit["title"], unit["state"]) for unit in review["units"]] == [("Billing", "parked"), ("Form", "landed")]
