import json
import tracemalloc

from stoprule.cli import log
from stoprule.store import history
from stoprule.store.db import Store

TOKEN = "ghp_" + "a1B2" * 9


def add_events(world, count, **data):
    with Store() as store:
        row = (store.now, str(world.project), json.dumps(data))
        store.db.executemany("INSERT INTO events VALUES (NULL, ?, ?, NULL, NULL, 'parked', '', ?)", [row] * count)
    return store


def test_a_token_and_an_escape_never_leave_the_history(bare):
    add_events(bare, 1, text=f"Use {TOKEN} on \x1b]0;x\x07a.txt", files=[{"name": "\x1b[2Jb.txt", "title": TOKEN}])
    (event,) = bare.json("log")
    assert (event["text"], event["files"]) == ("Use [redacted] on a.txt", [{"name": "b.txt", "title": "[redacted]"}])
    assert "Use [redacted] on a.txt" in bare.stoprule("log").stdout


def test_the_json_is_one_list_oldest_first_however_many_events_it_has(bare):
    assert bare.stoprule("log", "--json").stdout == "[]\n"
    events = history.events(add_events(bare, 3, text="x"))
    assert bare.stoprule("log", "--json").stdout == json.dumps(events, indent=2) + "\n"
    assert [event["id"] for event in bare.json("log", "-n", "2")] == [2, 3]


def test_a_long_history_is_never_in_memory_whole(bare, capfd):
    add_events(bare, 2000, text="word " * 1000)  # 10 MB
    tracemalloc.start()
    log.log.main(["--json", "--all"], standalone_mode=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(json.loads(capfd.readouterr().out)) == 2000 and peak < 3_000_000
