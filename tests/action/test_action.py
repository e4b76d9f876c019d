"""The GitHub Action, run by `act` against a bare remote and a `gh` that is a shell script."""

import ast
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.headless.conftest import night  # noqa: F401

pytestmark = pytest.mark.services

ROOT = Path(__file__).parents[2]
GH = r"""#!/bin/sh
echo "$2" >>"$HOME/gh-calls"
case $2 in
list) job-python -c 'import glob, json, sys; print(json.dumps([
    dict(url="https://example.com/pull/1", isCrossRepository=False, body=open(file).read().replace("\n", "\r\n"))
    for file in glob.glob(sys.argv[1])]))' "$HOME/pr" ;;
create | edit) cat >"$HOME/pr"; echo "$@" >"$HOME/title"; echo https://example.com/pull/1 ;;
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


def sh(world, script):
    done = world.run(["sh", "-ec", script])
    assert not done.returncode, done.stderr
    return done.stdout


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

    def squash(self, then):
        merge = "git fetch -q; git merge -q --squash origin/stoprule/night; git commit -qm Squashed"
        sh(self.world, f"rm ~/pr; {merge}; {then}; git add -A; git commit -qm Later; git push -q origin main")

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
        assert markdown.startswith("### Needs a person\n")
    assert (
        "/actions/runs/" in github.read("pr") and "> That is all." in github.read("summary").partition("### Review")[2]
    )

    sh(github.world, "echo news >news; git add news; git commit -qm News; git push -q origin main")
    assert github.job(unit="1", answer=f"-Yes {ODD}") == 0
    assert "its untracked files were lost with its machine: secret" in github.night.briefs[-1]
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
    github.night.by_unit(Form=["echo half >work.txt; ps -o ppid= -p $PPID >~/step; hang", "git add -u; land"])
    world = github.world
    with subprocess.Popen(offline(github.command()), cwd=world.project, env=world.env) as act:
        host, step = github.night.hanging_host(), github.read("step").strip()
        is_the_steps_own_process = int(sh(world, f"ps -o ppid= -p {step}")) == act.pid
        world.run(["kill", f"-{signal.SIGINT}", step])  # as GitHub does to that process
    assert is_the_steps_own_process and act.returncode and not world.is_alive(host)
    assert github.remote("show", f"{github.refs()[0]}:work.txt") == "half\n" and "interrupted" in github.read("summary")
    assert github.job() == 0 and "work.txt" in github.night.briefs[2].partition("Uncommitted")[2]


def test_the_run_stops_before_the_jobs_time_out_and_the_next_job_goes_on(github):
    github.night.by_unit(Billing=["[ -e ~/second ] || hang; land"])
    assert github.job(stop_after_minutes="0.1")
    assert "The job's 0.1 minutes were up" in github.read("pr")
    (github.home / "second").touch()
    assert github.job() == 0


def test_jobs_and_narrow_permissions_reach_the_runner(github):
    github.night.turns("touch ~/$title; until [ -e ~/Billing -a -e ~/Form ]; do sleep 0.1; done; land")
    assert github.job(jobs="2", allow="make docs\nnpm ci", checks="grep -q . work.txt") == 0
    given = " ".join(github.night.calls[0][2:])
    assert "Bash(npm ci" in given and "Bash(git commit" in given and "Bash(stoprule:*)" not in given


def test_the_flags_of_an_earlier_job_stay_in_the_pull_request(github):
    sh(github.world, "mkdir tests; echo 1 >tests/test_app.py; echo 1 >app.py")
    sh(github.world, "git add -A; git commit -qm App; git push -q origin main")
    change = "sed -i s/1/2/ app.py tests/*; git commit -qam Two; stoprule run done --changed-tests 'It is two now.'"
    github.night.by_unit(Billing=[change], Form=["stoprule blocked raise money 'Buy it?'", "land"])
    assert github.job(checks="cat tests/* | cmp - app.py")
    assert github.job(checks="cat tests/* | cmp - app.py", unit="2", answer="Yes") == 0
    assert github.read("pr").startswith("### Flags\n\n```text\nUnit 1, changed_tests: ")
    assert "It is two now." in github.read("pr") and "--title=night: done, unverified" in github.read("title")


def test_after_a_squash_merge_the_kept_branch_starts_again_from_the_base(github):
    github.night.turns("land")
    assert github.job() == 0
    github.squash(then="echo '- [ ] Search' >>PLAN.md; echo mine >unit-1; git rm -q unit-2")
    assert github.job() == 0
    assert github.remote("log", "--format=%s", "main..stoprule/night") == "Land Search\n"
    assert github.remote("diff", "--name-only", "main", "stoprule/night").split() == ["PLAN.md", "unit-3"]


@pytest.mark.parametrize("branch", ["deleted", "added to"])
def test_work_that_a_squash_merge_left_behind_goes_on_without_a_conflict(github, branch):
    github.night.plan("- [ ] Form\n- [ ] Billing\n")
    ask = "echo more >>unit-1; git commit -qam More; stoprule blocked raise money 'Buy it?'"
    github.night.by_unit(Billing=[ask, "land"])
    github.world.git("push", "-q", "origin", "main")
    assert github.job()
    github.squash(then="echo '- [ ] Search' >>PLAN.md")
    late = "git switch -q stoprule/night; echo late >late; git add late; git commit -qm Late; git push -q"
    sh(github.world, "git push -q origin :stoprule/night" if branch == "deleted" else late)
    assert github.job(unit="2", answer="Yes") == 0 and "conflict" not in "".join(github.night.briefs)
    assert github.remote("show", "stoprule/night:unit-1") == "1\nmore\n"
    changed = github.remote("diff", "--name-only", "main...stoprule/night").split()
    assert changed == ["PLAN.md", *["late"] * (branch != "deleted"), "unit-1", "unit-2", "unit-3"]


def test_the_body_fits_githubs_limit_whatever_the_run_says(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "action")
    from steps import _report, section

    text = "`" * 900 + "\n### Flags\n" + "😀" * 3000
    units = [{"number": 1, "title": text, "ref": "r", "holds": [], "cause": "code", "reason": text}] * 500
    run = {"name": "night", "state": "escalated", "reason": text, "plan": None, "parked": units}
    run |= {"checks": [{"name": text, "state": "red"}] * 50, "budget": {"dollars": {"used": None}}}
    body = _report(run, [], [f"flaky: {text}"] * 500) + section("Not pushed", [text] * 50)
    headings = [token for token in MarkdownIt().parse(body) if token.type == "heading_open"]
    assert len(body.encode()) < 65_000 and len(headings) == body.count("This is cut short.") == 4


def test_the_action_imports_only_the_api():
    nodes = ast.walk(ast.parse((ROOT / "action/steps.py").read_text()))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert [line for line in imports if "stoprule" in line] == ["from stoprule import api"]
