import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoprule import plan
from stoprule.messages import plan_text


def read(text, unit="item"):
    return plan.read(text, "PLAN.md", unit)


def boxes(text, unit="item"):
    return [("x " if each.done else "") + each.title for each in read(text, unit).units]


def remarks(text):
    return [(remark.kind, remark.line, *remark.boxes) for remark in read(text).remarks]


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
    assert not read(text).unclear


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [x] a\n```sh\nmake\n- [ ] b", [("unclosed", 2, 4)]),
        ("- [x] a\n<!--\n- [ ] b", [("unclosed", 2, 3)]),
        ("- [x] a\n```py\n- [ ] b\n```sh\nmake\n```\n```", [("unclear_fence", 2, 3)]),
        ("- [x] a\n```\nmake\n- [ ] b\n```\nmake\n```", [("unclear_fence", 2, 4)]),
        ("- [x] a\n\n| b | [ ] |\n- c [ ]", [("misplaced_box", 3), ("misplaced_box", 4)]),
        ("- [x] a\n\n| b | [-] |", [("misplaced_box", 3)]),
        (
            "## Task 1\n- [x] a\n## Task 2: Add DONE state\n## Task 3: Show ✓ on rows",
            [("task_without_box", n) for n in (3, 4)],
        ),
        ("# Ideas\nMake it faster.", [("no_units", 1)]),
        ("- [ ] a".encode("utf-16").decode(errors="surrogateescape"), [("not_text", 1)]),
        ("## Task 1: a\n- [x] a\n## Task 2: b\nDo it.", [("task_without_box", 3)]),
        ("## Phase 1\n### Tests\n- [x] a\n## Phase 2\n## Notes\n### Phase 9", [("task_without_box", 4)]),
        ('<task type="auto">\n</task>\n<task>\n- [x] a\n</task>', [("task_without_box", 1)]),
    ],
)
def test_work_that_is_not_understood_makes_a_plan_unclear(text, expected):
    assert remarks(text) == expected
    assert read(text).unclear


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
    assert not read(text).unclear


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
    item = read(TASKS).units[2]
    assert (item.number, item.line, item.last_line, item.headings) == (3, 10, 14, ["Shop", "Task 1: Table"])
    assert (item.intro, item.details) == ("Edit `db.py`.", ["```py", "\tcreate()", "```"])


def test_a_heading_unit_is_a_task_with_every_box_under_it():
    assert boxes(TASKS, "heading") == ["Branch", "Task 1: Table", "x Task 2: Form"]
    _, table, form = read(TASKS, "heading").units
    assert (table.headings, table.details[-1], form.details) == (["Shop"], "- [ ] It loads", ["- [x] Step 1"])


def test_heading_units_are_suggested_for_small_steps_only():
    steps, phases = (f"## {word} 1\n- [ ] a\n- [ ] b\n## {word} 2\n- [ ] a\n- [ ] b" for word in ("Task", "Phase"))
    assert "--unit heading" in plan_text.warnings(read(steps))[0]
    assert not plan_text.warnings(read(steps, "heading")) + plan_text.warnings(read(phases))


def test_a_long_unit_is_cut_only_with_a_word_to_the_person_and_the_session():
    found = read("- [ ] a\n" + "  words\n" * 5000 + "- [ ] b")
    long, brief = ("\n".join(plan_text.unit_text(found, item)) for item in found.units)
    assert len(long) < 13_000 and "lines 1-5001" in long and brief == "b"
    assert [warning[:14] for warning in plan_text.warnings(found)] == ["PLAN.md line 1"]


