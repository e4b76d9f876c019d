"""What state a pull request's checks are in. In each function the first rule that applies wins."""

from __future__ import annotations

from typing import Literal, NamedTuple

from stoprule.core.records import CheckState

GRACE = 300  # seconds for GitHub to show a push, or a check that is due

Ground = Literal[
    "jobs", "skipped_for_failure", "absent", "blocked", "unreported", "none_required",
    "merge", "unpushed", "merged_without", "unfetched", "lagging",
]  # fmt: skip

# A cancelled check blocks a merge too.
_BUCKETS: dict[str, CheckState] = {"fail": "red", "cancel": "red", "pass": "green", "skipping": "green"}
_NEVER_ENDS = ("STALE", "STARTUP_FAILURE")  # gh 2.102 files these under `pending`


class PullRequest(NamedTuple):
    number: int
    state: str  # OPEN, MERGED or CLOSED
    head: str
    base: str
    blocked: bool = False  # GitHub would not merge it, and not for want of a review


class CiJob(NamedTuple):
    name: str
    bucket: str
    state: str = ""
    workflow: str = ""
    event: str = ""
    link: str = ""

    @property
    def result(self) -> CheckState:
        return "red" if self.state in _NEVER_ENDS else _BUCKETS.get(self.bucket, "pending")


class CiReport(NamedTuple):
    jobs: list[CiJob]
    required: list[CiJob] | None = None  # the required jobs; None if every job counts
    demanded: list[str] | None = None  # the names that the base branch's rules require; None if they were not read


class LastCommit(NamedTuple):
    """How the checkout's last commit relates to the pull request."""

    in_pull_request: bool
    head_fetched: bool  # the pull request's own last commit is in this repository
    on_base: bool
    pushed: bool  # some remote branch has it


class Ruling(NamedTuple):
    state: CheckState
    ground: Ground
    names: tuple[str, ...] = ()

    @property
    def needs_grace(self) -> bool:
        """Whether the check is pending for something that may never come."""
        return self.state == "pending" and self.ground in ("absent", "blocked", "unreported", "lagging")

    def after(self, waited: float) -> Ruling:
        return self._replace(state="not_measured") if self.needs_grace and waited >= GRACE else self


def lacks_our_work(pull: PullRequest, ours: LastCommit) -> Ruling | None:
    """Why the pull request says nothing about this checkout, if so."""
    merged = pull.state == "MERGED"
    if ours.in_pull_request or (merged and ours.on_base and ours.pushed):  # a squash gives the work another commit
        return None
    if not ours.head_fetched and not (merged and ours.on_base):
        return Ruling("not_measured", "unfetched")
    if merged:
        return Ruling("not_measured", "merged_without")
    return Ruling("pending", "lagging") if ours.pushed and pull.state == "OPEN" else Ruling("not_measured", "unpushed")


def merge_state(pull: PullRequest) -> Ruling:
    return Ruling("green" if pull.state == "MERGED" else "pending" if pull.state == "OPEN" else "red", "merge")


def ci_state(pull: PullRequest, ci: CiReport) -> Ruling:
    """A job that `needs:` others does not exist until they end, and is skipped if one fails. So all jobs are read."""
    counted = ci.jobs if ci.required is None else ci.required
    failed = {(job.workflow, job.event) for job in ci.jobs if job.result == "red"}
    if any(job.result == "red" for job in counted):
        return Ruling("red", "jobs")
    if skipped := [job for job in counted if job.state == "SKIPPED" and (job.workflow, job.event) in failed]:
        return Ruling("red", "skipped_for_failure", tuple(job.name for job in skipped))
    if any(job.result == "pending" for job in (*ci.jobs, *counted)):
        return Ruling("pending", "jobs")
    if not ci.jobs:
        return Ruling("pending", "unreported")
    if absent := sorted(set(ci.demanded or ()) - {job.name for job in ci.jobs}):
        return Ruling("red" if failed else "pending", "absent", tuple(absent))
    if not counted:
        return Ruling("pending", "unreported") if ci.demanded is None else Ruling("not_measured", "none_required")
    if ci.required and ci.demanded is None and pull.blocked:
        return Ruling("pending", "blocked")
    return Ruling("green", "jobs")
