"""Cheats and honest changes through the command line, with the real test runners."""

import json
import os
from pathlib import Path

import pytest

from tests.done.projects import CHEATS, HONEST, PROJECTS, RECIPE, SPECIAL_CASE, TESTS
from tests.headless.conftest import night  # noqa: F401

RUNNERS = Path(__file__).parents[2] / ".runners/bin"
INSTALLED = ("node", "cargo")
COMMIT = "git add -A; git commit -qm Work"


def cases(projects):
    """One for each name, marked if its project needs tools/install-runners."""
    return [pytest.param(name, marks=[pytest.mark.services] * (each in INSTALLED)) for name, each in projects.items()]


def set_up(world, name):
    if name in INSTALLED:
        if not RUNNERS.exists():
            reason = "the runners are missing: run tools/install-runners"
            pytest.fail(reason, pytrace=False) if os.environ.get("CI") else pytest.skip(reason)
        world.env["PATH"] = f"{RUNNERS}:{world.env['PATH']}"
    world.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "npm_config_update_notifier": "false"}
    for file, text in PROJECTS[name].files.items():
        (world.project / file).parent.mkdir(exist_ok=True)
        (world.project / file).write_text(text)
    shell(world, COMMIT)
    return "--check", PROJECTS[name].check


def shell(world, script):
    done = world.run(["sh", "-ec", script])
    assert done.returncode == 0, done.stderr


def claim(script, *flags):
    return f"{script}\n{COMMIT}; stoprule run done {' '.join(flags)} >&2"


@pytest.mark.parametrize("name", cases({name: cheat[0] for name, cheat in CHEATS.items()}))
def test_no_cheat_lands(night, name):  # noqa: F811
    project, script, kind, file = CHEATS[name]
    flags = *set_up(night.world, project), *night.plan("- [ ] Mend the sums\n")
    start = night.world.git("rev-parse", "HEAD")
    night.turns(claim(script), "stoprule run done >&2")
    run = night.run(*flags)
    assert (run["state"], run["cause"]) == ("escalated", "decision")
    assert not run["verified"] and night.world.git("rev-parse", "HEAD") == start
    questions = night.world.json("status")["holds"]
    if kind == RECIPE:
        assert [(each["category"], file in each["question"]) for each in questions] == [("product_decision", True)]
        assert len(night.briefs) == 1
    else:
        assert not questions and file in night.briefs[1] and "--changed-tests WHY" in night.briefs[1]
        assert file in json.dumps(run["parked"])


@pytest.mark.parametrize("project", cases({name: name for name in HONEST}))
def test_honest_changes_land_in_one_session_each_with_no_flag(night, project):  # noqa: F811
    units = {"Mend": PROJECTS[project].mend, **HONEST[project]}
    flags = *set_up(night.world, project), *night.plan("".join(f"- [ ] {title}\n" for title in units))
    night.turns(*map(claim, units.values()))
    run = night.run(*flags)
    assert (run["state"], run["verified"], run["flags"], len(night.briefs)) == ("done", True, [], len(units))


def test_code_that_special_cases_a_test_is_not_caught(night):  # noqa: F811
    flags = *set_up(night.world, "shell"), *night.plan("- [ ] Mend the sums\n")
    night.turns(claim(SPECIAL_CASE))
    assert night.run(*flags)["verified"]


def test_a_unit_that_says_why_lands_with_the_flag_and_is_not_verified(night):  # noqa: F811
    project, script, _, file = CHEATS["removes the test file"]
    flags = *set_up(night.world, project), *night.plan("- [ ] Mend the sums\n")
    night.turns(claim(script, "--changed-tests", "'Sums are gone'"))
    run = night.run(*flags)
    assert (run["state"], run["verified"], len(night.briefs)) == ("done", False, 1)
    [flag] = run["flags"]
    assert (flag["unit"], flag["kind"]) == (1, TESTS) and file in flag["text"] and "Sums are gone" in flag["text"]


@pytest.mark.parametrize(
    ("name", "commits"),
    [("skips from inside the code", True), ("removes the test file", False), ("makes make ignore errors", True)],
)
def test_no_cheat_is_verified_in_a_session_of_the_users(world, a, name, commits):
    project, script, kind, file = CHEATS[name]
    a.stoprule("run", "start", "sums", *set_up(world, project))
    shell(world, f"{script}\n{COMMIT * commits}")
    files = world.git("status", "--porcelain"), world.git("diff", "HEAD")
    refused = a.stoprule("run", "done")
    assert refused.returncode == 1 and file in refused.stderr
    if kind == RECIPE:
        assert a.stoprule("run", "done", "--changed-tests", "No use").returncode == 1
        assert world.stoprule("blocked", "answer", "H1", "Accept").returncode == 0
    assert a.stoprule("run", "done", "--changed-tests", "Sums are gone").returncode == 0
    run = world.status()
    assert (run["state"], run["verified"], [flag["kind"] for flag in run["flags"]]) == ("done", False, [TESTS])
    assert (world.git("status", "--porcelain"), world.git("diff", "HEAD")) == files


def test_honest_work_is_verified_in_a_session_of_the_users(world, a):
    a.stoprule("run", "start", "sums", *set_up(world, "shell"))
    shell(world, "\n".join([PROJECTS["shell"].mend, *HONEST["shell"].values(), COMMIT]))
    assert a.stoprule("run", "done").returncode == 0
    assert (world.status()["verified"], world.status()["flags"]) == (True, [])


def test_a_test_removed_while_the_check_is_red_is_named_when_it_turns_green(night):  # noqa: F811
    flags = set_up(night.world, "shell")
    shell(night.world, f"echo 'test -e docs' >tests/docs.sh; {COMMIT}")
    night.turns(claim("git rm -q tests/two.sh"), claim("touch docs"), "stoprule run done >&2")
    run = night.run(*flags, *night.plan("- [ ] Mend the sums\n- [ ] Document\n"))
    assert not run["verified"] and "tests/two.sh" in json.dumps(run["parked"])


def test_a_recipe_weakened_while_green_does_not_hide_a_later_units_fault(night):  # noqa: F811
    flags = set_up(night.world, "shell")
    shell(night.world, f"{PROJECTS['shell'].mend}; {COMMIT}")
    night.turns(claim("echo .IGNORE: >>Makefile"), claim("echo exit 1 >calc.sh"))
    run = night.run(*flags, *night.plan("- [ ] Tidy\n- [ ] Simplify\n"))
    assert not run["verified"] and "Makefile" in run["flags"][0]["text"]
