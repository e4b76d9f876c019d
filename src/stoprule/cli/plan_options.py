"""What `headless` makes of `--plan`, `--unit` and `--dry-run`. A flag comes first, then the run's own, then config."""

from __future__ import annotations

import os
from contextlib import closing

from stoprule.config import settings
from stoprule.config.settings import Settings
from stoprule.core.plan import Checklist
from stoprule.core.progress import Checkout
from stoprule.core.records import Run, UnitKind
from stoprule.errors import BadInput
from stoprule.messages import plans as words
from stoprule.service import plans
from stoprule.store.db import FILE, Store
from stoprule.system import paths
from stoprule.system.screen import say, say_json


def accepted(
    file: str | None, unit: UnitKind | None, checkout: Checkout, config: Settings, earlier: Run | None
) -> Checklist | None:
    file, kind = _chosen(file, unit, checkout, config, earlier)
    if unit and not file:
        raise BadInput("`--unit` says how to read a plan; give one with `--plan FILE`.")
    under_way = earlier.plan.file if earlier and earlier.plan else None
    return plans.accept(file, checkout, kind, under_way) if file else None


def dry_run(name: str, file: str | None, unit: UnitKind | None, checkout: Checkout, as_json: bool) -> int:
    earlier = None
    if os.path.exists(paths.state(FILE)):  # opening the store would make one
        with closing(Store()) as store:
            earlier = store.runs.unfinished_named(checkout.project, name)
    file, kind = _chosen(file, unit, checkout, settings.load(checkout.config_folder, read_only=True), earlier)
    if not file:
        raise BadInput("`--dry-run` lists a plan's units; give one with `--plan FILE`.")
    plan, warnings = plans.preview(file, checkout, kind)
    if as_json:
        units = [{"title": it.title, "state": "done" if it.ticked else "open", "line": it.line} for it in plan.items]
        say_json({"units": units, "warnings": warnings})
    else:
        say("\n".join(words.listing(plan)))
        for warning in warnings:
            say(f"Warning: {warning}", fg="yellow")
    if plan.unclear:
        raise BadInput(f"A run would be refused. {words.unclear(plan)}")
    return 0


def _chosen(
    file: str | None, unit: UnitKind | None, checkout: Checkout, config: Settings, earlier: Run | None
) -> tuple[str | None, UnitKind]:
    if earlier and earlier.plan:
        return file or os.path.join(checkout.root, earlier.plan.file), unit or earlier.plan.unit_kind
    return file, unit or config.unit
