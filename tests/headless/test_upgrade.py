"""Runs that release 0.2.0 left unfinished go on with nothing lost. made_by_0_2_0/make.py says what each case is."""

import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from stoprule.store.db import Store

MADE = Path(__file__).parent / "made_by_0_2_0"
BILLING = {
    "groundwork.txt": b"groundwork\n",
    "logo.png": b"\0\377half",
    "shop.txt": b"shop\nbilling\n",
    "tax.txt": b"tax\n",
}
OTHERS = {"import.txt": b"draft\n", "report.txt": b"outline\n", "form.txt": b"form\n"}
USERS = {"mine.txt": b"mine\n", "notes.txt": b"notes\nmy edit\n"}
TIME = re.compile(r"\b(1\d{9}\.\d+|1\.\d+e\+09)")  # in JSON, and in a column


def restore(night, case):
    world = night.world
    shutil.rmtree(world.project)
    world.project.mkdir()
    world.git("init", "-q", "-b", "main")
    world.git("fetch", "-q", "--update-head-ok", str(MADE / f"{case}.bundle"), "refs/*:refs/*")
    night.turns("commit; stoprule run done >&2")
    if case == "pushed":
        return world.git("reset", "-q", "--hard")
    world.git("read-tree", "--reset", "-u", "refs/fixture/disk")
    world.git("read-tree", "refs/fixture/index")
    dump = (MADE / f"{case}.sql").read_text().replace("/home/dev", str(world.home))
    shift = time.time() - 3600 - float(TIME.search(dump)[0])  # it was made an hour ago
    world.state.mkdir(parents=True)
    with closing(sqlite3.connect(world.state / "stoprule.db")) as db:
        db.executescript(TIME.sub(lambda found: str(float(found[0]) + shift), dump))


def on_disk(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file() and file.name != "PLAN.md"}


def landed(world):
    world.git("clone", "-q", "--branch", "stoprule-run/login", ".", "../landed")
    files = on_disk(world.home / "landed")
    assert files.pop("notes.txt") == b"notes\n" and "[ ]" not in (world.home / "landed/PLAN.md").read_text()
    return {name: content for name, content in files.items() if not name.startswith("work-")}


def parked_refs(world):
    return world.git("for-each-ref", "refs/stoprule/parked")


def test_units_parked_by_a_question_a_stall_and_run_park_go_on(night):
    restore(night, "parked")
    world = night.world
    run = world.status()
    assert [(unit["title"], unit["holds"], unit["files"]) for unit in run["parked"]] == [
        ("Billing", ["H1"], 3),
        ("Import", [], 1),
        ("Report", [], 1),
    ]
    assert (run["state"], run["holds"], run["next"]) == (
        "escalated",
        ["H1"],
        'stoprule blocked answer H1 "YOUR ANSWER"',
    )
    assert [note.event for note in Store().notes.all()] == ["hold", "parked"]
    for command, words in {
        "status login": "It needs billing",
        "log": "run_park",
        "retro": "login",
        "review": "Import",
    }.items():
        assert words in world.stoprule(*command.split()).stdout, command
    assert "stoprule headless login --keep-going" in world.stoprule("blocked", "answer", "H1", "The small one").stdout
    run = night.run("--keep-going")
    assert (run["state"], run["unmerged"], len(night.calls), parked_refs(world)) == ("done", None, 3, "")
    assert run["budget"]["dollars"]["used"] == 4.5 and "The small one" in night.briefs[0]
    assert landed(world) == BILLING | OTHERS and (BILLING | USERS).items() <= on_disk(world.project).items()


def test_the_refs_that_it_pushed_go_on_in_a_fresh_clone(night):
    restore(night, "pushed")
    run = night.run("--plan", "PLAN.md", "--keep-going")
    assert ([unit["title"] for unit in run["parked"]], run["holds"][0]["question"]) == (
        ["Billing"],
        "Buy the large plan?",
    )
    assert night.run("--answer", "1", "The small one")["state"] == "done" and "The small one" in night.briefs[-1]
    assert landed(night.world) == BILLING | OTHERS and not parked_refs(night.world)


@pytest.mark.parametrize("case", ["asking", "working", "leaving-unsaved", "leaving", "returning"])
def test_a_unit_with_files_in_the_checkout_goes_on_from_a_copy_and_the_checkout_is_left_alone(night, case):
    restore(night, case)
    world, before = night.world, on_disk(night.world.project)
    removed = world.git("ls-files", "--deleted").split()  # by 0.2.0, which was killed as it set them aside
    if case not in ("working", "returning"):
        assert "run `stoprule headless login" in world.stoprule("blocked", "answer", "H1", "The small one").stdout
    run = night.run("--keep-going")
    assert (run["state"], len(night.calls), "The small one" in night.briefs[0]) == ("done", 1, case != "working")
    assert landed(world) == BILLING and not parked_refs(world)
    merged = {name: content for name, content in (USERS | BILLING).items() if name not in removed}
    kept = before if run["unmerged"] else merged  # git does not fast-forward over files that are in the way
    assert USERS.items() <= kept.items() <= on_disk(world.project).items()


def test_a_tick_that_its_agent_had_yet_to_commit_goes_with_the_unit(night):
    restore(night, "working")
    (night.world.project / "PLAN.md").write_text("- [x] Billing\n")
    assert night.run("--keep-going")["state"] == "done" and landed(night.world) == BILLING
