"""Reading the history."""

from __future__ import annotations

import json
from typing import Any

from stoprule.store.db import Store

_COLUMNS = ("id", "at", "project", "session", "run", "kind", "rule")


def events(
    store: Store, project: str | None = None, since: float = 0.0, name: str | None = None, newest: int = -1
) -> list[dict[str, Any]]:
    """Events, oldest first, each as one flat mapping. `name` is a run's."""
    filters = {"at >= ?": since, "project = ?": project, "json_extract(data, '$.name') = ?": name}
    given = {condition: value for condition, value in filters.items() if value is not None}
    query = f"SELECT {', '.join(_COLUMNS)}, data FROM events WHERE {' AND '.join(given)} ORDER BY id DESC LIMIT ?"
    rows = store.db.execute(query, [*given.values(), newest]).fetchall()
    return [{**json.loads(data), **dict(zip(_COLUMNS, row, strict=True))} for *row, data in reversed(rows)]
