"""A throw-away PostgreSQL on a socket file and, with TLS, on loopback, for the tests and the benchmark."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from tools.certificate import for_loopback

BIN = Path(__file__).parents[1] / ".services/bin"
MISSING = None if (BIN / "postgres").exists() else "PostgreSQL is missing: run tools/install-services"
# PostgreSQL refuses to run as root, so root gives it a user namespace in which it has another id.
_AS_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] if os.getuid() == 0 else []


class Postgres:
    """The role `owner` needs no password, and any other role does."""

    def __enter__(self) -> Postgres:
        self.folder = Path(tempfile.mkdtemp(prefix="pg-", dir="/tmp"))  # a socket's path has to be short
        self.data, self.process = self.folder / "data", None
        options = ["--username=owner", "--no-sync", "--encoding=UTF8", "--locale=C", "--auth=trust"]
        subprocess.run([*_AS_USER, BIN / "initdb", *options, self.data], check=True, capture_output=True, env=self._env)
        rules = ["local all owner trust", "local all all scram-sha-256", "hostssl all owner 127.0.0.1/32 trust"]
        (self.data / "pg_hba.conf").write_text("\n".join(rules))
        self.certificate, _ = for_loopback(self.data)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)

    @property
    def _env(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"], "LC_ALL": "C"}

    def url(self, database: str = "postgres", role: str = "owner") -> str:
        return f"postgresql://{role}@/{database}?host={self.folder}&port={self.port}"

    def new_database(self) -> str:
        self.sql(f"CREATE DATABASE {(name := 'ledger_' + uuid.uuid4().hex[:8])}")
        return name

    def sql(self, query: str, *values: object, database: str = "postgres") -> list[tuple[Any, ...]]:
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as db:
            cursor = db.execute(query, values or None)
            return cursor.fetchall() if cursor.description else []

    def start(self) -> None:
        import psycopg

        argv = [*_AS_USER, BIN / "postgres", "-D", self.data, "-k", self.folder]
        argv += ["-h", "127.0.0.1", "-p", str(self.port), "-c", "ssl=on"]
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            if not self.process or self.process.poll() is not None:  # it exits while its killed workers linger
                with open(self.folder / "log", "ab") as log:
                    self.process = subprocess.Popen(argv, stdout=log, stderr=log, env=self._env)
            with contextlib.suppress(psycopg.OperationalError):
                self.sql("SELECT 1")
                return
            time.sleep(0.05)
        raise RuntimeError((self.folder / "log").read_text()[-2000:])

    def kill(self) -> None:
        """As a crash would: the server and all its workers at once."""
        self.signal(signal.SIGKILL)
        self.process.wait()

    def signal(self, number: int) -> None:
        self.process.send_signal(signal.SIGSTOP)  # so that it starts no worker meanwhile
        workers = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True).stdout.split()
        for worker in workers:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(worker), number)
        self.process.send_signal(number)
