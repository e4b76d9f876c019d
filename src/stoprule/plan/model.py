"""A plan as the rest of stoprule sees it (`Checklist`), and as a format's reader returns it (`FoundPlan`)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

UnitKind = Literal["item", "heading"]
Refusal = Literal[
    "unclosed",
    "unclear_fence",
    "misplaced_box",
    "task_without_box",
    "cycle",
    "unknown_id",
    "repeated_id",
    "bad_json",
    "bad_field",
    "unknown_tag",
    "other_format",
    "not_text",
    "no_units",
]
RemarkKind = Literal[
    Refusal, "example", "not_a_box", "ticked_over_open", "numbered_heading", "left_out", "other_tags", "not_utf8"
]


class Remark(NamedTuple):
    """Why a plan is refused, or something in it that may not be read as its writer meant."""

    line: int
    kind: RemarkKind
    boxes: tuple[int, ...] = ()  # the lines of the boxes that it is about
    names: tuple[str, ...] = ()  # the ids, tags, fields or format that it is about

    @property
    def is_refusal(self) -> bool:
        return self.kind in get_args(Refusal)


@dataclass(frozen=True, kw_only=True)
class Unit:
    """An outermost box, a heading with all that is under it, a story or a task."""

    key: str  # the plan's own id, or else a digest of its headings and title, with its occurrence
    number: int
    title: str
    done: bool
    line: int
    last_line: int
    headings: list[str] = field(default_factory=list)  # the headings above it, outermost first
    intro: str = ""  # the text between the nearest of them and the first unit there
    details: list[str] = field(default_factory=list)
    named_after: list[int] = field(default_factory=list)
    stage: int = 0  # with several jobs, it waits for every unit of a lower stage
    stage_before: list[int] = field(default_factory=list)  # one list, shared by all units of its stage
    is_step: bool = False  # under a `Task N` heading, and not the last there

    @property
    def after(self) -> list[int]:
        """The units that it waits for with several jobs, without the earlier stages that those wait for in turn."""
        return sorted({*self.named_after, *self.stage_before}) if self.named_after else self.stage_before


@dataclass(frozen=True, kw_only=True)
class Checklist:
    file: str
    text: str = field(repr=False)
    kind: UnitKind
    tag: str | None  # as it was asked for
    units: list[Unit]
    remarks: list[Remark]
    opening: str
    fits_headings: bool  # the units are boxes, and most are small steps of a task that has a heading
    order: list[int]  # the units' numbers, in the order to start them
    by_key: dict[str, Unit] = field(compare=False, repr=False)
    # These two let a tick be made without parsing again.
    layout: FoundPlan = field(compare=False, repr=False)
    pieces: list[str] = field(compare=False, repr=False)  # the text, cut before and after each mark

    @property
    def unclear(self) -> list[Remark]:
        """The reasons why the plan is refused."""
        return [remark for remark in self.remarks if remark.is_refusal]


class TextSpan(NamedTuple):
    start: int
    end: int


class TickMark(NamedTuple):
    """The characters that say whether something is done, and what they are in each state."""

    span: TextSpan
    done: str
    open: str


@dataclass(kw_only=True)
class FoundUnit:
    """A unit and its position in the text."""

    id: str
    title: str
    done: bool
    line: int
    last_line: int
    span: TextSpan
    marks: list[TickMark]
    details: list[str]
    headings: list[str] = field(default_factory=list)
    intro: str = ""
    named_after: list[int] = field(default_factory=list)
    stage: int = 0
    priority: float = 0
    is_step: bool = False
    details_when_done: list[str] | None = None
    remarks_when_done: list[Remark] = field(default_factory=list)
    first_mark: int = 0  # how many marks come before its own


@dataclass(kw_only=True)
class FoundPlan:
    text: str = ""  # what the spans refer to; later ticks are not in it
    entries: list[FoundUnit] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    opening: str = ""
    fits_headings: bool = False
    # Only for JSON:
    notes_field: str = ""
    lists: TextSpan | None = None  # from the first list of units to the end of the last, whatever their tag
    ids: list[str] = field(default_factory=list)  # also of the tasks that are left out
