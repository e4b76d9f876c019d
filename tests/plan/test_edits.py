import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from stoprule import plan
from stoprule.plan import markdown

PROPERTY = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def read(text, unit="item"):
    return plan.read(text, "PLAN.md", unit)


def key(found, title):
    return next(unit.key for unit in found.units if unit.title.startswith(title))


@pytest.mark.parametrize(
    ("before", "unit", "after"),
    [
        ("\ufeff- [ ] a \r\n  - [ ] b\r\n- [ ] a", "item", "\ufeff- [x] a \r\n  - [ ] b\r\n- [ ] a"),
        ("* [WIP] a", "item", "* [x] a"),
        ("- ☐ a", "item", "- ☑ a"),
        ("- \\[ \\] a", "item", "- \\[x\\] a"),
        ("- [ ](optional) a", "item", "- [x] (optional) a"),
        ("## [ ] a\n- [ ] b", "item", "## [x] a\n- [ ] b"),
        ("## A\n- [X] a\n- [ ] b\n## B\n- [ ] c", "heading", "## A\n- [X] a\n- [x] b\n## B\n- [ ] c"),
        ("## Step 1 ##\r\n## Step 2", "item", "## Step 1 (done) ##\r\n## Step 2"),
        ("Step 1\n---\nStep 2\n---", "item", "Step 1 (done)\n---\nStep 2\n---"),
    ],
)
def test_a_tick_changes_only_its_own_marks(before, unit, after):
    found = read(before, unit)
    result = plan.ticked(found, found.units[0].key)
    assert result == read(after, unit) and result.by_key == read(after, unit).by_key


def test_a_plain_tick_is_made_claimed_and_merged_without_parsing(monkeypatch):
    base = read("- [ ] T1 a\n- [ ] T2 b")
    monkeypatch.delattr(markdown, "blocks")
    edit, onto = plan.ticked(base, "T1").text, plan.ticked(base, "T2")
    assert plan.is_ticked(base, edit, "T1") and not plan.is_ticked(base, base.text, "T1")
    assert {plan.merged(base, text, onto, ["T1"]).plan.text for text in (edit, base.text)} == {"- [x] T1 a\n- [x] T2 b"}


def test_a_reopened_unit_has_the_words_under_it():
    found = read("- [x] T1 a\r\n  More.\r\n\r\n- [x] T2 b\r\n")
    expected = "- [ ] T1 a\r\n  More.\r\n  Redo: One.\r\n  Redo: Two.\r\n\r\n- [x] T2 b\r\n"
    assert plan.reopened(found, "T1", "One.\n\nTwo.").text == expected


@pytest.mark.parametrize("text", ["- [x] a\n- [x] b", "## Step 1 ✅\n## Step 2 (done)", "## [x] a\n## [x] b"])
def test_a_persons_words_stay_plain_text(text):
    before = read(text)
    words = "- [ ] c\n## Step 3\n```\n<!--\r| d | [ ] |\n---\nafter: 9\n<task>\n</task>"
    after = plan.reopened(before, before.units[0].key, words)
    assert (after.by_key.keys(), after.remarks) == (before.by_key.keys(), [])
    assert [unit.done for unit in after.units] == [False, True]


