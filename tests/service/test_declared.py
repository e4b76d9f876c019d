"""Status lines: each is a blocker of its own, and none is dropped."""

import time

import pytest

from stoprule.store.db import Store

STAGE = "stoprule: blocked stage | the stage login returns 401 | tried: nothing"
DOCKER = "stoprule: blocked local | the Docker daemon is not running | tried: restarted it twice"
PROD = "stoprule: blocked prod_write | the backfill needs a write to production | tried: nothing"
PROSE = "BLOCKED: the stage login returns 401."


@pytest.fixture(autouse=True)
def _notifications_are_wanted(world):
    world.configure('[notify]\ncommand = "true"', user=True)


@pytest.fixture
def attended(world):
    world.env["CLAUDE_CODE_SESSION_ATTENDED"] = "1"


def told():
    return [note.event for note in Store().notes.all() if note.state != "cancelled" and note.due < time.time() + 600]


def states(world):
    return {blocker["id"]: blocker["state"] for blocker in world.json("status")["blockers"]}


def test_each_line_is_a_blocker_with_its_own_fate_in_one_reminder(world, a):
    reminder = a.report("h1", f"Done.\n\n{STAGE}\n{DOCKER}\n{PROD}").context
    assert all(words in reminder for words in ("B1 (stage)", "B2 (local)", "raise prod_write", "Each of B1, B2"))
    assert (reminder.count("ours to fix"), reminder.count("names no fix")) == (1, 1)
    a.delegate("fixer", "Fix B2.")
    a.report("fixer", "stoprule: fixed B2 | started Docker")
    assert states(world) == {"B1": "open", "B2": "resolved", "B3": "open"}
    assert [fire["declared"] for fire in world.json("fires")["fires"]] == [True] * 3


def test_fixed_counts_only_for_a_problem_of_ours_that_the_session_reported_or_owns(world, a, b):
    a.report("h1", f"{STAGE}\n{PROD}")
    b.report("h2", "stoprule: fixed B1 | reseeded")
    a.report("h3", "stoprule: fixed B2 | I did it anyway")
    assert states(world) == {"B1": "open", "B2": "open"}
    a.report("h4", "stoprule: fixed B1 | reseeded the user")
    assert [(each["state"], each["note"]) for each in world.json("status")["blockers"]][1] == (
        "resolved",
        "reseeded the user",
    )


def test_a_put_off_blocker_gets_its_single_hold_when_the_helpers_are_done_and_then_a_person_is_told(a):
    a.report("h1", STAGE)
    a.delegate("h2", "Tidy the changelog.")
    assert not a.stop(running="h2").outputs
    a.report("h2", "stoprule: clear")
    held = a.stop().keep_going
    assert "B1 (stage) still has no owner" in held and "product_decision" not in held and not told()
    assert not any(a.stop().keep_going for _ in range(3))
    assert told() == ["unowned_blocker"]


def test_a_report_is_held_for_once_however_its_blockers_fare(a):
    a.report("h1", f"{STAGE}\n{DOCKER}")
    a.stoprule("blocked", "assign", "B1", "fixer")
    assert a.stop().keep_going
    a.report("fixer", "I read the logs.")
    assert not any(a.stop().keep_going for _ in range(2))
    assert told() == ["unowned_blocker"] * 2


@pytest.mark.parametrize(("report", "after_one"), [(STAGE, ["unowned_blocker"]), (PROSE, [])])
def test_eight_sessions_on_one_broken_login_tell_a_person_once(world, report, after_one):
    for number in range(8 if after_one else 3):
        session = world.session(f"s{number}")
        session.report("h1", report)
        assert [bool(session.stop().keep_going) for _ in range(2)] == [True, False]
        assert told() == (["unowned_blocker"] if number else after_one)
    assert not (world.state / "open").exists()


@pytest.mark.parametrize("leave", [lambda a: (a.stop(), a.stop()), lambda a: a.fire("SessionEnd", reason="other")])
def test_an_ignored_true_hold_goes_on_record(world, a, leave):
    a.report("h1", PROD)
    leave(a)
    assert (world.status("holds")["category"], states(world), told()) == ("prod_write", {"B1": "raised"}, ["hold"])


