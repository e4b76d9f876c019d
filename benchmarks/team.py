"""Times a team's ledger against a real PostgreSQL on a socket file: `python -m benchmarks.team`."""

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.hook import Process, compare, held_stop, new_stage
from stoprule import team
from stoprule.store.db import Store
from stoprule.testing.stage import StagedSession
from tools import postgres

STOPRULE = str(Path(sys.executable).with_name("stoprule"))


def new_machine(root, name, url):
    stage = new_stage(root, name)
    stage.git("remote", "add", "origin", "https://example.com/acme/shop.git")
    (config := stage.home / ".config/stoprule/config.toml").parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f'[team]\nurl = "{url}"\nmachine = "{name}"\n')
    return stage


def new_ledger(server, root):
    database = server.new_database()
    new_machine(root, database, server.url(database)).stoprule("team", "init").check_returncode()
    return database


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def pushing(server, root, count):
    """A whole sync, with reading and redacting, and then a COPY of the rows that it wrote into the emptied table."""
    import psycopg

    from stoprule.team.ledger import Ledger
    from stoprule.team.sync import Sync
    from tools.fleet import log_events

    database = new_ledger(server, root)
    stage = new_machine(root, "pusher", server.url(database))
    os.environ["HOME"] = str(stage.home)
    with closing(Store()) as store, closing(Ledger(team.required())) as ledger:
        log_events(store, str(stage.project), 0, count)
        started = time.perf_counter()
        assert Sync(store, ledger).run().pushed == count
        ours = time.perf_counter() - started
    with psycopg.connect(server.url(database), autocommit=True) as db:
        with db.cursor().copy("COPY stoprule.events TO STDOUT") as copy:
            data = b"".join(copy)
        db.execute("TRUNCATE stoprule.events")
        started = time.perf_counter()
        with db.cursor().copy("COPY stoprule.events FROM STDIN") as copy:
            copy.write(data)
        bare = time.perf_counter() - started
    print(f"Events a second: {count / ours:,.0f} by sync, {count / bare:,.0f} by COPY, {ours / bare:.1f}x the time")


def server_time(server, root, rounds):
    """What one sync costs the server, on a machine with a run, in a project with 20 open blockers."""
    from stoprule.team.ledger import Ledger
    from stoprule.team.sync import Sync
    from tools.simulation import Simulation

    database = new_ledger(server, root)
    stage = new_machine(root, "worker", server.url(database))
    os.environ["HOME"] = str(stage.home)
    with closing(Ledger(team.required())) as ledger:
        (stage.home / ".config/stoprule/config.toml").unlink()  # so that no notifier takes part
        agent = Simulation(stage, time.time()).agent().start("login")
        for number in range(20):
            agent.blocked(f"stoprule: blocked stage | the stage service on port {4000 + number} is down")
        for _ in range(rounds):
            agent.work(0)
            Sync(agent.store, ledger).run()
    busy = "SELECT active_time FROM pg_stat_database WHERE datname = %s AND numbackends = 0"
    each = until(lambda: server.sql(busy, database))[0][0] / rounds
    print(f"Server time for one sync: {each:.1f} ms, or {60_000 / each:,.0f} syncs a minute on one core")


def waking(server, root, rounds):
    """From starting `blocked answer` on one machine to the exit of the idle session's waiter on the other."""
    database = new_ledger(server, root)
    asker, answerer = (new_machine(root, name, server.url(database)) for name in ("asker", "answerer"))
    session, times = StagedSession(asker, "owner"), []
    session.stoprule("run", "start", "bench").check_returncode()
    command = waiter_command(asker)
    env = asker.env | {"CLAUDE_CODE_SESSION_ID": "owner", "CLAUDE_CODE_SESSION_ATTENDED": "1"}
    payload = json.dumps({"hook_event_name": "Stop", "session_id": "owner", "cwd": str(asker.project)})
    for number in range(rounds):
        session.stoprule("blocked", "raise", "money", f"Buy {number}?").check_returncode()
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["sh", "-c", command], cwd=asker.project, env=env, **pipes) as waiter:
            waiter.stdin.write(payload), waiter.stdin.close()
            query = "SELECT name || '@' || machine FROM stoprule.holds WHERE NOT is_over"
            ((label,),) = until(lambda query=query: server.sql(query, database=database))
            time.sleep(0.5)  # the waiter has to be idle, not starting
            started, argv = time.perf_counter(), [STOPRULE, "blocked", "answer", label, "Yes"]
            with subprocess.Popen(argv, cwd=answerer.project, env=answerer.env, stdout=subprocess.DEVNULL) as answer:
                code = waiter.wait(60)
                times.append(time.perf_counter() - started)
            assert (code, answer.returncode) == (2, 0) and "Yes" in waiter.stderr.read()
        until(lambda query=query: not server.sql(query, database=database))
    verdict = "met" if max(times) < 2 else "MISSED"
    print(f"Answer to wake: median {statistics.median(times):.2f} s, worst {max(times):.2f} s, target 2 s  {verdict}")


def waiter_command(stage):
    groups = json.loads((stage.home / ".claude/settings.json").read_text())["hooks"]["Stop"]
    return next(hook["command"] for group in groups for hook in group["hooks"] if "waiter.sh" in hook["command"])


def team_status(server, root, events):
    database = new_ledger(server, root)
    other, reader = (new_machine(root, f"{name}-{events}", server.url(database)) for name in ("other", "reader"))
    StagedSession(other, "owner").stoprule("run", "start", "bench").check_returncode()
    other.stoprule("team", "sync").check_returncode()
    more = """INSERT INTO stoprule.events SELECT machine, at, project, kind, rule, session, run, data, store, 100 + n, 0
        FROM (SELECT * FROM stoprule.events LIMIT 1) one, generate_series(2, %s) n"""
    server.sql(more, events, database=database)
    server.sql("VACUUM ANALYZE", database=database)
    return Process(reader, [STOPRULE, "status", "--team"], expect=b"bench")


def main(server, root, rounds):
    pushing(server, root, 50_000)
    server_time(server, root, rounds)
    waking(server, root, max(3, rounds // 10))
    print(f"\n{'':<44}{'ms':>8}{'floor ms':>10}{'ratio':>9}{'target':>8}")
    large, small = (team_status(server, root, events) for events in (1_000_000, 1000))
    compare("status --team, 1,000,000 events / 1,000", large, small, 1.1, rounds // 4)
    down = held_stop(new_machine(root, "down", f"postgresql://owner@/ledger?host={root}"))
    up = held_stop(new_machine(root, "up", server.url(new_ledger(server, root))))
    compare("Held stop, server unreachable / reachable", down, up, 1.1, rounds)
    compare("Held stop, server unreachable / no team", down, held_stop(new_stage(root, "alone")), 1.1, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    if missing := postgres.MISSING or (not importlib.util.find_spec("psycopg") and "psycopg is missing"):
        print(f"The team benchmark is skipped. {missing}; `make test-services` sets up all that it needs.")
        sys.exit()
    for name in [name for name in os.environ if name.startswith(("STOPRULE_", "XDG_", "CLAUDE", "PG"))]:
        del os.environ[name]
    folder = Path(tempfile.mkdtemp(prefix="stoprule-bench-"))
    try:
        with postgres.Postgres() as started:
            main(started, folder, options.rounds)
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # each notifier goes with its state folder
