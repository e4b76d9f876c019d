"""A run's plan as it is committed. A tick counts only there, so that nothing uncommitted can pass for done."""

import os
import sys

from stoprule import limits
from stoprule.core import plan, progress
from stoprule.core.plan import Checklist
from stoprule.core.progress import Checkout
from stoprule.core.records import Run, UnitKind
from stoprule.errors import BadInput
from stoprule.service.survey import survey
from stoprule.store.db import Store
from stoprule.system import git, textfile

_MOST_CANDIDATES = 30  # new files that are read to find a plan that has moved


def of(run: Run) -> Checklist:
    """The plan on the run's branch, whatever the checkout is on."""
    if not run.plan:
        return Checklist()
    place, kind = run.place, run.plan.unit_kind
    return _follow(place.checkout, run.plan.file, kind, run.progress.last_tree, f"refs/heads/{place.branch}")


def committed_now(store: Store, run: Run) -> Checklist:
    """With whatever has been committed since the run last looked."""
    return of(progress.follow(run, survey(store, run)))


def at_checkpoint(run: Run) -> bool:
    """Whether an item has been ticked since the session got its unit. Agents reword items, so this only counts."""
    return bool(run.plan and run.plan.unit and plan.ticks(of(run).items) > run.plan.ticked)


def accept(file: str, checkout: Checkout, unit: UnitKind, under_way: str | None) -> Checklist:
    """The committed plan. If a run is under way with this path, its agent may have left the file half edited."""
    from stoprule.messages.plans import unclear

    path = _path_in(checkout, file)
    written = None if path == under_way else _written(file, unit)
    if written and written.unclear:
        raise BadInput(unclear(written))
    return _as_committed(file, checkout, unit, written)


def preview(file: str, checkout: Checkout, unit: UnitKind) -> tuple[Checklist, list[str]]:
    """The plan as it is on disk, and all that a run would say about it."""
    from stoprule.messages.plans import warnings

    written = _written(file, unit)
    try:
        _as_committed(file, checkout, unit, written)
    except BadInput as refusal:
        return written, [*warnings(written), str(refusal)]
    return written, warnings(written)


def _path_in(checkout: Checkout, file: str) -> str:
    return os.path.relpath(os.path.realpath(file), checkout.root)


def _written(file: str, unit: UnitKind) -> Checklist:
    written = plan.read(textfile.read_regular(file, limits.PLAN), unit, file)
    if not written.items and not any(remark.boxes for remark in written.unclear):
        raise BadInput(f"{file} has no checklist; write each unit of work as a line such as `- [ ] Add the form`.")
    return written


def _as_committed(file: str, checkout: Checkout, unit: UnitKind, written: Checklist | None) -> Checklist:
    root, path = checkout.root, _path_in(checkout, file)
    if not checkout.in_git or path.startswith("../"):
        raise BadInput(f"{file} is not in this folder's git repository, where its ticks are read; commit it there.")
    found = _committed(root, path, unit, "HEAD") if written else _follow(root, path, unit, "HEAD")
    if found.items and (not written or _outline(written) == _outline(found)):
        return found
    rule = git.optional(root, "check-ignore", "--verbose", "--", path).partition("\t")[0]
    if rule and ":!" not in rule:
        raise BadInput(
            f"{file} is ignored by git ({rule}), and only committed ticks count; "
            "add it with `git add --force` and commit it, or move it."
        )
    raise BadInput(f"{file} is not committed as it stands, and only committed ticks count; commit it.")


def _outline(found: Checklist) -> tuple[object, ...]:
    return [(item.title, item.ticked) for item in found.items], found.boxes, len(found.unclear)


def _follow(root: str, path: str, unit: UnitKind, tree: str, *branch: str) -> Checklist:
    """The plan at `path`, or where it has been moved to, as tools do that archive a finished plan.

    git's own search for renames would miss it, because ticking can change every line.
    """
    if (found := _committed(root, path, unit, tree)).items or git.optional(root, "ls-tree", tree, "--", path):
        return found
    history = ["rev-list", "-2", "--ignore-missing", "HEAD", *branch, "--", path]
    changes = git.optional(root, "--literal-pathspecs", *history).split()
    if len(changes) < 2:
        return found
    before = _committed(root, path, unit, changes[1])  # the first of the two removed it
    added = git.output(root, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", changes[1], tree).split("\0")
    alike = [name for name in added if name and os.path.splitext(name)[1] == os.path.splitext(path)[1]]
    alike.sort(key=lambda name: not name.endswith(os.path.basename(path)))
    return plan.successor(before, [_committed(root, name, unit, tree) for name in alike[:_MOST_CANDIDATES]]) or found


def _committed(root: str, path: str, unit: UnitKind, tree: str) -> Checklist:
    if sys.flags.no_site and "markdown_it" not in sys.modules:  # the hook starts without its packages
        import site

        site.main()
    content = os.fsencode(git.optional(root, "cat-file", "blob", f"{tree}:{path}"))
    return plan.read(content.decode(errors="replace"), unit, path)
