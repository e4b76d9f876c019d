"""Plans as people write and keep them, under the runner."""

import json

import pytest

TASKS = "# Shop\n## Task 1: Table\n- [ ] Test\n- [ ] Code\n## Task 2: Form\nIn `form.py`.\n- [-] Test\n- [ ] Code\n"
TICK_ALL = r"sed 's/\[.\]/[x]/' PLAN.md >$HOME/ticked; "


def test_an_items_brief_has_its_headings(night):
    night.turns(TICK_ALL + "mv $HOME/ticked PLAN.md; commit")
    assert night.run(*night.plan(TASKS.replace("[ ]", "[x]", 2)))["state"] == "done"
    assert "PLAN.md: Test\nUnder: Shop > Task 2: Form\nThat section begins:\nIn `form.py`.\n" in night.briefs[0]


def test_heading_units_are_kept_with_the_run(night):
    night.turns("tick; tick", "stoprule run pause", TICK_ALL + "mv $HOME/ticked PLAN.md; commit")
    run = night.run(*night.plan(TASKS), "--unit", "heading")
    assert (run["state"], run["plan"]["items"], run["plan"]["ticked"]) == ("paused", 2, 1)
    assert night.run("--host", "claude")["state"] == "done"
    assert "Unit 2 of 2 in PLAN.md: Task 2: Form\nIn `form.py`.\n- [-] Test\n- [ ] Code\n" in night.briefs[2]


def test_a_box_that_an_agent_removes_from_a_heading_stays_in_the_plan(night):
    night.world.configure('unit = "heading"')
    night.turns("printf '# A\n- [x] Test\n' >PLAN.md; commit")
    run = night.run(*night.plan("# A\n- [ ] Test\n- [ ] Code\n"))
    assert run["state"] == "escalated" and "- [ ] Code" in night.world.git("show", "HEAD:PLAN.md")


@pytest.mark.parametrize(
    ("archive", "state"),
    [("mv $HOME/ticked old/2026-plan.md", "done"), ("echo '- [x] A\n- [x] B' >old/PLAN.md", "escalated")],
)
def test_a_plan_that_its_last_unit_ticks_and_archives_in_one_commit_is_done(night, archive, state):
    night.turns(f"{TICK_ALL} mkdir old; {archive}; rm PLAN.md; commit", "true")
    assert night.run(*night.plan("- [x] Form\n- [ ] Logout\n"))["state"] == state
    assert (night.world.project / "PLAN.md").exists() == (state != "done")


def test_a_plan_that_is_archived_too_early_stays_where_it_was(night):
    night.turns("tick; git mv PLAN.md OLD.md; commit", "tick")
    assert night.run(*night.plan())["state"] == "done" and "Unit 2 of 2 in PLAN.md" in night.briefs[1]


def test_an_agents_edit_that_hides_a_box_does_not_land(night):
    night.turns("printf -- '- [x] Form\n```\n- [ ] Logout\n' >PLAN.md; commit", "land")
    assert night.run(*night.plan())["state"] == "done" and "PLAN.md: Logout" in night.briefs[1]
    assert night.world.git("show", "HEAD:PLAN.md") == "- [x] Form\n- [x] Logout\n"


def test_a_ticked_item_over_open_boxes_is_warned_of_at_the_start(night):
    night.turns("true")
    night.run(*night.plan("# A\n- [x] Form\n  - [ ] Test\n"))
    assert "PLAN.md line 2: this box is ticked" in night.last.stderr


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("PLAN.md", "- [ ] Form\n```sh\n- [ ] Logout\n", "PLAN.md line 2: this code block or comment is never closed"),
        ("ignored.md", "- [ ] Form\n", "ignored.md is ignored by git (.gitignore:2:ign*)"),
    ],
)
def test_a_refusal_names_the_line_at_fault(night, file, text, words):
    (night.world.project / ".gitignore").write_text("dist\nign*\n")
    (night.world.project / file).write_text(text)
    done = night.world.stoprule("headless", "login", "--plan", file)
    assert done.returncode == 2 and words in done.stderr


def test_a_dry_run_lists_the_units_and_leaves_nothing(night):
    (night.world.project / "PLAN.md").write_text(TASKS + "- [x] Review\n")
    command = ("headless", "login", "--plan", "PLAN.md", "--dry-run")
    listed = json.loads(night.world.stoprule(*command, "--json").stdout)
    assert listed["units"][3:] == [
        {"title": "Code", "state": "open", "line": 8, "after": [3]},
        {"title": "Review", "state": "done", "line": 9, "after": [4]},
    ]
    assert "--unit heading" in listed["warnings"][0] and "not committed" in listed["warnings"][1]
    assert "    2  open  Task 2: Form  (after 1)\n" in night.world.stoprule(*command, "--unit", "heading").stdout
    assert not night.calls and not night.world.state.exists()


def test_the_summary_names_open_boxes_that_the_agent_ticked_over(night):
    night.turns("tick")
    printed = night.world.stoprule(
        "headless", "login", *night.plan("- [ ] Form\n  - [ ] Fields\n  - [ ] Tests\n")
    ).stdout
    assert "    skipped  open boxes under a ticked unit, on lines: 2-3\n" in printed


def test_a_person_may_remove_a_unit_between_two_starts(night):
    night.turns("stoprule run pause", "tick")
    night.run(*night.plan())
    run = night.run(*night.plan("- [ ] Form\n"))
    assert (run["state"], run["plan"]["items"], len(night.calls)) == ("done", 1, 2)
    assert "Took in your commits" in night.last.stderr


def test_a_packages_run_keeps_its_config_when_it_is_started_again_from_the_root(night):
    plan = night.plan()
    (package := night.world.project / "api").mkdir()
    (package / "stoprule.toml").write_text("keep_going = true")
    night.turns("stoprule run pause", "stoprule run park Later >&2", "land")
    night.world.stoprule("headless", "login", "--plan", f"../{plan[1]}", cwd=package)
    assert [unit["title"] for unit in night.run("--host", "claude")["parked"]] == ["Form"]
