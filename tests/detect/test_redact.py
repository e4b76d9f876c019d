import random
import string

import pytest

from stoprule.detect.redact import inert, redact, safe, safe_known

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
        ("docker login -u me -p {} registry.test", "swordfish"),
        ("echo '{}' | docker login --password-stdin", "swordfish"),
        ("redis-cli -h db -a {} ping", "swordfish"),
        ("sshpass -p {} ssh host", "swordfish"),
        ("docker login -u me -p {}", "123456"),
        ("sqlcmd -S db -U sa -P '{}'", "swordfish"),
        ("mongosh -u app -p {}", "swordfish"),
        ("openssl rsa -passin pass:{}", "swordfish"),
        ("API_TOKEN_PROD={}", "swordfish"),
        ("SECRET_KEY_BASE={}", "swordfish"),
        ("SECRET_KEY_BASE: {}", "0f" * 32),
        ("PGPASSWORD={} psql", "swordfish"),
        ("DB_PASS={}", "swordfish"),
        ("db.password.prod={}", "swordfish"),
        ("dbPasswordOld = '{}'", "swordfish"),
        (":client_secret => '{}'", "swordfish"),
        ("Server=db;Pwd={};", "swordfish"),
        ("<password>{}</password>", "swordfish"),
        ("- name: DB_PASSWORD\n  value: {}", "swordfish"),
        ("CREATE USER app WITH PASSWORD '{}';", "swordfish"),
        ("CREATE USER app IDENTIFIED BY '{}';", "swordfish"),
        ("machine db login me password {}", "hunter2"),
        ("//registry.test/:_authToken={}", "swordfish"),
        ("aws configure set aws_secret_access_key {}", BODY),
        ("postgres://app:{}@db/app", "sword/fish"),
        ("redis://:{}@db:6379", "swordfish"),
        ('{{\\"password\\": \\"{}\\", \\"id\\": 4}}', "swordfish"),
        ('{{\\"api_key\\":\\"{}\\"}}', "swordfish"),
        ("vault login {}", "hvs" + "." + BODY),
        ("{}", "dckr" + "_pat_" + BODY),
        ("{}", "acme" + "_live_" + "0123456789abcdef"),
        ("{}", "$2b" + "$10$" + BODY),
        ("Authorization: Acme {}", BODY),
        ("https://hooks.example.test/catch/{}", "1234567890/abcdef"),
        ("mnemonic: {}", " ".join(["apple"] * 12)),
        ("PASSWORD={} make", "sword&fish"),
        ("password\t\t= {}", "swordfish"),
        ("let password: string = '{}'", "swordfish"),
        ("define('DB_PASSWORD', '{}');", "swordfish"),
        ("user.setPassword('{}')", "swordfish"),
        ('<add key="Password" value="{}"/>', "swordfish"),
        ("DB_PW={}", "swordfish"),
        ('"secret_key" => "{}"', "sk" + f"_{BODY}&@*rest"),
        ("keytool -storepass {}", "swordfish"),
        ("cqlsh -u me -p {}", "swordfish"),
        ("ipmitool -U me -P {} power", "swordfish"),
        ("7z a -p{} out.7z", "swordfish"),
        ("smbclient -U me%{}", "swordfish"),
        ("http -a me:{} localhost", "swordfish"),
        ("sqlplus me/{}@db", "swordfish"),
        ("echo {} | sudo -S true", "swordfish"),
    ],
)
def test_only_the_secret_goes(template, secret):
    redacted = redact(template.format(secret))
    assert redacted == template.format("[redacted]")
    assert redact(redacted) == redacted
    assert safe_known(template.format(secret)) == redacted


UUID = "-".join(["1a2b3c4d", *["1a2b"] * 3, "1a2b3c" * 2])


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("the API key for staging (rotated today) {} fails", UUID),
        ("ACME={}", UUID),
        ('{{"acme": "{}"}}', "1a2b" * 10),
        ("it printed {}", "1a2b" * 16),
        ("the new token for CI, {}, works", BODY[:12]),
        ("it printed {}", BODY[:16]),
        ("it printed {}", "-".join(["A1B2"] * 5)),
        ("openssl enc -k {} -in a", "hunter22"),
        ("net user me {} /add", "Sw0rd!fish"),
        ('Credential("me", "{}")', "Sw0rd!fish"),
        ("the bot {} stopped", f"1234567890:{BODY}"),
        ("it printed {}.", f"{BODY}%3D1A2B"),
    ],
)
def test_a_short_or_id_shaped_secret_goes_whole_from_an_agents_text(template, secret):
    assert redact(template.format(secret)) == template.format("[redacted]")


ALPHABETS = [string.ascii_letters + string.digits + more for more in ("", "+/", "-_")]
ALPHABETS += [string.ascii_lowercase + string.digits, string.ascii_uppercase + "234567", "0123456789abcdef"]


@pytest.mark.parametrize("alphabet", ALPHABETS)
@pytest.mark.parametrize("template", ["it failed with {}.", "acme_live_{}", "https://example.test/hook/{}?x=1", "X={}"])
def test_nearly_every_long_random_string_goes(alphabet, template):
    chance = random.Random(1)
    secrets = ["".join(chance.choices(alphabet, k=48)) for _ in range(100)]
    assert sum(secret[14:34] in safe(template.format(secret)) for secret in secrets) <= 3


def test_a_persons_answer_keeps_a_random_id():
    answer = f"Use the price {BODY}."
    assert (safe_known(answer), safe(answer)) == (answer, "Use the price [redacted].")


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
        "image app:main-9fceb02d0ae598e95dc970b74767f19372d61af8 and app@sha256:" + "3f" * 32,
        "9fceb02d0ae598e95dc970b74767f19372d61af8..1ee1d5d0ae598e95dc970b74767f19372d61af8a",
        "session 7c9e6679-7425-40de-944b-e07fc1f90ae7, helper agent-a7be17aff39166155",
        "/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T/tmpq3k9x_zw/report.md",
        ".claude/worktrees/agent-a7be17aff39166155/db/migrate/20240101120000_add_oauth2_to_users.rb",
        "https://example.test/org/repo/commit/9fceb02d0ae598e95dc970b74767f19372d61af8#diff",
        "https://example.test/org/repo/actions/runs/12345678901/job/98765432109",
        "AbstractSingletonProxyFactoryBean.getHTTP2ConnectionPoolSizeForIPv6",
        "tests/test_s3_upload.py::test_e2e_utf8_round_trip[py311-x86_64]",
        "refs/stoprule/parked/fix-1234-oauth2-pkce-flow at 2026-01-02T03:04:05.678901Z",
        "docker run -p 8080:80 app && mkdir -p build && git log -p main",
        "token_count=12, PASSWORD_FILE=secrets.txt, author=someone, passed=12",
        "src/password.py:42 and http://localhost:8443?to=me@example.test",
        "token = fetch_token(user)",
        "No token was present: `git diff 22e9fd32..HEAD` and 9fceb02d0a show none",
        "the auth fix is in commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "BASE_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8, run_id=7c9e6679-7425-40de-944b-e07fc1f90ae7",
        "docker run -u app -p 8080:80 app && cargo test -p oauth2-client && git push -u origin main",
        "mysql -u root -P 3306 shop",
        "ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL",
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
