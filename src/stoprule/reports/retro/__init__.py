"""A retro as data, which `retro --json` prints, beginning with what to fix.

`stories` reads the log, `figures` measures a period, `outline` words the result, and `text` and `html` show it.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct

from stoprule.detect.findings import SELF_FIXABLE
from stoprule.reports.retro.figures import CauseCount, Figures, Period, Repeat, find_repeats, measure
from stoprule.reports.retro.stories import BlockerStory, EscalationStory, LogEntry, QuestionStory, RunStory, Story, tell
from stoprule.reports.units import count, day, plain, span, times

MOST_PATTERNS = 3

# By the rule that escalated: what the runs did, and the remedy.
_RULES = {
    "red_check": ("stalled on a red check", "Read the failure, then split the goal or mend the check."),
    "same_failure": ("failed a gate in the same way", "Read the failure: the agent's fixes did not touch it."),
    "fix_rounds": ("ran out of fix rounds", "Read the failures, then split the goal into smaller runs."),
    "nothing_red": ("stalled with nothing red", "Give such runs a check that says when the goal is met."),
    "test-contradicts-spec": ("found a test that contradicts the spec", "Settle which is right before the next run."),
    "left-for-review": ("left work for review", "Say in the goal what the agent may decide alone."),
    "git-awaits-approval": ("waited for approval of a git action", "Decide which git actions your agents may take."),
    "dirty-tree": ("stalled on a dirty working tree", "Start each run in a clean worktree of its own."),
    "true_hold": ("stopped at a true hold", "Answer such questions in the goal, before the run starts."),
    "budget_spent": ("ran out of budget", "Split the goal, or raise the budget in stoprule.toml."),
    "usage_limit": ("outlasted a usage limit", "Run fewer at once, or raise the limit."),
    "login_rejected": ("could not log in to the host", "Renew the host's login on that machine."),
    "host_setup": ("found the host's model, key or quota unusable", "Read the host's error, and mend its setup."),
    "permission_denied": ("lacked a permission", "Decide which tools your headless runs may use."),
    "host_failed": ("lost the host to a crash", "Read the host's error, and try its command by hand."),
    "host_missing": ("found no host", "Install the agent CLI on that machine, or name another with --host."),
    "runner_failed": ("lost their runner to a fault", "Read the error, and run `stoprule doctor` there."),
    "checkout_lost": ("lost their checkout", "Finish or cancel a run before you remove its worktree."),
    "host_hung": ("found the host hanging", "Read its last output, or raise idle_timeout."),
    "tests_denied": ("could not run the tests", "Allow the test command in your headless runs."),
    "index_lock": ("found git's index locked", "Find what leaves the lock behind, and remove it."),
    "pre_commit_hook": ("could not pass a pre-commit hook", "Run the hook by hand, and mend what it reports."),
    "parked": ("had only parked work left", "Put what its units were missing into the plan."),
    "units_stalled": ("stalled on one unit after another", "Look for a cause that those units share."),
    "units_crashed": ("lost the host in one unit after another", "Read a unit's log with `stoprule review --log`."),
    "unit_sessions": ("used up a unit's sessions", "Read its log with `stoprule review --log`, then split the unit."),
    "unit_dollars": ("used up a unit's money", "Split the unit, or raise --max-unit-dollars."),
    "blocked": ("could not fix a unit's blocker", "Fix it once, and list the fix under [[fixes]] in stoprule.toml."),
    "uncommitted": ("left a unit's work uncommitted", "Read its log, and see that the agent may commit."),
    "changed_tests": ("changed tests without a reason", "Read the unit's diff with `stoprule review --diff`."),
    "worktree_failed": ("could not work in a worktree", "Set `setup` in stoprule.toml, or pass --in-place."),
    "git_failed": ("met a failure of git", "Read git's error, and mend the repository or the commit signer."),
    "run_park": ("waited for another unit", "Name the dependency in the plan."),
    "check_timed_out": (
        "met a check that ran out of time",
        "See that the check ends by itself, or raise check_minutes.",
    ),
    "other_branch": ("found the checkout on another branch", "Give such runs a worktree of their own."),
    "command": ("went to a person at the agent's request", "Put what it was missing into the next goal."),
    # Only in the history of 0.2.0:
    "plan_shrank": ("lost units from the plan", "See what the agent removed, and make those units clearer."),
    "parked_red": ("parked a unit that left a check red", "Mend the check, or revert that unit's commits."),
    "not_parked": ("could not set a unit's work aside", "Read git's error, and mend the checkout."),
    "not_put_back": ("could not put parked work back", "Read git's error, and mend the checkout."),
}


class Advice(Struct):
    about: str  # repeat, escalation, hold, run or blocker
    title: str
    evidence: str
    remedy: str
    command: str = ""


class Retro(Struct):
    start: float
    end: float
    first_event: float | None
    last_event: float | None
    projects: list[str]
    sources: list[str]
    to_fix: list[Advice]
    figures: Figures
    before: Figures | None  # None if the history begins within the period
    repeats: list[Repeat]
    escalations: list[EscalationStory]
    blockers: list[BlockerStory]
    holds: list[QuestionStory]
    runs: list[RunStory]

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self.blockers or self.holds)

    def place(self, project: str, source: str = "") -> str:
        """Where something happened, as far as this retro has places to tell apart."""
        return ", ".join(filter(None, [project if self.projects[1:] else "", source if self.sources[1:] else ""]))

    def title(self, story: Story) -> str:
        place = self.place(story.project, story.source)
        return f"{story.name} ({place})" if place else story.name


def build(events: list[LogEntry], now: float, seconds: float, of_team: bool = False) -> Retro:
    """Lists are newest first. They cover the period, and whatever is still waiting from before it."""
    stories, period = tell(events), Period(max(0.0, now - seconds))
    first = min((event.at for event in events), default=None)
    runs = [run for run in stories.runs if run.steps[-1].at in period or run.state == "escalated"]
    escalations = [each for run in runs for each in run.escalations if each.began in period or each.ended is None]
    blockers, questions = list(filter(period.overlaps, stories.blockers)), list(filter(period.overlaps, stories.holds))
    has_before = first is not None and first < period.start
    retro = Retro(
        start=period.start,
        end=now,
        first_event=first,
        last_event=max((event.at for event in events), default=None),
        projects=sorted({story.project for story in (*runs, *blockers, *questions)}),
        sources=sorted({event.source for event in events} - {""}),
        to_fix=[],
        figures=measure(stories, period),
        before=measure(stories, Period(period.start - seconds, period.start)) if has_before else None,
        repeats=find_repeats(stories.blockers, period),
        escalations=sorted(escalations, key=lambda each: -each.began),
        blockers=sorted(blockers, key=lambda blocker: -(blocker.began or 0)),
        holds=sorted(questions, key=lambda question: -(question.began or 0)),
        runs=sorted(runs, key=lambda run: -run.steps[-1].at),
    )
    retro.to_fix = _advise(retro, of_team)
    return retro


def _advise(retro: Retro, of_team: bool) -> list[Advice]:
    """The problems that stopped work most often, then whatever is still waiting."""
    patterns = [(repeat.reports, _repeat(retro, repeat)) for repeat in retro.repeats]
    patterns += [(cause.escalations, _cause(retro, cause, of_team)) for cause in retro.figures.causes]
    worst = sorted(patterns, key=lambda pattern: -pattern[0])[:MOST_PATTERNS]
    return [*(advice for _, advice in worst), *_waiting(retro, of_team)]


def _repeat(retro: Retro, repeat: Repeat) -> Advice:
    place = retro.place(repeat.project)
    kind = f"{plain(repeat.kind)} " if repeat.kind in SELF_FIXABLE else ""
    where = f" in {place}" if place else ""
    title = f"The same {kind}problem{where} was reported {times(repeat.reports_ever)} since {day(repeat.first_seen)}"
    remedy = "Fix it once, and list the fix under [[fixes]] in stoprule.toml."
    if repeat.returns:
        remedy = f"It came back {times(repeat.returns)} after a fix, so look for the root cause."
    return Advice("repeat", title, repeat.evidence, remedy)


def _cause(retro: Retro, cause: CauseCount, of_team: bool) -> Advice:
    did, remedy = _RULES.get(cause.rule, (f"escalated as “{plain(cause.rule)}”", "Read the run's log."))
    latest = next(each for each in retro.escalations if (each.cause, each.rule) == (cause.cause, cause.rule))
    often = "A run" if cause.escalations == 1 else "Runs"
    did += f" {times(cause.escalations)}" if cause.escalations > 1 else ""
    wasted = f", wasting {count(cause.wasted_turns, 'turn')}" if cause.wasted_turns else ""
    return Advice(
        "escalation", f"{often} {did}{wasted}", latest.evidence, *_step(of_team, remedy, "log --all --run", latest)
    )


def _waiting(retro: Retro, of_team: bool) -> Iterator[Advice]:
    if questions := [question for question in retro.holds if question.state == "open"]:
        step = _step(of_team, "Answer it.", "blocked answer", questions[-1], "TEXT")
        yield Advice("hold", _queue(retro, questions, "Question", "an answer"), questions[-1].question, *step)
    if runs := [each for each in retro.escalations if each.ended is None and each.rule != "true_hold"]:
        step = _step(of_team, "See what it needs.", "status --all", runs[-1])
        yield Advice("run", _queue(retro, runs, "Run", "a person"), runs[-1].evidence, *step)
    if blockers := [blocker for blocker in retro.blockers if blocker.state == "open" and not blocker.true_hold]:
        step = _step(of_team, "Give it one, or dismiss it.", "blocked assign", blockers[-1], "OWNER")
        yield Advice("blocker", _queue(retro, blockers, "Blocker", "an owner"), blockers[-1].evidence, *step)


def _queue(retro: Retro, stories: Sequence[Story], noun: str, wanted: str) -> str:
    oldest = stories[-1]
    waited = "is waiting" if oldest.began is None else f"has waited {span(oldest.seconds_until(retro.end))}"
    others = f", the longest of {len(stories)}" if stories[1:] else ""
    return f"{noun} {retro.title(oldest)} {waited} for {wanted}{others}"


def _step(of_team: bool, remedy: str, verb: str, story: Story, *rest: str) -> tuple[str, str]:
    """The remedy and its command. On another machine the same id would name something else."""
    if of_team and verb.startswith("blocked"):
        return remedy, " ".join(["stoprule", verb, shlex.quote(f"{story.name}@{story.source}"), *rest])
    where = f" On {'' if of_team else 'the machine that exported '}{story.source}:" if story.source else ""
    return remedy + where, " ".join(["stoprule", verb, shlex.quote(story.name), *rest])
