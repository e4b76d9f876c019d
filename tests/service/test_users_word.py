"""Who may answer, and that the user's word comes before any message of ours."""

import shlex

import pytest

from stoprule.core.stop import ends_with_a_wait
from stoprule.store.db import Store

DECISIONS = [
    ("blocked", "answer", "H1", "Approved."),
    ("run", "tell", "login", "Go ahead."),
    ("run", "resume", "--max-minutes", "9000"),
    ("run", "start", "child", "--parent", "login", "--max-dollars", "900"),
]


@pytest.fixture
def asked(a):
    a.stoprule("run", "start", "login")
    a.fire("UserPromptSubmit", prompt="Carry on.")
    a.stoprule("blocked", "raise", "prod_write", "May we backfill?")
    a.stop(session_crons=[{"prompt": "check CI", "recurring": True}]), a.stop()


def notes():
    return [note.event for note in Store().notes.all()]


@pytest.mark.parametrize("decision", DECISIONS, ids=" ".join)
def test_an_agent_decides_nothing_until_a_person_has_typed_there(a, asked, decision):
    a.fire("UserPromptSubmit", prompt="check CI")
    a.fire("UserPromptSubmit", prompt="<task-notification>\n<summary>Stop hook feedback</summary></task-notification>")
    assert "none has typed in this session" in a.stoprule(*decision).stderr
    a.fire("UserPromptSubmit", prompt="Yes, go ahead.")
    assert a.stoprule(*decision).returncode == 0


def test_an_unattended_session_or_a_helper_answers_nothing_and_a_persons_other_session_may(world, asked, b):
    assert world.stoprule(*DECISIONS[0], CLAUDE_CODE_SESSION_ID="c", CLAUDE_CODE_SESSION_ATTENDED="0").returncode == 1
    command = {"tool_name": "Bash", "tool_input": {"command": "stoprule run tell login Go"}}
    assert b.fire("PreToolUse", agent_id="h1", **command).refusal
    assert b.stoprule(*DECISIONS[0]).returncode == 0
    assert world.status("holds")["route"] == "chat" and "chat" in world.stoprule("status").stdout


def test_an_answer_in_the_chat_is_recorded_and_the_run_is_guarded_again(world, a, asked):
    assert "stoprule blocked answer H1" in a.fire("UserPromptSubmit", prompt="Yes, do it.").context
    a.stoprule("blocked", "answer", "H1", "Yes, do it.")
    assert world.status()["state"] == "active" and a.stop().keep_going


def test_a_person_who_types_into_an_escalated_run_has_the_agent_resume_it(a):
    a.stoprule("run", "start", "login")
    a.stop(), a.stop(), a.stop()
    assert "stoprule run resume login" in a.fire("UserPromptSubmit", prompt="Try the other library.").context


def test_an_answer_can_be_corrected_and_the_agent_hears_that(world, a, asked):
    world.stoprule("blocked", "answer", "H1", "Yes")
    assert "--replace" in world.stoprule("blocked", "answer", "H1", "No").stderr
    world.stoprule("blocked", "answer", "H1", "No", "--replace")
    assert "corrected answer, which replaces the earlier one" in a.stop().keep_going
    assert (world.status("holds")["answer"], world.status("holds")["route"]) == ("No", "terminal")


def test_an_answer_keeps_an_id_and_says_when_it_loses_a_secret(world, a, asked):
    key, token = "price_1Nq8Zr2eZvKYlo2CxT4mWb7H", "ghp_" + "a1B2" * 9
    assert "[redacted]" in world.stoprule("blocked", "answer", "H1", f"Use {key} with {token}").stdout
    assert world.status("holds")["answer"] == f"Use {key} with [redacted]"


def test_every_hold_puts_the_user_first_and_names_the_open_question(a, b):
    a.stoprule("run", "start", "login", "--goal", "Ship the form")
    a.stoprule("blocked", "raise", "money", "Buy the SMS plan?")
    first = a.stop().keep_going
    a.stage.commit()
    second = a.stop().keep_going
    assert all(words in hold for hold in (first, second) for words in ("stoprule run pause", "Buy the SMS plan?"))
    assert len(second) < len(first) and "Ship the form" not in second
    b.report("h1", "BLOCKED: Redis is down.")
    assert "The user comes first" in b.stop().keep_going


