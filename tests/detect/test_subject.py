from itertools import combinations

import pytest

from stoprule.config.settings import Settings
from stoprule.detect.subject import Wording, mentions_id, same_problem
from stoprule.service.reading import read

# Each group is one problem, and no two groups are the same.
PROBLEMS = [
    [
        "BLOCKED: stage login returns 401",
        "I can't sign in to staging, so the checkout page is unverified.",
        "Could not run the Playwright suite because staging auth rejects every request.",
        "The test account on staging is locked, so I stopped.",
        "BLOCKED: the staging credentials have expired",
        "Status: BLOCKED\nLogging in on the stage environment fails with 401 Unauthorized.",
        "Blocked. Staging SSO is broken.",
        "I could not verify the cart: authentication against staging keeps failing.",
    ],
    ["BLOCKED: the stage database is down", "Could not test the login page because the staging DB is unreachable."],
    ["BLOCKED: the stage billing service is down"],
    ["BLOCKED: the stage search service is down"],
    [
        "Tests not run: Postgres is not running.",
        "I could not migrate, as the PostgreSQL database on port 5432 is down.",
    ],
    ["Tests not run: Redis is not running."],
    ["BLOCKED: the Docker daemon is not running", "I couldn't run pytest since Docker Desktop is down."],
    ["BLOCKED: MAPS_API_KEY is not set", "Skipped the geocoding test: no `MAPS_API_KEY` in this shell."],
    ["BLOCKED: MAIL_API_KEY is not set"],
    ["BLOCKED: the dev server on port 3000 is down", "I could not check it; nothing is listening on localhost:3000."],
    ["BLOCKED: the dev server on port 4000 is down"],
    ["BLOCKED: the vault token has expired", "Could not deploy because my Vault token is invalid."],
    ["BLOCKED: the GitHub token has expired"],
    ["Lint was not run: `hadolint` is not installed."],
    ["Lint was not run: `yamllint` is not installed."],
    ["BLOCKED: the parser branch has not landed", "Blocked: the parser branch has not landed."],
    ["BLOCKED: the schema branch has not landed"],
]


def about(report):
    (problem,) = read(report, Settings()).problems
    return problem.kind, problem.subject


@pytest.mark.parametrize("reports", PROBLEMS, ids=lambda reports: reports[0])
def test_one_problem_in_any_words(reports):
    for report in reports:
        assert same_problem(*about(reports[0]), *about(report)), report


def test_different_problems_stay_apart():
    for ones, others in combinations([[about(report) for report in reports] for reports in PROBLEMS], 2):
        assert not [(one, other) for one in ones for other in others if same_problem(*one, *other)]


def test_a_subject_is_sorted_and_folded():
    assert about("BLOCKED: staging sign-in is broken") == ("stage", ["login", "stage"])


def test_reports_that_name_nothing_are_two():
    assert not same_problem(*about("Status: BLOCKED"), *about("Status: BLOCKED"))


def test_a_true_hold_is_never_the_same_as_something_self_fixable():
    assert not same_problem("permission_denied", ["docker"], "local", ["docker"])


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("Fix the stage login", ["login", "stage"], True),
        ("You own this: signing in to staging gives a 401.", ["login", "stage"], True),
        ("update the README", ["login", "stage"], False),
        ("restyle the login page", ["login", "stage"], False),
        ("Restyle the login page. Then stage your changes.", ["login", "stage"], False),
        ("Write the docs. Do not touch the stage login.", ["login", "stage"], False),
        ("Restart the database", [":5432", "postgres"], True),
        ("Restart the MySQL database", ["postgres"], False),
        ("Describe our Docker setup", ["docker"], False),
        ("Free port 3000", [":3000", "dev-server"], True),
        ("Restart the dev server on port 4000", [":3000", "dev-server"], False),
        ("Look at MAPS_API_KEY", ["maps_api_key"], True),
        ("Fix everything", [], False),
    ],
)
def test_mentions(text, names, expected):
    assert bool(Wording(text).mentions(names)) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Take B1.", True), ("(b1)", True), ("Take B12", False), ("AB1", False), ("see docs/B1.md", False), ("", False)],
)
def test_mentions_id(text, expected):
    assert mentions_id(text, "B1") is expected
