import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoprule import plan
from stoprule.messages import plan_text


def read(text, unit="item"):
    return plan.read(text, "PLAN.md", unit)


def rounds(found, named_only=False):
    """The units that start together, if all that are ready land together."""
    assert not found.unclear
    while units := list(plan.ready(found, (), named_only)):
        yield [unit.number for unit in units]
        found = plan.ticked(found, *(unit.key for unit in units))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [ ] a\n- [ ] b\n- [ ] c", [[1, 2, 3]]),
        ("## A\n- [ ] a\n- [ ] b\n## B\n- [ ] c\n- [ ] d (after: 3)", [[1, 2], [3], [4]]),
        ("## A\n- [ ] a\n## B\n- [x] b\n## C\n- [ ] c", [[1], [3]]),
        ("- [ ] a\n- [ ] [P] b\n- [ ] [P] c\n- [ ] d\n- [ ] e", [[1], [2, 3], [4], [5]]),
        ("## A\n- [ ] [P] a\n## B\n- [ ] [P] b", [[1], [2]]),
        ("- [ ] Explain `[P]`\n- [ ] b", [[1, 2]]),
        ("## Task 1\n- [ ] Test\n- [ ] Code\n## Task 2\n- [ ] Test", [[1], [2], [3]]),
        ("## Step 1\n## Step 2\n## Step 3", [[1], [2], [3]]),
        ("## Step 1\n## Step 2 [P]\n## Step 3 [P]", [[1], [2, 3]]),
        ("## A\n- [ ] T1 (depends on T3)\n- [ ] T2\n## B\n- [ ] T3\n## C\n- [ ] T4", [[2], [3], [1], [4]]),
    ],
)
def test_units_run_in_the_order_that_the_plan_implies(text, expected):
    assert list(rounds(read(text))) == expected


def test_with_one_job_only_named_dependencies_hold_a_unit_back():
    found = read("## A\n- [ ] T1 a\n## B\n- [ ] T2 depends on T1\n- [ ] T3 c")
    assert [unit.key for unit in plan.ready(found, {"T1"}, named_only=True)] == ["T3"]
    assert not list(plan.ready(found, {"T1"}, named_only=False))


def test_after_has_the_named_units_and_the_stage_before():
    found = read("## A\n- [ ] a\n## B\n- [ ] b\n- [ ] c\n## C\n- [ ] d (after: 1)\n- [ ] e")
    assert [unit.after for unit in found.units] == [[], [1], [1], [1, 2, 3], [2, 3]]


def test_many_units_share_what_they_wait_for():
    found = read("## Phase 1\n" + "- [ ] a\n" * 50 + "## Phase 2\n" + "- [ ] b (depends on Phase 1)\n" * 50)
    assert len({id(each) for unit in found.units[50:] for each in (unit.stage_before, unit.named_after)}) == 2


