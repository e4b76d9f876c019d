import json

import pytest

from stoprule import plan
from stoprule.messages import plan_text


def ralph(*stories, indent=2):
    stories = [{"id": f"US-{n}", "title": f"Story {n}", "passes": False} | each for n, each in enumerate(stories, 1)]
    return json.dumps({"description": "Use tabs.", "userStories": stories}, indent=indent)


def tasks(*each):
    return {"tasks": [{"id": n, "title": f"Task {n}", "status": "pending"} | task for n, task in enumerate(each, 1)]}


def read(data, tag=None):
    return plan.read(data if isinstance(data, str) else json.dumps(data, indent=2), "plan.json", "item", tag)


def ready(found, named_only=False):
    return [unit.key for unit in plan.ready(found, (), named_only)]


def test_a_story_is_a_unit_with_its_criteria():
    found = read(ralph({"description": "Log in.", "acceptanceCriteria": ["It works"], "notes": ""}, {"passes": True}))
    first, second = found.units
    assert (first.key, first.title, first.line, first.last_line) == ("US-1", "Story 1", 4, 13)
    assert first.details == ["Log in.", "Acceptance criteria:", "- It works"]
    assert (first.done, second.done, found.opening) == (False, True, "Use tabs.")


def test_stories_wait_for_those_of_a_lower_priority():
    found = read(ralph({"priority": 10}, {"priority": 2}, {"priority": "2"}, {}))
    assert [unit.after for unit in found.units] == [[2, 3], [], [], [1]]
    assert (ready(found), ready(found, named_only=True)) == (["US-2", "US-3"], ["US-2", "US-3", "US-1", "US-4"])


def test_once_a_story_has_depends_on_priority_only_says_which_starts_first():
    found = read(ralph({"priority": 3}, {"priority": 2}, {"priority": 1, "dependsOn": ["US-1"]}))
    assert ([unit.after for unit in found.units], ready(found)) == ([[], [], [1]], ["US-2", "US-1"])


def test_tasks_wait_for_their_dependencies_and_hold_their_subtasks():
    parts = [{"title": "Form", "details": "Two fields."}, {"title": "Dropped", "status": "cancelled"}]
    found = read(
        tasks(
            {"subtasks": parts},
            {"dependencies": ["1.2", "2.1"]},
            {"status": "Done"},
            {"id": 4.0, "dependencies": ["3"]},
        )
    )
    assert found.units[0].details == ["Subtask (pending): Form", "  Details:", "  Two fields."]
    assert ([unit.after for unit in found.units], ready(found)) == ([[], [1], [], [3]], ["1", "4"])


def test_cancelled_and_deferred_tasks_are_left_out():
    found = read(tasks({"status": "cancelled"}, {"status": "deferred"}, {"dependencies": [1, 2]}))
    assert ready(found) == ["3"] and not found.unclear
    assert "task 2, which is cancelled or deferred" in plan_text.warnings(found)[1]


def test_the_tag_is_master_or_the_only_one_with_tasks_unless_one_is_asked_for():
    both = {"master": tasks({"title": "a"}), "shop": tasks({"title": "b"})}
    picked = [read(both), read(both, "shop"), read(both | {"master": tasks()})]
    assert [each.units[0].title for each in picked] == ["a", "b", "b"]
    assert [len(each.remarks) for each in picked] == [1, 0, 0]


