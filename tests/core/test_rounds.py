import pytest

from stoprule.core import landing
from stoprule.core.gates import fingerprint


def alike(one, other):
    return fingerprint({"test": one}) == fingerprint({"test": other})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("=== 1 failed in 0.12s ===", "== 1 failed in 61.20s =="),
        ("2026-01-02T03:04:05.678Z boom at 9:15:01", "2026-01-03T13:00:00Z boom at 10:02:59"),
        ("--- FAIL: TestForm (12ms)", "--- FAIL: TestForm (1m2.5s)"),
        ('File "/tmp/x1/form.py", line 12', 'File "/var/y/form.py", line 140'),
        ("form.ts(3,4): error TS2322", "form.ts(30,1): error TS2322"),
        ("src/form.rs:3:9\n 3 | let a", "src/form.rs:14:9\n14 | let a"),
        ("<Form at 0x7f3a> pid 41 in 3fa9c1d", "<Form at 0x10bb> pid 977 in 0b77e21"),
        ("job 123e4567-e89b-12d3-a456-426614174000", "job aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"),
    ],
)
def test_times_paths_ids_and_line_numbers_make_no_difference(one, other):
    assert alike(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3 failed", "1 failed"),
        ("3/10 tests passed", "9/10 tests passed"),
        ("assert 4 == 5", "assert 6 == 5"),
        ("FAILED tests/a.py::test_form", "FAILED tests/a.py::test_logout"),
        ("error TS2322", "error TS2345"),
        ("KeyError: 'name'", "TypeError: 'name'"),
    ],
)
def test_counts_values_and_names_do(one, other):
    assert not alike(one, other)


def test_another_check_is_another_failure():
    assert fingerprint({"test": ""}) != fingerprint({"lint": ""})


@pytest.mark.parametrize(
    ("text", "path", "is_named"),
    [
        ("Speed up the Makefile.", "api/Makefile", True),
        ("Drop the slow half of `./bin/test`", "bin/test", True),
        ("Add a test for the form", "bin/test", False),
        ("Edit my-package.json", "package.json", False),
    ],
)
def test_a_unit_names_a_recipe_only_by_its_path_or_a_name_that_is_no_word(text, path, is_named):
    assert landing.names(text, path) == is_named
