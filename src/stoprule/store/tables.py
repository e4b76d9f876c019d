"""One table for each kind of record, with every query on it. A record is JSON, with some fields also in columns."""

from __future__ import annotations

from stoprule.core.records import (
    OPEN_STAGES,
    UNFINISHED,
    Blocker,
    Budget,
    Case,
    Detection,
    DetectionText,
    Helper,
    Membership,
    Note,
    Question,
    Run,
    Session,
    SharedProject,
    Stored,
    TeamMessage,
)
from stoprule.light import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from typing import Generic, TypeVar

    R = TypeVar("R", bound=Stored)

    class _Of(Generic[R]): ...
else:
    R, _Of = None, {None: object}  # `typing` is too slow an import for the hook

EVENT_COLUMNS = ("id", "at", "project", "session", "run", "kind", "rule")
IS_UNFINISHED = f"state IN {UNFINISHED}"
IS_OPEN_DETECTION = f"stage IN {OPEN_STAGES}"
_NO_UNIT = "is_unit = 0"
_IN_PROJECT = "coalesce(?, project) = project"
_IN_BACKLOG = f"""id = :blocker OR state IN ('owned', 'raised') OR (state = 'open' AND project = :project)
    OR id IN (SELECT blocker FROM fires WHERE {IS_OPEN_DETECTION} AND session = :session)"""


class StaleRecord(Exception):
    """A record was changed from a state that is no longer its latest."""


class Table(_Of[R]):
    name: str
    kind: type[R]
    columns: tuple[str, ...] = ()

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._decoded: dict[object, tuple[object, R]] = {}  # by id, the last row that was read, and its record

    def __class_getitem__(cls, kind: object) -> type:
        return cls

    def __getitem__(self, key: object) -> R:
        if record := self.get(key):
            return record
        raise KeyError(f"{self.name} has no row {key}")

    def get(self, key: object) -> R | None:
        return self._last("id = ?", key)

    def all(self) -> list[R]:
        return self._where("1")

    def unpushed(self, most: int, only: str = "1") -> list[R]:
        """The records whose latest version the team's ledger lacks."""
        pushed = f"SELECT version FROM pushed WHERE kind = '{self.name}' AND pushed.id = {self.name}.id"
        return self._where(f"{only} AND version IS NOT ({pushed})", newest=most)

    def last_id(self) -> int:
        """The highest id that has ever been given out."""
        row = self._db.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", [self.name]).fetchone()
        return row[0] if row else 0

    def save(self, record: R, now: float) -> int | None:
        """Returns the number of the row, if it is new. A record with id 0 is given the next free one."""
        current = self.get(record.id) if record.id else None
        if record.version != (current.version if current else 0):
            raise StaleRecord(f"Row {record.id} of {self.name} has changed since it was read.")
        if record == current:
            return None
        doc = {name: value for name, value in vars(record).items() if name not in ("id", "version", "updated")}
        columns = [getattr(record, column) for column in self.columns]
        row = [record.id or None, record.version + 1, now, json.dumps(doc), *columns]
        names, slots = ", ".join(("id", "version", "updated", "doc", *self.columns)), ", ".join("?" * len(row))
        number = self._db.execute(f"REPLACE INTO {self.name} ({names}) VALUES ({slots})", row).lastrowid
        return None if current else number

    def _where(self, condition: str, *values: object, newest: int = -1, **named: object) -> list[R]:
        """The matching records, oldest first; with `newest`, only that many of the last."""
        query = f"SELECT id, version, updated, doc FROM {self.name} WHERE {condition} ORDER BY +id DESC LIMIT {newest}"
        return [self._record(row) for row in reversed(self._db.execute(query, named or values).fetchall())]

    def _record(self, row: tuple[object, int, float, str]) -> R:
        """Decoding is cached: a use case rereads its records in each transaction, and few have changed."""
        key, version, updated, doc = row
        if key not in self._decoded or self._decoded[key][0] != row:
            fields = json.loads(doc) | {"id": key, "version": version, "updated": updated}
            self._decoded[key] = row, self.kind.from_json(fields)
        return self._decoded[key][1]

    def _last(self, condition: str, *values: object) -> R | None:
        return next(iter(self._where(condition, *values, newest=1)), None)


