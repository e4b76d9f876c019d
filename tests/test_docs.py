import re
from pathlib import Path

from tools import detector_docs, reference

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
DOCS = sorted(ROOT.glob("docs/*.md"))
GENERATED = {**reference.pages(), detector_docs.PAGE: detector_docs.page()}


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each link or picture that stays in the repository."""
    for target, anchor in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"#]*)#?([^)"]*)', prose(page)):
        yield (page.parent / target if target else page), anchor


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page).lower(), re.M)
    return [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_generated_pages_are_current():
    for path, text in GENERATED.items():
        assert path.read_text("utf-8") == text, "run `make docs`"


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {linked.name}#{anchor}"
        for page in [*ROOT.glob("*.md"), *DOCS]
        for linked, anchor in links(page)
        if not linked.exists() or (anchor and anchor not in anchors(linked))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(DOCS) - {linked for linked, _ in links(README)} == set()


def test_the_manual_is_short():
    written = [page for page in [README, *DOCS] if page not in GENERATED]
    words = {page.name: len(page.read_text("utf-8").split()) for page in written}
    assert {name: count for name, count in words.items() if count > 1_500} == {}
    assert sum(words.values()) <= 20_000
