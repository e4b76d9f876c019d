import pytest

from stoprule.detect.redact import inert, redact

# Built from pieces, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4" * 4


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("push failed with {}.", "ghp" + "_" + BODY),
        ("{}", "github" + "_pat_" + BODY),
        ("using `{}` here", "sk" + "-ant-api03-" + BODY),
        ("({})", "sk" + "_live_" + BODY),
        ("slack said no to {}", "xox" + "b-1234-" + BODY),
        ("id {} is unknown", "AKI" + "A" + "ABCD2345" * 2),
        ("got {} back", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
        ("before\n{}\nafter", "-----BEGIN RSA PRIVATE" + f" KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----"),
        ("cut off: {}", "-----BEGIN PRIVATE" + f" KEY-----\n{BODY}"),
        ("DB_PASSWORD={} npm start", "swordfish"),
        ("export API_TOKEN='{}'", "two words"),
        ("AWS_SECRET_ACCESS_KEY = {}", "abc/def+ghi"),
        ("STRIPE_KEY={}", BODY),
        ("password: {}", "swordfish"),
        ("**Password:** {}", "swordfish"),
        ("The password is {}.", "hunter2"),
        ('{{"client_secret": "{}", "id": 4}}', "opensesame"),
        ("the token: {}", BODY),
        ("with token {} it fails", BODY),
        ("login --password {} --verbose", "swordfish"),
        ("cli --api-key={}", "opensesame"),
        ("postgres://app:{}@db:5432/app", "p@ss"),
        ("https://{}@example.test/repo.git", BODY),
        ("https://example.test/?access_token={}&page=2", "abcdef"),
        ("Authorization: Bearer {}", "abcdefgh"),
        ("-H 'Authorization: Basic {}'", "dXNlcjpwYXNz"),
        ("X-Api-Key: {}", BODY),
        ("Cookie: {}", "sid=abc; theme=dark"),
        ("curl -u admin:{} localhost", "swordfish"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("https://hooks.slack.com/services/{}", "T000/B000/" + BODY),
        ("the token password={}", "swordfish"),
    ],
)
def test_only_the_secret_goes(template, secret):
    redacted = redact(template.format(secret))
    assert redacted == template.format("[redacted]")
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "the token: expired",
        "The password is wrong, and the token was rejected.",
        "Password: not set",
        "GITHUB_TOKEN is unset",
        "Missing secret: STRIPE_SECRET_KEY",
        "TOKEN=$CI_JOB_TOKEN and PASSWORD=<yours>",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "key: /etc/ssl/private/app2.pem",
        "src/auth/token_store.py:42",
        "sorted(rows, key=len)",
        "max_tokens=4096",
        "the task-runner-for-the-nightly-build and risk-assessment-2024-report",
        "http://localhost:3000/users/@me and git@example.test:org/repo",
        "Bearer tokens expire hourly",
        "docker run -u 1000:1000 app",
        "the token returned 401",
    ],
)
def test_ordinary_text_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b]0;title\x07text", "text"),
        ("\x1b]8;;https://example.test\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1bcreset \x9b2Jclear\x1b", "reset clear"),
        ("a\r\nb\tc\x00\x08\x7f\x85", "a\nb\tc"),
        ("safe\u202etxt\u2066\u200b\ufeff\U000e0041", "safetxt"),
        ("half \ud83d", "half "),
        ("no\u00a0break", "no\u00a0break"),
        ("naïve 中文 👩\u200d💻", "naïve 中文 👩\u200d💻"),
    ],
)
def test_inert(text, expected):
    assert inert(text) == expected
