"""What is read only when one unit is opened: its diffs and its sessions' logs."""

from __future__ import annotations

from pathlib import Path

from stoprule.core.records import Run
from stoprule.review import ReviewSession, UnitReview, diffs
from stoprule.service.redo import root_of


def changes(run: Run, unit: UnitReview) -> list[tuple[str, list[diffs.FileDiff]]]:
    """For each of the unit's changes: the git command that shows it in full, and its files."""
    found = []
    for change in unit.changes:
        if root := root_of(run) if change.after else unit.worktree:
            files = diffs.files(root, change, run.gates.tests)
            files.sort(key=lambda file: bool(run.plan and file.path == run.plan.file))
            found.append((diffs.command(change, unit.worktree), files))
    return found


def log(session: ReviewSession) -> str:
    if not session.log:
        return "No log was kept of this session."
    try:
        return Path(session.log).read_text("utf-8", "replace")
    except FileNotFoundError:
        return "Its log is empty, or has been removed."
