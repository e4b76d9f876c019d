"""What the runner waits for without a session: the end of a usage limit, CI, and child runs."""

from stoprule.config.settings import Settings
from stoprule.core import phases
from stoprule.core.model import LIVE, Run
from stoprule.headless.post import Post
from stoprule.messages import headless as words
from stoprule.runs import checks, family, github, life

LONGEST_BACKOFF = 900  # seconds
CI_POLL = 30


def back_off(post: Post, settings: Settings, error: str, waited: float) -> float:
    """Pause the run, twice as long each time. `waited` is the sum of the pauses so far, and the new sum is returned."""
    if waited >= settings.backoff_hours * 3600:
        post.escalate("environment", "usage_limit", words.limit_lasts(waited, error))
    first = settings.backoff_seconds
    seconds = max(first, min(waited + first, LONGEST_BACKOFF))
    why = words.backing_off(seconds, error)
    with post.changing() as run:
        life.change(post.store, run, "paused", "usage_limit", why)
        run.retry_at = post.store.now + seconds
    post.view.tell(f"Paused: {why}", warning=True)
    post.wait(seconds, "waiting out a usage limit", until=lambda run: run.state in LIVE)
    with post.changing() as run:
        if run.state not in LIVE:
            life.change(post.store, run, "active", "runner")
    return waited + seconds


def for_others(post: Post) -> bool:
    """Wait while CI or a child run's own runner is at work, and return whether any was."""
    last = None
    while what := _awaited(post):
        post.require_budget()
        if what != last:
            post.view.tell(f"Waiting for {what}.")
        _wait(post, last := what)
    return bool(last)


def _wait(post: Post, what: str) -> None:
    with post.changing() as run:
        run.state, run.reason = "waiting", f"its runner is waiting for {what}"
        children = _busy_children(post, run)
    post.wait(CI_POLL, f"waiting for {what}", until=lambda run: _busy_children(post, run) != children)


def _awaited(post: Post) -> str | None:
    run = post.run()
    if children := _busy_children(post, run):
        return f"child run {children[0]}"
    results = checks.measure(
        post.store, run, [name for name in phases.due(run) if github.asks_for_ci(run.checks[name])]
    )
    return "CI" if any(result["state"] == "pending" for result in results.values()) else None


def _busy_children(post: Post, run: Run) -> list[str]:
    return [child.name for child in family.unfinished_children(post.store, run) if child.runner]
