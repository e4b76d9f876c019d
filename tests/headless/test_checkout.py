"""A run without a plan works in the user's checkout, and looks after their files and their branch."""

import json

import pytest

DONE = "stoprule run done >&2"


@pytest.fixture
def drafts(night):
    """The user has an edited, a staged and a new file."""
    night.world.run(["sh", "-ec", r"echo edited >work.txt; echo staged >staged; git add staged; printf '\0new' >new"])


def copies(world):
    return world.git("for-each-ref", "--format=%(refname)", "refs/stoprule-local").split()


def test_the_users_uncommitted_work_is_copied_first_and_the_agent_is_told_whose_it_is(night, drafts):
    world, before = night.world, night.world.git("status", "--short")
    night.turns(f"git for-each-ref refs/stoprule-local >$HOME/refs; {DONE}")
    assert night.run()["warnings"] == [] and world.git("status", "--short") == before
    (copy,) = copies(world)
    assert copy in (world.home / "refs").read_text() and copy in night.last.stderr
    assert world.git("show", f"{copy}:work.txt", f"{copy}^2:staged", f"{copy}:new") == "edited\nstaged\n\0new"
    assert "Do not change, commit or remove them:\nstaged, work.txt, new\n" in night.briefs[0]
    assert not world.git("for-each-ref", "refs/stoprule/")


@pytest.mark.parametrize(
    ("turn", "words"),
    [
        ("commit", "Your uncommitted staged, work.txt, new were committed."),
        ("git reset -q --hard", "Your uncommitted staged, work.txt were changed or lost."),
        ("git clean -qf", "Your uncommitted new were changed or lost."),
    ],
)
def test_the_summary_says_which_of_them_were_committed_or_lost(night, drafts, turn, words):
    night.turns(f"{turn}; {DONE}")
    printed = night.world.stoprule("headless", "login", "--goal", "Log in").stdout.partition("\nDone\n")[2]
    assert f"{words} There is a copy in {copies(night.world)[0]}." in " ".join(printed.split())
    assert printed.count("Your uncommitted") == 1


def test_what_the_last_runners_agent_left_is_not_taken_for_the_users_but_is_copied_too(night):
    world = night.world
    night.turns("echo half >half; stoprule run pause", "git clean -qf; stoprule run pause")
    night.run()
    (world.project / "half").write_text("half, and the user's edit")
    night.run()
    assert "Uncommitted, perhaps from an earlier session: half" in night.briefs[1]
    assert world.git("show", f"{copies(world)[0]}:half") == "half, and the user's edit"


@pytest.mark.parametrize("switch", [("older",), ("-c", "newer")])
def test_no_session_starts_on_a_branch_that_someone_has_switched_to(night, switch):
    world = night.world
    world.git("branch", "older")
    night.turns("stoprule blocked raise money 'Buy it?'", DONE)
    runner = night.start("--goal", "Log in", "--wait-for-answers", "10m")
    night.until(lambda: [run["state"] for run in world.json("status")["runs"]] == ["escalated"])
    world.git("switch", *switch)
    world.stoprule("blocked", "answer", "H1", "Yes")
    run = json.loads(runner.communicate()[0])
    assert (run["cause"], len(night.calls)) == ("environment", 1) and f"from main to {switch[-1]}" in run["reason"]


def test_the_summary_names_the_branch_that_the_agent_made_and_history_that_it_rewrote(night):
    first = night.world.git("rev-parse", "HEAD")[:12]
    night.turns("git switch -qc login; git commit -q --amend -m Rewritten; commit", DONE)
    printed = night.world.stoprule("headless", "login", "--goal", "Log in").stdout.partition("\nDone\n")[2]
    assert "branch   login\n" in printed and f"History was rewritten: login no longer has {first}" in printed


def test_with_no_hooks_installed_each_verdict_is_logged_with_its_rule(night):
    night.turns("commit", "commit", "true")
    night.run()
    rules = [event["rule"] for event in night.world.json("log") if event["kind"] == "stop"]
    assert (rules, len(night.calls)) == (["progress", "progress", "first_stall", "no_progress"], 4)


def test_a_check_in_watch_mode_is_one_stop_that_names_the_setting_and_a_mended_check_goes_on(night):
    night.world.configure("check_minutes = 0.005", user=True)
    night.turns(DONE)
    run = night.run("--check", "echo >>$HOME/watched; exec tail -f /dev/null")
    assert (run["cause"], night.calls) == ("environment", []) and "`check_minutes`" in run["reason"]
    assert (night.world.home / "watched").read_text() == "\n"
    night.world.configure("", user=True)
    assert night.run("--check", "true")["verified"]


def test_a_locked_signer_is_one_stop_for_the_environment(night):
    night.world.run(["sh", "-c", "git config commit.gpgSign true; git config gpg.program false"])
    night.turns("commit")
    run = night.run()
    assert run["cause"] == "environment" and "signer is locked" in run["reason"]
    assert [event["rule"] for event in night.world.json("log") if event["kind"] == "escalated"] == ["git_failed"]