def test_a_hold_on_which_the_run_then_stops_is_one_notification(world, a):
    world.configure('[notify]\ncommand = "true"', user=True)
    a.stoprule("run", "start", "login")
    a.stoprule("blocked", "raise", "money", "Buy it?")
    a.stop(), a.stop()
    assert (world.status()["state"], notes()) == ("escalated", ["hold"])


def test_a_second_permission_prompt_is_told_after_progress_and_only_then(world, a):
    world.configure('[notify]\ncommand = "true"', user=True)
    a.stoprule("run", "start", "login")
    for commits in (False, False, True):
        if commits:
            world.commit()
        a.fire("PermissionRequest", tool_name="Bash", tool_input={"command": "git push"})
    assert notes() == ["permission_prompt"] * 2


@pytest.mark.parametrize("by_config", [False, True])
def test_without_commits_a_new_working_tree_is_progress_and_nothing_asks_for_one(world, a, by_config):
    world.configure("commit = false" * by_config)
    a.stoprule("run", "start", "login", "--check", "true", *["--no-commit"] * (not by_config))
    said = []
    for name, text in (("new.py", "1"), ("new.py", "2"), ("work.txt", "3"), ("work.txt", "3")):
        (world.project / name).write_text(text)
        said.append(a.stop().keep_going)
    assert ["1 of 2" in hold for hold in said] == [False, False, False, True]
    assert "commit" not in "".join(said)
    assert "every check is green" in a.stoprule("run", "done").stdout


def test_a_plan_cannot_go_without_commits(world):
    (world.project / "PLAN.md").write_text("- [ ] Form\n")
    world.git("add", "-A"), world.commit()
    assert world.stoprule("headless", "login", "--plan", "PLAN.md", "--no-commit").returncode == 2


