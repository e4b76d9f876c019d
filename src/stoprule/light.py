"""`json` and `re` for the hook. Importing them takes longer than all the work of a held stop.

`json` is slow to import only because it imports `re`, so this calls its C half directly. `re` is imported when it is
first used.
"""

from __future__ import annotations

from _json import encode_basestring_ascii, make_encoder, make_scanner

from stoprule.record import Any


class _Json:
    """`loads` and `dumps` as in `json`, except that a record is written as its fields."""

    # The scanner reads its options from these.
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float

    def loads(self, data: str | bytes) -> Any:
        text = (data if isinstance(data, str) else data.decode()).removeprefix("\ufeff").strip(" \t\r\n")
        try:
            value, end = make_scanner(self)(text, 0)  # type: ignore[arg-type]
            if end == len(text):
                return value
        except (StopIteration, SystemError):  # the second is how it fails if `json` has not been imported
            pass
        import json

        return json.loads(text)  # for its error message

    def dumps(self, value: object) -> str:
        return "".join(make_encoder({}, vars, encode_basestring_ascii, None, ": ", ", ", False, False, True)(value, 0))


class _Re:
    def __getattr__(self, name: str) -> object:
        import re

        return vars(self).setdefault(name, getattr(re, name))


json = _Json()

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re as re
else:
    re = _Re()
