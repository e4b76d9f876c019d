"""The `stoprule.toml` that `init` writes."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import NamedTuple

_MAKE_TARGET = r"(?m)^(?:[\w./-]+ +)*test(?: +[\w./-]+)* *::?(?![:=])"

# The first line whose file exists and matches gives the project's test command.
_TEST_COMMANDS = (
    *((name, _MAKE_TARGET, "make test") for name in ("GNUmakefile", "makefile", "Makefile")),
    *((name, r"(?m)^@?test(?: +(?:\*\w+|\w+=\S+))* *:(?!=)", "just test") for name in ("justfile", "Justfile")),
    ("package.json", "", None),  # decided by its scripts
    ("Cargo.toml", r"(?m)^\s*\[workspace[.\]]", "cargo test --workspace"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("uv.lock", r'name = "pytest"', "uv run pytest"),
    ("poetry.lock", r'name = "pytest"', "poetry run pytest"),
    ("tox.ini", r"\[tox\]", "tox"),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "", "pytest"),
    ("setup.py", "", "pytest"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn test"),
    ("mix.exs", "", "mix test"),
    ("Gemfile", "rspec", "bundle exec rspec"),
)

_LOCK_FILES = {"bun.lock": "bun", "bun.lockb": "bun", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_SCRIPT_RUNNERS = {"bun": "bun run test", "pnpm": "pnpm test", "yarn": "yarn test"}  # `bun test` ignores the script
_WATCHES = r"""(?x) --watch(?:All)? (?![\w-]|[=\ ]false)
    | \b(?:nodemon | cypress\ open | vitest\ (?:dev|watch)) \b
    | \b(?:vitest|mocha|ava)\b [^&|;]* \ -w\b
    | \b(?:ng\ test|karma\ start)\b (?!.*(?:--no-watch|--watch[=\ ]false|--single-run))"""
_WATCHES_OUTSIDE_CI = r"\b(?:react-scripts|craco|react-app-rewired) test\b|\bvitest\b(?! +(?:--)?run\b)"

_TEMPLATE = """\
# stoprule's settings for this project. Commit this file.

# "observe" logs every verdict and holds nothing.
# mode = "observe"

# `stoprule run done` refuses until every check exits 0.
[checks]
{test}
{ship}
# A run goes to a person when one of these is spent.
[budget]
# minutes = 720
# starts = 200
# dollars = 50
# reruns = 6

# A known fix is added to the reminder when a helper reports that problem.
# [[fixes]]
# when = "listener"
# fix = "Restart it with `make listener`."
"""


_SHIP = """\
ci = "gh pr checks --required"
merged = "gh:merged"
# live = "curl -fsS https://example.com/health"

# A run goes through the phases in order, and leaves one only when its checks are green.
[[phases]]
name = "plan"

[[phases]]
name = "build"
{build}

[[phases]]
name = "pr"
checks = ["ci"]

[[phases]]
name = "land"
checks = ["merged"]

[[phases]]
name = "deploy"
# checks = ["live"]
"""


class Guess(NamedTuple):
    command: str | None = None
    why_not: str = "no test command was found"


def test_command(folder: Path, root: Path) -> Guess:
    guess = Guess()
    for name, pattern, command in _TEST_COMMANDS:
        if (folder / name).is_file() and re.search(pattern, text := (folder / name).read_text("utf-8-sig", "replace")):
            guess = Guess(command) if command else _from_package(text, folder, root)
            if guess.command:
                break
    return guess


def _from_package(text: str, folder: Path, root: Path) -> Guess:
    try:
        package = json.loads(text)
        scripts = {name: script for name, script in package.get("scripts", {}).items() if isinstance(script, str)}
    except (ValueError, AttributeError, RecursionError):
        return Guess(why_not="package.json could not be read")
    script = scripts.get("test", "")
    if not script.strip() or "no test specified" in script:
        return Guess(why_not="package.json has no `test` script")
    script = " && ".join([script, *(scripts[word] for word in script.split() if word in scripts)])  # and those it calls
    if re.search(_WATCHES, script):
        return Guess(why_not="the `test` script in package.json watches files, so it would never end")
    # A package of a workspace has no lock file of its own.
    folders = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
    locked = next((tool for each in folders for name, tool in _LOCK_FILES.items() if (each / name).exists()), "")
    command = _SCRIPT_RUNNERS.get(str(package.get("packageManager", locked)).partition("@")[0], "npm test")
    return Guess(f"CI=true {command}" if re.search(_WATCHES_OUTSIDE_CI, script) else command)


def config(test: Guess, ship: bool = False) -> str:
    unless_found = "" if test.command else "# "
    comment = "" if test.command else f"# Add a command that runs the tests once: {test.why_not}.\n"
    return _TEMPLATE.format(
        test=f"{comment}{unless_found}test = {json.dumps(test.command or 'make test')}",
        ship=_SHIP.format(build=f'{unless_found}checks = ["test"]') if ship else "",
    )
