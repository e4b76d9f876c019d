"""The `stoprule.toml` that `init` writes."""

from __future__ import annotations

import json
import re
from pathlib import Path

# The first line whose file exists and matches gives the project's test command.
_TEST_COMMANDS = (
    ("Makefile", r"(?m)^test\s*:", "make test"),
    ("justfile", r"(?m)^test\b.*:", "just test"),
    ("pnpm-lock.yaml", "", "pnpm test"),
    ("yarn.lock", "", "yarn test"),
    ("package.json", r'"test"\s*:\s*"(?!echo \\"Error: no test)', "npm test"),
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

# A known fix rides along with the reminder when a helper reports that problem.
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


def test_command(root: Path) -> str | None:
    for name, pattern, command in _TEST_COMMANDS:
        if (root / name).is_file() and re.search(pattern, (root / name).read_text("utf-8-sig", "replace")):
            return command
    return None


def config(test: str | None, ship: bool = False) -> str:
    unless_found = "" if test else "# "
    return _TEMPLATE.format(
        test=f"{unless_found}test = {json.dumps(test or 'make test')}",
        ship=_SHIP.format(build=f'{unless_found}checks = ["test"]') if ship else "",
    )
