"""What reaches a service fits it, keeps the way to answer, and calls nobody."""

import io
import json

import apprise
import pytest

from stoprule.config.read import read_file
from stoprule.core.records import Note
from stoprule.errors import BadInput
from stoprule.notify import targets
from stoprule.notify.targets import fitted

COMMAND = 'stoprule blocked answer H1 "YOUR ANSWER"'


def asking(body):
    return Note(event="hold", project="/home/dev/shop", title="H1 needs your decision", body=body, command=COMMAND)


@pytest.mark.parametrize("limit", [100, 160, 1024, 2000, 4096])
@pytest.mark.parametrize("word", ["word ", "语言", "🙂"])
def test_a_long_question_is_shortened_and_keeps_its_command(limit, word):
    title, body = fitted(asking(word * 3000), "", lambda text: len(text.encode()) <= limit)
    assert limit - 10 <= len(f"{title}\r\n{body}".encode()) <= limit
    assert body.endswith("\n" + COMMAND) and body.startswith(word[0]) and "…" in body


@pytest.mark.parametrize(
    ("url", "limit"), [(f"discord://{'1' * 18}/{'a' * 64}", 2000), (f"pover://{'u' * 30}@{'t' * 30}", 1024)]
)
def test_the_limit_is_the_services_own(monkeypatch, url, limit):
    def send(_, body, title="", **more):
        bodies.append(title + body)
        return True

    bodies = []
    monkeypatch.setattr(type(apprise.Apprise.instantiate(url)), "send", send)
    monkeypatch.setattr(targets.logging, "basicConfig", lambda **_: None)
    message = {"url": url, "note": vars(asking("word " * 600)), "offer": None}
    monkeypatch.setattr("sys.stdin", io.StringIO(json.dumps(message)))
    targets._send_by_apprise()
    (body,) = bodies
    assert limit - 10 <= len(body) <= limit and body.endswith(COMMAND)


def test_a_short_question_is_whole():
    assert fitted(asking("Mail dev@example.com?"), "", lambda text: len(text) < 999) == (
        "shop: H1 needs your decision",
        f"Mail dev@example.com?\nProject: /home/dev/shop\n{COMMAND}",
    )


@pytest.mark.parametrize("mention", ["@everyone", "@here", "@channel", "@all", "<!channel>", "<@U123>", "<@&42>"])
def test_a_mention_reads_the_same_and_calls_nobody(mention):
    _, body = fitted(asking(f"It said {mention} look"), "", lambda text: True)
    assert mention not in body and mention in body.replace("\u200b", "")


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        ('urls = ["ntfy://alerts"]\nreply = "https://ntfy.example.com/alerts"', "use another topic"),
        ('urls = ["ntfys://tk_a@example.com/x/alerts?tags=a"]\nreply = "https://example.com/alerts/"', "another topic"),
        ('reply = "replies"', "an ntfy topic's URL"),
        ('reply = "https://user:secret@example.com/replies"', "with no login"),
        ("silence_minutes = 0", "a number above 0"),
    ],
)
def test_a_bad_setting_is_refused_with_its_fix(bare, lines, fault):
    with pytest.raises(BadInput, match=fault):
        read_file(str(bare.configure(f"[notify]\n{lines}", user=True)))
