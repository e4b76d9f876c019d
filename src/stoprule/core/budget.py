"""A run's budget. These functions take the run that holds it: the topmost parent."""

from __future__ import annotations

from stoprule.core.model import Run

_COUNTED = ("starts", "reruns")


def used(run: Run, now: float) -> dict[str, float]:
    """What has been used, by unit. Dollars are absent while they are unknown."""
    running = 0.0 if run.clock_since is None else max(0.0, now - run.clock_since) / 60
    return {**dict.fromkeys(_COUNTED, 0), **run.used, "minutes": run.used.get("minutes", 0) + running}


def spent(run: Run, now: float) -> str | None:
    """The unit that has run out. The last allowed start or rerun may still finish its work."""
    for unit, amount in used(run, now).items():
        limit = run.limits.get(unit)
        if limit is not None and (amount > limit if unit in _COUNTED else amount >= limit):
            return unit
    return None


def left(run: Run, unit: str, now: float) -> float:
    return run.limits.get(unit, float("inf")) - used(run, now).get(unit, 0)


def charge(run: Run, unit: str, amount: float = 1) -> None:
    run.used[unit] = run.used.get(unit, 0) + amount


def set_clock(run: Run, running: bool, now: float) -> None:
    run.used["minutes"] = used(run, now)["minutes"]
    run.clock_since = now if running else None
