"""Declared phases are in order, and each is a gate with its own checks. Without a list, phases are free names."""

from __future__ import annotations

from stoprule.core.model import Run

DONE = "done"  # the last gate, which has every check


def ahead(run: Run) -> list[str]:
    """The current phase and those after it."""
    names = list(run.phases)
    return names[names.index(run.phase) :] if names else [run.phase]


def crossed(run: Run, target: str) -> list[str]:
    """The phases that a move leaves behind. Going back leaves none, so that a red check can always be fixed."""
    names = ahead(run)
    return names[: names.index(target)] if target in names else []


def due(run: Run) -> list[str]:
    """The checks up to the next gate, and those of no phase. That a later one is red means nothing yet."""
    gates = [phase for phase in ahead(run) if run.phases.get(phase)]
    later = {name for phase in gates[1:] for name in run.phases[phase]}
    reached = {name for phase, names in run.phases.items() if phase not in gates[1:] for name in names}
    return [name for name in run.checks if name in reached or name not in later]


def due_in(run: Run, state: str) -> list[str]:
    """The due checks whose last result was this one."""
    return [name for name in due(run) if name in run.results and run.results[name]["state"] == state]
