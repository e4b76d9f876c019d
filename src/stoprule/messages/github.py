"""The output of a check that asks GitHub."""

from stoprule.core.pull_requests import CiJob, Ground, PullRequest, Ruling
from stoprule.text import listed

_GROUNDS: dict[Ground, str] = {
    "jobs": "",
    "skipped_for_failure": "Required, and skipped in a workflow that failed: {names}.",
    "absent": "Required, and not reported: {names}.",
    "blocked": "GitHub blocks pull request {pull.number} and gh cannot read the rules of {pull.base}, so a required "
    "check may be absent; see the pull request's page.",
    "unreported": "No checks that count are reported for pull request {pull.number}.",
    "none_required": "The rules of {pull.base} require no check; to count them all, make the check `gh pr checks`.",
    "merge": "Pull request {pull.number} is {state}.",
    "unpushed": "Pull request {pull.number} lacks this checkout's last commit; push it.",
    "lagging": "Pull request {pull.number} does not show this checkout's last commit; if it went to another branch, "
    "push it to this one.",
    "merged_without": "Pull request {pull.number} is merged, and this checkout's last commit is not known to be in it; "
    "run `git fetch`, or push it in a new pull request.",
    "unfetched": "The last commit of pull request {pull.number} is not in this repository; "
    "run `git fetch origin pull/{pull.number}/head`.",
}


def check_output(pull: PullRequest, ruling: Ruling, jobs: list[CiJob]) -> str:
    """Failures and the reason come last, since only the end is kept."""
    in_order = sorted(jobs, key=lambda job: (job.result == "red", job.name))
    lines = [f"{_word(job)}: {job.name} {job.link}".strip() for job in in_order]
    state = pull.state.lower() + ", not merged" * (pull.state != "MERGED")
    return "\n".join(
        [*lines, _GROUNDS[ruling.ground].format(pull=pull, state=state, names=listed([*ruling.names]))]
    ).strip()


def _word(job: CiJob) -> str:
    return job.state.lower() if job.bucket == "pending" and job.result == "red" else job.bucket
