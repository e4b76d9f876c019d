"""Checks that ask GitHub about the run's pull request, through `gh`."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from stoprule import limits
from stoprule.core.records import CheckState, Run
from stoprule.detect.redact import safe
from stoprule.errors import Refusal
from stoprule.system import git, process

MERGED = "gh:merged"
_CHECKS = re.compile(r"\s*gh\s+pr\s+checks(\s+--required)?\s*")
_PLAIN = ["env", "-u", "GH_FORCE_TTY", "-u", "CLICOLOR_FORCE", "-u", "GH_DEBUG"]  # each would spoil the JSON
# With --json, gh exits 0 whatever the checks say, so only their buckets tell. A cancelled check blocks a merge too.
_STATES: dict[str, CheckState] = {"fail": "red", "cancel": "red", "pass": "green", "skipping": "green"}


@dataclass
class Seen:
    state: CheckState
    output: str
    number: int | None = None
    attempts: dict[str, str] = field(default_factory=dict)  # each started job's link, by commit and name


def asks_for_ci(command: str) -> bool:
    return bool(_CHECKS.fullmatch(command))


def handles(command: str) -> bool:
    return command == MERGED or asks_for_ci(command)


def look(run: Run, command: str, seconds: float) -> Seen:
    try:
        pull = _pull_request(run, seconds / 2)
        if not _covers_our_work(run, pull):
            seen = Seen("not_measured", f"Pull request {pull['number']} lacks this checkout's last commit; push it.")
        else:
            seen = _merged(pull) if command == MERGED else _ci(run, pull, command, seconds / 2)
    except Refusal as failure:
        return Seen("not_measured", str(failure))
    seen.number, seen.output = pull["number"], safe(seen.output)[-process.TAIL :]
    return seen


def failed_workflow_runs(run: Run, seconds: float) -> list[str]:
    """The ids of the GitHub Actions runs in which a check of the pull request failed."""
    jobs = _jobs(run, _pull_request(run, seconds), [], seconds)
    links = " ".join(job["link"] for job in jobs if _STATES.get(job["bucket"]) == "red")
    return list(dict.fromkeys(re.findall(r"/actions/runs/(\d+)", links)))


def _pull_request(run: Run, seconds: float) -> Any:
    """The branch's pull request; else the last one seen, because a merge often deletes the branch."""
    fields = ["--json", "number,state,headRefOid,baseRefName"]
    try:
        return _gh(run, ["pr", "view", *fields], seconds)
    except Refusal:
        if not run.gates.pull_request:
            raise
    return _gh(run, ["pr", "view", str(run.gates.pull_request), *fields], seconds)


def _merged(pull: Any) -> Seen:
    state: CheckState = "green" if pull["state"] == "MERGED" else "pending" if pull["state"] == "OPEN" else "red"
    return Seen(
        state, f"Pull request {pull['number']} is {pull['state'].lower()}" + ", not merged." * (state != "green")
    )


def _ci(run: Run, pull: Any, command: str, seconds: float) -> Seen:
    jobs = _jobs(run, pull, command.split()[3:], seconds)
    states = {_STATES.get(job["bucket"], "pending") for job in jobs}
    gravest_first: tuple[CheckState, ...] = ("red", "pending", "green")
    state = next((state for state in gravest_first if state in states), None)
    jobs.sort(key=lambda job: (_STATES.get(job["bucket"]) == "red", job["name"]))
    lines = [f"{job['bucket']}: {job['name']} {job['link']}".strip() for job in jobs]
    attempts = {
        f"{pull['headRefOid']} {job['event']} {job['workflow']} {job['name']}": job["link"]
        for job in jobs
        if job["link"]
    }
    return Seen(state or "not_measured", "\n".join(lines) or "No checks are reported.", attempts=attempts)


def _covers_our_work(run: Run, pull: Any) -> bool:
    """After a squash or a rebase the base branch has the work under other commits."""
    ours, pushed = git.head(run.place.checkout), pull["headRefOid"]
    if pull["state"] == "MERGED" and ours.branch == pull["baseRefName"]:
        return True
    return ours.commit in (pushed, git.optional(run.place.checkout, "merge-base", ours.commit, pushed).strip())


def _jobs(run: Run, pull: Any, flags: list[str], seconds: float) -> Any:
    return _gh(run, ["pr", "checks", str(pull["number"]), *flags, "--json", "bucket,event,link,name,workflow"], seconds)


def _gh(run: Run, args: list[str], seconds: float) -> Any:
    printed = bytearray()

    def keep(chunk: bytes) -> None:
        printed.extend(chunk[: limits.REPORT - len(printed)])

    ended = process.run([*_PLAIN, "gh", *args], run.place.checkout, seconds, echo=keep)
    if ended.code == 0 and (line := re.search(rb"(?m)^[\[{].*", printed)):  # stderr is mixed in
        try:
            return json.loads(line[0])
        except ValueError:
            pass
    said = "it ran out of time" if ended.code is None else ended.output or "it printed nothing"
    raise Refusal(f"`gh {' '.join(args[:2])}` gave no result: {said}")
