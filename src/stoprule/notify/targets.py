"""Where a note goes: Apprise URLs, and a command of the user's. Each is tried in its own process, with a time limit."""

from __future__ import annotations

import json
import logging
import os
import sys
from dataclasses import dataclass

from stoprule.config.read import read_file
from stoprule.core.records import Note
from stoprule.system import paths, process
from stoprule.text import digest, short

SECONDS = 20


@dataclass(frozen=True)
class Target:
    name: str  # safe to show: a URL holds a secret
    command: str | None = None
    url: str | None = None

    @property
    def key(self) -> str:
        return digest(f"{self.command}{self.url}".encode())

    def send(self, note: Note) -> str | None:
        """Returns what went wrong, if anything did."""
        if self.command:
            argv, message = ["sh", "-c", self.command], as_json(note)
        else:
            argv, message = [sys.executable, "-P", "-m", "stoprule.notify.targets"], as_apprise(note, self.url)
        ended = process.run(argv, os.path.expanduser("~"), SECONDS, json.dumps(message))
        if ended.code is None:
            return f"no answer in {SECONDS} seconds"
        return (short(ended.output) or f"exit code {ended.code}") if ended.code else None


def configured() -> list[Target]:
    notify = read_file(path).get("notify", {}) if os.path.exists(path := paths.user_config()) else {}
    urls = enumerate(notify.get("urls", []), 1)
    targets = [Target(f"URL {number} ({_scheme(url)})", url=url) for number, url in urls]
    return [*targets, Target("the command", command=notify["command"])] if "command" in notify else targets


def as_json(note: Note) -> dict[str, object]:
    return {field: getattr(note, field) for field in ("event", "project", "run", "title", "body", "command")}


def as_apprise(note: Note, url: str | None) -> dict[str, object]:
    lines = [note.body, f"Project: {note.project}", note.run and f"Run: {note.run}", note.command]
    title = f"{os.path.basename(note.project)}: {note.title}"
    return {"url": url, "title": title, "body": "\n".join(filter(None, lines))}


def _scheme(url: str) -> str:
    return url.partition("://")[0] if "://" in url else "no scheme"


def _send_by_apprise() -> None:
    """The message comes as JSON on stdin, so that the URL's secret stays out of the process list."""
    import apprise

    message = json.load(sys.stdin)
    sender = apprise.Apprise()
    if not sender.add(message["url"]):
        sys.exit("Apprise does not understand this URL")
    logging.basicConfig(level=logging.WARNING, format="%(message)s")  # Apprise gives its reasons only in its log
    if not sender.notify(title=message["title"], body=message["body"], body_format=apprise.NotifyFormat.TEXT):
        sys.exit(1)


if __name__ == "__main__":
    _send_by_apprise()
