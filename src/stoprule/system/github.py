"""What stoprule asks of GitHub, through the user's own `gh`."""

from __future__ import annotations

import json
import re
import time
from typing import Any
from urllib.parse import quote

from stoprule import limits
from stoprule.core.pull_requests import CiJob, PullRequest
from stoprule.errors import Refusal
from stoprule.system import process

OLDEST = (2, 50)  # the first with `pr checks --json`
_PLAIN = ["env", "-u", "GH_FORCE_TTY", "-u", "CLICOLOR_FORCE", "-u", "GH_DEBUG", "gh"]  # each would spoil the JSON


class GhFailed(Refusal):
    pass


class GitHub:
    """The repository of a checkout. All calls share one time limit."""

    def __init__(self, checkout: str, seconds: float) -> None:
        self.checkout, self.deadline = checkout, time.monotonic() + seconds

    def pull_request(self, last_seen: int | None = None) -> PullRequest:
        """The branch's pull request; else the last one seen, because a merge often deletes the branch."""
        fields = ["--json", "number,state,headRefOid,baseRefName,mergeStateStatus,reviewDecision"]
        try:
            pull = self._json("pr", "view", *fields)
        except GhFailed as failure:
            if not last_seen or not re.search("pull requests found|could not determine current branch", str(failure)):
                raise
            pull = self._json("pr", "view", str(last_seen), *fields)
        blocked = pull.get("mergeStateStatus") == "BLOCKED" and pull.get("reviewDecision") in (None, "", "APPROVED")
        return PullRequest(pull["number"], pull["state"], pull["headRefOid"], pull["baseRefName"], blocked)

    def jobs(self, pull: PullRequest, required: bool = False) -> list[CiJob]:
        """With --json, gh exits 0 whatever the checks say, and 1 when there are none."""
        flags = ["--required"] * required
        try:
            found = self._json("pr", "checks", str(pull.number), *flags, "--json", ",".join(CiJob._fields))
        except GhFailed as failure:
            if re.search("no (required )?checks reported", str(failure)):
                return []
            if "unknown flag" in str(failure) and (why := self.too_old()):
                raise GhFailed(why) from None
            raise
        return [CiJob(*(job.get(field) or "" for field in CiJob._fields)) for job in found]

    def demanded(self, branch: str) -> list[str] | None:
        """The checks that branch protection and rulesets require. Reading these two takes no admin rights."""
        name = quote(branch, safe="")
        try:
            protection = self._json("api", f"repos/{{owner}}/{{repo}}/branches/{name}").get("protection") or {}
        except GhFailed:
            return None
        names: list[str] = (protection.get("required_status_checks") or {}).get("contexts") or []
        try:
            rules = self._json("api", f"repos/{{owner}}/{{repo}}/rules/branches/{name}?per_page=100")
        except GhFailed as failure:  # GitHub refuses this on a plan or server without rulesets
            return names if names and re.search("HTTP 40[34]", str(failure)) else None
        lists = [rule["parameters"][kind] for rule in rules if (kind := rule["type"]) == "required_status_checks"]
        return names + [check["context"] for checks in lists for check in checks]

    def rerun(self, workflow_run: str) -> str | None:
        """Start a workflow run's failed jobs again. Returns why not, if it is refused."""
        ended = self._run("run", "rerun", workflow_run, "--failed")[0]
        return None if ended.code == 0 else f"`gh run rerun {workflow_run} --failed` did not work: {_why(ended)}"

    def attempt(self, workflow_run: str) -> int | None:
        """How often a workflow run has been started."""
        try:
            return int(self._json("api", f"repos/{{owner}}/{{repo}}/actions/runs/{workflow_run}")["run_attempt"])
        except (GhFailed, KeyError):
            return None

    def too_old(self) -> str | None:
        found = re.search(r"gh version ((\d+)\.(\d+)\S*)", self._run("--version")[0].output)
        if not found or (int(found[2]), int(found[3])) >= OLDEST:
            return None
        return (
            f"gh {found[1]} cannot list a pull request's checks as JSON; update it to {OLDEST[0]}.{OLDEST[1]} or later."
        )

    def _json(self, *args: str) -> Any:
        ended, printed = self._run(*args)
        if ended.code == 0 and (start := re.search(r"(?m)^[\[{]", printed)):  # stderr is mixed in
            try:
                return json.JSONDecoder().raw_decode(printed, start.start())[0]
            except ValueError:
                pass
        raise GhFailed(f"`gh {' '.join(args[:2])}` gave no result: {_why(ended)}")

    def _run(self, *args: str) -> tuple[process.Ended, str]:
        printed = bytearray()

        def keep(chunk: bytes) -> None:
            printed.extend(chunk[: limits.REPORT - len(printed)])

        ended = process.run([*_PLAIN, *args], self.checkout, self.deadline - time.monotonic(), echo=keep)
        return ended, printed.decode(errors="replace")


def _why(ended: process.Ended) -> str:
    return "it ran out of time" if ended.code is None else ended.output or "it printed nothing"
