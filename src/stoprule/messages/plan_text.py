"""What is said about a plan's text."""

from __future__ import annotations

from stoprule.plan import Checklist, Remark, RemarkKind, Unit
from stoprule.text import listed, short

# A brief is one argument of the host's command line, and Linux takes 128 KB for that.
_MOST_TITLE, _MOST_INTRO, _MOST_DETAIL, _MOST_OPENING = 1000, 3000, 12_000, 6000  # characters

_REMARKS: dict[RemarkKind, str] = {
    "unclosed": "this code block or comment is never closed, and hides {boxes}; close it",
    "unclear_fence": "it is unclear where this code block ends, so it may hide {boxes}; give it a closing line, or, "
    "if it contains other blocks, four backticks",
    "misplaced_box": "a box in a table or after its text is no unit; write it as `- [ ] text`, or put it in backticks",
    "task_without_box": "this part has no box, so no session would do it; start it with `- [ ] Do it` or `- [x] Done`",
    "example": "this code block or comment has {boxes}, which no session is asked to tick",
    "not_a_box": "this looks like a box and is not read as one; if it is work, write it as `- [ ] text`",
    "ticked_over_open": "this box is ticked, so no session gets {boxes} under it; untick it if that is work",
    "cycle": "these units wait for each other in a cycle: {chain}; remove one of the dependencies",
    "unknown_id": "this names {names} as a dependency, and no single unit has that id or number; correct or reword it",
    "repeated_id": "this depends on {names}, and several units have that id; give each its own",
    "bad_json": "this is not valid JSON ({names})",
    "bad_field": "this entry's `{names}` is missing or has the wrong kind of value",
    "unknown_tag": "pick one of this file's tags with `--tag`: {names}",
    "other_format": "this format is not read: {names}. Write a Markdown checklist, Ralph's prd.json or Task Master's "
    "tasks.json",
    "not_text": "this has a NUL character, as UTF-16 does; save the plan as plain UTF-8",
    "no_units": "this plan has no units; write each as `- [ ] text`, or as a numbered heading such as `## Step 1`",
    "numbered_heading": "this numbered heading and those like it get no session; if they are work, give each a box",
    "left_out": "this depends on task {names}, which is cancelled or deferred, so it runs without that",
    "other_tags": "only the tag master is read; pick another with `--tag`: {names}",
    "not_utf8": "this is not UTF-8, so sessions get some characters wrong; save it as UTF-8",
}


def remark(path: str, found: Remark) -> str:
    lines = listed([str(line) for line in found.boxes], 100)
    boxes = f"the open boxes on lines {lines}" if found.boxes[1:] else f"the open box on line {lines}"
    names = [short(name, 80) for name in found.names]
    said = _REMARKS[found.kind].format(boxes=boxes, names=listed(names), chain=short(" -> ".join(names), 500))
    return f"{path} line {found.line}: {said}."


def warnings(plan: Checklist) -> list[str]:
    left = [unit for unit in plan.units if not unit.done]
    said = [remark(plan.file, found) for found in plan.remarks]
    said += [
        f"{plan.file} line {unit.line}: this unit is too long for a brief, so its session is told to read it there."
        for unit in left
        if _is_cut(unit)
    ]
    if plan.fits_headings and left:
        said.append(f"The boxes of {plan.file} look like small steps; `--unit heading` gives a whole task one session.")
    return said


def unclear(plan: Checklist) -> str:
    """Why the plan is refused."""
    first, *others = plan.unclear
    lines = listed([str(found.line) for found in others])
    return remark(plan.file, first) + (f" See also line{'s' * (len(others) > 1)} {lines}." if others else "")


def opening(plan: Checklist) -> list[str]:
    """The plan's opening text as every session reads it."""
    cut = [f"That is cut short. Read the rest at the top of {plan.file}."] * (len(plan.opening) > _MOST_OPENING)
    return [f"The plan begins:\n{plan.opening[:_MOST_OPENING]}", *cut] if plan.opening else []


def unit_text(plan: Checklist, unit: Unit) -> list[str]:
    """A unit as its session reads it, after `opening`."""
    under = [f"Under: {' > '.join(short(heading, 200) for heading in unit.headings)}"] if unit.headings else []
    intro = "" if unit.intro in plan.opening[:_MOST_OPENING] else f"That section begins:\n{unit.intro[:_MOST_INTRO]}"
    lines = f"lines {unit.line}-{unit.last_line}"
    cut = f"That is cut short. Read all of it, and what stands above it, in {plan.file}, {lines}."
    parts = ["\n".join(unit.details)[:_MOST_DETAIL], *under, intro, cut * _is_cut(unit)]
    return [short(unit.title, _MOST_TITLE), *(part for part in parts if part)]


def _is_cut(unit: Unit) -> bool:
    sizes = len(unit.title), len(unit.intro), len("\n".join(unit.details))
    return any(size > most for size, most in zip(sizes, (_MOST_TITLE, _MOST_INTRO, _MOST_DETAIL), strict=True))
