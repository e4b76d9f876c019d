import pytest

from stoprule.core import pull_requests
from stoprule.core.pull_requests import GRACE, CiJob, CiReport, LastCommit, PullRequest
from stoprule.messages.github import check_output

PULL = PullRequest(7, "OPEN", "abc", "main")
BUCKETS = {"SUCCESS": "pass", "SKIPPED": "skipping", "FAILURE": "fail", "CANCELLED": "cancel"}


def report(demanded, **states):
    """Jobs whose names start with `needed` are required. `docs` is in a workflow of its own."""
    jobs = [
        CiJob(name, BUCKETS.get(state, "pending"), state, "Docs" if name == "docs" else "CI")
        for name, state in states.items()
    ]
    return CiReport(jobs, [job for job in jobs if job.name.startswith("needed")], demanded)


@pytest.mark.parametrize(
    ("ci", "at_first", "after_grace"),
    [
        (report(["needed"], needed="SUCCESS", needed2="SKIPPED"), "green", "green"),
        (report(["needed"], needed="SUCCESS", unit="FAILURE"), "green", "green"),
        (report(["needed"], needed="SKIPPED", docs="FAILURE"), "green", "green"),
        (report(None, needed="SUCCESS"), "green", "green"),
        (report(None, needed="SUCCESS", unit="IN_PROGRESS"), "pending", "pending"),
        (report(None, needed="a state of a later gh"), "pending", "pending"),
        (report(None, needed="CANCELLED", unit="QUEUED"), "red", "red"),
        (report(None, needed="STALE"), "red", "red"),
        (report(None, needed="STARTUP_FAILURE"), "red", "red"),
        (report(["needed"], needed="SKIPPED", unit="FAILURE"), "red", "red"),
        (report(["needed", "all"], needed="SUCCESS", unit="FAILURE"), "red", "red"),
        (report(["needed", "all"], needed="SUCCESS"), "pending", "not_measured"),
        (report(["needed"]), "pending", "not_measured"),
        (report(None, unit="SUCCESS"), "pending", "not_measured"),
        (report([], unit="SUCCESS"), "not_measured", "not_measured"),
        (report(None, needed="SUCCESS", unit="FAILURE")._replace(required=None), "red", "red"),
    ],
)
def test_the_state_of_ci(ci, at_first, after_grace):
    ruling = pull_requests.ci_state(PULL, ci)
    assert (ruling.after(GRACE - 1).state, ruling.after(GRACE).state) == (at_first, after_grace)
    assert check_output(PULL, ruling, ci.jobs)


def test_a_blocked_merge_stands_in_for_rules_that_cannot_be_read():
    blocked = PULL._replace(blocked=True)
    states = [pull_requests.ci_state(blocked, report(rules, needed="SUCCESS")).state for rules in (None, ["needed"])]
    assert states == ["pending", "green"]


@pytest.mark.parametrize(
    ("state", "facts", "said"),
    [
        ("OPEN", "in_pull_request head_fetched", None),
        ("OPEN", "head_fetched", "push it"),
        ("OPEN", "head_fetched pushed", "does not show"),
        ("OPEN", "pushed", "git fetch origin pull/7/head"),
        ("MERGED", "pushed", "git fetch origin pull/7/head"),
        ("MERGED", "on_base pushed", None),
        ("MERGED", "on_base", "new pull request"),
        ("MERGED", "head_fetched pushed", "new pull request"),
    ],
)
def test_a_pull_request_counts_only_with_our_last_commit(state, facts, said):
    pull = PULL._replace(state=state)
    ruling = pull_requests.lacks_our_work(pull, LastCommit(*(name in facts.split() for name in LastCommit._fields)))
    assert (said in check_output(pull, ruling, []) and ruling.state != "green") if said else ruling is None
