"""Answers from a phone. A question goes out with a one-time code, and `CODE text` comes back on an ntfy topic."""

from __future__ import annotations

import base64
import hashlib
import json
import queue
import secrets
import ssl
import threading
import time
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError
from urllib.parse import parse_qs, unquote, urlsplit
from urllib.request import Request, urlopen

from stoprule.core import notes
from stoprule.core.records import Author, Note, Question, Run
from stoprule.detect.redact import safe, safe_known
from stoprule.errors import Refusal
from stoprule.messages import notes as words
from stoprule.messages.replies import TOPIC, redirected, unreadable
from stoprule.notify import Wait, targets
from stoprule.notify.targets import NotifyConfig, Offer
from stoprule.service import answers, apply, outbox
from stoprule.store.db import Store
from stoprule.system import platform, wake_up
from stoprule.text import short

_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"  # none that looks like another
_LENGTH = 13  # 64 bits
_PATIENCE = 120  # seconds; ntfy sends a keep-alive every 45
_LONGEST_PAUSE = 60  # seconds between tries to connect
_LASTING = 300  # seconds for which connecting may fail before a person is told
_LONGEST_LINE = 65536
_FAILURES = (OSError, HTTPException, ValueError)

News = tuple[str, str] | Exception | None  # a message's id and text, a lasting failure, or None for recovery


def offer(store: Store, note: Note, config: NotifyConfig) -> Offer | None:
    """A new code for the note's question, if that is open. Only its hash is kept."""
    if not (config.reply and (question := outbox.question(store, note))):
        return None
    code = _new_code()
    with store:
        apply(store, notes.with_code(store.notes[note.id], _hashed(code)))
    button = {"action": "http", "url": config.reply, "headers": _bearer(config.reply_token), "clear": True}
    options = question.options if isinstance(question, Question) else []
    buttons = [{**button, "label": short(option, 40), "body": f"{code} {option}"} for option in options]
    return Offer(words.how_to_reply(code, config.reply), buttons)


def round_trip(config: NotifyConfig) -> str | None:
    """Write to the reply topic as a button does, and read that back as the notifier does. Returns what went wrong."""
    text, doing = f"{_new_code()} (a test by `stoprule notify`)", "write to it with `notify.reply_token`"
    try:
        with _open(config.reply or "", _bearer(config.reply_token), targets.SECONDS, text) as response:
            if response.url != config.reply:
                return redirected(response.url)
        doing = "read it with `notify.read_token`"
        is_back = any(said == text for _, said in _messages(config, "&poll=1", targets.SECONDS))
    except _FAILURES as error:
        return f"could not {doing}: {error}"
    return None if is_back else "the server keeps no messages, so a reply to a sleeping machine would be lost"


def read_fault(config: NotifyConfig) -> str | None:
    """Why the reply topic cannot be read now."""
    try:
        next(_messages(config, "&poll=1", targets.SECONDS), None)
    except _FAILURES as error:
        return str(error)
    return None


class Replies:
    """The notifier's job that listens for replies while a question with a code is open."""

    def __init__(self) -> None:
        self.subscription: Subscription | None = None

    def step(self, store: Store) -> Wait | None:
        while self.subscription and not self.subscription.inbox.empty():
            try:
                _take(store, self.subscription.inbox.get())
            except Exception:
                self._listen(None)  # the next subscription brings the message again
                raise
        config = targets.configured() if outbox.awaits_a_reply(store) else None
        self._listen(config if config and config.reply else None)
        return Wait() if self.subscription else None

    def _listen(self, config: NotifyConfig | None) -> None:
        if self.subscription and self.subscription.config != config:
            self.subscription.ended.set()
            self.subscription = None
        if config and not self.subscription:
            self.subscription = Subscription(config)


