"""What `status` shows of a plan's run, here and on a teammate's machine."""

import json
import time

import msgspec

from stoprule.cli.status_text import say_question, say_run, show
from stoprule.service.views import StatusView
from stoprule.team import view


def test_status_shows_who_asks_what_is_parked_and_where_what_is_at_work_and_the_flags(shop, capsys):
    shop.plan("Ask Red Empty Slow")
    ask = "touch draft; stoprule blocked raise money 'Buy it?'"
    shop.agents(Ask=ask, Red="touch bad; land", Empty="claim", Slow="hang")
    shop.start("--keep-going")
    shop.hanging("Slow")
    found = shop.world.json("status")
    assert msgspec.convert(found, StatusView) == found
    asks, red = (unit["worktree"] for unit in found["runs"][0]["parked"])
    needs, _, at_work, flags = shop.world.stoprule("status", COLUMNS="80").stdout.split("\n\n")
    assert f'parked   unit 1 "Ask"\n    files    {asks}\n' in needs
    assert 'night: unit 2 "Red", parked (code)' in needs and f"files    {red}\n" in needs
    assert at_work == 'At work\n  night: unit 4 "Slow", session 1'
    assert flags == "Flags\n  night: unit 3, no_change: It changed nothing but its tick.\n"

    later = ("at_work", "flags", "landing_branch", "unmerged", "stage", "sessions", "worktree", "added")
    old = json.loads(json.dumps(found), object_hook=lambda doc: {key: doc[key] for key in doc if key not in later})
    for table, name in (("runs", "night"), ("holds", "H1")):  # as a machine with 0.2.0 sends them to the ledger
        doc = json.dumps(old[table][0] | {"needs_a_person": False})
        row = {"doc": doc, "name": name, "machine": "old", "project": "shop", "seen": time.time()}
        old[table] = [view._filled(table, view._shown(table, row, 0, time.time()))]
    show(old, False), say_run(old["runs"][0]), say_question(old["holds"][0])
    assert capsys.readouterr().out.count('night@old: unit 2 "Red", parked (code)') == 2


def test_work_that_is_not_merged_needs_you_until_you_merge_it(shop):
    shop.plan("A")
    shop.run("--no-merge")
    said = shop.world.stoprule("status").stdout
    assert said.startswith("Needs you\n  night: not merged") and "`git merge stoprule-run/night`" in said
    shop.git("merge", "-q", "stoprule-run/night")
    assert "not merged" not in shop.world.stoprule("status").stdout