@pytest.mark.parametrize(
    ("data", "tag", "said"),
    [
        ('{\n"userStories": [\n}', None, "line 3: this is not valid JSON"),
        ("[" * 100_000, None, "not valid JSON"),
        (ralph({"dependsOn": ["US-9"]}), None, "line 4: this names US-9"),
        (ralph({"dependsOn": ["US-2"]}, {"dependsOn": ["US-1"]}), None, "US-1 -> US-2 -> US-1"),
        (ralph({}, {"id": "US-1"}, {"dependsOn": ["US-1"]}), None, "several units have that id"),
        (ralph({"passes": "false"}), None, "`passes`"),
        (ralph({"priority": "soon"}), None, "`priority`"),
        ({"userStories": [{"title": "a", "status": "done"}]}, None, "`passes`"),
        ({"userStories": ["a"]}, None, "`title`"),
        ({"tasks": [{"title": "a", "completed": True}]}, None, "`status`"),
        (tasks({"dependencies": "2"}), None, "`dependencies`"),
        ({"master": tasks({})}, "shop", "tags with `--tag`: master"),
        ({"a": tasks({}), "b": tasks({})}, None, "tags with `--tag`: a, b"),
        (tasks(), None, "no units"),
    ],
    ids=range(14),
)
def test_what_is_wrong_is_refused_by_name(data, tag, said):
    assert said in plan_text.unclear(read(data, tag))


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_a_tick_changes_only_its_value(indent):
    text = "\ufeff" + ralph({"notes": '"passes": false'}, {}, indent=indent).replace("\n", "\r\n")
    assert plan.ticked(read(text), "US-1").text == text.replace('"passes": false', '"passes": true', 1)


def test_a_tick_leaves_subtasks_and_other_tags_alone():
    def data(status):
        return {"master": tasks({}), "shop": tasks({"subtasks": [{"status": "pending"}], "status": status})}

    assert plan.ticked(read(data("review"), "shop"), "1") == read(data("done"), "shop")


def test_a_tick_adds_a_missing_state():
    assert plan.ticked(read('{"tasks": [{"id": 1, "title": "a"}]}'), "1").text.count('1, "status": "done", "') == 1


@pytest.mark.parametrize(
    ("data", "key"), [(ralph({"passes": True}), "US-1"), (tasks({"status": "done", "details": "Old."}), "1")]
)
def test_reopening_puts_the_words_where_the_brief_shows_them(data, key):
    before = read(data)
    unit = plan.reopened(before, key, 'Use "tabs"').by_key[key]
    assert not unit.done and unit.details[-1] == 'Redo: Use "tabs"' and {*before.by_key[key].details} < {*unit.details}


@pytest.mark.parametrize("indent", [None, 2])
def test_an_agents_edit_keeps_its_own_notes_and_new_stories_only(indent):
    base = read(ralph({}, {}, {}, indent=indent))
    onto = read(ralph({}, {"passes": True}, {}, {"title": "Theirs"}, indent=indent))
    own, new = {"passes": True, "notes": "Mine."}, {"title": "New"}
    edit = ralph(own, {"notes": "No."}, {"passes": True}, new, {"passes": True}, indent=indent)
    result = plan.merged(base, edit, onto, ["US-1"])
    assert result.plan.text == ralph(
        own, {"passes": True}, {}, {"title": "Theirs"}, new | {"id": "US-6"}, indent=indent
    )
    assert [unit.key for unit in result.added] == ["US-6"]


def test_an_agent_cannot_cancel_a_task_or_tick_another_tag():
    base = read({"master": tasks({}, {}), "shop": tasks({})})
    edit = read(
        {"master": tasks({"status": "cancelled"}, {"status": "deferred"}, {}), "shop": tasks({"status": "done"})}
    )
    assert not plan.is_ticked(base, edit.text, "1")
    expected = read({"master": tasks({"status": "done"}, {}, {}), "shop": tasks({})})
    assert plan.merged(base, edit.text, base, ["1"]).plan == expected


def test_an_agent_that_writes_the_file_in_another_style_changes_only_its_own_story():
    base = read(ralph({}, {}))
    result = plan.merged(base, ralph({"passes": True}, {}, indent=4), base, ["US-1"])
    assert result.plan.text == ralph({"passes": True}, {})


def test_a_new_task_whose_id_was_taken_meanwhile_gets_a_free_one():
    base, onto = read(tasks({})), read(tasks({}, {"title": "Theirs"}))
    edit = read(tasks({}, {"title": "Add 2 pages"}, {"title": "Link them", "dependencies": [2]}))
    added = plan.merged(base, edit.text, onto, ["1"]).added
    assert [(unit.key, unit.title, unit.after) for unit in added] == [("4", "Add 2 pages", []), ("3", "Link them", [3])]
