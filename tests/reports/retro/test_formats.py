import json
import re
from html.parser import HTMLParser
from io import BytesIO

import msgspec
import pytest
from markdown_it import MarkdownIt

from stoprule.reports.retro import build, html, stories, text
from stoprule.store import history
from tools.fortnight import STAGE_LOGIN
from tools.simulation import DAY

TRICKY = "<img src=x> [red]a[/b] *b* _c_ `d` | [e](f) &lt; :smile: {{7*7}} \\ https://example.com"
ESCAPES = "\x1b]0;title\x07\x1b[2J\u202e"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def page_of(retro, tmp_path):
    html.write(retro, tmp_path / "retro.html")
    return (tmp_path / "retro.html").read_text()


@pytest.fixture
def tricky(team):
    """A retro in which every piece of free text is hostile, as only an edited export could have it."""
    team.this_week()
    agent = team.agent().start("a", "goal").work(1).stall().blocked(STAGE_LOGIN).blocked(STAGE_LOGIN)
    agent.ask("money", "May I?")
    fields = ("name", "goal", "text", "evidence", "repo", "cause", "blocker_kind", "hold")
    rows = [row | {key: TRICKY + ESCAPES for key in fields if key in row} for row in history.events(team.store)]
    return build(stories.of_exports([("x.json", BytesIO(json.dumps(rows).encode()))]), team.today, 7 * DAY)


def test_the_page_shows_text_as_text_and_loads_nothing(tricky, tmp_path):
    source = page_of(tricky, tmp_path)
    page = Page(source)
    assert f"Run {TRICKY} has waited" in page.text
    assert not {"img", "script", "a"} & set(page.tags)
    assert [value for name, value in page.attributes if name in ("src", "href")] == ["data:,"]
    assert not re.search("url\\(|@import|[\x1b\x07\u202e]", source)


def test_markdown_shows_text_as_text(tricky):
    source = text.markdown(tricky)
    page = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source))
    assert f"Run {TRICKY} has waited" in page.text
    assert f"stoprule status --all '{TRICKY}'" in page.text
    assert f"\n{TRICKY}\nmoney\n{TRICKY}\n" in page.text  # three cells of one row
    assert not {"img", "a", "em"} & set(page.tags)
    assert not re.search("[\x1b\x07\u202e]", source)


def test_the_terminal_shows_text_as_text(tricky, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    text.show(tricky)
    output = capsys.readouterr().out
    assert f"Run {TRICKY} has waited" in output
    assert f"question: {TRICKY}" in output
    assert not re.search("[\x1b\x07\u202e]", output)


def test_hundreds_of_runs_are_all_there_and_folded(team, tmp_path):
    team.this_week()
    team.agent().start("a").work(1, 1).done()
    one = stories.of_store(team.store, None)
    many = [msgspec.structs.replace(event, store=str(number)) for number in range(300) for event in one]
    retro = build(many, team.today, 7 * DAY)
    page = Page(page_of(retro, tmp_path))
    assert page.attributes.count(("class", "run")) == 300
    assert "294 more" in page.text
    assert "held: progress × 2" in page.text
    assert sum(column.done for column in html.columns(retro)) == 300


@pytest.mark.parametrize(("days", "most"), [(0.5, 13), (7, 9), (90, 33), (100_000, 33)])
def test_the_calendar_fits_any_period(team, days, most):
    team.now = team.today - 170 * DAY
    team.agent().start("old").done()
    team.now = team.today + 3600  # a machine whose clock is ahead
    team.agent().start("new").done()
    retro = team.retro(days)
    assert 7 <= len(html.columns(retro)) <= most
    assert sum(column.done for column in html.columns(retro)) == retro.figures.runs_done > 0


def test_an_empty_history_says_what_to_do_next(bare):
    for flags in ([], ["--markdown"]):
        output = bare.stoprule("retro", *flags).stdout
        assert "No history yet" in output
        assert "stoprule install" in output
    assert bare.json("retro", "--html", "retro.html")["runs"] == []
    assert "stoprule install" in (bare.project / "retro.html").read_text()


def test_a_quiet_period_says_how_far_to_look_back(team):
    team.agent().start("a").done()
    assert "`--since 17d`" in text.markdown(team.retro())
    assert team.retro(days=17).figures.runs_done == 1


def test_the_command_covers_this_project_every_project_or_exports(team, bare, tmp_path):
    team.this_week()
    team.agent().start("here").done(1)
    (tmp_path / "notes").mkdir()
    team.agent(tmp_path / "notes").start("there").done(1)
    assert bare.json("retro")["projects"] == ["shop"]
    assert bare.json("retro", "--all")["projects"] == ["notes", "shop"]
    (tmp_path / "log.json").write_text(log := bare.stoprule("log", "--all", "--json").stdout)
    output = bare.stoprule("retro", str(tmp_path / "log.json"), "-", stdin=log, STOPRULE_HOME=str(tmp_path / "none"))
    assert output.stdout.startswith("2 runs done, 0 escalated\n")
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["work.txt"], "work.txt is not valid JSON"),
        (["missing.json"], "No such file"),
        (["--html", "no/such/folder.html"], "cannot be written"),
        (["--json", "--markdown"], "either"),
    ],
)
def test_wrong_usage_gets_one_line(bare, arguments, message):
    done = bare.stoprule("retro", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