class RunTable(Table[Run]):
    """People see a plan as one run, so a query leaves out units unless it says otherwise."""

    name, kind, columns = "runs", Run, ("project", "name", "state", "owner", "parent", "family", "is_unit")

    def owned_by(self, session: str | None) -> Run | None:
        """The unfinished run or unit that this session owns. A blank id owns nothing."""
        return self._last(f"{IS_UNFINISHED} AND owner = ?", session) if session else None

    def unfinished(self) -> list[Run]:
        return self._where(f"{IS_UNFINISHED} AND {_NO_UNIT}")

    def unfinished_with_units(self) -> list[Run]:
        return self._where(IS_UNFINISHED)

    def named(self, project: str, name: str) -> Run | None:
        """The latest run of that name. No earlier one can be unfinished."""
        return self._last(f"project = ? AND {_NO_UNIT} AND name = ?", project, name)

    def before(self, run: Run) -> Run | None:
        """The previous run of the same name."""
        return self._last(f"project = ? AND {_NO_UNIT} AND name = ? AND id < ?", run.project, run.name, run.id)

    def unfinished_named(self, project: str, name: str) -> Run | None:
        return run if (run := self.named(project, name)) and run.state in UNFINISHED else None

    def latest(self, project: str) -> Run | None:
        return self._last(f"project = ? AND {_NO_UNIT}", project)

    def family(self, run: Run) -> list[Run]:
        """Every run that shares this one's budget."""
        return self._where(f"family = ? AND {_NO_UNIT}", run.family)

    def descendants(self, run: Run) -> list[Run]:
        children = self._where(f"parent = ? AND {_NO_UNIT}", run.id)
        return children + [each for child in children + self.open_units(run) for each in self.descendants(child)]

    def unfinished_children(self, run: Run) -> list[Run]:
        return [child for child in self.descendants(run) if child.state in UNFINISHED]

    def ancestors(self, run: Run) -> list[Run]:
        return [self[run.parent], *self.ancestors(self[run.parent])] if run.parent else []

    def shown(self, run: Run) -> Run:
        """The run that people see: for a unit, its plan's run."""
        return self[run.parent] if run.unit else run

    def units(self, run: Run) -> list[Run]:
        """Every unit that the run's plan has begun."""
        return self._where("parent = ? AND is_unit = 1", run.id)

    def units_at(self, run: Run, state: str) -> list[Run]:
        return self._where("parent = ? AND is_unit = 1 AND state = ?", run.id, state)

    def open_units(self, run: Run) -> list[Run]:
        return self._where(f"parent = ? AND is_unit = 1 AND {IS_UNFINISHED}", run.id) if run.plan else []

    def flagged_units(self, run: Run) -> list[Run]:
        return (
            self._where("parent = ? AND is_unit = 1 AND json_array_length(doc, '$.flags')", run.id) if run.plan else []
        )

    def recent(self, project: str | None, since: float) -> list[Run]:
        return self._where(f"{_NO_UNIT} AND {_IN_PROJECT} AND (updated > ? OR {IS_UNFINISHED})", project, since)

    def unpushed(self, most: int, only: str = _NO_UNIT) -> list[Run]:
        return super().unpushed(most, only)


class BudgetTable(Table[Budget]):
    name, kind = "budgets", Budget


class SessionTable(Table[Session]):
    name, kind, columns = "sessions", Session, ("has_mail", "has_answer", "finished")

    def or_new(self, key: str) -> Session:
        return self.get(key) or Session(id=key)


class HelperTable(Table[Helper]):
    name, kind, columns = "helpers", Helper, ("session", "agent", "name", "running", "owes_report")

    def of_session(self, session: str) -> list[Helper]:
        return self._where("session = ?", session)

    def busy(self, session: str) -> list[Helper]:
        return self._where("session = ? AND (running OR owes_report)", session)

    def called(self, key: str, session: str | None) -> Helper | None:
        """The latest with this id or name: in this session, or with None in any."""
        in_session = "session = ?" if session else "? IS NULL"
        return self._last(f"{in_session} AND ? IN (agent, name)", session, key)


class BlockerTable(Table[Blocker]):
    name, kind, columns = "blockers", Blocker, ("project", "state", "owner_session")

    def in_backlog(self, project: str, session: str | None, blocker: int | None) -> list[Blocker]:
        return self._where(_IN_BACKLOG, project=project, session=session, blocker=blocker)

    def open(self) -> list[Blocker]:
        return self._where("state = 'open'")

    def owned(self) -> list[Blocker]:
        return self._where("state = 'owned'")

    def owned_by(self, helper: Helper) -> list[Blocker]:
        owned = self._where("state = 'owned' AND owner_session = ?", helper.session)
        return [blocker for blocker in owned if blocker.owner_agent == helper.agent]

    def unfixed(self, run: Run) -> list[Blocker]:
        """The blockers that the run's helpers reported and that are neither fixed nor raised to a person."""
        return [blocker for blocker in self._where("state IN ('open', 'owned')") if run.id in blocker.runs]

    def resolved(self, project: str) -> list[Blocker]:
        return self._where("state = 'resolved' AND project = ?", project, newest=200)

    def recent(self, project: str | None, since: float) -> list[Blocker]:
        return self._where(f"{_IN_PROJECT} AND (updated > ? OR state IN ('open', 'owned', 'raised'))", project, since)


