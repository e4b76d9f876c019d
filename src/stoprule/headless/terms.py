"""What a runner settles as it starts: its run's plan, and when a unit of that is parked."""

from stoprule.config.settings import Settings
from stoprule.core import runs, units
from stoprule.core.plan import Checklist, has_an_untold_loss, has_shrunk
from stoprule.core.records import Run
from stoprule.headless.supervisor import Supervisor
from stoprule.messages.commands import plan_shrank
from stoprule.messages.plans import warnings
from stoprule.service import plans


def settle_terms(supervisor: Supervisor, earlier: Run | None, plan: Checklist | None, settings: Settings) -> Run:
    """`earlier` is the run as its last runner left it."""
    keeps_size = bool(earlier and plan and has_an_untold_loss(earlier, plans.of(earlier), plan))
    for warning in warnings(plan) if plan else []:
        supervisor.view.tell(warning, warning=True)
    if earlier and earlier.plan and plan and not keeps_size and has_shrunk(earlier.plan, plan):
        supervisor.view.tell(f"Going on, though {plan_shrank(earlier.plan, plan)}.", warning=True)
    supervisor.change(lambda run: runs.with_plan(run, plan, keeps_size))
    return supervisor.change(lambda run: units.on_terms(run, settings.keep_going, settings.max_unit_sessions))
