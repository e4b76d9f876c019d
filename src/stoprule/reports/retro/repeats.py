"""Repeat offenders: problems that were reported in the period, and not for the first time."""

from __future__ import annotations

from msgspec import Struct

from stoprule.detect.subject import same_problem
from stoprule.reports.retro.figures import Period
from stoprule.reports.retro.stories import Blocker


class Repeat(Struct):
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


def find(blockers: list[Blocker], period: Period) -> list[Repeat]:
    ours = [each for each in blockers if each.reports and not each.true_hold and each.state != "dismissed"]
    groups: list[list[Blocker]] = []
    index: dict[str, list[list[Blocker]]] = {}  # a match shares a word, so most pairs need no comparing
    for blocker in sorted(ours, key=lambda blocker: -blocker.reports[-1].at):
        words = (blocker.evidence, *blocker.subject)
        if group := next((each for word in words for each in index.get(word, ()) if _same(each[0], blocker)), None):
            group.append(blocker)
        elif blocker.reports[-1].at in period:
            groups.append([blocker])
            for word in words:
                index.setdefault(word, []).append(groups[-1])
    repeats = [repeat for group in groups if (repeat := _repeat(group, period)).reports_ever > 1]
    return sorted(repeats, key=lambda repeat: (-repeat.reports, -repeat.reports_ever))


def _same(a: Blocker, b: Blocker) -> bool:
    alike = a.evidence == b.evidence and bool(a.subject or b.subject)
    return a.project == b.project and (alike or same_problem(a.kind, a.subject, b.kind, b.subject))


def _repeat(group: list[Blocker], period: Period) -> Repeat:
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
