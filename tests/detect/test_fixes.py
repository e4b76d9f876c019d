import pytest

from stoprule.detect.replies import claimed_fix, names_attempt


@pytest.mark.parametrize(
    "text",
    [
        "BLOCKED: stage login returns 401. I tried refreshing the session.",
        "Restarted the dev server twice; the port is still taken.",
        "I restarted it twice and it still refuses connections",
        "BLOCKED: Postgres is down. I bounced the container.",
        "Stage still returns 401 with a new token.",
        "Docker is not running. Ran `open -a Docker`, to no avail.",
        "BLOCKED: Docker läuft nicht, auch nach einem Neustart",
        "Tried: a fresh token, clearing cookies",
        "Fix tried: reseeding the database.",
        "## What I tried\n- a second account",
        "I re-ran the job and it failed again.",
        "It is still down after restarting Docker.",
        "Reinstalling the packages did not help.",
        "I tried `docker compose up -d`, which hangs.",
        "I tried logging in again with the seeded account.",
    ],
)
def test_an_attempt_is_named(text):
    assert names_attempt(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "BLOCKED: stage login returns 401",
        "I have not tried restarting it.",
        "Fix tried: none",
        "Someone should restart the dev server.",
        "I tried to run the tests, but Docker is down.",
        "Playwright is not installed here.",
        "I started on the form, then found that stage is down.",
        "[stoprule] Name the fix you tried: restarted it, or refreshed the token.",
    ],
)
def test_no_attempt_is_named(text):
    assert not names_attempt(text)


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        (
            "Looked around. Fixed the stage login by rotating its secret.",
            "Fixed the stage login by rotating its secret.",
        ),
        ("Restarted the auth proxy. Stage login works now.", "Restarted the auth proxy. Stage login works now."),
        ("Fixed. I reseeded the test account.", "Fixed. I reseeded the test account."),
        ("I renewed the token and the push succeeds.", "I renewed the token and the push succeeds."),
        ("The first restart did not help. Postgres is back up.", "Postgres is back up."),
        ("Login now returns 200.", "Login now returns 200."),
        ("It was not working, so I reset it and it works.", "It was not working, so I reset it and it works."),
    ],
)
def test_a_claimed_fix_is_quoted(text, claim):
    assert claimed_fix(text) == claim


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Done.",
        "Not fixed.",
        "I could not fix the login.",
        "It isn't resolved yet.",
        "I read the logs; the cause is probably an old secret.",
        "This can be fixed by rotating the secret.",
        "It should work now.",
        "Once the secret is restored it will pass.",
        "I fixed the config, but login still returns 401.",
        "Fixed a typo.\n\nBLOCKED: stage login returns 401",
        "Is it fixed?",
    ],
)
def test_no_fix_is_claimed(text):
    assert claimed_fix(text) is None


@pytest.mark.parametrize(
    ("text", "is_claimed"),
    [
        ("Restarted the auth pod. Login succeeds.", True),
        ("Unlocked the account; you can sign in now.", True),
        ("It no longer returns 401.", True),
        ("The login remains broken. I fixed the lint errors.", False),
        ("I fixed nothing.", False),
        ("I restarted the pod and confirmed that the error is the same.", False),
    ],
)
def test_a_fix_may_be_claimed_without_the_word(text, is_claimed):
    assert bool(claimed_fix(text)) is is_claimed
