import json
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import stoprule
from stoprule import limits
from stoprule.config.settings import Settings
from stoprule.detect.findings import SELF_FIXABLE, TRUE_HOLDS
from stoprule.detect.status_lines import INSTRUCTION
from stoprule.detect.subject import same_problem
from stoprule.service.reading import judge, read, read_declared, summary

DOCKER = "stoprule: blocked local | the Docker daemon is down | tried: restarting it"
BACKFILL = "stoprule: blocked prod_write | the backfill is not run | tried: nothing"
PROSE = "The parser now reads dates in three formats, and each has a test of its own.\n\n"
seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def said(text):
    report = read_declared(text)
    return report and [(problem.kind, problem.evidence, problem.names_attempt) for problem in report.problems]


def test_each_blocked_line_is_a_problem_of_its_own():
    report = read(f"{PROSE}{DOCKER}\n{BACKFILL}\nstoprule: fixed B1 | renewed the token", Settings())
    assert report.declared
    assert report.fixed == {"B1": "renewed the token"}
    assert [(each.verdict, each.kind, each.rule, each.declared) for each in report.problems] == [
        ("self_fixable", "local", "status-line", True),
        ("true_hold", "prod_write", "status-line", True),
    ]
    assert read(report.text, Settings()).problems == report.problems


def test_the_summary_lists_every_blocker_and_describes_the_gravest():
    assert summary(f"{DOCKER}\n{BACKFILL}", Settings()) == {
        "verdict": "true_hold",
        "kind": "prod_write",
        "rule": "status-line",
        "evidence": "the backfill is not run",
        "declared": True,
        "blockers": [
            {"verdict": "self_fixable", "kind": "local", "evidence": "the Docker daemon is down"},
            {"verdict": "true_hold", "kind": "prod_write", "evidence": "the backfill is not run"},
        ],
    }


def test_with_lines_the_prose_is_not_read():
    report = "BLOCKED: stage login returns 401\n\nstoprule: clear"
    assert judge(report, Settings()).verdict == "none"
    assert said(report) == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("blocked weather | it rains", ("other", "it rains", False)),
        ("blocked local_db | it is down | tried: Nothing yet", ("other", "it is down", False)),
        ("blocked local | `ps | grep db` is empty | tried: `make db`", ("local", "ps | grep db is empty", True)),
        ("blocked local | Redis is down | restarted it", ("local", "Redis is down | restarted it", True)),
        ("blocked local | Redis is down |\n  tried: a restart", ("local", "Redis is down", True)),
        ("blocked stage login returns 401", ("stage", "stage login returns 401", False)),
        ("blocked permission_denied (by the host) | npm ci", ("permission_denied", "npm ci", False)),
        ("blocked local ｜ Docker 未运行 ｜ tried： 无", ("local", "Docker 未运行", False)),
        ("blocked", ("other", "blocked", False)),
    ],
)
def test_a_loosely_written_line(line, expected):
    assert said(f"stoprule: {line}") == [expected]


def test_colour_codes_and_invisible_characters_hide_no_line():
    assert said(f"\ufeff\x1b[31m{DOCKER}\x1b[0m\0") == said(DOCKER)


def test_clear_does_not_cancel_a_blocked_line():
    assert said(f"{DOCKER}\nstoprule: clear") == said(DOCKER) != []


def test_a_blocked_line_that_names_nothing_is_clear():
    assert said("stoprule: blocked none | nothing") == []


@pytest.mark.parametrize(
    "text",
    [
        f"{DOCKER}\n\n{PROSE * 4}",
        f"The other lane wrote:\n\n> {DOCKER}\n\nI started it, and the tests pass.",
        f"The format is:\n```\n{DOCKER}\n```\nAll tests pass.",
        "I was told to end with `stoprule: clear`.",
        "[stoprule] clear",
        "stoprule: clear the cache first",
        "stoprule: blocked KIND | what is in the way | tried: the fix you tried, or nothing",
        "stoprule: fixed ID | how",
        INSTRUCTION,
    ],
)
def test_a_quoted_or_unfilled_line_is_not_one(text):
    assert read_declared(text) is None


def test_a_line_further_up_does_not_join_the_final_ones():
    assert said(f"{DOCKER}\n\nThat was before I started it.\n\nstoprule: clear") == []


def test_the_instruction_names_every_kind():
    assert all(kind in INSTRUCTION for kind in (*SELF_FIXABLE, *TRUE_HOLDS))


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("local | the hook refused my install command", "permission_denied"),
        ("local | Docker is down | tried: starting it, which the host denied", "permission_denied"),
        ("other | permission to use Bash was denied", "permission_denied"),
        ("stage | the fix needs a write to the production database", "prod_write"),
        ("credential | the API account is out of credits", "money"),
        ("test_account | the check would email real customers", "customer_send"),
        ("local | the reset cannot be undone", "irreversible"),
        ("other | needs a decision on the trial's length", "product_decision"),
        ("local | permission denied on the Docker socket", "local"),
        ("local | the host refused the connection", "local"),
        ("local | the pre-commit hook rejected the commit, as ruff is missing", "local"),
        ("local | the production build cannot update its cache", "local"),
        ("stage | the billing service is down; no production write is needed", "stage"),
        ("test_account | the user is locked | tried: force-push of the seed branch", "test_account"),
    ],
)
def test_a_line_whose_words_describe_a_true_hold_is_one(line, kind):
    assert said(f"stoprule: blocked {line}")[0][0] == kind


def test_secrets_are_removed_from_lines():
    secret = "ghp" + "_" + "a1B2c3D4" * 4
    report = read_declared(f"stoprule: blocked credential | {secret} expired\nstoprule: fixed B2 | set {secret}")
    assert secret.lower() not in repr(report).lower()


