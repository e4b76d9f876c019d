"""What counts as progress."""

import pytest


@pytest.fixture(autouse=True)
def _run(a):
    a.stoprule("run", "start", "login", "--goal", "Ship the form")


def worktree(world, name):
    world.git("worktree", "add", "-qb", name, str(world.home / name))
    return world.home / name


def is_progress(session):
    return "0 of 2" in session.stop().keep_going


def test_an_owner_that_commits_is_held_every_time(world, a):
    for _ in range(30):
        world.commit()
        assert is_progress(a)


def test_a_stuck_owner_is_held_twice_and_escalates_once(world, a):
    first, second, third, fourth = (a.stop() for _ in range(4))
    assert all(word in first.keep_going for word in ("login", "Ship the form", "build", "stoprule run done"))
    assert "next stop without progress escalates" in second.keep_going
    assert not third.keep_going
    assert not fourth.outputs
    run = world.status()
    assert (run["state"], run["cause"]) == ("escalated", "decision")
    assert run["reason"].startswith("no progress: ")
    assert [event["kind"] for event in world.json("log")].count("escalated") == 1


def test_empty_commits_are_no_progress(world, a):
    stops = []
    for _ in range(3):
        world.git("commit", "--allow-empty", "-qm", "Nothing")
        stops.append(a.stop())
    assert "commit changed nothing" in stops[1].keep_going
    assert world.status()["state"] == "escalated"


def test_uncommitted_edits_are_no_progress_and_are_left_alone(world, a):
    stops = []
    for number in range(3):
        (world.project / f"draft ü{number}.py").write_text("x")
        stops.append(a.stop())
    assert "commit them" in stops[1].keep_going
    assert "draft ü0.py, draft ü1.py, draft ü2.py" in world.status()["reason"]
    assert len(list(world.project.glob("draft*"))) == 3


def test_a_new_phase_is_progress_and_a_swing_is_not(a):
    a.stop()
    a.stoprule("run", "phase", "review")
    assert is_progress(a)
    a.stoprule("run", "phase", "build")
    assert "swung back" in a.stop().keep_going


def test_a_stop_from_elsewhere_is_judged_by_the_runs_checkout(world, a):
    (world.project / "src").mkdir()
    a.stop()
    for folder in (world.project / "src", world.home):
        world.commit()
        assert is_progress(world.session(a.key, folder))
    assert not is_progress(world.session(a.key, world.project / "src"))


def test_only_the_run_that_commits_is_credited_and_it_outlives_its_worktree(world, a):
    other = world.session("session-b", worktree(world, "other"))
    other.stoprule("run", "start", "search")
    a.stop(), other.stop()
    world.commit(other.cwd)
    assert is_progress(other)
    assert not is_progress(a)
    world.git("worktree", "remove", str(other.cwd))
    assert "no longer exists" in world.status()["reason"]
    homeless = world.session(other.key)
    assert "no longer exists" in homeless.stop().keep_going
    homeless.stop()
    assert world.status()["state"] == "escalated"


def test_the_run_follows_its_owner_to_a_new_branch_and_a_new_worktree(world, a):
    a.stop()
    world.git("switch", "-qc", "feature")
    world.commit()
    assert is_progress(a)
    moved = world.session(a.key, worktree(world, "lane"))
    world.commit(moved.cwd)
    assert is_progress(moved)
    assert (world.status()["branch"], world.status()["checkout"]) == ("lane", str(moved.cwd))
    world.commit()
    assert is_progress(a)


def test_an_older_branch_or_worktree_is_not_followed_until_the_owner_resumes_there(world, b):
    older = worktree(world, "older")
    world.git("branch", "release")
    b.stoprule("run", "start", "search")
    b.stop()
    world.commit(older)
    world.git("switch", "-q", "release")
    world.commit()
    assert "the checkout is on release" in world.session(b.key, older).stop().keep_going
    b.stoprule("run", "resume")
    world.commit()
    assert is_progress(b)


def test_commits_in_its_helpers_worktrees_are_progress_and_in_others_not(world, a):
    a.stop()
    lane, stranger = worktree(world, "lane"), worktree(world, "stranger")
    helper = world.session(a.key, lane)
    helper.fire("SubagentStart", agent_id="h1", agent_type="general-purpose")
    world.commit(lane)
    assert is_progress(a)
    world.commit(lane)
    helper.fire("SubagentStop", agent_id="h1", agent_type="general-purpose", last_assistant_message="Done.")
    world.git("worktree", "remove", str(lane))
    assert is_progress(a)
    world.commit(stranger)
    assert not is_progress(a)


def test_outside_git_only_phases_count(world):
    (folder := world.home / "notes").mkdir()
    session = world.session("session-c", folder)
    assert "only a change of phase counts" in session.stoprule("run", "start", "essay").stdout
    session.stop()
    session.stoprule("run", "phase", "edit")
    assert is_progress(session)
    assert "only phases count" in session.stop().keep_going


def test_the_first_commit_of_a_repository_is_progress(world):
    world.git("init", "-q", str(folder := world.home / "new"))
    session = world.session("session-c", folder)
    session.stoprule("run", "start", "scaffold")
    session.stop()
    world.commit(folder)
    assert is_progress(session)


@pytest.mark.parametrize(
    "command", ["git worktree add ../lane-x -b x", "for n in x; do git worktree add ../lane-$n; done"]
)
def test_a_worktree_that_the_session_makes_by_hand_counts_though_its_folder_never_changes(world, a, command):
    a.stop()
    a.fire("PreToolUse", tool_name="Bash", tool_input={"command": command})
    world.commit(worktree(world, "lane-x"))
    assert is_progress(a)
    world.commit(worktree(world, "stranger"))
    assert not is_progress(a)


def test_a_check_from_a_helpers_worktree_does_not_move_the_run(world, a):
    world.session(a.key, worktree(world, "lane")).stoprule("run", "check")
    assert world.status()["checkout"] == str(world.project)


def test_the_run_goes_home_when_the_worktree_that_it_followed_is_removed(world, a):
    world.session(a.key, lane := worktree(world, "lane")).stop()
    world.git("worktree", "remove", str(lane))
    world.commit()
    assert is_progress(world.session(a.key, world.home))
