import json
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from stoprule.errors import Refusal
from stoprule.service import answers
from stoprule.team import LedgerFault, ledger, link, required, schema

pytestmark = pytest.mark.services

EVENTS = "SELECT count(*) FROM stoprule.events"


def ask(machine, question="Buy it?"):
    machine.do("blocked", "raise", "money", question)
    machine.sync()
    return f"{machine.newest('holds')['id']}@{machine.name}"


def leave(team, machine, label, text, *flags):
    """Answer without the wait for an outcome, which a machine that was seen just now would get."""
    team.sql("UPDATE stoprule.machines SET seen = seen - interval '3 min'")
    return machine.do("blocked", "answer", label, text, *flags).stdout


def test_another_machines_records_have_the_same_fields_and_its_name(ann, bob):
    with ann.agent() as agent:
        agent.start("login", "Ship it").blocked("BLOCKED: the stage login returns 401.").ask("money", "Buy it?")
    ann.sync()
    own, seen = ann.ask("status"), bob.ask("status", "--team")
    for kind, key in {"runs": "login", "blockers": "B1", "holds": "H1"}.items():
        assert seen[kind][0].keys() == own[kind][0].keys() | {"machine", "id"}
        assert (seen[kind][0]["id"], seen[kind][0]["machine"]) == (f"{key}@{ann.name}", ann.name)
    assert f'stoprule blocked answer H1@{ann.name} "YOUR ANSWER"' in bob.do("status", "--team", COLUMNS="80").stdout
    assert "Ship it" in bob.do("status", "--team", f"login@{ann.name}").stdout
    assert [hold["id"] for hold in ann.ask("status", "--team")["holds"]] == ["H1"]


def test_a_runs_row_follows_its_question_at_once(ann, bob):
    ann.do("run", "start", "login")
    ann.sync()
    label = ask(ann)
    assert bob.ask("status", "--team")["runs"][0]["holds"] == [label]
    ann.do("blocked", "answer", "H1", "Yes"), ann.sync()
    assert bob.ask("status", "--team")["runs"][0]["holds"] == []


def test_an_answer_is_applied_once_by_the_machine_that_has_the_hold(team, ann, bob):
    label = ask(ann)
    assert "waits in the ledger" in leave(team, bob, label, "Yes")
    with pytest.raises(Refusal, match="already waiting"):
        leave(team, bob, label, "No")
    assert ann.sync()["received"] == 1
    team.sql("UPDATE stoprule.messages SET outcome = NULL, applied = NULL")  # as if it was killed before it said so
    assert ann.sync()["received"] == 0
    assert ann.newest("holds").items() >= {"answer": "Yes", "answered_by": "owner", "route": "team"}.items()
    bob.sync()
    assert [each["applied"] for each in bob.ask("team", "status")["messages"]] == [False, True]
    leave(team, bob, label, "Only one", "--replace")
    ann.sync()
    assert ann.newest("holds")["answer"] == "Only one"


def test_a_kill_just_after_a_message_is_applied_does_not_apply_it_again(team, ann, bob, monkeypatch):
    ann.do("run", "start", "login")
    ann.sync()
    team.sql("UPDATE stoprule.machines SET seen = seen - interval '3 min'")
    bob.do("run", "tell", f"login@{ann.name}", "Use the blue one")
    with monkeypatch.context() as patch, ann.store() as store, pytest.raises(SystemExit):
        patch.setattr(answers, "_delivery", lambda *_: exit())
        link.sync_once(store)
    ann.sync()
    assert sum("blue" in (event.get("text") or "") for event in ann.ask("log")) == 1
    assert team.value("SELECT applied FROM stoprule.messages")


def test_the_sender_of_a_late_answer_is_notified_that_it_was_not_applied(team, ann, bob):
    bob.configure(f'[team]\nurl = "{team.url}"\n[notify]\ncommand = "true"', user=True)
    leave(team, bob, ask(ann), "Yes")
    ann.do("blocked", "answer", f"H1@{ann.name}", "No")
    ann.sync(), bob.sync(), bob.sync()
    assert ann.newest("holds")["answer"] == "No"
    with bob.store() as store:
        assert [(note.event, "already answered" in note.body) for note in store.notes.all()] == [("team_message", True)]


