"""A run's flags, with those of its landed units."""

from stoprule.core import flags
from stoprule.core.flags import Flagged
from stoprule.core.records import Run
from stoprule.store.db import Store


def of(store: Store, run: Run) -> list[Flagged]:
    return flags.of([run, *store.runs.flagged_units(run)])
