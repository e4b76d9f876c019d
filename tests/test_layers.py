"""Imports point inward: a part uses only the parts listed before it."""

import ast
import graphlib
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
IMPURE = {"os", "sys", "pathlib", "sqlite3", "subprocess", "json", "time", "random", "uuid", "socket", "tempfile"}
ALLOWED = {"plan": {"json"}}  # two of its formats are JSON


def nodes(file):
    return ast.walk(ast.parse(file.read_text("utf-8")))


def imports(file):
    for node in nodes(file):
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


def calls(folders):
    files = [file for folder in folders for file in SOURCE.glob(f"{folder}/**/*.py")]
    return [(file.relative_to(SOURCE), node) for file in files for node in nodes(file) if isinstance(node, ast.Call)]


def test_the_pure_parts_read_no_clock_and_no_file():
    impure = re.compile(r"open|print|input|__import__|.*\.(now|today|utcnow)")
    assert [f"{file}:{call.lineno}" for file, call in calls(PURE) if impure.fullmatch(ast.unparse(call.func))] == []


def test_only_the_core_changes_a_state():
    stored = {"replace", *re.findall(r"(?m)^class (\w+)", (SOURCE / "core/records.py").read_text())}

    def changing(folders):
        of_records = [(file, call) for file, call in calls(folders) if ast.unparse(call.func) in stored]
        return [
            f"{file}:{call.lineno}" for file, call in of_records if {"state", "stage"} & {k.arg for k in call.keywords}
        ]

    assert changing(["core"]) and changing(set(LAYERS) - {"core"}) == []


@pytest.mark.parametrize("part", ["core", "cli", "headless", "worktrees", "plan", "messages"])
def test_no_modules_import_each_other_in_a_circle(part):
    files = {file.relative_to(SOURCE.parent).with_suffix("").parts: file for file in SOURCE.glob(f"{part}/**/*.py")}
    needs = {
        module: {each for name in imports(file) for each in (tuple(name), tuple(name[:-1])) if each in files}
        for module, file in files.items()
    }
    assert any(needs.values()) and len(list(graphlib.TopologicalSorter(needs).static_order())) == len(files)
