"""The package as users get it: built, installed outside the checkout under an awkward path, and run for real."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stoprule.testing.script import delegate, report, say, shell

pytestmark = pytest.mark.package

ROOT = Path(__file__).parents[2]
URL = f"git+{ROOT.as_uri()}"  # the last commit
# Read before the fixtures clear the environment: installers need the machine's way to its package index.
NETWORK = {
    name: value for name, value in os.environ.items() if name.upper().startswith(("PIP_", "UV_", "SSL_", "HTTP"))
}


def install(way, folder):
    """Returns the folder that holds the `stoprule` command."""

    def run(*argv, **env):
        subprocess.run(list(map(str, argv)), env={**os.environ, **NETWORK, **env}, check=True)

    python, scripts = sys.executable, folder / "bin"
    if way == "pipx":
        run(python, "-m", "pipx", "install", URL, PIPX_HOME=str(folder), PIPX_BIN_DIR=str(scripts))
    elif way == "uv":
        places = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(scripts)}
        run(python, "-m", "uv", "tool", "install", "--python", python, URL, **places)
    else:
        run(python, "-m", "venv", folder)
        if way == "wheel":
            run(python, "-m", "build", "--outdir", folder, ROOT)
        run(scripts / "python", "-m", "pip", "install", *(folder.glob("*.whl") if way == "wheel" else [URL]))
    return scripts


@pytest.mark.parametrize("way", ["wheel", "pip", "pipx", "uv"])
def test_an_installed_copy_runs_the_demo_and_a_real_session_and_its_removal_holds_nobody(claude_box, way):
    box, folder = claude_box, claude_box.root / "Zoë's tools"
    box.env["PATH"] = box.env["PATH"].replace(str(Path(sys.executable).parent), str(install(way, folder)))
    assert "Run login needs a person (code)" in box.sh("stoprule demo").stdout
    box.sh("stoprule install --host claude && stoprule lint ~/.claude/skills && stoprule retro --html page.html")
    assert str(ROOT / "src") not in (box.home / ".local/share/stoprule/guard.sh").read_text()

    main = [shell("stoprule run start login --check false"), delegate("LANE-A: test it"), *[say("Stuck.")] * 6]
    lanes = {"LANE-A": [report("BLOCKED: the stage login returns 401.")]}
    result = box.ask("Go.", main=main, helpers=lanes)
    assert (result.times_told("This stop is held once"), result.times_told("Run login is not finished")) == (1, 2)
    assert json.loads(box.sh("stoprule status --json").stdout)["runs"][0]["cause"] == "code"

    shutil.rmtree(folder)
    result = box.ask("Go.", main=[delegate("LANE-A: test it"), say("Done.")], helpers=lanes)
    assert (result.returncode, result.model_calls(), result.saw("[stoprule]")) == (0, 2, False)
