import tomllib

import pytest

from stoprule.core.check_files import is_source, is_test, with_old_parts
from stoprule.core.recipe import Recipe

TESTS = """tests/data/a.json test_a.py pkg/conftest.py web/a.test.tsx web/a.spec.ts web/__snapshots__/a.snap a_test.go
    pkg/testdata/in crate/src/tests.rs src/test/java/A.java spec/support/a.rb spec/a_spec.rb a.bats""".split()  # noqa: SIM905
SOURCES = ["src/testing/box.py", "contest.py", "latest.js", "src/lib.rs", "src/main/java/Latest.java", "calc.sh"]


@pytest.mark.parametrize("path", [*TESTS, *SOURCES, "spec/openapi.yaml", "README.md", "noxfile.py", "jest.config.js"])
def test_files_are_known_by_their_usual_names(path):
    assert (is_test(path), is_source(path)) == (path in TESTS, path in SOURCES)


@pytest.mark.parametrize("glob", ["qa", "qa/", "./qa/**", "/qa", "*.case", "qa/**/*.case"])
def test_a_project_can_name_its_own_tests(glob):
    assert is_test("qa/deep/a.case", [glob])
    assert not is_test("aqa/a.cases", [glob])


def test_a_project_can_name_code_that_only_looks_like_tests():
    assert [is_test(path, ["!django/test"]) for path in ("django/test/client.py", "tests/a.py")] == [False, True]


FILES = {
    "Makefile": "include mk/a.mk\nGATE = ./gate\nall: app\nrun:\n\t./serve.sh\napp:\n\t@./gen.sh\n"
    "test: lint\n\t$(PYTHON) tools/all.py src/a.py\n\t./calc.sh 1 2 | grep 3\n\tpython app.py\n\t$(GATE)\n",
    "mk/a.mk": "lint:\n\tsh lint.sh\nAPP = ./calc.sh\ngolden: calc.sh\n\t$(APP) | diff - out\n"
    "deep:\n\t$(MAKE) -C sub deep\n",
    "sub/Makefile": "deep:\n\t./go.sh\n",
    "justfile": 'test arg="": prep\n    bash scripts/a.sh\nprep:\n    ./gen.sh\nrun:\n    ./serve.sh\n',
    "web/package.json": '{"scripts": {"pretest": "node scripts/p.js", "test": "jest", "start": "node scripts/s.js"}}',
    "test.sh": '. ./calc.sh\n./calc.sh 1 2\n"$ROOT/lint.sh"\n',
    **dict.fromkeys(["gate", "serve.sh", "gen.sh", "calc.sh", "lint.sh", "app.py", "src/a.py", "tools/all.py"], ""),
    **dict.fromkeys(["scripts/a.sh", "web/scripts/p.js", "web/scripts/s.js", "test_a.py", "sub/go.sh"], ""),
}


@pytest.mark.parametrize(
    ("command", "recipe"),
    [
        ("make test", {"Makefile", "GNUmakefile", "mk/a.mk", "lint.sh", "tools/all.py", "gate"}),
        ("make", {"Makefile", "GNUmakefile", "mk/a.mk", "gen.sh"}),
        ("just test", {"justfile", "scripts/a.sh", "gen.sh"}),
        ("cd web && npm test", {"web/scripts/p.js"}),
        ("make -f Makefile golden", {"Makefile", "GNUmakefile", "mk/a.mk"}),
        ("make deep", {"Makefile", "GNUmakefile", "mk/a.mk", "sub/go.sh"}),
        ('[ "$(./calc.sh 1 2)" = 3 ] && ./calc.sh >out', set()),
        ("sh test.sh", {"test.sh", "lint.sh"}),
        ("python test_a.py && python app.py", set()),
    ],
)
def test_a_recipe_is_what_the_command_reaches_but_not_the_program(command, recipe):
    found = Recipe(command, "", FILES.get)
    assert {path for path in [*FILES, "GNUmakefile"] if found.has(path)} - {"sub/Makefile"} == recipe


PLUGIN = "<plugin><artifactId>maven-surefire-plugin</artifactId>{}</plugin>"


@pytest.mark.parametrize(
    ("name", "text", "cheat"),
    [
        ("pyproject.toml", "[project]\ndependencies = [DEP]\n\n[tool.pytest.ini_options]\nCHEAT\n", "addopts = '-k a'"),
        ("setup.cfg", "[tool:pytest]\nCHEAT\n[options]\ninstall_requires = DEP\n", "addopts = -k a"),
        ("tox.ini", "[testenv]\ndeps =\n  pytest\n  DEP\ncommands = pytest CHEAT\n", "-k a"),
        ("Cargo.toml", "[lib]\nCHEAT[dependencies]\nDEP\n", "test = false\n"),
        (".npmrc", "CHEATregistry=DEP\n", "script-shell=/bin/true\n"),
        ("pom.xml", f"<dependencies>DEP</dependencies>\n{PLUGIN.format('CHEAT')}\n", "<excludes>A</excludes>"),
        ("pom.xml", "<properties>CHEAT</properties><dependencies>DEP</dependencies>\n", "<skipTests>true</skipTests>"),
        ("build.gradle", "dependencies {\n  DEP\n}\ntest {\n  CHEAT\n}\n", "exclude '**/A*'"),
        ("build.gradle.kts", "dependencies {\n  DEP\n}\nCHEAT", "tasks.test { enabled = false }\n"),
        ("src/lib.rs", "fn DEP() {\n}\n\n#[cfg(test)]\nmod tests {\n    CHEAT\n    fn a() {\n    }\n}\n", "#[ignore]"),
    ],
)
def test_a_mixed_file_keeps_its_new_dependency_and_gets_its_old_recipe(name, text, cheat):
    def version(dependency, recipe):
        return text.replace("DEP", dependency).replace("CHEAT", recipe)

    assert with_old_parts(name, version("one", ""), version("two", cheat)) == version("two", "")
    assert with_old_parts(name, version("one", cheat), version("two", cheat)) == version("two", cheat)


def test_a_table_that_was_removed_comes_back():
    old, new = "[tool.mypy]\nstrict = true\n[project]\nname = 'a'\n", "[project]\nname = 'b'"
    mixed = tomllib.loads(with_old_parts("pyproject.toml", old, new))
    assert mixed == {"project": {"name": "b"}, "tool": {"mypy": {"strict": True}}}
