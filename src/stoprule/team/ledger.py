"""The connection to the ledger, and every query on it. Times are seconds on the server's clock."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import threading
from collections.abc import Iterator
from typing import Any, Literal

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from stoprule import __version__
from stoprule.core.records import TeamMessage
from stoprule.core.team import SILENCE
from stoprule.detect.redact import safe
from stoprule.store.prune import HISTORY_DAYS
from stoprule.system import platform
from stoprule.team import BAD_URL, LedgerFault, TeamConfig, schema
from stoprule.text import short

Row = dict[str, Any]
RecordTable = Literal["runs", "blockers", "holds"]

RECORD_TABLES: tuple[RecordTable, ...] = ("runs", "blockers", "holds")
PATIENCE = 20.0  # seconds for one transaction
MOST = 1000  # records of one kind in one reading
MOST_EVENTS = 500_000
_DEFAULTS = {"connect_timeout": "5", "application_name": "stoprule", "client_encoding": "utf8"}
_NOT_UTF8 = (
    "The ledger's database has the encoding {}, which cannot store every text; make one with "
    "`createdb --encoding=UTF8 --template=template0 NAME`."
)
_DOC = "left(doc::text, 100000) AS doc"  # as text, so that one bad row cannot fail the whole query
_OF_PROJECT = "(%(project)s::text IS NULL OR project = %(project)s)"


def _seconds(*columns: str) -> str:
    return ", ".join(f"date_part('epoch', {column}) AS {column}" for column in columns)


class Ledger:
    """It connects when it is first used, and again after a fault. Queries go inside `transaction`."""

    def __init__(self, config: TeamConfig) -> None:
        try:
            self._options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(config.url)
        except (psycopg.Error, UnicodeError):
            raise LedgerFault(BAD_URL) from None  # libpq's message would quote the password
        if self._options.get("sslrootcert", os.environ.get("PGSSLROOTCERT")) == "system":
            # The OpenSSL in psycopg's wheel looks for the system's authorities in a folder that no system has.
            self._options |= {"sslrootcert": platform.trusted_certificates(), "sslmode": "verify-full"}
        self.config, self.now, self.is_listening = config, 0.0, False
        self._connection: psycopg.Connection[Row] | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self.is_listening = None, False

    @property
    def _db(self) -> psycopg.Connection[Row]:
        if not self._connection:
            # A transaction pooler cannot keep prepared statements.
            self._connection = psycopg.connect(
                **self._options, autocommit=True, row_factory=dict_row, prepare_threshold=None
            )
        return self._connection

    @contextlib.contextmanager
    def _guarded(self, patience: float) -> Iterator[None]:
        """A server that has frozen still acknowledges packets, so no setting of libpq's would end the wait."""
        try:
            with socket.socket(fileno=os.dup(self._db.fileno())) as wire:
                alarm = threading.Timer(patience, _cut, [wire])
                alarm.daemon = True
                alarm.start()
                try:
                    yield
                finally:
                    alarm.cancel()
        except psycopg.Error as error:
            fault = LedgerFault(self._explain(error))
            self.close()
            raise fault from None

    def _explain(self, error: psycopg.Error) -> str:
        if isinstance(error, psycopg.errors.UndefinedTable):
            return "The ledger has no tables yet; run `stoprule team init`."
        is_about_a_character = error.sqlstate in ("22P05", "0A000")  # SQL_ASCII gives the second
        if is_about_a_character and self._encoding() != "UTF8":
            return _NOT_UTF8.format(self._encoding())
        text = str(error).partition("\n")[0]
        text = short(safe(text.replace(password, "***") if (password := self._options.get("password")) else text), 300)
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return f"The ledger refuses this role ({text}); have its owner grant what docs/ledger.md lists."
        return f"The ledger cannot be used ({text}); check the server and the URL."

    def _encoding(self) -> str | None:
        return self._db.info.parameter_status("server_encoding")

    @contextlib.contextmanager
    def transaction(self, patience: float = PATIENCE) -> Iterator[None]:
        with self._guarded(patience), self._db.transaction():
            row = self._one(
                "SELECT max(number) AS number, date_part('epoch', clock_timestamp()) AS now FROM stoprule.version"
            )
            if _readable(row["number"]) < len(schema.STEPS):
                raise LedgerFault("The ledger is older than this stoprule; run `stoprule team init` to upgrade it.")
            self.now = row["now"]
            yield

    def migrate(self) -> int:
        """Returns how many steps it took."""
        with self._guarded(3600), self._db.transaction():
            if self._encoding() != "UTF8":  # `initdb` makes SQL_ASCII in the C locale
                raise LedgerFault(_NOT_UTF8.format(self._encoding()))
            self._db.execute("SELECT pg_advisory_xact_lock(hashtext('stoprule'))")
            # With IF NOT EXISTS it would need the right to make a schema, even if an admin has made this one.
            if not self._one("SELECT to_regnamespace('stoprule') AS found")["found"]:
                self._db.execute("CREATE SCHEMA stoprule")
            if not self._one("SELECT to_regclass('stoprule.version') AS found")["found"]:
                self._db.execute(schema.BEGINNING)
            steps = schema.STEPS[_readable(self._one("SELECT max(number) AS number FROM stoprule.version")["number"]) :]
            for step in steps:
                self._db.execute(step + "; UPDATE stoprule.version SET number = number + 1")
        return len(steps)

    def _all(self, query: str, **values: object) -> list[Row]:
        return self._db.execute(query, values).fetchall()

    def _one(self, query: str, **values: object) -> Row:
        return next(iter(self._all(query, **values)), {})

    # Notices. Each has only a machine's name, a project's name or a message's id; the listener then queries the rest.

    def listen(self) -> None:
        if not self.is_listening:
            with self._guarded(PATIENCE):
                self._db.execute("LISTEN stoprule")
            self.is_listening = True

    def fileno(self) -> int:
        return self._db.fileno()

    def news(self, seconds: float = 0) -> set[str]:
        """What others have announced since the last call. If there is nothing, it waits that long for something."""
        with self._guarded(PATIENCE + seconds):
            notices = list(self._db.notifies(timeout=0))
            if not notices and seconds and select.select([self], [], [], seconds)[0]:
                notices = list(self._db.notifies(timeout=0))
            return {notice.payload for notice in notices if notice.pid != self._db.info.backend_pid}

    def _announce(self, *subjects: str) -> None:
        self._all("SELECT pg_notify('stoprule', each) FROM unnest(%(subjects)s::text[]) each", subjects=[*subjects])

    # Pushing.

    def sign_in(self, machine: str, known: list[str], token: str) -> Literal["new", "known", "taken"]:
        """Swap the machine's token for a fresh one. If the ledger's is not in `known`, another store has the name."""
        self._db.execute(  # a silent machine's claims have lapsed, so they go to the back of the queue
            f"""UPDATE stoprule.blockers SET claimed = now() WHERE claimed IS NOT NULL AND machine = (SELECT machine
            FROM stoprule.machines WHERE machine = %(machine)s AND seen < now() - interval '{SILENCE} s')""",
            {"machine": machine},
        )
        row = self._one(
            """INSERT INTO stoprule.machines AS old VALUES (%(machine)s, session_user, %(release)s, now(), %(token)s)
            ON CONFLICT (machine)
            DO UPDATE SET role = session_user, release = %(release)s, seen = now(), token = %(token)s
            WHERE old.token = ANY(%(known)s) RETURNING xmax = 0 AS is_new""",
            machine=machine,
            release=__version__,
            token=token,
            known=known,
        )
        return "taken" if not row else "new" if row["is_new"] else "known"

    def add_events(self, machine: str, store: str, ahead: float, rows: list[Row]) -> None:
        """`ahead` is how far the server's clock is ahead of the machine's. An event that is there already stays."""
        self._db.execute(
            """INSERT INTO stoprule.events
            SELECT %s, to_timestamp(at + %s), project, kind, rule, session, run, data, %s, id, at
            FROM json_to_recordset(%s)
            AS new (id bigint, at float8, project text, kind text, rule text, session text, run bigint, data jsonb)
            ON CONFLICT DO NOTHING""",
            [machine, ahead, store, json.dumps(rows)],
        )

    def put_records(self, machine: str, table: RecordTable, rows: list[Row]) -> None:
        """A claim or a stop keeps the time at which it first arrived, so that no machine's clock decides the order."""
        stamps = ("claimed", "stopped") if table == "blockers" else ()
        stamped = "".join(f", CASE WHEN {name} THEN clock_timestamp() END" for name in stamps)
        kept = "".join(
            f", {name} = CASE WHEN excluded.{name} IS NOT NULL THEN coalesce(old.{name}, excluded.{name}) END"
            for name in stamps
        )
        self._db.execute(
            f"""INSERT INTO stoprule.{table} AS old
            SELECT %s, number, project, name, state, is_over, to_timestamp(changed), doc {stamped}
            FROM json_to_recordset(%s) AS new (number bigint, project text, name text, state text, is_over boolean,
                changed float8, doc jsonb, claimed boolean, stopped boolean)
            ON CONFLICT (machine, number) DO UPDATE SET project = excluded.project, state = excluded.state,
                is_over = excluded.is_over, changed = excluded.changed, doc = excluded.doc {kept}
            WHERE old.state != 'moved' OR excluded.changed > old.changed""",
            [machine, json.dumps(rows)],
        )
        if stamps:
            self._announce(*{row["project"] for row in rows})

    def prune(self) -> None:
        old = f"now() - interval '{HISTORY_DAYS} days'"
        gone = f"machine IN (SELECT machine FROM stoprule.machines WHERE seen < {old})"
        conditions: dict[str, str] = {
            "events": f"ctid = ANY(ARRAY(SELECT ctid FROM stoprule.events WHERE at < {old} LIMIT 100000))",
            "messages": f"sent < {old}",
            **dict.fromkeys(map(str, RECORD_TABLES), f"is_over AND changed < {old} OR {gone}"),
            "machines": f"seen < {old}",
        }
        for table, condition in conditions.items():
            self._db.execute(f"DELETE FROM stoprule.{table} WHERE {condition}")

    # Messages. They are read by their state and never by a cursor, which would miss one that commits late.

    def send(self, message: TeamMessage) -> str | None:
        """Returns why it cannot be sent. Sending it again changes nothing."""
        if self._one("SELECT id FROM stoprule.messages WHERE id = %(id)s", id=message.id):
            return None
        found = self._all(f"SELECT DISTINCT project FROM {_target(message)}", **message.fields())
        found = [row for row in found if row["project"] == message.project] or found
        if len(found) != 1:
            what = "more than one" if found else "no"
            return f"{message.machine} has {what} {message.target}; `stoprule status --team` shows the ids."
        self._announce(message.machine, found[0]["project"])
        added = self._one(
            """INSERT INTO stoprule.messages (id, project, machine, target, verb, text)
            VALUES (%(id)s, %(project)s, %(machine)s, %(target)s, %(verb)s, %(text)s)
            ON CONFLICT DO NOTHING RETURNING id""",
            **message.fields() | {"project": found[0]["project"]},
        )
        return None if added else f"An answer to {message.target} is already waiting; to correct it, add --replace."

    def age(self, message: TeamMessage) -> float:
        """The seconds since the record that it is about last changed."""
        row = self._one(f"SELECT {_seconds('changed')} FROM {_target(message)}", **message.fields())
        return max(0.0, self.now - row.get("changed", self.now))

    def inbox(self, machine: str) -> list[Row]:
        return self._messages("machine = %(machine)s AND outcome IS NULL", machine=machine)

    def outcomes(self, ids: list[str]) -> list[Row]:
        return self._messages("id = ANY(%(ids)s) AND outcome IS NOT NULL", ids=ids)

    def take_over(self, machine: str, project: str, run: str, keys: list[str]) -> list[Row]:
        """Messages sent to the machines that had this parked run before, each with the `key` of its question."""
        values = {"machine": machine, "project": project, "run": run, "keys": keys}
        others = "project = %(project)s AND machine != %(machine)s"
        asked = f"{others} AND doc->>'key' = ANY(%(keys)s)"
        parked = f"{others} AND name = %(run)s AND doc->'parked' != '[]' AND doc->'headless' = 'false'"
        for table, condition in (("holds", asked), ("runs", parked)):
            moved = f"UPDATE stoprule.{table} SET state = 'moved', is_over = true, changed = now()"
            self._db.execute(f"{moved} WHERE NOT is_over AND {condition}", values)
        questions = self._all(f"SELECT machine, name, doc->>'key' AS key FROM stoprule.holds WHERE {asked}", **values)
        keys_of = {(question["machine"], question["name"]): question["key"] for question in questions}
        said = self._messages(
            f"""verb IN ('answer', 'correct') AND applied IS NOT false
                AND (machine, target) IN (SELECT machine, name FROM stoprule.holds WHERE {asked})
            OR verb = 'tell' AND outcome IS NULL AND project = %(project)s AND (machine, target)
                IN (SELECT machine, name FROM stoprule.runs WHERE state = 'moved' AND {parked})""",
            **values,
        )
        return [row | {"key": keys_of.get((row["machine"], row["target"]))} for row in said]

    def _messages(self, condition: str, **values: object) -> list[Row]:
        return self._all(
            f"""SELECT id, author, project, machine, target, verb, left(text, 4001) AS text, applied,
            left(outcome, 1000) AS outcome FROM stoprule.messages WHERE {condition} ORDER BY sent LIMIT {MOST}""",
            **values,
        )

    def settle(self, key: str, applied: bool, outcome: str) -> None:
        update = "UPDATE stoprule.messages SET applied = %s, outcome = %s WHERE id = %s AND outcome IS NULL"
        if self._db.execute(update, [applied, outcome, key]).rowcount:
            self._announce(key[:100])

    # Reading.

    def blockers(self, project: str) -> list[Row]:
        """The unsettled blockers, and the latest fixed ones."""
        select = f"""SELECT machine, number, {_DOC}, {_seconds("seen", "changed", "claimed", "stopped")}
            FROM stoprule.blockers old JOIN stoprule.machines USING (machine) WHERE project = %(project)s"""
        return self._all(
            f"""({select} AND NOT is_over ORDER BY old.changed DESC LIMIT 500)
            UNION ALL ({select} AND is_over AND state = 'resolved' ORDER BY old.changed DESC LIMIT 200)""",
            project=project,
        )

    def records(self, table: RecordTable, project: str | None, since: float) -> list[Row]:
        """For a machine that has not been seen since `since`, only questions are returned."""
        return self._all(
            f"""SELECT machine, project, name, {_DOC}, {_seconds("seen")}
            FROM stoprule.{table} JOIN stoprule.machines USING (machine)
            WHERE {_OF_PROJECT} AND (NOT is_over OR changed > to_timestamp(%(since)s)) AND state != 'moved'
                AND (seen > to_timestamp(%(since)s) OR {table == "holds"})
            ORDER BY is_over, changed DESC LIMIT {MOST}""",
            project=project,
            since=since,
        )

    def events(self, project: str | None, since: float) -> list[Row]:
        """Newest first. Stop events, which are the majority, are left out before `since`."""
        return self._all(
            f"""SELECT machine, number, project, kind, rule, session, run, left(data::text, 100000) AS data,
                {_seconds("at")}
            FROM stoprule.events old WHERE {_OF_PROJECT} AND (at > to_timestamp(%(since)s) OR kind != 'stop')
            ORDER BY old.at DESC LIMIT {MOST_EVENTS}""",
            project=project,
            since=since,
        )

    def moved(self) -> list[Row]:
        """The runs and questions that another machine has taken up."""
        return self._all(
            """SELECT machine, number::text AS id FROM stoprule.runs WHERE state = 'moved'
            UNION ALL SELECT machine, name FROM stoprule.holds WHERE state = 'moved'"""
        )

    def machines(self) -> list[Row]:
        return self._all(
            f"""SELECT machine, role, release, {_seconds("seen")},
                (SELECT count(*) FROM stoprule.runs WHERE machine = old.machine AND NOT is_over) AS runs,
                (SELECT count(*) FROM stoprule.messages WHERE machine = old.machine AND outcome IS NULL) AS messages
            FROM stoprule.machines old ORDER BY old.seen DESC LIMIT {MOST}"""
        )

    def is_live(self, machine: str) -> bool:
        """Whether the machine is likely to be listening."""
        with self.transaction():
            query = "SELECT 1 FROM stoprule.machines WHERE machine = %(machine)s AND seen > now() - interval '150 s'"
            return bool(self._all(query, machine=machine))

    def is_exposed(self) -> bool:
        """Whether the connection crosses a network without TLS."""
        is_local = self._db.info.host.startswith(("/", "@")) or self._db.info.hostaddr in ("127.0.0.1", "::1")
        return not (is_local or self._db.pgconn.ssl_in_use)


def _target(message: TeamMessage) -> str:
    table = "runs" if message.verb == "tell" else "holds" if message.target.startswith("H") else "blockers"
    return f"stoprule.{table} WHERE machine = %(machine)s AND name = %(target)s"


def _readable(version: int | None) -> int:
    if (version or 0) > len(schema.STEPS):
        raise LedgerFault(
            f"The ledger is of format {version}, and this stoprule knows up to {len(schema.STEPS)}; upgrade stoprule."
        )
    return version or 0


def _cut(wire: socket.socket) -> None:
    with contextlib.suppress(OSError):
        wire.shutdown(socket.SHUT_RDWR)
