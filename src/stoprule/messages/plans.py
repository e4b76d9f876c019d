"""What is said about a plan's text."""

from __future__ import annotations

from stoprule.core.plan import Checklist, Item, PlanRemark, RemarkKind
from stoprule.text import listed, short

# A brief is one argument of the host's command line, and Linux takes 128 KB for that.
_MOST_TITLE, _MOST_INTRO, _MOST_DETAIL = 1000, 3000, 12_000  # characters

_REMARKS: dict[RemarkKind, str] = {
    "unclosed": "this code block or comment is never closed, and hides {boxes}; close it",
    "unclear_fence": "it is unclear where this code block ends, so it may hide {boxes}; give it a closing line, or, "
    "if it holds other blocks, four backticks",
    "misplaced_box": "a box in a table or after its text is no unit; write it as `- [ ] text`, or put it in backticks",
    "task_without_box": "this part has no box, so no session would do it; start it with `- [ ] Do it` or `- [x] Done`",
    "example": "this code block or comment has {boxes}, which no session is asked to tick",
    "not_a_box": "this looks like a box and is not read as one; if it is work, write it as `- [ ] text`",
    "ticked_over_open": "this item is ticked, so no session gets {boxes} under it; untick it if that is work",
}


def remark(path: str, found: PlanRemark) -> str:
    lines = listed([str(line) for line in found.boxes], 100)
    boxes = f"the open boxes on lines {lines}" if found.boxes[1:] else f"the open box on line {lines}"
    return f"{path} line {found.line}: {_REMARKS[found.kind].format(boxes=boxes)}."


def warnings(plan: Checklist) -> list[str]:
    said = [remark(plan.file, found) for found in plan.remarks]
    said += [
        f"{plan.file} line {item.line}: this unit is too long for a brief, so its session is told to read it there."
        for item in plan.items
        if not item.ticked and _is_cut(item)
    ]
    if plan.fits_headings:
        said.append(f"The boxes of {plan.file} look like small steps; `--unit heading` gives a whole task one session.")
    return said


def unclear(plan: Checklist) -> str:
    """Why the plan cannot be called done, whatever is ticked."""
    first, *others = plan.unclear
    lines = listed([str(found.line) for found in others])
    return remark(plan.file, first) + (f" See also line{'s' * (len(others) > 1)} {lines}." if others else "")


def listing(plan: Checklist) -> list[str]:
    """The units, each under its headings."""
    lines, above = [], list[str]()
    for item in plan.items:
        if item.headings != above:
            above = item.headings
            lines.append(" > ".join(short(heading, 60) for heading in above))
        lines.append(f"{item.line:>5}  {'done' if item.ticked else 'open'}  {short(item.title, 100)}")
    left = sum(not item.ticked for item in plan.items)
    return [*lines, "", f"Units: {left} open, {len(plan.items) - left} done. Each open one gets a session."]


def unit_text(path: str, item: Item) -> list[str]:
    """A unit as its session reads it."""
    under = [f"Under: {' > '.join(short(heading, 200) for heading in item.headings)}"] if item.headings else []
    intro, details = item.intro[:_MOST_INTRO], "\n".join(item.details)[:_MOST_DETAIL]
    cut = f"That is cut short. Read all of it, and what stands above it, in {path}, lines {item.line}-{item.last_line}."
    parts = [details, *under, intro and f"That section begins:\n{intro}", cut * _is_cut(item)]
    return [short(item.title, _MOST_TITLE), *(part for part in parts if part)]


def _is_cut(item: Item) -> bool:
    sizes = len(item.title), len(item.intro), len("\n".join(item.details))
    return any(size > most for size, most in zip(sizes, (_MOST_TITLE, _MOST_INTRO, _MOST_DETAIL), strict=True))
