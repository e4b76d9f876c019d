"""A run, its parents and its children share one budget and one clock."""

from stoprule.core.records import LIVE, Budget, Resource, Run
from stoprule.record import replace

LONGEST_SILENCE = 1800  # seconds without an event that are charged as work
BOOKING = 5  # seconds between a runner's updates of the time used
_LEAST_SHARE = 0.01  # dollars
_COUNTED: tuple[Resource, ...] = ("starts", "reruns")


def used(budget: Budget, now: float) -> dict[Resource, float]:
    """Dollars are absent while unknown. If a runner has missed its updates of the time, the machine was asleep."""
    running = 0.0 if budget.clock_since is None else max(0.0, now - budget.clock_since) / 60
    if budget.has_runner:
        running = min(running, 2 * BOOKING / 60)
    return {**dict.fromkeys(_COUNTED, 0), **budget.used, "minutes": budget.used.get("minutes", 0) + running}


def spent(budget: Budget, now: float, more_starts: int = 0) -> Resource | None:
    """What has run out. The last allowed start or rerun may still finish its work."""
    for resource, amount in used(charge(budget, "starts", more_starts), now).items():
        limit = budget.limits.get(resource)
        if limit is not None and (amount > limit if resource in _COUNTED else amount >= limit):
            return resource
    return None


def left(budget: Budget, resource: Resource, now: float) -> float:
    return budget.limits.get(resource, float("inf")) - used(budget, now).get(resource, 0)


def charge(budget: Budget, resource: Resource, amount: float = 1) -> Budget:
    return replace(budget, used=budget.used | {resource: budget.used.get(resource, 0) + amount})


def at_least(budget: Budget, spent: dict[Resource, float]) -> Budget:
    """The budget of a run taken over from another machine, which had spent this much."""
    return replace(budget, used=budget.used | {key: max(spent[key], budget.used.get(key, 0)) for key in spent})


def with_limits(budget: Budget, limits: dict[Resource, float]) -> Budget:
    return replace(budget, limits=budget.limits | limits)


def is_a_rise(budget: Budget, limits: dict[Resource, float]) -> bool:
    return any(limit > budget.limits.get(resource, limit) for resource, limit in limits.items())


def sync_clock(budget: Budget, family: list[Run], now: float) -> Budget:
    """Charge the time so far. The clock runs only while some run of the family is live, with an owner or a runner."""
    working = any(run.state in LIVE and (run.owner or run.runner) for run in family)
    booked = charge(budget, "minutes", used(budget, now)["minutes"] - budget.used.get("minutes", 0))
    has_runner = any(run.state in LIVE and run.runner for run in family)
    return replace(booked, clock_since=now if working else None, has_runner=has_runner)


def forgive_silence(budget: Budget, run: Run, family: list[Run], now: float) -> Budget:
    """Do not charge a long silence: if the session was killed or sat idle, no event stopped the clock."""
    if budget.clock_since is None or run.state != "active":
        return budget
    heard = max(record.updated for record in (budget, *family))
    return replace(budget, clock_since=budget.clock_since + max(0.0, now - heard - LONGEST_SILENCE))


def forgive_killed_runner(budget: Budget, family: list[Run]) -> Budget:
    """The time since a killed runner's last update is charged only if some run has an owner and no runner."""
    return budget if any(run.owner and not run.runner for run in family) else replace(budget, clock_since=None)


def share(budget: Budget, places: int, ancestors: list[int], now: float) -> float:
    """The dollars for one more session, if `places` sessions may work at once. 0 while others have all the money.

    A session that has started a child run waits for it, so the child draws on what that session was promised.
    """
    others = [dollars for key, dollars in budget.promised.items() if int(key) not in ancestors]
    free = left(budget, "dollars", now) - sum(others)
    return 0 if others and free < _LEAST_SHARE else free / max(1, places - len(others))


def for_a_unit(budget: Budget, open_units: int) -> float:
    """What a unit may cost unless the user has said: a quarter of the budget, or an even share if that is more."""
    return budget.limits.get("dollars", float("inf")) / max(1, min(4, open_units))


def host_started(budget: Budget, run: Run, dollars: float) -> Budget:
    return replace(budget, unpriced=budget.unpriced + 1, promised=budget.promised | {str(run.id): dollars})


def host_exited(budget: Budget, run: Run, dollars: float | None, helpers: int) -> Budget:
    budget = without_promises(charge(budget, "starts", helpers), [run])
    return budget if dollars is None else replace(charge(budget, "dollars", dollars), unpriced=budget.unpriced - 1)


def without_promises(budget: Budget, to: list[Run]) -> Budget:
    keys = [str(run.id) for run in to]
    return replace(budget, promised={key: dollars for key, dollars in budget.promised.items() if key not in keys})
