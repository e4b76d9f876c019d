import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoprule.core import plan
from stoprule.messages import plans


def boxes(text, unit="item"):
    return [("x " if item.ticked else "") + item.title for item in plan.read(text, unit).items]


def remarks(text):
    return [(remark.kind, remark.line, *remark.boxes) for remark in plan.read(text).remarks]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [ ] a\n* [x] b\n+ [X] c\n1. [ ] d\n12) [ ] e", ["a", "x b", "x c", "d", "e"]),
        ("\ufeff- [ ] a\r\n- [x] b\r\n", ["a", "x b"]),
        ("- [] a\n-[ ] b\n- [ x] c\n-\t[\u00a0]  d\n- [~] e", ["a", "b", "x c", "d", "e"]),
        ("- [-] a\n- [>] b\n- [!] c\n- [?] d\n- [/] e\n- [⚠️] f\n- [WIP] g\n- [✅] h", [*"abcdefg", "x h"]),
        ("- [P] runs in parallel\n- [1] a source\n- [x](https://example.com)\n[]string\n- [ ][P] a", ["[P] a"]),
        ("[ ] a\n> - [ ] b\n## [ ] c\n- ☐ d\n- ☑ e\n- \\[ \\] f\n1.2 [ ] g", [*"abcd", "x e", *"fg"]),
        ("- [pending] a\n- ⬜ b\n- [ ](optional) c\n- [??] d\n- [...] more", ["a", "b", "(optional) c", "d"]),
        ("- [ ]\n  a\n- [ ] [b](c)", ["a", "[b](c)"]),
        ("- [ ] a\n  - [ ] detail\n\t- [x] detail\n\n    more\n - [ ] b", ["a", "b"]),
        ("1. [ ] a\n  - [ ] detail", ["a"]),
        ("- Backend\n    - [ ] a\n    - [x] b\n- Frontend\n  1. [ ] c", ["a", "x b", "c"]),
        ("<verification>\n- [ ] a\n</verification>", ["a"]),
        ("```md\n- [ ] no\n~~~\n```\n- [ ] a\n~~~~\n~~~\n- [ ] no\n~~~~", ["a"]),
        ("- [ ] a\n  ```\n- [ ] no\n  ```\n- [ ] b", ["a", "b"]),
        ("<action>\n```sh\n\nmake\n```\n</action>\n\n- [ ] a", ["a"]),
        ("- [ ] a\n```markdown\n```sh\nmake\n```\n- [ ] no\n```\n- [ ] b\n```sh\nmake\n```\n- [ ] c", [*"abc"]),
        ("- [ ] a\n```markdown\n```\nmake\n```\n```\n- [ ] b", ["a", "b"]),
        ("Like this:\n\n    - [ ] no\n\n- [ ] a", ["a"]),
        ("<!--\n- [ ] no\n-->\n<!-- - [ ] no -->\n- [ ] a\n```inline``` code\n- [ ] b", ["a", "b"]),
    ],
)
def test_plans_as_people_write_them(text, expected):
    assert boxes(text) == expected
    assert not plan.read(text).unclear


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [x] a\n```sh\nmake\n- [ ] b", [("unclosed", 2, 4)]),
        ("- [x] a\n<!--\n- [ ] b", [("unclosed", 2, 3)]),
        ("- [x] a\n```py\n- [ ] b\n```sh\nmake\n```\n```", [("unclear_fence", 2, 3)]),
        ("- [x] a\n```\nmake\n- [ ] b\n```\nmake\n```", [("unclear_fence", 2, 4)]),
        ("- [x] a\n\n| b | [ ] |\n- c [ ]", [("misplaced_box", 3), ("misplaced_box", 4)]),
        ("- [x] a\n\n| b | [-] |", [("misplaced_box", 3)]),
        ("- [x] a\n## Task 2: Add DONE state\n## Task 3: Show ✓ on rows", [("task_without_box", n) for n in (2, 3)]),
        ("## Task 1: a\n- [x] a\n## Task 2: b\nDo it.", [("task_without_box", 3)]),
        ("## Phase 1\n### Tests\n- [x] a\n## Phase 2\n## Notes\n### Phase 9", [("task_without_box", 4)]),
        ('<task type="auto">\n</task>\n<task>\n- [x] a\n</task>', [("task_without_box", 1)]),
    ],
)
def test_work_that_is_not_understood_makes_a_plan_unclear(text, expected):
    assert remarks(text) == expected
    assert plan.read(text).unclear


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [x] a\n  - [ ] b\n  - [x] c\n  - [-] d", [("ticked_over_open", 1, 2, 4)]),
        ("- [x] a\n```md\n- [ ] b\n```\n\n    - [ ] c", [("example", 2, 3), ("example", 6, 6)]),
        ("- [x] a\n- [ ]\n- [o] b\nKey: [ ] is open", [("not_a_box", 2), ("not_a_box", 3), ("not_a_box", 4)]),
        ("- [x] a\n- [stuck] b\n- [US1] c\n\n| d | ⬜ |", [("not_a_box", 2), ("not_a_box", 5)]),
        ("- [x] a\n## Task 2: b ✅\n## Task 3: ✅ c\n## Task 4: d — DONE\n## Task 5: e ✅ Complete (May)", []),
        ("Steps use `- [ ]`.\n- [P] means parallel\n- [x] a", []),
        ("- [x] Task 1: a\n- [x] 2. b\n## Task 1\n## Task 2\n## Task 3 (done)\n## Task list", []),
    ],
)
def test_what_only_looks_like_work_gets_a_warning_at_most(text, expected):
    assert remarks(text) == expected
    assert not plan.read(text).unclear


