import contextlib
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from stoprule.cli.main import stoprule
from stoprule.core.records import Blocker
from stoprule.store.db import Store

NAMES = ["login", "search", "billing-export", "checkout-redesign", "sso", *(f"part-{number}" for number in range(7))]


def ask(world, *args, cwd=None, **env):
    with contextlib.chdir(cwd or world.project):
        result = CliRunner().invoke(stoprule, args, env=world.env | env, catch_exceptions=False)
    return result.output


@pytest.fixture
def twelve(bare):
    for number, name in enumerate(NAMES):
        folder = bare.home / f"shop-{name}"
        bare.git("worktree", "add", "-qb", f"feature/{name}" if number else "機能/ログイン画面の改善", str(folder))
        session = {"cwd": folder, "CLAUDE_CODE_SESSION_ID": f"session-{name}"}
        ask(bare, "run", "start", name, **session)
        if name == "search":
            ask(bare, "blocked", "raise", "money", "May we buy the larger search plan? " * 3, **session)
        if name == "sso":
            ask(bare, "run", "pause", **session)
    return bare


@contextlib.contextmanager
def staying(world, *args):
    argv = [sys.executable, "-m", "stoprule", *args]
    with subprocess.Popen(argv, cwd=world.project, env=world.env, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child.stdout
        finally:
            child.kill()


def test_twelve_runs_get_a_row_each_in_80_columns_after_what_needs_a_person(twelve):
    lines = ask(twelve, "status", COLUMNS="80").splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert lines[1].startswith("  H1: open, money, run search")
    heading = next(number for number, line in enumerate(lines) if line.startswith("RUN"))
    assert 'stoprule blocked answer H1 "YOUR ANSWER"' in "\n".join(lines[:heading])
    rows = lines[heading + 1 :]
    assert (len(rows), [row.split()[0] for row in rows[:2]]) == (12, ["sso", "search"])
    assert all(twelve.git("rev-parse", "HEAD")[:7] in row for row in rows)
    assert "stoprule run resume sso\n" in ask(twelve, "status", COLUMNS="20")
    assert ask(twelve, "status", "--line") == "needs you: H1, sso | 11 active\n"


def test_one_run_is_shown_in_full_with_no_word_of_a_cost_that_nobody_reports(bare):
    ask(bare, "run", "start", "login", "--goal", "Ship it")
    text = ask(bare, "status", "login")
    assert all(part in text for part in ("Ship it", str(bare.project), "ago: Work", "minutes"))
    assert "dollars" not in text
    assert "There is no run nope" in bare.stoprule("status", "nope").stderr
    assert "`stoprule status --team` lists" in bare.stoprule("status", "login@build-4f2a9c").stderr


def test_the_line_is_empty_and_makes_no_store_when_nothing_is_open(bare):
    assert (bare.stoprule("status", "--line").stdout, bare.state.exists()) == ("", False)
    ask(bare, "run", "start", "login", CLAUDE_CODE_SESSION_ID="a")
    done = bare.stoprule("status", "--line", PYTHONPROFILEIMPORTTIME="1")
    assert done.stdout == "login active\n"
    assert " click" not in done.stderr


def test_watching_and_following_show_what_happens_later(bare):
    ask(bare, "run", "start", "login")
    with staying(bare, "status", "--watch") as screen, staying(bare, "log", "--follow", "--json") as log:
        assert json.loads(next(log))["kind"] == "started"
        assert any("login" in line for line in screen)
        ask(bare, "blocked", "raise", "money", "Buy it?")
        assert json.loads(next(log))["text"] == "Buy it?"
        assert any("Buy it?" in line for line in screen)


def test_a_store_that_the_hook_set_aside_is_named(bare):
    ask(bare, "run", "start", "login")
    (bare.state / "stoprule.db").write_bytes(b"not a database" * 1000)
    bare.stoprule("hook", stdin=json.dumps({"hook_event_name": "Stop", "session_id": "a", "cwd": str(bare.project)}))
    (folder,) = bare.state.glob("damaged-*")
    text = ask(bare, "status")
    assert f"set aside in {folder}" in text
    assert "Nothing is open" not in text


def test_a_runs_log_has_the_answer_to_its_question_in_straight_columns(bare):
    ask(bare, "run", "start", "checkout-redesign")
    ask(bare, "blocked", "raise", "money", "Buy it?")
    ask(bare, "blocked", "answer", "H1", "Yes")
    asked, answered = ask(bare, "log", "--run", "checkout-redesign").splitlines()[-2:]
    assert answered.endswith("hold_answered  H1 [money] Yes") and asked.index("H1") == answered.index("H1")


def test_status_loads_no_other_verb_and_no_slow_library(bare):
    ask(bare, "run", "start", "login")
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import stoprule.__main__ as m; m.main()"
    loaded = bare.run([sys.executable, "-c", code, "status"]).stdout.splitlines()[-1].split()
    verbs = {name.removeprefix("stoprule.cli.") for name in loaded if name.startswith("stoprule.cli.")}
    assert verbs == {"main", "common", "status_text", "status"}
    assert not {"rich", "shutil", "msgspec", "markdown_it", "subprocess", "stoprule.hosts.wire"} & {*loaded}


def test_of_thousands_of_blockers_those_that_matter_most_are_shown_and_the_rest_are_counted(bare):
    with contextlib.closing(Store()) as store, store:
        for key in range(1, 2801):
            kind, verdict = ("money", "true_hold") if key <= 100 else ("stage", "self_fixable")
            fields = {"state": "owned", "owner": "lane", "owner_heard": store.now} if key > 2700 else {}
            reports = {2000: 9, 2800: 20}.get(key, 1)
            store.save(
                Blocker(id=key, project=str(bare.project), kind=kind, verdict=verdict, reports=reports, **fields)
            )
    lines = ask(bare, "status").splitlines()
    assert len(lines) < 30 and lines[lines.index("Blockers") + 1].startswith("  B2000: open, stage, 9 reports")
    assert [line for line in lines if " more" in line] == [
        "  Blockers (95 money): 95 more, in `stoprule blocked list`.",
        "  Blockers (2,695 stage): 2,695 more, in `stoprule blocked list`.",
    ]
    assert ask(bare, "blocked", "list").count(" report") == 2800
