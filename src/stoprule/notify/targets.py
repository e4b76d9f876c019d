"""Where a note goes: Apprise URLs, and a command of the user's. Each is tried in its own process, with a time limit."""

from __future__ import annotations

import bisect
import json
import logging
import os
import re
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import quote

from stoprule.config.read import read_users_table
from stoprule.config.schema import is_ntfy
from stoprule.core.records import Note
from stoprule.detect.redact import inert, safe
from stoprule.messages import replies as words
from stoprule.system import platform, process
from stoprule.text import digest, short

SECONDS = 20
_NTFY_BYTES = 4000  # the server takes 4,096, and makes an attachment of anything longer
_MENTION = re.compile(r"@(?=everyone|here)|(?<!\w)@(?=\w)|<(?=[!@#])")


@dataclass(frozen=True)
class Offer:
    """How a note can be answered from a phone."""

    line: str
    buttons: list[dict[str, object]]  # ntfy's actions


@dataclass(frozen=True)
class Target:
    name: str  # safe to show, unlike the URL, which contains a secret
    command: str | None = None
    url: str | None = None

    @property
    def key(self) -> str:
        return digest(f"{self.command}{self.url}".encode())

    @property
    def is_ntfy(self) -> bool:
        return is_ntfy(self.url or "")

    def takes(self, note: Note) -> bool:
        """The outcome of a reply goes only to ntfy, where replies come from."""
        return self.is_ntfy or note.event != "reply" or note.about == words.TOPIC

    def send(self, note: Note, offer: Offer | None = None) -> str | None:
        """Returns what went wrong, if anything did. Every notification leaves through here, so it is redacted here."""
        message: dict[str, Any] = {
            "event": note.event,
            "project": inert(note.project),
            "run": note.run,
            "title": safe(note.title),
            "body": safe(note.body),
            "command": note.command and inert(note.command),
        }
        if self.command:
            argv = ["sh", "-c", self.command]
        else:
            argv = [sys.executable, "-P", "-m", "stoprule.notify.targets"]
            message = {"url": self.url, "note": message, "offer": asdict(offer) if offer and self.is_ntfy else None}
        ended = process.run(argv, os.path.expanduser("~"), SECONDS, json.dumps(message))
        if ended.code is None:
            return f"no answer in {SECONDS} seconds"
        return (short(ended.output) or f"exit code {ended.code}") if ended.code else None


@dataclass(frozen=True)
class NotifyConfig:
    targets: list[Target]
    reply: str | None = None
    reply_token: str | None = None
    read_token: str | None = None


def configured() -> NotifyConfig:
    notify = read_users_table("notify")
    urls = enumerate(notify.get("urls", []), 1)
    targets = [Target(f"URL {number} ({_scheme(url)})", url=url) for number, url in urls]
    targets += [Target("the command", command=notify["command"])] if "command" in notify else []
    return NotifyConfig(
        targets, *(notify.get(key, "").strip() or None for key in ("reply", "reply_token", "read_token"))
    )


def fitted(note: Note, reply: str, fits: Callable[[str], bool]) -> tuple[str, str]:
    """A title and a body that fit together. They are cut from the end, and the way to answer is always kept."""
    lines = [note.body, note.project and f"Project: {note.project}", note.run and f"Run: {note.run}"]
    title = _without_mentions(f"{os.path.basename(note.project) or 'stoprule'}: {note.title}")
    text = _without_mentions("\n".join(filter(None, lines)))

    def cut_to(length: int) -> tuple[str, str]:
        room = max(0, length - len(title))
        kept = text if room >= len(text) else text[:room].rstrip() + "…"
        return title[:length], "\n".join(filter(None, [kept, note.command, reply]))

    lengths = range(1, len(title) + len(text) + 1)
    return cut_to(bisect.bisect(lengths, False, key=lambda length: not fits("\r\n".join(cut_to(length)))))


def _without_mentions(text: str) -> str:
    """A zero-width space keeps an @mention readable, and stops it from notifying anyone."""
    return _MENTION.sub("\\g<0>\u200b", text)


def _scheme(url: str) -> str:
    return url.partition("://")[0] if "://" in url else "no scheme"


def _fail_at_a_redirect(_: object, request: Any, response: Any) -> None:
    """`requests` drops the message on any redirect but 307 and 308, and Apprise would still report success."""
    if response.status_code not in (307, 308) and request.method != "GET":
        sys.exit(words.redirected(request.url))


def _send_by_apprise() -> None:
    """The message comes as JSON on stdin, so that the URL's secret and the code stay out of the process list."""
    import apprise

    message = json.load(sys.stdin)
    url, offer = message["url"], Offer(**message["offer"] or {"line": "", "buttons": []})
    if offer.buttons:
        actions = json.dumps(offer.buttons).replace("%", r"\u0025")  # Apprise decodes this parameter twice
        url += f"{'&' if '?' in url else '?'}actions={quote(actions, safe='')}"
    sender = apprise.Apprise()
    if not sender.add(url):
        sys.exit("Apprise does not understand this URL")
    service = next(iter(sender))

    def fits(text: str) -> bool:
        if is_ntfy(url):
            return len(json.dumps(text)) <= _NTFY_BYTES  # Apprise measures it with every escape
        return bool(len(text.encode()) <= service.body_maxlen)

    title, body = fitted(Note(**message["note"]), offer.line, fits)
    if service.body_max_line_count:  # Apprise would drop the last lines, and the command with them
        body = " ".join(body.split())
    logging.basicConfig(level=logging.WARNING, format="%(message)s")  # Apprise gives its reasons only in its log
    if not sender.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT):
        sys.exit(1)


if __name__ == "__main__":
    import requests

    os.environ["REQUESTS_CA_BUNDLE"] = os.environ["SSL_CERT_FILE"] = platform.trusted_certificates()
    requests.Session.rebuild_method = _fail_at_a_redirect  # type: ignore[method-assign, assignment]
    _send_by_apprise()