def test_a_message_that_commits_late_is_not_missed(team, ann):
    import psycopg

    ask(ann, "First?"), ask(ann, "Second?")
    insert = """INSERT INTO stoprule.messages (id, project, machine, target, verb, text, author)
        VALUES (%(hold)s, 'github.com/acme/shop', %(machine)s, %(hold)s, 'answer', 'Yes', 'the boss')"""
    with psycopg.connect(team.url) as slow, psycopg.connect(team.url, autocommit=True) as quick:
        slow.execute(insert, {"hold": "H1", "machine": ann.name})
        quick.execute(insert, {"hold": "H2", "machine": ann.name})
        assert ann.sync()["received"] == 1
    assert ann.sync()["received"] == 1
    assert [hold["answered_by"] for hold in ann.ask("status")["holds"]] == ["owner", "owner"]


def test_an_agent_cannot_answer_another_machines_question_by_itself(team, ann, bob):
    with bob.agent() as agent:
        agent.start("search").fire("UserPromptSubmit", prompt="Get on with it.")
    with pytest.raises(Refusal, match="Only a person"):
        bob.do("blocked", "answer", ask(ann), "Yes", CLAUDE_CODE_SESSION_ID=agent.key)
    assert not team.sql("SELECT FROM stoprule.messages")


def test_a_copied_state_folder_takes_a_new_name_and_doubles_no_event(team, ann, bob):
    ask(ann, "Before the copy?")
    ann.do("blocked", "raise", "money", "Not pushed at the copy?")
    shutil.copytree(ann.state, bob.state)
    for machine in (ann, bob, ann, bob):
        ask(machine, f"From {machine.home.parent.name} at {time.time()}?")
    assert (ann.name[:3], bob.name[:3]) == ("ann", "bob")
    assert team.sql("SELECT count(*), count(DISTINCT data->>'text') FROM stoprule.events") == [(6, 6)]


def test_a_ledger_that_was_made_afresh_gets_everything_again(team, ann):
    ask(ann)
    team.sql("DROP SCHEMA stoprule CASCADE")
    with pytest.raises(Refusal, match="stoprule team init"):
        ann.sync()
    ann.do("team", "init")
    assert "up to date" in ann.do("team", "init").stdout
    ann.sync()
    assert (team.value(EVENTS), team.value("SELECT count(*) FROM stoprule.holds")) == (1, 1)


def test_a_ledger_of_another_format_is_refused_or_upgraded(team, ann, monkeypatch):
    ask(ann)
    with monkeypatch.context() as newer:
        newer.setattr(schema, "STEPS", [*schema.STEPS, "ALTER TABLE stoprule.events ADD COLUMN later text"])
        with pytest.raises(Refusal, match=r"older than this stoprule.*team init"):
            ann.sync()
        ann.do("team", "init")
    for verb in ("sync", "init"):
        with pytest.raises(Refusal, match="upgrade stoprule"):
            ann.do("team", verb)
    assert team.value(EVENTS) == 1


def test_a_history_from_the_first_release_and_awkward_text_go_up_whole(team, ann):
    dump = (Path(__file__).parents[1] / "store/formats/1.sql").read_text("utf-8")
    ann.state.mkdir(parents=True)
    with closing(sqlite3.connect(ann.state / "stoprule.db")) as db, db:
        db.executescript(dump)
        data = json.dumps({"text": "nul \0, half \ud83d, 日本語 %s", "dollars": float("nan")})
        db.execute("INSERT INTO events VALUES (NULL, ?, '', NULL, NULL, 'exited', '', ?)", [time.time(), data])
        count = db.execute("UPDATE events SET project = ?, at = ?", [str(ann.project), time.time()]).rowcount
    assert ann.sync()["pushed"] >= count
    assert team.value("SELECT data->>'text' FROM stoprule.events WHERE number = %s", count).endswith("日本語 %s")


