"""PostgreSQL as admins really set it up."""

import re
import ssl
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.services
DOCS = "".join((Path(__file__).parents[2] / f"docs/{page}.md").read_text("utf-8") for page in ("team", "ledger"))
PASSWORD = "quince-jelly"


def test_the_documented_tls_url_trusts_the_systems_authorities_and_no_others(team, monkeypatch):
    query = re.search(r'url = "postgresql://.*(\?.*)"', DOCS)[1]
    ann = team.machine("ann", url=f"postgresql://owner@127.0.0.1:{team.server.port}/{team.database}{query}")
    with pytest.raises(Exception, match="certificate verify failed"):
        ann.sync()
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: SimpleNamespace(cafile=str(team.server.certificate)))
    assert ann.sync()["machine"]


def test_a_database_that_cannot_hold_every_text_is_refused_by_name(team):
    """`initdb` makes such a one in the C locale."""
    team.sql(f"CREATE DATABASE ascii_{team.database} ENCODING 'SQL_ASCII' TEMPLATE template0")
    url = team.server.url(f"ascii_{team.database}")
    ann = team.machine("ann", url=url)
    with pytest.raises(Exception, match=r"encoding SQL_ASCII.*createdb --encoding=UTF8"):
        ann.do("team", "init")

    from stoprule.team import schema

    tables = ["CREATE SCHEMA stoprule", schema.BEGINNING, *schema.STEPS, "UPDATE stoprule.version SET number = 1"]
    team.server.sql(";".join(tables), database=f"ascii_{team.database}")  # as an earlier release would have
    ann.do("blocked", "raise", "money", "Pay 5 €?")
    with pytest.raises(Exception, match="encoding SQL_ASCII"):
        ann.sync()


def test_the_documented_roles_can_do_their_parts_in_a_schema_made_in_advance(team):
    import psycopg

    database = team.server.new_database()
    by_admin, by_owner = re.findall(r"```sql\n((?:CREATE ROLE|GRANT).*?)```", DOCS, re.S)
    team.server.sql(by_admin.replace("CHANGE-ME", PASSWORD), database=database)
    owners, members = (team.server.url(database, f"{role}:{PASSWORD}") for role in ("stoprule_owner", "ann"))
    team.machine("owner", url=owners).do("team", "init")
    with psycopg.connect(owners) as db:
        db.execute(by_owner)
    ann, bob = team.machine("ann", url=members), team.machine("bob", url=team.server.url(database))
    for machine in (ann, bob):
        machine.do("blocked", "raise", "money", "Pay 5 €?")
        machine.sync()
    for sender, other in ((ann, bob), (bob, ann)):
        team.server.sql("UPDATE stoprule.machines SET seen = seen - interval '3 min'", database=database)
        sender.do("blocked", "answer", f"H1@{other.name}", "Yes")
    assert (ann.sync()["received"], bob.newest("holds")["answered_by"]) == (1, "ann")
    with psycopg.connect(members) as db, pytest.raises(psycopg.errors.InsufficientPrivilege):
        db.execute("UPDATE stoprule.messages SET author = 'owner'")


def test_a_project_that_is_shared_late_brings_its_earlier_history(team):
    ann = team.machine("ann", origin=None)
    ann.do("blocked", "raise", "money", "Buy it?")
    ann.do("blocked", "answer", "H1", "Yes")
    assert ann.sync()["pushed"] == 0
    ann.git("remote", "add", "origin", "https://github.com/acme/shop")
    ann.do("blocked", "raise", "money", "And this?")
    assert ann.sync()["pushed"] == team.value("SELECT count(*) FROM stoprule.events") == len(ann.ask("log"))
    assert team.value("SELECT count(*) FROM stoprule.holds") == 2
