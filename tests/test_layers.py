"""Imports point inward: a part uses only the parts listed before it."""

import ast
from pathlib import Path

import pytest

import stoprule

SOURCE = Path(stoprule.__path__[0])
PURE = ["__version__", "record", "errors", "limits", "text", "detect", "core", "messages"]
PLUMBING = ["system", "config", "store", "hosts"]
ACTING = ["service", "notify", "hook", "headless", "reports", "testing", "install", "api", "cli", "__main__"]
LAYERS = PURE + PLUMBING + ACTING
IMPURE = {"os", "sys", "pathlib", "sqlite3", "subprocess", "json"}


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
    assert part not in PURE or not IMPURE & {name[0] for name in used}
