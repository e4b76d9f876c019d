"""Everything that a retro says, as data. `retro --json` prints this."""

from __future__ import annotations

from msgspec import Struct

from stoprule.reports.retro import advice, repeats
from stoprule.reports.retro.events import Event
from stoprule.reports.retro.figures import Figures, Period, measure
from stoprule.reports.retro.stories import Blocker, Escalation, Hold, Run, Story, tell


class Report(Struct):
    start: float
    end: float
    first_event: float | None
    last_event: float | None
    projects: list[str]
    sources: list[str]
    to_fix: list[advice.Advice]
    figures: Figures
    before: Figures | None  # None if the history begins within the period
    repeats: list[repeats.Repeat]
    escalations: list[Escalation]
    blockers: list[Blocker]
    holds: list[Hold]
    runs: list[Run]

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self.blockers or self.holds)

    def place(self, project: str, source: str = "") -> str:
        """Where something happened, as far as this report has places to tell apart."""
        return ", ".join(filter(None, [project if self.projects[1:] else "", source if self.sources[1:] else ""]))

    def title(self, story: Story) -> str:
        place = self.place(story.project, story.source)
        return f"{story.name} ({place})" if place else story.name


def build(events: list[Event], now: float, seconds: float) -> Report:
    """Lists are newest first. They hold what happened in the period, and what is still waiting from before it."""
    stories, period = tell(events), Period(max(0.0, now - seconds))
    first = min((event.at for event in events), default=None)
    runs = [run for run in stories.runs if run.steps[-1].at in period or run.state == "escalated"]
    escalations = [each for run in runs for each in run.escalations if each.began in period or each.ended is None]
    blockers, holds = list(filter(period.overlaps, stories.blockers)), list(filter(period.overlaps, stories.holds))
    has_before = first is not None and first < period.start
    report = Report(
        start=period.start,
        end=now,
        first_event=first,
        last_event=max((event.at for event in events), default=None),
        projects=sorted({story.project for story in (*runs, *blockers, *holds)}),
        sources=sorted({event.source for event in events} - {""}),
        to_fix=[],
        figures=measure(stories, period),
        before=measure(stories, Period(period.start - seconds, period.start)) if has_before else None,
        repeats=repeats.find(stories.blockers, period),
        escalations=sorted(escalations, key=lambda each: -each.began),
        blockers=sorted(blockers, key=lambda blocker: -(blocker.began or 0)),
        holds=sorted(holds, key=lambda hold: -(hold.began or 0)),
        runs=sorted(runs, key=lambda run: -run.steps[-1].at),
    )
    report.to_fix = advice.for_report(report)
    return report
