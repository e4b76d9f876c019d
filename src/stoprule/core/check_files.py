"""Which files are tests, which are a check's recipe, and which are the program. Paths start at git's root."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Sequence

# Globs are as in `.gitignore`: one without a slash matches at any depth, and a folder stands for all that is in it.
_TESTS = """
    test/ tests/ Tests/ __tests__/ __mocks__/ __snapshots__/ testdata/ e2e/ cypress/ *.snap *.golden
    test_*.py *_test.py test.py tests.py conftest.py
    *.test.* *.spec.*js *.spec.*ts *.spec.*sx *.test-d.ts test.*js test.ts test-*.*js *-test.*js *_test.*js *_test.ts
    jest.setup.* vitest.setup.* setupTests.*
    *_test.go  tests.rs *_test.rs *_tests.rs  *Test.java *Tests.java **/src/*Test/ **/src/testFixtures/
    **/spec/**/*.rb **/spec/fixtures/ *_spec.rb *_test.rb test_*.rb *.feature
    *.bats test_*.sh test-*.sh *_test.sh *-test.sh *_spec.sh
""".split()  # noqa: SIM905
_CONFIGS = """
    pytest.ini .pytest.ini pytest.toml .pytest.toml noxfile.py .coveragerc mypy.ini .mypy.ini pyrightconfig.json
    ruff.toml .ruff.toml .flake8 .pylintrc sitecustomize.py usercustomize.py /*.pth .pre-commit-config.yaml
    jest.config.* vitest.config.* vitest.workspace.* vite.config.* playwright.config.* .mocharc* ava.config.* .c8rc*
    .nycrc* eslint.config.* .eslintrc* .eslintignore biome.json* tsconfig*.json **/node_modules/.bin/
    .golangci.*  clippy.toml .clippy.toml nextest.toml  **/.mvn/*.config  .rspec .rspec-local .rubocop.yml .shellcheckrc
""".split()  # noqa: SIM905


def _sections(names: str) -> str:
    return rf"""^[ \t]*\[+[ "']*(?:{names}).*\n(?:(?![ \t]*\[+[\w."' :*-]+\]+\s*(?:#.*)?$).*\n)*"""


# Files that also contain dependencies or code, with patterns for their recipe or test parts.
PACKAGE_KEYS = ("scripts", "config", "jest", "mocha", "ava", "c8", "nyc", "eslintConfig")  # in package.json
_PYTHON_TOOLS = "pytest|coverage|mypy|pyright|ruff|flake8|pylint|tox|poe|taskipy"
_PARTS = {
    "pyproject.toml": [
        _sections(rf"tool\W*\]|tool\W+(?:{_PYTHON_TOOLS}|(?:pdm|hatch\.envs\.[\w-]+)\.scripts)"),
        r"^tool\..*\n",
    ],
    "setup.cfg": [_sections(rf"(?:tool:)?(?:{_PYTHON_TOOLS})")],
    "Cargo.toml": [
        _sections(r"test\]|(?:workspace\.)?lints|profile\.test"),
        r"^(?:test|doctest|autotests|harness) *= *false.*\n",
    ],
    "config.toml": [_sections("alias"), r"^runner *=.*\n"],  # cargo's
    ".npmrc": [r"^ *(?:script-shell|node-options|ignore-scripts|if-present) *=.*\n"],
    "pom.xml": [
        r"(?s)<plugin>(?:(?!</plugin>).)*?(?:surefire|failsafe).*?</plugin>",
        r"(?s)<(skip\w*Tests|maven\.test\.[\w.]+|surefire\.\w+|test|groups|excludedGroups|testSourceDirectory)>.*?</\1>",
    ],
    **{
        name: [r"^(?:tasks\b.*)?\b[Tt]est\b(?:.*\{[ \t]*\n(?:.*\n)*?\})?.*\n"]
        for name in ("build.gradle", "build.gradle.kts")
    },
}
_TOX_DEPENDENCIES = r"^(?:deps|dependency_groups|extras|requires) *=.*\n(?:[ \t]+\S.*\n)*"
_RUST_TESTS = r"^#\[cfg\(test\)\]\s*(?:#\[.*\s*)*(?:pub\S* )?mod \w+(?:;| *\{.*\}| *\{\s*\n(?:.*\n)*?\}).*\n"
_SOURCE = r".*\.(?:py|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|rb|sh|bash|c|cc|cpp|cs|swift|php|exs?)$"
_BUILD = ["setup.py", "build.rs", "*.config.*", "*.gradle.kts"]


def is_test(path: str, globs: Sequence[str] = ()) -> bool:
    """`globs` are the project's own. One that starts with `!` names files that only look like tests."""
    exceptions = tuple(glob[1:] for glob in globs if glob.startswith("!"))
    return _matches(path, (*_TESTS, *globs)) and not (exceptions and _matches(path, exceptions))


def is_config(path: str) -> bool:
    """Whether all of a file, or part of it, is a runner's config."""
    name = posixpath.basename(path)
    mixed = name in (*_PARTS, "package.json", "tox.ini") and (name != "config.toml" or ".cargo/" in path)
    return mixed or _matches(path, tuple(_CONFIGS))


def is_source(path: str) -> bool:
    """Judged by name alone; a `Recipe` knows which scripts a check runs."""
    return bool(re.match(_SOURCE, path)) and not (is_test(path) or is_config(path) or _matches(path, tuple(_BUILD)))


def with_old_parts(path: str, old: str, new: str) -> str:
    """A file's new text with its recipe, or the tests in a Rust source file, as they were."""
    name = posixpath.basename(path)
    if name == "tox.ini":
        same_environments = len(_find(_TOX_DEPENDENCIES, old)) <= len(_find(_TOX_DEPENDENCIES, new))
        return _put_back(_TOX_DEPENDENCIES, new, old, append=False) if same_environments else old
    for pattern in [_RUST_TESTS] if name.endswith(".rs") else _PARTS.get(name, []):
        new = _put_back(pattern, old, new, append=name != "pom.xml" and "false" not in pattern)
    return new if name.endswith(".rs") or name in _PARTS else old


def _find(pattern: str, text: str) -> list[str]:
    return [found[0] for found in re.finditer(pattern, text.removesuffix("\n") + "\n", re.M)]


def _put_back(pattern: str, old: str, new: str, append: bool) -> str:
    """The old parts take the places of the new ones, in order. With `append`, those that are left go at the end."""
    parts = _find(pattern, old)
    if [part.strip() for part in parts] == [part.strip() for part in _find(pattern, new)]:
        return new
    left = iter(parts)
    text = re.sub(pattern, lambda _: next(left, ""), new.removesuffix("\n") + "\n", flags=re.M)
    return text + "".join(left) * append


def _matches(path: str, globs: tuple[str, ...]) -> bool:
    return bool(_pattern(globs).match(path))


@functools.cache
def _pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    wild = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

    def one(glob: str) -> str:
        glob = glob.removeprefix(".") if glob.startswith("./") else glob
        pieces = re.split(r"(\*\*/|\*\*|\*|\?)", ("" if "/" in glob.rstrip("/") else "**/") + glob.strip("/"))
        return "".join(wild.get(each) or re.escape(each) for each in pieces) + ("/" if glob[-1:] == "/" else "(?:/|$)")

    return re.compile("|".join(map(one, globs)), re.S)
