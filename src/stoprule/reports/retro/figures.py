"""The figures of one period. A thing counts in the period in which it happens, whenever its story began."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct

from stoprule.detect.subject import same_problem
from stoprule.reports.grouping import ProblemIndex
from stoprule.reports.retro.stories import BlockerStory, QuestionStory, RunStory, Spent, Stories, Story

OUTCOMES = ("delivered", "delivered_after_escalation", "escalated")


@dataclass(frozen=True)
class Period:
    start: float
    end: float = math.inf  # the current period has no end, because another machine's clock may be ahead

    def __contains__(self, moment: float | None) -> bool:
        return moment is not None and self.start <= moment < self.end

    def overlaps(self, story: Story) -> bool:
        return (story.began or 0) < self.end and (story.ended is None or story.ended >= self.start)

    def leaves_open(self, story: Story) -> bool:
        return (story.began or 0) < self.end and (story.ended is None or story.ended >= self.end)


class Spend(Struct):
    """None is unknown. Dollars cover only the `priced` runs."""

    runs: int
    minutes: float | None
    median_minutes: float | None
    priced: int
    dollars: float | None
    median_dollars: float | None


class CauseCount(Struct):
    cause: str
    rule: str
    escalations: int
    wasted_turns: int


class BlockerFigures(Struct):
    new: int
    reports: int
    fixed: int
    open: int
    median_seconds_to_owner: float | None
    median_seconds_to_fix: float | None
    declared: int = 0  # of the new ones


class QuestionFigures(Struct):
    raised: int
    answered: int
    open: int
    median_seconds_to_answer: float | None


class Figures(Struct):
    runs_done: int
    runs_unverified: int
    runs_escalated: int
    escalations: int
    wasted_turns: int
    causes: list[CauseCount]
    spend: dict[str, Spend]
    blockers: BlockerFigures
    blockers_by_kind: dict[str, BlockerFigures]
    holds: QuestionFigures


class Repeat(Struct):
    """A problem that was reported in the period, and not for the first time."""

    project: str
    kind: str
    evidence: str
    reports: int  # in the period; the rest covers the whole history
    reports_ever: int
    sessions: int
    first_seen: float
    last_seen: float
    returns: int  # how often it was reported anew after a fix
    last_fix: str | None


def measure(stories: Stories, period: Period) -> Figures:
    done = [run for run in stories.runs if run.state == "done" and run.ended in period]
    by_run = [[each for each in run.escalations if each.began in period] for run in stories.runs]
    escalations = [each for of_run in by_run for each in of_run]
    wasted: Counter[tuple[str, str]] = Counter()
    for each in escalations:
        wasted[each.cause, each.rule] += each.wasted_turns
    causes = Counter((each.cause, each.rule) for each in escalations)
    outcomes = [found for run in stories.runs if not run.child and (found := _outcome(run, period))]
    blockers = [blocker for blocker in stories.blockers if period.overlaps(blocker)]
    kinds = {kind: _blockers([b for b in blockers if b.kind == kind], period) for kind in {b.kind for b in blockers}}
    return Figures(
        runs_done=len(done),
        runs_unverified=sum(not run.verified for run in done),
        runs_escalated=sum(map(bool, by_run)),
        escalations=len(escalations),
        wasted_turns=wasted.total(),
        causes=[CauseCount(*key, count, wasted[key]) for key, count in causes.most_common()],
        spend={name: _spend([used for outcome, used in outcomes if outcome == name]) for name in OUTCOMES},
        blockers=_blockers(blockers, period),
        blockers_by_kind=dict(sorted(kinds.items(), key=lambda item: (-item[1].reports, item[0]))),
        holds=_holds(stories.holds, period),
    )


def _outcome(run: RunStory, period: Period) -> tuple[str, Spent] | None:
    """A run's outcome in a period is its last one, which is charged with all that the run had used by then."""
    ends = [step for step in run.steps if step.kind in ("done", "escalated") and step.at in period]
    if not ends:
        return None
    if ends[-1].kind == "escalated":
        return "escalated", ends[-1].used
    return "delivered_after_escalation" if run.escalations else "delivered", ends[-1].used


def _spend(runs: list[Spent]) -> Spend:
    minutes = [used.minutes for used in runs if used.minutes is not None]
    dollars = [used.dollars for used in runs if used.dollars is not None]
    return Spend(
        runs=len(runs),
        minutes=sum(minutes) if minutes else None,
        median_minutes=_median(minutes),
        priced=len(dollars),
        dollars=sum(dollars) if dollars else None,
        median_dollars=_median(dollars),
    )


def _blockers(blockers: list[BlockerStory], period: Period) -> BlockerFigures:
    fixed = [b for b in blockers if b.state == "resolved" and b.ended in period and not b.true_hold]
    return BlockerFigures(
        new=sum(blocker.began in period for blocker in blockers),
        reports=sum(report.at in period for blocker in blockers for report in blocker.reports),
        fixed=len(fixed),
        open=sum(map(period.leaves_open, blockers)),
        median_seconds_to_owner=_median(b.seconds_until(b.owned) for b in blockers if b.owned in period),
        median_seconds_to_fix=_median(blocker.seconds_until(blocker.ended) for blocker in fixed),
        declared=sum(blocker.began in period for blocker in blockers if blocker.declared),
    )


def _holds(questions: list[QuestionStory], period: Period) -> QuestionFigures:
    answered = [question for question in questions if question.state == "answered" and question.ended in period]
    return QuestionFigures(
        raised=sum(question.began in period for question in questions),
        answered=len(answered),
        open=sum(map(period.leaves_open, questions)),
        median_seconds_to_answer=_median(question.seconds_until(question.ended) for question in answered),
    )


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def find_repeats(blockers: list[BlockerStory], period: Period) -> list[Repeat]:
    ours = [each for each in blockers if each.reports and not each.true_hold and each.state != "dismissed"]
    index = ProblemIndex(_same, most_keys=math.inf)
    groups: dict[int, list[BlockerStory]] = {}
    for blocker in sorted(ours, key=lambda blocker: -blocker.reports[-1].at):
        keys = [(blocker.project, key) for key in (blocker.evidence, blocker.subject, *blocker.subject)]
        groups.setdefault(id(index.first_like(blocker, keys)), []).append(blocker)
    every = (_repeat(group, period) for group in groups.values())
    repeats = [repeat for repeat in every if repeat.reports and repeat.reports_ever > 1]
    return sorted(repeats, key=lambda repeat: (-repeat.reports, -repeat.reports_ever))


def _same(a: BlockerStory, b: BlockerStory) -> bool:
    alike = a.evidence == b.evidence and bool(a.subject or b.subject)
    return alike or same_problem(a.kind, a.subject, b.kind, b.subject)


def _repeat(group: list[BlockerStory], period: Period) -> Repeat:
    """`group` has the most recently reported blocker first."""
    reports = [report for blocker in group for report in blocker.reports]
    fixes = sorted((blocker.ended, blocker.note or "") for blocker in group if blocker.ended is not None)
    return Repeat(
        project=group[0].project,
        kind=group[0].kind,
        evidence=group[0].evidence,
        reports=sum(report.at in period for report in reports),
        reports_ever=len(reports),
        sessions=len({report.session for report in reports}),
        first_seen=min(report.at for report in reports),
        last_seen=max(report.at for report in reports),
        returns=sum(blocker.reports[0].at > fixes[0][0] for blocker in group) if fixes else 0,
        last_fix=fixes[-1][1] if fixes else None,
    )
