"""Logs that are written out here, as older and newer releases would export them."""

import json
from io import BytesIO

from stoprule.reports.retro import build, figures, outline, stories

NOW = 1_780_000_000


def reported(name, *subject, **fields):
    facts = {"blocker": name, "blocker_kind": "local", "text": f"{' '.join(subject)} is down", **fields}
    return [{"kind": "blocker", "subject": subject, **facts}, {"kind": "fire", "session": name, **facts}]


def event(kind, blocker, text=None):
    return {"kind": kind, "blocker": blocker, "text": text}


def retro(*events):
    """One event a second."""
    rows = [{"store": "s", "repo": "shop", "id": n, "at": NOW + n, **each} for n, each in enumerate(events)]
    return build(stories.of_exports([("x.json", BytesIO(json.dumps(rows).encode()))]), NOW + len(rows), 86400)


def test_it_says_which_blockers_were_declared():
    found = retro(
        *reported("B1", "redis"),
        *reported("B2", "docker", declared=False),
        *reported("B3", "postgres", declared=False),
        reported("B3", "postgres", declared=True)[1],
    )
    assert {each.name: each.declared for each in found.blockers} == {"B1": False, "B2": False, "B3": True}
    assert [row[2] for row in outline.each_blocker(found).rows] == ["declared", "from prose", "from prose"]
    assert (found.figures.blockers.new, found.figures.blockers.declared) == (3, 1)


def test_merged_blockers_are_one_from_the_first_report():
    found = retro(
        *reported("B1", "redis", declared=True),
        event("owned", "B1"),
        *reported("B2", "cache", declared=False),
        event("merged", "B1", "into B2"),
        event("resolved", "B2", "Restarted."),
    )
    [blocker] = found.blockers
    assert (blocker.name, blocker.evidence, blocker.declared) == ("B2", "cache is down", True)
    assert found.figures.blockers == figures.BlockerFigures(1, 2, 1, 0, 2, 6, declared=1)
    assert [(each.first_seen, each.last_seen, each.sessions) for each in found.repeats] == [(NOW + 1, NOW + 4, 2)]


def test_a_merge_into_a_blocker_from_before_the_export():
    [blocker] = retro(*reported("B2", "cache"), event("merged", "B2", "into B1")).blockers
    assert (blocker.name, blocker.evidence, blocker.began, len(blocker.reports)) == ("B1", "cache is down", None, 1)


def test_a_repeat_is_found_among_many_blockers_with_few_comparisons(monkeypatch):
    compared, same = [], figures.same_problem
    monkeypatch.setattr(figures, "same_problem", lambda *pair: compared.append(pair) or same(*pair))
    others = [each for number in range(2, 502) for each in reported(f"B{number}", "service", f"s{number}")]
    found = retro(*reported("B1", "billing", "service"), *others, *reported("B502", "billing", "service", text="Down."))
    assert [repeat.reports for repeat in found.repeats] == [2]
    assert 0 < len(compared) < 10 * 502