TASKS = """\
---
kind: plan
# not a heading
---
- [ ] Branch
# Shop
## Task 1: Table
Edit `db.py`.
- [x] Step 1
- [ ] Step 2

```py
\tcreate()
```
### Criteria
- [ ] It loads
##\u00a0Task 2: Form
- [x] Step 1
## Notes
Prose.
"""


def test_an_item_has_its_headings_and_all_the_text_up_to_the_next():
    item = plan.read(TASKS).items[2]
    assert (item.number, item.line, item.last_line, item.headings) == (3, 10, 14, ["Shop", "Task 1: Table"])
    assert (item.intro, item.details) == ("Edit `db.py`.", ["```py", "\tcreate()", "```"])


def test_a_heading_unit_is_a_task_with_every_box_under_it():
    assert boxes(TASKS, "heading") == ["Branch", "Task 1: Table", "x Task 2: Form"]
    _, table, form = (read := plan.read(TASKS, "heading")).items
    assert (table.headings, table.details[-1], form.details, read.boxes) == (
        ["Shop"],
        "- [ ] It loads",
        ["- [x] Step 1"],
        5,
    )


def test_heading_units_are_suggested_for_small_steps_only():
    steps, phases = (f"## {word} 1\n- [ ] a\n- [ ] b\n## {word} 2\n- [ ] a\n- [ ] b" for word in ("Task", "Phase"))
    assert "--unit heading" in plans.warnings(plan.read(steps))[0]
    assert not plans.warnings(plan.read(steps, "heading")) + plans.warnings(plan.read(phases))


def test_a_long_unit_is_cut_only_with_a_word_to_the_person_and_the_session():
    read = plan.read("- [ ] a\n" + "  words\n" * 5000 + "- [ ] b", file="PLAN.md")
    long, brief = ("\n".join(plans.unit_text("PLAN.md", item)) for item in read.items)
    assert len(long) < 13_000 and "lines 1-5001" in long and brief == "b"
    assert [warning[:14] for warning in plans.warnings(read)] == ["PLAN.md line 1"]


LINES = ["- [ ] a", "  - [ ] a", "     - [-] a", "- [x] a", "1. [ ] a", "- a", "```", "```md", "  ```sh", "~~~"]
LINES += ["<!--", "-->", "<div>", "# Task 1", "### a", "---", "", "a", "> a", "> ```"]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(LINES), max_size=14), st.sampled_from(["item", "heading"]))
def test_every_open_box_is_in_an_open_unit_or_named_in_a_remark(lines, unit):
    read = plan.read("\n".join(lines), unit)
    covered = {line for item in plan.unticked(read.items) for line in range(item.line, item.last_line + 1)}
    covered |= {line for remark in read.remarks for line in (remark.line, *remark.boxes)}
    assert {number for number, line in enumerate(lines, 1) if "[ ]" in line or "[-]" in line} <= covered


def test_a_plans_records_load_without_the_markdown_parser():
    code = "import sys, stoprule.core.plan; sys.exit('markdown_it' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
