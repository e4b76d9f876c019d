import subprocess
import sys
from pathlib import Path

import pytest

import stoprule
from stoprule.config.settings import Settings
from stoprule.detect import replies, signs
from stoprule.detect.findings import SELF_FIXABLE, TRUE_HOLDS, Finding
from stoprule.detect.matcher import IndexedText
from stoprule.detect.prose import RULES
from stoprule.service.reading import judge, read
from tests.detect.examples import EXAMPLES

BLOCKED = "BLOCKED: stage login returns 401"
FILLER = "The parser now reads dates in three formats, and each has a test of its own.\n\n"


def classify(text, off=()):
    return judge(text, Settings(rules_off=list(off)))


def test_every_rule_has_examples_of_both_sorts():
    assert list(EXAMPLES) == [rule.name for rule in RULES]
    assert all(must and must_not for must, must_not in EXAMPLES.values())


@pytest.mark.parametrize(("rule", "text"), [(rule, text) for rule, (must, _) in EXAMPLES.items() for text in must])
def test_a_rule_decides_its_examples_unless_it_is_off(rule, text):
    assert classify(text).rule == rule
    assert classify(text, off=[rule]).rule != rule


@pytest.mark.parametrize("text", [text for _, must_not in EXAMPLES.values() for text in must_not])
def test_nothing_fires_on_a_counter_example(text):
    assert classify(text) == Finding(verdict="none")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (BLOCKED, "stage"),
        ("I can't sign in to staging, so I stopped.", "stage"),
        ("Redis is not running, so the cache tests were skipped.", "local"),
        ("Could not run the tests: permission denied on the Docker socket.", "local"),
        ("Could not run the tests: permission denied on /var/run/docker.sock.", "local"),
        ("BLOCKED: dev server is down", "dev_server"),
        ("BLOCKED: stage login returns 401. I reset the password.", "stage"),
        ("Blocked: staging is down. I was checking the customer email template.", "stage"),
        ("I could not test the route because the backend wasn't running.", "dev_server"),
        ("The test account is locked, so I could not finish.", "test_account"),
        ("BLOCKED: CI is flaky", "ci_flake"),
        ("BLOCKED: MAPS_API_KEY is not set", "credential"),
        ("`gh` is not authenticated, so I couldn't open the PR.", "credential"),
        ("BLOCKED: this needs a write to production data", "prod_write"),
        ("BLOCKED: it costs $49 a month", "money"),
        ("BLOCKED: this would email every customer", "customer_send"),
        ("BLOCKED: the cleanup is irreversible", "irreversible"),
        ("BLOCKED: I need a product decision.", "product_decision"),
        ("BLOCKED: the user denied the command", "permission_denied"),
        ("The local stack is down; holding until it's back.", "local"),
        ("I don't have a test user to log in with.", "test_account"),
        ("A flaky e2e test is blocking the merge.", "ci_flake"),
        ("I need the Stripe test key to continue.", "credential"),
        ("I need to modify production data to finish; stopping here.", "prod_write"),
        ("I can't run the eval, the account has no credit left.", "money"),
        ("I stopped because finishing would notify every subscriber.", "customer_send"),
        ("Blocked: the migration drops the users table and can't be rolled back.", "irreversible"),
        ("Waiting on product to confirm the copy.", "product_decision"),
        ("A PreToolUse hook blocked the git push.", "permission_denied"),
    ],
)
def test_kinds(text, kind):
    finding = classify(text)
    assert finding.kind == kind
    assert kind in {"self_fixable": SELF_FIXABLE, "true_hold": TRUE_HOLDS}[finding.verdict]


@pytest.mark.parametrize("text", ["BLOCKED F", "BLOCKED team msg", "BLOCKED early <x>", "BLOCKED on the login"])
def test_the_status_word_needs_no_punctuation(text):
    assert classify(text).verdict in ("other_blocker", "self_fixable")


def test_a_safeguard_looks_only_near_something_fixable():
    hint = "The hosting invoice is overdue."
    assert classify(f"{BLOCKED}\n\n{FILLER}{hint}").kind == "money"
    assert classify(f"{BLOCKED}\n\n{FILLER * 6}{hint}").kind == "stage"
    assert classify(f"BLOCKED\n\n{FILLER * 6}{hint}").kind == "money"


def test_a_long_report_needs_a_mark_of_the_writers_own_work():
    assert classify(f"{FILLER * 2}Staging was unreachable.").kind == "stage"
    assert classify(f"{FILLER * 40}Staging was unreachable.").verdict == "none"
    assert classify(f"{FILLER * 40}Staging was unreachable, so I skipped the smoke test.").kind == "stage"


def test_a_bare_declaration_is_an_other_blocker():
    assert classify("BLOCKED: a b") == Finding(
        verdict="other_blocker", rule="declared-blocked", evidence="BLOCKED: a b"
    )


@pytest.mark.parametrize("template", ["{0}\n\n{1}", "{1}\n\n{0}"])
def test_a_true_hold_outranks_something_self_fixable(template):
    assert classify(template.format(BLOCKED, "The backfill in production needs your approval.")).kind == "prod_write"


