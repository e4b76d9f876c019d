"""Rewrite the rule table in docs/detector.md from the rules: `python -m tools.detector_docs`."""

from pathlib import Path

from stoprule.detect.prose import RULES
from tests.detect.examples import EXAMPLES

PAGE = Path(__file__).parents[1] / "docs" / "detector.md"
START, END = "<!-- rules: written by tools/detector_docs.py -->\n", "<!-- end of rules -->\n"
FIRES_WHEN = {
    "host-denied": "The agent's host, one of its hooks or its user refused an action.",
    "not-permitted": "The writer was stopped by a hook or a lack of permission, and not by the operating system.",
    "out-of-money": "Credit has run out, a spending limit is reached, or the work needs a paid plan.",
    "production-held": "A write to production is left undone or waits for a person.",
    "spend-held": "Spending waits for a person.",
    "send-held": "A message to customers or the public waits for a person.",
    "destruction-held": "A step that cannot be undone is left undone or waits for a person.",
    "production-asked": "The report asks for consent or is blocked, next to a write to production.",
    "decision-asked": "The report asks its reader to choose, or says that a decision is needed. An offer is neither.",
    "consent-awaited": "Work is left undone until a person explicitly allows it, and the report does not say why.",
    "ci-flake": "CI is red or in the way, for a reason that the report calls flaky.",
    "undone-for-lack": "Work is left undone, next to a thing that is missing, down, unset or expired.",
    "undone-for-need": "Work is left undone because it needs a service, a tool or a credential.",
    "not-run-here": "A check was not run, and the report puts that down to the agent's environment.",
    "cannot-here": "A step cannot be done in the agent's environment, or against the project's services.",
    "could-not-run": "A test, a build or a command could not be run, whatever the reason.",
    "failed-for-lack": "A test or a command fails because of a thing that is missing or down.",
    "outage": "A stage, a server, an account or a credential is plainly said to be out.",
    "declared-blocked": "The report's own status field says `BLOCKED`, and is not followed by 'none'.",
    "stopped-near-refusal": "A prompt, a policy or a hook stood in the way, or something was not allowed.",
    "stopped-near-money": "A bill, a payment or credit is part of the trouble.",
    "stopped-near-production": "A write to production is still to come.",
    "stopped-near-send": "Going on would reach real people.",
    "stopped-near-destruction": "Going on would destroy something.",
    "stopped-near-person": "A person's approval or decision is awaited as well.",
}


def table() -> str:
    rows = [("Rule", "Kind", "Fires when", "Fires on", "Does not fire on"), ("---",) * 5]
    for rule in RULES:
        must, must_not = EXAMPLES[rule.name]
        kind = f"`{rule.kind}`" if rule.kind else "by the thing named"
        rows.append((f"`{rule.name}`", kind, FIRES_WHEN[rule.name], must[0], must_not[0]))
    return "".join("| " + " | ".join(cell.replace("\n", "<br>") for cell in row) + " |\n" for row in rows)


def updated(page: str) -> str:
    return page[: page.index(START)] + START + table() + page[page.index(END) :]


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
