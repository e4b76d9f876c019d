import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from stoprule.config.settings import Settings
from stoprule.service.reading import SlowRule, judge, read
from stoprule.store import faults
from stoprule.system import timed_search
from stoprule.system.timed_search import pattern_fault

LISTENER = {"name": "listener", "pattern": r"relay\s+is (asleep|gone)", "kind": "dev_server"}
ENDLESS = {"name": "endless", "pattern": "(a+)+$", "kind": "local"}
NEARLY = "a" * 200 + "b"


def classify(text, extra):
    return judge(text, Settings(rules=extra))


@pytest.fixture
def little_time(monkeypatch):
    monkeypatch.setattr(timed_search, "SECONDS", 0.05)


@pytest.mark.parametrize(
    "pattern",
    [
        "relay is asleep",
        r"stage.*login.*fail",
        r"\bport \d+ (is )?(taken|busy)\b",
        r"vault(?:\s+\w+){0,3}\s+sealed",
        r"(foo|bar)+baz",
        r"^waiting for .{0,40} approval$",
        r"(?<!not )frozen",
    ],
)
def test_ordinary_patterns_are_accepted(pattern):
    assert pattern_fault(pattern) is None


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("(open", "does not compile"),
        ("a{99999999999999999999}", "does not compile"),
        ("", "empty text"),
        ("x*", "empty text"),
        (r"\b", "empty text"),
        ("(a+)+$", "backtracks"),
        (r"(\w+\s?)*x", "backtracks"),
        ("(a|aa)+b", "backtracks"),
        ("(a|a)*b", "backtracks"),
        ("(a?a)+b", "backtracks"),
        ("(a{1,20}){1,20}b", "backtracks"),
        ("(a|a)" * 30 + "b", "backtracks"),
        ("(?=(a+)+b)a", "backtracks"),
        ("x" * 501, "longer than"),
    ],
)
def test_a_refusal_says_why(pattern, reason, little_time):
    assert reason in pattern_fault(pattern)


def test_a_custom_rule_fires_whatever_the_case():
    finding = classify("Done with the form. The Relay is ASLEEP today.", extra=[LISTENER])
    assert (finding.verdict, finding.kind, finding.rule) == ("self_fixable", "dev_server", "listener")
    assert finding.evidence == "The Relay is ASLEEP today."


@pytest.mark.parametrize("text", ["`relay is asleep`", 'It says "relay is gone".', "> relay is gone", "relay. Is gone"])
def test_a_custom_rule_reads_one_sentence_of_the_writers_own_words(text):
    assert classify(text, extra=[LISTENER]).verdict == "none"


def test_a_custom_rule_reaches_the_end_of_a_long_sentence():
    assert classify("wordiness " * 100 + "relay is gone", extra=[LISTENER]).rule == "listener"


def test_a_true_hold_outranks_a_custom_rule():
    finding = classify("The relay is gone. Permission to use Bash was denied.", extra=[LISTENER])
    assert finding.kind == "permission_denied"


def test_a_custom_rule_outranks_a_built_in_one_with_the_same_verdict():
    assert classify("BLOCKED: docker is down and the relay is gone", extra=[LISTENER]).rule == "listener"


def test_a_custom_other_blocker_has_no_kind():
    finding = classify("Parked.", extra=[{"name": "parked", "pattern": "parked", "kind": "other_blocker"}])
    assert (finding.verdict, finding.kind) == ("other_blocker", None)


def test_a_safeguard_applies_to_a_custom_rule():
    assert classify("The relay is gone. Its invoice is overdue.", extra=[LISTENER]).kind == "money"


def test_a_pattern_that_runs_out_of_time_is_named(little_time):
    handler = signal.getsignal(signal.SIGVTALRM)
    with pytest.raises(SlowRule, match="rule endless ran out of time"):
        classify(NEARLY, [LISTENER, ENDLESS])
    assert signal.getsignal(signal.SIGVTALRM) == handler
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)


def test_custom_rules_and_their_time_limit_work_outside_the_main_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(classify, "Fertig \ud800ü. The relay is gone.", [LISTENER]).result().rule == "listener"
        with pytest.raises(SlowRule, match="rule endless ran out of time"):
            pool.submit(classify, NEARLY, [LISTENER, ENDLESS]).result()


def test_reading_logs_a_slow_pattern_and_keeps_the_built_in_verdict(little_time, monkeypatch, tmp_path):
    monkeypatch.setenv("STOPRULE_HOME", str(tmp_path))
    report = read(f"BLOCKED: stage login returns 401\n\n{NEARLY}", Settings(rules=[ENDLESS]))
    assert [problem.kind for problem in report.problems] == ["stage"]
    assert "endless" in faults.since(0)[0][1]
