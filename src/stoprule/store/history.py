"""Reading the history. Whatever shows an event gets it from here, so it is redacted here."""

import functools
import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from stoprule.detect.redact import inert, safe, safe_known
from stoprule.store import sharing
from stoprule.store.db import Store
from stoprule.store.tables import EVENT_COLUMNS
from stoprule.system import git, remotes

# Redacted less: a person's text may contain an id that the agent needs, and names must stay distinct.
_BY_A_PERSON = ("hold_answered", "told", "started")
_NAMES = ("name", "parent", "phase", "ref", "commit", "tree")


def events(
    store: Store,
    project: str | None = None,
    since: float = 0.0,
    name: str | None = None,
    newest: int = -1,
    after: int = 0,
) -> list[dict[str, Any]]:
    """Events, oldest first, each as one flat mapping. `name` is a run's."""
    return list(stream(store, project, since, name, newest, after, newest_first=True))[::-1]


def last_id(store: Store) -> int:
    return int(store.db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])


def stream(
    store: Store,
    project: str | None = None,
    since: float = 0.0,
    name: str | None = None,
    most: int = -1,
    after: int = 0,
    newest_first: bool = False,
) -> Iterator[dict[str, Any]]:
    filters = {"id > ?": after, "at >= ?": since, "project = ?": project, "json_extract(data, '$.name') = ?": name}
    given = {condition: value for condition, value in filters.items() if value is not None}
    order = "id DESC" if newest_first else "id"
    query = f"SELECT {', '.join(EVENT_COLUMNS)}, data FROM events WHERE {' AND '.join(given)} ORDER BY {order} LIMIT ?"
    identity, repo = sharing.identity(store), functools.cache(repo_name)
    for *row, data in store.db.execute(query, [*given.values(), most]):
        columns = dict(zip(EVENT_COLUMNS, row, strict=True))
        details = _redacted(json.loads(data), safe_known if columns["kind"] in _BY_A_PERSON else safe)
        yield {**details, **columns, "store": identity, "repo": repo(columns["project"])}


def _redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {inert(key): _redacted(each, inert if key in _NAMES else redact) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, redact) for each in value]
    return _text(value, redact) if isinstance(value, str) else value


@functools.lru_cache(4096)  # most texts recur
def _text(text: str, redact: Callable[[str], str]) -> str:
    return redact(text)


def newest_first(store: Store, project: str | None) -> Iterator[dict[str, Any]]:
    return stream(store, project, newest_first=True)


def repo_name(project: str) -> str:
    """What a project is called on every machine: `owner/name` from its origin's URL, or else its folder's name."""
    url = remotes.origin(project) if git.exists(project) else ""
    if remote := re.match(r"(?:[\w+]+://[^/]+/|[^/]+:(?!//))([^?#]+)", url):  # leaves out the host and any password
        return "/".join(remote[1].strip("/").split("/")[-2:]).removesuffix(".git")
    return os.path.basename((url or project).removesuffix("/.git").rstrip("/")).removesuffix(".git") or project
