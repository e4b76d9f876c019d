"""Frozen records, in place of `dataclasses`. Importing that or `typing` would cost the hook more than its own work.

So mypy is shown the real `replace` and the real names from `typing`, and at run time they are small substitutes.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dataclasses import replace as replace  # mypy then checks the names and types of the changes
    from typing import Any as Any
    from typing import ClassVar, Self, dataclass_transform
    from typing import Literal as Literal
    from typing import TypedDict as TypedDict
else:
    Any, TypedDict = object, dict

    class Literal:
        def __class_getitem__(cls, _):
            return str

    def dataclass_transform(**_):
        return lambda cls: cls

    def replace(record, /, **changes):
        """A copy of the record with these fields changed."""
        if not changes.keys() <= record._types.keys():
            raise TypeError(f"{type(record).__name__} has no field {min(changes.keys() - record._types.keys())}")
        return type(record)(**vars(record) | changes)


_BY_NAME: dict[str, type[Record]] = {}
_PARTS: dict[type[Record], dict[str, type[Record]]] = {}


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record:
    """Declare fields as in a dataclass, and pass them by keyword. Lists and dicts are shared, so never change one."""

    _types: ClassVar[dict[str, str]] = {}
    _defaults: ClassVar[dict[str, object]] = {}

    def __init_subclass__(cls) -> None:
        own = cls.__annotations__
        cls._types = cls._types | own
        cls._defaults = cls._defaults | {name: value for name, value in vars(cls).items() if name in own}
        _BY_NAME[cls.__name__] = cls

    def __init__(self, /, **fields: object) -> None:
        vars(self).update(self._defaults, **fields)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is frozen; use replace()")

    def fields(self) -> dict[str, Any]:
        """Every declared field by name."""
        return {name: getattr(self, name) for name in self._types}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `json.dumps(record, default=vars)`. Fields that this release does not know are kept."""
        parts = {}
        for name, kind in cls._parts().items():
            if (value := fields.get(name)) is not None:
                parts[name] = kind.from_json(value) if isinstance(value, dict) else [*map(kind.from_json, value)]
        return cls(**fields | parts)

    @classmethod
    def _parts(cls) -> dict[str, type[Record]]:
        """The fields that contain a record or a list of them. Found lazily, since most classes are never decoded."""
        if cls not in _PARTS:
            _PARTS[cls] = {name: kind for name, declared in cls._types.items() if (kind := _record_in(declared))}
        return _PARTS[cls]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


def _record_in(declared: str) -> type[Record] | None:
    return _BY_NAME.get(declared.removeprefix("list[").removesuffix("]").removesuffix(" | None"))
