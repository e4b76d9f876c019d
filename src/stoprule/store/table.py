"""Records kept as JSON, with a few fields copied into columns so that they can be searched."""

from __future__ import annotations

import json

from stoprule.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from typing import Generic, TypeVar

    R = TypeVar("R", bound=Record)

    class _Of(Generic[R]): ...
else:
    R, _Of = None, {None: object}  # `typing` is too slow an import for the hook


class Table(_Of[R]):
    """Change the records that it hands out, and the transaction saves them. One row is always one object."""

    def __init__(self, db: sqlite3.Connection, name: str, kind: type[R], *columns: str) -> None:
        self.db, self.name, self.kind, self.columns = db, name, kind, ("updated", *columns)
        self.loaded: dict[object, R] = {}
        self.saved: dict[object, str] = {}
        self.now = 0.0

    def where(self, condition: str, *values: object, newest: int = -1) -> list[R]:
        """The matching records, oldest first; with `newest`, only that many of the last."""
        self.save()
        query = f"SELECT id, doc FROM {self.name} WHERE {condition} ORDER BY +id DESC LIMIT {newest}"
        rows = self.db.execute(query, values).fetchall()
        return [self.loaded.get(key) or self.track(self.kind(**json.loads(doc))) for key, doc in reversed(rows)]

    def last(self, condition: str, *values: object) -> R | None:
        return next(iter(self.where(condition, *values, newest=1)), None)

    def get(self, key: object) -> R | None:
        return self.loaded.get(key) or self.last("id = ?", key)

    def __getitem__(self, key: object) -> R:
        if record := self.get(key):
            return record
        raise KeyError(f"{self.name} has no row {key}")

    def add(self, record: R) -> R:
        """Number a new record."""
        key = vars(record)["id"] = self.db.execute(f"INSERT INTO {self.name} DEFAULT VALUES").lastrowid
        self.loaded[key], self.saved[key] = record, ""
        return record

    def track(self, record: R) -> R:
        """Save this record if it changes from now on."""
        key = vars(record)["id"]
        self.loaded[key], self.saved[key] = record, json.dumps(record.fields())
        return record

    def save(self) -> None:
        if not self.db.in_transaction:
            return
        for key, record in self.loaded.items():
            if json.dumps(record.fields()) != self.saved[key]:
                vars(record)["updated"] = self.now
                self.saved[key] = json.dumps(record.fields())
                row = [key, self.saved[key], *(getattr(record, column) for column in self.columns)]
                names, slots = ", ".join(self.columns), ", ".join("?" * len(row))
                self.db.execute(f"REPLACE INTO {self.name} (id, doc, {names}) VALUES ({slots})", row)

    def reset(self, now: float) -> None:
        self.loaded, self.saved, self.now = {}, {}, now