class DetectionTable(Table[Detection]):
    name, kind, columns = "fires", Detection, ("project", "session", "blocker", "stage")

    def in_backlog(self, project: str, session: str | None, blocker: int | None) -> list[Detection]:
        of_blockers = f"blocker IN (SELECT id FROM blockers WHERE {_IN_BACKLOG})"
        return self._where(of_blockers, project=project, session=session, blocker=blocker)

    def of_project(self, project: str | None) -> list[Detection]:
        return self._where(_IN_PROJECT, project)


class DetectionTextTable(Table[DetectionText]):
    name, kind = "fire_texts", DetectionText


class QuestionTable(Table[Question]):
    name, kind, columns = "holds", Question, ("project", "state")

    def open(self) -> list[Question]:
        return self._where("state = 'open'")

    def open_for(self, run: Run) -> list[Question]:
        return [question for question in self.open() if run.id in question.runs]

    def open_for_any(self, runs: list[Run]) -> list[Question]:
        keys = {run.id for run in runs}
        return [question for question in self.open() if keys.intersection(question.runs)]

    def of_run(self, run: Run) -> list[Question]:
        return [question for question in self._where("updated >= ?", run.started) if run.id in question.runs]

    def for_a_brief(self, run: Run) -> list[Question]:
        """The questions of the run and its plan, and any others whose answers it has yet to act on."""
        keys = {run.id, run.unit and run.parent}
        return [
            question for question in self.all() if keys.intersection(question.runs) or question.label in run.unheard
        ]

    def recent(self, project: str | None, since: float) -> list[Question]:
        return self._where(f"{_IN_PROJECT} AND (updated > ? OR state = 'open')", project, since)


class NoteTable(Table[Note]):
    name, kind, columns = "notes", Note, ("state", "due")

    def queued(self) -> list[Note]:
        return self._where("state = 'queued'")

    def about(self, subject: str) -> list[Note]:
        return self._where("state != 'cancelled' AND json_extract(doc, '$.about') = ?", subject)

    def with_codes(self) -> list[Note]:
        return self._where("json_array_length(doc, '$.codes')")

    def failed(self, since: float = 0.0) -> list[Note]:
        return [note for note in self._where("state IN ('queued', 'abandoned') AND updated > ?", since) if note.error]


class CaseTable(Table[Case]):
    name, kind, columns = "cases", Case, ("project", "fire")

    def of_project(self, project: str | None) -> list[Case]:
        return self._where(_IN_PROJECT, project)


class SharedProjectTable(Table[SharedProject]):
    name, kind, columns = "shared_projects", SharedProject, ("origin", "visited")

    def or_new(self, project: str) -> SharedProject:
        return self.get(project) or SharedProject(id=project)


class TeamMessageTable(Table[TeamMessage]):
    name, kind, columns = "team_messages", TeamMessage, ("state",)

    def at(self, state: str) -> list[TeamMessage]:
        return sorted(self._where("state = ?", state), key=lambda message: message.updated)

    def latest_sent(self) -> list[TeamMessage]:
        return sorted(self._where("state != 'received'"), key=lambda message: message.updated)[-5:]


class MembershipTable(Table[Membership]):
    name, kind = "memberships", Membership

    def own(self) -> Membership:
        return self.get(1) or Membership()


def has_news(db: sqlite3.Connection, project: str, session: str) -> bool:
    """Whether the backlog can concern this session. For most events it need not even be loaded."""
    query = f"""
        SELECT 1 FROM sessions WHERE id = :session AND has_mail
        UNION ALL SELECT 1 FROM fires WHERE {IS_OPEN_DETECTION} AND session = :session
        UNION ALL SELECT 1 FROM blockers WHERE state = 'owned'
        UNION ALL SELECT 1 FROM blockers WHERE state = 'open' AND project = :project AND instr(doc, :session)
        LIMIT 1"""
    return bool(db.execute(query, {"session": session, "project": project}).fetchall())
