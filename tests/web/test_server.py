"""`stoprule web` over plain HTTP."""

import http.client
import signal
import time
from urllib.parse import urlencode, urlsplit

from tests.review.conftest import ASKS
from tools import browser


def ask(address, path, form=None, query=None, **headers):
    url = urlsplit(address)
    connection = http.client.HTTPConnection(url.netloc)
    target = f"{path}?{url.query if query is None else query}"
    connection.request("GET" if form is None else "POST", target, form and urlencode(form), headers)
    return connection.getresponse()


def said(*args, **more):
    response = ask(*args, **more)
    return response.status, response.read().decode()


def test_only_a_request_with_the_secret_from_its_own_origin_and_host_is_served(morning, address):
    morning.plan("Billing", "Form")
    morning.unit("Billing", ASKS)
    morning.run()
    before, port = (morning.world.json("log"), morning.world.git("rev-parse", "HEAD")), urlsplit(address).port
    forms = ["/questions/1/answer", "/runs/1/tell", "/runs/1/pause", "/runs/1/cancel", "/runs/1/units/2/redo"]
    wrong = [{"query": ""}, {"query": "key="}, {"query": "key=%C3%A9"}, {"Host": f"shop.example:{port}"}]
    wrong += [{"Origin": origin} for origin in ("http://shop.example", "null", f"http://127.0.0.1:{port + 1}")]
    for how in wrong:
        assert {said(address, path, {"text": "Yes", "title": "Form"}, **how)[0] for path in forms} == {403}
        assert {said(address, path, **how)[0] for path in ("/", "/runs/1/units/1", "/changes", "/live.js")} == {403}
    assert {said(address, path)[0] for path in forms} == {405}
    assert (morning.world.json("log"), morning.world.git("rev-parse", "HEAD")) == before
    through_ssh = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert said(address, forms[0], {"text": "Yes"}, **through_ssh)[1].startswith("H1 is answered.\nNo live session")
    assert [morning.world.status("holds")[key] for key in ("answer", "answered_by", "route")] == ["Yes", "ana", "web"]


def test_an_action_that_cannot_be_done_gets_a_clear_message(morning, address):
    morning.plan("Billing", "Form", "Stuck")
    morning.unit("Billing", ASKS)
    morning.unit("Stuck", "true")
    morning.run()
    assert said(address, "/questions/1/answer", {"text": " "}) == (409, "Write between 1 and 4,000 characters.")
    assert "[redacted]" in said(address, "/questions/1/answer", {"text": f"Use ghp_{'a1B2' * 9}"})[1]
    status, text = said(address, "/questions/1/answer", {"text": "No"})
    assert status == 409 and text.startswith('H1 was already answered by ana, in a browser: "Use ')
    assert "no such question" in said(address, f"/questions/{10**30}/answer", {"text": "No"})[1]
    assert said(address, "/runs/99")[0] == said(address, "/runs/1/units/99")[0] == 404
    assert "now another" in said(address, "/runs/1/units/2/redo", {"text": "Again", "title": "Logout"})[1]
    assert "no longer parked" in said(address, "/runs/1/units/2/tell", {"text": "Try"})[1]
    assert said(address, "/runs/1/units/3/tell", {"text": "Try the cache"})[0] == 200
    assert [event["unit"] for event in morning.world.json("log") if event["kind"] == "told"] == [3]
    assert "is paused" in said(address, "/runs/1/pause", {})[1] and morning.world.status()["state"] == "paused"
    assert 'id="standing"' in said(address, "/runs/1")[1] and 'id="stopped-1"' in said(address, "/")[1]
    assert said(address, "/runs/1/cancel", {})[0] == 200 and morning.world.status()["state"] == "cancelled"
    assert "is cancelled" in said(address, "/runs/1/tell", {"text": "Hello"})[1]
    assert {said(address, path)[0] for path in ("/", "/runs/1", "/runs/1/units/1", "/retro")} == {200}


def test_an_interactive_run_and_a_question_without_a_run_are_shown(a, b, address):
    assert "No runs in the last week" in said(address, "/")[1]
    a.stoprule("run", "start", "login", "--goal", "Log in")
    b.stoprule("blocked", "raise", "money", "Buy a domain?")
    response = ask(address, "/")
    assert "script-src 'self';" in response.headers["content-security-policy"]
    assert "Buy a domain?" in (text := response.read().decode()) and "Log in" in text
    assert said(address, "/runs/1")[0] == said(address, "/runs/1/units/1")[0] == 200


def test_a_change_rings_every_server_and_ctrl_c_ends_one_with_its_pages_open(bare, address):
    with browser.served(bare, "--no-open") as (second, server):
        streams = [ask(each, "/changes") for each in (address, second)]
        assert [stream.read(15) for stream in streams] == [b"data: changed\n\n"] * 2
        assert len(list((bare.state / "web").iterdir())) == 2
        bare.stoprule("run", "start", "login")
        assert [stream.read(15) for stream in streams] == [b"data: changed\n\n"] * 2
        server.send_signal(signal.SIGINT)
        assert server.wait() == 0 and len(list((bare.state / "web").iterdir())) == 1


def test_the_key_on_the_browsers_command_line_works_once(bare):
    (opener := bare.home / "open").write_text(
        '#!/bin/sh\necho "$1" >"$HOME/opening"; mv "$HOME/opening" "$HOME/opened"'
    )
    opener.chmod(0o755)
    with browser.served(bare, BROWSER=str(opener)) as (address, _):
        while not (bare.home / "opened").exists():
            time.sleep(0.02)
        opened = (bare.home / "opened").read_text().strip()
        assert opened != address and address.endswith(ask(opened, "/").headers["location"])
        assert said(opened, "/")[0] == 403


def test_it_does_not_start_from_an_agents_shell_or_on_a_taken_port(bare, address):
    assert "an agent cannot start it" in bare.session("s").stoprule("web", "--no-open").stderr
    done = bare.stoprule("web", "--no-open", "--port", str(urlsplit(address).port))
    assert done.returncode == 1 and "give `--port` another" in done.stderr
