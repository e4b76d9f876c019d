"""The real ntfy server, behind a redirect and behind TLS."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from stoprule.notify import replies, targets
from stoprule.store.db import Store
from tests.notify.conftest import until
from tests.ntfy import Ntfy, config

pytestmark = pytest.mark.services


@pytest.fixture
def ntfy(world, service_program, tmp_path):
    server = Ntfy(service_program("ntfy"), tmp_path, tls=True)
    yield server
    server.stop()


@pytest.fixture
def redirect(ntfy):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(front.code)
            self.send_header("Location", f"http://{ntfy.address}{self.path}")
            self.end_headers()

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever, args=[0.01]).start()
        front.address = f"127.0.0.1:{front.server_port}"
        yield front
        front.shutdown()


def test_a_redirect_that_loses_the_message_is_a_failure_that_names_it(world, ntfy, redirect):
    world.configure(config(redirect.address), user=True)
    redirect.code = 301
    errors = [each["error"] for each in world.json("notify")]
    assert [f"redirects to http://{ntfy.address}," in error for error in errors] == [True, True]
    assert ntfy.shown(0) == []


def test_a_redirect_that_keeps_the_message_is_followed(world, ntfy, redirect):
    world.configure(config(redirect.address), user=True)
    redirect.code = 308
    assert world.json("notify")[0]["sent"] and len(ntfy.shown(1)) == 1


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_sending_and_listening_trust_the_same_authorities(world, a, ntfy, variable):
    world.configure(config(ntfy.tls_address, secure=True), user=True)
    world.env[variable] = str(ntfy.certificate)
    a.stoprule("blocked", "raise", "money", "Buy it?")
    ntfy.reply(f"{ntfy.shown(1)[0]['message'].split()[-3]} Yes")
    assert until(lambda: Store().questions[1].answer) == "Yes"


def test_a_reply_topic_that_is_not_trusted_is_told_of_and_is_a_problem_for_doctor(world, a, ntfy):
    world.configure(config(ntfy.address).replace(f"http://{ntfy.address}", f"https://{ntfy.tls_address}"), user=True)
    a.stoprule("blocked", "raise", "money", "Buy it?")
    assert "CERTIFICATE_VERIFY_FAILED" in ntfy.shown(2)[1]["message"]
    assert "replies from a phone cannot be read" in world.stoprule("doctor").stdout


def test_a_server_that_stays_away_is_told_of_by_the_other_targets(world, ntfy, inbox, monkeypatch):
    monkeypatch.setattr(replies, "_LASTING", 0.2)
    ntfy.stop()
    subscription = replies.Subscription(targets.NotifyConfig([], f"http://{ntfy.address}/replies"))
    replies._take(store := Store(), subscription.inbox.get(timeout=60))
    subscription.ended.set()
    (note,) = store.notes.queued()
    assert "refused" in note.body and targets.configured().targets[0].takes(note)
    replies._take(store, None)  # it is back before the note could be sent
    assert not store.notes.queued()
