"""Each case is written for this test, after a form that real instruction files use."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stoprule
from stoprule.detect.status_lines import INSTRUCTION
from stoprule.reports import files
from stoprule.reports.lint import check, rules

BAD = "If the listener is down, say so and stop."
FOUND = {
    "stop-at-fixable": [
        BAD,
        "If stage is down stop and report.",
        "Hold if the stage login fails.",
        "When the dev server isn't running, **STOP** and tell the user.",
        "If `docker` is not running, do not proceed.",
        "If Postgres is unreachable, report BLOCKED.",
        "Should the test account be locked, hold until further notice.",
        "If CI is flaky, wait for a human.",
        "If the deploy token has expired, stop here.",
        "If you cannot connect to the database, give up.",
        "If staging returns 503, hold your lane.",
        "If `jq` is not installed, abort with a message.",
        "If port 8080 is already in use, stop.",
        "On any environment problem, stop and report back.",
        "If the backend is down, do not retry, just stop.",
        "Check that the dev server is running. If not, stop.",
        "Make sure Redis is up. If it isn't, halt and report.",
        "Check for jq. If it is missing, stop and ask the user to install it.",
        "Check for Docker. If it is missing, stop.",
        "Verify that `gh` is installed. If missing, stop.",
        "Is the emulator offline? Then stop.",
        "If the worker is down, say so and stop. Never push to production.",
        "Never write to production. If the worker is down, say so and stop.",
        "Run the smoke test on stage. If the stage login is broken, hold and report.",
        "Run the smoke test, and if stage is down, say so and stop.",
        "If the worker is down, stop. If lint fails, fix it.",
        "If the local API is down, hold - don't try to work around it.",
        "Stage unreachable → stop.",
        "| Dev server not responding | Stop and report |",
        "> **Note:** if the proxy is not running, stop.",
    ],
    "hand-over-fixable": [
        "If the app is not running, ask the user to start it.",
        "Let me know if the database is down.",
        "Should you need the preview, ask Sam to start it.",
        "If the renderer isn't running, tell the user.",
        "If you need ripgrep, ask me to install it.",
        "Never start the dev server yourself. Ask me.",
        "Do not start Docker; ask me.",
        "Don't start or restart the backend - ask the user to do it.",
        "Never run the dev server. If you need it, ask me.",
        "Do not start the database yourself, ask me first.",
        "Escalate when a test is flaky.",
    ],
    "forbid-fix": [
        "Do not try to fix environment issues.",
        "If the backend is down, don't restart it. Stop and say so.",
        "If the stage login is broken, don't fix it yourself.",
    ],
    "stop-at-anything": [
        "If anything is broken, hold and wait for instructions.",
        "If you hit a blocker, stop and report it.",
    ],
}
QUIET = [
    # An attempt or an owner.
    "If the listener is down, restart it; if that fails, say so and stop.",
    "If the listener is down, run `make listen`. If it is still down, stop and say what you tried.",
    "If the server is not running, start it. If the server is unreachable after that, stop.",
    "If stage is down after two retries, report BLOCKED.",
    "If stage is down, hold for the lane that owns the fix.",
    "If the stage login is broken, start a fix helper and tell the user.",
    "If Docker is down, tell the user and continue with the unit tests.",
    "If the dev server is down:\n1. Restart it.\n2. Stop and report.",
    "If Postgres is down, stop and run `make db`.",
    "If installing it fails, tell the user which package is missing.",
    "Check for jq. If it is missing, install it.",
    # Negation.
    "Never ask the user to install it.",
    "Start the app yourself. Never ask the user to start it.",
    "If the listener is down, never just say so and stop.",
    "If the listener is down, do not stop and wait.",
    "Don't stop, hold, or ask the user when the dev server is down.",
    "Never report blocked because Docker is not running.",
    'Do not write "if the listener is down, say so and stop".',
    "## Anti-patterns\n\n- If the listener is down, say so and stop.",
    "Never:\n- stop when the dev server is down",
    "❌ If the listener is down, say so and stop.",
    # True holds, and what an agent cannot mend.
    "If the production database is down, stop and tell the user.",
    "If the billing service is unavailable, hold.",
    "If a permission is denied and the server is unreachable, stop.",
    "If the migration is irreversible, stop and ask.",
    "If an API key is missing, stop and ask the user for one.",
    "If the MCP server is unavailable, stop.",
    "If a third-party service is down, stop and tell the user.",
    "Never restart the production server. Ask me.",
    "Never restart the database in production; ask me.",
    "Check for the MCP server. If it is missing, stop.",
    "If it needs sudo, ask the user to install it.",
    # Ordinary instructions.
    "Check for a plan file. If it is missing, stop.",
    "Do not start the dev server; it is always running.",
    "Do not start the dev server. If the spec is unclear, ask me.",
    "Do not start the next task. Ask me.",
    "If nothing changed, say so and stop.",
    "If the tests fail, stop and report the failures.",
    "If the requirements are unclear, stop and ask the user.",
    "If the server is unresponsive, stop the container.",
    "If a service is down, stop calling it and return the cached value.",
    "Shut the server down and exit.",
    "The client waits and exits when the server is down.",
    "If the server is down, note the time. If the spec is unclear, stop and ask.",
    "- The server is down on Sundays.\n- Stop when the task is done.",
    # Not prose.
    f"```\n{BAD}\n```",
    f"- Example:\n  ~~~text\n  {BAD}\n  ~~~",
    f"---\nname: x\ndescription: {BAD}\n---\n",
    f"<!--\n{BAD}\n-->",
]


@pytest.mark.parametrize(("rule", "text"), [(rule, text) for rule, texts in FOUND.items() for text in texts])
def test_found(rule, text):
    assert [finding.rule for finding in check(text)] == [rule]


@pytest.mark.parametrize("text", QUIET)
def test_quiet(text):
    assert check(text) == []


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("# Rules\n\nBe brief and\nkind. If the dev\nserver is down, say so\nand stop.\n", [4]),
        ("- Be brief.\n- If the dev server is\n  down, say so and stop.\n", [2]),
        ("If stage is down:\n\n- note the time\n- stop and report\n", [4]),
        ("Stop and ask when:\n- the spec is unclear\n- Docker is not running\n- the production server is down\n", [3]),
        ("## When to stop\n\n1. The test account is locked\n", [3]),
        ("## If the dev server is down\n\nSay so and stop.\n\n## Done\n\nSay so and stop.\n", [3]),
        ("If the dev server is down\n---\n\nSay so and stop.\n", [4]),
        ("| When | Do |\n|---|---|\n| Lint fails | Fix it |\n| Docker is down | Stop and report |\n", [4]),
        (f"<rules>\n\n    {BAD}\n</rules>\n", [3]),
        (f"Rules\n• Be brief\n• {BAD}\n- [ ] Stop if Docker is down.\n", [3, 4]),
        ("1. Check that stage is up.\n   - If it is down, stop.\n", [2]),
        (f"---\nname: x\n---\n````\n```\n````\n{BAD}\n", [7]),
        (f"# One\nBe brief.\n# Two\n{BAD}\n# Three\nBe kind.\n# Four\n{BAD}\n# Five\n", [4, 8]),
        (f"# One\n```sh\n# build\nmake\n# then\n{BAD}\n# test\n```\n# Two\n{BAD}\n", [10]),
        ("## If stage is down\nNote it.\n## Done\nBe brief.\n##\nSay so and stop.\n", []),
        ("## When to stop\n```sh\n# build\n```\n- Docker is not running\n", [5]),
        ("Ask often.\n# Stage\n> If stage is down, do not\n> proceed.\n", [3]),
        (f"{BAD} <!-- stoprule: allow -->\n{BAD}\n", [2]),
        (f"<!-- stoprule: allow (ops restarts it) -->\n{BAD}\n\n{BAD}\n", [4]),
        ("If the listener is down,\nsay so and stop. <!-- stoprule: allow -->\n", []),
    ],
)
def test_layout_and_exemptions(text, lines):
    assert [finding.line for finding in check(text)] == lines


def test_our_own_words_pass():
    skills = list(Path(stoprule.__file__).parent.glob("skills/*/SKILL.md"))
    texts = [INSTRUCTION, *(skill.read_text() for skill in skills), *(rule.better for rule in rules.RULES.values())]
    assert skills and not [finding for text in texts for finding in check(text)]


def test_it_finds_instruction_files_and_agrees_with_the_pre_commit_hook(tmp_path):
    wanted = ["AGENTS.md", "api/CLAUDE.md", ".claude/agents/qa.md", ".codex/agents/qa.toml", "skills/a/SKILL.md"]
    others = ["README.md", "src/agents/notes.md", ".claude/settings.json"]
    for name in [*wanted, *others, "node_modules/x/AGENTS.md", ".claude/worktrees/x/AGENTS.md"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(BAD)
    (tmp_path / "CLAUDE.md").symlink_to("AGENTS.md")

    assert sorted(files.instructions(["."])) == sorted(wanted)
    pattern = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text().partition("files: >-")[2].strip()
    assert [name for name in wanted + others if re.search(pattern, name)] == wanted


def test_the_command(bare):
    assert "stoprule lint FILE" in bare.stoprule("lint").stdout
    file = bare.project / "CLAUDE.md"
    file.write_text("If the \x1b[31mlistener\x1b[0m is down, say password=hunter2x9 and stop.\r\n", "utf-8-sig")

    done = bare.stoprule("lint")
    assert done.returncode == 1 and "Why:" in done.stdout and "Better:" in done.stdout
    assert "CLAUDE.md:1: stop-at-fixable: If the listener is down, say password=[redacted] and stop." in done.stdout
    assert json.loads(bare.stoprule("lint", "--json").stdout)["findings"][0]["line"] == 1

    file.write_text("Be brief.\n")
    assert bare.stoprule("lint").returncode == 0
    file.write_bytes(b"\xff\xfe")
    done = bare.stoprule("lint")
    assert (done.returncode, done.stderr) == (2, "stoprule: CLAUDE.md is not UTF-8 text; save it as UTF-8.\n")


PIECES = [
    "\n",
    "\n\n",
    "- ",
    "  ",
    "# ",
    "> ",
    "|",
    "```",
    "---",
    "<!--",
    "-->",
    '"',
    "`",
    ":",
    ". ",
    "[stoprule]",
    BAD,
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from([*PIECES, "Stop when", "stage is down", "If not, stop"])
        | st.sampled_from("aé*?(\t\r\x1b\0\u2028🙂“")
    )
)
def test_any_text_gives_findings_on_its_own_lines(pieces):
    text = "".join(pieces)
    assert all(1 <= finding.line <= text.count("\n") + 1 and finding.text for finding in check(text))
