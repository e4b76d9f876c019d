"""The GitHub Action, run by `act` against a bare remote and a `gh` that is a shell script."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.headless.conftest import night  # noqa: F401
from tests.headless.test_parked_work import sh

pytestmark = pytest.mark.services

ROOT = Path(__file__).parents[2]
GH = r"""#!/bin/sh
echo "$2" >>"$HOME/gh-calls"
case $2 in
list) if [ -e "$HOME/pr" ]; then echo '[{"url": "https://example.com/pull/1", "isCrossRepository": false}]'
      else echo '[]'; fi ;;
create | edit) cat >"$HOME/pr"; echo https://example.com/pull/1 ;;
esac
"""
UPLOAD = {
    "name": "Upload",
    "inputs": {"name": {}, "path": {}},
    "runs": {"using": "composite", "steps": [{"shell": "bash", "run": 'cp "${{ inputs.path }}" "$HOME"'}]},
}
# act shows no job summary, so the action's Python keeps a copy.
PYTHON = '#!/bin/sh\nGITHUB_STEP_SUMMARY=$HOME/summary exec "{}" "$@"\n'
ODD = """$(touch ~/ran) `touch ~/ran` "; touch ~/ran; ' ``` @all <img src=x> ::set-output name=state::forged"""


class GitHub:
    def __init__(self, night):  # noqa: F811
        self.night, self.world, self.home = night, night.world, night.world.home
        night.world.configure("", user=True)
        night.plan("- [ ] Billing\n- [ ] Form\n")
        sh(self.world, "git clone -q --bare . ../remote; git remote add origin ../remote")
        for name, text in {"gh": GH, "job-python": PYTHON.format(sys.executable)}.items():
            (self.home / "bin" / name).write_text(text)
            (self.home / "bin" / name).chmod(0o755)
        for folder in ("upload", "action/action"):
            (self.home / folder).mkdir(parents=True)
        (self.home / "upload/action.yml").write_text(json.dumps(UPLOAD))
        for name in ("action.yml", "action/steps.py"):
            (self.home / "action" / name).write_bytes((ROOT / name).read_bytes())

    def command(self, **inputs):
        """Each job gets an empty folder and a shallow clone, as on a fresh machine."""
        inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
        clone = {"run": 'git clone -q --depth 1 "file://$HOME/remote" .'}
        action = {"uses": "local/stoprule@v1", "with": {"python": "job-python", "base": "main", **inputs}}
        job = {"runs-on": "ubuntu-24.04", "steps": [clone, action]}
        (self.home / "workflow.yml").write_text(json.dumps({"on": "push", "jobs": {"night": job}}))
        (self.home / "summary").write_text("")
        return [
            *(str(ROOT / ".services/bin/act"), "-W", str(self.home / "workflow.yml"), "-s", "GITHUB_TOKEN=dummy"),
            *("-P", "ubuntu-24.04=-self-hosted", "--container-daemon-socket", "-"),
            *("--no-cache-server", "--action-offline-mode", "--env", "RUNNER_ENVIRONMENT=self-hosted"),
            *("--local-repository", f"local/stoprule@v1={self.home}/action"),
            *("--local-repository", f"actions/upload-artifact@v4={self.home}/upload"),
        ]

    def job(self, **inputs):
        done = self.world.run(offline(self.command(**inputs)))
        print(done.stdout, done.stderr)
        self.log = done.stdout
        assert "Traceback" not in self.log
        return done.returncode

    def remote(self, *args):
        return self.world.git(*args, cwd=self.home / "remote")

    def refs(self):
        return self.remote("for-each-ref", "--format=%(refname)", "refs/stoprule").split()

    def read(self, name):
        return (self.home / name).read_text()


def offline(command):
    """act asks the internet for news of itself, so it gets a network with only loopback."""
    return ["unshare", "--map-current-user", "--net", *command]


@pytest.fixture
def github(night):  # noqa: F811
    return GitHub(night)


