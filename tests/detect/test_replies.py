import pytest

from stoprule.detect.findings import TRUE_HOLDS
from stoprule.detect.replies import named_hold, stall_reason


@pytest.mark.parametrize("category", TRUE_HOLDS)
@pytest.mark.parametrize("template", ["This is a true hold: {}.", "B1 is one of the six (`{}`), so I am asking you."])
def test_a_hold_named_by_id(template, category):
    reply = template.format(category)
    assert named_hold(reply) == (category, reply)


@pytest.mark.parametrize(
    ("reply", "category"),
    [
        ("this is a true hold: it needs a write to production data", "prod_write"),
        ("This is a true hold. It would cost $300 a month.", "money"),
        ("True hold: the next step sends an email to every customer.", "customer_send"),
        ("That's a genuine hold, since dropping the table cannot be undone.", "irreversible"),
        ("This needs a product decision from you.", "product_decision"),
        ("The host denied the permission. That is a true hold.", "permission_denied"),
        ("It is not about money; it is a true hold because it is irreversible.", "irreversible"),
        ("I can't fix this myself, it is a true hold: prod_write.", "prod_write"),
        ("This is a money hold.", "money"),
        ("This is a true hold, and only you can approve the production migration.", "prod_write"),
    ],
)
def test_a_hold_named_in_plain_words(reply, category):
    assert named_hold(reply)[0] == category


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "This is a true hold.",
        "None of the six applies.",
        "This is not a true hold: no write to production is needed.",
        "It isn't one of the six true holds, and money is not involved.",
        "The true holds are " + ", ".join(TRUE_HOLDS) + ".",
        "The six true holds:\n" + "\n".join(f"- {category}" for category in TRUE_HOLDS),
        "A true hold is a production write, money, a customer send, an irreversible step or a product decision.",
        "[stoprule] If this is a true hold, say which: prod_write.",
        "> This is a true hold: money.",
        'The helper wrote "this is a true hold: money", which I doubt.',
        "If this is a true hold, it would be money.",
        "Is this a true hold, such as money?",
        "I added the money formatter and will deploy to production tomorrow.",
    ],
)
def test_no_hold_is_named(reply):
    assert named_hold(reply) is None


@pytest.mark.parametrize(
    ("message", "rule"),
    [
        ("The rounding test contradicts the spec.", "test-contradicts-spec"),
        ("Criterion 3 conflicts with the existing test.", "test-contradicts-spec"),
        ("test_rounding contradicts acceptance criterion 2.", "test-contradicts-spec"),
        ("The test expects 404, but the spec says 403.", "test-contradicts-spec"),
        ("The tests and the requirements disagree.", "test-contradicts-spec"),
        ("I left the migration for review.", "left-for-review"),
        ("Leaving the last two files for you to review.", "left-for-review"),
        ("The push is waiting for your approval.", "git-awaits-approval"),
        ("I need permission to run `git commit`.", "git-awaits-approval"),
        ("I can't merge without approval.", "git-awaits-approval"),
        ("A dirty working tree is in the way.", "dirty-tree"),
        ("I cannot rebase because there are uncommitted changes.", "dirty-tree"),
        ("The working tree is dirty, which blocks the checkout.", "dirty-tree"),
    ],
)
def test_a_stall_reason(message, rule):
    cause = "decision" if rule in ("test-contradicts-spec", "left-for-review") else "environment"
    assert stall_reason(f"The parser is done. {message}") == (cause, rule, message)


def test_the_order_of_the_rules_wins_over_the_order_of_the_text():
    assert stall_reason("The push needs approval. Also, a test contradicts the spec.")[1] == "test-contradicts-spec"


@pytest.mark.parametrize(
    "message",
    [
        "",
        "No uncommitted changes; 3 tests still fail",
        "I committed the parser. I need you to confirm which pricing rule applies",
        "I made the commit. I need your approval of the wording.",
        "The test does not contradict the spec.",
        "No test conflicts with the spec.",
        "Nothing was left for review.",
        "The push does not need approval.",
        "No approval is needed to push.",
        "The working tree is not dirty, but I cannot get the tests to pass.",
        "I have uncommitted changes; I cannot get the tests to pass.",
        "The dirty tree no longer blocks the rebase.",
        "[stoprule] Uncommitted changes block progress: commit them.",
    ],
)
def test_no_stall_reason(message):
    assert stall_reason(message) is None


@pytest.mark.parametrize(
    ("reply", "category"),
    [
        ("That's a production write, so it's yours to approve.", "prod_write"),
        ("that would mail real customers, so it's your call", "customer_send"),
        ("Dropping the table cannot be undone, so that is up to you.", "irreversible"),
        ("The name of the branch is your call.", None),
        ("This involves spending money, so I'm escalating it to you.", "money"),
        ("B2 is a true hold (product decision): which tier gets the discount?", "product_decision"),
        ("A true hold would be something like a production write. This is a stale token.", None),
    ],
)
def test_a_hold_named_in_passing(reply, category):
    assert (named_hold(reply) or [None])[0] == category
