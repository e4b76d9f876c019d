import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stoprule.config.settings import Settings
from stoprule.detect.redact import inert, redact
from stoprule.detect.replies import claimed_fix, named_hold, names_attempt, stall_reason
from stoprule.detect.subject import Wording, mentions_id, same_problem, subject
from stoprule.service.reading import judge
from stoprule.system.timed_search import first_matches, pattern_fault
from tests.detect.examples import EXAMPLES

REPORTS = [text for must, must_not in EXAMPLES.values() for text in (*must, *must_not)]
MARKS = ["\n", "\n\n", " ", "```", "`", '"', "- ", "# ", "|", ":", ".", "**", "\x1b[", "\ud800", "token=", "true hold "]
texts = st.lists(st.sampled_from(REPORTS) | st.sampled_from(MARKS) | st.text(max_size=4), max_size=12).map("".join)
patterns = st.lists(st.sampled_from([*"ab.|()*+?^$", "[^a]", r"\w", r"\1", "{2,5}", "(?=", "(?>", "(?s:"])).map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


@seeded
@given(texts)
def test_any_text_gets_a_well_formed_answer(text):
    finding = judge(text, Settings())
    assert (finding.verdict == "none") == (finding.rule is None) == (finding.evidence is None)
    assert len(finding.evidence or "") <= 240
    names = subject(finding)
    assert names == sorted(set(names))
    assert same_problem(finding.kind, names, finding.kind, names) <= bool(names)
    assert {mentions_id(text, "B1"), names_attempt(text)} <= {True, False}
    indexed = Wording(f"{text}\n\nB1")
    indexed.names("B1", [])
    assert Wording(f"{text}\n\nB1").mentions(names) == indexed.mentions(names)  # the cheap test hides no mention
    assert "" not in (claimed_fix(text), *(named_hold(text) or ()), *(stall_reason(text) or ()))


@seeded
@given(texts)
def test_cleaned_text_can_be_stored_and_holds_no_escape(text):
    assert b"\x1b" not in redact(inert(text)).encode()


@seeded
@given(patterns)
def test_an_accepted_pattern_compiles_and_runs(pattern):
    if pattern_fault(pattern) is None:
        assert first_matches([pattern], ["aab ab"]) == [0 if re.search(pattern, "aab ab") else None]
