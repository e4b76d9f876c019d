import json
from io import BytesIO

import pytest

from stoprule.errors import BadInput
from stoprule.reports.retro import build, stories
from stoprule.store import history
from tools.fortnight import RESEEDED, STAGE_LOGIN
from tools.simulation import DAY, Simulation


def export(simulation, **filters):
    return json.dumps(history.events(simulation.store, **filters)).encode()


def retro(team, **files):
    return build(
        stories.of_exports((f"{name}.json", BytesIO(data)) for name, data in files.items()), team.today, 7 * DAY
    )


def test_two_machines_with_the_same_ids_and_one_project_at_two_paths(team, bare, tmp_path, monkeypatch):
    team.this_week()
    bare.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    bare.git("clone", "-q", ".", str(clone := tmp_path / "elsewhere"))
    bare.git("remote", "set-url", "origin", "https://example.com/acme/shop", cwd=clone)
    monkeypatch.setenv("STOPRULE_HOME", str(tmp_path / "other"))
    other = Simulation(bare, team.now)
    team.agent().start("login").blocked(STAGE_LOGIN).fix(1, 1, RESEEDED).done()
    other.agent(clone).start("login").work(1).stall().blocked(STAGE_LOGIN)
    both = retro(team, laptop=export(team), ci=export(other))
    assert both.projects == ["acme/shop"]
    assert {both.title(run): run.state for run in both.runs} == {"login (laptop)": "done", "login (ci)": "escalated"}
    assert (both.figures.blockers.new, both.figures.blockers.open) == (2, 1)
    assert [repeat.reports for repeat in both.repeats] == [2]
    assert both.to_fix[-1].remedy.endswith("On the machine that exported ci:")
    same_names = stories.of_exports([("a/log.json", BytesIO(export(team))), ("b/log.json", BytesIO(export(other)))])
    assert len({event.source for event in same_names}) == 2


def test_repeated_and_overlapping_exports_count_once(team):
    team.this_week()
    agent = team.agent().start("a").work(1).stall().blocked(STAGE_LOGIN)
    monday = export(team)
    agent.start("a").fix(1, 1, RESEEDED).done()
    merged = retro(team, late=export(team, since=team.now - 130), monday=monday, again=monday)
    assert merged.figures == team.retro().figures
    assert merged.sources == ["late"]


def test_an_export_cut_in_the_middle_gives_unknown_times(team):
    agent = team.agent().start("a").blocked(STAGE_LOGIN)
    hold = agent.ask("money", "May I?")
    team.this_week()
    team.answer(hold, "Yes.")
    agent.fix(1, 1, RESEEDED).done()
    figures = retro(team, cut=export(team, since=team.today - 7 * DAY)).figures
    assert (figures.runs_done, figures.blockers.fixed, figures.holds.answered) == (1, 1, 1)
    assert (figures.blockers.median_seconds_to_fix, figures.holds.median_seconds_to_answer) == (None, None)


def test_unknown_kinds_and_fields_are_harmless(team):
    team.this_week()
    team.agent().start("a").done(5)
    rows = [row | {"colour": "blue"} for row in json.loads(export(team))]
    rows.append(rows[-1] | {"id": 99, "kind": "teleported", "text": {"to": "Mars"}, "used": 3})
    assert retro(team, newer=json.dumps(rows).encode()).figures == team.retro().figures


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_as_windows_saves_it(team, encoding):
    team.this_week()
    team.agent().start("a").done()
    assert retro(team, saved=(export(team).decode() + " " * 5000).encode(encoding)).figures.runs_done == 1


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "x.json is empty"),
        (b'[\n{"kind": ', "x.json is not valid JSON at line 2"),
        (b'{"runs": []}', "x.json is not a list of events"),
        (b"[1]", "x.json is not a list of events"),
        (b"\x89PNG\r\n", "x.json is not JSON in UTF-8"),
        (b"[" * 100_000, "x.json is not JSON in UTF-8"),
        (b'[{"name": "a"}]', "Event 1 of x.json is not one of stoprule's .*`store`"),
        (b'[{"store": "s", "id": 1, "repo": "r", "kind": "done", "at": NaN}]', r"Event 1 of x.json .*\$.at"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_export_gets_one_sentence(data, problem):
    with pytest.raises(BadInput, match=f"^{problem}.*; export it again with `stoprule log --json`.$"):
        stories.of_exports([("x.json", BytesIO(data))])


def test_an_endless_or_oversized_export_is_refused(monkeypatch):
    with open("/dev/zero", "rb") as zeros, pytest.raises(BadInput, match=r"^/dev/zero is not a list of events"):
        stories.of_exports([("/dev/zero", zeros)])
    monkeypatch.setattr(stories, "LARGEST_EXPORT", 10_000)
    with pytest.raises(BadInput, match=r"^x\.json is larger than the limit"):
        stories.of_exports([("x.json", BytesIO(b"[" + b" " * 10_000 + b"]"))])


@pytest.mark.parametrize(
    ("origin", "name"),
    [
        (None, "shop"),
        ("https://dev:hunter2@example.com/store.git", "store"),
        ("ssh://git@example.com:2222/group/acme/store.git/", "acme/store"),
        ("example.com:acme/store", "acme/store"),
        ("/srv/git/store.git", "store"),
        ("file:///srv/git/store/.git", "store"),
    ],
)
def test_a_project_is_named_by_its_origin(bare, origin, name):
    if origin:
        bare.git("remote", "add", "origin", origin)
    assert history.repo_name(str(bare.project)) == name