def test_all_but_the_last_box_of_a_task_are_steps():
    found = read("## Task 1\n- [ ] a\n- [ ] b\n### Proof\n- [ ] c\n## Phase 2\n- [ ] d\n- [ ] e")
    assert [unit.is_step for unit in found.units] == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("(depends on T001, T003)", [1, 3]),
        ("Depends on T001 and T002.", [1, 2]),
        ("(depends on T001–T003)", [1, 2, 3]),
        ("(depends on T001-T003)", [1, 2, 3]),
        ("(depends on T001 (the model), T003 (the form))", [1, 3]),
        ("(depends on T001 for the model and T003 for the form)", [1, 3]),
        ("(depends on the model from T002)", [2]),
        ("(after T002)", [2]),
        ("after: 3", [3]),
        ("after: 1, 3", [1, 3]),
        ("\n  - **Depends on:** `T002`", [2]),
        ("\n  - **Dependencies**: t002", [2]),
        ("\n  - Depends on:\n    - T001\n    - T003 (the form)\n  - T002 is like it", [1, 3]),
        ("is blocked by T002", [2]),
        ("\n  - Dependencies: none", []),
        ("depends on 3 libraries", []),
        ("depends on UTF-8 input", []),
        ("sends Retry-After: 30", []),
        ("gives up after 3 tries", []),
        ("no longer depends on T001", []),
        ("(depends on #812)", []),
        ("prints `after: 9 lines`", []),
        ("\n```yaml\nneeds: 9\n```", []),
        ("\n  Note that T002 depends on T001.", []),
        ("(depends on T2)", [2]),
        ("(depends on T001-T004)", [1, 2, 3]),
        ("\n\nDependencies: T004 and T099 come before the launch.", []),
    ],
)
def test_dependencies_as_people_name_them(words, expected):
    found = read(f"- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n- [ ] T004 d {words}")
    assert (found.units[3].named_after, found.unclear) == (expected, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [ ] a\n- [ ] b\n- [ ] c (after: 2)", [2]),
        ("- [ ] Add 3 pages\n- [ ] unit 7\n- [ ] unit 8 (after: 7)", [2]),
        ("5. [ ] a\n6. [ ] b\n7. [ ] c (after: 5)", [1]),
        ("1. [ ] a\n1. [ ] b\n1. [ ] c (after: 2)", [2]),
        ("- [ ] 1.1 a\n- [ ] 1.2 b\n- [ ] 2.1 c\n  - Depends on: 1.2", [2]),
        ("## A\n- [ ] Step 1\n## B\n- [ ] Step 1\n- [ ] Step 2, depends on step 1", [2]),
        ("## Task 1\n- [ ] Step 1\n- [ ] Step 2\n## Task 2\n**Depends on:** Task 1\n- [ ] Step 1", [1, 2]),
        ("## Task 1\n- [ ] a\n- [ ] b\n## Task 2\n- [ ] c\n## Task 3\nDepends on: 2\n- [ ] d", [3]),
        ("## Phase 1\n- [ ] a\n- [ ] b (after Phase 1)", [1]),
        ("## Phase 1\n- [ ] a\n## Phase 2 (depends on Phase 1)\n- [ ] b", [1]),
        ("## Phase 1\n- [ ] T1\n## Phase 2\nNeeds: T2, T9\n- [ ] T2\n- [ ] T3", []),
        ("# Task 7\nDepends on: Task 6\n- [ ] a\n- [ ] b", []),
        ("- [ ] 1. a\n  - [ ] 1.1 b\n- [ ] 2. c\n  - [ ] 2.1 d\n  - [ ] 2.2 e (after: 1.1, 2.1)", [1]),
        ("### T001: a\n### T002: b\n### T003: c\n**Dependencies**: T001", [1]),
        ("- [ ] **Task 1:** a\n- [ ] **Task 2:** b\n- [ ] **Task 3:** c\n  - Depends on: T1", [1]),
        ("## Task 1\n## Task 2\n## Task 3\nDepends on Tasks 1-2.", [1, 2]),
    ],
)
def test_a_number_means_the_unit_or_heading_that_carries_it_or_else_a_place(text, expected):
    found = read(text)
    assert (found.units[-1].named_after, found.unclear) == (expected, [])


def test_a_heading_unit_waits_for_the_headings_whose_boxes_its_own_name():
    found = read("## A\n- [ ] T1\n## B\n- [ ] T2\n## C\n- [ ] T3 (after T1)\n- [ ] T4 (after T3)", "heading")
    assert (found.units[2].named_after, found.unclear) == ([1], [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("- [ ] T1 a\n- [ ] T2 b, which also depends on T9 somehow", "line 2: this names T9"),
        ("- [ ] T1 a\n- [ ] T2 b (depends on US-9)", "line 2: this names US-9"),
        ("- [ ] a\n- [ ] b\n  after: 9", "line 3: this names 9"),
        ("- [ ] 1. a\n- [ ] 3. b\n- [ ] 4. c (after: 2)", "line 3: this names 2"),
        ("- [ ] T1 a\n- [ ] T1 b\n- [ ] T2 (depends on T1)", "line 3: this names T1"),
        ("- [ ] T1 (depends on T2)\n- [ ] T2 (depends on T1)", "cycle: T1 -> T2 -> T1"),
        ("- [ ] T1 (depends on T1)", "cycle: T1 -> T1"),
    ],
)
def test_an_unknown_id_or_a_cycle_is_refused_by_name(text, said):
    assert said in plan_text.unclear(read(text))


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.permutations(range(1, 8)), st.data())
def test_any_plan_without_a_named_cycle_runs_to_its_end_in_order(possible_order, data):
    lines, named = [], {}
    for number in range(1, 8):
        named[number] = data.draw(st.sets(st.sampled_from(possible_order))) & {
            *possible_order[: possible_order.index(number)]
        }
        lines += data.draw(st.sampled_from([[], [], ["## Part"], [f"## Task {number}"]]))
        mark = data.draw(st.sampled_from(["", "", "[P]"]))
        lines.append(f"- [ ] T{number} {mark} " + "".join(f"(depends on T{other})" for other in named[number]))
    found, landed = read("\n".join(lines)), set()
    for numbers in rounds(found):
        assert all(named[number] <= {*found.units[number - 1].after} <= landed for number in numbers)
        landed |= {*numbers}
    assert len(landed) == 7
