import signal

import pytest

from stoprule.config.settings import Settings
from stoprule.detect import custom
from stoprule.detect.classify import classify
from stoprule.detect.custom import CustomRule, TooSlow, pattern_fault
from stoprule.store import faults
from stoprule.trap.reading import read

LISTENER = CustomRule(name="listener", pattern=r"relay\s+is (asleep|gone)", kind="dev_server")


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
        ("(a+)+$", "nests"),
        (r"(\w+\s?)*x", "nests"),
        ("(a|aa)+b", "more than one way"),
        ("(a|a)*b", "more than one way"),
        ("(a?a)+b", "more than one way"),
        ("(ab|.b)+c", "more than one way"),
        (r"x.*\s*y", "side by side"),
        (r"\d+-?\w+!", "side by side"),
        (r"(a)\1", "backreference"),
        ("a.*b.*c.*d", "too many"),
        ("(.*a){20}", "too many"),
        ("(a{1,20}){1,20}b", "too many"),
        ("a?" * 30 + "a" * 30, "too many"),
        ("(a|a)" * 30 + "b", "too many"),
        ("(?=(a+)+b)a", "nests"),
        ("x" * 501, "longer than"),
    ],
)
def test_a_refusal_says_why(pattern, reason):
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
    finding = classify("Parked.", extra=[CustomRule(name="parked", pattern="parked", kind="other_blocker")])
    assert (finding.verdict, finding.kind) == ("other_blocker", None)


def test_a_refused_pattern_is_never_run():
    assert classify("a" * 200, extra=[CustomRule(name="bad", pattern="(a+)+$", kind="local")]).verdict == "none"


def test_a_safeguard_applies_to_a_custom_rule():
    assert classify("The relay is gone. Its invoice is overdue.", extra=[LISTENER]).kind == "money"


@pytest.fixture
def endless(monkeypatch):
    """A rule whose single search would never end, let through as if the screening had misjudged it."""
    monkeypatch.setattr(custom, "pattern_fault", lambda _: None)
    monkeypatch.setattr(custom, "SECONDS", 0.05)
    return CustomRule(name="endless", pattern="(a+)+$", kind="local")


def test_a_pattern_that_runs_out_of_time_is_named(endless):
    handler = signal.getsignal(signal.SIGVTALRM)
    with pytest.raises(TooSlow, match="rule endless ran out of time"):
        classify("a" * 200 + "b", extra=[LISTENER, endless])
    assert signal.getsignal(signal.SIGVTALRM) == handler
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)


def test_the_trap_logs_a_slow_pattern_and_keeps_the_built_in_verdict(endless, monkeypatch, tmp_path):
    monkeypatch.setenv("STOPRULE_HOME", str(tmp_path))
    reading = read("BLOCKED: stage login returns 401\n\n" + "a" * 200 + "b", Settings(rules=[endless.fields()]))
    assert reading.kind == "stage"
    assert "endless" in faults.since(0)[0][1]
