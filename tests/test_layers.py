"""Imports point inward: a part uses only the parts listed before it."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

import stoprule

SOURCE = Path(stoprule.__path__[0])
PURE = ["__version__", "record", "light", "errors", "limits", "text", "detect", "plan", "core", "messages"]
PLUMBING = ["system", "worktrees", "config", "store", "hosts"]
ACTING = [
    "service",
    "team",
    "hook",
    "notify",
    "headless",
    "reports",
    "review",
    "web",
    "testing",
    "install",
    "api",
    "cli",
    "__main__",
]
LAYERS = PURE + PLUMBING + ACTING
IMPURE = {"os", "sys", "pathlib", "sqlite3", "subprocess", "json"}
ALLOWED = {"plan": {"json"}}  # two of its formats are JSON


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


@pytest.mark.parametrize(
    "part", sorted({path.stem for path in SOURCE.iterdir()} - {"__init__", "__pycache__", "py", "skills"})
)
def test_imports_point_inward(part):
    files = [*SOURCE.glob(f"{part}.py"), *SOURCE.glob(f"{part}/**/*.py")]
    used = [name for file in files for name in imports(file)]
    assert {name[1] for name in used if name[0] == "stoprule" and name[1:]} <= set(LAYERS[: LAYERS.index(part) + 1])
    assert part not in PURE or part == "light" or not (IMPURE - ALLOWED.get(part, set())) & {name[0] for name in used}


def sources(pattern="**/*.py"):
    return {file.relative_to(SOURCE).as_posix(): file.read_text("utf-8") for file in SOURCE.glob(pattern)}


def test_no_class_name_occurs_twice():
    texts = sources().values()
    names = Counter(name for text in texts for name in re.findall(r"(?m)^class (\w+)", text))
    assert [name for name, count in names.items() if count > 1] == []


def test_sqlite_is_queried_only_by_the_store():
    querying = [name for name, text in sources().items() if re.search(r"\b(SELECT|INSERT|UPDATE) |\.db\.execute", text)]
    assert [name for name in querying if not name.startswith(("store/", "team/"))] == []


def test_only_the_core_changes_a_state():
    changing = [name for name, text in sources().items() if re.search(r"replace\([^()]*\b(state|stage)=", text)]
    assert changing and [name for name in changing if not name.startswith("core/")] == []
