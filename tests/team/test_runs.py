"""Real runners, hooks and notifiers. Nobody types `team sync`."""

import json

import pytest

from tests.headless.conftest import Night

pytestmark = pytest.mark.services

ASK = "echo half >half; stoprule blocked raise money 'Buy the large plan?'"
PLAN = ("--plan", "PLAN.md", "--keep-going")


@pytest.fixture
def job(team):
    """Makes a machine as a CI job is: the URL is in its environment, and it has no config."""
    nights = []

    def make(name, **options):
        nights.append(night := Night(team.machine(name, **options)))
        night.world.configure("", user=True)
        night.world.env["STOPRULE_TEAM_URL"] = team.url
        return night

    yield make
    for runner in (runner for night in nights for runner in night.runners):
        with runner:
            runner.terminate()


def open_hold(team, machine):
    return team.until(lambda: [hold for hold in machine.ask("status", "--team")["holds"] if hold["next"]])[0]


def test_a_question_on_one_machine_is_answered_on_another_and_the_run_finishes(team, job, bob):
    night = job("build")
    night.turns(f"env >~/host-env; {ASK}", "git add half; land")
    runner = night.start(*night.plan("- [ ] Billing\n"), "--wait-for-answers", "10m", "--check", "env >~/check-env")
    assert bob.stoprule("blocked", "answer", open_hold(team, bob)["id"], "The small one").returncode == 0
    assert (json.loads(runner.communicate(timeout=90)[0])["state"], runner.returncode) == ("done", 0)
    assert "The small one" in night.briefs[-1]
    assert [run["state"] for run in bob.ask("status", "--team")["runs"]] == ["done"]
    for name in ("host-env", "check-env"):
        assert team.database not in (night.world.home / name).read_text()


@pytest.mark.parametrize("asks", [True, False])
def test_a_word_for_a_machine_that_is_gone_reaches_the_runner_that_takes_up_its_unit(team, job, asks):
    remote = str(team.root / "shop.git")
    first, bob, fresh = job("first", origin=remote), team.machine("bob", remote), job("fresh", origin=remote)
    first.world.git("init", "-q", "--bare", remote)
    first.by_unit(Billing=[ASK if asks else "echo half >half"])
    first.run(*first.plan("- [ ] Billing\n- [ ] Form\n"), "--keep-going")
    first.world.git("push", "-q", "origin", "main", "refs/stoprule/*:refs/stoprule/*")
    first.world.delete()

    (run,) = bob.ask("status", "--team")["runs"]
    team.sql("UPDATE stoprule.machines SET seen = seen - interval '3 min'")
    command = ["blocked", "answer", *run["holds"]] if asks else ["run", "tell", run["id"]]
    assert run["next"].startswith(" ".join(["stoprule", *command]))
    assert "waits in the ledger" in bob.do(*command, "The small one").stdout

    fresh.world.git("fetch", "-q", "origin", "main", "refs/stoprule/*:refs/stoprule/*")
    fresh.world.git("reset", "-q", "--hard", "origin/main")
    fresh.by_unit(Billing=["git add half; land"])
    assert fresh.run(*PLAN)["state"] == "done"
    assert ("The small one" in fresh.briefs[0], fresh.world.git("show", "HEAD:half")) == (True, "half\n")
    shown = bob.ask("status", "--team")
    assert [each["state"] for each in shown["runs"] + shown["holds"]] == ["done", *["answered"] * asks]
    assert not [advice for advice in bob.ask("retro", "--team")["to_fix"] if advice["about"] in ("hold", "run")]
    assert team.value("SELECT applied FROM stoprule.messages")


def test_an_answer_is_not_taken_for_the_same_question_asked_anew(team, job, bob):
    for name in ("first", "second"):
        night = job(name)
        night.turns(ASK)
        assert night.run(*night.plan("- [ ] Billing\n"), "--keep-going")["holds"][0]["state"] == "open"
        night.world.delete()
        team.sql("UPDATE stoprule.machines SET seen = seen - interval '3 min'")
        bob.do("blocked", "answer", open_hold(team, bob)["id"], "Yes")
    assert team.sql("SELECT applied FROM stoprule.messages") == [(None,), (None,)]


def test_a_runner_that_cannot_reach_the_ledger_warns_and_works_alone(team, job):
    night = job("build")
    night.turns("land")
    url = f"postgresql://ci:quince@/ledger?host={night.world.home}"
    assert night.run(*night.plan("- [ ] Billing\n"), STOPRULE_TEAM_URL=url)["state"] == "done"
    assert (night.last.stderr.count("works alone"), "quince" in night.last.stderr) == (1, False)


def test_the_notifier_syncs_for_a_session_and_comes_back_after_the_server_does(team, ann, bob):
    session = ann.install().session("ann-session")
    session.stoprule("run", "start", "login")
    session.stoprule("blocked", "raise", "money", "Buy it?")
    label = open_hold(team, bob)["id"]
    with team.down():
        assert session.stop().outputs
    assert bob.stoprule("blocked", "answer", label, "Yes").returncode == 0
    team.until(lambda: ann.newest("holds")["answer"])
    assert "from owner" in session.fire("UserPromptSubmit", prompt="Go on.").context
    session.stoprule("run", "cancel")
    team.until(lambda: team.value("SELECT is_over FROM stoprule.runs") and not (ann.state / "notifier.json").exists())


def test_the_start_of_a_session_pulls_blockers_in_the_background(team, ann, bob):
    bob.install().sync()
    with ann.agent() as agent:
        agent.blocked("BLOCKED: the stage login returns 401.").delegate("fixer", "Fix B1.")
    ann.sync()
    (session := bob.session("bob-session")).fire("SessionStart", source="startup")
    with bob.store() as store:
        team.until(lambda: store.shared_projects.or_new(str(bob.project)).blockers)
    assert "on another machine" in session.report("lane", "BLOCKED: the stage login returns 401.").context
