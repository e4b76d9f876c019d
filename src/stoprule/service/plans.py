"""A plan as it is committed. A tick counts only there, so that nothing uncommitted can pass for done."""

from __future__ import annotations

import functools
import os

from stoprule import limits
from stoprule import plan as plan_text
from stoprule.core.progress import Checkout
from stoprule.core.records import Plan, Run
from stoprule.errors import BadInput
from stoprule.messages.plan_text import unclear, warnings
from stoprule.plan import Checklist
from stoprule.system import git, platform, textfile

_MOST_CANDIDATES = 30  # new files that are read to find a plan that has moved
_KEPT = 40  # plans; a few more than units that can be in line to land
_KEPT_TEXT = 10 * limits.MB
_parsed: list[Checklist] = []


def of(run: Run) -> Checklist:
    """The plan at the tip of the run's branch."""
    assert run.plan
    root = run.place.checkout if git.exists(run.place.checkout) else run.project
    return at(root, run.plan.tip or run.progress.last_tree, run.plan)


def at(root: str, commit: str, plan: Plan, file: str | None = None) -> Checklist:
    """Parsed plans are cached, because a long one is slow to parse."""
    key = (file or plan.file, plan.unit_kind, plan.tag, text := text_at(root, commit, file or plan.file))
    known = next((each for each in _parsed[::-1] if (each.file, each.kind, each.tag, each.text) == key), None)
    return known or remember(plan_text.read(text, *key[:3]))


def remember(plan: Checklist) -> Checklist:
    _parsed[:] = [*_parsed[-min(_KEPT, 1 + _KEPT_TEXT // (len(plan.text) + 1)) :], plan]
    return plan


def text_at(root: str, commit: str, file: str) -> str:
    return _text_at.__wrapped__(root, commit, file) if commit == "HEAD" else _text_at(root, commit, file)


@functools.lru_cache(maxsize=8)
def _text_at(root: str, commit: str, file: str) -> str:
    return os.fsencode(git.optional(root, "cat-file", "blob", f"{commit}:{file}")).decode(errors="surrogateescape")


def blob_at(root: str, commit: str, file: str) -> str:
    return git.optional(root, "rev-parse", "--verify", "--quiet", f"{commit}:{file}").strip()


def most_bytes(file: str) -> int:
    return limits.JSON_PLAN if file.lower().endswith(".json") else limits.PLAN


def is_too_large(file: str, text: str) -> bool:
    return len(text.encode(errors="surrogateescape")) > most_bytes(file)


def edited(root: str, before: Checklist, since: str, commit: str) -> tuple[str, str]:
    """The plan's path and text in a later commit. Some tools move a finished plan to an archive.

    git's own search for renames would miss that, because ticking can change every line.
    """
    if text := text_at(root, commit, before.file):
        return before.file, text
    added = git.output(root, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", since, commit).split("\0")
    alike = [name for name in added if name and os.path.splitext(name)[1] == os.path.splitext(before.file)[1]]
    alike.sort(key=lambda name: not name.endswith(os.path.basename(before.file)))
    texts = {name: text_at(root, commit, name) for name in alike[:_MOST_CANDIDATES]}
    read = [
        plan_text.read(text, name, before.kind, before.tag)
        for name, text in texts.items()
        if not is_too_large(name, text)
    ]
    moved = plan_text.successor(before, read)
    return (moved.file, moved.text) if moved else (before.file, "")


def accept(plan: Plan, checkout: Checkout) -> Checklist:
    """The committed plan, if it is the one on disk. `plan.file` is as the user typed it."""
    if (written := _written(plan)).unclear:
        raise BadInput(unclear(written))
    return _as_committed(plan, checkout, written)


def preview(plan: Plan, checkout: Checkout) -> tuple[Checklist, list[str]]:
    """The plan as it is on disk, and all that a run would say about it."""
    written = _written(plan)
    try:
        _as_committed(plan, checkout, written)
    except BadInput as refusal:
        return written, [*warnings(written), str(refusal)]
    return written, warnings(written)


def path_in(checkout: Checkout, file: str) -> str:
    return os.path.relpath(platform.real_path(file), checkout.root)


def _written(plan: Plan) -> Checklist:
    return plan_text.read(textfile.read_regular(plan.file, most_bytes(plan.file)), plan.file, plan.unit_kind, plan.tag)


def _as_committed(plan: Plan, checkout: Checkout, written: Checklist) -> Checklist:
    root, path, file = checkout.root, path_in(checkout, plan.file), plan.file
    if not checkout.in_git or path.startswith("../"):
        raise BadInput(f"{file} is not in this folder's git repository, where its ticks are read; commit it there.")
    if (found := at(root, "HEAD", plan, path)).units and _outline(written) == _outline(found):
        return found
    rule = git.optional(root, "check-ignore", "--verbose", "--", path).partition("\t")[0]
    if rule and ":!" not in rule:
        raise BadInput(
            f"{file} is ignored by git ({rule}), and units see only what is committed; "
            "add it with `git add --force` and commit it, or move it."
        )
    raise BadInput(f"{file} is not committed as it stands, and units see only what is committed; commit it.")


def _outline(found: Checklist) -> tuple[object, ...]:
    return [(unit.title, unit.done) for unit in found.units], len(found.unclear)
