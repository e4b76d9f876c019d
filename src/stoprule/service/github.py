"""Checks that ask GitHub about a checkout's pull request: gather the facts, and let the core rule on them."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from stoprule.core import gates, pull_requests
from stoprule.core.pull_requests import CiJob, CiReport, LastCommit, PullRequest, Ruling
from stoprule.core.records import CheckState, Run
from stoprule.detect.redact import safe
from stoprule.errors import Refusal
from stoprule.messages.github import check_output
from stoprule.service import apply
from stoprule.store.db import Store
from stoprule.system import git, process
from stoprule.system.github import GhFailed, GitHub

SECONDS = 60  # for one query outside a check, which has its own limit
_WATCH = re.compile(r"gh pr checks(?: --required| --fail-fast| (?P<watch>--watch)| (?:-i|--interval)[ =](?P<gap>\d+))+")
_GAP = 20  # seconds between polls; each takes several requests, and a token in Actions gets 1,000 an hour


class PullRequestSeen(NamedTuple):
    pull: PullRequest
    ruling: Ruling
    jobs: list[CiJob]

    def output(self, ruling: Ruling) -> str:
        return safe(check_output(self.pull, ruling, self.jobs))[-process.TAIL :]


def measure(store: Store, run: Run, command: str, seconds: float) -> tuple[CheckState, str]:
    try:
        seen = _look(github := GitHub(run.place.checkout, seconds), command, run.gates.pull_request)
    except Refusal as failure:
        return "not_measured", str(failure)
    attempts = {f"{seen.pull.head} {job.event} {job.workflow} {job.name}": job.link for job in seen.jobs if job.link}
    new = _workflow_runs([link for link in attempts.values() if link not in run.gates.attempts.values()])
    starts = {key: count for key in new if (count := github.attempt(key))}
    awaited = seen.pull.head if seen.ruling.needs_grace else None
    with store:
        run, waited = gates.await_report(store.runs[run.id], command, awaited, store.now)
        apply(store, gates.saw_pull_request(run, seen.pull.number, attempts, starts))
    return (ruling := seen.ruling.after(waited)).state, seen.output(ruling)


def is_watch(argv: Sequence[str]) -> bool:
    return bool((found := _WATCH.fullmatch(_line(argv))) and found["watch"])


def watch(folder: str, argv: Sequence[str], seconds: float, tell: Callable[[str], object]) -> None:
    """Stands in for `gh pr checks --watch`, which gives up while no check is reported, and misses those yet to come."""
    command, started = _line(argv), time.monotonic()
    found = _WATCH.fullmatch(command)
    gap = max(1, int(found["gap"])) if found and found["gap"] else _GAP
    reported, told, failures = started, None, 0
    while (left := started + seconds - time.monotonic()) > 0:
        try:
            seen, failures = _look(GitHub(folder, SECONDS), command, None), 0
        except GhFailed:
            if told is None or (failures := failures + 1) >= 3:  # a long wait survives a dropped request
                raise
        reported = reported if seen.ruling.needs_grace else time.monotonic()
        ruling = seen.ruling.after(time.monotonic() - reported)
        if (output := seen.output(ruling)) != told:
            tell(told := output)
        others_run = "--fail-fast" not in command and any(job.result == "pending" for job in seen.jobs)
        if ruling.state == "green":
            return
        if ruling.state != "pending" and not others_run:
            raise Refusal(f"The checks of pull request {seen.pull.number} are {ruling.state.replace('_', ' ')}.")
        time.sleep(min(gap, left))
    raise Refusal(f"The wait timed out after {seconds:g} seconds, and the checks have not ended.")


def failed_workflow_runs(run: Run) -> list[str]:
    """The ids of the GitHub Actions runs in which a check of the pull request failed."""
    github = GitHub(run.place.checkout, SECONDS)
    links = [job.link for job in github.jobs(github.pull_request(run.gates.pull_request)) if job.result == "red"]
    return _workflow_runs(links)


def rerun(run: Run, workflow_run: str) -> str | None:
    """Returns the reason if GitHub refuses."""
    return GitHub(run.place.checkout, SECONDS).rerun(workflow_run)


def _workflow_runs(links: list[str]) -> list[str]:
    return sorted(set(re.findall(r"/actions/runs/(\d+)", " ".join(links))))


def _line(argv: Sequence[str]) -> str:
    return " ".join(" ".join(argv).split())


def _look(github: GitHub, command: str, last_seen: int | None) -> PullRequestSeen:
    pull = github.pull_request(last_seen)
    if ruling := pull_requests.lacks_our_work(pull, _last_commit(github.checkout, pull)):
        return PullRequestSeen(pull, ruling, [])
    if command == gates.MERGED:
        return PullRequestSeen(pull, pull_requests.merge_state(pull), [])
    ci = CiReport(github.jobs(pull))
    if "--required" in command and ci.jobs:
        # while jobs run, the branch's rules cannot change the result
        still_runs = any(job.result == "pending" for job in ci.jobs)
        ci = CiReport(ci.jobs, github.jobs(pull, required=True), None if still_runs else github.demanded(pull.base))
    return PullRequestSeen(pull, pull_requests.ci_state(pull, ci), ci.jobs)


def _last_commit(root: str, pull: PullRequest) -> LastCommit:
    ours = git.head(root)
    return LastCommit(
        in_pull_request=ours.commit == git.optional(root, "merge-base", "HEAD", pull.head).strip(),
        head_fetched=bool(git.optional(root, "cat-file", "-t", pull.head)),
        on_base=ours.branch == pull.base,
        pushed=not git.output(root, "rev-list", "-1", "HEAD", "--not", "--remotes"),
    )
