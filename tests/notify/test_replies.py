"""Answers from a phone, against the real ntfy server."""

import json
import os
import signal
from urllib.error import HTTPError

import pytest

from stoprule.service.outbox import NotifierProcess
from stoprule.store.db import Store
from tests.headless.conftest import Night
from tests.notify.conftest import notifier_pid, until
from tests.ntfy import Ntfy, config

pytestmark = pytest.mark.services
OPTIONS = ['Yes, 100%25 "sure"; go', "Nein, später 🙂"]


@pytest.fixture
def ntfy(request, world, service_program, tmp_path):
    server = Ntfy(service_program("ntfy"), tmp_path, private=getattr(request, "param", False))
    world.configure(config(server.address), user=True)
    yield server
    server.stop()


def ask(session, question="May we buy the SMS plan?"):
    session.stoprule(
        "blocked", "raise", "money", question, *(f"--option={each}" for each in OPTIONS)
    ).check_returncode()


def code_of(message):
    return message["message"].split()[-3]


def test_a_button_answers_once_and_the_sender_is_told(world, a, ntfy):
    ask(a), ask(a, "Another question, which keeps the notifier listening?")
    question = ntfy.shown(2)[0]
    assert [button["label"] for button in question["actions"]] == OPTIONS
    assert not any(code_of(question).encode() in file.read_bytes() for file in world.state.iterdir() if file.is_file())
    ntfy.reply("23456789abcde Yes")
    ntfy.reply(code_of(question))
    for button in question["actions"]:
        ntfy.press(button)
    assert [message["title"] for message in ntfy.shown(5)[2:]] == [
        "shop: H1: your reply changed nothing",
        "shop: H1: your answer is on record",
        "shop: H1: your reply changed nothing",
    ]
    first, second = Store().questions.all()
    assert (first.answer, first.author.route, second.state) == (OPTIONS[0], "phone", "open")

    ntfy.stop(), ntfy.start()  # it connects again, and is shown all those replies a second time
    ntfy.press(ntfy.shown(2)[1]["actions"][1])
    until(lambda: not NotifierProcess.running())
    assert (Store().questions[2].answer, len(ntfy.shown(6))) == (OPTIONS[1], 6)


def test_a_reply_that_came_while_nothing_listened_arrives(world, a, ntfy):
    ask(a)
    code = code_of(ntfy.shown(1)[0])
    until(lambda: Store().notes[1].state == "sent")
    os.kill(pid := notifier_pid(), signal.SIGKILL)
    until(lambda: not world.is_alive(str(pid)))
    ntfy.reply(f" {code.capitalize()}:\nUse email. ")
    world.stoprule("status")
    assert until(lambda: Store().questions[1].answer) == "Use email."


def test_a_reply_keeps_an_id_for_the_agent_and_its_receipt_does_not_repeat_it(a, ntfy):
    key = "Xk9fQ2mZp7Lr4TvB8nWc3YdH6sJg1AeU"
    ask(a)
    ntfy.reply(f"{code_of(ntfy.shown(1)[0])} Buy plan {key}")
    receipt = ntfy.shown(2)[1]["message"]
    assert Store().questions[1].answer == f"Buy plan {key}"
    assert "Buy plan" in receipt and key not in receipt


def test_a_reply_to_an_escalation_tells_the_run_and_its_code_ends_with_it(world, a, ntfy):
    a.stoprule("run", "start", "login")
    a.stoprule("run", "escalate", "--cause", "code", "The schema is wrong.")
    ntfy.reply(f"{(code := code_of(ntfy.shown(1)[0]))} Use the old schema.")
    assert "stoprule run resume login" in ntfy.shown(2)[1]["message"]
    a.stoprule("run", "resume", "login")
    a.stoprule("run", "escalate", "--cause", "code", "The old one is wrong too.")
    ntfy.shown(3)
    ntfy.reply(f"{code} Drop the table.")
    assert "That question is closed." in ntfy.shown(4)[3]["message"]
    assert (Store().runs[1].state, Store().runs[1].told_by_people) == ("escalated", ["Use the old schema."])


def test_a_reply_to_a_parked_unit_reaches_that_unit_alone(bare, service_program, tmp_path):
    ntfy, night = Ntfy(service_program("ntfy"), tmp_path), Night(bare)
    try:
        bare.configure(config(ntfy.address), user=True)
        waits = 'while [ ! -e "$HOME/replied" ]; do echo; sleep 0.1; done; land'
        night.by_unit(Billing=["true", "true", "land"], Search=["true"], Form=[waits])
        with night.start(*night.plan("- [ ] Billing\n- [ ] Search\n- [ ] Form\n"), "--keep-going") as runner:
            try:
                parked = ntfy.shown(2)[0]
                assert "has parked unit 1" in parked["title"]
                ntfy.reply(f"{code_of(parked)} Use the old schema.")
                receipt = ntfy.shown(3)[2]
            finally:
                (bare.home / "replied").touch()
            run = json.load(runner.stdout)
    finally:
        ntfy.stop()
    assert "your answer was delivered" in receipt["title"]
    assert (run["plan"]["ticked"], [unit["title"] for unit in run["parked"]]) == (2, ["Search"])
    assert [": Billing" in brief for brief in night.briefs if "Use the old schema." in brief] == [True]


def test_a_long_question_stays_a_message_with_its_command_and_buttons(a, ntfy):
    ask(a, "语言 @everyone " * 300)
    (message,) = ntfy.shown(1)
    assert "attachment" not in message and len(message["actions"]) == 2
    assert "stoprule blocked answer H1" in message["message"] and "@everyone" not in message["message"]


@pytest.mark.parametrize("ntfy", [True], indirect=True)
def test_with_access_tokens_a_button_carries_only_the_one_that_writes(world, a, ntfy):
    ntfy.token = own = ntfy.grant("laptop", alerts="read-write", replies="read-only")
    button = ntfy.grant("button", replies="write-only")
    settings = config(ntfy.address, f"{own}@")

    def round_trip(more):
        world.configure(settings + more, user=True)
        return world.json("notify")[-1]["error"]

    assert "could not write to it with `notify.reply_token`" in round_trip("")
    assert "could not read it" in round_trip(f'reply_token = "{button}"\nread_token = "{button}"')
    ask(a)
    question, refusal = ntfy.shown(4)[2:]
    assert "replies cannot be read" in refusal["title"] and own not in str(question)
    with pytest.raises(HTTPError):
        ntfy.reply(f"{code_of(question)} Yes")
    ntfy.press(question["actions"][1])
    assert round_trip(f'reply_token = "{button}"') is None
    world.stoprule("status")
    assert until(lambda: Store().questions[1].answer) == OPTIONS[1]
