"""Writes docs/detector-rules.md from the rules and their examples: `python -m tools.detector_docs`."""

from stoprule.detect.prose import RULES
from tests.detect.examples import EXAMPLES
from tools.reference import DOCS, NOTICE

PAGE = DOCS / "detector-rules.md"
OPENING = f"""\
# The detector's rules

{NOTICE}

These are the rules for [prose](detector.md#prose). A kind "by the thing named" comes from the sentence or its
neighbours, and is `local` if they name nothing more specific.

"""
MATCHES_WHEN = {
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


def page() -> str:
    rows = [("Rule", "Kind", "Matches when", "Matches", "Does not match"), ("---",) * 5]
    for rule in RULES:
        must, must_not = EXAMPLES[rule.name]
        kind = f"`{rule.kind}`" if rule.kind else "by the thing named"
        rows.append((f"`{rule.name}`", kind, MATCHES_WHEN[rule.name], must[0], must_not[0]))
    return OPENING + "".join("| " + " | ".join(cell.replace("\n", "<br>") for cell in row) + " |\n" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
