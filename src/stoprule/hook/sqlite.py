"""Loads SQLite for a process that is about to exit, without `functools`.

`sqlite3` imports `functools` only for `lru_cache`, to cache prepared statements. With `collections` and its other
imports, that takes a tenth of a held stop. A process this short can keep every statement.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class _Statements(dict[str, object]):
    def __init__(self, prepare: Callable[[str], object]) -> None:
        self.prepare = prepare

    def __call__(self, query: str) -> object:
        return self[query] if query in self else self.setdefault(query, self.prepare(query))


def load() -> None:
    if "functools" in sys.modules:
        return
    stand_in = sys.modules["functools"] = type(sys)("functools")
    vars(stand_in)["lru_cache"] = lambda _size: _Statements
    try:
        import _sqlite3  # noqa: F401
    except (AttributeError, ImportError):
        pass  # a later Python needs more of `functools`; the store's own import then loads the real one
    finally:
        del sys.modules["functools"]