@pytest.mark.parametrize("ending", [DOCKER, "BLOCKED: the Docker daemon is down"])
@pytest.mark.parametrize("start", ["x" * limits.REPORT, "```\nlog\n[200000 characters truncated]\nlog"], ids=len)
def test_the_ending_of_a_long_or_cut_report_is_read(start, ending):
    assert [problem.kind for problem in read(f"{start}\n\n{ending}", Settings()).problems] == ["local"]


def test_lines_about_one_problem_match_in_any_language():
    groups = [
        [
            "local | the Docker daemon is not running",
            "local | cannot connect to Docker, so the integration tests did not run",
            "local | Der Docker-Daemon läuft nicht",
            "local | Docker守护进程未运行",
        ],
        [
            "stage | staging login returns 401",
            "stage | Die Anmeldung auf Staging liefert 401",
            "stage | el inicio de sesión en staging devuelve 401",
            "stage | staging 登录失败",
        ],
        ["stage | Die Suche auf Staging antwortet nicht"],
        ["stage | Die Datenbank auf Staging antwortet nicht"],
        ["test_account | 测试账号被锁定", "test_account | 测试账号已被锁定，无法继续"],
        ["test_account | la cuenta de prueba está bloqueada", "test_account | cuenta de prueba bloqueada otra vez"],
        ["local | Redis läuft nicht", "local | Redis no responde"],
        ["prod_write | apply migration 41 to the orders table"],
        ["prod_write | apply migration 42 to the orders table"],
    ]
    lines = [(group, read_declared(f"stoprule: blocked {line}").problems[0]) for group in groups for line in group]
    for (group, one), (other_group, other) in combinations(lines, 2):
        assert same_problem(one.kind, one.subject, other.kind, other.subject) == (group is other_group), (one, other)


@st.composite
def plain_and_dressed(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    plain, dressed = [], []
    for _ in range(draw(st.integers(1, 3))):
        kind = pick(*SELF_FIXABLE, *TRUE_HOLDS, "other")
        what, tried = pick("MAPS_KEY is unset", "Der Dienst läuft nicht"), pick("nothing", "a restart")
        verb, head, tail = pick(
            ("blocked", kind, f" | {what} | tried: {tried}"), ("fixed", "B2", " | reset"), ("clear", "", "")
        )
        plain.append(f"stoprule: {verb} {head}{tail}")
        case, inner, outer = (
            pick(str.lower, str.upper, str.title),
            pick("", "**", "`", "*"),
            pick("", "**", "`", "_", "__"),
        )
        head = head and inner + case(head.replace("_", pick("_", "-", " ", "\\_"))) + inner
        tail = tail.replace(" | ", pick(" | ", "|", " \\| ")).replace("tried:", f"{inner}{case('tried')}:{inner}")
        label = case(pick("stoprule:", "**stoprule:**", "**stoprule**:", "`stoprule:`"))
        line = f"{label} {case(verb)} {head}{tail}".strip()
        dressed.append(
            pick("", "- ", "* ", "1. ", "> ", "## ", "    ", "- [x] ") + outer + line + outer + pick("", "  ")
        )
    block = pick("{}", "```\n{}\n```", "```text\n{}\n```", "---\n{}", "**Status:**\n\n{}")
    report = PROSE + block.format(pick("\n", "\n\n").join(dressed)) + pick("", "\n", "\n\nThanks!", "\nBest,\nlane 2")
    return "\n".join(plain), report.replace("\n", pick("\n", "\r\n"))


@seeded
@given(plain_and_dressed())
def test_dress_never_changes_how_a_line_reads(texts):
    plain, dressed = map(read_declared, texts)
    assert (dressed.problems, dressed.fixed) == (plain.problems, plain.fixed)


def steps(text):
    """The lines of Python that reading takes, and the characters in the strings whose methods they call."""
    count = 0

    def on_line(*_):
        nonlocal count
        count += 1
        return on_line

    def on_call(_, event, function):
        nonlocal count
        if event == "c_call" and isinstance(subject := getattr(function, "__self__", None), str):
            count += len(subject) // 100

    earlier = sys.gettrace(), sys.getprofile()
    sys.settrace(on_line)
    sys.setprofile(on_call)
    try:
        read_declared(text)
    finally:
        sys.settrace(earlier[0])
        sys.setprofile(earlier[1])
    return count


PIECES = ["stoprule:", " blocked ", " fixed ", "B1 ", "local", "|", "tried:", "\n", "*", "`", "> ", "; ", DOCKER + "\n"]


@settings(seeded, max_examples=40)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=5).map("".join), st.booleans())
def test_any_text_is_read_in_linear_time(piece, is_one_line):
    start = "stoprule: blocked local | " if is_one_line else ""
    steps(DOCKER)  # the imports are not counted
    assert steps(start + piece * 40) <= 5 * steps(start + piece * 10) + 2000


@pytest.mark.parametrize(
    ("text", "modules"),
    [
        ("All done.", {"findings"}),
        ("stoprule: clear", {"findings", "status_lines"}),
        (DOCKER, {"findings", "status_lines", "redact", "subject", "vocabulary"}),
    ],
)
def test_lines_are_read_without_the_prose_rules_or_a_compiled_pattern(text, modules):
    script = f"""
import json, re, sys
sys.path.insert(0, {str(Path(stoprule.__file__).parents[1])!r})
re._compile = None
from stoprule.service.reading import read_declared
read_declared({text!r})
print(json.dumps([name.split(".")[2] for name in sys.modules if name.startswith("stoprule.detect.")]))
"""
    done = subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True, check=True)
    assert set(json.loads(done.stdout)) == modules