class Subscription:
    """A thread that reads the topic, and wakes the notifier for each message, lasting failure and recovery."""

    def __init__(self, config: NotifyConfig) -> None:
        self.config, self.ended = config, threading.Event()
        self.inbox: queue.SimpleQueue[News] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        pause, worked, is_told = 0.5, time.monotonic(), False
        while not self.ended.is_set():
            try:
                for key, text in _messages(self.config, "", _PATIENCE):
                    if self.ended.is_set():
                        return
                    if text:
                        self._pass_on((key, text))
                    elif key == "keepalive":  # a connection counts as working only after its first keep-alive
                        if is_told:
                            self._pass_on(None)
                        pause, worked, is_told = 0.5, time.monotonic(), False
            except _FAILURES as error:
                if not is_told and (is_told := _is_a_refusal(error) or time.monotonic() - worked > _LASTING):
                    self._pass_on(error)
            self.ended.wait(pause := min(pause * 2, _LONGEST_PAUSE))

    def _pass_on(self, news: News) -> None:
        self.inbox.put(news)
        wake_up.wake(outbox.NOTIFIER)


def _is_a_refusal(error: Exception) -> bool:
    is_untrusted = isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError)
    return is_untrusted or (isinstance(error, HTTPError) and error.code in (401, 403, 404))


def _take(store: Store, news: News) -> None:
    """An unknown code gets no answer, since it may be another machine's."""
    if not isinstance(news, tuple):
        with store:
            outbox.cancel(store, lambda note: note.about == TOPIC)
            return outbox.queue(store, unreadable(str(news))) if news else None
    key, (code, text) = news[0], [*news[1].split(None, 1), "", ""][:2]
    hashed = _hashed(code.lower().strip(".,:;`'\""))
    note = next((each for each in store.notes.with_codes() if hashed in each.codes), None)
    if note and key not in note.replies:
        outcome = _apply(store, note, safe_known(text).strip())
        with store:
            apply(store, notes.replied(store.notes[note.id], key))
            outbox.queue(store, outcome)


def _apply(store: Store, note: Note, text: str) -> Note:
    """Returns what the sender is told."""
    if not (question := outbox.question(store, note)):
        return words.reply_refused(note, "That question is closed.")
    if not text:
        return words.reply_refused(note, "It had only the code; send the code, a space and your answer.")
    by = Author(name="the user", route="phone")
    try:
        if isinstance(question, Question):
            delivery = answers.answer(store, question, text, by)
        else:
            delivery = answers.tell(store, question, text, by)
    except Refusal as refusal:
        return words.reply_refused(note, str(refusal))
    if isinstance(question, Run):  # a run with no budget left stays escalated
        with store:
            apply(store, notes.codes_used(store.notes[note.id]))
    return words.reply_taken(note, safe(text), delivery.heard, delivery.runs)


def _messages(config: NotifyConfig, query: str, patience: float) -> Iterator[tuple[str, str]]:
    """The id and text of each stored message, then of each new one. Other events give their name and no text."""
    url = f"{(config.reply or '').rstrip('/')}/json?since=all{query}"
    with _open(url, _reader(config), patience) as response:
        while line := response.readline(_LONGEST_LINE):
            match json.loads(line):
                case {"event": "message", "id": str(key), "message": str(text)}:
                    yield key, text
                case {"event": str(name)}:
                    yield name, ""


def _reader(config: NotifyConfig) -> dict[str, str]:
    """Without `read_token`, use the login of an ntfy target on the same server."""
    server = urlsplit(config.reply or "")
    for url in [urlsplit(each.url or "") for each in config.targets if each.is_ntfy and not config.read_token]:
        if (url.netloc.rpartition("@")[2], url.scheme[-1] == "s") == (server.netloc, server.scheme == "https"):
            if url.password:
                login = base64.b64encode(unquote(f"{url.username}:{url.password}").encode()).decode()
                return {"Authorization": f"Basic {login}"}
            if token := url.username or parse_qs(url.query).get("token", [""])[0]:
                return _bearer(token)
    return _bearer(config.read_token or config.reply_token)


def _open(url: str, headers: dict[str, str], seconds: float, text: str | None = None) -> HTTPResponse:
    request = Request(url, text.encode() if text else None)
    for name, value in headers.items():
        request.add_unredirected_header(name, value)  # a token must not follow a redirect to another server
    context = ssl.create_default_context(cafile=platform.trusted_certificates())
    response: HTTPResponse = urlopen(request, timeout=seconds, context=context)
    return response


def _bearer(token: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def _new_code() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(_LENGTH))


def _hashed(code: str) -> str:
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()
