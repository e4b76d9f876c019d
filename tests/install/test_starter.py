import json
import tomllib

import pytest

from stoprule.install import starter


def package(test, **more):
    return {"package.json": json.dumps({"scripts": {"test": test, **more}})}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "check test: build\n"}, "make test"),
        ({"Makefile": "test check::\r\n"}, "make test"),
        ({"Makefile": "test := 1\ntest ::= 2\n.PHONY: test\nunit-test:\n\techo test: a\n"}, None),
        ({"justfile": "test *args:\n"}, "just test"),
        ({"justfile": "test-e2e:\ntest := 'a'\ntest name:\n"}, None),
        ({"Cargo.toml": "[package]\n[workspace]\n"}, "cargo test --workspace"),
        ({"Cargo.toml": "[package]\nversion.workspace = true\n"}, "cargo test"),
        ({"package.json": '{"directories": {"test": "test"}}'}, None),
        ({"package.json": '{"directories": {"test": "test"}}', "pyproject.toml": ""}, "pytest"),
        ({"package.json": "[]"}, None),
        ({"package.json": "{}", "yarn.lock": ""}, None),
        ({"package.json": '\ufeff{"packageManager": "pnpm@9.1.0", "scripts": {"test": "jest"}}'}, "pnpm test"),
        (package('echo "Error: no test specified" && exit 1'), None),
        (package("jest") | {"bun.lock": ""}, "bun run test"),
        (package("jest --watch"), None),
        (package("npm run unit", unit="jest --watchAll"), None),
        (package("jest --watchAll=false --watchman -w 2"), "npm test"),
        (package("mocha -w"), None),
        (package("ng test"), None),
        (package("ng test --watch=false"), "npm test"),
        (package("react-scripts test"), "CI=true npm test"),
        (package("vitest"), "CI=true npm test"),
        (package("vitest run"), "npm test"),
    ],
)
def test_the_check_is_the_right_command_or_a_comment(tmp_path, files, command):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    guess = starter.test_command(tmp_path, tmp_path)
    written = starter.config(guess)
    assert tomllib.loads(written)["checks"].get("test") == command
    assert (guess.why_not in written) == (command is None)


def test_a_package_of_a_monorepo_gets_its_own_file_and_the_workspaces_tool(bare):
    (folder := bare.project / "packages/api").mkdir(parents=True)
    (folder / "package.json").write_text('{"scripts": {"test": "jest"}}')
    (bare.project / "pnpm-lock.yaml").touch()
    assert "`pnpm test`" in bare.stoprule("init", "--here", cwd=folder).stdout
    assert (folder / "stoprule.toml").exists() and not (bare.project / "stoprule.toml").exists()
