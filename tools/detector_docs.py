"""Rewrite the rule table in docs/detector.md from the rules: `python -m tools.detector_docs`."""

from pathlib import Path

from stoprule.detect.rules import BY_THING, RULES, SAFEGUARDS
from tests.detect.examples import EXAMPLES

PAGE = Path(__file__).parents[1] / "docs" / "detector.md"
START, END = "<!-- rules: written by tools/detector_docs.py -->\n", "<!-- end of rules -->\n"


def table() -> str:
    rows = [("Rule", "Kind", "Fires when", "Fires on", "Does not fire on"), ("---",) * 5]
    for rule in (*RULES, *SAFEGUARDS):
        must, must_not = EXAMPLES[rule.name]
        kind = rule.kind if rule.kind == BY_THING else f"`{rule.kind}`"
        rows.append((f"`{rule.name}`", kind, rule.description, must[0], must_not[0]))
    return "".join("| " + " | ".join(cell.replace("\n", "<br>") for cell in row) + " |\n" for row in rows)


def updated(page: str) -> str:
    return page[: page.index(START)] + START + table() + page[page.index(END) :]


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
