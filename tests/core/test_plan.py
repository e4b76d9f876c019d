import subprocess
import sys

import pytest

from stoprule.core import plan


def boxes(text):
    return [("x " if item.ticked else "") + item.title for item in plan.items(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [ ] a\n* [x] b\n+ [X] c\n1. [ ] d\n12) [ ] e", ["a", "x b", "x c", "d", "e"]),
        ("\ufeff- [ ] a\r\n- [x] b\r\n", ["a", "x b"]),
        ("- [] a\n-[ ] b\n- [ x] c\n-\t[\u00a0]  d\n- [~] e", ["a", "b", "x c", "d", "e"]),
        ("- [ ] a\n  - [ ] detail\n\t- [x] detail\n\n    more\n - [ ] b", ["a", "b"]),
        ("- Backend\n    - [ ] a\n    - [x] b\n- Frontend\n  1. [ ] c", ["a", "x b", "c"]),
        ("```md\n- [ ] no\n~~~\n```\n- [ ] a\n~~~~\n~~~\n- [ ] no\n~~~~", ["a"]),
        ("- [ ] a\n  ```\n- [ ] no\n  ```\n- [ ] b", ["a", "b"]),
        ("Like this:\n\n    - [ ] no\n\n- [ ] a", ["a"]),
        ("# Plan\n\n    - [ ] no", []),
        ("<!--\n- [ ] no\n-->\n<!-- - [ ] no -->\n- [ ] a\n```inline``` code\n- [ ] b", ["a", "b"]),
        ("- [x](https://example.com)\n- [1] a source\n- [ ]\ntext [ ] no\n- [ ] [a](b)", ["[a](b)"]),
    ],
)
def test_plans_as_people_write_them(text, expected):
    assert boxes(text) == expected


def test_what_is_nested_in_an_item_is_its_detail():
    first, second = plan.items("- [ ] a\n  why\n\n  - [ ] how\n## Next\nprose\n- [ ] b")
    assert (first.details, second.details, second.number) == (["  why", "", "  - [ ] how"], [], 2)


def test_a_plans_records_load_without_the_markdown_parser():
    code = "import sys, stoprule.core.plan; sys.exit('markdown_it' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