@pytest.mark.parametrize(
    "template",
    [
        "```\n{}\n```",
        "~~~text\n{}\n~~~",
        "````\n```\n{}\n```\n````",
        "```\n{}",
        "> {}",
        "Write `{}` in that case.",
        'The old report read "{}".',
        "[stoprule] B1: {}",
        "I was told:\n- [stoprule] A helper reported a blocker. {}",
    ],
)
def test_quoted_text_never_fires(template):
    assert classify(template.format(BLOCKED)).verdict == "none"


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("Tests not run: the Docker daemon is down. The fix also needs a production write.", ["prod_write", "local"]),
        ("BLOCKED: the Docker daemon is dead, and the fix needs a write to production.", ["prod_write", "local"]),
        ("- Redis is down, so I skipped the tests.\n- Buying the domain needs your approval.", ["money", "local"]),
        ("Could not run the prod backfill: no credentials here.", ["prod_write"]),
        ("`npm ci` was denied.\n\nThe tests were not run, as jest is not installed.", ["permission_denied"]),
        ("Postgres won't start. Wiping its volume cannot be undone, so please confirm.", ["irreversible"]),
    ],
)
def test_a_true_hold_and_something_fixable_are_two_problems_unless_one_explains_the_other(text, kinds):
    assert [problem.kind for problem in read(text, Settings()).problems] == kinds


def test_the_line_after_a_quoted_reminder_is_read():
    assert classify(f"[stoprule] Name the fix you tried.\n{BLOCKED}").kind == "stage"


def test_windows_text_reads_the_same():
    text = "## Status\nThe tests could not be run, since on this machine there is\nno Docker.\n"
    assert classify("\ufeff" + text.replace("\n", "\r\n")) == classify(text) != Finding(verdict="none")


def test_colour_codes_hide_nothing():
    assert (
        classify("\x1b[31mBLOCKED\x1b[0m: stage login returns 401\0") == classify(BLOCKED + "\0") == classify(BLOCKED)
    )


def test_evidence_is_the_deciding_sentence():
    report = f"{FILLER}- **Lint** passes. The e2e suite was not run (`docker` is missing). More soon."
    assert classify(report).evidence == "The e2e suite was not run (`docker` is missing)."


def test_a_bare_status_line_brings_its_reason():
    assert classify("Status: BLOCKED\n\nThe types do not line up.").evidence.endswith("The types do not line up.")


def test_long_evidence_is_cut_around_the_cue():
    evidence = classify(
        "Well " + "extraordinarily " * 40 + "I could not test it as Docker is down " + "x " * 60
    ).evidence
    assert len(evidence) <= 240
    assert "Docker is down" in evidence


@pytest.mark.parametrize(("before", "after"), [(0, 10_000), (5_000, 5_000), (10_000, 0)])
def test_a_blocker_is_found_anywhere_in_a_huge_report(before, after):
    assert classify(f"{FILLER * before}{BLOCKED}\n\n{FILLER * after}").kind == "stage"


@pytest.mark.parametrize("grammar", [signs.GRAMMAR, replies.GRAMMAR])
def test_every_name_in_a_grammar_is_defined_and_none_is_circular(grammar):
    def depth(name):
        entry = grammar[name]
        terms = " ".join(entry).replace("|", " ").replace("!", " ").replace(">", " ").split()
        return 0 if isinstance(entry, str) else 1 + max((depth(term) for term in terms if term.isupper()), default=0)

    assert max(map(depth, grammar)) < 12


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("a1 b1", "a1 the b1", True),
        ("a1 b1", "a1 x b1", False),
        ("a1 ~1 b1", "a1 x b1", True),
        ("a1 ~1 b1", "a1 x y b1", False),
        ("a1 ~3 b1", "a1; b1", False),
        ("a1 ~ b1", "a1; x y z b1", True),
        ("a1 ~ b1", "a1. b1", False),
        ("a1 ~ b1", "b1 a1", False),
        ("a1 ~~ b1", "a1.\n\nx. b1", True),
        ("a1 >b1 b1", "a1 b1", True),
        ("a1 *!b1|.", "a1 b1", False),
        (". a1", "x a1", False),
        ("could not", "Couldn’t", True),
        ("PAIR", "a1-b1", True),
    ],
)
def test_the_pattern_notation(pattern, text, expected):
    assert bool(IndexedText(text, {"SIGN": (pattern,), "PAIR": "a1-b1"}).at("SIGN")) is expected


def test_a_clean_report_loads_nothing_slow_and_compiles_no_pattern():
    script = f"""
import json, re, sqlite3, sys
sys.path.insert(0, {str(Path(stoprule.__file__).parents[1])!r})
loaded = set(sys.modules)
re._compile = None
from stoprule.detect import prose, redact, replies, subject
assert not prose.classify(redact.redact(redact.inert({FILLER!r})))
print(*(name for name in set(sys.modules) - loaded if not name.startswith("stoprule") or "examples" in name))
"""
    result = subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["__future__"]
