"""How `headless` reads `--plan`, `--unit`, `--tag` and `--dry-run`. A flag wins over what the run has stored."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import dataclass

from stoprule.config import settings
from stoprule.config.settings import Settings
from stoprule.core.progress import Checkout
from stoprule.core.records import Plan, Run, UnitKind
from stoprule.errors import BadInput
from stoprule.messages import plan_runs as words
from stoprule.messages.plan_text import unclear
from stoprule.plan import Checklist
from stoprule.service import plans
from stoprule.store.db import FILE, Store
from stoprule.system import paths
from stoprule.system.screen import say, say_json


@dataclass
class PlanOptions:
    checkout: Checkout
    file: str | None
    unit: UnitKind | None
    tag: str | None

    def accepted(self, config: Settings, earlier: Run | None) -> Checklist | None:
        """The plan of a run that is under way is on the run's branch, whatever the checkout has."""
        if not (chosen := self._chosen(config, earlier)):
            if self.unit or self.tag:
                raise BadInput("`--unit` and `--tag` say how to read a plan; give one with `--plan FILE`.")
            return None
        if not (earlier and earlier.plan) or (earlier.plan.tip and not earlier.plan.was_tried):
            return plans.accept(chosen, self.checkout)
        path, tip = plans.path_in(self.checkout, chosen.file), earlier.plan.tip or "HEAD"  # 0.2.0 had no such branch
        for file in (path, *[earlier.plan.file] * (not os.path.exists(chosen.file))):
            if not (found := plans.at(self.checkout.root, tip, chosen, file)).unclear:
                return found
        raise BadInput(
            f"Run {earlier.name} works through {earlier.plan.file}, and cannot read this on "
            f"{earlier.plan.branch or tip}: {unclear(found)} Give another plan a run of its own."
        )

    def dry_run(self, name: str, most_starts: float | None, as_json: bool) -> int:
        earlier, config = None, settings.load(self.checkout.config_folder, read_only=True)
        if os.path.exists(paths.state(FILE)):  # opening the store would make one
            with closing(Store()) as store:
                earlier = store.runs.unfinished_named(self.checkout.project, name)
        if not (chosen := self._chosen(config, earlier)):
            raise BadInput("`--dry-run` lists a plan's units; give one with `--plan FILE`.")
        plan, warnings = plans.preview(chosen, self.checkout)
        warnings += words.too_many_units(
            sum(not unit.done for unit in plan.units), most_starts or config.budget["starts"]
        )
        if as_json:
            units = [
                {"title": unit.title, "state": "done" if unit.done else "open", "line": unit.line, "after": unit.after}
                for unit in plan.units
            ]
            say_json({"units": units, "warnings": warnings})
        else:
            say("\n".join(words.listing(plan)))
            for warning in warnings:
                say(f"Warning: {warning}", fg="yellow")
        if plan.unclear:
            raise BadInput(f"A run would be refused. {unclear(plan)}")
        return 0

    def _chosen(self, config: Settings, earlier: Run | None) -> Plan | None:
        if earlier and (own := earlier.plan):
            file = self.file or os.path.join(self.checkout.root, own.file)
            return Plan(file=file, unit_kind=self.unit or own.unit_kind, tag=self.tag or own.tag)
        return Plan(file=self.file, unit_kind=self.unit or config.unit, tag=self.tag) if self.file else None
