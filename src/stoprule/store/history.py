"""Reading the history."""

import functools
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from stoprule.store import sharing
from stoprule.store.db import Store
from stoprule.store.tables import EVENT_COLUMNS
from stoprule.system import git


def events(
    store: Store,
    project: str | None = None,
    since: float = 0.0,
    name: str | None = None,
    newest: int = -1,
    after: int = 0,
) -> list[dict[str, Any]]:
    """Events, oldest first, each as one flat mapping. `name` is a run's."""
    return list(newest_first(store, project, since, name, newest, after))[::-1]


def last_id(store: Store) -> int:
    return int(store.db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])


def newest_first(
    store: Store,
    project: str | None = None,
    since: float = 0.0,
    name: str | None = None,
    most: int = -1,
    after: int = 0,
) -> Iterator[dict[str, Any]]:
    filters = {"id > ?": after, "at >= ?": since, "project = ?": project, "json_extract(data, '$.name') = ?": name}
    given = {condition: value for condition, value in filters.items() if value is not None}
    query = f"SELECT {', '.join(EVENT_COLUMNS)}, data FROM events WHERE {' AND '.join(given)} ORDER BY id DESC LIMIT ?"
    identity, repo = sharing.identity(store), functools.cache(repo_name)
    for *row, data in store.db.execute(query, [*given.values(), most]):
        columns = dict(zip(EVENT_COLUMNS, row, strict=True))
        yield {**json.loads(data), **columns, "store": identity, "repo": repo(columns["project"])}


def repo_name(project: str) -> str:
    """What a project is called on every machine: `owner/name` from its origin's URL, or else its folder's name."""
    url = git.origin_url(project) if git.exists(project) else ""
    if remote := re.match(r"(?:[\w+]+://[^/]+/|[^/]+:(?!//))([^?#]+)", url):  # leaves out the host and any password
        return "/".join(remote[1].strip("/").split("/")[-2:]).removesuffix(".git")
    return os.path.basename((url or project).removesuffix("/.git").rstrip("/")).removesuffix(".git") or project
