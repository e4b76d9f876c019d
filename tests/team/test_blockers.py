import pytest

from stoprule.errors import Refusal

pytestmark = pytest.mark.services

STAGE = "BLOCKED: the stage login returns 401."
DECLARED = "stoprule: blocked stage | the stage login returns 401 | tried: nothing"
NOTE = "Rotated the stage password"


def claim(machine, report=STAGE):
    with machine.agent() as agent:
        agent.blocked(report).delegate("fixer", "Fix B1.")


def hears(machine):
    with machine.agent() as agent:
        return agent.fire("UserPromptSubmit", prompt="Go on.").context


def first_reminder(machine, report=STAGE):
    with machine.agent() as agent:
        agent.fire("SessionStart", source="startup")
    machine.sync()
    with machine.agent() as agent:
        return agent.report("lane", report).context


def test_the_first_reminder_knows_of_an_owner_elsewhere_and_the_fix_comes_back(ann, bob):
    claim(ann)
    ann.sync()
    assert f'already has an owner, "fixer (B1@{ann.name})"' in first_reminder(bob)
    ann.do("blocked", "resolve", "B1", NOTE)
    ann.sync(), bob.sync()
    assert (bob.newest("blockers")["state"], NOTE in hears(bob)) == ("resolved", True)


def test_of_two_owners_the_later_to_reach_the_ledger_stands_down(ann, bob):
    claim(bob), claim(ann)
    for machine in (ann, bob, ann, bob):
        machine.sync()
    assert "Have fixer stand down" in hears(bob)
    assert "stand down" not in hears(ann) + hears(bob)
    assert [each.newest("blockers")["owner"] for each in (ann, bob)] == ["fixer", f"fixer (B1@{ann.name})"]


def test_a_local_problem_has_an_owner_on_each_machine_and_shares_its_fix(team, ann, bob):
    report = "stoprule: blocked local | the docker daemon is not running | tried: nothing"
    claim(ann, report)
    ann.sync()
    assert "give it one owner" in first_reminder(bob, report)
    ann.do("blocked", "resolve", "B1", "Started colima")
    ann.sync(), bob.sync()
    assert bob.newest("blockers")["state"] == "open"
    assert 'fixed it then: "Started colima"' in first_reminder(team.machine("cy"), report)


def test_an_old_fix_is_a_note_and_closes_nothing(ann, bob):
    claim(ann)
    ann.do("blocked", "resolve", "B1", NOTE)
    ann.sync()
    assert NOTE in first_reminder(bob)
    bob.sync()
    assert bob.newest("blockers")["state"] == "open"


def test_an_owner_whose_machine_goes_silent_lapses(team, ann, bob):
    claim(ann)
    ann.sync()
    first_reminder(bob)
    team.sql("UPDATE stoprule.machines SET seen = seen - interval '11 min'")
    bob.sync()
    assert bob.newest("blockers").items() >= {"state": "open", "failed_owners": 0}.items()
    assert "needs an owner again" in hears(bob)
    bob.do("blocked", "assign", "B1", "Bob")
    bob.sync(), ann.sync(), bob.sync()
    assert [each.newest("blockers")["owner"] for each in (ann, bob)] == [f"Bob (B1@{bob.name})", "Bob"]


@pytest.mark.parametrize(
    ("report", "silent", "told"),
    [(STAGE, "", [0, 1, 0]), (STAGE, "bob", [0, 0, 1]), (DECLARED, "", [1, 0, 0]), (DECLARED, "ann", [0, 1, 0])],
)
def test_a_person_is_told_once_of_a_blocker_that_machines_leave_unowned(team, report, silent, told):
    machines = {name: team.machine(name) for name in ("ann", "bob", "cy")}
    for name, machine in machines.items():
        if name != silent:
            machine.configure(f'[team]\nurl = "{team.url}"\n[notify]\ncommand = "true"', user=True)
        first_reminder(machine, report)
        with machine.agent() as agent:
            agent.stop(), agent.stop()
        machine.sync()
    counts = []
    for machine in machines.values():
        machine.sync()
        with machine.store() as store:
            counts.append(sum(note.event == "unowned_blocker" for note in store.notes.all()))
    assert counts == told


@pytest.mark.parametrize(
    ("verb", "state"), [("assign", "owned"), ("resolve", "resolved"), ("dismiss", "dismissed"), ("split", "open")]
)
def test_the_blocked_commands_take_another_machines_id(team, ann, bob, verb, state):
    with ann.agent() as agent:
        agent.blocked(STAGE).blocked(STAGE)
    ann.sync()
    team.sql("UPDATE stoprule.machines SET seen = seen - interval '3 min'")
    bob.do("blocked", verb, f"B1@{ann.name}", *["Bob"] * (verb != "split"))
    assert (ann.sync()["received"], ann.newest("blockers")["state"]) == (1, state)
    if verb == "split":
        team.sql("UPDATE stoprule.machines SET seen = seen - interval '3 min'")
        bob.do("blocked", "merge", f"B1@{ann.name}", f"B2@{ann.name}")
        assert (ann.sync()["received"], ann.newest("blockers")["note"]) == (1, "merged into B1")
    with pytest.raises(Refusal, match="has no B9"):
        bob.do("blocked", "dismiss", f"B9@{ann.name}", "Gone")
