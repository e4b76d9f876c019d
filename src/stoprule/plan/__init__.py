"""A plan's text as units of work: reading it, ordering it, ticking it and merging edits to it. No I/O."""

from stoprule.plan.edits import reopened, ticked
from stoprule.plan.merge import Merged, is_ticked, merged, successor
from stoprule.plan.model import Checklist, Remark, RemarkKind, Unit, UnitKind
from stoprule.plan.order import ready
from stoprule.plan.reader import read

__all__ = [
    "Checklist",
    "Merged",
    "Remark",
    "RemarkKind",
    "Unit",
    "UnitKind",
    "is_ticked",
    "merged",
    "read",
    "ready",
    "reopened",
    "successor",
    "ticked",
]
