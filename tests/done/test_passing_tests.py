"""closing_lines.json is cut from real runs of three tests that pass, or one of them red, and one that is skipped."""

import json
from pathlib import Path

import pytest

from stoprule.core.passing_tests import Counter, count, found_none, to_pass

REAL = json.loads((Path(__file__).parent / "closing_lines.json").read_text("utf-8"))
# go had two packages of two tests, and without -v it names only packages.
OTHERWISE = {"go": 2, "go red": 1, "go-v": 4, "go-v red": 3, "maven red": None}


def expected(name):
    return OTHERWISE.get(name, 2 if name.endswith("red") else 3)


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_runners_closing_line_is_counted(name, newline):
    assert count(REAL[name].replace("\n", newline).strip()) == expected(name)


@pytest.mark.parametrize("size", [1, 7, 300, 65536])
def test_several_runners_add_up_however_the_output_is_cut(size):
    names = ["pytest", "unittest", "jest", "vitest", "node-spec", "cargo", "maven", "rspec", "go"]
    data, counter = ("x" * 3000 + "\n").join(REAL[name] for name in names).encode(), Counter()
    for start in range(0, len(data), size):
        counter.feed(data[start : start + size])
    assert counter.total == 26


@pytest.mark.parametrize("name", ["pytest", "unittest", "jest", "vitest", "node", "cargo", "rspec", "go", "go-v"])
def test_a_red_test_is_one_that_must_pass(name):
    output = REAL[f"{name} red"]
    assert to_pass({"state": "red", "passed": count(output), "output": output}) == expected(name)


@pytest.mark.parametrize("prefix", ["packages/web test: ", "@acme/web:test: ", "web-1  | "])
def test_a_packages_name_may_come_before_each_line(prefix):
    assert count("".join(prefix + line for line in REAL["vitest"].splitlines(keepends=True))) == 3


@pytest.mark.parametrize(
    ("output", "passed"),
    [
        ("All checks passed!\nSuccess: no issues found in 3 source files", None),
        ('E  assert "3 passed in 0.1s" in output', None),
        ("=== 2 skipped, 1 deselected in 0.01s ===", 0),
        ("1991 passed, 21 skipped, 1 xfailed in 65.20s (0:01:05)", 1991),
        ("Ran 2 tests in 0.1s\n\nFAILED (failures=9)", 0),
        ("Ran 3 tests in 0.1s\n\nOK (expected failures=1)", 2),
        ("ok  \tm/a\t0.002s [no tests to run]\nok  \tm/b\t(cached)", 1),
    ],
)
def test_only_tests_that_passed_are_counted(output, passed):
    assert count(output) == passed


def test_a_file_that_could_not_be_imported_had_a_test_that_must_pass():
    assert to_pass({"state": "red", "passed": 0, "output": "=== 1 error in 0.05s ==="}) == 1


def test_having_no_tests_is_told_from_failing():
    assert found_none("no tests ran in 0.00s")
    assert not found_none("no tests ran in 0.00s\n" + REAL["jest red"])
