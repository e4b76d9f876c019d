"""A `gh` that answers as release 2.102 does: with --json it exits 0 whatever the checks say."""

import json

_SCRIPT = """#!/bin/sh
here=$(dirname "$0")
echo "$*" >>"$here/calls"
case "$*" in "pr view --json"*) [ -e "$here/no-branch" ] && { echo 'no pull requests found' >&2; exit 1; } ;; esac
[ -e "$here/$2.error" ] && { cat "$here/$2.error" >&2; exit 1; }
case "$2" in */actions/runs/55) cat "$here/workflow-run"; exit ;; esac
[ "$1" = api ] && { echo 'gh: Not Found (HTTP 404)' >&2; exit 1; }
[ "$1" = --version ] && { cat "$here/version"; exit; }
[ "$1" = run ] || sed "s/HEAD/$(git rev-parse HEAD)/" "$here/$2"
"""


class Gh:
    def __init__(self, world):
        self.folder = world.home / "gh"
        self.folder.mkdir()
        (self.folder / "gh").write_text(_SCRIPT)
        (self.folder / "gh").chmod(0o755)
        world.env["PATH"] = f"{self.folder}:{world.env['PATH']}"
        (self.folder / "version").write_text("gh version 2.102.0")
        self.pull()

    def pull(self, state="OPEN", commit="HEAD"):
        pull = {"number": 7, "state": state, "headRefOid": commit, "baseRefName": "main"}
        (self.folder / "view").write_text(json.dumps(pull))

    def jobs(self, attempt=1, **buckets):
        link = "https://github.example/o/r/actions/runs/55/job/"
        jobs = [
            {"name": name, "bucket": bucket, "link": f"{link}{attempt}{n}", "workflow": "CI", "event": "push"}
            for n, (name, bucket) in enumerate(buckets.items())
        ]
        (self.folder / "checks").write_text(json.dumps(jobs))
        (self.folder / "workflow-run").write_text(json.dumps({"run_attempt": attempt}))

    def fail(self, verb, text):
        (self.folder / f"{verb}.error").write_text(text)

    def be_old(self):
        """As Debian 12's answers."""
        (self.folder / "version").write_text("gh version 2.23.0 (2023-02-27 Debian 2.23.0+dfsg1-1)")
        self.fail("checks", "unknown flag: --json")

    def delete_branch(self):
        (self.folder / "no-branch").touch()

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()