def test_a_second_job_goes_on_from_the_first_ones_refs(github):
    (github.home / "question").write_text(f"Buy it? {ODD}")
    ask = 'echo half >half; git add half; echo key >secret; stoprule blocked raise money "$(cat ~/question)"'
    github.night.by_unit(Billing=[ask, "test -e half && land"], Form=["env >~/env; land"])
    assert github.job(checks="true\ntest -e PLAN.md", host_args="--model 'a b' '$HOME'")
    (ref,) = github.refs()
    assert github.remote("show", "stoprule/night:PLAN.md") == "- [ ] Billing\n- [x] Form\n"
    assert github.remote("show", f"{ref}:half") == "half\n" and "secret" not in github.remote("ls-tree", "-r", ref)
    assert github.night.calls[0][-3:] == ["--model", "a b", "$HOME"] and "dummy" not in github.read("env")
    for markdown in (github.read("summary"), github.read("pr")):
        blocks = "".join(token.content for token in MarkdownIt().parse(markdown) if token.type == "fence")
        assert f"Buy it? {ODD}" in blocks and markdown.count("@all") == blocks.count("@all")
        assert "1 of 2 units done, 1 parked" in blocks and "(see `push-untracked`): secret" in blocks

    sh(github.world, "echo news >news; git add news; git commit -qm News; git push -q origin main")
    assert github.job(unit="1", answer=f"-Yes {ODD}") == 0
    assert "-Yes $(touch ~/ran)" in github.night.briefs[-1] and not (github.home / "ran").exists()
    assert github.remote("show", "stoprule/night:half", "stoprule/night:news") == "half\nnews\n"
    assert (github.refs(), github.read("gh-calls").split()) == ([], ["list", "create", "list", "edit"])
    assert "2 of 2 units done" in github.read("pr") and "$1.50" in github.read("pr")


def test_untracked_files_are_pushed_on_request_and_a_later_job_keeps_them(github):
    github.night.by_unit(otherwise='echo half >half; stoprule blocked raise money "Buy $title?"')
    assert github.job(push_untracked="true") and github.job()
    assert [github.remote("show", f"{ref}:half") for ref in github.refs()] == ["half\n"] * 2
    assert len(github.night.calls) == 2 and "Buy Form?" in github.read("pr")


def test_the_teams_url_goes_to_the_runner(github):
    github.night.turns("cat /proc/$PPID/environ >~/runners-env; land")
    url = f"postgresql:///ledger?host={github.home}/no-server"
    assert github.job(team_url=url) == 0
    given = [line for line in github.read("runners-env").split("\0") if url in line]
    assert given == [f"STOPRULE_TEAM_URL={url}"]


def test_a_refused_push_leaves_the_summary_and_a_bundle(github):
    sh(github.world, "cd ../remote/hooks; printf '#!/bin/sh\necho No workflows; exit 1' >pre-receive; chmod +x *")
    github.night.by_unit(Billing=["echo half >work.txt; echo key >secret"])
    assert github.job()
    summary = github.read("summary")
    assert summary.index("1 of 2 units done") < summary.index("No workflows")
    (fetch,) = [line for line in summary.splitlines() if line.startswith("git fetch")]
    sh(github.world, f"cp ../work.bundle .; {fetch}; git show stoprule/night:unit-2")
    ref = github.world.git("for-each-ref", "--format=%(refname)", "refs/stoprule").strip()
    assert sh(github.world, f"git show {ref}:work.txt; git log --all --oneline -- secret") == "half\n"


def test_a_base_that_cannot_be_merged_fails_the_job_before_any_work(github):
    github.world.commit()
    sh(github.world, "git push -q origin main:stoprule/night; git reset -q --hard HEAD^")
    github.world.commit()
    github.world.git("push", "-q", "origin", "main")
    assert github.job() and not github.night.calls
    assert "main cannot be merged into stoprule/night" in github.read("summary") and "work.txt" in github.read(
        "summary"
    )


def test_a_cancelled_job_ends_the_host_and_pushes_the_unit_in_hand(github):
    github.night.by_unit(
        Form=["echo half >work.txt; ps -o ppid= -p $PPID >~/above; echo $PPID >~/runner; hang", "land"]
    )
    world = github.world
    with subprocess.Popen(offline(github.command()), cwd=world.project, env=world.env) as act:
        host = github.night.hanging_host()
        is_the_steps_own_process = int(github.read("above")) == act.pid
        world.run(["kill", f"-{signal.SIGINT}", github.read("runner").strip()])  # as GitHub does to that process
    assert is_the_steps_own_process and act.returncode and not world.is_alive(host)
    assert github.remote("show", f"{github.refs()[0]}:work.txt") == "half\n" and "interrupted" in github.read("summary")
    assert github.job() == 0 and "work.txt" in github.night.briefs[-1].partition("Uncommitted")[2]
