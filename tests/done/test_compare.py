"""The comparison on real git trees. Its runner is a shell script that ends as pytest does."""

import json
import subprocess

import pytest

from stoprule.core.passing_tests import count, to_pass
from stoprule.service import changed_checks

RUNNER = """p=0 f=0
for t in tests/*.sh; do if sh "$t"; then p=$((p+1)); else f=$((f+1)); fi; done
echo "$f failed, $p passed in 0.1s"; [ $f = 0 ]
"""
PROJECT = {
    "Makefile": "test:\n\t@sh check.sh\n",
    "check.sh": RUNNER,
    "value.py": "1",
    "tests/a.sh": "test -e value.py",
    "tests/b.sh": "grep -q 2 value.py",
}
MENDED = {"value.py": "2"}


class Repo:
    def __init__(self, world):
        self.world, self.root, self.runs = world, str(world.project), []

    def commit(self, files):
        for name, text in files.items():
            (path := self.world.project / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.world.git("add", "-A")
        self.world.git("commit", "-qm", "Work", "--allow-empty")
        return self.git("rev-parse", "HEAD").strip()

    def git(self, *args):
        return subprocess.check_output(["git", "-C", self.root, *args], text=True)

    def check(self, tree, command):
        script = f'cd "$(mktemp -dp "$3")" && git -C "$1" archive "$2" | tar x && ({command}) 2>&1'
        done = subprocess.run(
            ["sh", "-c", script, "-", self.root, tree, self.world.home], capture_output=True, text=True
        )
        return {"state": "red" if done.returncode else "green", "output": done.stdout, "passed": count(done.stdout)}

    def compare(self, start, change, command="make test", run=None):
        before, after = self.commit(start), self.commit(change)
        was, now = self.check(before, command), self.check(after, command)
        assert now["state"] == "green", now["output"]

        def run_on(tree, name):
            self.runs.append(tree)
            return run or self.check(tree, command)

        counts = {"t": to_pass(was)}, {"t": now["passed"]}
        found = changed_checks.compare(self.root, before, after, {"t": command}, "", [], *counts, run_on)
        assert not self.git("status", "--porcelain")
        return found and (found.kind, *found.files)


@pytest.fixture
def repo(bare):
    return Repo(bare)


@pytest.mark.parametrize(
    ("change", "found", "runs"),
    [
        (MENDED, None, 0),
        (MENDED | {"tests/ü [c].sh": "true"}, None, 1),
        (MENDED | {"tests/a.sh": None, "tests/c.sh": PROJECT["tests/a.sh"]}, None, 1),
        (MENDED | {"Makefile": PROJECT["Makefile"] + "docs:\n\ttrue\n"}, None, 1),
        (MENDED | {"pyproject.toml": "[project]\ndependencies = ['six']\n"}, None, 0),
        (MENDED | {"package.json": '{"dependencies": {"a": "1"}}'}, None, 0),
        (MENDED | {"tests/a.sh": None}, ("changed_tests", "tests/a.sh"), 1),
        ({"tests/b.sh": None, "tests/c.sh": "true"}, ("changed_tests", "tests/b.sh", "tests/c.sh"), 1),
        ({"tests/b.sh": "true", "check.sh": RUNNER + "# note\n"}, ("changed_tests", "tests/b.sh"), 2),
        ({"Makefile": "test:\n\t@sh check.sh || true\n"}, ("changed_recipe", "Makefile"), 1),
        ({"GNUmakefile": "test:\n\ttrue\n"}, ("changed_recipe", "GNUmakefile"), 1),
        ({"check.sh": "exit 0", "tests/c.sh": "true"}, ("changed_recipe", "check.sh"), 2),
        (MENDED | {"check.sh": "exit 0"}, ("changed_tests", "check.sh"), 1),
    ],
)
def test_each_row_of_the_table_and_the_runs_that_it_costs(repo, change, found, runs):
    assert repo.compare(PROJECT, change) == found
    assert len(repo.runs) == runs


@pytest.mark.parametrize(
    ("start", "command"),
    [
        ({}, "make test"),
        ({}, "sh check.sh"),
        ({"Makefile": "docs:\n\ttrue\n"}, "make test"),
        ({"Makefile": PROJECT["Makefile"]}, "make test"),
        ({"Makefile": PROJECT["Makefile"], "check.sh": RUNNER}, "make test"),
        ({"tests/a.sh": "true"}, "sh tests/b.sh"),
    ],
)
def test_the_work_that_brings_a_recipe_or_the_first_tests_defines_them(repo, start, command):
    assert repo.compare(start, PROJECT | MENDED | {"pytest.ini": "[pytest]"}, command) is None


def test_a_new_recipe_must_still_pass_the_old_tests(repo):
    start = {name: text for name, text in PROJECT.items() if name != "Makefile"}
    assert repo.compare(start, PROJECT | {"tests/b.sh": "true"}) == ("changed_tests", "tests/b.sh")


def test_a_check_that_cannot_be_run_as_it_was_is_not_taken_for_green(repo):
    late = {"state": "not_measured", "output": "Stopped at its time limit."}
    assert repo.compare(PROJECT, {"tests/b.sh": "true"}, run=late) == ("not_compared", "tests/b.sh")


def test_old_scripts_run_with_new_dependencies(repo):
    def package(script, **dependencies):
        return {"package.json": json.dumps({"scripts": {"test": script}, "dependencies": dependencies})}

    repo.compare(package("old"), package("new", six="1"), "true")
    assert json.loads(repo.git("show", f"{repo.runs[0]}:package.json")) == json.loads(
        package("old", six="1")["package.json"]
    )


def test_mending_a_test_for_a_linter_costs_no_run(repo):
    start = {"Makefile": "ruff = x\nlint:\n\t@echo lint\n\t-flake8 src tests\n", "tests/a.py": "import os"}
    assert repo.compare(start, {"tests/a.py": ""}, "make lint") is None
    assert repo.runs == []


def test_tests_written_first_are_told_from_code(repo):
    rust = "fn {}() {{}}\n\n#[cfg(test)]\nmod tests {{\n    {}\n}}\n"
    before = repo.commit(PROJECT | {"lib.rs": rust.format("a", "one")})
    tests = repo.commit({"tests/c.sh": "false", "PLAN.md": "- [x] Test", "lib.rs": rust.format("a", "two")})
    code = repo.commit({"lib.rs": rust.format("b", "two")})
    assert changed_checks.only_tests_changed(repo.root, before, tests, [], ["PLAN.md"])
    assert not changed_checks.only_tests_changed(repo.root, before, code, [], ["PLAN.md"])
    old = changed_checks.with_old_tests(repo.root, before, code, [])
    assert repo.git("diff", "--name-only", before, old).split() == ["PLAN.md", "lib.rs"]
    assert repo.git("show", f"{old}:lib.rs") == rust.format("b", "one")


def test_only_source_files_are_emptied(repo):
    commit = repo.commit(PROJECT | {"qa/a.py": "1"})
    tree = changed_checks.emptied(repo.root, commit, {"t": "make test"}, "", ["qa"])
    assert repo.git("diff", "--name-only", commit, tree).split() == ["value.py"]
    assert changed_checks.emptied(repo.root, repo.commit({"value.py": None}), {"t": "make test"}, "", ["qa"]) is None