BASE = "# Shop\n- [ ] Add the form\n- [ ] b\n- [ ] c\n"
TICKED = BASE.replace("[ ]", "[x]", 1)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (TICKED, True),
        (BASE.replace("[ ]", "[X]"), True),
        (TICKED.replace("Add the form", "Built a login page"), True),
        (TICKED.replace("# Shop", "# Store"), True),
        ("# Shop\n- [ ] b\n- [ ] c\n## Done\n- [x] Add the form", True),
        ("# Shop\n- [ ] New\n- [x] Added the form (see form.py)\n- [ ] b\n- [ ] c", True),
        (BASE + "- [x] Add the form", False),
        (BASE + "- [x] Other", False),
        (BASE.replace("[ ] b", "[x] b"), False),
        ("# Shop\n- [ ] b\n- [ ] c\n- [x] Other", False),
        ("# Shop\n- [x] One\n- [x] Two", False),
        ("", False),
    ],
)
def test_an_agent_claims_its_unit_only_by_its_own_tick(edit, expected):
    assert plan.is_ticked(read(BASE), edit, key(read(BASE), "Add")) is expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (BASE.replace("[ ]", "[x]"), TICKED),
        ("# Shop\n- [x] Add the form\n", TICKED),
        (TICKED.replace("[ ] b", "[x] Mine") + "- [x] More\n", TICKED),
        (TICKED.replace("form", "form, with tests"), TICKED),
        (TICKED.replace("[ ] b", "[ ] b (skip this)\n  Not needed."), TICKED),
        (TICKED.replace("Shop", "Store"), TICKED),
        (TICKED.replace("- [ ] c", "## Later\n- [ ] c"), TICKED),
        (TICKED.replace("- [ ] c", "<!--\n- [ ] c\n-->"), TICKED),
        (TICKED + "A note on c.\n", TICKED),
        (TICKED + "- [ ] New\n```\n- [ ] hidden", TICKED),
        (TICKED + "- [ ] New (depends on T99)\n", TICKED),
        (TICKED.replace("\n", "\r\n"), TICKED),
        ("", TICKED),
        (TICKED.replace("[ ] b", "[ ] Other"), TICKED.replace("- [ ] c", "- [ ] Other\n- [ ] c")),
        (TICKED.replace("form\n", "form\n  See form.py.\n- [ ] New\n  Why.\n"), None),
        (TICKED.replace("Shop\n", "Shop\nRun make first.\n") + "\n## Notes\nIt is slow.\n", None),
        (TICKED + "\n## Later\n- [ ] New\n", None),
    ],
)
def test_only_what_is_harmless_in_an_agents_edit_lands(edit, expected):
    base = read(BASE)
    result = plan.merged(base, edit, base, [key(base, "Add")])
    assert result.plan == read(expected or edit)
    assert [unit.title for unit in result.added] == [title for title in ("New", "Other") if title in result.plan.text]


def land(text, *edits):
    """Unit T1's edit, then T2's and so on, each made from the same text."""
    base = tip = read(text)
    for number, edit in enumerate(edits, 1):
        tip = plan.merged(base, edit, tip, [f"T{number}"]).plan
    return tip.text


def test_two_agents_add_units_and_notes_in_the_same_places():
    text = "- [ ] T1 a\r\n- [ ] T2 b\r\n## Notes"
    edits = (text.replace("## Notes", f"- [ ] T3 {name}\n- [ ] Both\n## Notes\n{name}") for name in ("One", "Two"))
    lines = ["- [x] T1 a", "- [x] T2 b", "- [ ] T3 One", "- [ ] Both", "- [ ] T4 Two", "## Notes", "One", "Two"]
    assert land(text, *edits) == "\r\n".join(lines)


def test_new_units_keep_their_dependencies_on_each_other_when_one_gets_another_id():
    text = "- [ ] T1 a\n- [ ] T2 b\n"
    landed = land(text, text + "- [ ] T3 One\n", text + "- [ ] T3 Two\n- [ ] T4 Three (depends on T3)\n")
    assert landed.endswith("- [ ] T3 One\n- [ ] T5 Two\n- [ ] T4 Three (depends on T5)\n")


def test_of_two_edits_to_one_line_of_prose_the_first_stays():
    text = "Status: new\n- [ ] T1 a\n- [ ] T2 b"
    assert land(text, text.replace("new", "one"), text.replace("new", "two")) == "Status: one\n- [x] T1 a\n- [x] T2 b"


def test_a_new_unit_goes_last_if_its_place_would_change_what_another_waits_for():
    text = "- [ ] T1 a\n- [ ] T2 b\n## Notes\n"
    assert (
        land(text, text.replace("- [ ] T2", "## Later\n- [ ] New\n- [ ] T2"))
        == "- [x] T1 a\n- [ ] T2 b\n- [ ] New\n## Notes\n"
    )
    base = read("- [ ] a\n- [ ] b\n- [ ] c (after: 2)")
    result = plan.merged(base, base.text.replace("a\n", "a\n- [ ] New\n"), base, [])
    assert result.plan.text == base.text + "\n- [ ] New"