def test_times_are_corrected_for_a_machines_clock(team, ann, bob):
    from stoprule.service import blockers
    from stoprule.system import git

    with ann.store(clock=lambda: time.time() - 86400) as store:
        blockers.raise_question(store, git.locate(str(ann.project)), None, "money", "Buy it?")
        link.sync_once(store)
    assert abs(bob.ask("status", "--team")["holds"][0]["started"] - time.time()) < 600
    assert team.value(EVENTS + " WHERE at > now() - interval '10 min'") == 1


def test_offline_each_view_says_its_age_and_later_everything_catches_up(team, ann, bob):
    label = ask(ann)
    views = [("status", "--team"), ("retro", "--team"), ("team", "status")]
    assert not any(bob.do(*view).stderr for view in views)
    with team.down():
        for view in views:
            assert "s old" in (shown := bob.do(*view)).stderr
            assert ann.name in shown.stdout
        assert "no earlier view" in ann.do("status", "--team").stderr
        assert "kept here" in bob.do("blocked", "answer", label, "Yes").stdout
        ann.do("blocked", "raise", "money", "And another?")
        (finding,) = [line for line in ann.do("doctor").stdout.splitlines() if " team: " in line]
        assert finding.startswith("problem") and "s ago, with 1 events to push" in finding
    bob.sync(), ann.sync()
    assert [hold["answer"] for hold in bob.ask("status", "--team")["holds"]] == [None, "Yes"]
    assert "team: in step" in ann.do("doctor").stdout


def test_a_server_that_has_frozen_is_given_up_on(team, ann):
    with ann.at():
        frozen = ledger.Ledger(required())
    frozen.listen()
    team.server.signal(signal.SIGSTOP)
    try:
        with pytest.raises(LedgerFault), frozen.transaction(patience=0.2):
            pass
    finally:
        team.server.signal(signal.SIGCONT)


def test_only_projects_with_a_wanted_remote_are_shared(team):
    private, other = team.machine("private", origin=None), team.machine("other")
    other.configure(f'[team]\nurl = "{team.url}"\nprojects = ["github.com/work/*"]', user=True)
    ask(private), ask(other)
    assert (team.value(EVENTS), team.sql("SELECT FROM stoprule.holds")) == (0, [])
    with pytest.raises(Refusal, match="no `origin`"):
        private.do("status", "--team")


def test_old_rows_are_pruned_and_open_ones_stay(team, ann, bob):
    ask(ann, "Old?"), ann.do("blocked", "answer", "H1", "Yes"), ask(ann, "Still open?")
    team.sql("UPDATE stoprule.events SET at = at - interval '181 days' WHERE data->>'hold' = 'H1'")
    team.sql("UPDATE stoprule.holds SET changed = changed - interval '181 days'")
    bob.sync()
    assert (team.value(EVENTS), team.sql("SELECT name FROM stoprule.holds")) == (1, [("H2",)])


def test_the_retro_covers_every_machine(ann, bob, tmp_path):
    for machine in (ann, bob):
        with machine.agent() as agent:
            agent.start("login").blocked("BLOCKED: the stage login returns 401.").work(1).done()
    label = ask(ann)
    week = bob.ask("retro", "--team")
    assert week.keys() == bob.ask("retro").keys()
    assert {run["machine"] for run in week["runs"]} == {ann.name, bob.name}
    assert [repeat["reports"] for repeat in week["repeats"]] == [2]
    assert f"stoprule blocked answer {label} TEXT" in [advice["command"] for advice in week["to_fix"]]
    bob.do("retro", "--team", "--html", str(page := tmp_path / "team.html"))
    assert ann.name in page.read_text()


def test_an_id_without_its_machine_points_to_the_teams_status(team, bob):
    bob.do("team", "sync")
    assert "H4@MACHINE" in bob.stoprule("blocked", "answer", "H4", "Yes").stderr
