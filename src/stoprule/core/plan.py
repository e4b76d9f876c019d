"""A plan is a Markdown checklist, read as units of work."""

from __future__ import annotations

from stoprule.core.records import Plan, Run, UnitKind
from stoprule.record import Literal, Record

RemarkKind = Literal[
    "unclosed", "unclear_fence", "misplaced_box", "task_without_box", "example", "not_a_box", "ticked_over_open"
]

# Each of these may be work that no unit covers, so a plan that has one is never done.
_UNCLEAR = ("unclosed", "unclear_fence", "misplaced_box", "task_without_box")


class Item(Record):
    """A unit of work: an outermost checkbox, or a heading with all the boxes under it."""

    number: int
    title: str
    ticked: bool
    line: int
    last_line: int
    headings: list[str] = []  # those that it stands under, outermost first
    intro: str = ""  # the text between the nearest of them and the first box there
    details: list[str] = []


class PlanRemark(Record):
    """Something in a plan that looks like work and gets no session."""

    kind: RemarkKind
    line: int
    boxes: list[int] = []  # the lines of the boxes that it is about


class Checklist(Record):
    file: str = ""
    unit: UnitKind = "item"
    items: list[Item] = []
    boxes: int = 0  # the outermost ones
    remarks: list[PlanRemark] = []
    fits_headings: bool = False  # the units are items, and most are small steps of a task that has a heading

    @property
    def unclear(self) -> list[PlanRemark]:
        return [remark for remark in self.remarks if remark.kind in _UNCLEAR]


def read(text: str, unit: UnitKind = "item", file: str = "") -> Checklist:
    from stoprule.core import checklist  # the hook loads this module, and seldom needs the Markdown parser

    return checklist.read(text, unit, file)


def successor(before: Checklist, candidates: list[Checklist]) -> Checklist | None:
    """The file that a plan has become: one that kept most of its units. Of several, the one with most left to do."""
    titles = {item.title for item in before.items}
    alike = [each for each in candidates if len(titles & {item.title for item in each.items}) > len(titles) / 2]
    return max(alike, key=lambda each: len(unticked(each.items)), default=None)


def has_shrunk(known: Plan, now: Checklist) -> bool:
    return len(now.items) < known.size or now.boxes < known.boxes


def has_an_untold_loss(run: Run, last_seen: Checklist, now: Checklist) -> bool:
    """Whether the plan shrank under its runner, which stopped for something else before it could say so."""
    is_told = bool(run.escalation and run.escalation.rule == "plan_shrank")
    is_the_same = (last_seen.file, last_seen.unit) == (now.file, now.unit)
    return bool(run.plan and is_the_same and not is_told and has_shrunk(run.plan, last_seen))


def unticked(plan: list[Item]) -> list[Item]:
    return [item for item in plan if not item.ticked]


def ticks(plan: list[Item]) -> int:
    return sum(item.ticked for item in plan)
