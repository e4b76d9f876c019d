"""Many machines on one ledger, each a process with a store of its own: `python -m tools.fleet FOLDER MACHINES EVENTS`.

Each pushes its events in ten parts, asks one question, and answers those of its two neighbours. It tries again whenever
the ledger is down, and exits when its own question is answered and it knows what came of both its answers. FOLDER has
a clone named `shop`, and STOPRULE_TEAM_URL names the ledger.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable

from stoprule import team
from stoprule.core.events import PhaseEntered
from stoprule.core.records import TeamMessage
from stoprule.service import apply, blockers
from stoprule.store.db import Store
from stoprule.system import git
from stoprule.team.ledger import Ledger
from stoprule.team.sync import Sync

PARTS = 10


def log_events(store: Store, project: str, first: int, count: int) -> None:
    with store:
        for number in range(first, first + count):
            text = f"Step {number} of the login page is done"
            store.log(PhaseEntered(project=project, session=f"session-{os.getpid()}", text=text))


def machine(folder: str, number: int, events: int, names: list[str], wait_for_all: Callable[[], object]) -> None:
    os.environ["STOPRULE_HOME"] = f"{folder}/machine-{number}"
    store, ledger, checkout = Store(), Ledger(team.required()), git.locate(f"{folder}/shop")

    def sync() -> None:
        while True:
            try:
                Sync(store, ledger).run()
                return
            except team.LedgerFault:
                time.sleep(0.5)

    blockers.raise_question(store, checkout, None, "money", f"May machine {number} buy it?")
    sync()
    names[number] = store.memberships.own().machine
    wait_for_all()
    for part in range(PARTS):
        log_events(store, checkout.project, part * events // PARTS, events // PARTS)
        if part in (3, 6):
            to = names[(number + part // 3) % len(names)]
            with store:
                fields = {"machine": to, "target": "H1", "verb": "answer", "text": f"Yes, says {number}"}
                apply(store, TeamMessage(id=f"{number}-{part}", folder=checkout.project, **fields))
        sync()
    wait_for_all()
    sync()  # every answer is in the ledger by now, so this applies or refuses them all
    wait_for_all()
    sync()


def main(folder: str, machines: int, events: int) -> int:
    context = multiprocessing.get_context("fork")
    with context.Manager() as manager:
        names, barrier = manager.list([""] * machines), context.Barrier(machines, timeout=300)
        jobs = [(folder, number, events, names, barrier.wait) for number in range(machines)]
        processes = [context.Process(target=machine, args=job, daemon=True) for job in jobs]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    return max(abs(process.exitcode or 0) for process in processes)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