LINES = ["- [ ] a", "  - [ ] a", "     - [-] a", "- [x] a", "1. [ ] a", "- a", "```", "```md", "  ```sh", "~~~"]
LINES += ["<!--", "-->", "<div>", "# Task 1", "### a", "---", "", "a", "> a", "> ```"]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(LINES), max_size=14), st.sampled_from(["item", "heading"]))
def test_every_open_box_is_in_an_open_unit_or_named_in_a_remark(lines, unit):
    found = read("\n".join(lines), unit)
    covered = {line for item in found.units if not item.done for line in range(item.line, item.last_line + 1)}
    covered |= {line for remark in found.remarks for line in (remark.line, *remark.boxes)}
    assert {number for number, line in enumerate(lines, 1) if "[ ]" in line or "[-]" in line} <= covered


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Shop\n## Context\n## Step 1: a\nText.\n### Files\n## Step 2: b (done)", ["Step 1: a", "x Step 2: b"]),
        ("## Vaihe 1\n## Vaihe 2", ["Vaihe 1", "Vaihe 2"]),
        ("## Шаг 1. a\n## Шаг 2. b ✅", ["Шаг 1. a", "x Шаг 2. b"]),
        ("## 第一步：a\n## 第二步：b", ["第一步：a", "第二步：b"]),
        ("## 1단계\n## 2단계", ["1단계", "2단계"]),
        ("## الخطوة ١\n## الخطوة ٢", ["الخطوة ١", "الخطوة ٢"]),
        ("## Changes\n### 1. a\n### ~~2. b~~", ["1. a", "x 2. b"]),
        ("## 1. Goal\n## 2. Work\n### Step 1\n### Step 2", ["Step 1", "Step 2"]),
        ("## Phase 1\n### Step 1.1\n### Step 1.2\n## Phase 2", ["Step 1.1", "Step 1.2", "Phase 2"]),
        ("## Task 1\n### Step 1\n### Step 2\n## Task 2", ["Task 1", "Task 2"]),
        ("## Option 1\n## Option 2\n## Python 3\n## Stage 1\n## Stage 2", ["Stage 1", "Stage 2"]),
        ("## Step 1 (complete rewrite)\n## Step 2 — DONE", ["Step 1 (complete rewrite)", "x Step 2"]),
        ("## Step 1\n## Step 2\n## Afterwards\n- [ ] a", ["Step 1", "Step 2", "a"]),
        ("## 1. a\n## 2. b\n## Verification\n- [ ] c", ["1. a", "2. b", "c"]),
        ("## Step 1\n- [ ] a\n## Step 2\nProse.", ["a", "Step 2"]),
        ("- [ ] Step 1: a\n- [ ] Step 2: b\n## Step 1\n## Step 2", ["Step 1: a", "Step 2: b"]),
        ("## 1. Goal\n## 2. Work\n- [ ] a", ["a"]),
        ("## Task 1\n- [ ] a\n### Step 1\n### Step 2", ["a"]),
    ],
)
def test_numbered_headings_without_boxes_are_units(text, expected):
    assert boxes(text) == expected
    assert not remarks(text)


def test_numbered_headings_that_may_be_work_beside_a_checklist_are_named():
    text = "## Rollout\n### 1. Staff\n### 2. Everyone\n## Work\n- [ ] a"
    assert (boxes(text), remarks(text)) == (["a"], [("numbered_heading", 2)])


def test_one_heading_that_mentions_a_phase_is_no_plan():
    assert remarks("# Report\n## Phase 1 status") == [("no_units", 1)]


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        (
            "task-7.md",
            "---\nid: task-7\nstatus: To Do\ncreated_date: '2026-01-02'\n---\n- [ ] #1 It works",
            "Backlog.md",
        ),
        ("issues.jsonl", '{"id":"bd-1","issue_type":"task"}\n{"id":"bd-2","issue_type":"bug"}\n', "beads"),
        ("issues.jsonl", '{"id":"bd-1","issue_type":"task"}\n', "beads"),
        ("tasks.yaml", "# Step 1\ntasks:\n  - title: a", "YAML"),
        ("TASKS", "tasks:\n  - title: a", "YAML"),
        ("features.json", '[{"description": "a"}]', "JSON with no"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_name(file, text, name):
    assert f"{file} line 1: this format is not read: {name}" in plan_text.unclear(plan.read(text, file))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\nkind: plan\n---\n# Shop\nUse tabs.\n- [ ] a", "# Shop\nUse tabs."),
        ("# Shop\n## Rules\nUse tabs.\n## Task 1\nEdit db.py.\n- [ ] a", "# Shop\n## Rules\nUse tabs."),
        ("Use tabs.\n## Backend\nEdit db.py.\n- [ ] a\n## Frontend\n- [ ] b", "Use tabs."),
        ("# Shop\nUse tabs.\n- [ ] a\n# Later\n- [ ] b", "# Shop\nUse tabs."),
        ("Use tabs.\n## Step 1\n## Step 2", "Use tabs."),
    ],
)
def test_the_opening_is_what_stands_before_the_first_units_section(text, expected):
    assert read(text).opening == expected


def test_a_brief_has_the_opening_once():
    found = read("# Shop\nUse tabs.\n- [ ] a")
    assert "\n".join(plan_text.opening(found) + plan_text.unit_text(found, found.units[0])).count("Use tabs.") == 1


def test_keys_survive_edits_around_a_unit():
    before = read("## A\n- [ ] Test\n- [ ] Test\n- [ ] T012 Form\n## B\n- [ ] Test")
    after = read("## B (done)\n- [x] Test\n- [ ] T012 New form\n## A\n- [ ] New\n* [X] Test\n  A note.\n- [ ] Test")
    assert [after.by_key[unit.key].number for unit in before.units] == [4, 5, 2, 1]
    assert before.units[2].key == "T012"


def test_a_key_is_the_same_however_an_accent_is_stored():
    assert read("- [ ] caf\u00e9").by_key.keys() == read("- [ ] cafe\u0301").by_key.keys()


def test_an_id_that_repeats_is_no_key():
    assert len({"T1", *read("- [ ] T1 a\n- [ ] T1 b").by_key}) == 3


def test_bytes_that_are_not_utf8_stay_in_the_text_and_out_of_the_titles():
    found = read(b"\n- [ ] caf\xe9".decode(errors="surrogateescape"))
    assert plan.ticked(found, *found.by_key).text.encode(errors="surrogateescape") == b"\n- [x] caf\xe9"
    assert (found.units[0].title, found.remarks) == ("caf\ufffd", [plan.Remark(2, "not_utf8")])
