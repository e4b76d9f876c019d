"""A team's ledger on PostgreSQL. Each machine still decides from its own store; this only keeps the two in step.

`rows` says what is pushed and checks what is pulled, `ledger` has the SQL, `sync` does one exchange, `link` does one
whenever something changes, and `view` reads the ledger for `status` and `retro`.
"""

from __future__ import annotations

import importlib.util
import os
import re
import shlex
import sys
from dataclasses import dataclass, field

from stoprule.config.read import read_users_table
from stoprule.errors import BadInput, Refusal
from stoprule.system import paths


class LedgerFault(Refusal):
    """The ledger cannot be used now. Everything else goes on without it."""


@dataclass(frozen=True)
class TeamConfig:
    url: str = field(repr=False)
    machine: str = ""
    projects: list[str] = field(default_factory=lambda: ["*"])


def configured() -> TeamConfig | None:
    values = read_users_table("team")
    values["url"] = os.environ.get(paths.TEAM_URL, "").strip() or values.get("url", "").strip()
    return TeamConfig(**values) if values["url"] else None


def required() -> TeamConfig:
    """The team's settings, provided that they can be used."""
    if not (config := configured()):
        raise Refusal(f"No ledger is set; put `url` under [team] in {paths.user_config()}, or set {paths.TEAM_URL}.")
    # With a bare @ or / in the password, libpq would take part of it for the host, and quote that in its errors.
    if not re.fullmatch(r"postgres(ql)?://([^@/]*@)?[^@]*", config.url):
        raise BadInput(BAD_URL)
    if not importlib.util.find_spec("psycopg"):
        raise Refusal(f"A team's ledger needs psycopg, which is the extra `team`; run `{_install_command()}`.")
    return config


BAD_URL = (
    "The ledger's URL is not one that PostgreSQL takes; write postgresql://ROLE:PASSWORD@HOST/DATABASE, with any "
    "@ / % or space in the password percent-encoded."
)


def _install_command() -> str:
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        return "pipx inject stoprule 'psycopg[binary]'"
    pip = "{} -m pip install" if importlib.util.find_spec("pip") else "uv pip install --python {}"
    return f"{pip.format(shlex.quote(sys.executable))} 'psycopg[binary]'"
