"""What an agent declares or asks under a runner is neither lost nor asked twice, and no message contradicts another."""

import json

import pytest

from stoprule.store.db import Store
from tests.headless.test_stalls import DENY

ASK = "stoprule blocked raise money 'Buy the large plan?' >&2"
NEVER_RUN = "say='stoprule: blocked local | the migration was never run'"
ONE_UNIT = "- [ ] Billing\n"


def notes():
    return [(note.event, note.body) for note in Store().notes.all()]


def steps(world, kind):
    return [event["rule"] for event in world.json("log") if event["kind"] == kind]


@pytest.mark.parametrize("claim", ["land", "commit; stoprule run done >&2"])
def test_a_claim_with_a_blocked_line_is_sent_back_once_and_then_parked_and_the_person_is_told(night, claim):
    night.turns(f"{claim}; {NEVER_RUN}")
    run = night.run(*night.plan(ONE_UNIT))
    assert (run["state"], run["plan"]["ticked"], len(night.calls)) == ("escalated", 0, 2)
    assert "the migration was never run" in night.briefs[1] and "ours to fix" in night.briefs[1]
    assert "the migration was never run" in run["parked"][0]["reason"]
    assert [(event, "the migration was never run" in body) for event, body in notes()] == [("escalated", True)]


def test_a_unit_that_is_sent_back_for_its_blocked_line_lands_once_it_ends_without_one(night):
    night.turns(f"land; {NEVER_RUN}", "commit")
    assert (night.run(*night.plan(ONE_UNIT))["state"], len(night.calls)) == ("done", 2)
    assert night.world.status("blockers")["state"] == "resolved"


def test_a_claim_with_a_true_hold_in_its_last_line_goes_on_record_and_does_not_land(night):
    night.turns("land; say='stoprule: blocked prod_write | the backfill needs production'")
    run = night.run(*night.plan(ONE_UNIT))
    assert (run["plan"]["ticked"], run["parked"][0]["holds"], len(night.calls)) == (0, ["H1"], 1)
    assert notes() == [("hold", "the backfill needs production")]


def test_status_lines_about_an_open_question_are_added_to_it(night):
    lines = ["product_decision | H1 is unanswered", "money | nobody has said which tier to get"]
    said = [f"commit; say='stoprule: blocked {line}'" for line in lines]
    night.turns(f"{ASK}; {said[0]}", said[1], "say='stoprule: blocked other | still waiting for H1'")
    run = night.run()
    assert [(hold["id"], len(hold["added"])) for hold in run["holds"]] == [("H1", 3)]
    assert notes() == [("hold", "Buy the large plan?")] and not night.world.json("status")["blockers"]


def test_a_unit_that_asks_after_committing_groundwork_is_let_go_and_parked(night, world):
    night.turns(f"commit; {ASK}; fire Stop; say='stoprule: blocked other | H1 is unanswered'")
    run = night.run(*night.plan(ONE_UNIT))
    assert (run["parked"][0]["holds"], len(run["holds"]), len(night.calls)) == (["H1"], 1, 1)
    assert "block" not in (world.home / "hook-answers").read_text() and not world.json("status")["blockers"]


def test_a_session_that_does_what_its_brief_says_is_not_held(night, world):
    night.turns("commit; stoprule run done >&2; fire Stop", "touch fixed; commit; fire Stop")
    assert night.run(*night.plan(ONE_UNIT), "--check", "ls fixed")["state"] == "done"
    assert "`stoprule run done`, and stop." in night.briefs[0] and "Commit any change, and stop." in night.briefs[1]
    assert "block" not in (world.home / "hook-answers").read_text()


def test_a_person_withdraws_a_units_question_and_it_goes_on_without_an_approval(night):
    night.turns(f"{ASK}; stoprule blocked dismiss H1 'Never mind' 2>$HOME/refusal", "land")
    assert night.run(*night.plan(ONE_UNIT))["holds"] and "Only a person" in (night.world.home / "refusal").read_text()
    said = night.world.stoprule("blocked", "dismiss", "H1", "We keep the free tier").stdout
    assert "H1 is withdrawn" in said and "stoprule headless login" in said
    assert night.run("--host", "claude")["state"] == "done"
    assert "withdrawn, not decided: We keep the free tier" in night.briefs[1]


def test_narrow_permissions_cover_everyday_git_and_stoprule_runs_nothing_else_for_the_agent(night):
    tries = ["run wait -- touch ran", "run wait -- 'true; touch ran'", "run start other --check 'touch ran'"]
    refused = "; ".join(f"stoprule {each} 2>>$HOME/refusals" for each in tries)
    night.turns(f"{refused}; stoprule run wait -- echo fine >$HOME/allowed; stoprule run done >&2")
    assert night.run("--check", "echo fine", "--allow-edits")["state"] == "done"
    home, rules = night.world.home, " ".join(night.calls[0][2:])
    assert (home / "refusals").read_text().count("is denied") == 3 and not (night.world.project / "ran").exists()
    assert (home / "allowed").read_text() == "fine\n"
    assert all(f"Bash(git {verb}:*)" in rules for verb in ("mv", "rm", "restore")) and "Bash(stoprule:*)" not in rules


@pytest.mark.parametrize("has_plan", [False, True])
def test_yes_to_a_denied_command_spends_no_session_and_gives_the_command_that_allows_it(night, has_plan):
    ask = "stoprule blocked raise permission_denied 'May I install the package?' >&2"
    night.turns(f"{ask}; {DENY % 'npm install left-pad'}; exit", "land" if has_plan else "stoprule run done >&2")
    flags = [*(night.plan(ONE_UNIT) if has_plan else ("--goal", "Log in")), "--allow-edits"]
    runner = night.start(*flags, "--wait-for-answers", "10m")
    night.until(lambda: [run["state"] for run in night.world.json("status")["runs"]] == ["escalated"])
    said = night.world.stoprule("blocked", "answer", "H1", "Yes").stdout
    assert "`stoprule headless login --allow 'npm install left-pad' " in said
    run = json.loads(runner.communicate()[0])
    assert (run["cause"], len(night.calls)) == ("environment", 1) and "--allow 'npm install left-pad'" in run["reason"]
    assert night.run("--allow", "npm install left-pad")["state"] == "done"


def test_no_agent_starts_the_runner_of_a_run_that_a_person_paused(night):
    night.turns("env -u STOPRULE_SESSION_ID stoprule run pause", "stoprule run done >&2")
    assert night.run()["state"] == "paused"
    refused = night.world.session("other").stoprule("headless", "login")
    assert (refused.returncode, len(night.calls)) == (1, 1) and "A person paused" in refused.stderr
    assert night.run()["state"] == "done"


def test_a_piped_summary_breaks_no_command_and_keeps_the_point_of_a_long_reason(night):
    reason = (
        f"{'The importer reads the old tables and then fails. ' * 12}Run \\`make db-reset ARGS=--all\\` to mend it."
    )
    night.turns(f'stoprule run escalate --cause code "{reason}" >&2')
    flags = ["--allow-edits", "--allow", "npm run test:integration", "--", "--model", "a-model-with-a-rather-long-name"]
    printed = night.world.stoprule("headless", "login", *night.plan(ONE_UNIT), *flags).stdout.partition("Needs you")[2]
    command = "stoprule headless login --allow-edits --allow 'npm run test:integration' -- --model " + flags[-1]
    assert f"\n    {command}\n" in printed and "`make db-reset ARGS=--all`" in printed and "…" not in printed