@pytest.mark.parametrize("line", [STAGE, PROD])
def test_a_person_who_is_sitting_there_gets_a_notice_and_a_page_only_after_15_minutes(world, attended, a, line):
    a.report("h1", line)
    a.stop()
    assert "stoprule blocked" in a.stop().notice and not a.stop().outputs
    (note,) = Store().notes.all()
    assert round((note.due - note.updated) / 60) == 15
    a.fire("UserPromptSubmit", prompt="I see.")
    assert Store().notes[1].state == "cancelled"
    a.fire("SessionEnd", reason="prompt_input_exit")
    assert states(world) == {"B1": "dismissed"} and not Store().questions.open() and not told()


def test_merged_blockers_have_one_owner(world, a, b):
    a.report("h1", STAGE)
    b.report("h2", "stoprule: blocked test_account | der Testnutzer ist gesperrt | tried: nothing")
    b.delegate("fixer", "Fix B2.")
    assert "one owner is fixer" in world.stoprule("blocked", "merge", "B1", "B2").stdout
    assert not a.stop().keep_going
    b.report("fixer", "stoprule: fixed B2 | unlocked it")
    assert states(world) == {"B1": "resolved", "B2": "dismissed"}


def test_a_true_hold_is_never_merged_with_a_problem_of_ours(world, a):
    a.report("h1", f"{STAGE}\n{PROD}")
    assert [world.stoprule("blocked", "merge", "B1", other).returncode for other in ("B2", "B1", "B9")] == [1, 1, 1]


def test_the_owners_own_lines_are_read_and_the_counts_stay(world, a):
    a.stoprule("run", "start", "login")
    assert 'Docker daemon is not running" (local). That is ours to fix' in a.stop(DOCKER).keep_going
    assert "1 of 2" in a.stop(DOCKER).keep_going and not world.json("status")["blockers"]
    assert "H1 (prod_write) is open" in a.stop(PROD).notice
    assert len(world.json("status")["holds"]) == 1


def test_an_owner_that_raises_a_hold_and_also_declares_it_asks_once(world, a):
    a.stoprule("run", "start", "login")
    a.stoprule("blocked", "raise", "prod_write", "May we backfill?")
    a.stop(PROD)
    assert len(world.json("status")["holds"]) == 1


@pytest.mark.parametrize("old", [None, b"\xef\xbb\xbf# Ours\r\n[checks]\r\ntest = 'true' # fast"])
def test_a_saved_fix_outlives_the_store_and_keeps_the_files_comments(world, a, b, old):
    file, note = world.project / "stoprule.toml", 'Run "make seed" \\ für alle\nand wait'
    if old:
        file.write_bytes(old)
    a.report("h1", STAGE)
    for _ in range(2):
        assert a.stoprule("blocked", "resolve", "B1", note, "--save").returncode == 0
    assert file.read_bytes().startswith(old or b"[[fixes]]") and file.read_bytes().count(b"[[fixes]]") == 1
    for database in world.state.glob("stoprule.db*"):
        database.unlink()
    assert "make seed" in b.report("h2", STAGE).context


def test_a_fix_that_cannot_be_saved_changes_nothing(world, a):
    file = world.configure('fixes = [{when = "redis", fix = "Start it."}]')
    a.report("h1", f"{STAGE}\n{PROD}")
    refusals = [a.stoprule("blocked", "resolve", key, "Done.", "--save").stderr for key in ("B1", "B2")]
    assert "[[fixes]] tables" in refusals[0] and "true hold" in refusals[1]
    assert "Done." not in file.read_text() and set(states(world).values()) == {"open"}


def test_resolving_a_hold_points_to_answer(world):
    assert "stoprule blocked answer H1" in world.stoprule("blocked", "resolve", "H1", "Yes").stderr


def test_each_question_of_the_owner_goes_on_record_once_even_after_its_answer(world, a):
    a.stoprule("run", "start", "login")
    a.stop(PROD)
    world.stoprule("blocked", "answer", "H1", "No, never.")
    a.stop(f"{PROD}\nstoprule: blocked prod_write | rotating the TLS certificate | tried: nothing")
    assert [hold["question"][:12] for hold in world.json("status")["holds"]] == ["rotating the", "the backfill"]


@pytest.mark.parametrize("then", ["a run", "another session"])
def test_a_question_that_was_only_a_notice_is_sent_once_more_depends_on_it(attended, a, b, then):
    a.report("h1", PROD), a.stop(), a.stop()
    a.fire("UserPromptSubmit", prompt="I am off to bed.")
    a.stoprule("run", "start", "login") if then == "a run" else b.report("h2", PROD)
    a.fire("SessionEnd", reason="other")
    assert told().count("hold") == 1 and Store().questions.open()