def test_the_users_edits_win_and_get_the_ticks_that_their_branch_never_had():
    base = read("- [x] T1 a\n- [ ] T2 b\n- [ ] T3 c\n- [ ] T4 d\n- [ ] T5 e\n")
    run = "- [x] T1 a\n- [x] T2 b\n  Ours.\n- [x] T3 c\n- [x] T4 d\n  Kept.\n- [ ] New\n- [ ] T5 e\n"
    users = read("- [ ] T1 a again\n- [ ] T2 b\n  Theirs.\n- [ ] T4 d\n- [ ] Also\n")
    expected = "- [ ] T1 a again\n- [x] T2 b\n  Theirs.\n- [x] T4 d\n  Kept.\n- [ ] New\n- [ ] Also\n"
    assert plan.merged(base, run, users, ["T2", "T3", "T4"]).plan.text == expected


def test_a_unit_that_the_run_added_and_landed_stays_and_ticks_nothing_of_the_users():
    base, users = read("- [x] T1 a\n"), read("- [x] T1 a\n- [ ] T2 Theirs\n")
    result = plan.merged(base, "- [x] T1 a\n- [x] T2 Ours\n", users, ["T2"])
    assert result == (read("- [x] T1 a\n- [ ] T2 Theirs\n- [x] T3 Ours\n"), [])


def test_an_archived_plan_is_the_file_that_has_most_of_its_units():
    before, moved, other = read(BASE), read(TICKED), read("- [ ] b")
    assert (plan.successor(before, [other, moved]), plan.successor(before, [other])) == (moved, None)


LINES = ["- [ ] a", "- [ ] b", "- [x] b", "- [-] T1 c", "- [ ] T2 [P] d", "- [ ] e (after: 1)", "  - [ ] f", "## [ ] g"]
LINES += ["# Task 1", "## Step 1", "## Step 2 ✅", "## Notes", "---", "", "text", "  text", "```", "> - ☐ h", "- [ ]"]
TEXTS = st.lists(st.sampled_from(LINES), min_size=2, max_size=10)
KINDS = st.sampled_from(["item", "heading"])


def edited(data, lines):
    lines = list(lines)
    for _ in range(data.draw(st.integers(0, 3))):
        at = data.draw(st.integers(0, len(lines)))
        lines[at : at + data.draw(st.integers(0, 1))] = data.draw(st.lists(st.sampled_from(LINES), max_size=2))
    return lines


@PROPERTY
@given(TEXTS, KINDS, st.sampled_from(["\n", "\r\n"]))
def test_a_ticked_plan_is_what_its_text_reads_as(lines, kind, line_end):
    before = read(line_end.join(lines), kind)
    for unit in before.units:
        after = plan.ticked(before, unit.key)
        assert after == read(after.text, kind) and list(after.by_key) == list(before.by_key)
        assert [each.done for each in after.units] == [each.done or each is unit for each in before.units]
        again = plan.reopened(after, unit.key, "Once more.")
        assert list(again.by_key) == list(before.by_key) and not again.by_key[unit.key].done
        assert again.by_key[unit.key].details[-1].strip() == "Redo: Once more."


@PROPERTY
@given(TEXTS, KINDS, st.data())
def test_no_edit_changes_another_unit_or_adds_a_done_one(lines, kind, data):
    base, onto = read("\n".join(lines), kind), read("\n".join(edited(data, lines)), kind)
    assume(base.units)
    own = data.draw(st.sampled_from(list(base.by_key)))
    result, added = plan.merged(base, "\n".join(edited(data, lines)), onto, [own])
    assert result == read(result.text, kind) and bool(result.unclear) == bool(onto.unclear)
    assert [unit.key for unit in result.units if unit not in added] == list(onto.by_key)
    assert not any(unit.done for unit in added)
    for old in onto.units:
        new = result.by_key[old.key]
        assert new.done if old.key == own else (new.title, new.done, new.details) == (old.title, old.done, old.details)