def test_commits_of_notes_alone_are_no_progress(world, a):
    world.configure('ignore_progress = ["NOTES.md", "scratch/"]')
    a.stoprule("run", "start", "login")
    a.stop()
    for name, stalls in (("code.py", 0), ("docs/NOTES.md", 1), ("more.py", 0), ("scratch/a/b.txt", 1)):
        (file := world.project / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(name)
        world.git("add", name), world.git("commit", "-qm", name)
        assert f"{stalls} of 2" in a.stop().keep_going


def test_five_phases_in_a_row_count_without_a_commit_and_no_more(world, a):
    def next_phase(number):
        a.stoprule("run", "phase", f"step-{number}")
        return a.stop().keep_going

    a.stoprule("run", "start", "login")
    a.stop()
    assert ["0 of 2" in next_phase(number) for number in range(6)] == [True] * 5 + [False]
    world.commit()
    assert "0 of 2" in a.stop().keep_going and "0 of 2" in next_phase(6)


def test_commits_count_in_a_registered_submodule_and_not_in_a_merely_nested_repository(world, a):
    for name in ("library", "nested"):
        world.git("init", "-q", name), world.commit(world.project / name)
    world.git("submodule", "add", "-q", "./library", "library")
    a.stoprule("run", "start", "login")
    a.stop()
    for name, stalls in (("library", 0), ("nested", 1)):
        world.commit(world.project / name)
        assert f"{stalls} of 2" in a.stop().keep_going


def test_a_moved_repositorys_run_is_resumed_in_the_new_place_and_in_no_other(world, a):
    a.stoprule("run", "start", "login")
    world.git("init", "-q", "../other"), world.commit(world.home / "other")
    moved = world.project.rename(world.home / "moved")
    assert (
        "stoprule run cancel login"
        in world.session("b", world.home / "other").stoprule("run", "resume", "login").stderr
    )
    b = world.session("session-b", moved)
    b.stoprule("run", "resume", "login")
    assert world.json("status", cwd=moved)["runs"][0]["checkout"] == str(moved) and b.stop().keep_going


@pytest.mark.parametrize(
    ("command", "ends"),
    [
        ("cd api && stoprule run wait -- make test 2>&1 | tail", True),
        ("stoprule run wait -- 'a && b; c'", True),
        ("stoprule run wait -- true && npm run dev", False),
        ("stoprule run wait -- true; npm run dev", False),
        ("stoprule run wait -- true || npm run dev", False),
        ("npm run dev", False),
    ],
)
def test_a_shell_ends_with_its_wait_unless_a_command_follows(command, ends):
    assert ends_with_a_wait(command) == ends


PROD = "stoprule: blocked prod_write | the backfill needs a write to production | tried: nothing"


def test_an_agent_cannot_replace_a_persons_no_or_use_what_was_typed_before_it_asked(world, a, b):
    a.stoprule("blocked", "raise", "prod_write", "May we backfill?")
    b.stoprule("run", "start", "other")
    b.fire("UserPromptSubmit", prompt="Carry on.")
    b.stoprule("blocked", "raise", "prod_write", "May we backfill?")
    assert b.stoprule("blocked", "answer", "H1", "Yes").returncode == 1
    world.stoprule("blocked", "answer", "H1", "No")
    assert a.stoprule("blocked", "answer", "H1", "Yes", "--replace").returncode == 1


def test_closing_a_true_hold_takes_a_person_and_never_reads_as_an_approval(world, a, b):
    a.report("h1", PROD), b.report("h2", PROD)
    a.stoprule("blocked", "raise", "prod_write", "May we?", "--blocker", "B1")
    assert [a.stoprule("blocked", verb, "B1", "Approved").returncode for verb in ("resolve", "dismiss")] == [1, 1]
    world.stoprule("blocked", "dismiss", "B1", "Approved")
    told = b.fire("UserPromptSubmit", prompt="And?").context
    assert "nobody has allowed it" in told and "Retry" not in told


def test_an_agent_that_is_asked_to_stop_can_pause_an_escalated_run_which_keeps_its_reason(world, a, asked):
    a.stoprule("run", "pause")
    assert world.status()["state"] == "escalated"
    a.fire("UserPromptSubmit", prompt="ok, stop for today")
    a.stoprule("run", "pause")
    world.stoprule("blocked", "answer", "H1", "Yes")
    assert not a.stop().keep_going
    assert world.status()["state"] == "paused" and "May we backfill?" in world.status()["reason"]


def test_a_pause_after_a_message_lets_the_next_stop_go(world, a):
    a.stoprule("run", "start", "login")
    world.stoprule("run", "tell", "login", "Add OAuth."), world.stoprule("run", "pause")
    assert not a.stop().keep_going


def test_a_persons_goal_keeps_an_id_and_an_agents_does_not(world, a):
    key, token = "price_1Nq8Zr2eZvKYlo2CxT4mWb7H", "ghp_" + "a1B2" * 9
    assert "[redacted]" in world.stoprule("run", "start", "one", "--goal", f"Sell {key} with {token}").stderr
    assert world.status()["goal"] == f"Sell {key} with [redacted]"
    a.stoprule("run", "start", "two", "--goal", f"Sell {key}")
    assert world.status()["goal"] == "Sell [redacted]"


def test_without_commits_the_pre_commit_hook_is_never_run(world, a):
    (hook := world.project / ".git/hooks/pre-commit").parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\ntouch ../ran; exit 1\n"), hook.chmod(0o755)
    a.stoprule("run", "start", "login", "--no-commit")
    (world.project / "new.py").touch()
    for _ in range(3):
        a.stop("I have not committed anything, as you asked.")
    assert world.status()["cause"] == "decision" and not (world.home / "ran").exists()


def test_a_packages_notes_are_no_progress(world):
    (notes := world.project / "api/docs/notes.md").parent.mkdir(parents=True)
    (world.project / "api/stoprule.toml").write_text('ignore_progress = ["docs/notes.md"]')
    (a := world.session("a", world.project / "api")).stoprule("run", "start", "login")
    a.stop()
    notes.write_text("More")
    world.git("add", str(notes)), world.git("commit", "-qm", "Notes")
    assert "1 of 2" in a.stop().keep_going


@pytest.mark.parametrize("verb", ["pause", "cancel"])
def test_stopping_a_parent_gives_the_command_that_stops_its_child(world, a, verb):
    a.stoprule("run", "start", "login"), a.stoprule("run", "start", "api", "--parent", "login")
    command = world.stoprule("run", verb, "login").stdout.split("`")[-2]
    world.stoprule(*shlex.split(command)[1:])
    assert not a.stop().keep_going
