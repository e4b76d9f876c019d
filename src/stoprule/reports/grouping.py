"""Groups sightings of one problem, in linear time."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
LATEST = 6  # problems tried for each key; trying all would take quadratic time


class ProblemIndex(Generic[T]):
    """Two sightings are compared only if they share a key. Past `most_keys`, the least recently seen are forgotten."""

    def __init__(self, same: Callable[[T, T], bool], most_keys: float) -> None:
        self._same, self._most_keys = same, most_keys
        self._by_key: OrderedDict[Hashable, list[T]] = OrderedDict()

    def first_like(self, sighting: T, keys: Sequence[Hashable]) -> T:
        """The first sighting of this problem, which is this one if the problem is new. Give the surest key first."""
        known = {id(each): each for key in keys for each in self._by_key.get(key, ())}
        first = next((each for each in known.values() if self._same(each, sighting)), sighting)
        for key in keys:
            others = [each for each in self._by_key.pop(key, ()) if each is not first]
            self._by_key[key] = [first, *others[: LATEST - 1]]
            if len(self._by_key) > self._most_keys:
                self._by_key.popitem(last=False)
        return first
