"""Plain records. Importing `dataclasses` or `typing` would cost the hook more than all its own work."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


@dataclass_transform(kw_only_default=True)
class Record:
    """Declare fields as in a dataclass, and pass them by keyword. List and dict defaults are copied."""

    def __init__(self, **fields: object) -> None:
        for name, default in vars(type(self)).items():
            if isinstance(default, (list, dict)) and not name.startswith("_"):
                setattr(self, name, default.copy())
        vars(self).update(fields)

    def fields(self) -> dict[str, Any]:
        """Every field by name, defaults included."""
        return {name: getattr(self, name) for name in type(self).__annotations__}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.fields() == other.fields()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.fields()})"


if TYPE_CHECKING:
    from dataclasses import replace as replace  # mypy then checks the names and types of the changes
else:

    def replace(record, /, **changes):
        """A copy of the record with these fields changed."""
        return type(record)(**vars(record) | changes)
